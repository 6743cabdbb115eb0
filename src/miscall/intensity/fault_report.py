"""A run's verdict and its faults in words, as both intensity tools report them."""

from collections import defaultdict
from collections.abc import Sequence

from miscall.intensity.faults import Fault
from miscall.report.findings import Table, counted

CLUSTERS_TO_JUDGE = 100  # a fault in a tenth of fewer would look like chance
TOO_FEW_TO_JUDGE = f"Fewer than {CLUSTERS_TO_JUDGE} clusters can't show whether a run is good."
_NAMED = 4  # in the closing message; the report and the summary have the rest
SCREENFUL = 50  # rows of a table
# Shares of wrong bases over all clusters, mixed ones too. Ibis reached 2.8% on a sound Genome
# Analyzer II run of 51 cycles, and 12% on a poor run of the first instrument.
_GOOD, _FAIR = 0.03, 0.08
GOOD_RUN = f"In a good one, under {_GOOD:.0%} of the bases are wrong and no tile has a fault."


def verdict(error_rate: float | None, clusters: int, faults: Sequence[Fault]) -> str | None:
    if error_rate is None or clusters < CLUSTERS_TO_JUDGE:
        return None
    return "poor" if error_rate > _FAIR else "fair" if error_rate > _GOOD or faults else "good"


def fault_sentences(faults: Sequence[Fault]) -> list[str]:
    """One for each fault, the worst first. A fault that several tiles share is named once."""
    shared = defaultdict(list)
    for fault in sorted(faults, key=_harm, reverse=True):
        shared[fault.kind, fault.first_cycle, fault.last_cycle, fault.channels].append(fault)
    sentences = []
    for worst, *others in list(shared.values())[:_NAMED]:
        tiles = f"lane {worst.lane}, tile {worst.tile}"
        tiles += f" and {counted(len(others), 'other tile')}" * bool(others)
        sentences.append(f"In {_cycles(worst)} of {tiles}, {_what(worst)}{_where(worst)}.")
    if len(shared) > _NAMED:
        sentences.append(f"The report's table of faults lists all {len(faults):,}.")
    return sentences


def fault_table(faults: Sequence[Fault]) -> Table:
    rows = []
    for fault in faults:
        cycles, place = _cycles(fault).split(" ", 1)[1], _where(fault).strip(" ()") or "all over"
        rows.append([f"{fault.lane}:{fault.tile}", cycles, _what(fault), place])
    columns = ["Lane:tile", "Cycle", "What happened", "Place"]
    return Table("Faults", columns, rows, searchable=len(rows) > SCREENFUL)


def _harm(fault: Fault) -> float:
    """Roughly the base calls that it spoils; a gain that was followed spoils few."""
    cycles = fault.last_cycle - fault.first_cycle + 1
    return fault.share * (0.05 if fault.kind == "gain jump" else cycles)


def _cycles(fault: Fault) -> str:
    first, last = fault.first_cycle, fault.last_cycle
    return f"cycle {first}" if first == last else f"cycles {first} to {last}"


def _where(fault: Fault) -> str:
    if fault.x is None or fault.y is None:
        return ""
    return " (x {:,} to {:,}, y {:,} to {:,})".format(*fault.x, *fault.y)


def _what(fault: Fault) -> str:
    *others, last = list(fault.channels)
    names = f"{', '.join(others)} and {last}" if others else last
    channels = "all channels" if len(others) == 3 else f"channel{'s' * bool(others)} {names}"
    were, factor = "were" if others else "was", fault.factor or 1
    clusters = f"{fault.share:.{int(fault.share < 0.1)}%} of the clusters"
    return {
        "dark": f"{clusters} went dark, as under a bubble",
        "odd light": f"{clusters} were much too dim or too bright, as under a bubble or dust",
        "odd colours": f"the colours were off around {clusters}, as when one image is spoilt",
        "dead channel": f"{channels} {were} dead",
        "gain jump": f"the gain of {channels} jumped to {factor:.0%} of the usual",
        "noisy": f"the images were {factor:.1f} times as noisy as usual",
        "unclear": "the colours changed, so that one base can pass for another",
        "guessed": f"intensity-correct found a fault that leaves {clusters} in doubt",
    }[fault.kind]
