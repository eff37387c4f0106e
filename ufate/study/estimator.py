"""The DST's classifier as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ufate.core.checks import check_whole
from ufate.core.task import Task
from ufate.limits.classifier import RuleClassifier
from ufate.limits.options import Options
from ufate.limits.posterior.model import Posterior
from ufate.limits.rules import Ladder
from ufate.limits.tradeoff import checked_unfairness
from ufate.tables.arrays import cleaned_task


class FairClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The best classifier of X alone within a tolerance. It learns from every row, and a row
    always gets the same decision.

    Args:
        notion, gap, pos_label, reference, min_group, utility, max_selection, seed, n_jobs,
            thorough: As for `data_space_tradeoff`.
        max_unfairness: The tolerance.
        cautious: Aim lower, so that on new rows it is within the tolerance 95% of the time.

    Attributes:
        estimate_: Its accuracy, unfairness and utility, out of fold and with 95% intervals.
    """

    # With metadata routing on, these reach `fit` without a call of `set_fit_request`.
    __metadata_request__fit = {"sensitive_features": True}  # noqa: RUF012

    def __init__(
        self,
        notion: str = "dp",
        max_unfairness: float = 0.05,
        *,
        gap: str = "max",
        utility: Any = "accuracy",
        max_selection: float | None = None,
        reference: Any = None,
        min_group: int = 30,
        pos_label: Any = None,
        cautious: bool = False,
        seed: int = 0,
        n_jobs: int | None = None,
        thorough: bool = False,
    ) -> None:
        self.notion = notion
        self.max_unfairness = max_unfairness
        self.gap = gap
        self.utility = utility
        self.max_selection = max_selection
        self.reference = reference
        self.min_group = min_group
        self.pos_label = pos_label
        self.cautious = cautious
        self.seed = seed
        self.n_jobs = n_jobs
        self.thorough = thorough

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any,
        sample_weight: Any = None,
        clusters: Any = None,
    ) -> Self:
        check_whole(0, seed=self.seed)
        level = float(checked_unfairness(self.max_unfairness))
        design = {"sample_weight": sample_weight, "clusters": clusters, "pos_label": self.pos_label}
        y = column_or_1d(y, warn=True)
        task = cleaned_task(Task.of(self._table(X, reset=True), y, sensitive_features, **design))
        shared = {
            name: getattr(self, name)
            for name in ("utility", "max_selection", "reference", "min_group")
        }
        options = Options.of([self.notion], self.gap, **shared)
        (notion,), utility = options.notions_of(task), options.utility_of(task)
        posterior = Posterior.fit(
            task, seed=self.seed, n_jobs=self.n_jobs or 1, thorough=self.thorough
        )
        ladder = Ladder.fit(task, posterior.rows, notion, utility, shares=())
        self.classifier_ = RuleClassifier(
            ladder, posterior, level, deterministic=True, cautious=self.cautious
        )
        self.classes_, self.estimate_ = self.classifier_.classes_, self.classifier_.estimate
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.classifier_.predict(self._table(X, reset=False))

    def _table(self, X: Any, reset: bool) -> Any:
        """A DataFrame keeps its types. Anything else is held to scikit-learn's rules."""
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, skip_check_array=True) if reset else X
        matrix = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan")
        return pd.DataFrame(
            matrix, columns=getattr(self, "feature_names_in_", None)
        ).infer_objects()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags
