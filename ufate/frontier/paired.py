"""Paired comparisons of a path's rules: what fairness costs, our lead, and a fairer model."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from ufate.frontier.curve import Cost, Costs
from ufate.frontier.path import SolutionPath
from ufate.frontier.sample import Estimate, Sample
from ufate.metrics.intervals import ALPHA, ROUNDING, Floats, Interval
from ufate.metrics.pairs import widest_pairs
from ufate.metrics.scores import AnyScore
from ufate.runtime import tracked

# An interval allows for these multiples of what a fit to half the rows changes. They were set on
# other seeds of the tasks in benchmarks/costs.py than those that it reports.
REGRET_FACTOR, DRIFT_FACTOR = 1.2, 3


class Alternative(NamedTuple):
    level: float  # the tolerance that gives it
    score: AnyScore


def costs_of(path: SolutionPath, halved: Floats | None = None) -> Costs:
    """From every row. The multipliers were not fitted to the test rows, and to the others' labels
    only through a few rates, so to first order each cost is a mean over the rows.

    That is the cost to our rules. `halved`, the posterior from half the rows, shows how far they
    may be from the best rules, and the intervals allow for it.
    """
    sample, gap = path.part("all"), path.rules[1].unfairness
    constant, free = (rule.proba(path.posterior) for rule in path.rules[:2])
    best, top = sample.score(free), path.value(sample, np.inf)
    ceiling = top - sample.mean_utility(constant)  # a constant is perfectly fair

    def regret(level: float) -> float:
        return 0.0 if halved is None else REGRET_FACTOR * path.regret(level, halved)

    free_regret = regret(np.inf)

    def cost(level: float, further: Estimate | float = 0.0, drift: float = 0.0) -> Cost:
        lost = top - path.value(sample, level) - further
        # A rule that seems to miss its tolerance may truly meet it, and then needs no penalty.
        least = min(lost.value, top.value - path.raw_utility(sample, level))
        # The fair rule's regret raises the cost and the free one's lowers it. Near the free rule
        # the two are alike, and cancel.
        apart, noise = max(1 - level / max(gap, ROUNDING), 0), np.hypot(sample.margin(lost), drift)
        low = min(least - np.hypot(noise, apart * regret(level)), sample.interval(ceiling).low)
        high = max(lost.value, 0)
        high += np.hypot(sample.upper_margin(lost.value, noise), apart * free_regret)
        estimate = min(lost.value, ceiling.value)
        if best.unfairness_low <= level:  # the constraint may not bind at all
            estimate, low = min(estimate, least), 0
        high = min(high, max(ceiling.value, 0) + np.hypot(sample.margin(ceiling), free_regret))
        return Cost(max(float(estimate), 0.0), max(float(low), 0.0), float(high))

    levels = sorted({0.0, *(rule.tolerance for rule in path.rules if rule.tolerance < gap)})
    shown = tracked(levels, f"Costs under {path.notion.name}", "levels", delay=1)
    table = np.array([(level, *cost(level)) for level in shown])
    # The true gap may be larger than the measured one, so a cost remains open up to its bound.
    ends = [(gap, 0, 0, table[-1, 3]), (max(best.unfairness_high, gap) + 1e-6, 0, 0, 0)]
    half = best.unfairness / 2
    moved = (sample.unfairness(free) - best.unfairness) * (path.slope(half) / 2)
    # The best rule's gap is not quite our rule's, and nor is its half.
    rows = path.fitting
    others = [path.posterior, path.posterior if halved is None else halved]
    counts = (rows.counts(path.rules[1].proba(each, rows.rows)) for each in others)
    gaps = list(map(path.notion.unfairness, counts))
    drift = DRIFT_FACTOR * np.ptp(gaps) * path.slope(half) / 2
    halving = cost(half, moved, drift)
    # If a fairer rule does as well on these rows, the best classifier's gap may be that rule's.
    if as_good := [level for level in levels if path.value(sample, level).value >= top.value]:
        halving = halving._replace(high=max(halving.high, cost(as_good[0] / 2).high))
    vertices = np.concatenate([table, ends[int(gap == 0) :]]).T
    trivial = sample.utility.trivial(sample.perfect)
    pairs = widest_pairs(path.notion, path.notion.comparisons(sample.counts(free)))
    return Costs(vertices, halving, best, trivial, int(sample.perfect.rows.sum()), pairs)


def lead_of(
    path: SolutionPath, sample: Sample, proba: Floats, model: AnyScore, alpha: float = ALPHA
) -> tuple[float, Interval]:
    """Our utility less a model's, at its unfairness."""
    utility, gap = sample.mean_utility(proba), sample.unfairness(proba)
    lead = path.value(sample, model.unfairness) - utility
    high = sample.interval(lead + (gap - gap.value) * path.slope(model.unfairness), alpha).high
    by_tolerance = {rule.tolerance: rule.multipliers for rule in path.fairest_first}

    @cache
    def penalty_at(tolerance: float) -> Estimate:
        multipliers = by_tolerance[tolerance]
        budget = multipliers.selection * (sample.utility.max_selection or 0)
        return sample.penalty(proba, multipliers.rates) - multipliers.support + budget

    def lead_at(level: float) -> Estimate:
        penalties = (penalty_at(rule.tolerance) * share for share, rule in path.around(level))
        return sum(penalties, path.value(sample, level) - utility)

    # Noise inflates a measured gap, and with it our value there, so the lower bound must not rest
    # on it. One bound compares Lagrangians at our multipliers. Those of another level would
    # flatter us, so it must hold at each level that the true gap may have.
    levels = [each for each in by_tolerance if model.unfairness_low < each < model.unfairness_high]
    low = min(sample.interval(lead_at(level), alpha).low for level in [model.unfairness, *levels])
    # The other takes its gap at its lower bound, for a model that our multipliers suit badly.
    fairest = path.value(sample, model.unfairness_low) - utility
    low = max(low, sample.interval(fairest, alpha).low)
    return lead.value, Interval(min(low, lead.value), high)


def alternative_to(
    ours: Iterable[tuple[float, Floats]], sample: Sample, proba: Floats, margin: float
) -> Alternative | None:
    """The fairest of our classifiers that is shown to be worse than the model by no more than
    `margin`, if it is also shown to be fairer. `ours` run from the best to the fairest.

    Their order is fixed and we stop at the first failure, so trying many needs no correction. The
    two claims share the 5%, each as one side of an interval.
    """
    utility, found = sample.mean_utility(proba) - margin, None
    for level, decisions in ours:
        own = decisions[sample.rows]
        if sample.utility.max_selection:
            selection = sample.selection(own)
            if selection.value - sample.margin(selection, step=1) > sample.utility.max_selection:
                continue
        if sample.interval(sample.mean_utility(own) - utility).low < 0:
            break
        found = level, own
    if found is None:
        return None
    # Noise raises a measured gap by at most its floor.
    floor = sample.notion.noise_floor(sample.counts(proba))
    fairer = sample.unfairness(proba) - floor - sample.unfairness(found[1])
    shown = fairer.value > sample.margin(fairer, step=1)
    return Alternative(found[0], sample.score(found[1])) if shown else None
