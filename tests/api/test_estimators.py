import pickle
from unittest import SkipTest

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import brier_score_loss, make_scorer, roc_auc_score
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import ufate
from benchmarks.regression import World
from tests.support.notes import groups_left_out, may_leak, nearly_constant, only_aims
from tests.support.quantities import widest_gap
from tests.support.synthetic import known_rows
from tests.support.tables import N_PAID, payroll
from ufate.posterior.learners import Linear


@pytest.mark.usefixtures("quick_learners")
def test_a_classifier_holds_no_row(monkeypatch):
    monkeypatch.setattr("ufate.posterior.crossfit.LEARNERS", {"Linear": Linear})  # of a fixed size
    sizes = []
    for n in (2000, 20_000):
        rng = np.random.default_rng(0)
        x, s = rng.normal(size=(n, 3)), rng.integers(2, size=n)
        model = ufate.FairClassifier("dp", 0.2).fit(x, x[:, 0] + s > 0, sensitive_features=s)
        stored = pickle.dumps(model)
        assert x[100:110, 1].tobytes() not in stored
        assert list(pickle.loads(stored).predict(x)) == list(model.predict(x))
        sizes.append(len(stored))
    assert sizes[1] < 1.1 * sizes[0]


@pytest.mark.usefixtures("quick_learners")
@pytest.mark.parametrize(
    "kind",
    [
        sparse.csr_matrix,
        lambda x: pd.DataFrame(x, columns=[10, 20, 30]),
        lambda x: dict(zip("abc", x.T, strict=True)),
        lambda x: pl.DataFrame(x, schema=list("abc")),
        lambda x: pd.DataFrame({"embedding": list(x)}),
    ],
    ids=["sparse", "numbered", "dict", "polars", "lists"],
)
def test_the_estimator_takes_any_table(kind):
    rng = np.random.default_rng(0)
    x, s = rng.normal(size=(N_PAID, 3)).astype(np.float32), rng.integers(2, size=N_PAID)
    y, model = x[:, 0] > x[:, 2], ufate.FairClassifier("dp", 0.5)
    expected = model.fit(x, y, sensitive_features=s).predict(x)
    assert list(model.predict(pd.DataFrame(x).iloc[:, ::-1])) == list(expected)
    assert list(model.fit(kind(x), y, sensitive_features=s).predict(kind(x))) == list(expected)


@pytest.mark.usefixtures("quick_learners")
@groups_left_out
def test_the_estimator_takes_scores_and_is_scored_by_its_own_utility():
    x, y, s = payroll()
    payoffs, scores = {("yes", "yes"): 1, ("no", "yes"): -5}, expit((x["pay"] - 5700) / 500)
    model = ufate.FairClassifier("dp", 0.5, utility=payoffs)
    chosen = model.fit(None, y, sensitive_features=s, scores=scores).predict(None, scores=scores)
    profit = np.mean((chosen == "yes") * np.where(y == "yes", 1, -5))
    assert model.score(None, y, scores=scores) == pytest.approx(profit)
    assert profit > 0.15


@only_aims
def test_the_estimator_works_with_clone_pipelines_scorers_and_routing():
    x, _, y, s = known_rows(rows=1200)
    model = clone(ufate.FairClassifier(notion="dp", max_unfairness=0.05, cautious=False))
    with sklearn.config_context(enable_metadata_routing=True):
        gap = make_scorer(ufate.unfairness, notion="dp").set_score_request(sensitive_features=True)
        pipeline = make_pipeline(StandardScaler(), model)
        scoring = {"gap": gap, "right": "accuracy"}
        found = cross_validate(
            pipeline, x, y, scoring=scoring, cv=2, params={"sensitive_features": s}
        )
    assert found["test_gap"].mean() < ufate.unfairness(y, y, sensitive_features=s, notion="dp") / 2
    assert found["test_right"].mean() > max(y.mean(), 1 - y.mean()) + 0.03


class WithGroups(ufate.FairClassifier):
    """The checks know of no groups, and some have too few rows to cross-fit."""

    def fit(self, X, y):
        if y is None or len(np.asarray(y)) != (X if sparse.issparse(X) else np.asarray(X)).shape[0]:
            return super().fit(X, y, sensitive_features=np.arange(2))
        n = len(np.asarray(y))
        rows = np.resize(np.arange(n), max(n, 60) if n > 1 else n)
        if sparse.issparse(X):
            X = X.tocsr()[rows].asformat(X.format)
        else:
            X = X.iloc[rows] if hasattr(X, "iloc") else np.asarray(X)[rows]
        return super().fit(X, np.asarray(y)[rows], sensitive_features=np.arange(len(rows)) // 3 % 2)


@pytest.mark.slow
@may_leak
@nearly_constant
def test_scikit_learns_estimator_checks(monkeypatch):
    monkeypatch.setattr("ufate.posterior.crossfit.LEARNERS", {"Linear": Linear})  # for speed
    failed = {}
    for estimator, check in estimator_checks_generator(WithGroups(max_unfairness=1)):
        try:
            check(estimator)
        except SkipTest:
            continue
        except Exception as error:
            failed[check.func.__name__] = repr(error)[:300]
    assert not failed, "\n".join(map(str, failed.items()))


WORLD = World(2, sees_groups=True)


def test_the_regressor_keeps_its_tolerance_near_the_true_optimum_and_travels_alone(tmp_path):
    x, y, s = WORLD.draw(4000, seed=0)
    model = clone(ufate.FairRegressor(max_unfairness=0.2)).fit(x, y, sensitive_features=s)
    error, gap = WORLD.scores_of(model.classifier_, 60_000)
    assert 0.13 < gap <= 0.2
    assert 0 < error - WORLD.optimum(gap)[0] < 0.03 * y.var()
    assert model.estimate_.rmse_low < error**0.5 < model.estimate_.rmse_high
    assert model.score(x, y) == pytest.approx(1 - error / y.var(), abs=0.03)
    model.save(tmp_path / "model.safetensors")
    loaded = ufate.load_classifier(tmp_path / "model.safetensors")
    assert (loaded.predict(x) == model.predict(x)).all()
    assert loaded.predict(x[7:8]) == model.predict(x)[7]


def test_a_score_for_two_classes_is_fair_at_every_cut_off_whichever_label_comes_first():
    rng = np.random.default_rng(0)
    s, skill = rng.integers(2, size=40_000), rng.normal(size=40_000)
    x, repaid = np.c_[skill + s, s], rng.random(40_000) < expit(2 * (skill + s) - 1)
    model = ufate.FairRegressor(max_unfairness=0.15, pos_label="kept")
    model.fit(x[:3000], np.where(repaid, "kept", "lost")[:3000], sensitive_features=s[:3000])
    scores = model.predict(x[3000:])
    assert 0 <= scores.min() < scores.max() <= 1
    assert widest_gap(scores, s[3000:]) <= 0.15
    assert roc_auc_score(repaid[3000:], scores) == pytest.approx(model.estimate_.auc, abs=0.02)
    assert model.estimate_.auc > 0.8
    explained = 1 - brier_score_loss(repaid[3000:], scores) / repaid[3000:].var()
    assert model.score(x[3000:], np.where(repaid, "kept", "lost")[3000:]) == pytest.approx(
        explained
    )
