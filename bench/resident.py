"""Prints how many MB loading a .pt2 or a .gguf and running 100 tokens add to this process at its peak.

usage: resident.py FILE THREADS
"""

import re
import sys
from pathlib import Path

import llama_peer
import taper

TOKENS = 100


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def main() -> None:
    file, threads = Path(sys.argv[1]), int(sys.argv[2])
    llama_peer.api()
    before = peak_megabytes()
    if file.suffix == ".pt2":
        list(taper.load(file, threads=threads).generate([1], max_tokens=TOKENS))
    else:
        peer = llama_peer.LlamaCpp(file, threads)
        for position in range(TOKENS):
            peer.call(list(range(TOKENS)), position, 1)
    print(peak_megabytes() - before)


if __name__ == "__main__":
    main()
