"""Classes and groups of any type, checked and coded as small integers."""

import warnings
from collections.abc import Mapping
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
    """Any array, list, dict of columns or data frame as a table. Rows are matched by position."""
    try:
        frame = pd.DataFrame(plain_values(values), copy=False)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} must be an array, list, Series or DataFrame: {error}") from error
    if frame.empty:
        raise ValueError(f"{name} is empty.")
    return frame


def plain_values(values: Any) -> Any:
    """As pandas or NumPy takes them, with the names of their columns."""
    if isinstance(values, pd.DataFrame | pd.Series | np.ndarray):
        return values
    if isinstance(values, Mapping):
        own = {name: plain_values(column) for name, column in values.items()}
        return {
            name: column.array if isinstance(column, pd.Series) else column
            for name, column in own.items()
        }
    if hasattr(values, "detach"):  # a tensor, which may have a gradient, be sparse or be on a GPU
        tensor = values.detach().cpu().to_dense()
        return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
    if hasattr(values, "toarray"):
        return values.toarray()
    if isinstance(values, list | tuple):
        return (
            np.array(list(map(plain_values, values)))
            if values and hasattr(values[0], "detach")
            else values
        )
    import narwhals  # slow to import

    if isinstance(
        found := narwhals.from_native(values, pass_through=True, allow_series=True),
        narwhals.DataFrame | narwhals.Series,
    ):
        return found.to_pandas()
    return np.asarray(values) if hasattr(values, "__array__") else values


def warn_if_reordered(*inputs: Any) -> None:
    """Rows matched by position after one input was sorted would make any model look fair."""
    columns = (
        own for each in inputs for own in (each.values() if isinstance(each, Mapping) else [each])
    )
    indexes = [each.index for each in columns if isinstance(each, pd.Series | pd.DataFrame)]
    for one, other in pairwise(indexes):
        if one.nlevels == other.nlevels and not one.equals(other) and one.isin(other).all():
            warnings.warn(
                "The inputs have the same index in different orders, but rows are matched by "
                "position. Align them, or pass arrays if the positions are right.",
                stacklevel=3,
            )
            return


def encode_classes(y: Any, name: str = "y") -> Labels:
    return _distinct(_encode_column(one_column(y, name), name), name, "class")


def encode_groups(sensitive_features: Any, name: str = "sensitive_features") -> Labels:
    """Several columns give their intersection, and each group's name is then a tuple."""
    return _distinct(_encode_intersection(sensitive_features, name), name, "group")


def check_labels(values: Any, name: str, kind: str) -> None:
    """One of several sensitive columns may have a single value, but not scores or identifiers."""
    if len((labels := _encode_column(one_column(values, name), name)).names) > 1:
        _distinct(labels, name, kind)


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
    if "nan" in names:
        warnings.warn(
            f"{name} has the label 'nan', which is what NumPy makes of a missing value among text. "
            "It is taken for a label: drop those rows if it is not one.",
            stacklevel=4,
        )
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


def _distinct(labels: Labels, name: str, kind: str) -> Labels:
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


def check_has_positive(needer: str, classes: tuple[Any, ...], positive: int | None) -> None:
    if positive is None:
        raise ValueError(
            f"{needer} needs a positive class, and none is evident among {listing(classes)}. "
            "Name it with pos_label (--positive, or a task's positive)."
        )


def encode_clusters(values: Any, name: str = "clusters") -> Codes:
    """Several columns make one key."""
    frame = as_frame(values, name)
    if missing := frame.isna().any(axis=1).sum():
        raise ValueError(f"{name} is missing in {missing:,} of {len(frame):,} rows.")
    keys = [column for _, column in frame.items()]
    return frame.groupby(keys, sort=False, observed=True).ngroup().to_numpy()


def checked_weights(values: Any, name: str = "sample_weight") -> NDArray[np.float64]:
    column = one_column(values, name)
    weights = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    faults = {
        "missing": column.isna().to_numpy(),
        "not a number": np.isnan(weights),
        "infinite": np.isinf(weights),
        "negative": weights < 0,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise ValueError(f"{name} is {fault} in {rows.sum():,} of {len(rows):,} rows.")
    if not weights.any():
        raise ValueError(f"{name} is zero in every row.")
    return weights
