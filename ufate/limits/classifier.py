"""A classifier of X alone from the DST, with what is known of how it will do."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ufate.core.checks import check_lengths
from ufate.core.intervals import Floats
from ufate.core.labels import one_column
from ufate.limits.lots import drawn, lots_by_key, lots_by_values
from ufate.limits.posterior.model import Posterior
from ufate.limits.rules import Ladder, Rule, shares_of
from ufate.limits.tradeoff import Lottery

CAUTIOUS_TRIES = 6
SURE = 0.99  # a row with no decision this likely is a near tie
PLAIN_MISS = 0.05  # a gap this far above its tolerance is worth a warning, even if it may be noise


class RuleClassifier(Lottery):
    """Predicts from X alone.

    Attributes:
        estimate: Its accuracy, unfairness and utility with 95% intervals, from all of the study's
            rows, each decided by models that never saw it.
        split_share: For a deterministic one, the share of those rows that are near ties, and are
            decided by a hash of their values. It is 0 unless the tolerance needs that.
    """

    def __init__(
        self,
        ladder: Ladder,
        posterior: Posterior,
        level: float,
        *,
        seed: int = 0,
        deterministic: bool = False,
        cautious: bool = False,
    ) -> None:
        super().__init__(ladder.notion.classes, seed)
        self.posterior, self._deterministic = posterior, deterministic
        self._ladder, self._sample = ladder, ladder.sample(ladder.task.rows("all"))
        self._may_mix = ladder.notion.is_convex and not deterministic
        if cautious:
            self._choose_cautiously(level)
        elif self._may_mix and len(ladder.rules) > 2:
            rules = [ladder.rules[index] for index in ladder.chosen]
            self._choose(shares_of(rules, [rule.tolerance for rule in rules], level))
        else:
            self._choose([(1.0, ladder.rule_at(level))])
        self._warn_of_a_miss(level)

    def predict_proba(self, X: Any, *, scores: Any = None) -> Floats:
        """The chance of each decision, in the order of `classes_`. Not the chance of the class."""
        features = self.posterior.features(X, scores)
        posterior = self.posterior.of_features(features)
        if not self._deterministic:
            return self.mixed(posterior)
        lots = lots_by_values(features) if self._splits else None
        return self._shares[0][1].settled(posterior, lots)

    def predict(self, X: Any, *, scores: Any = None) -> np.ndarray:
        """`scores` is for a study that was given the scores of a model of your own."""
        chances = self.predict_proba(X, scores=scores)
        return self.classes_[chances.argmax(axis=1)] if self._deterministic else self._draw(chances)

    def predict_by_key(self, X: Any, key: Any, *, scores: Any = None) -> np.ndarray:
        """Each row's lot is a hash of its key, such as a person's number, so it never changes."""
        chances, keys = self.predict_proba(X, scores=scores), one_column(key, "key")
        check_lengths(X=chances, key=keys)
        if keys.isna().any():
            raise ValueError(f"The key is missing in {keys.isna().sum():,} rows.")
        return self.classes_[drawn(chances, lots_by_key(keys))]

    def mixed(self, posterior: Floats) -> Floats:
        """Its rules' chances of each decision, before any lot is drawn."""
        return np.sum([share * rule.chances(posterior) for share, rule in self._shares], axis=0)

    def _choose(self, shares: Sequence[tuple[float, Rule]]) -> None:
        self._shares, ladder = [(share, rule) for share, rule in shares if share], self._ladder
        chances, rule = self.mixed(ladder.posterior), self._shares[0][1]
        self._splits = self._deterministic and ladder.needs_lots(rule)
        self.split_share = self._splits * float(np.mean(chances.max(axis=1) < SURE))
        self.estimate = self._sample.score(ladder.settled(rule) if self._deterministic else chances)

    def _choose_cautiously(self, level: float) -> None:
        """Aim lower until the upper bound of the gap is within the tolerance."""
        aim = min(level, self._ladder.rules[1].tolerance)
        for tries in range(1, CAUTIOUS_TRIES + 1):
            self._choose([(1.0, rule := self._ladder.rule_at(aim))])
            if (excess := self.estimate.unfairness_high - level) <= 0:
                return
            if aim == 0:
                break
            aim = max(aim - tries * (excess + 1e-3), 0)
        # Lots against the constant rule shrink every difference in proportion.
        share = level / self.estimate.unfairness_high if self._may_mix else 0
        self._choose([(share, rule), (1 - share, self._ladder.rules[0])])
        warnings.warn(
            f"These rows cannot show any rule to be within {level:g}, so this classifier gives "
            f"{1 - share:.0%} of the rows one and the same decision, whatever their features.",
            stacklevel=5,
        )

    def _warn_of_a_miss(self, level: float) -> None:
        found = self.estimate
        if found.unfairness_low <= level and found.unfairness <= level + PLAIN_MISS:
            return
        mend = "A cautious one (--cautious) meets it 95% of the time."
        if self.split_share:
            mend += " Rows with equal values are decided alike, unless by a key (--lots-by)."
        warnings.warn(
            f"This classifier {'misses' if found.unfairness_low > level else 'may miss'} its "
            f"tolerance of {level:g}: on the study's rows its gap is {found.unfairness:.3f} "
            f"({found.unfairness_low:.3f} to {found.unfairness_high:.3f}). {mend}",
            stacklevel=5,
        )
