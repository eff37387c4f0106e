import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.synthetic import Mixture, Steps
from tests.support.learners import divergence, fold_of, world
from ufate.posterior.boosting import ClassBoosting, GroupBoosting
from ufate.posterior.encoding import RowEncoder
from ufate.posterior.learners import ClassLinear, Linear, Network, informative_columns
from ufate.posterior.tree import Tree


class Boosting:
    """Its two factors together."""

    @staticmethod
    def fit(fold):
        def posterior(x):
            classes, groups = (each.fit(fold)(x) for each in (ClassBoosting, GroupBoosting))
            return classes.sum(axis=2, keepdims=True) * groups / groups.sum(axis=2, keepdims=True)

        return posterior


@pytest.mark.parametrize(
    ("family", "kind", "left"),
    [
        (Linear, Mixture, 0.03),
        (Network, Mixture, 0.05),
        (Boosting, Steps, 0.25),
        (Tree, Steps, 0.15),
    ],
)
def test_each_family_learns_the_kind_of_task_that_it_is_there_for(family, kind, left):
    truth, fold = world(kind)
    found = family.fit(fold)(fold.rows.x)
    assert found.sum(axis=(1, 2)) == pytest.approx(1, abs=1e-4)
    assert divergence(truth, found) < left * divergence(truth, truth.mean(axis=0))


@pytest.mark.parametrize("family", [Linear, Tree, Boosting, Network])
def test_each_family_takes_categories_and_a_cell_that_it_never_saw(family):
    rng = np.random.default_rng(0)
    job = rng.choice(list("abcdef"), 1500)
    y = np.isin(job, ["a", "d"]).astype(int)
    s = np.where(y, rng.integers(2, size=1500), rng.integers(3, size=1500))
    fold = fold_of({"job": job}, y, s)
    found = family.fit(fold)(fold.rows.x)
    assert (found.sum(axis=2).argmax(axis=1) == y).all()
    assert 0 < found[:, 1, 2].max() < 0.05


@pytest.mark.parametrize("cells", [2, 6])
def test_the_stored_linear_model_is_scikit_learns(cells):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    labels = (2 * x[:, 0] + rng.normal(size=600)).argsort().argsort() * cells // 600
    fold = fold_of(x, labels % 2, labels // 2)
    fitted = fold.rows.x.one_hot
    model = LogisticRegression(C=3 / fitted.var(axis=0).sum()).fit(fitted, fold.rows.cells)
    found = Linear.fit(fold)(fold.rows.x).reshape(600, -1)
    np.testing.assert_allclose(found, model.predict_proba(fold.rows.x.one_hot), atol=2e-3)


def test_sparse_activations_do_not_crowd_out_an_embeddings_other_columns():
    rng = np.random.default_rng(0)
    y, s = rng.integers(2, size=(2, 4400))
    sparse = rng.normal(0, 0.01, (4400, 150)) + (rng.random((4400, 150)) < 0.3)
    x = np.c_[rng.normal(size=(4400, 50)) + 0.3 * y[:, None], sparse]
    fold, new = fold_of(x[:400], y[:400], s[:400]), pd.DataFrame(x[400:])
    found = ClassLinear.fit(fold)(RowEncoder.fit(pd.DataFrame(x[:400]))(new)).sum(axis=2)
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.03)).fit(x[:400], y[:400])
    assert np.mean(found.argmax(axis=1) == y[400:]) > probe.score(x[400:], y[400:]) - 0.01


def test_a_wide_table_keeps_the_columns_with_the_most_mutual_information():
    rng = np.random.default_rng(0)
    x, y, s = rng.integers(2, size=(800, 130)), *rng.integers(3, size=(2, 800))
    x[:, 7], x[:, 120] = y == 1, s == 2
    told = np.array([mutual_info_score(y, each) + mutual_info_score(s, each) for each in x.T])
    rows = fold_of(pd.DataFrame(x, columns=[f"{n:03}" for n in range(130)]), y, s).rows
    assert list(informative_columns(rows)) == sorted(told.argsort()[-100:])
