from dataclasses import replace

import numpy as np
import pytest

import ufate
from benchmarks import audits
from tests.support.pages import said
from tests.support.tables import hiring
from ufate.report.failing import gate_lines
from ufate.results.verdicts import verdicts_of


@pytest.mark.parametrize("weighted", [False, True])
def test_adjusted_rates_are_those_of_direct_standardisation(weighted):
    table = hiring().assign(**({} if weighted else {"w": 1.0}))
    table.loc[table.index[table["sex"] == "m"][:40], "role"] = "pilot"
    given = {"sample_weight": table["w"]} if weighted else {}
    audit = ufate.audit(
        table[["hired"]], sensitive_features=table["sex"], control=table["role"], **given
    )
    used = table[table["role"] != "pilot"].eval("hits = hired * w")
    sums, mix = used.groupby(["sex", "role"])[["hits", "w"]].sum(), used.groupby("role")["w"].sum()
    expected = (sums["hits"] / sums["w"]).unstack() @ mix / mix.sum()
    np.testing.assert_allclose(audit.tables["groups"]["adjusted_selection_rate"], expected)
    row = audit.tables["audit"].iloc[0]
    assert row["adjusted_unfairness"] == pytest.approx(np.ptp(expected))
    assert "leaves out 40 rows" in said(audit)
    between = (row["unfairness"] + row["adjusted_unfairness"]) / 2
    (passing,) = verdicts_of(replace(audit.result, limit=between))
    (failing,) = verdicts_of(replace(audit.result, limit=row["adjusted_unfairness"] - 0.001))
    assert passing.passes
    assert not failing.passes
    assert next(gate_lines(failing)).endswith("adjusted")


def test_an_adjusted_gaps_interval_holds_the_truth():
    assert audits.adjusted_coverage(0.6, "max", trials=40) >= 0.9
