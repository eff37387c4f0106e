"""The choice of a classifier for a tolerance, and what it says of itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ufate.frontier.candidates import Candidates, Choice, Rules
from ufate.frontier.classifier import FittedClassifier, classifier_type
from ufate.frontier.cutoffs import Cutoffs
from ufate.frontier.description import AboutScorecard, Column, Description, importance_rows
from ufate.frontier.path import SolutionPath
from ufate.frontier.policy import Policy
from ufate.frontier.predictors import EnsemblePredictor, ScorecardPredictor
from ufate.frontier.promise import cautious_choice, possible_gaps
from ufate.frontier.score_candidates import ScoreCutoffs
from ufate.frontier.scorecard import ScorecardSpec
from ufate.frontier.scorecard_candidates import FittedCard, Scorecards
from ufate.inputs.builder import with_embeddings
from ufate.inputs.diagnostics import proxies, sensitive_features
from ufate.inputs.kinds import RARE
from ufate.inputs.summary import Summary
from ufate.metrics.counts import Counts
from ufate.metrics.intervals import ALPHA, Floats
from ufate.metrics.labels import group_name, quoted
from ufate.metrics.scope import Scope
from ufate.metrics.scores import AnyScore
from ufate.notes import add_note, discarded_notes
from ufate.posterior.model import Posterior, PosteriorModel
from ufate.runtime import one_thread

NEAR_TIE = 0.99  # a row is a near tie if no decision is this likely
NEARLY_ALL = 0.995
NO_BACKBONE = (
    "This study cannot embed new images, so it has no classifier to apply. That takes a frozen "
    "`backbone` that is a model, in a run of version 0.4 or later. A study on pixels or on stored "
    "embeddings has none. To apply one of its trained networks, use ufate.load_run."
)
NO_EMBEDDINGS = (
    "A classifier is chosen on the features of the study's images, and its folder lacks those "
    "(features.safetensors). Use the run's own folder, and not a published one."
)


def chosen(
    candidates: Candidates[Choice], level: float, *, deterministic: bool, cautious: bool
) -> Choice:
    if cautious:
        return cautious_choice(candidates, level, deterministic)
    return candidates.aimed(level, deterministic)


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
            predictor = EnsemblePredictor(self._model, policy)
            # A backbone's features are no columns that a user would know.
            features = self._features[[]] if self.posterior.model.backbone else self._features
            description = self._description(features, counts, level)._replace(
                split_share=self._split_share(policy), cutoffs=self._cutoff_lines(policy)
            )
        self._warn(self._plain_candidates, description, counts, cautious)
        return classifier_type(predictor)(
            predictor,
            self.path.decisions,
            description,
            self._fitted,
            seed,
            importance_rows(features),
        )

    def scorecard(self, level: float, spec: ScorecardSpec, *, cautious: bool) -> FittedClassifier:
        candidates = self.scorecards(spec)
        fitted = self.fitted_card(level, spec, cautious=cautious)
        card, labels = fitted.card, self.path.decisions
        if not card.features:
            raise ValueError("No feature tells enough to get points, so there is no scorecard.")
        if not fitted.is_usable:
            why = "With this utility and tolerance, that is the best that a sum of points can do."
            if self.path.utility.max_selection:
                why = "If more rows share the top score than the budget allows, add features."
            raise ValueError(
                f"No row would get {quoted(labels[card.favorable])} from this scorecard. {why}"
            )
        with one_thread(), discarded_notes():
            counts = candidates.counts(fitted)
            predictor = ScorecardPredictor(
                self._model.reader.only(card.names, card.categories), card
            )
            features = self._features[card.names]
            monotone = {
                name: sign for name, sign in candidates.monotone.items() if name in features
            }
            decisions = labels[card.favorable], labels[1 - card.favorable]
            description = self._description(features, counts, level)._replace(
                cutoffs=list(card.lines()),
                scorecard=AboutScorecard(
                    card.cutoff, *decisions, monotone, *candidates.price(fitted)
                ),
            )
        self._warn(candidates, description, counts, cautious)
        summary = Summary.of(features, predictor.tokens, self.path.task.spec.scores)
        return classifier_type(predictor)(
            predictor, labels, description, summary, 0, importance_rows(features)
        )

    def policy(self, level: float, *, deterministic: bool, cautious: bool) -> Policy:
        candidates = self._candidates(deterministic)
        return chosen(candidates, level, deterministic=deterministic, cautious=cautious)

    def fitted_card(self, level: float, spec: ScorecardSpec, *, cautious: bool) -> FittedCard:
        with one_thread():
            return chosen(self.scorecards(spec), level, deterministic=True, cautious=cautious)

    def scorecards(self, spec: ScorecardSpec) -> Scorecards:
        if self.posterior.model.parser is None:
            raise ValueError("A scorecard needs a table's columns, and this study is of images.")
        if spec not in self._scorecards:
            path, tokens = self.path.origin or self.path, self._model.encoder.tokens
            with one_thread(), discarded_notes():
                self._scorecards[spec] = Scorecards(path, self.posterior.model, tokens, spec)
        return self._scorecards[spec]

    def aimed_decisions(self, spec: ScorecardSpec | None = None) -> Iterator[tuple[float, Floats]]:
        """From the best to the fairest: a tolerance, and the deterministic classifier's one-hot
        decisions of the task's rows if it aims at that. With a `spec`, they are scorecards'."""
        return self._deterministic(spec).aimed_decisions(self.path)

    def aimed_counts(self, level: float, spec: ScorecardSpec | None) -> Counts:
        """Those from which that classifier's description has its figures."""
        candidates = self._deterministic(spec)
        with one_thread(), discarded_notes():
            return candidates.counts(candidates.aimed(level, deterministic=True))

    def aimed_score(self, level: float, spec: ScorecardSpec | None) -> AnyScore:
        path = self.path.origin or self.path
        return path.notion.score(self.aimed_counts(level, spec), path.utility)

    def _deterministic(self, spec: ScorecardSpec | None) -> Candidates[Any]:
        return self._plain_candidates if spec is None else self.scorecards(spec)

    def _warn(
        self, candidates: Candidates[Any], description: Description, counts: Counts, cautious: bool
    ) -> None:
        if not cautious and description.miss_probability > ALPHA:
            add_note(
                f"This {candidates.kind} only aims at its tolerance of {description.tolerance:g}, "
                f"and the chance that it misses is {description.chance}. On the study's rows its "
                f"unfairness is {description.estimate.unfairness:.3f}."
            )
        by_decision = counts.table.sum(axis=(0, 1))
        selects_nobody = self.path.utility.max_selection and candidates.selection(counts) == 0
        if selects_nobody and not description.scorecard:
            add_note(
                "This classifier selects nobody. If the best rows tie and are more than the budget "
                "allows, a key can split them (--lots-by, or predict_by_key of a randomised one)."
            )
        elif by_decision.max() > NEARLY_ALL * by_decision.sum():
            add_note(f"This {candidates.kind} gives all or nearly all rows the same decision.")

    def _description(self, features: pd.DataFrame, counts: Counts, level: float) -> Description:
        """What any classifier says of itself. It reads these `features`."""
        notion, utility = self.path.notion, self.path.utility
        return Description(
            notion=notion.name,
            gap=notion.gap,
            tolerance=level,
            miss_probability=float(np.mean(possible_gaps(notion, counts) > level)),
            measure=utility.measure,
            scale=utility.scale,
            max_selection=utility.max_selection,
            estimate=notion.score(counts, utility),
            split_share=0.0,
            cutoffs=[],
            columns=[Column(name, None, name in self._sensitive) for name in features.columns],
            scope=self._scope(),
            backbone=self.posterior.model.backbone,
            scorecard=None,
        )

    def _split_share(self, policy: Policy) -> float:
        if not policy.breaks_ties:
            return 0.0
        _, rule = policy.rules[0]
        return float(np.mean(rule.proba(self.path.posterior).max(axis=1) < NEAR_TIE))

    def _cutoff_lines(self, policy: Policy) -> list[str]:
        lines = []
        for share, cutoffs in policy.cutoffs:
            drawn = f"In {share:.1%} of the draws. " if len(policy.cutoffs) > 1 else ""
            lines += [drawn + line for line in cutoffs.lines(self.path.notion.labels)]
        return lines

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

    @cached_property
    def _scorecards(self) -> dict[ScorecardSpec, Scorecards]:
        return {}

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

    def _candidates(self, deterministic: bool) -> Candidates[Policy]:
        """Only a randomised classifier can spend a budget on some of the rows that tie."""
        if not deterministic and self.path.utility.max_selection:
            return self._within_budget
        return self._plain_candidates

    @cached_property
    def _plain_candidates(self) -> Candidates[Policy]:
        path = self.path.origin or self.path
        if blank := Cutoffs.blank(path.task):
            return ScoreCutoffs(path, blank)
        # The model is made only when called: an audit needs none, and pixels have no features.
        return Rules(path, lambda rows: self._model(self._features[rows]))

    @cached_property
    def _within_budget(self) -> Candidates[Policy]:
        return self._plain_candidates.filling_the_budget()

    @cached_property
    def _fitted(self) -> Summary:
        return Summary.of(self._features, self._model.encoder.tokens, self.path.task.spec.scores)

    @cached_property
    def _sensitive(self) -> set[str]:
        task = self.path.task
        return set(sensitive_features(task, proxies(task)))
