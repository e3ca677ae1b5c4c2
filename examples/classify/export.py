"""Exports a pretrained image classifier of timm's with its class names, and prints the command that runs it.

example: python examples/classify/export.py resnet18.a1_in1k -o resnet18.pt2
"""

import argparse
import math
import shlex

import timm
import torch


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", nargs="?", default="resnet18.a1_in1k")
    parser.add_argument("-o", "--output", default="resnet18.pt2")
    args = parser.parse_args()
    model = timm.create_model(args.model, pretrained=True).eval()
    config = timm.data.resolve_model_data_config(model)
    names = timm.data.ImageNetInfo(timm.data.infer_imagenet_subset(model)).label_descriptions()
    example = torch.zeros(2, *config["input_size"])
    program = torch.export.export(model, (example,), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    torch.export.save(program, args.output, extra_files={"labels.txt": "\n".join(names)})

    side = config["input_size"][-1]
    mean, std = (",".join(map(str, config[key])) for key in ("mean", "std"))
    print(
        f"taper run {shlex.quote(args.output)} -i photo.jpg "
        f"--resize {math.floor(side / config['crop_pct'])} --crop {side} "
        f"--interpolation {config['interpolation']} --mean {mean} --std {std} --top 5"
    )


if __name__ == "__main__":
    main()
