"""Each family of the posterior, against a known truth and against the library that fitted it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from benchmarks.synthetic import Mixture, Steps, draw_labels
from ufate.core.split import assign_folds
from ufate.core.task import Task
from ufate.limits.posterior.blend import Blend
from ufate.limits.posterior.family import Fold, Linear, Network
from ufate.limits.posterior.model import Posterior, RowCoder
from ufate.limits.posterior.trees import Boosting, Tree, best_first


def fold_of(x, y, s):
    table, stop = pd.DataFrame(x), np.arange(len(y)) % 5 == 0
    return Fold(
        RowCoder.fit(table)(table),
        y,
        s,
        np.ones(len(y)),
        (y.max() + 1, s.max() + 1),
        ~stop,
        stop,
        0,
    )


def world(kind, rows=8000):
    rng = np.random.default_rng(1)
    x = (known := kind.random(2, 3, rng)).sample(rows, rng)
    return known.posterior(x), fold_of(x, *draw_labels(known.posterior(x), rng))


def divergence(truth, found):
    return rel_entr(truth, found).sum(axis=(1, 2)).mean()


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
    found = family.fit(fold)(fold.x)
    assert found.sum(axis=(1, 2)) == pytest.approx(1, abs=1e-4)
    assert divergence(truth, found) < left * divergence(truth, truth.mean(axis=0))


@pytest.mark.parametrize("family", [Linear, Tree, Boosting, Network])
def test_each_family_takes_categories_and_a_cell_that_it_never_saw(family):
    rng = np.random.default_rng(0)
    job = rng.choice(list("abcdef"), 1500)
    y = np.isin(job, ["a", "d"]).astype(int)
    s = np.where(y, rng.integers(2, size=1500), rng.integers(3, size=1500))
    fold = fold_of({"job": job}, y, s)
    found = family.fit(fold)(fold.x)
    assert (found.sum(axis=2).argmax(axis=1) == y).all()
    assert 0 < found[:, 1, 2].max() < 0.05


@pytest.mark.parametrize("cells", [2, 6])
def test_the_stored_linear_model_is_scikit_learns(cells):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    labels = (2 * x[:, 0] + rng.normal(size=600)).argsort().argsort() * cells // 600
    fold = fold_of(x, labels % 2, labels // 2)
    fitted = fold.x.one_hot[fold.fit]
    model = LogisticRegression(C=3 / fitted.var(axis=0).sum()).fit(fitted, fold.cells[fold.fit])
    found = Linear.fit(fold)(fold.x).reshape(600, -1)
    np.testing.assert_allclose(found, model.predict_proba(fold.x.one_hot), atol=2e-3)


def test_the_tree_is_pruned_to_the_steps_that_are_there():
    rng = np.random.default_rng(0)
    x = rng.random((4000, 3))
    y = (rng.random(4000) < np.where(x[:, 1] > 0.5, 0.9, 0.2)).astype(int)
    fold = fold_of(x, y, rng.integers(2, size=4000))
    found = Tree.fit(fold)(fold.x).sum(axis=2)[:, 1]
    assert len(np.unique(found)) <= 4
    assert np.mean(np.abs(found - np.where(x[:, 1] > 0.5, 0.9, 0.2)) < 0.03) > 0.98


def test_the_order_of_splits_is_that_of_growth_however_the_nodes_are_numbered():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 4))
    y = rng.normal(x[:, 0] * x[:, 1] + x[:, 2]) > 0

    def thresholds(leaves, shuffled=False):
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(x, y).tree_
        old = (
            np.r_[0, 1 + rng.permutation(tree.node_count - 1)]
            if shuffled
            else np.arange(tree.node_count)
        )
        children = np.column_stack([tree.children_left, tree.children_right])[old]
        children = np.where(children < 0, -1, old.argsort()[children])
        order = best_first(children, (tree.impurity * tree.weighted_n_node_samples)[old])
        return tree.threshold[old][order]

    for leaves in (2, 5, 9):
        assert set(thresholds(30, shuffled=True)[: leaves - 1]) == set(thresholds(leaves))


def test_the_blend_calibrates_a_good_family_and_ignores_a_useless_one():
    truth, fold = world(Mixture)
    overconfident = softmax(2 * np.log(truth), axis=(1, 2))
    useless = np.random.default_rng(0).permutation(truth)
    blend = Blend.fit([overconfident, useless], fold.y, fold.s, fold.weights)
    assert max(blend.class_weights[1], blend.group_weights[1]) < 0.05
    assert divergence(truth, blend([overconfident, useless])) < divergence(truth, overconfident) / 3


def test_a_folds_models_are_neither_fitted_to_the_rows_that_they_predict_nor_stopped_by_them():
    rng = np.random.default_rng(0)
    x = (known := Steps.random(2, 2, rng)).sample(800, rng)
    y, s = draw_labels(known.posterior(x), rng)
    first = Posterior.fit(Task.of(x, y, s), seed=0, n_jobs=1)
    # Shuffling the features among one fold's rows keeps the folds, and each column's scale.
    predicted = assign_folds(y, s, 5, 0) == 0
    other = x.copy()
    other[predicted] = rng.permutation(x[predicted])
    second = Posterior.fit(Task.of(other, y, s), seed=0, n_jobs=1)
    rows = first.coder(pd.DataFrame(x))
    for name, model in first.folds[0].items():
        np.testing.assert_array_equal(model(rows), second.folds[0][name](rows))
    assert not np.allclose(first.folds[1]["Linear"](rows), second.folds[1]["Linear"](rows))


def test_weights_shape_the_posterior_as_repeated_rows_would():
    rng = np.random.default_rng(0)
    x, y, s = rng.integers(2, size=(3, 3000))
    weights = np.where((x == 1) & (y == 1), 4, 1)
    found = Posterior.fit(Task.of(x, y, s, sample_weight=weights), seed=0, n_jobs=1).rows
    assert [found[x == each, 1].sum(axis=1).mean() for each in (0, 1)] == pytest.approx(
        [0.5, 0.8], abs=0.03
    )


def test_the_order_of_the_columns_changes_nothing():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"b": rng.normal(size=300), "job": rng.choice(["x", "y"], 300)})
    table["a"] = rng.normal(size=300)
    y, s = table["a"] + rng.normal(size=300) > 0, table["b"] + rng.normal(size=300) > 0
    one, other = (
        Posterior.fit(Task.of(x, y, s), seed=0, n_jobs=1).rows for x in (table, table.iloc[:, ::-1])
    )
    assert np.array_equal(one, other)
