"""A value means the same as text, as a typed cell and in any dtype."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import ufate
from tests.support.commands import command

RNG = np.random.default_rng(0)
N = 900
TYPED = pd.DataFrame(
    {
        "owner": RNG.random(N) < 0.5,
        "income": RNG.integers(10_000, 90_000, N),
        "used": RNG.integers(5, 950, N) / 1000,
        "opened": pd.Timestamp("2015") + pd.to_timedelta(RNG.integers(2000, size=N), "D"),
        "zip": RNG.choice(["02134", "07030", "60601"], N),
    }
)
TEXT = TYPED.assign(
    owner=np.where(TYPED["owner"], "Yes", "No"),
    income=TYPED["income"].map("${:,}".format),
    used=TYPED["used"].map("{:.1%}".format),
    opened=TYPED["opened"].dt.strftime("%d/%m/%Y"),
)
PARTS = [TYPED["owner"], TYPED["income"] / 40_000, -2 * TYPED["used"], TYPED["zip"] == "02134"]
PAY = sum(PARTS) + (TYPED["opened"].dt.year - 2015) / 3 + RNG.normal(0, 0.3, N)
GROUP = TYPED["income"] + RNG.normal(0, 20_000, N) > 50_000
FITTED = {"typed": TYPED, "text": TEXT, "bits": TYPED.assign(owner=TYPED["owner"] * 1)}


@pytest.fixture(scope="module", params=FITTED)
def fitted(request, tmp_path_factory):
    """A regressor, whose many levels show the least change; its file, its table and its scores."""
    table = FITTED[request.param]
    model = ufate.FairRegressor(max_unfairness=0.2, n_jobs=1)
    model.fit(table, PAY, sensitive_features=GROUP)
    model.save(path := tmp_path_factory.mktemp("units") / "model.safetensors")
    return model, path, table, model.predict(table)


SPELLINGS = {
    "Booleans": {"owner": TYPED["owner"]},
    "bits": {"owner": TYPED["owner"] * 1.0},
    "words": {"owner": TEXT["owner"]},
    "single precision": {"income": TYPED["income"].astype("float32")},
    "dollars": {"income": TYPED["income"].map("{} USD".format)},
    "per cent": {"used": TEXT["used"]},
    "ISO dates": {"opened": TYPED["opened"].astype(str)},
    "dates": {"opened": TYPED["opened"].dt.date},
    "Arrow's dates": {"opened": TYPED["opened"].astype("date32[pyarrow]")},
    "a time zone": {"opened": TYPED["opened"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")},
    "lost zeros": {"zip": TYPED["zip"].astype(int)},
    "lost zeros, as floats": {"zip": TYPED["zip"].astype("float32")},
}


def test_any_spelling_from_python_decides_alike(fitted):
    model, _, table, expected = fitted
    tables = {name: table.assign(**columns) for name, columns in SPELLINGS.items()}
    for backend in ("pyarrow", "numpy_nullable"):
        tables[backend] = table.convert_dtypes(dtype_backend=backend)
    for name, spelled in tables.items():
        np.testing.assert_array_equal(model.predict(spelled), expected, name)


def from_sheet(path, table, formats, folder):
    """`formats` has the number format of some ranges of cells."""
    table.to_excel(sheet := folder / "new.xlsx", index=False)
    book = openpyxl.load_workbook(sheet)
    for cells, number_format in formats.items():
        for (cell,) in book.active[cells]:
            cell.number_format = number_format
    book.save(sheet)
    status, printed = command("predict", sheet, "--from", path, "--out", folder / "out.csv")
    return list(pd.read_csv(folder / "out.csv")["score"]) if status == 0 else printed


@pytest.mark.parametrize("per_cent", ["0.0%", r'0.0%_);\(0.0%\);"-"_)'])
def test_a_sheets_typed_cells_decide_alike(fitted, per_cent, tmp_path):
    _, path, _, expected = fitted
    formats = {"B2:B41": '[$$-409]#,##0;[Red]"-"', "C2:C41": per_cent}
    assert from_sheet(path, TYPED[:40], formats, tmp_path) == pytest.approx(expected[:40])


@pytest.mark.parametrize("fitted", ["text"], indirect=True)
def test_each_cell_of_a_sheet_has_its_own_unit(fitted, tmp_path):
    _, path, _, expected = fitted
    mixed = TYPED[:40].assign(used=(TYPED["used"] * np.where(TYPED.index < 30, 100, 1)).round(3))
    assert from_sheet(path, mixed, {"C32:C41": "0%"}, tmp_path) == pytest.approx(expected[:40])
    for pounds in ('"£"#,##0', "[$£-809]#,##0"):
        assert "is now in £" in from_sheet(path, TYPED[:40], {"B2:B41": pounds}, tmp_path)


def test_a_date_that_stands_for_none_is_named_and_can_be_marked(fitted, tmp_path):
    _, path, _, _ = fitted
    dates = TYPED["opened"].astype("datetime64[us]")
    table = TYPED.assign(opened=dates.mask(TYPED.index == 3, pd.Timestamp("9999-12-31")))
    table.assign(outcome=pd.array([None] * N, "Int64")).to_parquet(file := tmp_path / "a.parquet")
    predict = ["predict", file, "--from", path, "--out", tmp_path / "out.csv"]
    assert "row 4 has 9999-12-31" in command(*predict)[1]
    assert command(*predict, "--missing", "opened:9999-12-31")[0] == 0


@pytest.mark.parametrize("fitted", ["text"], indirect=True)
def test_another_currency_is_refused(fitted):
    model, _, table, _ = fitted
    with pytest.raises(ValueError, match=r"'income' was fitted in \$, and is now in £"):
        model.predict(table[:1].assign(income="£30,000"))
