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


def test_a_sheets_typed_cells_decide_alike(fitted, tmp_path):
    _, path, _, expected = fitted
    TYPED[:40].to_excel(sheet := tmp_path / "new.xlsx", index=False)
    book = openpyxl.load_workbook(sheet)
    for cell in book.active["C"]:
        cell.number_format = "0.0%"
    book.save(sheet)
    status, printed = command("predict", sheet, "--from", path, "--out", tmp_path / "out.csv")
    assert status == 0, printed
    assert list(pd.read_csv(tmp_path / "out.csv")["score"]) == pytest.approx(expected[:40])


@pytest.mark.parametrize("fitted", ["text"], indirect=True)
def test_another_currency_is_refused(fitted):
    model, _, table, _ = fitted
    with pytest.raises(ValueError, match=r"'income' was fitted in \$, and is now in £"):
        model.predict(table[:1].assign(income="£30,000"))
