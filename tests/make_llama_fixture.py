"""Writes fixtures/llama_small.pt2: the graph of a small Llama, with its weights' files left empty.

usage: bench/python tests/make_llama_fixture.py
"""

import io
import re
import zipfile
from pathlib import Path

import torch
import transformers


class Logits(torch.nn.Module):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, ids, mask):
        return self.net(input_ids=ids, attention_mask=mask)[0]


def exported():
    config = transformers.LlamaConfig(
        hidden_size=288,
        num_hidden_layers=6,
        num_attention_heads=6,
        num_key_value_heads=2,
        intermediate_size=768,
        vocab_size=8000,
        use_cache=False,
    )
    model = Logits(transformers.LlamaForCausalLM(config)).eval()
    example = tuple(torch.ones(2, 16, dtype=torch.int64) for _ in range(2))
    free = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    program = torch.export.export(model, example, dynamic_shapes=(free, free))
    for part in program.graph_module.modules():
        for node in part.graph.nodes:
            for key in ("stack_trace", "from_node", "source_fn_stack", "torch_fn"):
                node.meta.pop(key, None)
    return program


def main():
    whole = io.BytesIO()
    torch.export.save(exported(), whole)
    path = Path(__file__).resolve().parent / "fixtures" / "llama_small.pt2"
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            data = b"" if re.search(r"/weights/weight_\d+$", name) else source.read(name)
            assert not re.search(rb"/\w+\.py", data), f"{name} holds a path"
            target.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
