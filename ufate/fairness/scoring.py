"""Unfairness of a column of predictions."""

import warnings
from typing import Any

import numpy as np

from ufate.checks import check_lengths, listing
from ufate.data.labels import (
    encode_classes,
    encode_groups,
    positive_class,
    recode_classes,
    warn_if_reordered,
)
from ufate.fairness.counts import count_table, group_sizes, unfairness_of
from ufate.fairness.notions import strata_of


def unfairness(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    notion: str,
    gap: str = "max",
    pos_label: Any = None,
) -> float:
    """DPV, EOD or EOOD of predicted labels, as a fraction.

    Args:
        y_true: The true labels, of any type.
        y_pred: The predicted labels. Scores are refused.
        sensitive_features: The groups. Several columns mean their intersection.
        notion: "dp" (demographic parity), "eo" (equal opportunity) or "eoo" (equalised odds).
        gap: How the groups' rates are compared: "max" or "mean" over pairs, or their "std".
        pos_label: The positive class, which "eo" needs unless it is evident.

    A group with no row in a stratum has no rate there: it is left out, with a warning.
    """
    y = encode_classes(y_true, "y_true")
    s = encode_groups(sensitive_features)
    predicted = recode_classes(y_pred, y.names, "y_pred")
    check_lengths(y_true=y, y_pred=predicted, sensitive_features=s)
    warn_if_reordered(y_true, y_pred, sensitive_features)
    strata = strata_of(notion, y.names, positive_class(y.names, pos_label))
    counts = count_table(y.codes, s.codes, predicted, len(y.names), len(s.names))
    value = unfairness_of(counts, strata, gap)
    for stratum, sizes in zip(strata, group_sizes(counts, strata), strict=True):
        if absent := [s.names[group] for group in np.flatnonzero(sizes == 0)]:
            left_out = "that class is" if len(absent) == len(sizes) - 1 else "there they are"
            warnings.warn(
                f"The groups {listing(absent)} have no row with y_true = "
                f"{y.names[stratum.argmax()]!r}, so {left_out} left out of the gap.",
                stacklevel=2,
            )
    return value
