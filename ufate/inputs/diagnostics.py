"""What a task's columns say of it: target leakage, proxies for the groups, and dependent rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ufate.inputs.features import IDENTIFIER
from ufate.inputs.split import stream, units
from ufate.inputs.target import Classes, Quantity
from ufate.inputs.task import Task
from ufate.inputs.values import holds_vectors
from ufate.metrics.labels import Codes
from ufate.notes import add_note

MAX_ROWS, MAX_COLUMNS = 50_000, 300  # a wider table is an embedding, whose columns mean nothing
LEAKAGE_THRESHOLD = 0.7  # of a constant's errors. Honest features seldom remove over half
QUANTITY_THRESHOLD = 0.9  # likewise, of a quantity's halves, which an honest feature may well split
REVEALING = 0.98  # a feature that predicts a sensitive column this well is that column
MAX_COPIES = 20  # a row that is there more often is a common kind of person
MIN_KEYS = 30  # a column with fewer repeated values is a category
# The intraclass correlation of the class, from which a column is taken for a key. An occupation has
# about 0.25, so only a column that is named as a key is held to less.
KEY_CORRELATION, NAMED_KEY_CORRELATION = 0.5, 0.1


def proxies(task: Task) -> pd.DataFrame:
    """How well each feature alone predicts each sensitive column, from 0 (chance) to 1."""
    names = [name if isinstance(name, tuple) else (name,) for name in task.s.names]
    rows = []
    for index, part in enumerate(zip(*names, strict=True)):
        if len(set(part)) > 1:
            codes = pd.factorize(pd.Series(part))[0][task.s.codes]
            rows += [(*each, index) for each in _errors_removed(task, codes, balanced=True).items()]
    table = pd.DataFrame(rows, columns=["feature", "tells", "sensitive_column"])
    return table.sort_values("tells", ascending=False, kind="stable", ignore_index=True)


def group_columns(proxy_scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of `proxies` whose feature is in effect the sensitive column itself."""
    return proxy_scores[proxy_scores["tells"] >= REVEALING]


def sees_groups(proxy_scores: pd.DataFrame) -> str:
    """yes, no, or in part: some of several sensitive columns."""
    seen = group_columns(proxy_scores)["sensitive_column"].nunique()
    if not seen:
        return "no"
    return "yes" if seen == proxy_scores["sensitive_column"].nunique() else "in part"


