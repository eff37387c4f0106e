"""What a classifier says of itself, so that it can be reviewed apart from its study."""

import textwrap
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate.inputs.backbone import Backbone
from ufate.inputs.split import stream
from ufate.metrics.definitions import GAP_MEANINGS, NOTIONS
from ufate.metrics.labels import quoted
from ufate.metrics.scope import Scope, conditions, named, who_is_left_out
from ufate.metrics.scores import AnyScore
from ufate.metrics.units import Units

IMPORTANCE_ROWS = 1000
MAX_COLUMNS = 100  # a wider table is an embedding, or the like


class Column(NamedTuple):
    name: Any
    # The share of decisions that shuffling it changes, or how far that moves a numeric prediction.
    importance: float | None
    sensitive: bool  # it is a sensitive column, or all but gives one away


class AboutScorecard(NamedTuple):
    cutoff: int
    favorable: Any  # the decision's label
    other: Any
    monotone: dict[str, int]  # of the features that give points
    # What it gives up in utility against the DST at its own unfairness, with a paired interval.
    price: float
    price_low: float
    price_high: float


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
    cutoffs: list[str]  # the lines that spell out a rule of cut-offs, or a scorecard's points
    columns: list[Column]
    scope: Scope | None  # of its promise. A stored classifier may not say
    backbone: Backbone | None  # if it is of images
    scorecard: AboutScorecard | None

    def __str__(self) -> str:
        lines = [textwrap.fill(" ".join(self.sentences()), 100)]
        lines += [f"  {line}" for line in self.cutoffs]
        if self.backbone:
            weights = f"whose weights have the SHA-256\n  {self.backbone.weights}"
            return "\n".join(
                [*lines, f"It reads images, by the backbone {self.backbone}, {weights}"]
            )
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
        yield from self.promise()
        if self.scorecard:
            yield self.about_price()
            yield from self.about_points()

    def promise(self) -> Iterator[str]:
        units = self.units
        tolerance = units.tolerance(self.tolerance)
        notion = NOTIONS[self.notion].title
        where = " at every cut-off" if units.is_error else ""
        kind = "scorecard" if self.scorecard else units.model
        yield f"This {kind} is for {tolerance}{where}, under {notion.lower()}."
        yield from self._about_scope()
        yield f"On the study's rows it {units.scores(self.estimate._asdict())}."
        yield f"The chance that it misses its tolerance on rows like those is {self.chance}."
        if self.max_selection:
            whole = "the weighted population" if self.scope and self.scope.weighted else "the rows"
            yield f"Its budget is {100 * self.max_selection:g}% of {whole}."

    def about_price(self) -> str:
        assert self.scorecard
        return self.units.price_of_scorecards(self.scorecard._asdict(), "price", "its")

    def about_points(self) -> Iterator[str]:
        card = self.scorecard
        assert card
        yield (
            f"A score of {card.cutoff} or more gets {quoted(card.favorable)}, and a lower one gets "
            f"{quoted(card.other)}."
        )
        if self.scope and self.scope.favorable is None:
            yield (
                f"Reasons are given for {quoted(card.other)}. If that is the decision that people "
                "want, fit the study again with --favorable."
            )
        for direction, verb in ((1, "lowers"), (-1, "raises")):
            if names := [name for name, sign in card.monotone.items() if sign == direction]:
                yield f"A higher {' or '.join(map(quoted, names))} never {verb} the score."

    def _about_scope(self) -> Iterator[str]:
        scope = self.scope
        if scope is None:
            yield (
                "Its file does not say which groups that covers, and single rows are not checked. "
                "Export it again for both."
            )
            return
        meaning = GAP_MEANINGS[scope.gap] if not scope.references else ""
        if meaning and len(scope.groups) + scope.n_unnamed > 2:
            pairs, highest = "two groups' rates", "the highest group's"
            yield f"A {self.units.gap_name} is {meaning.format(pairs=pairs, highest=highest)}."
        elif scope.gap in ("mean", "std"):
            yield f"The gap is the {scope.gap} one."
        if scope.gap == "ratio" and scope.favorable is not None:
            yield f"The favorable decision is {quoted(scope.favorable)}."
        yield f"It covers these groups of {named(scope.attributes)}: {named(scope.groups)}."
        yield from who_is_left_out([scope])
        if scope.n_unnamed:
            yield f"It makes no promise for {scope.n_unnamed} more, which are too small to name."
        yield from conditions(scope)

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


def importance_rows(features: pd.DataFrame) -> pd.DataFrame | None:
    """The sample whose columns are shuffled. None if those are too many to list."""
    if not 0 < features.shape[1] <= MAX_COLUMNS:
        return None
    return features.iloc[stream(0, "importance").permutation(len(features))[:IMPORTANCE_ROWS]]


def with_importances(
    columns: list[Column],
    proba: Callable[[pd.DataFrame], np.ndarray],
    sample: pd.DataFrame,
    levels: np.ndarray | None,
) -> list[Column]:
    """Each with its permutation importance, the largest first.

    `proba` gives the probability of each decision, which for a numeric prediction is one of the
    `levels`.
    """
    generator = stream(0, "shuffles")
    tables = [sample]
    for column in columns:
        table = sample.copy()
        table[column.name] = sample[column.name].array.take(generator.permutation(len(sample)))
        tables.append(table)
    original, *by_column = np.split(proba(pd.concat(tables)), len(tables))
    measured = []
    for column, shuffled in zip(columns, by_column, strict=True):
        moves = shuffled - original
        sizes = abs(moves).sum(axis=1) / 2 if levels is None else abs(moves @ levels)
        measured.append(column._replace(importance=float(sizes.mean())))
    return sorted(measured, key=lambda column: -(column.importance or 0))
