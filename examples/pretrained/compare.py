"""Exports two pretrained models, runs them with taper, and checks its answers against PyTorch's.

example: python examples/pretrained/compare.py --photo cat.jpg
"""

import argparse
import subprocess
import sys
from pathlib import Path

import timm
import torch
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file
from sklearn.datasets import load_sample_image
from torch import nn
from transformers import AutoModel, AutoTokenizer

CLASSIFIER = "resnet18.a1_in1k"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TOLERANCE = 1e-4
SENTENCES = [
    "Hello!",
    "A cat sleeps on the sofa.",
    "The kitten is having a long nap on the couch in the living room.",
    "Interest rates rose for the third time this year, and the central bank warned that, unless prices "
    "settle before the winter, borrowers should expect them to rise again.",
]


class SentenceEncoder(nn.Module):
    """The mean of the tokens' vectors, at unit length."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(ENCODER)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        tokens = self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        return nn.functional.normalize((tokens * attention_mask.unsqueeze(-1)).sum(1))


def run_taper(taper: Path, model: Path, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    given, answer = model.with_suffix(".in.safetensors"), model.with_suffix(".out.safetensors")
    save_file({name: tensor.contiguous() for name, tensor in inputs.items()}, given)
    if subprocess.run([taper, "run", model, "-i", given, "-o", answer]).returncode:
        sys.exit(f"taper could not run {model}")
    return load_file(answer)["output_0"]


def classify(taper: Path, folder: Path, photo: Image.Image) -> bool:
    model = timm.create_model(CLASSIFIER, pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    image = prepare(photo).unsqueeze(0)
    path = folder / "resnet18.pt2"
    torch.export.save(torch.export.export(model, (image,)), path)

    ours, theirs = run_taper(taper, path, {"x": image})[0].softmax(0), model(image)[0].softmax(0)
    top_five = ours.topk(5).indices.tolist()
    classes = timm.data.ImageNetInfo()
    print(f"\n{CLASSIFIER}\n    taper  PyTorch")
    for index in top_five:
        print(f"  {ours[index]:7.2%}  {theirs[index]:7.2%}  {classes.index_to_description(index)}")
    return bool(top_five == theirs.topk(5).indices.tolist() and (ours - theirs).abs().max() < TOLERANCE)


def embed(taper: Path, folder: Path) -> bool:
    model, tokenizer = SentenceEncoder().eval(), AutoTokenizer.from_pretrained(ENCODER)

    def tokenize(sentences: list[str]) -> dict[str, torch.Tensor]:
        return dict(tokenizer(sentences, padding=True, return_token_type_ids=False, return_tensors="pt"))

    sample = tokenize(SENTENCES[:2])
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    path = folder / "minilm.pt2"
    torch.export.save(
        torch.export.export(model, (), sample, dynamic_shapes=dict.fromkeys(sample, sizes)), path
    )

    print(f"\n{ENCODER}\n  tokens  largest difference from PyTorch")
    agree = True
    for batch in [*([sentence] for sentence in SENTENCES), SENTENCES]:
        inputs = tokenize(batch)
        ours = run_taper(taper, path, inputs)
        difference = float((ours - model(**inputs)).abs().max())
        agree = agree and difference < TOLERANCE
        title = batch[0] if len(batch) == 1 else "(all of them in one padded batch)"
        print(f"  {inputs['input_ids'].shape[1]:6}  {difference:.1e}  {title[:70]}")
    print(f"\n  similarity to '{SENTENCES[1]}', by taper's embeddings")
    for sentence, similarity in zip(SENTENCES, ours @ ours[1], strict=True):
        print(f"  {similarity:6.2f}  {sentence[:70]}")
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--photo", type=Path, help="by default, scikit-learn's china.jpg")
    parser.add_argument("--taper", type=Path, default=Path("build/taper"))
    parser.add_argument("--folder", type=Path, default=Path("build/pretrained"), help="for the .pt2 files")
    args = parser.parse_args()
    if not args.taper.is_file():
        parser.error(f"{args.taper} does not exist: run make first")
    photo = Image.open(args.photo) if args.photo else Image.fromarray(load_sample_image("china.jpg"))
    args.folder.mkdir(parents=True, exist_ok=True)

    taper = args.taper.resolve()
    with torch.no_grad():
        upright = ImageOps.exif_transpose(photo).convert("RGB")
        verdicts = [classify(taper, args.folder, upright), embed(taper, args.folder)]
    print("\ntaper agrees with PyTorch" if all(verdicts) else "\nerror: taper and PyTorch disagree")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
