"""Each family of the posterior, against a known truth and against the library that fitted it."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.synthetic import Mixture, Steps, draw_labels
from ufate.posterior.blend import Blend
from ufate.posterior.boosting import ClassBoosting, GroupBoosting
from ufate.posterior.encoding import RowEncoder
from ufate.posterior.forest import Forest
from ufate.posterior.learners import (
    ClassLinear,
    Fold,
    LabelledRows,
    Linear,
    Network,
    informative_columns,
)
from ufate.posterior.tree import Tree, best_first


class Boosting:
    """Its two factors together."""

    @staticmethod
    def fit(fold):
        def posterior(x):
            classes, groups = (each.fit(fold)(x) for each in (ClassBoosting, GroupBoosting))
            return classes.sum(axis=2, keepdims=True) * groups / groups.sum(axis=2, keepdims=True)

        return posterior


def fold_of(x, y, s):
    table, shape = pd.DataFrame(x), (y.max() + 1, s.max() + 1)
    rows = LabelledRows(RowEncoder.fit(table)(table), y, s, np.ones(len(y)), shape)
    return Fold(rows, np.arange(len(y)) % 5 == 0, 0)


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


def test_the_tree_is_pruned_to_the_steps_that_are_there():
    rng = np.random.default_rng(0)
    x = rng.random((4000, 3))
    y = (rng.random(4000) < np.where(x[:, 1] > 0.5, 0.9, 0.2)).astype(int)
    fold = fold_of(x, y, rng.integers(2, size=4000))
    found = Tree.fit(fold)(fold.rows.x).sum(axis=2)[:, 1]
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
    blend = Blend.fit([overconfident, useless], fold.rows, fold.rows.totals)
    assert max(blend.class_weights[1], blend.group_weights[1]) < 0.05
    assert divergence(truth, blend([overconfident, useless])) < divergence(truth, overconfident) / 3


@pytest.mark.parametrize(
    ("n_labels", "leaves", "least"), [(2, 32, 5), (3, 7, 5), (2, 4, 5000)], ids=str
)
def test_the_forest_gives_lightgbms_own_scores(n_labels, leaves, least):
    rng = np.random.default_rng(0)
    x = np.column_stack(
        [rng.integers(3, size=3000), rng.integers(150, size=3000), rng.normal(size=(3000, 2))]
    ).astype(np.float32)
    x[::3, 3] = 0
    effects = rng.normal(size=150)[x[:, 1].astype(int)] + (x[:, 0] == 1) * x[:, 2] + x[:, 3]
    settings = {"objective": "multiclass", "num_class": 3} if n_labels > 2 else {}
    settings |= {"num_leaves": leaves, "min_data_in_leaf": least, "min_data_per_group": 5}
    labels = effects.argsort().argsort() * n_labels // len(x)
    model = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1} | settings,
        lightgbm.Dataset(x, labels, categorical_feature=[0, 1]),
        20,
    )
    unseen = [[-1, -1, 0, 0], [3, 150, 1e9, -1e9], [40, 199, -1e9, 1e-36]]
    new = np.vstack([x, unseen], dtype=np.float32)
    expected = model.predict(new, raw_score=True).reshape(len(new), -1)
    np.testing.assert_allclose(Forest.of(model.model_to_string())(new), expected, atol=1e-12)


def test_a_category_gets_a_column_and_an_unseen_one_gets_none():
    table = pd.DataFrame({"job": list("abca"), "age": [1.0, 2, 3, 4], "town": list("xxyy")})
    encoder = RowEncoder.fit(table)
    found = encoder(table.assign(job=list("abcd"))).one_hot.toarray()
    expected = pd.get_dummies(table[["job", "town"]]).to_numpy(float)
    expected[3, 0] = 0
    np.testing.assert_array_equal(found[:, :5], expected)
    np.testing.assert_array_equal(found[:, 5:], encoder.tokens(table)[1])


def test_a_wide_table_keeps_the_columns_with_the_most_mutual_information():
    rng = np.random.default_rng(0)
    x, y, s = rng.integers(2, size=(800, 130)), *rng.integers(3, size=(2, 800))
    x[:, 7], x[:, 120] = y == 1, s == 2
    told = np.array([mutual_info_score(y, each) + mutual_info_score(s, each) for each in x.T])
    rows = fold_of(pd.DataFrame(x, columns=[f"{n:03}" for n in range(130)]), y, s).rows
    assert list(informative_columns(rows)) == sorted(told.argsort()[-100:])


@pytest.mark.parametrize(("common", "width"), [(10, 200), (300, 301), (1100, 1000)])
def test_many_categories_keep_their_codes_if_they_are_common(common, width):
    codes = np.r_[np.arange(common).repeat(30), common + np.arange(400)]
    table = pd.DataFrame({"job": codes}, dtype="category")
    assert len(np.unique(RowEncoder.fit(table)(table).ordinal)) == width
