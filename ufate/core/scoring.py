"""The unfairness of a column of predictions."""

import warnings
from typing import Any

import numpy as np

from ufate.core.checks import check_lengths, listing
from ufate.core.counts import Counts
from ufate.core.labels import (
    checked_weights,
    encode_classes,
    encode_groups,
    positive_class,
    recode_classes,
    warn_if_reordered,
)
from ufate.core.notion import Notion


def unfairness(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    notion: str,
    gap: str = "max",
    pos_label: Any = None,
    reference: Any = None,
    sample_weight: Any = None,
    min_group: int = 0,
) -> float:
    """The unfairness of predicted labels, as a fraction.

    Args:
        y_true: The true labels, of any type.
        y_pred: The predicted labels. Scores are refused.
        sensitive_features: The groups. Several columns mean their intersection.
        notion: "dp" (demographic parity), "eo" (equal opportunity), "eoo" (equalised odds) or
            "fpr" (equal false-positive rates).
        gap: How the groups' rates are compared: "max" or "mean" over pairs, their "std", or
            "ratio", which is 1 − the lowest rate of the positive decision / the highest.
        pos_label: The positive class, which "eo", "fpr" and "ratio" need unless it is evident.
        reference: The group to compare each other with, in place of all pairs.
        sample_weight: A survey weight for each row.
        min_group: A group with fewer rows in a stratum is left out of the gap there.

    A group with no row in a stratum has no rate there: it is left out, with a warning.
    """
    y = encode_classes(y_true, "y_true")
    s = encode_groups(sensitive_features)
    predicted = recode_classes(y_pred, y.names, "y_pred")
    check_lengths(y_true=y, y_pred=predicted, sensitive_features=s)
    warn_if_reordered(y_true, y_pred, sensitive_features)
    weights = None if sample_weight is None else checked_weights(sample_weight)
    check_lengths(y_true=y, sample_weight=y if weights is None else weights)
    positive = positive_class(y.names, pos_label)
    own = Notion.of(
        notion, y, s, positive=positive, gap=gap, reference=reference, min_group=min_group
    )
    counts = Counts.of(y, s, predicted, weights)
    for stratum, sizes in zip(own.strata, own.sizes(counts), strict=True):
        if absent := [s.names[group] for group in np.flatnonzero(sizes == 0)]:
            left_out = "that class is" if len(absent) == len(sizes) - 1 else "there they are"
            warnings.warn(
                f"The groups {listing(absent)} have no row with y_true = "
                f"{y.names[stratum.argmax()]!r}, so {left_out} left out of the gap.",
                stacklevel=2,
            )
    return own.unfairness(counts)
