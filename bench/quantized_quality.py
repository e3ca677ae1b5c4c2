"""Quantises two pretrained models, and compares taper's and PyTorch's runs of the files with float32.

The models come from Hugging Face. The first two photographs, by name, calibrate; crops of the others test.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import nn
from torchvision import transforms
from transformers import AutoModel, AutoTokenizer

from records import Table

PHOTOS = Path("/usr/share/backgrounds/mate/nature")  # of Debian's mate-backgrounds
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CLASSIFIER = "resnet18.a1_in1k"
CALIBRATION_PHOTOS, CALIBRATION_SENTENCES, CROPS = 2, 6, 24
VARIANTS = [("bfloat16", False), ("int8", False), ("int8", True), ("int4", True)]
SENTENCES = """The train to the coast leaves at a quarter past nine.
How do I reset the password of my router?
Mix the flour with the butter until it looks like sand.
Shares fell by 3.2% after the company cut its forecast.
She had never seen so many stars.
The court held that the contract was void, since neither party had signed it.
Yes.
Help!
a
????
2 + 2 = 4
cheap flights lisbon october
THE MEETING IS CANCELLED
for (int i = 0; i < n; ++i) sum += a[i];
SELECT name FROM users WHERE age > 30;
Où se trouve la gare, s'il vous plaît ?
Das Wetter wird morgen besser.
lol that was sooo good, u have to see it
The mitochondria make most of a cell's ATP.
Take two tablets a day with food, and stop if a rash appears.
A dog is chasing a ball across the lawn.
Nobody came.
It was the coldest winter that anyone in the valley could remember, and the river froze from bank to bank.
Order 48213-B was shipped on 12 March 2021.
Is light a wave or a particle?
I would not buy this blender again: it leaks and it is loud.
The striker scored twice in the last ten minutes.
Every bounded monotone sequence converges.
Turn left at the second set of lights.
Volcanic ash closed the airport for three days.
Thank you so much for the lovely flowers!
error: segmentation fault (core dumped)
The quartet played the slow movement almost without vibrato.
Bees, wasps, ants, and sawflies all belong to one order.
the the the the the the the the
Rome was not built in a day.
What is the capital of Mongolia?
Tenants must give two months' notice in writing, and leave the flat as clean as they found it.
He shrugged, and went back to his crossword.
Sea levels rose about twenty centimetres in the last century.
Lightweight waterproof jacket, size M, navy blue
Why won't my sourdough rise?""".splitlines()

Inputs = dict[str, torch.Tensor]


@dataclass
class Trial:
    name: str
    model: nn.Module
    dynamic_dims: list[int]
    calibration: list[Inputs]
    unseen: list[Inputs]
    measure: str
    score: Callable[[torch.Tensor, torch.Tensor], float]
    needed_at_int8: float


class MeanOfTokens(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(ENCODER)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.encoder(input_ids=ids).last_hidden_state.mean(1)


def sentence_trial() -> Trial:
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    calls = [{"ids": tokenizer(sentence, return_tensors="pt").input_ids} for sentence in SENTENCES]
    calibration, unseen = calls[:CALIBRATION_SENTENCES], calls[CALIBRATION_SENTENCES:]

    def least_cosine(got: torch.Tensor, want: torch.Tensor) -> float:
        return float(torch.cosine_similarity(got, want).min())

    measure = f"the least cosine of {len(unseen)} sentences"
    return Trial(ENCODER, MeanOfTokens().eval(), [1], calibration, unseen, measure, least_cosine, 0.99)


def photo_trial(folder: Path) -> Trial:
    model = timm.create_model(CLASSIFIER, pretrained=True).eval()
    colours = timm.data.resolve_model_data_config(model)
    crop = transforms.Compose(
        [
            transforms.RandomResizedCrop(224, scale=(0.3, 1)),
            transforms.ToTensor(),
            transforms.Normalize(colours["mean"], colours["std"]),
        ]
    )
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in {".jpg", ".jpeg", ".png"})
    if len(paths) <= CALIBRATION_PHOTOS:
        sys.exit(f"{folder} must have more than {CALIBRATION_PHOTOS} photographs")
    photos = (Image.open(path).convert("RGB") for path in paths)
    calls = [{"x": torch.stack([crop(photo) for _ in range(CROPS)])} for photo in photos]
    calibration, unseen = calls[:CALIBRATION_PHOTOS], calls[CALIBRATION_PHOTOS:]

    def top_class_kept(got: torch.Tensor, want: torch.Tensor) -> float:
        return float((got.argmax(1) == want.argmax(1)).float().mean())

    measure = f"the share of {len(unseen) * CROPS} crops that keep their top class"
    return Trial(CLASSIFIER, model, [0], calibration, unseen, measure, top_class_kept, 0.95)


def save_calls(calls: list[Inputs], folder: Path) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{at}.safetensors" for at in range(len(calls))]
    for inputs, path in zip(calls, paths, strict=True):
        save_file(inputs, path)
    return paths


def run_taper(taper: Path, model: Path, inputs: Path) -> torch.Tensor:
    answer = model.with_suffix(".answer")
    subprocess.run([taper, "run", model, "-i", inputs, "-o", answer], check=True)
    return load_file(answer)["output_0"].clone()


def holds_up(taper: Path, trial: Trial, folder: Path, table: Table) -> bool:
    original, narrow = folder / "float.pt2", folder / "narrow.pt2"
    sizes = dict.fromkeys(trial.dynamic_dims, torch.export.Dim.DYNAMIC)
    (sample,) = trial.calibration[0].values()
    program = torch.export.export(trial.model, (sample[:2].clone(),), dynamic_shapes=(sizes,))
    torch.export.save(program, original)
    save_calls(trial.calibration, folder / "calibration")
    files = save_calls(trial.unseen, folder / "unseen")
    want = torch.cat([trial.model(*inputs.values()) for inputs in trial.unseen])

    passed = True
    for width, calibrated in VARIANTS:
        options = [f"--calibrate={folder / 'calibration'}"] * calibrated
        command = [str(taper), "quantize", str(original), "--to", width, *options]
        report = json.loads(subprocess.check_output([*command, "-o", str(narrow), "--json"]))
        in_pytorch = torch.export.load(narrow).module()
        answers = [
            torch.cat([run_taper(taper, narrow, file) for file in files]),
            torch.cat([in_pytorch(*inputs.values()) for inputs in trial.unseen]),
        ]
        scores = [f"{trial.score(got, want):.4f}" for got in answers]
        errors = [f"{(got - want).norm() / want.norm():.2g}" for got in answers]
        size = report["bytes_after"] / report["bytes_before"]
        table.add(
            trial.name.split("/")[-1], width + ", calibrated" * calibrated, f"{size:.2f}", *scores, *errors
        )
        passed &= width != "int8" or all(trial.score(got, want) >= trial.needed_at_int8 for got in answers)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--taper", type=Path, default=Path("build/taper"))
    parser.add_argument("--photos", type=Path, default=PHOTOS, help="a folder of JPEG or PNG photographs")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    passed = True
    trials = (photo_trial(args.photos), sentence_trial())
    table = Table("Model", "Width", "File size", "Score", "In PyTorch", "Error", "In PyTorch")
    for trial in trials:
        with tempfile.TemporaryDirectory() as scratch:
            passed &= holds_up(args.taper, trial, Path(scratch), table)
    table.finish("quality", f"The scores are {trials[0].measure}, and {trials[1].measure}.", ("torch",))
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
