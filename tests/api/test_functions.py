import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.commands import command
from tests.support.notes import groups_left_out, label_like_missing, may_leak, unseen_values
from tests.support.stored import LOANS, S, Y
from tests.support.synthetic import curves_of, known_rows, mixture_rows, random_case
from tests.support.tables import payroll
from ufate.inputs.arrays import task_of_arrays


@pytest.mark.parametrize(
    ("names", "pos_label"),
    [
        ([False, True], None),
        ([-1, 1], None),
        (["No", "Yes"], None),
        ([0.0, 1.0], None),
        ([2, 1], 1),
        (["b", "a"], "a"),
        (["x", 7], 7),
    ],
)
@pytest.mark.parametrize("container", [list, pd.Series, pd.DataFrame, pd.Categorical])
@label_like_missing
def test_labels_of_any_type_and_container(names, pos_label, container):
    y, predicted, s = random_case(0)
    expected = ufate.unfairness(y, predicted, sensitive_features=s, notion="eo")
    y, predicted = (container([names[code] for code in codes]) for codes in (y, predicted))
    groups = container([["None", "NA", *"abcde"][group] for group in s])
    ours = ufate.unfairness(
        y, predicted, sensitive_features=groups, notion="eo", pos_label=pos_label
    )
    assert ours == pytest.approx(expected)


def test_boolean_predictions_match_integer_labels():
    y, predicted, s = random_case(1)
    values = {
        ufate.unfairness(y, p, sensitive_features=s, notion="eo")
        for p in (predicted, predicted > 0)
    }
    assert len(values) == 1


def test_a_group_without_rows_in_a_stratum_is_left_out_and_named():
    y, predicted, s = [1, 1, 1, 1, 0, 0], [1, 1, 1, 0, 0, 0], list("aabbcc")
    with pytest.warns(UserWarning, match="'c' have under 30 rows in a class"):
        assert ufate.unfairness(y, predicted, sensitive_features=s, notion="eo") == 0.5
    with pytest.warns(UserWarning, match="'c' have .* left out of the gap there"):
        assert ufate.unfairness(y, predicted, sensitive_features=s, notion="eoo") == 0.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_true": [1, 1, 1, 1]}, "only one class"),
        ({"sensitive_features": list("aaaa")}, "only one group"),
        ({"y_true": [0, 1, None, 1]}, "target column .* is missing in 1 of 4"),
        ({"y_pred": [0, 1, np.nan, 1]}, "'y_pred' is missing"),
        ({"sensitive_features": ["a", np.nan, "b", "b"]}, "'sensitive_features' is missing"),
        ({"sensitive_features": {"p": [0, 0, 1, 1], "q": [0, pd.NA, 0, 1]}}, "is missing"),
        ({"sensitive_features": [0.1, 0.2, 0.3, 0.4]}, "continuous"),
        ({"y_pred": [0, 1, 1]}, "y has 4 rows, y_pred has 3"),
        ({"y_pred": [0.1, 0.9, 0.4, 0.6]}, "scores"),
        ({"y_pred": np.full((4, 2), 0.5)}, "2 columns"),
        ({"y_pred": [0, 1, 2, 1]}, "holds 2, but the target has only 0, 1"),
        ({"y_pred": ["a", "b", "a", "b"]}, "holds 'a', 'b', but"),
        ({"y_pred": []}, "empty"),
        ({"y_pred": 1}, "must be an array"),
        ({"y_true": [1, 2, 1, 2], "y_pred": [1, 2, 2, 2]}, "needs a positive class"),
        ({"y_true": [0, 1, 2, 1]}, "needs a positive class"),
        ({"pos_label": "yes"}, "not among the classes"),
        ({"sensitive_features": list("abab")}, "undefined"),
        ({"notion": "EO"}, "Did you mean 'eo'"),
        ({"gap": "range"}, "gap must be one of"),
        ({"utility": "nonsense"}, "utility must be one of"),
    ],
)
def test_bad_input_to_unfairness_is_named(change, message):
    good = {
        "y_true": [0, 1, 0, 1],
        "y_pred": [0, 1, 1, 1],
        "sensitive_features": list("aabb"),
        "notion": "eo",
    }
    with pytest.raises(ValueError, match=message):
        ufate.unfairness(**good | change)


def test_inputs_in_different_orders_are_refused():
    y, predicted, s = map(pd.Series, random_case(0))
    with pytest.raises(ValueError, match="different orders"):
        ufate.unfairness(y, predicted.sort_values(), sensitive_features=s, notion="dp")


def test_an_identifier_is_not_a_group():
    y, predicted, _ = random_case(0)
    with pytest.raises(ValueError, match="identifier"):
        ufate.unfairness(y, predicted, sensitive_features=range(len(y)), notion="dp")


