import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.commands import command
from tests.support.tables import hiring

PEOPLE = hiring().assign(band=lambda rows: rows["skill"].round())
COLUMNS = ["sex", "race", "role", "y", "hired", "band"]
COUNTS = PEOPLE.groupby(COLUMNS).size().rename("n").reset_index()


@pytest.mark.parametrize(
    "options",
    [
        "--prediction hired --target y --sensitive race --separately --control role",
        "--prediction band --threshold median --gap ratio",
        "--prediction band --utility squared --control role",
    ],
)
def test_counts_give_what_the_same_people_would(options, tmp_path):
    nobody = COUNTS[:1].assign(race="nobody's", n=0)
    pd.concat([COUNTS, nobody]).to_csv(tmp_path / "counts.csv", index=False)
    PEOPLE.to_csv(tmp_path / "people.csv", index=False)
    for name, more in (("counts", ["--count", "n"]), ("people", [])):
        arguments = ["--sensitive", "sex", *options.split(), *more, "--out", tmp_path / name]
        assert command("audit", tmp_path / f"{name}.csv", *arguments)[0] == 0
    counts, people = (ufate.Audit.load(tmp_path / name) for name in ("counts", "people"))
    for name, table in people.tables.items():
        pd.testing.assert_frame_equal(counts.tables[name], table, rtol=1e-6, atol=1e-7, obj=name)
    assert counts.result.scopes == people.result.scopes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n": COUNTS["n"] / 2}, "must hold whole numbers"),
        ({"n": -COUNTS["n"]}, "must hold whole numbers"),
        ({"n": COUNTS["n"].where(COUNTS.index > 0)}, "missing in 1 of"),
        ({"n": COUNTS["n"] * 10**5}, "adds up to 300,000,000 people"),
        ({"sex": np.where(COUNTS.index == 0, "Total:", COUNTS["sex"])}, "counted twice"),
        ({"sex": np.where(COUNTS.index == 0, "All persons", COUNTS["sex"])}, "counted twice"),
    ],
)
def test_what_is_no_count_is_refused(change, message):
    table = COUNTS.assign(**change)
    with pytest.raises(ValueError, match=message):
        ufate.audit(table[["hired"]], sensitive_features=table["sex"], count=table["n"])
