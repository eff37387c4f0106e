"""What a classifier says of itself, so that it can be reviewed apart from its study."""

import textwrap
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.inputs.split import stream
from ufate.metrics.definitions import NOTIONS
from ufate.metrics.scores import AnyScore
from ufate.metrics.units import Units

IMPORTANCE_ROWS, MAX_COLUMNS = 1000, 100  # a wider table is an embedding, or the like


class Column(NamedTuple):
    name: Any
    importance: float | None  # by shuffling it: the share of decisions, or how far a number moves
    sensitive: bool  # it is a sensitive column, or all but gives one away


class Description(NamedTuple):
    notion: str
    gap: str
    tolerance: float
    miss_probability: float  # that its true unfairness is above the tolerance
    measure: str  # of its utility
    scale: float
    max_selection: float | None
    estimate: AnyScore
    split_share: float
    cutoffs: list[str]
    columns: list[Column]

    def __str__(self) -> str:
        lines = [textwrap.fill(" ".join(self.sentences()), 100)]
        lines += [f"  {line}" for line in self.cutoffs]
        if len(self.columns) > MAX_COLUMNS:
            return "\n".join([*lines, f"It reads {len(self.columns):,} columns."])
        units, effect = self.units, "changes this share of its decisions"
        if units.is_error:
            effect = "moves a prediction by this, on average"
        lines.append(f"It reads these columns. Shuffling one {effect}:")
        for name, importance, sensitive in self.columns:
            shown = units.digits(importance or 0) if units.is_error else f"{importance:.1%}"
            lines.append(f"  {shown:>6}  {name}" + " (sensitive)" * sensitive)
        return "\n".join(lines)

    def sentences(self) -> Iterator[str]:
        units, tolerance = self.units, f"a gap of at most {100 * self.tolerance:g} points"
        if units.is_ratio:
            tolerance = f"a ratio of at least {max(1 - self.tolerance, 0):g}"
        notion = NOTIONS[self.notion].title
        where = " at every cut-off" * units.is_error
        yield f"This {units.model} is for {tolerance}{where}, under {notion.lower()}."
        yield f"On the study's rows it {units.scores(self.estimate._asdict())}."
        yield f"The chance that it misses its tolerance on rows like those is {self.chance}."
        if self.max_selection:
            yield f"Its budget is {100 * self.max_selection:g}% of the rows."

    @property
    def units(self) -> Units:
        return Units(self.gap, self.measure, self.scale)

    @property
    def chance(self) -> str:
        if not 0.01 <= self.miss_probability <= 0.99:
            return "under 1%" if self.miss_probability < 0.01 else "over 99%"
        return f"about {self.miss_probability:.0%}"


def importances(
    proba: Callable[[pd.DataFrame], np.ndarray], features: pd.DataFrame, levels: np.ndarray | None
) -> dict[Any, float | None]:
    """By column, the most important first. `proba` gives the probability of each decision, which
    for a numeric prediction is one of the `levels`."""
    if features.shape[1] > MAX_COLUMNS:
        return dict.fromkeys(features.columns)
    generator = stream(0, "importance")
    some = features.iloc[generator.permutation(len(features))[:IMPORTANCE_ROWS]]
    tables = [some.copy() for _ in range(1 + some.shape[1])]
    for name, table in zip(some.columns, tables[1:], strict=True):
        table[name] = some[name].array.take(generator.permutation(len(some)))
    own, *shuffled = np.split(proba(pd.concat(tables)), len(tables))
    moves = (each - own for each in shuffled)
    sizes = (abs(m).sum(axis=1) / 2 if levels is None else abs(m @ levels) for m in moves)
    changes = [float(each.mean()) for each in sizes]
    return {some.columns[i]: changes[i] for i in np.argsort(np.negative(changes), kind="stable")}
