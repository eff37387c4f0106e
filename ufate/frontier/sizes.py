"""The largest programmes that are taken on. Beyond them, solving would take hours."""

from collections.abc import Mapping, Sequence

from ufate.checks import listing
from ufate.frontier.levels import LEVEL_COUNTS
from ufate.inputs.task import Task
from ufate.metrics.counts import Counts
from ufate.metrics.notion import Notion
from ufate.metrics.utility import Utility

MAX_CELLS = 10_000  # classes × groups
MAX_OUTCOMES = 10_000  # classes × groups × decisions, where the LST must tell them all apart
MAX_MULTIPLIERS = 1000  # of the DST, whose every step takes time with their cube
# Under the gap `mean`: with up to FEW_CLASSES, and with more, where each difference takes longer.
MAX_DIFFERENCES = {"LST": (60_000, 20_000), "DST": (20_000, 10_000)}
FEW_CLASSES = {"LST": 3, "DST": 2}


def check_cells(task: Task, utility: Utility) -> None:
    n_classes = len(task.target.labels)
    n_cells = n_classes * len(task.s.names)
    if n_cells > MAX_CELLS:
        raise ValueError(
            f"Classes × groups is {n_cells:,}, and the limit is {MAX_CELLS:,}. Merge some."
        )
    if (utility.name == "payoff" or utility.max_selection) and n_cells * n_classes > MAX_OUTCOMES:
        raise ValueError(
            f"Classes × classes × groups is {n_cells * n_classes:,}, and with payoffs or a budget "
            f"the limit is {MAX_OUTCOMES:,}. Merge classes or groups."
        )


def check_lst(notions: Sequence[Notion], task: Task, utility: Utility) -> None:
    # Under the others the LST is flat, and nothing is solved.
    solved = [notion for notion in notions if notion.strata.all() or utility.max_selection]
    _check_differences("LST", solved, task)


def check_dst(notions: Sequence[Notion], task: Task) -> None:
    perfect = task.perfect("all").without_design
    n_free = _most_decisions(task) - 1
    multipliers = {notion.name: notion.compared(perfect).sum() * n_free for notion in notions}
    problem = "the DST has {:,} rates to balance"
    _check(multipliers, MAX_MULTIPLIERS, problem, "Merge classes or groups")
    _check_differences("DST", notions, task)


def _most_decisions(task: Task) -> int:
    return LEVEL_COUNTS[-1] if task.spec.numeric else len(task.target.labels)


def _check_differences(curve: str, notions: Sequence[Notion], task: Task) -> None:
    perfect = task.perfect("all").without_design
    differences = {
        notion.name: _n_differences(notion, perfect, _most_decisions(task))
        for notion in notions
        if notion.gap == "mean"
    }
    with_few, with_more = MAX_DIFFERENCES[curve]
    most = with_more if len(task.target.labels) > FEW_CLASSES[curve] else with_few
    problem = f"the gap 'mean' gives the {curve} {{:,}} differences between groups"
    _check(differences, most, problem, "Merge groups, or use another gap")


def _n_differences(notion: Notion, perfect: Counts, n_decisions: int) -> int:
    comparisons = notion.comparisons(perfect)
    n_pairs = sum(len(notion.pairs(comparison.groups)[0]) for comparison in comparisons)
    n_rates = notion.rate_basis(n_decisions).shape[1]
    return n_pairs * len(notion.distinct_rates(n_rates))


def _check(sizes: Mapping[str, int], most: int, problem: str, advice: str) -> None:
    """`sizes` are by notion, and `problem` is a template for the largest."""
    if max(sizes.values(), default=0) <= most:
        return
    largest = max(sizes, key=lambda name: sizes[name])
    if small_enough := [name for name, size in sizes.items() if size <= most]:
        advice += f", or ask only for {listing(small_enough)} (--notion)"
    raise ValueError(
        f"Under {largest!r} {problem.format(sizes[largest])}, and the limit is {most:,}. {advice}."
    )
