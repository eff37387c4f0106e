"""Scorecards against fairlearn and the DST, what monotonicity costs them, and their stability."""

import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import typer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import LogisticRegression

from benchmarks.tables import Contest, load
from benchmarks.timing import verdict
from ufate.frontier.dst import FairRules
from ufate.frontier.envelope import envelope
from ufate.frontier.scorecard import Scorecard, ScorecardSpec
from ufate.metrics.intervals import Floats
from ufate.posterior.crossfit import FitSettings, fit_posterior
from ufate.results.validation import resampled
from ufate.runtime import one_thread

ROWS = 20_000
FREE = ScorecardSpec(())
# What a validator would ask for: more schooling, work or capital income is never worse.
MONOTONE = {
    "adult-sex": ("education-num", "hours-per-week", "capital-gain", "capital-loss"),
    "census": (),  # its only number is age
    "income": ("SCHL", "WKHP"),
}
FAIRLEARN_SHARES = (1, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1)  # of the unconstrained gap
COMPARED_SHARES = np.linspace(0.5, 1, 11)


class Line(NamedTuple):
    """Through some classifiers' scores on the test rows."""

    gaps: Floats
    accuracies: Floats

    def at(self, gaps: Floats) -> Floats:
        return 100 * np.interp(gaps, self.gaps, self.accuracies)


def line_of(contest: Contest, rules: FairRules, decisions: Sequence[Floats]) -> Line:
    counts = [contest.counts(proba) for proba in decisions]
    gaps = [rules.path.notion.unfairness(each) for each in counts]
    return Line(*envelope(gaps, [each.accuracy for each in counts]))


def cards(rules: FairRules, spec: ScorecardSpec) -> list[Scorecard]:
    scorecards = rules.selector.scorecards(spec)
    return [scorecards.at(place, True, cautious=False).card for place in range(len(scorecards))]


def in_bands(along: Sequence[Scorecard], features: pd.DataFrame) -> Floats:
    """One-hot, with every band that any of these scorecards tells apart."""
    by_name: dict[str, list[np.ndarray]] = {}
    for card in along:
        for name, points in zip(card.names, card.points_of(features).T, strict=True):
            by_name.setdefault(name, []).append(points)
    codes = [np.unique(each, axis=1, return_inverse=True)[1] for each in by_name.values()]
    return hstack([csr_array(np.eye(each.max() + 1)[each]) for each in codes]).toarray()


def fairlearn(contest: Contest, x: Floats, x_test: Floats, gap: float) -> list[Floats]:
    y, s = (labels.codes[contest.train] for labels in (contest.task.y, contest.task.s))
    # Its bound is on each group's distance from the mean of all rows.
    furthest = 1 - np.bincount(s).min() / len(s)
    decisions = []
    for share in FAIRLEARN_SHARES:
        bound = DemographicParity(difference_bound=share * gap * furthest)
        model = ExponentiatedGradient(LogisticRegression(max_iter=300), bound)
        decisions.append(model.fit(x, y, sensitive_features=s)._pmf_predict(x_test))
    return decisions


def compare(name: str, contest: Contest) -> dict[str, float]:
    start = time.process_time()
    rules = contest.frontier(["dp"]).rules["dp"]
    free = cards(rules, FREE)
    seconds = time.process_time() - start
    monotone = cards(rules, ScorecardSpec(tuple((column, 1) for column in MONOTONE[name])))
    model = rules.posterior.model
    test = model.reader.of_arrays(contest.tables[1])
    posterior = model(test)
    dst = line_of(contest, rules, [rule.proba(posterior) for rule in rules.path.rules])
    ours = line_of(contest, rules, [card.proba(test) for card in free])
    bound = line_of(contest, rules, [card.proba(test) for card in monotone])

    x, x_test = np.split(in_bands(free, pd.concat([rules.path.task.features, test])), [ROWS])
    gap = rules.path.notion.unfairness(contest.counts(free[0].proba(test)))
    start = time.process_time()
    theirs = line_of(contest, rules, fairlearn(contest, x, x_test, gap))
    their_seconds = time.process_time() - start
    gaps = gap * COMPARED_SHARES
    return {
        **{
            f"lead {share:.2f}": lead
            for share, lead in zip(COMPARED_SHARES, ours.at(gaps) - theirs.at(gaps), strict=True)
        },
        "time / fairlearn's": seconds / their_seconds,
        "most under the DST": float(np.max(dst.at(gaps) - ours.at(gaps))),
        "cost of monotonicity": float(np.mean(ours.at(gaps) - bound.at(gaps))),
        "features": len(free[0].features),
    }


def agreement(contest: Contest) -> dict[str, float]:
    """On the test rows, of two fits to bootstrap samples that aim at half the gap."""
    path = contest.frontier(["dp"]).rules["dp"].path
    level = path.unconstrained.unfairness / 2
    decisions = []
    for seed in (0, 1):
        task = resampled(path.task, seed)
        posterior = fit_posterior(task, FitSettings(seed, n_jobs=1), ())
        rules = FairRules.fit(task, posterior, path.notion, path.utility)
        ensemble = rules.at(level, seed=0, deterministic=True, cautious=False)
        card = rules.scorecard(level, FREE, cautious=False)
        test = posterior.model.reader.of_arrays(contest.tables[1])
        decisions.append([each.predictor.proba(test)[:, 1] for each in (card, ensemble)])
    shares = 100 * np.mean(np.equal(decisions[0], decisions[1]), axis=1)
    return dict(zip(("scorecards", "ensembles"), shares, strict=True))


def main(adult: Path, income: Path, splits: int = 3) -> None:
    warnings.simplefilter("ignore")
    results: dict[str, dict[Any, float]] = {}
    agreements = pd.Series(dtype=float)
    for name, path in {"adult-sex": adult, "census": None, "income": income}.items():
        task = load(name, path, split=0)
        contests = [Contest.of(task, ROWS, split) for split in range(splits)]
        with one_thread():
            results[name] = pd.DataFrame(compare(name, each) for each in contests).mean().to_dict()
            if name == "adult-sex":
                agreements = pd.DataFrame(map(agreement, contests)).mean()
    table = pd.DataFrame(results)
    print(f"In points of accuracy, as the mean of {splits} splits\n{table.round(2).to_string()}")
    print(f"Decisions on which two resamples agree, in per cent\n{agreements.round(1).to_string()}")
    met = [
        verdict(
            "the most that we trail fairlearn", -table.filter(like="lead", axis=0).min().min(), 0
        ),
        verdict(
            "time / fairlearn's", max(each["time / fairlearn's"] for each in results.values()), 1
        ),
        verdict("under the DST on Adult", results["adult-sex"]["most under the DST"], 1),
        verdict("scorecards that disagree, in per cent", 100 - float(agreements.iloc[0]), 4),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
