import warnings

import numpy as np
import pytest

from tests.support.lending import NEW_LOANS, loans, predicted_by_command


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


def test_odd_rows_and_high_earners_are_decided(lending_classifier):
    odd = NEW_LOANS.assign(income=NEW_LOANS["income"].mask(NEW_LOANS.index == 0, 45))
    with warnings.catch_warnings(action="error"):
        for rows in (1, 2, 3, 10, 1000):
            assert len(lending_classifier.predict(odd[:rows])) == rows
        lending_classifier.predict(NEW_LOANS[:1].assign(income=np.nan))
    with pytest.warns(UserWarning, match="'income' is spread unlike"):
        assert lending_classifier.predict(loans(50_000).nlargest(50, "income")).mean() > 0.8
