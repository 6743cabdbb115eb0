"""Score the syscall-classify on PATH: python -m benchmarks.situations FOLDER [NAME ...]"""

import argparse
from pathlib import Path

from benchmarks import DATA
from benchmarks.situations import build, named
from benchmarks.situations.scoring import Outcome, print_head, print_row, score


def _cells(outcome: Outcome) -> list[str]:
    if not outcome:
        return ["0", "", "", ""]
    shares = (f"{outcome.share(verdict):.1%}" for verdict in ("error", "real"))
    return [str(len(outcome)), *shares, outcome.listed_causes()]


def main() -> None:
    known = named("*")
    parser = argparse.ArgumentParser(description=__doc__, epilog="names: " + " ".join(known))
    parser.add_argument("folder", type=Path, help="where the situations are built and kept")
    parser.add_argument("names", nargs="*", help="names, or patterns like 'baq*' (default: all)")
    parser.add_argument("--seed", type=int, default=1, help="another draw of the same situations")
    parser.add_argument("--groups", action="store_true", help="a row for each kind of allele")
    parser.add_argument("--held-out", action="store_true", help="the reads kept out of tuning")
    args = parser.parse_intermixed_args()
    names = []
    for pattern in args.names or ["*"]:
        if not (matches := named(pattern, args.held_out)):
            parser.error(f"no situation is named {pattern}")
        names += matches
    outcome = "Filtered", "Real", "Filtered as"
    print_head("Situation", "True variants", *outcome, "Errors", *outcome)
    for name in names:
        situation = build(name, args.folder, DATA, args.seed)
        if not situation.reads.exists():  # a plate, which benchmarks.libraries scores
            continue
        for kind, its in score(situation, groups=args.groups).items():
            print_row(f"`{name}`, {kind}", *_cells(its.variants), *_cells(its.errors))


if __name__ == "__main__":
    main()