def copies_as_clusters(task: Task) -> Codes | None:
    """If the table has copied rows, a cluster for each row and its copies.

    Different people with the same features often differ in class. Copies of a row never do.
    """
    from sklearn.model_selection import KFold, cross_val_predict  # an audit does without them
    from sklearn.tree import DecisionTreeClassifier

    hashes = pd.util.hash_pandas_object(task.features, index=False).to_numpy()
    _, first, kind, times = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    repeated = (times > 1) & (times <= MAX_COPIES)
    if repeated.sum() < 30 or (share := times[repeated].sum() / len(kind)) < 0.03:
        return None
    differing = np.bincount(kind, task.target.coarse.codes != task.target.coarse.codes[first][kind])
    among_duplicates = differing[repeated].sum() / (times[repeated] - 1).sum()
    # If they were different people, duplicates would differ about as often as a model errs on them.
    rows = first[:: 1 + len(first) // MAX_ROWS]
    x = task.features.iloc[rows, :MAX_COLUMNS].apply(lambda own: pd.factorize(own, sort=True)[0])
    tree = DecisionTreeClassifier(min_samples_leaf=10, random_state=0)
    folds = KFold(3, shuffle=True, random_state=0)
    predicted = cross_val_predict(tree, x.to_numpy(), task.target.coarse.codes[rows], cv=folds)
    errors = (predicted != task.target.coarse.codes[rows])[repeated[kind[rows]]].mean()
    if among_duplicates >= errors / 4 or share * (errors - among_duplicates) <= 0.01:
        return None
    add_note(
        f"{share:.0%} of the rows have a duplicate with the same features, and duplicates differ "
        "in class far too seldom to be different people. They are taken for copies, and kept on "
        "one side of every split. To say yourself which rows belong together, give clusters "
        "(--cluster)."
    )
    originals = np.where(repeated[kind], first[kind], np.arange(len(kind)))
    return np.unique(originals, return_inverse=True)[1]


def check_independent(task: Task, tables: Iterable[pd.DataFrame]) -> None:
    """Refuses rows that a column of these tables shows to be of one person, or the like.

    A model would recognise that person by their other features, and seem to have learnt something.
    """
    rows = np.sort(units(len(task), task.clusters)[0])
    rows, found = stream(0, "keys").permutation(rows), {}
    for name, column in (each for table in tables for each in table.items()):
        if _may_be_key(column):
            own = column.loc[task.features.index].iloc[rows]
            found[name] = _correlation_within(own, task.target.coarse.codes[rows])
    if found and found[key := max(found, key=found.__getitem__)]:
        raise ValueError(
            f"Rows with the same {key!r} share their class far beyond chance, as one person's rows "
            f"do. If {key!r} names a person or the like, give --cluster {key} (clusters=), which "
            "keeps each one's rows on one side of every split; excluding it is not enough. If it "
            f"is a real feature, give --categorical {key} (in Python, the dtype category)."
        )


def _may_be_key(column: pd.Series) -> bool:
    if column.dtype.kind == "f":
        return bool((column[:100].dropna() % 1 == 0).all())
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    return column.dtype.kind in "iuO" and not (declared or holds_vectors(column))


def _correlation_within(column: pd.Series, classes: Codes) -> float:
    """Of the class, among rows with the same value. It is 0 unless it is surely that of a key."""
    codes: Codes = pd.factorize(
        column.astype(str) if column.dtype == object else column, sort=True
    )[0]
    codes, classes = (each[column.notna().to_numpy()] for each in (codes, classes))
    sizes = np.bincount(codes)
    if np.sum(sizes > 1) < MIN_KEYS or sizes[sizes > 1].sum() < len(codes) / 10:
        return 0
    order = np.argsort(codes, kind="stable")
    same, differ = np.diff(codes[order]) == 0, np.diff(classes[order]) != 0
    # Neighbouring values of a quantity share their class too, and those of a key do not.
    apart, least = differ[~same], KEY_CORRELATION
    if IDENTIFIER.fullmatch(str(column.name)):
        apart, least = np.diff(classes) != 0, NAMED_KEY_CORRELATION
    gain = apart.mean() - differ[same].mean()
    noise = np.sqrt(apart.var() / len(apart) + differ[same].var() / same.sum())
    return float(gain / apart.mean()) if gain > max(4 * noise, least * apart.mean()) else 0


def warn_of_leakage(task: Task) -> None:
    threshold = QUANTITY_THRESHOLD if isinstance(task.target, Quantity) else LEAKAGE_THRESHOLD
    for name, share in _errors_removed(task, task.target.coarse.codes, balanced=False).items():
        if share >= threshold and task.features.shape[1] > 1:
            add_note(
                f"The feature {name!r} may leak the target: alone, by its value or by being "
                f"present, it removes {share:.0%} of a constant's errors. If a model could not "
                "know it in time, exclude it (--exclude)."
            )
    _warn_of_fitted_scores(task)


def _errors_removed(task: Task, labels: Codes, *, balanced: bool) -> dict[Any, float]:
    """By each feature alone, as a share of a constant's errors on the test rows."""
    from sklearn.tree import DecisionTreeClassifier

    every = slice(None, None, 1 + len(labels) // MAX_ROWS)
    test, labels, found = task.rows("test")[every], labels[every], {}
    if not test.any():
        test = stream(0, "diagnostics").random(len(test)) < 1 / 3
    sizes = np.bincount(labels)
    # Each class counts alike if balanced, but a tiny one would be all noise.
    weights = ((sizes >= 10) / np.maximum(sizes, 1) if balanced else np.ones(len(sizes)))[labels]
    if task.features.shape[1] > MAX_COLUMNS or not (weights[test].any() and weights[~test].any()):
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
    """On the rows that trained it, a model is right more often than its own probabilities say."""
    if not isinstance(task.target, Classes) or task.target.positive is None:
        return
    truth = task.target.values
    for name in task.spec.scores:
        if (proba := task.features[name].to_numpy(np.float64)).min() < 0 or proba.max() > 1:
            continue
        # Spiegelhalter's test, on the Brier score.
        excess = np.sum((truth - proba) * (1 - 2 * proba))
        noise = np.sqrt(np.sum((1 - 2 * proba) ** 2 * proba * (1 - proba)))
        if -excess > max(4 * noise, 0.1 * np.sum(proba * (1 - proba))):
            add_note(
                f"The scores {name!r} are right more often than their probabilities say, as those "
                "of a model are on the rows that fitted it. If so, the curves are too high: "
                "give scores from a model that never saw these rows."
            )