@unseen_values
def test_mixed_tables_with_missing_values_and_small_groups():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "job": rng.choice(["cook", "nurse", None], 2000),
            "income": np.where(rng.random(2000) < 0.3, np.nan, rng.normal(5e4, 1e4, 2000)),
            "postcode": pd.Categorical(rng.integers(400, size=2000)),
            "empty": np.nan,
        }
    )
    y = np.where((table["job"] == "nurse") ^ table["income"].isna(), "hire", "pass")
    s = np.append(rng.choice(["a", "b"], 1989), ["few"] * 10 + ["one"])
    with pytest.warns(UserWarning, match="'few', 'one' have fewer than 30"):
        dst = ufate.data_space_tradeoff(
            table, y, sensitive_features=s, notion="eo", pos_label="hire", gap="std", min_group=0
        )
    assert dst.accuracy_at(1) > 0.99
    assert dst.small_groups == ["few", "one"]
    classifier = dst.classifier(1)
    assert (classifier.predict(table) == y).mean() > 0.99  # its rare postcodes get no note
    with pytest.warns(UserWarning, match="Nearly all values of the column 'postcode'"):
        assert (classifier.predict(table.assign(postcode="new")) == y).mean() > 0.99


@pytest.mark.slow
@may_leak
def test_one_informative_column_among_many():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 130))
    dst = curves_of(x, abs(x[:, 7]) < 0.67, rng.integers(2, size=1000), notions=["dp"])["dp"]
    assert dst.accuracy_at(1) > 0.97


@pytest.mark.slow
def test_wide_stored_features():
    x, posterior, y, s = mixture_rows(rows=2000)
    rng = np.random.default_rng(0)
    wide = x @ rng.normal(size=(6, 128)) + rng.normal(size=(2000, 128))
    dst = curves_of(wide.astype(np.float32), y, s, notions=["dp"])["dp"]
    bayes = (posterior.sum(axis=2).argmax(axis=1) == y).mean()
    assert dst.accuracy_at(1) > bayes - 0.025


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"test_rows": 1.5}, "test share"),
        ({"test_rows": [0, 1] * 20}, "a boolean for each"),
        ({"test_rows": np.zeros(40, dtype=bool)}, "Too few rows to split"),
        ({"test_rows": 0.7}, "cross-fitting needs"),
        ({"s": [0, 1] * 20}, "nothing to compare"),
        ({"gap": "range"}, "gap must be"),
        ({"x": np.ones((3, 2))}, "lengths differ"),
        ({"y": ["a", "b"] * 20}, "positive class"),
    ],
)
def test_bad_input_to_a_curve_is_named(change, message):
    good = {"x": np.ones((40, 2)), "y": [0, 1] * 20, "s": [0, 0, 1, 1] * 10}
    with pytest.raises(ValueError, match=message):
        curves_of(**good | change)


@may_leak
def test_a_users_scores_are_used_and_look_wrong_if_they_were_fitted_here():
    x, posterior, y, s = known_rows(rows=3000)
    truth, noise = posterior.sum(axis=2)[:, 1], np.random.default_rng(0).normal(size=(3000, 5))
    shared = {"sensitive_features": s, "notion": "dp", "n_jobs": 1, "scores": truth}
    for features in (noise, None):
        dst = ufate.data_space_tradeoff(features, y, **shared)
        alone = ((truth > 0.5) == y).mean()
        assert dst.accuracy_at(1) > alone - 0.005
        assert (dst.classifier(1).predict(features, scores=truth) == (truth > 0.5)).mean() > 0.96

    assert not task_of_arrays(x, y, s, scores=truth).origin.notes
    with pytest.warns(UserWarning, match="rows that fitted it"):
        task_of_arrays(x, y, s, scores=(2 * truth + y) / 3)


@pytest.mark.usefixtures("quick_learners")
@groups_left_out
def test_a_models_gap_is_the_same_by_every_entry_point(tmp_path):
    x, y, s = payroll()
    mine = np.where((x["pay"] > 5700) & (s != "tiny"), "yes", "no")
    x.assign(y=y, s=s, mine=mine).to_csv(tmp_path / "a.csv", index=False)
    task = ["--target", "y", "--sensitive", "s", "--notion", "dp", "--prediction", "mine"]
    assert command("audit", tmp_path / "a.csv", *task, "--out", tmp_path / "out")[0] == 0
    rates = pd.Series(mine == "yes").groupby(s).mean()
    for gap in (
        ufate.unfairness(y, mine, sensitive_features=s, notion="dp"),
        ufate.audit({"mine": mine}, sensitive_features=s, y=y).tables["audit"]["unfairness"][0],
        pd.read_csv(tmp_path / "out/audit.csv")["unfairness"].item(),
    ):
        assert gap == pytest.approx(rates["a"] - rates["b"])  # "tiny" has under 30 rows


def test_scoring():
    gap = ufate.unfairness(Y, LOANS["decision"], sensitive_features=S, notion="dp")
    assert gap == pytest.approx(np.ptp((LOANS["decision"] == "yes").groupby(S).mean()))
    assert ufate.distance((0.8, gap), (1.0, 0.0), max_unfairness=gap) == pytest.approx(0.52**0.5)
