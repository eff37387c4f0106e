"""Folders that ufate 0.2.0 stored load, audit and decide as they did then."""

from pathlib import Path

import pandas as pd
import pytest
from test_release import LOANS, MODELS, TASK, assert_same_audit, command

from ufate import Study, storage

STORED = Path(__file__).parent / "format2"
TABLE = Path(__file__).parent / "format1/loans.csv"
FROM_FILES = ["command", "reference", "workflow"]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_same(found, path):
    """Its table may have gained columns."""
    expected = pd.read_csv(path)
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-6)


def exported(table, folder):
    storage.write_csv(folder / "table.csv", table)
    return pd.read_csv(folder / "table.csv")


@pytest.mark.parametrize("name", [*FROM_FILES, "python"])
def test_a_study_has_the_tables_that_it_exported_also_once_saved_again(name, tmp_path):
    study = Study.load(STORED / name)
    study.save(tmp_path / "again")
    for tables in (study.tables, Study.load(tmp_path / "again").tables):
        for path in (STORED / name).glob("*.csv"):
            assert_same(exported(tables[path.stem], tmp_path), path)


@pytest.mark.parametrize("name", FROM_FILES)
def test_the_commands_audit_and_decide_as_they_did(name, tmp_path):
    against = ["--against", STORED / name, "--out", tmp_path / "audit"]
    assert command("audit", TABLE, *TASK, *MODELS, *against) == 0
    audits = [tmp_path / "audit/audit.csv", STORED / f"audits/{name}.csv"]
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
    assert command("predict", TABLE, "--from", STORED / name, *tolerance) == 0
    assert_same(pd.read_csv(tmp_path / "decisions.csv"), STORED / f"decisions/{name}.csv")


def test_a_study_from_python_audits_and_decides_as_it_did(tmp_path):
    study = Study.load(STORED / "python")
    audit = study.audit({"decision": LOANS["decision"]})
    expected = pd.read_csv(STORED / "audits/python.csv")
    # It has weights, whose intervals are now at least as wide as Kish's size makes them.
    assert_same_audit(
        exported(audit, tmp_path), expected.filter(regex="(?<!_low)(?<!_high)(?<!_uncertain)$")
    )
    classifiers = {
        "randomised": study.dst["eo"].classifier(0.1, seed=3, deterministic=False, cautious=False),
        "deterministic": study.dst["eo"].classifier(0.1, cautious=False),
    }
    decided = {name: own.predict(LOANS, scores=LOANS["score"]) for name, own in classifiers.items()}
    assert_same(pd.DataFrame(decided), STORED / "decisions/python.csv")
