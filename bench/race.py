"""Times taper beside its peers: the same models, inputs and threads, turn about.

A run over a whole suite is written to the results file.
"""

import math
import subprocess
import sys
import time
from pathlib import Path

from records import PEERS, new_parser, record, rounded
from runtimes import (
    EXPORTERS,
    MODEL_FILES,
    TaperTimer,
    Timer,
    exporter_of,
    failure_file,
    peer_timer,
    was_tried,
)
from suites import SUITES, Case, load_suite
from tables import Times, against_fastest_peer, race_summary, time_cells

ROUNDS = 3
# A peer's worker threads spin for up to this long after a call, which would slow the next in turn.
SPIN_SECONDS = 0.2


def export_if_needed(case: Case, suite: str, names: list[str], runtimes: list[str]) -> None:
    if case.is_current() and all(was_tried(case, runtime) for runtime in runtimes):
        return
    exporters = [runtime for runtime in EXPORTERS if runtime in map(exporter_of, runtimes)]
    script = Path(__file__).with_name("export.py")
    subprocess.run([sys.executable, script, *names, "--suite", suite, "--runtimes", *exporters], check=True)


def best_times(timers: dict[str, Timer], seconds: float, threads: int) -> dict[str, float]:
    best = dict.fromkeys(timers, math.inf)
    for _ in range(ROUNDS):
        for runtime, timer in timers.items():
            best[runtime] = min(best[runtime], rounded(timer(seconds)))
            if threads > 1 and runtime != "taper":
                time.sleep(SPIN_SECONDS)
    return best


def print_row(name: str, cells: list[str]) -> None:
    print(f"{name:20}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("names", nargs="*", help="some of the models, in place of all")
    parser.add_argument("--suite", choices=SUITES, default=SUITES[0])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.25, help="for each runtime in each round")
    parser.add_argument("--without", action="append", choices=list(PEERS)[1:], default=[], help="skip a peer")
    parser.add_argument("--cached", action="store_true", help="skip a peer where it has no export yet")
    args = parser.parse_args()
    suite = load_suite(args.suite)
    names = suite.choose(args.names)
    peers = [peer for peer in PEERS if peer not in args.without]
    runtimes = [*peers, "taper"]

    print_row("ms per call", [*runtimes, "/ fastest"])
    times: dict[str, Times] = {}
    untried: dict[str, list[str]] = {}
    for name in names:
        case = suite.case(name)
        export_if_needed(case, suite.name, names, ["taper"] if args.cached else runtimes)
        missing = [peer for peer in peers if not was_tried(case, peer)]
        untried |= {name: missing} if missing else {}
        taper = TaperTimer(args.build / "taper", case, args.threads)
        taper.require_answer()
        timers = {}
        for peer in (peer for peer in peers if peer not in missing and not failure_file(case, peer).exists()):
            try:
                timers[peer] = peer_timer(peer, case, case.folder / MODEL_FILES.get(peer, ""), args.threads)
            except (RuntimeError, ValueError) as error:  # OpenVINO was not tried on the file that it shares
                print(f"{peer} cannot run {name}: {' '.join(str(error).split())[:200]}", file=sys.stderr)
        row = times[name] = best_times(timers | {"taper": taper}, args.seconds, args.threads)
        print_row(name, [*time_cells(row, runtimes, missing), f"{against_fastest_peer(row):.2f}"])
    print(race_summary(times))
    if not args.names:
        figures = {"threads": args.threads, "simd": taper.simd, "ms": times, "untried": untried}
        record(args.results, f"{suite.name}_{args.threads}", figures, peers)


if __name__ == "__main__":
    main()
