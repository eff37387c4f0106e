import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.commands import printed_by
from tests.support.tables import N_ROWS


@pytest.mark.parametrize("target", [[], ["--target", "price"]])
def test_amounts_are_read_as_the_file_writes_them_and_a_row_of_totals_is_refused(target, tmp_path):
    quotes, file = np.arange(900.5, 1300, 10), tmp_path / "quotes.csv"
    table = pd.DataFrame({"sex": ["f", "m"] * 20, "price": quotes + 3, "quote": quotes})
    options = ["--sensitive", "sex", "--prediction", "quote", "--utility", "squared", *target]

    def audit(table):
        text = table.to_csv(sep=";", index=False, float_format="{:,.2f}".format)
        file.write_text(text.translate(str.maketrans(",.", ".,")))
        printed_by("audit", file, *options, "--out", tmp_path / "audit")
        return pd.read_csv(tmp_path / "audit" / "groups.csv")

    assert audit(table)["mean_score"].tolist() == pytest.approx([1090.5, 1100.5])
    table.loc[len(table)] = "Total", *table[["price", "quote"]].sum()
    with pytest.raises(ValueError, match="in its last row, which is the sum of all the others"):
        audit(table)


def test_ordered_classes_get_a_hint(pay):
    bands = pd.qcut(pay["pay"], 6, labels=False)
    with pytest.warns(UserWarning, match="taken as unordered.*--utility squared"):
        ufate.unfairness(bands, bands, sensitive_features=pay["sex"], notion="dp")


def test_labels_are_typed_as_the_file_has_them_and_gaps_in_the_design_can_be_dropped(first_row):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 3, (N_ROWS, 4)) * 1.0, columns=["g", "y", "model", "w"])
    table["site"] = np.arange(N_ROWS) // 4
    gaps = table.assign(
        w=table["w"].mask(table.index < 8), site=table["site"].mask(table.index > 391)
    )
    options = ["--prediction", "model", "--positive", "1.0", "--reference", "2.0"]
    options += ["--weight", "w", "--cluster", "site"]
    said = first_row("audit", gaps, *options)
    assert all(text in said for text in ["column 'w' is missing", "'site' is missing", "--drop-m"])
    dropped, clean = (
        first_row("audit", gaps, *options, "--drop-missing"),
        first_row("audit", table[8:392], *options),
    )
    pd.testing.assert_series_equal(dropped, clean)


def test_a_stray_weight_is_refused_by_its_row(first_row):
    table = pd.DataFrame({"g": np.arange(N_ROWS) % 2, "y": np.arange(N_ROWS) // 2 % 2, "w": 1.0})
    table.loc[4, "w"] = 99_999
    said = first_row("audit", table, "--prediction", "y", "--weight", "w")
    assert "row 5 has 99999, which is 100% of all the weight" in said
