"""A user's column of predictions, as labels or as scores, in the target's class codes."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import listing
from ufate.data.labels import Codes, Labels
from ufate.data.spelling import label_column, label_named


def predicted_codes(
    column: pd.Series,
    y: Labels,
    *,
    positive: int | None,
    threshold: float | None,
    relabel: Mapping[str, Any],
) -> Codes:
    """A column that holds nothing but the target's labels is never taken for scores."""
    name, labels = f"The prediction column {column.name!r}", label_column(column, relabel)
    meant = {label: label_named(label, y.names) for label in labels.unique().tolist()}
    unknown = [label for label, found in meant.items() if found not in y.names]
    if not unknown:
        codes = {label: y.names.index(found) for label, found in meant.items()}
        return labels.map(codes).to_numpy(np.int64)
    numeric = column.dtype.kind in "iuf"
    if threshold is None or not numeric:
        mend = "Map them to its labels with --map OLD=NEW."
        if numeric:
            mend += " If they are scores, give --threshold."
        elif threshold is not None:
            mend = "As scores they must be plain numbers; for a decimal comma give --decimal."
        raise ValueError(
            f"{name} holds {listing(unknown, 4)}, but the target has only {listing(y.names)}. "
            + mend
        )
    if len(y.names) != 2 or positive is None:
        raise ValueError(
            f"{name} holds scores, so the target must have two classes, and --positive must name "
            f"the one that a high score means. Its classes are {listing(y.names)}."
        )
    if not column.min() < threshold <= column.max():
        warnings.warn(
            f"{name} runs from {column.min():g} to {column.max():g}, so the threshold "
            f"{threshold:g} gives every row the same decision.",
            stacklevel=2,
        )
    return np.where(column >= threshold, positive, 1 - positive)
