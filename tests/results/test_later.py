"""Audits against a study, of a file that needs the study's options and of later rows."""

import re

import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.commands import command
from tests.support.pages import text_of
from tests.support.tables import hiring

GERMAN = {"sep": ";", "decimal": ",", "encoding": "cp1252", "index": False}


def people(seed):
    table = hiring(2400, seed).drop(columns="w")
    table["sex"] = table["sex"].map({"f": "weiblich", "m": "männlich"})
    table.loc[::50, "race"] = "b."
    table.loc[::70, "y"] = -9
    return table


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """It has no row of one intersection."""
    folder = tmp_path_factory.mktemp("later")
    table = people(0).query("sex != 'weiblich' or race != 'c'")
    table.to_csv(folder / "then.csv", **GERMAN)
    task = ["--target", "y", "--sensitive", "sex", "--sensitive", "race", "--exclude", "hired"]
    task += ["--encoding", "cp1252", "--map", "b.=b", "--missing", "y:-9", "--drop-missing"]
    task += ["--notion", "dp", "--notion", "eo"]
    status, printed = command("tradeoff", folder / "then.csv", *task, "--out", folder / "study")
    assert status == 0, printed
    return table, folder / "study"


def audited(study, path, *options):
    out = path.with_name("audit")
    arguments = ["--prediction", "hired", "--against", study, "--out", out, *options]
    status, printed = command("audit", path, *arguments)
    return ufate.Audit.load(out).tables if status == 0 else printed


def gap(table):
    groups = [table["sex"], table["race"].str.rstrip(".")]
    return np.ptp(table["hired"].groupby(groups).mean())


@pytest.mark.parametrize(
    "dialect", [GERMAN, GERMAN | {"encoding": "utf-8", "decimal": "."}, {"index": False}]
)
def test_a_file_is_read_as_the_study_read_its_own_or_as_it_is(study, dialect, tmp_path, caplog):
    table, folder = study
    table.to_csv(path := tmp_path / "a.csv", **dialect)
    assert audited(folder, path)["audit"]["unfairness"][0] == pytest.approx(
        gap(table.query("y >= 0"))
    )
    assert "did nothing" not in caplog.text


@pytest.mark.parametrize("outcomes", ["known", "absent", "blank"])
def test_later_rows_give_the_change_of_the_users_model(study, outcomes, tmp_path):
    table, folder = study
    later = people(1).assign(hired=lambda rows: np.random.default_rng(0).integers(2, size=2400))
    files = {"known": later, "absent": later.drop(columns="y"), "blank": later.assign(y=None)}
    files[outcomes].to_csv(path := tmp_path / "a.csv", **GERMAN)
    tables = audited(folder, path, "--new-rows")
    assert "weiblich × c" in set(tables["groups"]["group"])
    assert set(tables["audit"]["notion"]) == ({"dp", "eo"} if outcomes == "known" else {"dp"})
    changes = tables["changes"].query("notion == 'dp'").set_index("model")
    now = gap(later.query("y >= 0") if outcomes == "known" else later)
    expected = [gap(table.query("y >= 0")), now]
    assert list(changes.loc["hired", ["then", "now"]]) == pytest.approx(expected)
    ours = changes.loc["our best classifier"]
    assert ours["then"] == pytest.approx(
        ufate.Study.load(folder).dst["dp"].best.unfairness, abs=1e-6
    )
    assert ours["change_low"] < 0 < ours["change_high"]
    assert "So it has become fairer." in text_of(tmp_path / "audit")


def test_later_rows_in_other_units_are_refused(study, tmp_path):
    later = people(1)
    later.assign(skill=1000 * later["skill"]).to_csv(path := tmp_path / "a.csv", index=False)
    assert "'skill' seems to be in other units" in audited(study[1], path, "--new-rows")
    assert "changes" in audited(study[1], path, "--new-rows", "--allow-drift")
    assert "'skill' seems to be in other units" in text_of(tmp_path / "audit")


def test_the_report_holds_no_strange_rows_own_value(study, tmp_path):
    later = people(1)
    later.loc[3, ["skill", "role"]] = 123456.78, "Secret"
    later.to_csv(path := tmp_path / "a.csv", sep=";", index=False)
    assert "row 4 has 123456.78" in audited(study[1], path, "--new-rows")
    assert "changes" in audited(study[1], path, "--new-rows", "--allow-drift")
    assert "far outside the fitted values in 1 of" in text_of(tmp_path / "audit")
    for file in (tmp_path / "audit").iterdir():
        assert not re.search(rb"(?i)123,?456\.7|secret", file.read_bytes())


def test_a_quantitys_later_rows_need_no_outcomes(pay, pay_study):
    study = ufate.Study.load(pay_study[0] / "study")
    table = pd.read_csv(next(pay_study[0].glob("*.csv")))
    (sensitive,) = study.result.task.sensitive_columns
    audit = ufate.audit(
        table[["mine"]], sensitive_features=table[sensitive], against=study, new_rows=table
    )
    ours, mine = audit.tables["changes"].to_dict("records")
    assert mine["then"] == pytest.approx(mine["now"])
    assert ours["now"] == pytest.approx(ours["then"], abs=0.05)
