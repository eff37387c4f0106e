"""What a task's own columns say of it: leaks, stand-ins for the groups, and repeated rows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ufate.core.labels import Codes
from ufate.core.task import Task

MOST_ROWS, MOST_COLUMNS = 50_000, 300  # a wider table is an embedding, whose columns mean nothing
GIVEAWAY = 0.7  # of a constant's errors. Honest features seldom remove over half
MOST_COPIES = 20  # a row that is there more often is a common kind of person


def warn_of_doubtful_data(task: Task) -> None:
    _warn_of_giveaways(task)
    _warn_of_fitted_scores(task)
    if task.clusters is None:
        _warn_of_copies(task)


def proxies(task: Task) -> pd.DataFrame:
    """How well each feature alone tells each sensitive column: 0 is chance, and 1 is certainty."""
    names = [name if isinstance(name, tuple) else (name,) for name in task.s.names]
    rows = []
    for index, part in enumerate(zip(*names, strict=True)):
        if len(set(part)) > 1:
            codes = pd.factorize(pd.Series(part))[0][task.s.codes]
            rows += [(*each, index) for each in _errors_removed(task, codes, balanced=True).items()]
    table = pd.DataFrame(rows, columns=["feature", "tells", "sensitive_column"])
    return table.sort_values("tells", ascending=False, kind="stable", ignore_index=True)


def _warn_of_giveaways(task: Task) -> None:
    for name, share in _errors_removed(task, task.y.codes, balanced=False).items():
        if share >= GIVEAWAY and task.features.shape[1] > 1:
            warnings.warn(
                f"The feature {name!r} may give the target away: alone, by its value or by being "
                f"present, it removes {share:.0%} of a constant's errors. If a model could not "
                "know it in time, exclude it (--exclude).",
                stacklevel=3,
            )


def _errors_removed(task: Task, labels: Codes, *, balanced: bool) -> dict[Any, float]:
    """By each feature alone, as a share of a constant's errors on the test rows."""
    from sklearn.tree import DecisionTreeClassifier  # slow to import

    every = slice(None, None, 1 + len(labels) // MOST_ROWS)
    test, labels, found = task.rows("test")[every], labels[every], {}
    sizes = np.bincount(labels)
    # Each class counts alike if balanced, but a tiny one would be all noise.
    weights = ((sizes >= 10) / np.maximum(sizes, 1) if balanced else np.ones(len(sizes)))[labels]
    if task.features.shape[1] > MOST_COLUMNS or not (weights[test].any() and weights[~test].any()):
        return {}
    constant = np.bincount(labels[~test], weights[~test]).argmax()
    guessing = np.average(labels[test] != constant, weights=weights[test])
    for name, column in task.features[every].items() if guessing else ():
        codes = pd.factorize(column, sort=True)[0]  # a missing value comes first
        if isinstance(column.dtype, pd.CategoricalDtype):
            # In the order of their mean label, categories can be cut like numbers.
            codes = pd.Series(labels[~test]).groupby(codes[~test]).mean().reindex(codes).to_numpy()
        tree = DecisionTreeClassifier(max_leaf_nodes=4 * len(sizes), random_state=0)
        tree.fit(codes[~test, None], labels[~test], weights[~test])
        errors = 1 - tree.score(codes[test, None], labels[test], weights[test])
        found[name] = max(1 - errors / guessing, 0.0)
    return found


def _warn_of_fitted_scores(task: Task) -> None:
    """On the rows that trained it, a model is right more often than its own chances say."""
    if task.positive is None:
        return
    truth = task.y.codes == task.positive
    for name in task.source.get("scores", []):
        if (chances := task.features[name].to_numpy(np.float64)).min() < 0 or chances.max() > 1:
            continue
        # Spiegelhalter's test, on the Brier score.
        excess = np.sum((truth - chances) * (1 - 2 * chances))
        noise = np.sqrt(np.sum((1 - 2 * chances) ** 2 * chances * (1 - chances)))
        if -excess > max(4 * noise, 0.1 * np.sum(chances * (1 - chances))):
            warnings.warn(
                f"The scores {name!r} are right more often than their own chances say, as those of "
                "a model are on the rows that it was fitted to. If so, the curves are too high: "
                "give scores from a model that never saw these rows.",
                stacklevel=3,
            )


def _warn_of_copies(task: Task) -> None:
    """Different people with the same features often differ in class. Copies of a row never do."""
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    hashes = pd.util.hash_pandas_object(task.features, index=False).to_numpy()
    _, first, kind, times = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    repeated = (times > 1) & (times <= MOST_COPIES)
    if repeated.sum() < 30 or (share := times[repeated].sum() / len(kind)) < 0.03:
        return
    differing = np.bincount(kind, task.y.codes != task.y.codes[first][kind])
    among_twins = differing[repeated].sum() / (times[repeated] - 1).sum()
    # If they were different people, twins would differ about as often as a model errs on them.
    rows = first[:: 1 + len(first) // MOST_ROWS]
    x = task.features.iloc[rows, :MOST_COLUMNS].apply(lambda own: pd.factorize(own, sort=True)[0])
    tree = DecisionTreeClassifier(min_samples_leaf=10, random_state=0)
    folds = KFold(3, shuffle=True, random_state=0)
    wrong = (
        cross_val_predict(tree, x.to_numpy(), task.y.codes[rows], cv=folds) != task.y.codes[rows]
    )
    errors = wrong[repeated[kind[rows]]].mean()
    if among_twins < errors / 4 and share * (errors - among_twins) > 0.01:
        warnings.warn(
            f"{share:.0%} of the rows have a twin with the same features, and twins differ in "
            "class far too seldom to be different people. Copies on both sides of the split make "
            "every curve too high. Remove them, or name the column that says which rows belong "
            "together (--cluster).",
            stacklevel=3,
        )
