"""Exports a model with two custom operators, and saves an input with PyTorch's answer for it.

usage: scripts/torch-python examples/custom_op/export.py
"""

from pathlib import Path

import torch
from safetensors.torch import save_file

HERE = Path(__file__).resolve().parent


@torch.library.custom_op("acme::smooth", mutates_args=())
def smooth(x: torch.Tensor, decay: float) -> torch.Tensor:
    """The exponential moving average of each row."""
    out = torch.empty_like(x)
    level = torch.zeros(len(x))
    for step in range(x.shape[1]):
        level = decay * level + (1 - decay) * x[:, step]
        out[:, step] = level
    return out


@torch.library.custom_op("acme::snake", mutates_args=())
def snake(x: torch.Tensor) -> torch.Tensor:
    return x + x.sin() ** 2


smooth.register_fake(lambda x, _decay: torch.empty_like(x))
snake.register_fake(torch.empty_like)


class Trend(torch.nn.Module):
    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        level: torch.Tensor = smooth(snake(signal), 0.9)
        return level[:, 1:] - level[:, :-1]


def main() -> None:
    torch.manual_seed(0)
    dynamic = {0: torch.export.Dim("batch", max=64), 1: torch.export.Dim("length", min=3)}
    program = torch.export.export(Trend(), (torch.randn(2, 8),), dynamic_shapes=(dynamic,))
    for node in program.graph.nodes:  # a stack trace holds the paths of the machine that exported it
        frames = node.meta.pop("stack_trace", None) or ""
        if str(HERE) in frames:
            node.meta["stack_trace"] = 'File "' + frames.split(f"{HERE}/")[1].split("\n")[0]
    torch.export.save(program, HERE / "trend.pt2")
    signal = torch.randn(3, 20)
    save_file({"signal": signal}, HERE / "input.safetensors")
    save_file({"output_0": Trend()(signal)}, HERE / "expected.safetensors")


if __name__ == "__main__":
    main()
