"""The largest programmes that a study takes on. Beyond them, solving would take hours."""

from collections.abc import Mapping, Sequence

from ufate.core.checks import listing
from ufate.core.counts import Counts
from ufate.core.notion import Notion
from ufate.core.utility import Utility

MOST_CELLS = 10_000  # classes × groups
MOST_OUTCOMES = 10_000  # classes × groups × decisions, where the LST must tell them all apart
MOST_PRICES = 1000  # of the DST, whose every step takes time with their cube
# Under the gap `mean`, with few classes and with more, where each difference takes longer.
MOST_DIFFERENCES = {"LST": (60_000, 20_000), "DST": (20_000, 10_000)}
FEW_CLASSES = {"LST": 3, "DST": 2}


def check_cells(classes: int, groups: int, utility: Utility) -> None:
    if (cells := classes * groups) > MOST_CELLS:
        raise ValueError(
            f"Classes × groups is {cells:,}, and the limit is {MOST_CELLS:,}. Merge some."
        )
    if (utility.name == "payoff" or utility.max_selection) and cells * classes > MOST_OUTCOMES:
        raise ValueError(
            f"Classes × classes × groups is {cells * classes:,}, and with payoffs or a budget "
            f"the limit is {MOST_OUTCOMES:,}. Merge classes or groups."
        )


def check_lst(notions: Sequence[Notion], perfect: Counts, utility: Utility) -> None:
    # Under the others the LST is flat, and nothing is solved.
    solved = [notion for notion in notions if notion.strata.all() or utility.max_selection]
    _check_differences("LST", solved, perfect)


def check_dst(notions: Sequence[Notion], perfect: Counts) -> None:
    prices = {n.name: n.compared(perfect).sum() * (len(n.classes) - 1) for n in notions}
    _check(prices, MOST_PRICES, "the DST has {:,} rates to balance", "Merge classes or groups")
    _check_differences("DST", notions, perfect)


def _check_differences(curve: str, notions: Sequence[Notion], perfect: Counts) -> None:
    differences = {n.name: _differences(n, perfect) for n in notions if n.gap == "mean"}
    found = f"the gap 'mean' gives the {curve} {{:,}} differences between groups"
    most = MOST_DIFFERENCES[curve][len(perfect.table) > FEW_CLASSES[curve]]
    _check(differences, most, found, "Merge groups, or use another gap")


def _differences(notion: Notion, perfect: Counts) -> int:
    pairs = sum(len(notion.pairs(each.groups)[0]) for each in notion.comparisons(perfect))
    # Two decisions have the same gap, so one stands for both.
    return pairs * (1 if len(notion.classes) == 2 else int(notion.decisions.sum()))


def _check(sizes: Mapping[str, int], most: int, found: str, advice: str) -> None:
    """`sizes` are by notion, and `found` is a template for the largest."""
    if max(sizes.values(), default=0) > most:
        largest = max(sizes, key=sizes.__getitem__)
        fit = [name for name, size in sizes.items() if size <= most]
        raise ValueError(
            f"Under {largest!r} {found.format(sizes[largest])}, and the limit is {most:,}. {advice}"
            + (f", or ask only for {listing(fit)} (--notion)." if fit else ".")
        )
