"""Downloads all-MiniLM-L6-v2, and exports it for one text at a time, with its vocabulary."""

import argparse
from pathlib import Path

import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MOST_IDS = 256


class TextEncoder(nn.Module):
    """The mean of the tokens' vectors, at unit length."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(ENCODER, add_pooling_layer=False)

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        return nn.functional.normalize(self.encoder(input_ids=input_ids).last_hidden_state.mean(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .pt2 file")
    args = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    sample = tokenizer(
        "A cat sleeps on the sofa, while the rain keeps falling.", return_tensors="pt"
    ).input_ids
    sizes = ({1: torch.export.Dim("length", min=2, max=MOST_IDS)},)
    program = torch.export.export(TextEncoder().eval(), (sample,), dynamic_shapes=sizes)
    # These hold the paths of the exporting machine, which a site would publish.
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
        node.meta.pop("from_node", None)
    pieces = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    torch.export.save(program, args.output, extra_files={"vocab.txt": "\n".join(pieces)})


if __name__ == "__main__":
    main()
