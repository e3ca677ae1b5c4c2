"""Trains a small CNN on scikit-learn's handwritten digits, and writes digits.pt2 and held_out.txt here.

It also writes what `taper train` needs to do the same: untrained.pt2 and two safetensors files. A
third, typical.safetensors, is for calibration.

usage: pip install torch safetensors scikit-learn && python train.py
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from sklearn.datasets import load_digits
from torch import nn

HERE = Path(__file__).parent
HELD_OUT = 200
EPOCHS = 30
BATCH = 64
FULL_INK = 16


class DigitReader(nn.Module):
    """Takes [batch, 8, 8] pixels from 0 to 16, and returns each digit's probability."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU()),
            *(nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.3), nn.Linear(32 * 4 * 4, 10)),
        )

    def logits(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.layers(pixels.unsqueeze(1) / FULL_INK)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.logits(pixels).softmax(1)


def train(images: torch.Tensor, labels: torch.Tensor) -> DigitReader:
    model = DigitReader()
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model.logits(images[rows]), labels[rows]).backward()
            optimizer.step()
        schedule.step()
    model.eval()
    return model


def export(model: DigitReader, sample: torch.Tensor, name: str) -> None:
    program = torch.export.export(model, (sample,), dynamic_shapes=({0: torch.export.Dim("batch")},))
    # These hold the paths of the exporting machine.
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
        node.meta.pop("from_node", None)
    torch.export.save(program, HERE / name)


def save_examples(images: torch.Tensor, labels: torch.Tensor, name: str) -> None:
    save_file({"pixels": images.byte(), "target": labels.byte()}, HERE / name)


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    images, labels = torch.tensor(digits.images, dtype=torch.float32), torch.tensor(digits.target)
    order = torch.randperm(len(images))
    held_out, seen = order[:HELD_OUT], order[HELD_OUT:]

    model = train(images[seen], labels[seen])
    export(model, images[held_out[:2]], "digits.pt2")
    export(DigitReader().train(), images[held_out[:2]], "untrained.pt2")
    save_examples(images[seen], labels[seen], "seen.safetensors")
    save_examples(images[held_out], labels[held_out], "held_out.safetensors")
    save_file({"pixels": images[seen[:BATCH]]}, HERE / "typical.safetensors")
    rows = torch.cat([labels[held_out, None], images[held_out].flatten(1).long()], 1).tolist()
    (HERE / "held_out.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    correct = (model(images[held_out]).argmax(1) == labels[held_out]).sum()
    print(f"PyTorch reads {correct} of {HELD_OUT} held-out digits correctly")


if __name__ == "__main__":
    main()
