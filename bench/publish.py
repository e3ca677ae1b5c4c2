"""Writes the results file's figures into the docs, and draws the chart.

A place for figures lies between the lines `<!-- figures: NAME -->` and `<!-- end -->`.
"""

import argparse
import json
import re
from pathlib import Path

import chart
import tables
from records import RESULTS, ROOT, Record, write_whole

PAGES = (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
CHART = "docs/size-speed.svg"
PLACE = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def texts_by_place(results: Record) -> dict[str, str]:
    texts = {name: tables.race_table(section) for name, section in results.items() if "ms" in section}
    texts |= {name: tables.plain_table(section) for name, section in results.items() if "table" in section}
    if levels := [section for section in results.values() if "kernels" in section]:
        texts["kernels"] = "\n\n".join(map(tables.kernels_table, levels))
    if "sizes" in results:
        texts["sizes"] = tables.sizes_table(results["sizes"])
    if "process" in results:
        texts |= tables.process_tables(results["process"])
        texts["process"] = tables.paragraph(tables.setting(results["process"]))
    return texts


def fill(page: Path, texts: dict[str, str]) -> None:
    def filled(place: re.Match[str]) -> str:
        opening, name, closing = place.groups()
        if name not in texts:
            print(f"{page.name}: no results for '{name}'")
            return opening + closing
        return f"{opening}\n{texts[name]}\n\n{closing}"

    write_whole(page, PLACE.sub(filled, page.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    results = json.loads(parser.parse_args().results.read_text())
    texts = texts_by_place(results)
    if "models_1" in results and "sizes" in results:
        write_whole(ROOT / CHART, chart.draw(results["models_1"], results["sizes"]))
        texts["headline"] = tables.headline(results["models_1"])
        texts["chart"] = f"[![Size against speed, for taper and its peers]({CHART})](docs/performance.md)"
    for page in PAGES:
        fill(page, texts)


if __name__ == "__main__":
    main()
