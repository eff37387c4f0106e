"""Arrays and tables from any library, as pandas frames whose rows and columns line up."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals
import numpy as np
import pandas as pd
import pyarrow as pa

from ufate.checks import listing


def as_frame(values: Any, name: str) -> pd.DataFrame:
    """Any array, list, dict of columns or data frame as a table, with its rows counted from 0."""
    try:
        frame = pd.DataFrame(plain_values(values), copy=False)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} must be an array, list, Series or DataFrame: {error}") from error
    if frame.empty:
        raise ValueError(f"{name} is empty.")
    if has_names(frame) and pd.RangeIndex(frame.shape[1]).isin(frame.columns).all():
        frame = frame.sort_index(axis=1)  # a matrix's columns, in another order
    return frame.reset_index(drop=True)


def one_column(values: Any, name: str) -> pd.Series:
    frame = as_frame(values, name)
    if frame.shape[1] != 1:
        raise ValueError(
            f"{name} must be one column of labels, but has {frame.shape[1]} columns. "
            "Turn scores or one-hot rows into labels first."
        )
    return frame.iloc[:, 0]


def plain_values(values: Any) -> Any:
    """The values in a form that pandas or NumPy takes, keeping the names of their columns."""
    if isinstance(values, pd.DataFrame | pd.Series | np.ndarray):
        return values
    if hasattr(values, "toarray"):  # before mappings, since one kind of sparse matrix is a dict
        return values.toarray()
    if isinstance(values, Mapping):
        columns = {}
        for name, column in values.items():
            plain = plain_values(column)
            # Without its index, or pandas would match the rows by that and not by position.
            columns[name] = plain.array if isinstance(plain, pd.Series) else plain
        return columns
    if hasattr(values, "detach"):  # a tensor, which may have a gradient, be sparse or be on a GPU
        tensor = values.detach().cpu().to_dense()
        if "bfloat" in str(tensor.dtype):  # NumPy has no such type
            tensor = tensor.float()
        return tensor.numpy()
    if isinstance(values, list | tuple):
        if values and hasattr(values[0], "detach"):
            return np.array([plain_values(tensor) for tensor in values])
        return values
    wrapped = narwhals.from_native(values, pass_through=True, allow_series=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        return wrapped.collect().to_pandas()
    if isinstance(wrapped, narwhals.DataFrame | narwhals.Series):
        return wrapped.to_pandas()
    if hasattr(values, "to_pandas"):
        return values.to_pandas()
    if hasattr(values, "__arrow_c_stream__"):
        return pa.table(values).to_pandas()
    return np.asarray(values) if hasattr(values, "__array__") else values


def is_table(values: Any) -> bool:
    """Whether these plain values name their columns, unlike a matrix."""
    if isinstance(values, list | tuple):
        return bool(values) and (isinstance(values[0], Mapping) or hasattr(values[0], "_fields"))
    if isinstance(values, np.ndarray):
        return values.dtype.names is not None
    return isinstance(values, pd.DataFrame | Mapping)


def has_names(frame: pd.DataFrame) -> bool:
    return not frame.columns.equals(pd.RangeIndex(frame.shape[1]))


def column_names(frame: pd.DataFrame, stem: str) -> list[str]:
    """The frame's column names, or for a bare array `stem 1`, `stem 2` and so on."""
    if has_names(frame):
        return [str(name).strip() for name in frame.columns]
    return [f"{stem} {index + 1}" for index in range(frame.shape[1])]


def matched_columns(values: Any, fitted: Sequence[str], stem: str, name: str) -> pd.DataFrame:
    """The columns that a fit had, by name, or by position if either side has no names."""
    frame = as_frame(values, name)
    default_names = column_names(pd.DataFrame(columns=range(len(fitted))), stem)
    was_named = list(fitted) != default_names
    if was_named and has_names(frame) and max(frame.shape[1], len(fitted)) > 1:
        frame = frame.set_axis(column_names(frame, stem), axis=1)
        if absent := [column for column in fitted if column not in frame]:
            raise ValueError(f"{name} lacks the columns {listing(absent)}, which the fit had.")
        frame = frame[list(fitted)]
    if frame.shape[1] != len(fitted):
        raise ValueError(f"{name} has {frame.shape[1]} columns, but the fit had {len(fitted)}.")
    return frame.set_axis(list(fitted), axis=1)


def check_aligned(inputs: Mapping[str, Any], study: Mapping[str, str] | None = None) -> None:
    """Refuses inputs whose indexes hold the same labels in different orders.

    Rows are matched by position, so sorting just one input would make any model look fair.
    `study` has the `index_digest` of each index that a study was fitted with.
    """
    first_seen = {labels: (order, "the study's rows") for labels, order in (study or {}).items()}
    for name, values in inputs.items():
        for index in pandas_indexes(values):
            labels, order = index_digest(index)
            first_order, first_name = first_seen.setdefault(labels, (order, name))
            if order != first_order:
                raise ValueError(
                    f"The indexes of {first_name} and {name} hold the same labels in "
                    "different orders, but rows are matched by position. Put them in one order, "
                    "as with .loc, or pass arrays if the positions are right."
                )


def pandas_indexes(values: Any) -> list[pd.Index]:
    columns = values.values() if isinstance(values, Mapping) else [values]
    return [column.index for column in columns if isinstance(column, pd.Series | pd.DataFrame)]


def index_digest(index: pd.Index) -> tuple[str, str]:
    """A digest of its labels that ignores their order, and one that doesn't. Both hide labels."""
    hashes = pd.util.hash_pandas_object(index).to_numpy()
    return f"{hashes.sum():x}", hashlib.sha256(hashes.tobytes()).hexdigest()[:16]
