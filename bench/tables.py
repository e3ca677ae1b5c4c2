"""Turns the sections of the results file into Markdown."""

import textwrap
from collections.abc import Iterable, Sequence
from statistics import geometric_mean, median

from records import PEERS, Record

NAMES = PEERS | {"taper": "taper", "peft": "PEFT"}
LARGER_MS = 0.5
Times = dict[str, float]  # of one model, by runtime


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (heads, *rows)]
    lines.insert(1, "|---|" + "--:|" * (len(heads) - 1))
    return "\n".join(lines)


def paragraph(text: str) -> str:
    return textwrap.fill(text, 110, break_long_words=False, break_on_hyphens=False)


def setting(section: Record) -> str:
    """The CPU and the versions that a section was measured with."""
    parts = [section["cpu"], *(f"{NAMES[peer]} {version}" for peer, version in section["versions"].items())]
    if "simd" in section:
        parts.insert(1, f"SIMD level `{section['simd']}`")
    return f"Measured on {', '.join(parts)}."


def megabytes(size: float) -> str:
    return f"{size / 1e6:.2f}" if size < 1e7 else f"{size / 1e6:.1f}"


def against_fastest_peer(times: Times) -> float:
    return times["taper"] / min(ms for runtime, ms in times.items() if runtime != "taper")


def race_summary(models: dict[str, Times]) -> str:
    ratios = {name: against_fastest_peer(times) for name, times in models.items()}
    worst = max(ratios, key=lambda name: ratios[name])
    losses = sum(ratio > 1 for ratio in ratios.values())
    return (
        f"taper takes {median(ratios.values()):.2f} of the fastest peer's time as a median, and "
        f"{geometric_mean(ratios.values()):.2f} as a geometric mean. "
        f"It is slower on {losses} of {len(ratios)} models; its worst is `{worst}` at {ratios[worst]:.2f}."
    )


def headline(section: Record) -> str:
    """Only models on which every runtime takes long enough to hide a call through Python."""
    models = section["ms"].values()
    larger = [against_fastest_peer(times) for times in models if min(times.values()) >= LARGER_MS]
    *others, last = (NAMES[peer] for peer in section["versions"])
    overall = geometric_mean(map(against_fastest_peer, models))
    return paragraph(
        f"On {len(larger)} models from MobileNet to Whisper's encoder, taper takes "
        f"{geometric_mean(larger):.2f} of the time of the fastest of {', '.join(others)} and {last}, "
        f"as a geometric mean on one core of an {section['cpu']}. With {len(models) - len(larger)} tiny "
        f"models added it is {overall:.2f}, but that owes much to the peers being called through Python."
    )


def plain_table(section: Record) -> str:
    heads, *rows = (line.split(" | ") for line in section["table"])
    note = paragraph(f"{section['note']} {setting(section)}".strip())
    return f"{note}\n\n{table(heads, rows)}"


def time_cells(times: Times, runtimes: list[str], untried: list[str]) -> list[str]:
    return [
        f"{times[name]:.4g}" if name in times else "not tried" if name in untried else "-"
        for name in runtimes
    ]


def race_table(section: Record) -> str:
    runtimes = [*section["versions"], "taper"]

    def row(name: str, times: Times) -> list[str]:
        ratio = against_fastest_peer(times)
        cells = time_cells(times, runtimes, section["untried"].get(name, []))
        return [f"`{name}`", *cells, f"**{ratio:.2f}**" if ratio > 1 else f"{ratio:.2f}"]

    heads = ["Model", *(f"{NAMES[runtime]} (ms)" for runtime in runtimes), "taper / fastest peer"]
    rows = [row(name, times) for name, times in section["ms"].items()]
    note = paragraph(f"{race_summary(section['ms'])} {setting(section)}")
    return f"{note}\n\n{table(heads, rows)}"


def sizes_table(section: Record) -> str:
    names = NAMES | {peer: f"{NAMES[peer]} {version}" for peer, version in section["versions"].items()}
    sizes = section["runtimes"].items()
    rows = [[f"{names[runtime]}: {size['file']}", megabytes(size["bytes"])] for runtime, size in sizes]
    return table(["Code", "MB"], rows)


def kernels_table(section: Record) -> str:
    def row(name: str, rates: Record) -> list[str]:
        cells = [f"`{name}`"]
        for own, peak in (rates["gflops"], rates["peak_gflops"]), (rates["gbs"], rates["peak_gbs"]):
            cells += [f"{own:.1f}", f"{peak:.1f}", f"{own / peak:.0%}"]
        return cells

    heads = ["Kernel", "GFLOP/s", "FMA peak", "Of peak", "GB/s", "Plain read", "Of that"]
    rows = [row(name, rates) for name, rates in section["kernels"].items()]
    return f"{paragraph(setting(section))}\n\n{table(heads, rows)}"


def start_row(name: str, start: Record) -> list[str]:
    own, peer = start["ms"], start["onnxruntime_ms"]
    return [f"`{name}`", f"{own:.1f}", f"{peer:.1f}", f"{own / peer:.2f}"]


def memory_row(name: str, start: Record) -> list[str]:
    weights, arena = start["weight_bytes"], start["arena_bytes"]
    sizes = weights, arena, 1.2 * weights + arena + 10e6, start["peak_bytes"], start["onnxruntime_bytes"]
    return [f"`{name}`", *map(megabytes, sizes)]


def lengths_row(name: str, times: Record) -> list[str]:
    new, repeated = times["new_ms"], times["repeated_ms"]
    return [f"`{name}`", f"{new:.4g}", f"{repeated:.4g}", f"{new / repeated - 1:+.1%}"]


def attention_row(length: str, memory: Record) -> list[str]:
    return [f"{int(length):,}", megabytes(memory["arena_bytes"]), megabytes(memory["peak_bytes"])]


def threads_row(name: str, use: Record) -> list[str]:
    return [f"`{name}`", f"{use['idle_cpu_ms']:.2f}", f"{use['calls_together'] / use['calls_alone']:.2f}"]


def pool_row(name: str, counts: Record) -> list[str]:
    return [name, *(f"{counts[what]:.1f}" for what in ("team", "wake_ups", "looks", "steals"))]


def process_tables(section: Record) -> dict[str, str]:
    memory_heads = ["Packed weights (MB)", "Arena (MB)", "Budget (MB)", "taper (MB)", "ONNX Runtime (MB)"]
    layouts = {
        "start": ("start", start_row, ["Model", "taper (ms)", "ONNX Runtime (ms)", "Ratio"]),
        "memory": ("start", memory_row, ["Model", *memory_heads]),
        "lengths": ("lengths", lengths_row, ["Model", "New length (ms)", "Repeated (ms)", "Loss"]),
        "attention": ("attention", attention_row, ["Length", "Arena (MB)", "Peak resident (MB)"]),
        "threads": ("threads", threads_row, ["Model", "CPU in an idle second (ms)", "Two processes / one"]),
        "pool": (
            "pool",
            pool_row,
            ["Model and threads", "Workers with tasks", "Wake-ups", "Looks", "Steals"],
        ),
    }
    return {
        place: table(heads, [row(name, figures) for name, figures in section[key].items()])
        for place, (key, row, heads) in layouts.items()
    }
