"""A Python caller's inputs, as the table and the spec that `make_task` takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import check_lengths
from ufate.inputs.builder import make_task
from ufate.inputs.features import SCORE
from ufate.inputs.frames import (
    as_frame,
    check_aligned,
    column_names,
    index_digest,
    one_column,
    pandas_indexes,
    plain_values,
)
from ufate.inputs.labels import SENSITIVE
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.inputs.task import Task
from ufate.notes import recorded_notes

PROBABILITIES = "group_probabilities"


def task_of_arrays(
    X: Any,
    y: Any,
    sensitive_features: Any,
    *,
    pos_label: Any = None,
    groups: Sequence[Any] | None = None,
    sample_weight: Any = None,
    clusters: Any = None,
    scores: Any = None,
    continuous: bool = False,
    test_rows: Any = Split.test,
    seed: int = Split.seed,
    implied: Mapping[str, Any] | None = None,
    check: Callable[[Task], None] | None = None,
) -> Task:
    """The task that a fit takes.

    Args:
        test_rows: A share, which may be 0, or a boolean for each row.
        implied: The fields of its spec that follow from the options.
        check: As for `make_task`.
    """
    if isinstance(test_rows, Real):
        test_mask = None
        split = Split(float(test_rows), seed=seed)
    else:
        test_mask = test_rows
        split = Split(seed=seed)
    inputs = {
        "X": X,
        "y": y,
        SENSITIVE: sensitive_features,
        "scores": scores,
        "test_rows": test_mask,
    }
    check_aligned(inputs | {"sample_weight": sample_weight, "clusters": clusters})
    table, spec = table_of_arrays(
        y,
        sensitive_features,
        pos_label=pos_label,
        groups=groups,
        sample_weight=sample_weight,
        clusters=clusters,
        scores=scores,
        test_mask=test_mask,
        continuous=continuous,
    )
    features = table[[]] if X is None else as_frame(X, "X")
    check_lengths(X=features, y=table)
    with recorded_notes() as notes:
        spec = replace(spec, **(implied or {}))
        task = make_task(table, spec, split, features=features, check=check)
    return task.with_origin(notes=notes, indexes=_index_digests(inputs.values(), task))


def _index_digests(inputs: Iterable[Any], task: Task) -> dict[str, str]:
    """So that predictions can be refused if they come in another order than these rows."""
    kept = task.features.index
    digests = {}
    for values in inputs:
        for index in pandas_indexes(values):
            kept_test_rows = kept[task.rows("test")]
            for rows in (index, index[kept], index[kept_test_rows]):
                labels_digest, order_digest = index_digest(rows)
                digests[labels_digest] = order_digest
    return digests


def table_of_arrays(
    y: Any,
    sensitive_features: Any,
    *,
    pos_label: Any = None,
    groups: Sequence[Any] | None = None,
    sample_weight: Any = None,
    clusters: Any = None,
    scores: Any = None,
    test_mask: Any = None,
    predictions: Mapping[str, Any] | None = None,
    control: Any = None,
    count: Any = None,
    group_probabilities: Any = None,
    continuous: bool = False,
) -> tuple[pd.DataFrame, TaskSpec]:
    """With `continuous`, the sensitive attribute is one numeric column, and not groups."""
    check_aligned(
        {
            "y": y,
            SENSITIVE: sensitive_features,
            "sample_weight": sample_weight,
            "clusters": clusters,
            "control": control,
            "count": count,
            PROBABILITIES: group_probabilities,
            "predictions": predictions,
        }
    )
    if group_probabilities is None:
        argument, sensitive = SENSITIVE, as_frame(sensitive_features, SENSITIVE)
    elif sensitive_features is None:
        argument, sensitive = PROBABILITIES, as_frame(group_probabilities, PROBABILITIES)
    else:
        raise ValueError(f"Give {SENSITIVE} or {PROBABILITIES}, and not both.")
    has_target = y is not None or not predictions
    if has_target:
        table = _NewTable(as_long_as={"y": one_column(y, "y")})
    else:
        table = _NewTable(as_long_as={argument: sensitive})

    # Predictions and scores come first, since later calls look for them under their own names.
    spec: dict[str, Any] = {"positive": pos_label, "groups": [] if groups is None else list(groups)}
    spec["predictions"] = [
        table.add(one_column(values, f"The prediction column {name!r}"), name, name)
        for name, values in (predictions or {}).items()
    ]
    if scores is not None:
        score_columns = as_frame(scores, "scores")
        if score_columns.shape[1] == 1:
            score_columns = score_columns.set_axis([0], axis=1)  # drops its name
        spec["scores"] = table.add_all(score_columns, SCORE, "scores")
    spec["target"] = table.add_one(y, "y") if has_target else None
    if group_probabilities is None:
        spec["sensitive"] = _add_sensitive(table, sensitive, continuous)
    else:
        names, columns = (
            column_names(sensitive, "group"),
            table.add_all(sensitive, "group", argument),
        )
        spec |= {"sensitive": [], "group_probabilities": dict(zip(names, columns, strict=True))}
    if count is not None:
        spec["count"] = table.add_one(count, "count")
    if sample_weight is not None:
        spec["weight"] = table.add_one(sample_weight, "sample_weight")
    if clusters is not None:
        spec["clusters"] = table.add_all(as_frame(clusters, "clusters"), "clusters", "clusters")
    if control is not None:
        control_columns = as_frame(control, "control")
        if control_columns.shape[1] > 1:
            spec["control"] = table.add_all(control_columns, "control", "control")
        else:
            spec["control"] = [table.add_one(control_columns, "control")]
    if test_mask is not None:
        parts = _parts(test_mask, len(sensitive))
        spec["split_column"] = table.add(parts, "test_rows", "test_rows")
    return pd.DataFrame(table.columns, copy=False), TaskSpec(**spec)


class _NewTable:
    """Gathers a caller's arguments as columns. Each method returns the names that it gave them."""

    def __init__(self, as_long_as: dict[str, Sized]) -> None:
        self.as_long_as = as_long_as
        self.columns: dict[str, pd.Series] = {}

    def add(self, column: pd.Series, name: str, argument: str) -> str:
        arguments = self.as_long_as | {argument: column}
        check_lengths(**arguments)
        while name in self.columns:
            name += f" ({argument})"
        self.columns[name] = column
        return name

    def add_all(self, frame: pd.DataFrame, stem: str, argument: str) -> list[str]:
        named = zip(frame.items(), column_names(frame, stem), strict=True)
        return [self.add(column, name, argument) for (_, column), name in named]

    def add_one(self, values: Any, argument: str) -> str:
        column = one_column(values, argument)
        return self.add(column, str(column.name or argument), argument)


def _add_sensitive(
    table: _NewTable, sensitive: pd.DataFrame, continuous: bool
) -> list[dict[str, Any]]:
    """Returns the entries of `TaskSpec.sensitive`."""
    n_rows, n_columns = sensitive.shape
    if n_columns > max(n_rows, 10):
        raise ValueError(
            f"{SENSITIVE} has {n_rows} rows and {n_columns:,} columns. Pass several "
            "sensitive columns as a DataFrame or a dict."
        )
    if n_columns == 1:
        return [{"column": table.add_one(sensitive, SENSITIVE), "continuous": continuous}]
    if continuous:
        raise ValueError(f"The Gaussian kernel needs {SENSITIVE} to be one numeric column.")
    return [{"column": name} for name in table.add_all(sensitive, SENSITIVE, SENSITIVE)]


def _parts(test_mask: Any, n_rows: int) -> pd.Series:
    mask = np.asarray(plain_values(test_mask))
    if mask.dtype != bool or mask.shape != (n_rows,):
        raise ValueError(
            f"test_rows must be a share, or a boolean for each of the {n_rows:,} rows."
        )
    return pd.Series(np.where(mask, "test", "train"))
