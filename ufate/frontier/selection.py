"""The choice of a classifier for a tolerance. docs/uncertainty.md says what it promises."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from ufate.frontier.candidates import Candidates, Rules, first_passing
from ufate.frontier.classifier import FittedClassifier, classifier_type
from ufate.frontier.cutoffs import Cutoffs
from ufate.frontier.description import Column, Description, importances
from ufate.frontier.path import SolutionPath
from ufate.frontier.policy import Policy
from ufate.frontier.score_candidates import ScoreCutoffs
from ufate.inputs.builder import with_embeddings
from ufate.inputs.diagnostics import proxies, sensitive_features
from ufate.inputs.kinds import RARE
from ufate.inputs.summary import Summary
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ALPHA, ROUNDING, Floats
from ufate.metrics.labels import group_name
from ufate.metrics.scope import Scope
from ufate.metrics.strata import MIN_RELIABLE_ROWS
from ufate.metrics.units import MEASURES
from ufate.metrics.utility import SquaredError
from ufate.notes import add_note, discarded_notes
from ufate.posterior.model import Posterior, PosteriorModel
from ufate.runtime import one_thread

NEAR_TIE = 0.99  # a row is a near tie if no decision is this likely
USEFUL = 0.1  # a useful rule has this share of the best rule's gain over a constant decision
NEARLY_ALL = 0.995
CONFIDENCE = 0.96  # for a promise of 95%, since the same rows also tune and choose the rule
NO_BACKBONE = (
    "This study cannot embed new images, so it has no classifier to apply. That takes a frozen "
    "`backbone` that is a model, in a run of version 0.4 or later. A study on pixels or on stored "
    "embeddings has none. To apply one of its trained networks, use ufate.load_run."
)
NO_EMBEDDINGS = (
    "A classifier is chosen on the features of the study's images, and its folder lacks those "
    "(features.safetensors). Use the run's own folder, and not a published one."
)


@dataclass(frozen=True, eq=False)
class Selector:
    path: SolutionPath
    posterior: Posterior

    def classifier(
        self, level: float, *, seed: int, deterministic: bool, cautious: bool
    ) -> FittedClassifier:
        if not self.posterior.decides_new_rows:
            raise ValueError(NO_EMBEDDINGS if self.posterior.model.backbone else NO_BACKBONE)
        # Notes here would only be about rare categories among the study's own rows.
        with one_thread(), discarded_notes():
            policy = self.policy(level, deterministic=deterministic, cautious=cautious)
            counts = self._plain_candidates.counts(policy)
            description = self._description(policy, counts, level)
        if not cautious and description.miss_probability > ALPHA:
            add_note(
                f"This {self._kind} only aims at its tolerance of {level:g}, and the chance "
                f"that it misses is {description.chance}. On the study's rows its unfairness is "
                f"{description.estimate.unfairness:.3f}."
            )
        by_decision = counts.table.sum(axis=(0, 1))
        if self.path.utility.max_selection and self._plain_candidates.selection(counts) == 0:
            add_note(
                "This classifier selects nobody. If the best rows tie and are more than the budget "
                "allows, a key can split them (--lots-by, or predict_by_key of a randomised one)."
            )
        elif by_decision.max() > NEARLY_ALL * by_decision.sum():
            add_note(f"This {self._kind} gives all or nearly all rows the same decision.")
        return classifier_type(self._model)(
            model=self._model,
            classes=self.path.decisions,
            policy=policy,
            description=description,
            fitted=self._fitted,
            seed=seed,
        )

    def policy(self, level: float, *, deterministic: bool, cautious: bool) -> Policy:
        if cautious:
            return self._cautious(level, deterministic)
        return self._candidates(deterministic).aimed(level, deterministic)

    def aimed_decisions(self) -> Iterator[tuple[float, Floats]]:
        """From the best to the fairest: a tolerance, and the deterministic classifier's one-hot
        decisions of the task's rows if it aims at that."""
        for rule in reversed(self.path.fairest_first):
            yield min(rule.tolerance, 1), self._plain_candidates.aimed_decisions(self.path, rule)

    def _cautious(self, level: float, deterministic: bool) -> Policy:
        """The best whose unfairness is very probably within the level."""
        candidates = self._candidates(deterministic)

        @cache
        def counts(place: float) -> Counts:
            return candidates.counts(candidates.at(place, deterministic, cautious=True))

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

        passing = first_passing(lambda place: bound(place) <= min(level, 1), len(candidates))
        if passing is not None and useful(passing):
            return candidates.at(passing, deterministic, cautious=True)

        useful_places = [place for place in places if useful(place)]
        fairest = min(useful_places, key=bound)
        only_useless_follow = fairest == useful_places[-1] and fairest < places[-1]
        is_last = only_useless_follow or gain(fairest) < 2 * USEFUL * gain(best)
        raise ValueError(self._refusal(level, bound(fairest), counts(fairest), is_last))

    def _possible_gaps(self, counts: Counts) -> Floats:
        if np.count_nonzero(counts.table.sum(axis=(0, 1)) > ROUNDING) == 1:
            return np.zeros(1)  # a constant is fair by construction
        return self.path.notion.possible_gaps(counts)

    def _refusal(self, level: float, bound: float, counts: Counts, is_last: bool) -> str:
        """`bound` and `counts` are of the useful rule with the least bound on its unfairness. If it
        `is_last`, no fairer one is useful."""
        notion = self.path.notion
        shown = math.ceil(bound * 1000) / 1000
        group, rows = self._smallest_group(counts)
        where = "" if notion.strata.all() else " in a class that is compared"
        smallest = f"The group “{group}” has only {rows:,.0f} rows{where}."
        more_rows_could_help = notion.interval(counts).low <= level
        if more_rows_could_help:
            why = f"{smallest} More rows would help, as would merging small groups."
        elif is_last:
            why = "With these features, any fairer one gives nearly everybody the same decision."
        else:
            why = (
                "Many rows have the same features, and a deterministic one must treat those "
                "alike. A key can split them (--lots-by, or deterministic=False)."
            )
        if rows < MIN_RELIABLE_ROWS and not more_rows_could_help:
            why += f" {smallest}"
        return (
            f"These rows cannot show that any useful {self._kind} keeps {notion.name!r} within "
            f"{level:g}. They can show a tolerance of {shown:g}. {why} To aim at "
            f"{level:g} with no promise, give --no-cautious (cautious=False)."
        )

    def _smallest_group(self, counts: Counts) -> tuple[Any, float]:
        """The name and the rows of the group with the least effective size in any comparison."""
        notion = self.path.notion
        groups = [
            (comparison.rates.sizes[place].mean(), comparison.rows[place], group)
            for comparison in notion.comparisons(counts)
            for place, group in enumerate(comparison.groups)
        ]
        _, rows, group = min(groups, key=lambda entry: entry[0])
        return group_name(notion.groups.names[group]), rows

    def _description(self, policy: Policy, counts: Counts, level: float) -> Description:
        notion, utility = self.path.notion, self.path.utility
        split_share = 0.0
        if policy.breaks_ties:
            _, rule = policy.rules[0]
            split_share = float(np.mean(rule.proba(self.path.posterior).max(axis=1) < NEAR_TIE))
        cutoff_lines = []
        for share, cutoffs in policy.cutoffs:
            drawn = f"In {share:.1%} of the draws. " if len(policy.cutoffs) > 1 else ""
            cutoff_lines += [drawn + line for line in cutoffs.lines(notion.labels)]
        return Description(
            notion=notion.name,
            gap=notion.gap,
            tolerance=level,
            miss_probability=float(np.mean(self._possible_gaps(counts) > level)),
            measure=utility.measure,
            scale=utility.scale,
            max_selection=utility.max_selection,
            estimate=notion.score(counts, utility),
            split_share=split_share,
            cutoffs=cutoff_lines,
            columns=self._columns(policy),
            scope=self._scope(),
            backbone=self.posterior.model.backbone,
        )

    def _scope(self) -> Scope:
        """A file is passed on, so it names no group that is a few people."""
        task, notion = self.path.task, self.path.notion
        people = np.arange(len(task)) if task.clusters is None else task.clusters
        private = []
        for name, members in zip(notion.groups.names, notion.groups.members, strict=True):
            of_group = people[members[task.s.codes]]
            if len(of_group) < RARE or np.ptp(of_group) == 0:
                private.append(group_name(name))
        return Scope.of(notion, task.perfect("all"), task.origin.n_rows).without_names(private)

    def _columns(self, policy: Policy) -> list[Column]:
        if self.posterior.model.backbone:
            return []
        # A hash would make every column seem to matter.
        smooth = policy._replace(deterministic=False, breaks_ties=False)
        utility = self.path.utility
        levels = utility.levels if isinstance(utility, SquaredError) else None
        by_name = importances(lambda x: smooth.of_features(x, self._model), self._features, levels)
        return [Column(name, share, name in self._sensitive) for name, share in by_name.items()]

    @property
    def _kind(self) -> str:
        return MEASURES[self.path.utility.measure].model

    @cached_property
    def _model(self) -> PosteriorModel:
        task = (self.path.origin or self.path).task
        fitted = ~task.rows("test")
        clusters = None if task.clusters is None else task.clusters[fitted]
        return self.posterior.model.without_rare_categories(self._features[fitted], clusters)

    @cached_property
    def _features(self) -> pd.DataFrame:
        """Of the rows that the rules were fitted with."""
        task = (self.path.origin or self.path).task
        if self.posterior.embeddings is None:
            return task.features
        return with_embeddings(task, self.posterior.embeddings).features

    def _candidates(self, deterministic: bool) -> Candidates:
        """Only a randomised classifier can spend a budget on some of the rows that tie."""
        if not deterministic and self.path.utility.max_selection:
            return self._within_budget
        return self._plain_candidates

    @cached_property
    def _plain_candidates(self) -> Candidates:
        path = self.path.origin or self.path
        if blank := Cutoffs.blank(path.task):
            return ScoreCutoffs(path, blank)
        # The model is made only when called: an audit needs none, and pixels have no features.
        return Rules(path, lambda rows: self._model(self._features[rows]))

    @cached_property
    def _within_budget(self) -> Candidates:
        return self._plain_candidates.filling_the_budget()

    @cached_property
    def _fitted(self) -> Summary:
        return Summary.of(self._features, self._model.encoder.tokens, self.path.task.spec.scores)

    @cached_property
    def _sensitive(self) -> set[str]:
        task = self.path.task
        return set(sensitive_features(task, proxies(task)))
