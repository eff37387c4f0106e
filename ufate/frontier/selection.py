"""The choice of a classifier for a tolerance. docs/uncertainty.md says what it promises."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ufate.frontier.candidates import Candidates, candidates_of, first_passing
from ufate.frontier.classifier import Policy, RuleClassifier
from ufate.frontier.description import Column, Description, importances
from ufate.frontier.path import SolutionPath
from ufate.inputs.diagnostics import group_columns, proxies
from ufate.inputs.drift import ColumnSummary, summarised
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ALPHA, ROUNDING, Floats
from ufate.metrics.labels import group_name
from ufate.metrics.units import MEASURES
from ufate.metrics.utility import SquaredError
from ufate.notes import add_note, discarded_notes
from ufate.posterior.model import OF_IMAGES, PosteriorModel
from ufate.runtime import one_thread

NEAR_TIE = 0.99  # a row with no decision this likely is one
USEFUL = 0.1  # of the best rule's gain over a constant decision. With less, a rule is all but one
NEARLY_ALL = 0.995
CONFIDENCE = 0.96  # for a promise of 95%, since the same rows also tune and choose the rule


@dataclass(frozen=True, eq=False)
class Selector:
    path: SolutionPath
    posterior_model: PosteriorModel

    def classifier(
        self, level: float, *, seed: int, deterministic: bool, cautious: bool
    ) -> RuleClassifier:
        if self.posterior_model.parser is None:
            raise ValueError(OF_IMAGES)
        # Of rare categories among the study's own rows, nobody needs to hear.
        with one_thread(), discarded_notes():
            policy = self.policy(level, deterministic=deterministic, cautious=cautious)
            counts = self._candidates.counts(policy)
            described = self._description(policy, counts, level)
        if not cautious and described.miss_probability > ALPHA:
            add_note(
                f"This {self._kind} only aims at its tolerance of {level:g}, and the chance "
                f"that it misses is {described.chance}. On the study's rows its unfairness is "
                f"{described.estimate.unfairness:.3f}."
            )
        if self.path.utility.max_selection and not self._candidates.selection(counts):
            add_note(
                "This classifier selects nobody. If the best rows tie and are more than the budget "
                "allows, a key can split them (--lots-by, or predict_by_key of a randomised one)."
            )
        elif (shares := counts.table.sum(axis=(0, 1))).max() > NEARLY_ALL * shares.sum():
            add_note(f"This {self._kind} gives all or nearly all rows the same decision.")
        return RuleClassifier(
            self._model, self.path.decisions, policy, described, self._fitted, seed
        )

    def policy(self, level: float, *, deterministic: bool, cautious: bool) -> Policy:
        return (self._cautious if cautious else self._candidates.aimed)(level, deterministic)

    def aimed_decisions(self) -> Iterator[tuple[float, Floats]]:
        """From the best to the fairest: a tolerance, and the deterministic classifier's one-hot
        decisions of the task's rows if it aims at that."""
        for rule in reversed(self.path.fairest_first):
            yield min(rule.tolerance, 1), self._candidates.aimed_decisions(self.path, rule)

    def _cautious(self, level: float, deterministic: bool) -> Policy:
        """The best whose unfairness is very probably within the level."""
        candidates = self._candidates
        counts = cache(lambda place: candidates.counts(candidates.at(place, deterministic, True)))

        @cache
        def bound(place: float) -> float:
            if not candidates.keeps_budget(counts(place), cautious=True):
                return np.inf
            return float(np.quantile(self._possible_gaps(counts(place)), CONFIDENCE))

        def gain(place: float) -> float:
            return self.path.utility.value(counts(place)) - self.path.utility.trivial(counts(place))

        places = range(len(candidates))
        best = next(place for place in places if bound(place) < np.inf)

        def useful(place: float) -> bool:
            least = max(USEFUL * gain(best), ROUNDING * self.path.utility.scale)
            return place <= best or gain(place) > least

        found = first_passing(lambda place: bound(place) <= min(level, 1), len(candidates))
        if found is not None and useful(found):
            return candidates.at(found, deterministic, True)
        fairest = min(usable := list(filter(useful, places)), key=bound)
        is_last = fairest == usable[-1] < places[-1] or gain(fairest) < 2 * USEFUL * gain(best)
        raise ValueError(self._refusal(level, bound(fairest), counts(fairest), is_last))

    def _possible_gaps(self, counts: Counts) -> Floats:
        if np.count_nonzero(counts.table.sum(axis=(0, 1)) > ROUNDING) == 1:
            return np.zeros(1)  # a constant is fair by construction
        return self.path.notion.possible_gaps(counts)

    def _refusal(self, level: float, least: float, counts: Counts, is_last: bool) -> str:
        """Of the useful rule with the least bound. If it `is_last`, no fairer one is useful."""
        notion = self.path.notion
        shown = math.ceil(least * 1000) / 1000
        sizes = [
            (own.rates.sizes[place].mean(), own.rows[place], notion.groups.names[group])
            for own in notion.comparisons(counts)
            for place, group in enumerate(own.groups)
        ]
        _, rows, group = min(sizes, key=lambda each: each[0])
        where = "" if notion.strata.all() else " in a class that is compared"
        why = (
            f"The group “{group_name(group)}” has only {rows:,.0f} rows{where}. More rows would "
            "help, as would merging small groups or leaving them out (min_group)."
        )
        if notion.interval(counts).low > level:  # so more rows would not help
            why = "With these features, any fairer one gives nearly everybody the same decision."
            if not is_last:
                why = (
                    "Many rows have the same features, and a deterministic one must treat those "
                    "alike. A key can split them (--lots-by, or deterministic=False)."
                )
        return (
            f"These rows cannot show that any useful {self._kind} keeps {notion.name!r} within "
            f"{level:g}. They can show a tolerance of {shown:g}. {why} To aim at "
            f"{level:g} with no promise, give --no-cautious (cautious=False)."
        )

    def _description(self, policy: Policy, counts: Counts, level: float) -> Description:
        notion, utility, split_share = self.path.notion, self.path.utility, 0.0
        if policy.breaks_ties:
            proba = policy.rules[0][1].proba(self.path.posterior)
            split_share = float(np.mean(proba.max(axis=1) < NEAR_TIE))
        # A hash would make every column seem to matter.
        smooth = policy._replace(deterministic=False, breaks_ties=False)
        levels = utility.levels if isinstance(utility, SquaredError) else None
        features = self.path.task.features
        found = importances(lambda x: smooth.of_features(x, self._model), features, levels)
        return Description(
            notion.name,
            notion.gap,
            level,
            float(np.mean(self._possible_gaps(counts) > level)),
            utility.measure,
            utility.scale,
            utility.max_selection,
            notion.score(counts, utility),
            split_share,
            [line for _, own in policy.cutoffs[:1] for line in own.lines(notion.labels)],
            [Column(name, share, name in self._sensitive) for name, share in found.items()],
        )

    @property
    def _kind(self) -> str:
        return MEASURES[self.path.utility.measure].model

    @cached_property
    def _model(self) -> PosteriorModel:
        task = (self.path.origin or self.path).task
        return self.posterior_model.without_rare_categories(task.features[~task.rows("test")])

    @cached_property
    def _candidates(self) -> Candidates:
        # An audit needs no model, and that of an image task could not read its features.
        return candidates_of(self.path.origin or self.path, lambda features: self._model(features))

    @cached_property
    def _fitted(self) -> list[ColumnSummary]:
        return summarised(self.path.task.features, self.path.task.spec.scores)

    @cached_property
    def _sensitive(self) -> set[str]:
        task = self.path.task
        return {*group_columns(proxies(task))["feature"], *task.sensitive_columns}
