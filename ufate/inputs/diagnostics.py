"""What a task's columns say of it: target leakage, proxies for the groups, and dependent rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ufate.inputs.kinds import IDENTIFIER
from ufate.inputs.split import stream, units
from ufate.inputs.target import Classes, Quantity
from ufate.inputs.task import IMAGE_COLUMN, Task
from ufate.inputs.values import holds_vectors
from ufate.metrics.labels import Codes
from ufate.notes import add_note

MAX_ROWS = 50_000  # a longer table is subsampled
MAX_COLUMNS = 300  # that are checked one by one
# A feature may leak the target if it alone removes this share of a constant prediction's errors.
LEAKAGE_THRESHOLD = 0.7  # honest features seldom remove over half
QUANTITY_THRESHOLD = 0.9  # an honest feature may well tell a quantity's upper half from its lower
REVEALING = 0.98  # a feature that predicts a sensitive column this well is that column
MAX_COPIES = 20  # a row that occurs more often is a common kind of person
MIN_KEYS = 30  # a column with fewer repeated values is a category
# A column is taken for a key if the class has this intraclass correlation within its values. An
# occupation has about 0.25, so the lower limit applies only to a column that is named like a key.
KEY_CORRELATION = 0.5
NAMED_KEY_CORRELATION = 0.1
MAX_GROUP_CHANGES = 0.2  # within a key's value, as a share of those by chance. People do age


def proxies(task: Task) -> pd.DataFrame:
    """How well each feature alone predicts each sensitive column, from 0 (chance) to 1."""
    names = [name if isinstance(name, tuple) else (name,) for name in task.s.names]
    rows = []
    for index, values in enumerate(zip(*names, strict=True)):  # each group's, in one column
        if len(set(values)) > 1:
            code_of_group = pd.factorize(pd.Series(values))[0]
            removed = _errors_removed(task, code_of_group[task.s.codes], balanced=True)
            rows += [(feature, share, index) for feature, share in removed.items()]
    table = pd.DataFrame(rows, columns=["feature", "tells", "sensitive_column"])
    return table.sort_values("tells", ascending=False, kind="stable", ignore_index=True)


def group_columns(proxy_scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of `proxies` whose feature is in effect the sensitive column itself."""
    return proxy_scores[proxy_scores["tells"] >= REVEALING]


def sensitive_features(task: Task, proxy_scores: pd.DataFrame) -> list[Any]:
    """Those that are a sensitive column by their role, or in effect."""
    revealing = {*task.sensitive_columns, *group_columns(proxy_scores)["feature"]}
    return [name for name in task.features.columns if name in revealing]


def sees_groups(task: Task, proxy_scores: pd.DataFrame) -> str:
    """Whether the features hold the sensitive columns: "yes", "in part", "no" or "not checked"."""
    seen = set(group_columns(proxy_scores)["sensitive_column"])
    seen |= {place for place, name in enumerate(task.sensitive_columns) if name in task.features}
    if not seen:
        n_checked = proxy_scores["feature"].nunique()
        return "no" if n_checked == task.features.shape[1] else "not checked"
    names = [name if isinstance(name, tuple) else (name,) for name in task.s.names]
    varied = {
        place for place, values in enumerate(zip(*names, strict=True)) if len(set(values)) > 1
    }
    return "yes" if varied <= seen else "in part"


