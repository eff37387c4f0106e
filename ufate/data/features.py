"""Checks on the feature columns of a user's table."""

import warnings

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from ufate.checks import listing
from ufate.data.task import Task

WRITTEN_NUMBER = r"[-+−(]?[$€£¥]?\s?\d[\d.,'\s]*[%$€£)]?"
DATE = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
FEW = 10  # distinct values, which do as well as categories as they would as numbers


def feature_column(column: pd.Series, holds_codes: bool) -> pd.Series:
    """Numbers stay quantities, ISO dates become times, and other text becomes categories."""
    if isinstance(column.dtype, pd.CategoricalDtype) or holds_codes:
        return column.astype("category")
    if column.dtype.kind in "biufmM":
        return column
    distinct = pd.Series(column.dropna().unique(), dtype=str)
    if len(distinct) and distinct.str.fullmatch(DATE).all():
        return pd.to_datetime(column, format="ISO8601", errors="coerce")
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
    return column.str.casefold().astype("category")


def warn_of_giveaways(task: Task) -> None:
    """Name each feature that alone removes 95% of the constant classifier's errors."""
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
