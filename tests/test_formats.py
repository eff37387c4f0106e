"""Folders of formats 1 and 2 load, audit and decide as they did when they were stored."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.support.commands import status_of
from tests.support.notes import only_aims
from tests.support.projects import ROOT
from tests.support.stored import (
    FORMAT_1,
    FORMAT_1_TABLES,
    LOANS,
    LOANS_FILE,
    LOANS_TASK,
    MODELS,
    TABLES,
    Y,
    has_the_columns_of,
    only_test_rows,
    same_tables,
)
from ufate import Study, storage
from ufate.inputs.task import Task

FORMAT_2 = ROOT / "tests/format2"
FROM_FILES = ["command", "reference", "workflow"]


def assert_same(found, path):
    """Its table may have gained columns."""
    expected = pd.read_csv(path)
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-6)


def exported(table, folder):
    storage.write_csv(folder / "table.csv", table)
    return pd.read_csv(folder / "table.csv")


@pytest.mark.parametrize("name", [*FROM_FILES, "python"])
def test_a_study_has_the_tables_that_it_exported_also_once_saved_again(name, tmp_path):
    study = Study.load(FORMAT_2 / name)
    study.save(tmp_path / "again")
    for tables in (study.tables, Study.load(tmp_path / "again").tables):
        for path in (FORMAT_2 / name).glob("*.csv"):
            assert_same(exported(tables[path.stem], tmp_path), path)


@pytest.mark.parametrize("name", FROM_FILES)
def test_the_commands_audit_and_decide_as_they_did(name, tmp_path):
    against = ["--against", FORMAT_2 / name, "--out", tmp_path / "audit"]
    table = only_test_rows(LOANS_FILE, FORMAT_2 / name, tmp_path)
    assert status_of("audit", table, *LOANS_TASK, *MODELS, *against) == 0
    audits = [tmp_path / "audit/audit.csv", FORMAT_2 / f"audits/{name}.csv"]
    assert_same_audit(*map(pd.read_csv, audits))
    tolerance = [
        "--notion",
        "dp",
        "--max-unfairness",
        0.1,
        "--no-cautious",
        "--out",
        tmp_path / "decisions.csv",
    ]
    assert status_of("predict", LOANS_FILE, "--from", FORMAT_2 / name, *tolerance) == 0
    assert_same(pd.read_csv(tmp_path / "decisions.csv"), FORMAT_2 / f"decisions/{name}.csv")


@only_aims
def test_a_study_from_python_audits_and_decides_as_it_did(tmp_path):
    study = Study.load(FORMAT_2 / "python")
    audit = study.audit({"decision": LOANS["decision"][study.result.task.rows("test")]})
    expected = pd.read_csv(FORMAT_2 / "audits/python.csv")
    # It has weights, whose intervals are now at least as wide as Kish's size makes them.
    assert_same_audit(
        exported(audit, tmp_path), expected.filter(regex="(?<!_low)(?<!_high)(?<!_uncertain)$")
    )
    classifiers = {
        "randomised": study.dst["eo"].classifier(0.1, seed=3, deterministic=False, cautious=False),
        "deterministic": study.dst["eo"].classifier(0.1, cautious=False),
    }
    decided = {name: own.predict(LOANS, scores=LOANS["score"]) for name, own in classifiers.items()}
    assert_same(pd.DataFrame(decided), FORMAT_2 / "decisions/python.csv")


def test_stored_files_open():
    run = FORMAT_1 / "workflow/runs/ufate-dst/dp/lam-0.5/seed-0"
    table, header = storage.read_table(run / "predictions.parquet")
    assert (len(table), header["run"]["lam"]) == (1200, 0.5)
    assert storage.read_arrays(run / "representation.safetensors")[0]["z"].shape == (1200, 1)
    arrays, header = storage.read_arrays(FORMAT_1 / "workflow/posterior.safetensors")
    assert arrays["posterior"].sum(axis=(1, 2)) == pytest.approx(1, abs=1e-5)
    assert {"settings", "versions", "inputs"} <= set(header)
    task = Task.load(FORMAT_1 / "command/task.parquet")
    assert list(np.take(task.y.names, task.y.codes)) == list(Y)
    assert task.s.names == ("<-5", "-5 to <0", "0+")


def assert_same_audit(found, expected):
    """An earlier release's search for an alternative was weaker."""
    assert set(expected) <= set(found)
    # A stored curve counts the small groups that it did, and so does a model's place against it.
    tested = {n.removeprefix("test_"): found[n] for n in found.filter(regex="^test_unfairness")}
    kept = [name for name in expected if not (tested and name.startswith("pair_"))]
    kept = [name for name in kept if not name.startswith("alternative")]
    pd.testing.assert_frame_equal(found.assign(**tested)[kept], expected[kept], atol=1e-6)


@pytest.mark.parametrize("against", ["command", "workflow", "plain"])
def test_an_audit_gives_the_same_numbers(against, tmp_path):
    table, stored = FORMAT_1 / "loans.csv", []
    if against != "plain":
        stored = ["--against", FORMAT_1 / against]
        table = only_test_rows(table, FORMAT_1 / against, tmp_path)
    assert status_of("audit", table, *LOANS_TASK, *MODELS, *stored, "--out", tmp_path) == 0
    expected, found = map(pd.read_csv, [FORMAT_1 / f"audits/{against}.csv", tmp_path / "audit.csv"])
    assert_same_audit(found, expected)
    for name in ("curves.csv", "costs.csv", "groups.csv", "provenance.json", "report.html"):
        assert (tmp_path / name).stat().st_size


def test_tradeoff_runs_again_over_its_results_and_writes_every_file_and_column(tmp_path):
    out = shutil.copytree(FORMAT_1 / "command", tmp_path / "out")
    options = ["--exclude", "decision", "--exclude", "score", "--out", out]
    assert status_of("tradeoff", FORMAT_1 / "loans.csv", *LOANS_TASK, *options) == 0
    for name in FORMAT_1_TABLES:
        assert has_the_columns_of(out / f"{name}.csv", FORMAT_1 / f"command/{name}.csv")
    assert (out / "rows.csv").read_text() == (FORMAT_1 / "command/rows.csv").read_text()
    for name in ("tradeoff.png", "tradeoff.pdf", "report.html", "task.parquet"):
        assert (out / name).stat().st_size
    record = json.loads((out / "provenance.json").read_text())
    assert {"format", "settings", "versions", "inputs", "task"} <= set(record)


@pytest.mark.parametrize("maker", ["command", "workflow"])
def test_format_1_opens_whole_and_can_be_saved_again(maker, tmp_path):
    study = Study.load(FORMAT_1 / maker)
    study.save(tmp_path)
    for path in (FORMAT_1 / maker).glob("*.csv"):
        old, new = pd.read_csv(path), pd.read_csv(tmp_path / path.name)
        pd.testing.assert_frame_equal(new[old.columns], old, atol=1e-6, obj=path.name)
    same_tables(study, Study.load(tmp_path), TABLES[:6])
    assert list(study.tables["groups"]["group"]) == ["<-5", "-5 to <0", "0+"]
    with pytest.raises(ValueError, match="stored without its classifiers"):
        study.dst["dp"].classifier(0.2)