def _checked_features(task: Task) -> pd.DataFrame:
    """Of a wide table, the columns with the fewest values, as a group's or an outcome's copy has.

    An image's one feature is only its place in an archive.
    """
    features = task.features
    if task.parser is None and list(features.columns) == [IMAGE_COLUMN]:
        return features[[]]
    if features.shape[1] <= MAX_COLUMNS:
        return features
    sample = features[:: 1 + len(features) // 1000]
    n_values = sample.nunique().sort_values(kind="stable")
    return features[n_values.index[n_values <= len(sample) / 4][:MAX_COLUMNS]]


def copies_as_clusters(task: Task) -> Codes | None:
    """If the table has copied rows, a cluster for each row and its copies.

    Different people with the same features often differ in outcome or group. Copies never do.
    """
    from sklearn.model_selection import KFold, cross_val_predict  # an audit does without them
    from sklearn.tree import DecisionTreeClassifier

    # A pattern is a distinct row of features.
    hashes = pd.util.hash_pandas_object(task.features, index=False).to_numpy()
    _, first_rows, pattern_of, sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    is_repeated = (sizes > 1) & (sizes <= MAX_COPIES)
    if is_repeated.sum() < 30:
        return None
    share = sizes[is_repeated].sum() / len(pattern_of)
    if share < 0.03:
        return None

    classes = task.target.coarse.codes
    first = first_rows[pattern_of]
    outcomes = task.target.values if isinstance(task.target, Quantity) else classes
    differs = outcomes != outcomes[first]
    # If some feature has many values, no two people are alike by chance, whatever their groups.
    if task.features.iloc[first_rows, :MAX_COLUMNS].nunique().max() < len(first_rows) / 2:
        differs |= task.s.codes != task.s.codes[first]
    n_differing = np.bincount(pattern_of, differs)
    disagreement = n_differing[is_repeated].sum() / (sizes[is_repeated] - 1).sum()

    # If they were different people, duplicates would differ about as often as a model errs on them.
    rows = first_rows[:: 1 + len(first_rows) // MAX_ROWS]
    features = task.features.iloc[rows, :MAX_COLUMNS]
    ranks = features.apply(lambda column: pd.factorize(column, sort=True)[0])
    tree = DecisionTreeClassifier(min_samples_leaf=10, random_state=0)
    folds = KFold(3, shuffle=True, random_state=0)
    is_wrong = cross_val_predict(tree, ranks.to_numpy(), classes[rows], cv=folds) != classes[rows]
    error_rate = is_wrong[is_repeated[pattern_of[rows]]].mean()
    if disagreement >= error_rate / 4 or share * (error_rate - disagreement) <= 0.01:
        return None

    add_note(
        f"{share:.0%} of the rows have a duplicate with the same features, and duplicates differ "
        "in class far too seldom to be different people. They are taken for copies, and kept on "
        "one side of every split. To say yourself which rows belong together, give clusters "
        "(--cluster)."
    )
    originals = np.where(is_repeated[pattern_of], first, np.arange(len(pattern_of)))
    return np.unique(originals, return_inverse=True)[1]


def check_independent(task: Task, tables: Iterable[pd.DataFrame]) -> None:
    """Refuses the task if a column of these tables shows that several rows are of one person.

    A model would recognise that person by their other features, and seem to have learnt something.
    """
    first_rows, _ = units(len(task), task.clusters)
    rows = stream(0, "keys").permutation(np.sort(first_rows))
    correlations = {}
    for table in tables:
        for name, column in table.items():
            if _may_be_key(column):
                values = column.loc[task.features.index].iloc[rows]
                if IDENTIFIER.fullmatch(str(name)) or _keeps_group(values, task.s.codes[rows]):
                    correlations[name] = _correlation_within(values, task.target.coarse.codes[rows])
    if any(correlations.values()):
        key = max(correlations, key=lambda name: correlations[name])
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


def _keeps_group(column: pd.Series, groups: Codes) -> bool:
    """A person's rows are nearly all in one group. Those of a job title or a town are not."""
    codes = pd.factorize(column.astype(str) if column.dtype == object else column)[0]
    order = np.argsort(codes, kind="stable")
    same_value = (np.diff(codes[order]) == 0) & (codes[order][1:] >= 0)
    if not same_value.any():
        return False
    changes_within = np.mean(np.diff(groups[order])[same_value] != 0)
    return bool(changes_within <= MAX_GROUP_CHANGES * np.mean(np.diff(groups) != 0))


def _correlation_within(column: pd.Series, classes: Codes) -> float:
    """The correlation of the class among rows with the same value, or 0 unless surely a key's."""
    is_known = column.notna().to_numpy()
    if column.dtype == object:
        column = column.astype(str)
    codes: Codes = pd.factorize(column, sort=True)[0][is_known]
    classes = classes[is_known]
    sizes = np.bincount(codes)
    if np.sum(sizes > 1) < MIN_KEYS or sizes[sizes > 1].sum() < len(codes) / 10:
        return 0

    # Whether the class changes from one row to the next, within a value and between values.
    order = np.argsort(codes, kind="stable")
    same_value = np.diff(codes[order]) == 0
    class_changes = np.diff(classes[order]) != 0
    within = class_changes[same_value]
    if IDENTIFIER.fullmatch(str(column.name)):
        between = np.diff(classes) != 0
        min_correlation = NAMED_KEY_CORRELATION
    else:
        # Neighbouring values of a quantity share their class too, and those of a key do not.
        between = class_changes[~same_value]
        min_correlation = KEY_CORRELATION

    gain = between.mean() - within.mean()
    noise = np.sqrt(between.var() / len(between) + within.var() / same_value.sum())
    if gain > max(4 * noise, min_correlation * between.mean()):
        return float(gain / between.mean())
    return 0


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
    """The share of a constant prediction's test errors that each feature alone removes."""
    from sklearn.tree import DecisionTreeClassifier

    subsample = slice(None, None, 1 + len(labels) // MAX_ROWS)
    test = task.rows("test")[subsample]
    labels = labels[subsample]
    if not test.any():
        test = stream(0, "diagnostics").random(len(test)) < 1 / 3
    train = ~test

    sizes = np.bincount(labels)
    if balanced:
        # Each class counts alike, but a tiny one would be all noise.
        class_weights = np.where(sizes >= 10, 1 / np.maximum(sizes, 1), 0)
    else:
        class_weights = np.ones(len(sizes))
    weights = class_weights[labels]
    if not (weights[test].any() and weights[train].any()):
        return {}

    constant = np.bincount(labels[train], weights[train]).argmax()
    constant_error = np.average(labels[test] != constant, weights=weights[test])
    if constant_error == 0:
        return {}

    removed = {}
    for name, column in _checked_features(task)[subsample].items():
        codes = pd.factorize(column, sort=True)[0]  # a missing value comes first
        if isinstance(column.dtype, pd.CategoricalDtype):
            # In the order of their mean label, categories can be cut like numbers.
            mean_labels = pd.Series(labels[train]).groupby(codes[train]).mean()
            codes = mean_labels.reindex(codes).to_numpy()
        tree = DecisionTreeClassifier(max_leaf_nodes=4 * len(sizes), random_state=0)
        tree.fit(codes[train, None], labels[train], weights[train])
        error = 1 - tree.score(codes[test, None], labels[test], weights[test])
        removed[name] = max(1 - error / constant_error, 0.0)
    return removed


def _warn_of_fitted_scores(task: Task) -> None:
    """On the rows that trained it, a model is right more often than its own probabilities say."""
    if not isinstance(task.target, Classes) or task.target.positive is None:
        return
    truth = task.target.values
    for name in task.spec.scores:
        proba = task.features[name].to_numpy(np.float64)
        if proba.min() < 0 or proba.max() > 1:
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
