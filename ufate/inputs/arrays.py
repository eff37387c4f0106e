"""A Python caller's inputs, as the table and the spec that `make_task` takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, cast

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
    """To fit to.

    Args:
        test_rows: A share, a boolean for each row, or None to hold none out.
        implied: The fields of its spec that follow from the options.
        check: As for `make_task`.
    """
    if test_rows is None or isinstance(test_rows, Real):
        test_mask, split = None, Split(cast(float | None, test_rows), seed=seed)
    else:
        test_mask, split = test_rows, Split(seed=seed)
    inputs = {"X": X, "y": y, SENSITIVE: sensitive_features, "scores": scores}
    inputs["test_rows"] = test_mask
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
    digests: list[tuple[str, str]] = []
    for values in inputs:
        for index in pandas_indexes(values):
            digests += map(index_digest, [index, index[kept], index[kept[task.rows("test")]]])
    return dict(digests)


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
    continuous: bool = False,
) -> tuple[pd.DataFrame, TaskSpec]:
    """With `continuous`, the sensitive attribute is one numeric column, and not groups."""
    design = {"sample_weight": sample_weight, "clusters": clusters, "control": control}
    check_aligned({"y": y, SENSITIVE: sensitive_features, **design, "predictions": predictions})
    frame, columns = as_frame(sensitive_features, SENSITIVE), {}
    first = {SENSITIVE: frame} if y is None and predictions else {"y": one_column(y, "y")}

    def add(column: pd.Series, name: str, argument: str) -> str:
        check_lengths(**first | {argument: column})
        while name in columns:
            name += f" ({argument})"
        columns[name] = column
        return name

    def add_all(frame: pd.DataFrame, stem: str, argument: str) -> list[str]:
        named = zip(frame.items(), column_names(frame, stem), strict=True)
        return [add(column, name, argument) for (_, column), name in named]

    def add_one(values: Any, argument: str) -> str:
        column = one_column(values, argument)
        return add(column, str(column.name or argument), argument)

    # Predictions and scores come first, since later calls look for them under their own names.
    spec: dict[str, Any] = {"positive": pos_label, "groups": [] if groups is None else list(groups)}
    spec["predictions"] = [
        add(one_column(values, f"The prediction column {name!r}"), name, name)
        for name, values in (predictions or {}).items()
    ]
    if scores is not None:
        own = as_frame(scores, "scores")
        own = own if own.shape[1] > 1 else own.set_axis([0], axis=1)
        spec["scores"] = add_all(own, SCORE, "scores")
    spec["target"] = add_one(y, "y") if "y" in first else None
    if frame.shape[1] > max(len(frame), 10):
        raise ValueError(
            f"{SENSITIVE} has {len(frame)} rows and {frame.shape[1]:,} columns. Pass several "
            "sensitive columns as a DataFrame or a dict."
        )
    if frame.shape[1] == 1:
        spec["sensitive"] = [{"column": add_one(frame, SENSITIVE), "continuous": continuous}]
    elif continuous:
        raise ValueError(f"The Gaussian kernel needs {SENSITIVE} to be one numeric column.")
    else:
        spec["sensitive"] = [{"column": name} for name in add_all(frame, SENSITIVE, SENSITIVE)]
    if sample_weight is not None:
        spec["weight"] = add_one(sample_weight, "sample_weight")
    if clusters is not None:
        spec["clusters"] = add_all(as_frame(clusters, "clusters"), "clusters", "clusters")
    if control is not None:
        own = as_frame(control, "control")
        many = own.shape[1] > 1
        spec["control"] = add_all(own, "control", "control") if many else [add_one(own, "control")]
    if test_mask is not None:
        spec["split_column"] = add(_parts(test_mask, len(frame)), "test_rows", "test_rows")
    return pd.DataFrame(columns, copy=False), TaskSpec(**spec)


def _parts(test_mask: Any, n_rows: int) -> pd.Series:
    mask = np.asarray(plain_values(test_mask))
    if mask.dtype != bool or mask.shape != (n_rows,):
        raise ValueError(
            f"test_rows must be a share, or a boolean for each of the {n_rows:,} rows."
        )
    return pd.Series(np.where(mask, "test", "train"))
