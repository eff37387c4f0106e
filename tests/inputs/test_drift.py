import warnings

import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.lending import NEW_LOANS, loans, predicted_by_command
from ufate.inputs import delimited


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"income": NEW_LOANS["income"] / 1000}, "'income' seems to be in other units"),
        ({"income": NEW_LOANS["income"] * 100}, "'income' seems to be in other units"),
        ({"debt": NEW_LOANS["debt"] * 100}, "'debt' seems to be in other units"),
        ({"income": np.nan}, "'income' is missing in every new row"),
        ({"job": None}, "'job' is missing in every new row"),
    ],
)
def test_a_column_that_is_plainly_another_is_refused(
    change, message, lending_classifier, exported_classifier, tmp_path
):
    table = NEW_LOANS.assign(**change)
    with pytest.raises(ValueError, match=message):
        lending_classifier.predict(table)
    with pytest.warns(UserWarning, match=message):
        assert len(lending_classifier.predict(table, allow_drift=True)) == len(NEW_LOANS)
    assert message in predicted_by_command(exported_classifier, table, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"]
    assert len(predicted_by_command(exported_classifier, table, tmp_path, "--allow-drift")) == len(
        NEW_LOANS
    )


def test_long_tails_and_high_earners_are_decided(lending_classifier):
    rich = NEW_LOANS.assign(income=NEW_LOANS["income"].mask(NEW_LOANS.index == 0, 500_000))
    with warnings.catch_warnings(action="error"):
        for rows in (1, 2, 3, 10, 1000):
            assert len(lending_classifier.predict(rich[:rows])) == rows
        lending_classifier.predict(NEW_LOANS[:1].assign(income=np.nan))
    with pytest.warns(UserWarning, match="'income' is spread unlike"):
        assert lending_classifier.predict(loans(50_000).nlargest(50, "income")).mean() > 0.8


def test_strange_rows_are_named_or_marked_in_any_batch(
    lending_classifier, exported_classifier, tmp_path, monkeypatch
):
    monkeypatch.setattr(delimited, "BATCH_ROWS", 300)
    table = NEW_LOANS.copy()
    table.loc[[4, 700], "income"] = 45
    table.loc[700, "debt"] = 99
    table.loc[900, ["income", "debt", "job"]] = np.nan
    messages = [
        "'income' is far outside the fitted values in 2 of 1,000 rows: row 5 has 45, row 701 has",
        "'debt' is far outside the fitted values in 1 of 1,000 rows: row 701 has 99",
        "Nothing is known of 1 of 1,000 rows: row 901.",
    ]
    with pytest.raises(ValueError, match="3 things are wrong") as refusal:
        lending_classifier.predict(table)
    printed = predicted_by_command(exported_classifier, table, tmp_path)
    assert all(message in printed and message in str(refusal.value) for message in messages)
    with pytest.raises(ValueError, match="in 1 of 1 rows"):
        lending_classifier.predict(table[4:5])

    marks = predicted_by_command(exported_classifier, table, tmp_path, "--allow-drift")["drift"]
    assert marks.dropna().to_dict() == {4: "income", 700: "income; debt", 900: "(nothing known)"}
    assert "drift" not in predicted_by_command(exported_classifier, NEW_LOANS, tmp_path)


def test_python_too_is_told_of_new_categories(lending_classifier):
    table = NEW_LOANS.assign(job=NEW_LOANS["job"].mask(NEW_LOANS.index < 810, "pilot"))
    with pytest.warns(UserWarning, match="In 810 of 1,000 rows, 'job' holds a category"):
        lending_classifier.predict(table)


def test_it_says_so_if_the_passing_of_time_moves_many_decisions(quick_learners):
    rng = np.random.default_rng(0)
    days, noise = rng.integers(2000, size=2000), rng.normal(size=2000)
    opened = pd.Timestamp("2015") + pd.to_timedelta(days, "D")
    X = pd.DataFrame({"opened": opened, "noise": noise})
    later = X.assign(opened=opened + pd.Timedelta(days=2000))

    def fitted(y):
        model = ufate.FairClassifier("dp", 0.5, n_jobs=1)
        return model.fit(X, y + rng.normal(0, 0.8, 2000) > 0, sensitive_features=days % 2)

    with pytest.warns(UserWarning, match=r"'opened' are later .* moves [45]\d% of the decisions"):
        fitted((1000 - days) / 600).predict(later)
    assert len(fitted(noise).predict(later)) == 2000  # a warning would be an error
