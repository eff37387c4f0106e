"""What a classifier says of itself, so that it can be reviewed apart from its study."""

import textwrap
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.inputs.split import stream
from ufate.metrics.definitions import NOTIONS
from ufate.metrics.notion import Score
from ufate.metrics.utility import UTILITY_NAMES

IMPORTANCE_ROWS, MAX_COLUMNS = 1000, 100  # a wider table is an embedding, or the like


class Column(NamedTuple):
    name: Any
    importance: float | None  # the share of decisions that change if its values are shuffled
    sensitive: bool  # it is a sensitive column, or all but gives one away


class Description(NamedTuple):
    notion: str
    gap: str
    tolerance: float
    miss_probability: float  # that its true unfairness is above the tolerance
    utility: str
    max_selection: float | None
    estimate: Score
    split_share: float
    cutoffs: list[str]
    columns: list[Column]

    def __str__(self) -> str:
        lines = [textwrap.fill(" ".join(self.sentences()), 100)]
        lines += [f"  {line}" for line in self.cutoffs]
        if len(self.columns) > MAX_COLUMNS:
            return "\n".join([*lines, f"It reads {len(self.columns):,} columns."])
        lines.append("It reads these columns. Shuffling one changes this share of its decisions:")
        for name, importance, sensitive in self.columns:
            lines.append(f"  {importance:6.1%}  {name}" + " (sensitive)" * sensitive)
        return "\n".join(lines)

    def sentences(self) -> Iterator[str]:
        found, is_ratio = self.estimate, self.gap == "ratio"
        gaps = np.array([found.unfairness, found.unfairness_low, found.unfairness_high])
        utilities = np.array([found.utility, found.utility_low, found.utility_high])
        utility = "{:.4g} ({:.4g} to {:.4g})".format(*utilities)
        if self.utility != "payoff":
            utility = "{:.1f}% ({:.1f} to {:.1f})".format(*100 * utilities)
        tolerance = f"a gap of at most {100 * self.tolerance:g} points"
        gap = "gap is {:.1f} points ({:.1f} to {:.1f})".format(*100 * gaps)
        if is_ratio:
            tolerance = f"a ratio of at least {max(1 - self.tolerance, 0):g}"
            gap = "ratio is {0:.2f} ({2:.2f} to {1:.2f})".format(*1 - gaps)
        yield f"This classifier is for {tolerance}, under {NOTIONS[self.notion].title.lower()}."
        yield f"On the study's rows its {gap}, and its {UTILITY_NAMES[self.utility]} {utility}."
        yield f"The chance that it misses its tolerance on rows like those is {self.chance}."
        if self.max_selection:
            yield f"Its budget is {100 * self.max_selection:g}% of the rows."

    @property
    def chance(self) -> str:
        if not 0.01 <= self.miss_probability <= 0.99:
            return "under 1%" if self.miss_probability < 0.01 else "over 99%"
        return f"about {self.miss_probability:.0%}"


def importances(
    proba: Callable[[pd.DataFrame], np.ndarray], features: pd.DataFrame
) -> dict[Any, float | None]:
    """By column, the most important first. `proba` gives the probability of each decision."""
    if features.shape[1] > MAX_COLUMNS:
        return dict.fromkeys(features.columns)
    generator = stream(0, "importance")
    some = features.iloc[generator.permutation(len(features))[:IMPORTANCE_ROWS]]
    tables = [some.copy() for _ in range(1 + some.shape[1])]
    for name, table in zip(some.columns, tables[1:], strict=True):
        table[name] = some[name].array.take(generator.permutation(len(some)))
    own, *shuffled = np.split(proba(pd.concat(tables)), len(tables))
    changes = [float(abs(each - own).sum(axis=1).mean() / 2) for each in shuffled]
    return {some.columns[i]: changes[i] for i in np.argsort(np.negative(changes), kind="stable")}
