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

IMPORTANCE_ROWS = 1000
MAX_COLUMNS = 100  # a wider table is an embedding, or the like


class Column(NamedTuple):
    name: Any
    # The share of decisions that shuffling it changes, or how far that moves a numeric prediction.
    importance: float | None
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
        units = self.units
        if units.is_error:
            effect = "moves a prediction by this, on average"
        else:
            effect = "changes this share of its decisions"
        lines.append(f"It reads these columns. Shuffling one {effect}:")
        for name, importance, sensitive in self.columns:
            shown = units.digits(importance or 0) if units.is_error else f"{importance:.1%}"
            mark = " (sensitive)" if sensitive else ""
            lines.append(f"  {shown:>6}  {name}{mark}")
        return "\n".join(lines)

    def sentences(self) -> Iterator[str]:
        units = self.units
        if units.is_ratio:
            tolerance = f"a ratio of at least {max(1 - self.tolerance, 0):g}"
        else:
            tolerance = f"a gap of at most {100 * self.tolerance:g} points"
        notion = NOTIONS[self.notion].title
        where = " at every cut-off" if units.is_error else ""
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
        if self.miss_probability < 0.01:
            return "under 1%"
        if self.miss_probability <= 0.99:
            return f"about {self.miss_probability:.0%}"
        return "over 99%"


def importances(
    proba: Callable[[pd.DataFrame], np.ndarray], features: pd.DataFrame, levels: np.ndarray | None
) -> dict[Any, float | None]:
    """Each column's permutation importance, the largest first.

    `proba` gives the probability of each decision, which for a numeric prediction is one of the
    `levels`.
    """
    if features.shape[1] > MAX_COLUMNS:
        return dict.fromkeys(features.columns)
    generator = stream(0, "importance")
    subsample = features.iloc[generator.permutation(len(features))[:IMPORTANCE_ROWS]]
    tables = [subsample]
    for name in subsample.columns:
        table = subsample.copy()
        table[name] = subsample[name].array.take(generator.permutation(len(subsample)))
        tables.append(table)
    original, *by_column = np.split(proba(pd.concat(tables)), len(tables))
    changes = []
    for shuffled in by_column:
        moves = shuffled - original
        sizes = abs(moves).sum(axis=1) / 2 if levels is None else abs(moves @ levels)
        changes.append(float(sizes.mean()))
    order = np.argsort(np.negative(changes), kind="stable")
    return {features.columns[index]: changes[index] for index in order}
