"""A table of counts, as the table that has a row for each of its people."""

import re

import numpy as np
import pandas as pd

from ufate.inputs.columns import folded
from ufate.inputs.labels import finite_numbers
from ufate.inputs.spec import TaskSpec
from ufate.inputs.values import FileFormat

MAX_PEOPLE = 20_000_000
TOTALS = re.compile(r"(sub-?|grand )?totals?\b.*|all\W*|all (?!other).*|both (sexes|genders)")


def one_row_each(table: pd.DataFrame, spec: TaskSpec, form: FileFormat) -> pd.DataFrame:
    """Of the columns that have a role."""
    role = f"The count column {spec.count!r}"
    if spec.count == spec.weight:
        raise ValueError(f"{role} is the weight too, which would count it twice. Give only one.")
    counts = finite_numbers(table[spec.count], role, form)
    if (is_wrong := (counts < 0) | (counts % 1 != 0)).any():
        raise ValueError(
            f"{role} must hold whole numbers from 0 up, and holds {counts[is_wrong][0]:g}. "
            "For survey weights, give --weight."
        )
    if not 0 < counts.sum() <= MAX_PEOPLE:
        raise ValueError(
            f"{role} adds up to {counts.sum():,.0f} people, and must have 1 to {MAX_PEOPLE:,}."
        )
    _check_no_totals(table)
    named = table[list(dict.fromkeys(name for name in spec.named if name in table))]
    people = named.iloc[np.repeat(np.arange(len(table)), counts.astype(np.int64))]
    return people.reset_index(drop=True)


def _check_no_totals(table: pd.DataFrame) -> None:
    """In any column, since a unit's totals would count its people twice."""
    for name, column in table.items():
        labels = column.dropna().unique() if column.dtype.kind == "O" else []
        for label in labels:
            if TOTALS.fullmatch(folded(label)) and len(labels) > 1:
                raise ValueError(
                    f"The column {name!r} has the label {label!r}, so some people are probably "
                    "counted twice. Remove the rows of totals, or else rename that label."
                )
