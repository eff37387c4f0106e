"""What a ladder's rules say, row by row: what fairness costs, a model's lag, a fairer model."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ufate.core.intervals import MISS, ROUNDING, Floats, Interval
from ufate.core.notion import Score
from ufate.core.progress import tracked
from ufate.limits.rules import Ladder
from ufate.limits.sample import Estimate, Sample
from ufate.limits.tradeoff import Cost, Costs

# How many times what half the rows change is allowed for. They were set on other seeds of the
# tasks in benchmarks/costs.py than those that it reports.
REGRETS, DRIFTS = 1.2, 3


class Alternative(NamedTuple):
    level: float  # the tolerance that gives it
    score: Score


def costs_of(ladder: Ladder, halved: Floats | None = None) -> Costs:
    """From every row. The prices were not fitted to the test rows, and to the others' labels only
    through a few rates, so to first order each cost is a mean over the rows.

    That is the cost to our rules. `halved`, the posterior from half the rows, shows how far they
    may be from the best rules, and the intervals allow for it.
    """
    sample, gap = ladder.sample(ladder.task.rows("all")), ladder.rules[1].tolerance
    constant, free = (rule.chances(ladder.posterior) for rule in ladder.rules[:2])
    best, top = sample.score(free), ladder.reach(sample, np.inf)
    ceiling = top - sample.worth(constant)  # a constant is perfectly fair

    def regret(level: float) -> float:
        return 0.0 if halved is None else REGRETS * ladder.regret(level, halved)

    free_regret = regret(np.inf)

    def cost(level: float, further: Estimate | float = 0.0, drift: float = 0.0) -> Cost:
        lost = top - ladder.reach(sample, level) - further
        # A rule that seems to miss its aim may truly meet it, and then it pays for no miss.
        least = min(lost.value, top.value - ladder.unpriced(sample, level))
        # The fair rule's regret raises the cost and the free one's lowers it. Near the free rule
        # the two are alike, and cancel.
        apart, noise = max(1 - level / max(gap, ROUNDING), 0), np.hypot(sample.margin(lost), drift)
        low = min(least - np.hypot(noise, apart * regret(level)), sample.interval(ceiling).low)
        high = max(lost.value, 0) + np.hypot(noise, apart * free_regret)
        estimate = min(lost.value, ceiling.value)
        if best.unfairness_low <= level:  # the constraint may not bind at all
            estimate, low = min(estimate, least), 0
        high = min(high, max(ceiling.value, 0) + np.hypot(sample.margin(ceiling), free_regret))
        return Cost(max(float(estimate), 0.0), max(float(low), 0.0), float(high))

    levels = sorted({0.0, *(rule.aim for rule in ladder.rules if rule.aim < gap)})
    shown = tracked(levels, f"Costs under {ladder.notion.name}", "levels", delay=1)
    table = np.array([(level, *cost(level)) for level in shown])
    # The true gap may be larger than the measured one, so a cost remains open up to its bound.
    ends = [(gap, 0, 0, table[-1, 3]), (max(best.unfairness_high, gap) + 1e-6, 0, 0, 0)]
    half = best.unfairness / 2
    moved = (sample.unfairness(free) - best.unfairness) * (ladder.slope(half) / 2)
    # The best rule's gap is not quite our rule's, and nor is its half.
    rows = ladder.fitting
    others = [ladder.posterior, ladder.posterior if halved is None else halved]
    counts = (rows.counts(ladder.rules[1].chances(each, rows.rows)) for each in others)
    gaps = list(map(ladder.notion.unfairness, counts))
    drift = DRIFTS * np.ptp(gaps) * ladder.slope(half) / 2
    halving = cost(half, moved, drift)
    # If a fairer rule does as well on these rows, the best classifier's gap may be that rule's.
    if as_good := [level for level in levels if ladder.reach(sample, level).value >= top.value]:
        halving = halving._replace(high=max(halving.high, cost(as_good[0] / 2).high))
    vertices = np.concatenate([table, ends[int(gap == 0) :]]).T
    trivial = sample.utility.trivial(sample.perfect)
    pair = ladder.notion.widest_pair(sample.counts(free))
    return Costs(vertices, halving, best, trivial, int(sample.perfect.rows.sum()), pair)


def lead_of(
    ladder: Ladder, sample: Sample, chances: Floats, model: Score, miss: float = MISS
) -> tuple[float, Interval]:
    """Our utility less a model's, at its unfairness."""
    worth, gap = sample.worth(chances), sample.unfairness(chances)
    lead = ladder.reach(sample, model.unfairness) - worth
    high = sample.interval(lead + (gap - gap.value) * ladder.slope(model.unfairness), miss).high

    @cache
    def charged(aim: float) -> Estimate:
        prices = next(rule.prices for rule in ladder.rungs if rule.aim == aim)
        budget = prices.selection * (sample.utility.max_selection or 0)
        return sample.charge(chances, prices.rates) - prices.allowance + budget

    def priced(level: float) -> Estimate:
        charges = (charged(rule.aim) * share for share, rule in ladder.around(level))
        return sum(charges, ladder.reach(sample, level) - worth)

    # Noise inflates a measured gap, and with it what we reach there, so the lower bound must not
    # rest on it. One bound charges the model our prices, which its true gap would cover. Another
    # level's prices would flatter us, so it must hold at each that the true gap may have.
    aims = (rule.aim for rule in ladder.rungs)
    levels = [aim for aim in aims if model.unfairness_low < aim < model.unfairness_high]
    low = min(sample.interval(priced(level), miss).low for level in [model.unfairness, *levels])
    # The other takes its gap at the least that it can be, for a model that our prices don't fit.
    fairest = ladder.reach(sample, model.unfairness_low) - worth
    low = max(low, sample.interval(fairest, miss).low)
    return lead.value, Interval(min(low, lead.value), high)


def alternative_to(
    ladder: Ladder, sample: Sample, chances: Floats, margin: float
) -> Alternative | None:
    """The fairest of our deterministic rules that is shown to be fairer than the model, and worse
    by no more than `margin`. Each must pass both tests, at a level that pays for trying all."""
    rules = ladder.rungs
    miss = 2 * MISS / len(rules)  # each test is one-sided
    # Noise raises a measured gap by at most its floor.
    floor = sample.notion.noise_floor(sample.counts(chances))
    worth, gap = sample.worth(chances) - margin, sample.unfairness(chances) - floor
    for rule in rules:
        ours = ladder.settled(rule)[sample.rows]
        better, fairer = sample.worth(ours) - worth, gap - sample.unfairness(ours)
        if better.value >= sample.margin(better, miss) and fairer.value > sample.margin(
            fairer, miss, 1
        ):
            return Alternative(min(rule.aim, 1), sample.score(ours))
    return None
