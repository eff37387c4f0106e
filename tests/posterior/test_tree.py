import numpy as np
from sklearn.tree import DecisionTreeClassifier

from tests.support.learners import fold_of
from ufate.posterior.tree import Tree, best_first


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
