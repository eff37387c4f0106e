"""Classes and groups of any type, checked and coded as small integers."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ufate.core.checks import listing

Codes = NDArray[np.integer[Any]]

# (negative, positive). 0 and 1 also match False and True; 1 and 2 could be either way round.
EVIDENT_PAIRS = [(0, 1), (-1, 1), ("0", "1"), ("no", "yes"), ("false", "true")]


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label `names[codes[i]]`."""

    codes: Codes
    names: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: np.ndarray) -> "Labels":
        return Labels(self.codes[rows], self.names)


def as_frame(values: Any, name: str) -> pd.DataFrame:
    """An array, list, Series or DataFrame as a table, whose rows are matched by position."""
    if hasattr(values, "__array__") and not isinstance(values, pd.DataFrame | pd.Series):
        values = np.asarray(values)
    try:
        frame = pd.DataFrame(values, copy=False)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} must be an array, list, Series or DataFrame: {error}") from error
    if frame.empty:
        raise ValueError(f"{name} is empty.")
    return frame


def warn_if_reordered(*inputs: Any) -> None:
    """Rows matched by position after one input was sorted would make any model look fair."""
    indexes = [each.index for each in inputs if isinstance(each, pd.Series | pd.DataFrame)]
    for one, other in pairwise(indexes):
        if not one.equals(other) and one.isin(other).all():
            warnings.warn(
                "The inputs have the same index in different orders, but rows are matched by "
                "position. Align them, or pass arrays if the positions are right.",
                stacklevel=3,
            )
            return


def encode_classes(y: Any, name: str = "y") -> Labels:
    return _check_distinct(_encode_column(one_column(y, name), name), name, "class")


def encode_groups(sensitive_features: Any, name: str = "sensitive_features") -> Labels:
    """Several columns give their intersection, and each group's name is then a tuple."""
    return _check_distinct(_encode_intersection(sensitive_features, name), name, "group")


def recode_classes(values: Any, classes: tuple[Any, ...], name: str) -> Codes:
    return _recode(_encode_column(one_column(values, name), name), classes, name, "classes")


def recode_groups(values: Any, groups: tuple[Any, ...], name: str) -> Codes:
    return _recode(_encode_intersection(values, name), groups, name, "groups")


def positive_class(classes: tuple[Any, ...], pos_label: Any = None) -> int | None:
    """The code of the positive class, or None where it is neither named nor evident."""
    if pos_label is not None:
        if pos_label not in classes:
            raise ValueError(
                f"The positive class {pos_label!r} is not among the classes {listing(classes)}."
            )
        return classes.index(pos_label)
    spelled = [label.lower() if isinstance(label, str) else label for label in classes]
    for pair in EVIDENT_PAIRS:
        if len(spelled) == 2 and set(spelled) == set(pair):
            return spelled.index(pair[1])
    return None


def group_name(group: Any) -> Any:
    return " × ".join(map(str, group)) if isinstance(group, tuple | list) else group


def one_column(values: Any, name: str) -> pd.Series:
    frame = as_frame(values, name)
    if frame.shape[1] != 1:
        raise ValueError(
            f"{name} must be one column of labels, but has {frame.shape[1]} columns. "
            "Turn scores or one-hot rows into labels first."
        )
    return frame.iloc[:, 0]


def _encode_column(column: pd.Series, name: str) -> Labels:
    codes, distinct = pd.factorize(column, sort=True)
    if missing := np.count_nonzero(codes < 0):
        raise ValueError(f"{name} is missing in {missing:,} of {len(codes):,} rows.")
    names = tuple(distinct.tolist())
    for label in names:
        if isinstance(label, Real) and not float(label).is_integer():
            raise ValueError(
                f"{name} holds scores or continuous values, such as {label!r}, where labels "
                "belong. Threshold or bin them first."
            )
    return Labels(codes.astype(np.min_scalar_type(-len(names))), names)


def _encode_intersection(values: Any, name: str) -> Labels:
    frame = as_frame(values, name)
    if frame.shape[1] > max(len(frame), 10):
        raise ValueError(
            f"{name} has {len(frame)} rows and {frame.shape[1]:,} columns. Pass several "
            "sensitive columns as a DataFrame or a dict."
        )
    columns = [_encode_column(column, name) for _, column in frame.items()]
    if len(columns) == 1:
        return columns[0]
    stacked = np.column_stack([column.codes for column in columns])
    cells, codes = np.unique(stacked, axis=0, return_inverse=True)
    names = tuple(
        tuple(column.names[code] for column, code in zip(columns, cell, strict=True))
        for cell in cells
    )
    return Labels(codes.ravel(), names)


def _check_distinct(labels: Labels, name: str, kind: str) -> Labels:
    if len(labels.names) == 1:
        raise ValueError(f"{name} has only one {kind}, {labels.names[0]!r}; two are needed.")
    if len(labels.names) > max(50, 0.9 * len(labels)):
        raise ValueError(
            f"{name} looks like an identifier, not a {kind}: it has {len(labels.names):,} "
            f"distinct values in {len(labels):,} rows."
        )
    return labels


def _recode(labels: Labels, known: tuple[Any, ...], name: str, kinds: str) -> Codes:
    code_of = {label: code for code, label in enumerate(known)}
    if unknown := [label for label in labels.names if label not in code_of]:
        raise ValueError(f"{name} holds {listing(unknown)}, but the {kinds} are {listing(known)}.")
    return np.array([code_of[label] for label in labels.names])[labels.codes]
