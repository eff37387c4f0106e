"""The feature columns of a user's table: how each is read, in the fitted rows and in new ones."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from ufate.core.checks import listing
from ufate.core.task import Task
from ufate.tables.reader import FileFormat, cleaned, column_named, numbers_if_possible
from ufate.tables.spelling import mapped, text_of

WRITTEN_NUMBER = r"[-+−(]?[$€£¥]?\s?\d[\d.,'\s]*[%$€£)]?"
DATE = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
FEW = 10  # distinct values, which do as well as categories as they would as numbers


@dataclass(frozen=True)
class Columns:
    """The fitted recipe. Calling it turns raw rows into features."""

    kinds: Mapping[str, str]  # number, time, code (a number), text, or label (its case counts)
    decimal: str = "."
    missing: Sequence[str] = ()
    relabel: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        form: FileFormat,
        codes: Collection[str] = (),
        relabel: Mapping[str, Mapping[str, str]] | None = None,
    ) -> Self:
        relabel = {name: own for name, own in (relabel or {}).items() if name in table}
        kinds = {}
        for name in table.columns:
            column = numbers_if_possible(cleaned(table[name], form), form)
            column = mapped(column, relabel[name]) if name in relabel else column
            if name in codes or isinstance(table[name].dtype, pd.CategoricalDtype):
                kinds[name] = "code" if column.dtype.kind in "iuf" else "label"
            else:
                kinds[name] = _kind_of(column)
        return cls(kinds, form.decimal, list(form.missing), relabel)

    @classmethod
    def of(cls, task: Task) -> Self | None:
        return cls(**task.source["columns"]) if "columns" in task.source else None

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        """Columns are found by name, and others are ignored."""
        table = table.rename(columns=lambda name: str(name).strip())
        found = {
            name: name if name in table else column_named(table, name, "Each feature")
            for name in self.kinds
        }
        return pd.DataFrame({name: self._read(name, table[own]) for name, own in found.items()})

    def _read(self, name: str, column: pd.Series) -> pd.Series:
        kind, form = self.kinds[name], FileFormat(decimal=self.decimal, missing=self.missing)
        column = cleaned(column, form)
        column = mapped(column, self.relabel[name]) if name in self.relabel else column
        if kind == "time":
            is_time = column.dtype.kind in "mM"
            return column if is_time else pd.to_datetime(column, format="ISO8601", errors="coerce")
        if kind in ("text", "label"):
            texts = {value: text_of(value) for value in column.dropna().unique()}
            folded = {value: text.casefold() for value, text in texts.items()}
            return column.map(folded if kind == "text" else texts).astype("category")
        numbers = numbers_if_possible(column, form, codes=False)
        if numbers.dtype.kind not in "iuf":
            unread = numbers[pd.to_numeric(numbers, errors="coerce").isna()].dropna().unique()
            raise ValueError(
                f"The column {name!r} was fitted as numbers, but holds {listing(unread, 3)}."
            )
        return numbers.astype("category") if kind == "code" else numbers


def _kind_of(column: pd.Series) -> str:
    """Numbers stay quantities, ISO dates become times, and other text becomes categories."""
    if column.dtype.kind in "iufmM":
        return "time" if column.dtype.kind in "mM" else "number"
    distinct = pd.Series(column.dropna().unique(), dtype=str)
    if len(distinct) and distinct.str.fullmatch(DATE).all():
        return "time"
    if len(distinct) > FEW and distinct.str.fullmatch(WRITTEN_NUMBER).mean() > 0.8:
        unread = distinct[pd.to_numeric(distinct, errors="coerce").isna()]
        examples = listing(unread if len(unread) else distinct, 3)
        raise ValueError(
            f"The column {column.name!r} holds numbers, but {examples} "
            "cannot be read as such. Give the decimal mark (--decimal) or the mark of a missing "
            "value (--missing), save plain numbers, or list the column as categorical "
            "(--categorical)."
        )
    if len(distinct) > max(50, column.count() / 2):
        warnings.warn(
            f"The column {column.name!r} is text that seldom repeats, such as a name or a date. It "
            "is read as categories, from which little can be learnt.",
            stacklevel=2,
        )
    return "text"


def warn_of_giveaways(task: Task) -> None:
    """Name each feature that alone removes 95% of the constant classifier's errors."""
    from sklearn.tree import DecisionTreeClassifier  # slow to import

    fitting, y = ~task.rows("test"), task.y.codes
    guessing = np.mean(y[~fitting] != np.bincount(y[fitting]).argmax())
    for name, column in task.features.items():
        codes = pd.factorize(column, sort=True)[0]
        if isinstance(column.dtype, pd.CategoricalDtype):
            # In the order of their mean class, categories can be cut like numbers.
            codes = pd.Series(y[fitting]).groupby(codes[fitting]).mean().reindex(codes).to_numpy()
        tree = DecisionTreeClassifier(max_leaf_nodes=4 * len(task.y.names), random_state=0)
        tree.fit(codes[fitting, None], y[fitting])
        if (error := 1 - tree.score(codes[~fitting, None], y[~fitting])) <= 0.05 * guessing:
            warnings.warn(
                f"The feature {name!r} gives the target away: alone it predicts {1 - error:.1%} of "
                "the test rows. If a model could not know it in time, exclude it (--exclude).",
                stacklevel=2,
            )
