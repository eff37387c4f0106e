"""What our scikit-learn estimators share."""

from typing import Any, ClassVar

import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import column_or_1d, validate_data

from ufate.inputs.frames import as_frame, check_aligned, has_names, is_table, plain_values


class TableClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes tables of any library by their columns' names, and matrices by scikit-learn's rules."""

    # With metadata routing on, these reach `fit` without a call of `set_fit_request`.
    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.categorical = inputs.string = inputs.sparse = inputs.dict = True
        return tags

    def _fit_inputs(self, X: Any, y: Any, **others: Any) -> dict[str, Any]:
        """Each of them without its index, once those are found to agree."""
        check_aligned({"X": X, "y": y, **others})
        found = {"X": self._table(X, reset=True), "y": column_or_1d(plain_values(y), warn=True)}
        return found | {n: as_frame(each, n) for n, each in others.items() if each is not None}

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame | None:
        """A matrix gets the names that the fit had, and a table loses those that it had not."""
        if X is None:  # there are only scores
            return None
        if is_table(values := plain_values(X)):
            values = as_frame(values, "X")
            if reset:
                return validate_data(self, values, skip_check_array=True)
            if has_names(values) and hasattr(self, "feature_names_in_"):
                return values
        matrix = validate_data(self, values, reset=reset, dtype=None, ensure_all_finite="allow-nan")
        return pd.DataFrame(
            matrix, columns=getattr(self, "feature_names_in_", None)
        ).infer_objects()
