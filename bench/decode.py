"""Races SmolLM2-135M against llama.cpp, with the same pretrained weights at the same width, turn about.

taper runs Hugging Face's own export in bfloat16, and what `taper quantize` makes of it. Both compute
the logits of every token. llama.cpp's time is the better of those with and without its flash attention.
"""

import functools
import logging
import subprocess
import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import torch
import transformers as hf
from safetensors.torch import load_file

import llama_peer
from language import Calls, export_with_cache
from llama_peer import LlamaCpp
from race import best_times
from records import Table, new_parser
from runtimes import timer_of

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
PEER_KINDS = {"bfloat16": "F16", "int8": "Q8_0", "int4": "Q4_0"}
# The first position, and the number of tokens.
CALLS = {"Prompt of 512, ms": (0, 512), "Token at 16, ms": (16, 1), "Token at 1,500, ms": (1500, 1)}


def divergence(got: Any, want: torch.Tensor) -> float:
    logs = [torch.as_tensor(logits).float().log_softmax(-1) for logits in (got, want)]
    return float(torch.nn.functional.kl_div(*logs, log_target=True, reduction="batchmean"))


def contest(ours: Calls, theirs: Path, want: torch.Tensor) -> dict[str, tuple[float, float]]:
    tokens, threads = ours.tokens, ours.threads
    starts = {
        "taper": timer_of(lambda: ours.run(0, 16)),
        "peer": timer_of(lambda: LlamaCpp(theirs, threads).call(tokens, 0, 16).close()),
    }
    times = {"Start and 16 tokens, ms": best_times(starts, 0, threads)}
    peers = [LlamaCpp(theirs, threads, flash).call(tokens, 0, 1500) for flash in (True, False)]
    # From the last position back, since a call drops the cache from its own on.
    for label, call in sorted(CALLS.items(), key=lambda item: item[1], reverse=True):
        timers = {str(peer): timer_of(functools.partial(peer.call, tokens, *call)) for peer in peers}
        times[label] = best_times({"taper": ours.timer(*call)} | timers, 0.4, threads)
    figures = {label: (best.pop("taper"), min(best.values())) for label, best in sorted(times.items())}
    logits = np.ctypeslib.as_array(llama_peer.api().llama_get_logits(peers[0].context), tuple(want.shape))
    own_logits = load_file(ours.run(0, len(want)))["output_0"][0]
    figures["KL divergence"] = divergence(own_logits, want), divergence(logits, want)
    for peer in peers:
        peer.close()
    figures["File, MB"] = ours.model.stat().st_size / 1e6, theirs.stat().st_size / 1e6

    def resident(file: Path) -> float:
        script = Path(__file__).with_name("resident.py")
        return float(subprocess.check_output([sys.executable, script, file, str(threads)]))

    return figures | {"Peak memory, MB": (resident(ours.model), resident(theirs))}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("threads", nargs="*", type=int, default=[1, 2])
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    taper = args.build / "taper"
    model = hf.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
    text = " ".join(topics["objects"].split() + topics["execmodel"].split())
    tokens = hf.AutoTokenizer.from_pretrained(NAME)(text)["input_ids"]
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        folder = Path(scratch)
        want = model(torch.tensor([tokens[:512]])).logits[0]
        llama_peer.write_gguf(model, folder / "F16.gguf")
        halved = hf.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.bfloat16)
        export_with_cache(halved, llama_peer.SLOTS, folder / "bfloat16.pt2")
        for width, kind in list(PEER_KINDS.items())[1:]:
            llama_peer.quantize(folder / "F16.gguf", kind, folder / f"{kind}.gguf")
            subprocess.check_output(
                [taper, "quantize", folder / "bfloat16.pt2", "--to", width, "-o", folder / f"{width}.pt2"]
            )
        for threads in args.threads:
            columns = [
                contest(
                    Calls(taper, folder / f"{width}.pt2", tokens, folder, threads),
                    folder / f"{kind}.gguf",
                    want,
                )
                for width, kind in PEER_KINDS.items()
            ]
            table = Table(
                f"{threads} of the cores", *(f"{width} / {kind}" for width, kind in PEER_KINDS.items())
            )
            for label in columns[0]:
                if threads == 1 or label.endswith("ms"):
                    table.add(label, *("{:.4g} / {:.4g}".format(*column[label]) for column in columns))
            table.finish(f"decode_{threads}", f"Each cell is taper / {llama_peer.PACKAGE}.", ("torch",))


if __name__ == "__main__":
    main()
