"""Classifiers, and the choice of one for a tolerance. A classifier holds no row of its task."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ufate.checks import check_lengths, check_whole, warn
from ufate.frontier.path import SolutionPath, shares_of
from ufate.frontier.rule import Rule, key_uniforms, row_uniforms, sampled_decisions
from ufate.inputs.frames import check_aligned, one_column
from ufate.inputs.split import stream
from ufate.metrics.intervals import Floats
from ufate.metrics.notion import Score
from ufate.posterior.model import PosteriorModel

Mixture = Sequence[tuple[float, Rule]]  # each rule with its share
CAUTIOUS_TRIES = 6
NEAR_TIE = 0.99  # a row with no decision this likely is one
PLAIN_EXCESS = 0.05  # a gap this far above its tolerance gets a warning, even if it may be noise


class RandomisedClassifier:
    """One random stream runs through all calls.

    Restarting it at each call would give every row that is predicted alone the same draw, and the
    groups' rates would no longer be those of the curve.
    """

    def __init__(self, classes: tuple[Any, ...], seed: int) -> None:
        check_whole(0, seed=seed)
        self.classes_ = pd.Series(classes).to_numpy()
        self._generator = stream(seed, "lots")  # under another name a seed would decide otherwise

    def _draw(self, proba: Floats) -> np.ndarray:
        return self.classes_[sampled_decisions(proba, self._generator.random(len(proba)))]


class RuleClassifier(RandomisedClassifier):
    """A classifier of the DST. It predicts from X alone.

    Attributes:
        estimate: Its accuracy, unfairness and utility with 95% intervals, from all of the study's
            rows, each decided by models that never saw it.
        split_share: For a deterministic one, the share of those rows that are near ties, and are
            decided by a hash of their values. It is 0 unless the tolerance needs that.
    """

    def __init__(
        self,
        model: PosteriorModel,
        classes: tuple[Any, ...],
        mixture: Mixture,
        *,
        estimate: Score,
        deterministic: bool,
        breaks_ties: bool,
        split_share: float,
        seed: int,
    ) -> None:
        super().__init__(classes, seed)
        self.model, self.mixture = model, mixture
        self.estimate, self.split_share = estimate, split_share
        self._deterministic, self._breaks_ties = deterministic, breaks_ties

    def predict_proba(self, X: Any, *, scores: Any = None) -> Floats:
        """The probability of each decision, in the order of `classes_`, and not of each class."""
        features = self.model.features(X, scores)
        if not self._deterministic:
            return mixed_proba(self.mixture, self.model(features))
        uniforms = row_uniforms(features) if self._breaks_ties else None
        return self.mixture[0][1].deterministic(self.model(features), uniforms)

    def predict(self, X: Any, *, scores: Any = None) -> np.ndarray:
        """`scores` is for a study that was given the scores of a model of your own."""
        proba = self.predict_proba(X, scores=scores)
        return self.classes_[proba.argmax(axis=1)] if self._deterministic else self._draw(proba)

    def predict_by_key(self, X: Any, key: Any, *, scores: Any = None) -> np.ndarray:
        """A hash of each row's key, such as a person's number, stands in for its random draw."""
        check_aligned({"X": X, "key": key})
        proba, keys = self.predict_proba(X, scores=scores), one_column(key, "key")
        check_lengths(X=proba, key=keys)
        if keys.isna().any():
            raise ValueError(f"The key is missing in {keys.isna().sum():,} rows.")
        return self.classes_[sampled_decisions(proba, key_uniforms(keys))]


def mixed_proba(mixture: Mixture, posterior: Floats) -> Floats:
    return np.sum([share * rule.proba(posterior) for share, rule in mixture], axis=0)


def select_classifier(
    path: SolutionPath,
    model: PosteriorModel,
    level: float,
    *,
    seed: int = 0,
    deterministic: bool = False,
    cautious: bool = False,
) -> RuleClassifier:
    sample = path.sample(path.task.rows("all"))

    def classifier_of(mixture: Mixture) -> RuleClassifier:
        mixture = [(share, rule) for share, rule in mixture if share]
        proba, rule = mixed_proba(mixture, path.posterior), mixture[0][1]
        breaks_ties = deterministic and path.needs_tie_breaking(rule)
        return RuleClassifier(
            model,
            path.notion.classes,
            mixture,
            estimate=sample.score(path.deterministic(rule) if deterministic else proba),
            deterministic=deterministic,
            breaks_ties=breaks_ties,
            split_share=breaks_ties * float(np.mean(proba.max(axis=1) < NEAR_TIE)),
            seed=seed,
        )

    may_mix = path.notion.is_convex and not deterministic
    if cautious:
        classifier = _cautious(path, level, classifier_of, may_mix)
    elif may_mix:
        rules = [path.rules[index] for index in path.chosen]
        classifier = classifier_of(shares_of(rules, [rule.unfairness for rule in rules], level))
    else:
        classifier = classifier_of([(1.0, path.rule_at(level))])
    _warn_if_over(classifier, level)
    return classifier


def _cautious(
    path: SolutionPath,
    level: float,
    classifier_of: Callable[[Mixture], RuleClassifier],
    may_mix: bool,
) -> RuleClassifier:
    """Solve for ever lower tolerances, until the upper bound of the gap is within the level."""
    tolerance = min(level, path.rules[1].unfairness)
    for tries in range(1, CAUTIOUS_TRIES + 1):
        classifier = classifier_of([(1.0, rule := path.rule_at(tolerance))])
        if (excess := classifier.estimate.unfairness_high - level) <= 0:
            return classifier
        if tolerance == 0:
            break
        tolerance = max(tolerance - tries * (excess + 1e-3), 0)
    # Mixing in the constant rule shrinks every difference in proportion.
    share = level / classifier.estimate.unfairness_high if may_mix else 0
    warn(
        f"These rows cannot show any rule to be within {level:g}, so this classifier gives "
        f"{1 - share:.0%} of the rows one and the same decision, whatever their features."
    )
    return classifier_of([(share, rule), (1 - share, path.rules[0])])


def _warn_if_over(classifier: RuleClassifier, level: float) -> None:
    found = classifier.estimate
    if found.unfairness_low <= level and found.unfairness <= level + PLAIN_EXCESS:
        return
    fix = "A cautious one (--cautious) meets it 95% of the time."
    if classifier.split_share:
        fix += " Rows with equal values are decided alike, unless by a key (--lots-by)."
    warn(
        f"This classifier {'misses' if found.unfairness_low > level else 'may miss'} its "
        f"tolerance of {level:g}: on the study's rows its gap is {found.unfairness:.3f} "
        f"({found.unfairness_low:.3f} to {found.unfairness_high:.3f}). {fix}"
    )
