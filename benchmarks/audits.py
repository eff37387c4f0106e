"""How often an adjusted gap's interval holds, and how tight the DST is over two attributes."""

import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.special import expit

import ufate
from benchmarks.synthetic import Steps, draw_labels
from benchmarks.timing import verdict

ROLES = np.array([[0.6, 0.3, 0.1], [0.15, 0.35, 0.5], [0.3, 0.4, 0.3]])  # [group, role]
GROUP_SHARES = np.array([0.55, 0.35, 0.1])
VALUES = np.indices((2, 3)).reshape(2, -1)  # of each of two attributes, in their six subgroups


def adjusted_coverage(effect: float, gap: str, trials: int, rows: int = 2000) -> float:
    """Hiring depends on the role, and by `effect` on the group."""
    rates = expit(np.array([-1.5, -0.5, 0.5]) + effect * np.array([[0], [1], [0.4]]))
    adjusted = rates @ (GROUP_SHARES @ ROLES)
    truth = np.ptp(adjusted) / (adjusted.max() if gap == "ratio" else 1)
    generator, held = np.random.default_rng(0), 0
    for _ in range(trials):
        s = generator.choice(3, rows, p=GROUP_SHARES)
        role = generator.multinomial(1, ROLES[s]).argmax(axis=1)
        hired = generator.random(rows) < rates[s, role]
        audit = ufate.audit({"m": hired}, sensitive_features=s, control=role, gap=gap)
        row = audit.tables["audit"].iloc[0]
        held += row["adjusted_unfairness_low"] - 1e-9 <= truth <= row["adjusted_unfairness_high"]
    return held / trials


def differences(mass: np.ndarray, notion: str) -> np.ndarray:
    """[ordered pair of one attribute's groups, kind of row], from mass [kind, class, subgroup].

    Times each kind's probability of the positive decision, that is the pairs' differences in rate.
    """
    own, found = mass[:, 1] if notion == "eo" else mass.sum(axis=1), []
    for values in VALUES:
        groups = [own[:, values == value].sum(axis=1) for value in np.unique(values)]
        found += [one / one.sum() - other / other.sum() for one, other in product(groups, groups)]
    return np.array(found)


def best_accuracy(mass: np.ndarray, notion: str, tolerance: float) -> float:
    """The plain linear programme, with the tolerance on each attribute."""
    wrong, right = mass.sum(axis=2).T / mass.sum()
    limits = differences(mass, notion)
    best = linprog(wrong - right, limits, np.full(len(limits), tolerance), bounds=(0, 1))
    return float(wrong.sum() - best.fun)


def shortfall(seed: int, notion: str, rows: int = 50_000) -> float:
    """Of a classifier for half the gap, from the optimum at the larger of that and its own gap."""
    generator = np.random.default_rng(seed)
    world = Steps.random(2, 6, generator)
    x, fresh = world.sample(rows, generator), world.sample(200_000, generator)
    y, s = draw_labels(world.posterior(x), generator)
    limits, (wrong, right) = differences(world.boxes, notion), world.boxes.sum(axis=2).T
    level = (limits @ (right > wrong)).max() / 2
    options = {"sensitive_features": VALUES.T[s], "notion": notion, "separately": True}
    with warnings.catch_warnings(action="ignore"):
        dst = ufate.data_space_tradeoff(x, y, **options)
        proba = dst.classifier(level, cautious=False, deterministic=False).predict_proba(fresh)
    selected = pd.Series(proba[:, 1]).groupby(world.box_of(fresh)).mean().to_numpy()
    accuracy = np.mean(selected * right + (1 - selected) * wrong)
    return float(
        best_accuracy(world.boxes, notion, max(level, (limits @ selected).max())) - accuracy
    )


def main(trials: int = 200) -> None:
    held = {case: adjusted_coverage(*case, trials) for case in product((0, 0.6), ("max", "ratio"))}
    short = {case: 100 * shortfall(*case) for case in product(range(3), ("dp", "eo"))}
    print(pd.Series(held).to_string(), pd.Series(short).to_string(), sep="\n")
    met = [
        verdict("an adjusted gap's interval misses", 1 - min(held.values()), 0.07),
        verdict("points below the optimum, with two attributes", max(short.values()), 0.5),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
