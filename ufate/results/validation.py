"""What a validator asks of a scorecard: how far it is from the limit, and how stable it is."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ufate.frontier.classifier import ScorecardClassifier
from ufate.frontier.curve import Curve
from ufate.frontier.dst import FairRules
from ufate.frontier.path import SolutionPath
from ufate.frontier.scorecard import ScorecardSpec
from ufate.inputs.split import PARTS, stream, units
from ufate.inputs.task import Task
from ufate.notes import discarded_notes
from ufate.posterior.crossfit import FitSettings, fit_posterior
from ufate.results.about import Subject
from ufate.results.alternatives import Alternatives
from ufate.results.study import StudyResult

RESAMPLES = 3  # each takes about as long as the study's own fit


class Validation(NamedTuple):
    classifier: ScorecardClassifier
    subject: Subject
    curves: dict[str, Curve]  # the two limits, on all rows
    scorecards: pd.DataFrame  # at each tolerance
    changes: list[float]  # for each resample that could be fitted, the share of the decisions

    @classmethod
    def of(
        cls,
        study: StudyResult,
        classifier: ScorecardClassifier,
        spec: ScorecardSpec,
        cautious: bool,
    ) -> Self:
        description = classifier.description
        reference = study.limits.widened().references[description.notion]
        assert reference.rules
        path = reference.rules.path
        decisions = classifier.predictor.proba(path.task.features)
        # Its own margin is kept. A resample's would be wider, since copies make clusters.
        level = description.estimate.unfairness if cautious else description.tolerance
        changes = []
        for seed in range(RESAMPLES):
            try:
                other = _refitted(path, seed).selector.scorecards(spec)
            except ValueError:  # a resample of a tiny study may lack a group or a class
                continue
            card = other.within(level, cautious).card
            differs = (card.proba(path.task.features) != decisions).any(axis=1)
            changes.append(float(np.average(differs, weights=path.task.weights)))
        scorecards = pd.DataFrame(Alternatives(reference, spec).curve())
        return cls(classifier, study.subject, dict(reference.curves), scorecards, changes)


def _refitted(path: SolutionPath, seed: int) -> FairRules:
    task = resampled(path.task, seed)
    with discarded_notes():
        posterior = fit_posterior(task, FitSettings(seed), scenarios=())
        return FairRules.fit(task, posterior, path.notion, path.utility)


def resampled(task: Task, seed: int) -> Task:
    """A bootstrap sample of the rows that are not test rows, or of their clusters.

    The copies of one make a cluster, so that no fold is scored on a row that it learnt from.
    """
    fitting = np.flatnonzero(~task.rows("test"))
    first, unit_of = units(len(fitting), None if task.clusters is None else task.clusters[fitting])
    drawn = stream(seed, "bootstrap").integers(len(first), size=len(first))
    copies = np.bincount(drawn, minlength=len(first))[unit_of]
    sample = task.take(np.repeat(fitting, copies))
    return replace(
        sample,
        features=sample.features.reset_index(drop=True),
        parts=np.full_like(sample.parts, PARTS.index("train")),
        clusters=np.repeat(unit_of, copies),
        predictions=None,
    )
