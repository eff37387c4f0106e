"""The DST's models as scikit-learn estimators, and the base that they share with `UFaTE`."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import confusion_matrix, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ufate.api.fitting import fit_arrays
from ufate.api.tradeoff import checked_unfairness
from ufate.frontier.classifier import REASONS
from ufate.frontier.options import Options, Payoffs
from ufate.frontier.scorecard import ENSEMBLE, SCORECARD, ScorecardSpec, scorecard_spec
from ufate.inputs.frames import as_frame, check_aligned, has_names, is_table, plain_values
from ufate.inputs.labels import recode_classes
from ufate.metrics.counts import Counts
from ufate.metrics.utility import SQUARED
from ufate.posterior.crossfit import FitSettings


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Takes tables of any library by their columns' names, and matrices by scikit-learn's rules."""

    # With metadata routing on, these reach `fit` without a call of `set_fit_request`.
    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        tags.input_tags.dict = True
        return tags

    def _fit_inputs(self, X: Any, y: Any, **columns: Any) -> dict[str, Any]:
        """Checks that the inputs' indexes agree, and returns the inputs without them."""
        check_aligned({"X": X, "y": y, **columns})
        inputs = {"X": self._table(X, reset=True), "y": column_or_1d(plain_values(y), warn=True)}
        for name, values in columns.items():
            inputs[name] = None if values is None else as_frame(values, name)
        return inputs

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame | None:
        """X as a table. It has column names only if the fit's X had, and a matrix gets those."""
        if X is None:  # there are only scores
            return None
        values = plain_values(X)
        if is_table(values):
            values = as_frame(values, "X")
            if has_names(values):
                values = values.rename(columns=str)  # scikit-learn ignores names that are not text
            if reset:
                return validate_data(self, values, skip_check_array=True)
            if has_names(values) and hasattr(self, "feature_names_in_"):
                return values
        matrix = validate_data(self, values, reset=reset, dtype=None, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", None)
        return pd.DataFrame(matrix, columns=names).infer_objects()


class FairEstimator(TableEstimator):
    """The best model of X alone within a tolerance."""

    def _options(self) -> Options:
        raise NotImplementedError

    def _scorecard(self) -> ScorecardSpec | None:
        return None

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any,
        sample_weight: Any = None,
        clusters: Any = None,
        scores: Any = None,
    ) -> Self:
        """With `scores` from a model of your own, X may be None. `predict` then needs them too."""
        level = float(checked_unfairness(self.max_unfairness))
        options, spec = self._options(), self._scorecard()
        inputs = self._fit_inputs(
            X,
            y,
            sensitive_features=sensitive_features,
            sample_weight=sample_weight,
            clusters=clusters,
            scores=scores,
        )
        frontier = fit_arrays(
            **inputs,
            options=options,
            settings=FitSettings(self.seed, self.n_jobs, self.thorough),
            scenarios=(),
            pos_label=self.pos_label,
            groups=None,
            test_rows=0,
        )
        rules = frontier.rules[self.notion]
        self.classifier_: Any = rules.of_model(
            level, spec, seed=self.seed, deterministic=True, cautious=self.cautious
        )
        self.estimate_ = self.classifier_.estimate
        self.notion_ = rules.path.notion
        self.utility_: Any = rules.path.utility
        return self

    def predict(self, X: Any, *, scores: Any = None, allow_drift: bool = False) -> np.ndarray:
        table, columns = self._new_rows(X, scores)
        return self.classifier_.predict(table, scores=columns, allow_drift=allow_drift)

    def _new_rows(self, X: Any, scores: Any) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
        check_is_fitted(self)
        check_aligned({"X": X, "scores": scores})
        columns = None if scores is None else as_frame(scores, "scores")
        return self._table(X, reset=False), columns

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file that `ufate.load_classifier` opens."""
        check_is_fitted(self)
        self.classifier_.save(path)


def _is_scorecard(estimator: "FairClassifier") -> bool:
    return estimator.model == SCORECARD


class FairClassifier(ClassifierMixin, FairEstimator):  # type: ignore[misc]
    """The best classifier of X alone within a tolerance. It learns from every row, and a row
    always gets the same decision.

    Args:
        notion: As for `unfairness`.
        max_unfairness: The tolerance.
        cautious: Keep the tolerance on new rows with 95% confidence. If False, only aim at it.
        model, monotone: As for `Tradeoff.classifier`. A scorecard has `decision_function`, `points`
            and `reasons`.
        gap, pos_label, favorable, separately, reference, min_group, utility, max_selection, seed,
            n_jobs, thorough: As for `Study.fit`.

    Attributes:
        estimate_: Its accuracy, unfairness and utility, out of fold and with 95% intervals.

    Example:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> group = rng.integers(2, size=2000)
        >>> skill = rng.normal(size=2000) + group
        >>> X = {"test": skill + rng.normal(0, 0.5, 2000), "group": group}
        >>> model = FairClassifier("dp", 0.2).fit(X, skill > 0.5, sensitive_features=group)
        >>> print(f"{model.estimate_.unfairness:.1f} {model.score(X, skill > 0.5):.1f}")
        0.2 0.8
    """

    def __init__(
        self,
        notion: str = "dp",
        max_unfairness: float = 0.05,
        *,
        gap: str = Options.gap,
        utility: str | Payoffs = "accuracy",
        max_selection: float | None = None,
        reference: Any = None,
        min_group: float = Options.min_group,
        favorable: Any = None,
        separately: bool = False,
        pos_label: Any = None,
        cautious: bool = True,
        model: str = ENSEMBLE,
        monotone: Mapping[Any, int] | None = None,
        seed: int = FitSettings.seed,
        n_jobs: int | None = FitSettings.n_jobs,
        thorough: bool = False,
    ) -> None:
        self.notion = notion
        self.max_unfairness = max_unfairness
        self.gap = gap
        self.utility = utility
        self.max_selection = max_selection
        self.reference = reference
        self.min_group = min_group
        self.favorable = favorable
        self.separately = separately
        self.pos_label = pos_label
        self.cautious = cautious
        self.model = model
        self.monotone = monotone
        self.seed = seed
        self.n_jobs = n_jobs
        self.thorough = thorough

    @property
    def classes_(self) -> np.ndarray:
        return self.classifier_.classes_

    @property
    def points(self) -> pd.DataFrame:
        """A scorecard's: each feature's bands, and their points."""
        return self.classifier_.points

    @available_if(_is_scorecard)  # type: ignore[untyped-decorator]
    def decision_function(
        self, X: Any, *, scores: Any = None, allow_drift: bool = False
    ) -> np.ndarray:
        """How many points each row is beyond the cut-off. As in all of scikit-learn, it is above 0
        for `classes_[1]`. The score itself is `classifier_.decision_function`."""
        table, columns = self._new_rows(X, scores)
        card = self.classifier_
        totals = card.decision_function(table, scores=columns, allow_drift=allow_drift)
        beyond = totals - (card.cutoff - 0.5)
        return beyond if card.favorable == self.classes_[1] else -beyond

    @available_if(_is_scorecard)  # type: ignore[untyped-decorator]
    def reasons(
        self, X: Any, count: int = REASONS, *, scores: Any = None, allow_drift: bool = False
    ) -> pd.DataFrame:
        """For each unfavourable decision, the features that cost it most points."""
        table, columns = self._new_rows(X, scores)
        reasons = self.classifier_.reasons(table, count, scores=columns, allow_drift=allow_drift)
        return reasons.set_axis(X.index) if isinstance(X, pd.DataFrame) else reasons

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, scores: Any = None) -> float:
        """Its own `utility` on these rows, so that a search tunes what it maximises."""
        check_aligned({"X": X, "y": y, "sample_weight": sample_weight})
        predicted = self.predict(X, scores=scores)
        classes = tuple(self.classes_.tolist())
        truth = recode_classes(y, classes)
        decisions = recode_classes(predicted, classes)
        table = confusion_matrix(
            truth, decisions, labels=range(len(classes)), sample_weight=sample_weight
        )
        return self.utility_.value(Counts.plain(table[:, None].astype(np.float64)))

    def _options(self) -> Options:
        return Options.of(
            notions=[self.notion],
            gap=self.gap,
            utility=self.utility,
            max_selection=self.max_selection,
            reference=self.reference,
            min_group=self.min_group,
            favorable=self.favorable,
            separately=self.separately,
        )

    def _scorecard(self) -> ScorecardSpec | None:
        return scorecard_spec(self.model, self.monotone)


class FairRegressor(RegressorMixin, FairEstimator):  # type: ignore[misc]
    """The prediction of least squared error from X alone, within a tolerance at every cut-off.

    y is a quantity. If it has two classes, the prediction is a score from 0 to 1 for the positive
    one. A prediction takes one of at most 40 levels, and a row always gets the same.

    Args:
        notion: "dp". With two classes, also "eo", "eoo" or "fpr".
        max_unfairness: The most by which two groups' shares above any cut-off may differ.
        cautious, gap, pos_label, separately, reference, min_group, seed, n_jobs, thorough: As for
            `FairClassifier`.

    Attributes:
        estimate_: Its RMSE and unfairness, out of fold and with 95% intervals.

    Example:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> group = rng.integers(2, size=2000)
        >>> skill = rng.normal(size=2000) + group
        >>> X, pay = {"skill": skill, "group": group}, 50 + 10 * skill + rng.normal(0, 5, 2000)
        >>> model = FairRegressor(max_unfairness=0.2).fit(X, pay, sensitive_features=group)
        >>> print(f"{model.estimate_.unfairness:.1f} {model.estimate_.rmse:.0f}")
        0.2 6
    """

    def __init__(
        self,
        notion: str = "dp",
        max_unfairness: float = 0.05,
        *,
        gap: str = Options.gap,
        reference: Any = None,
        min_group: float = Options.min_group,
        separately: bool = False,
        pos_label: Any = None,
        cautious: bool = True,
        seed: int = FitSettings.seed,
        n_jobs: int | None = FitSettings.n_jobs,
        thorough: bool = False,
    ) -> None:
        self.notion = notion
        self.max_unfairness = max_unfairness
        self.gap = gap
        self.reference = reference
        self.min_group = min_group
        self.separately = separately
        self.pos_label = pos_label
        self.cautious = cautious
        self.seed = seed
        self.n_jobs = n_jobs
        self.thorough = thorough

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, scores: Any = None) -> float:
        """R², as for any regressor. Of two classes, the positive one counts as 1."""
        check_aligned({"X": X, "y": y, "sample_weight": sample_weight})
        if self.utility_.is_probability:
            y = recode_classes(y, self.notion_.labels) == self.notion_.positive
        return r2_score(y, self.predict(X, scores=scores), sample_weight=sample_weight)

    def _options(self) -> Options:
        return Options.of(
            notions=[self.notion],
            utility=SQUARED,
            gap=self.gap,
            reference=self.reference,
            min_group=self.min_group,
            separately=self.separately,
        )
