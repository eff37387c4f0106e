import hashlib
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.support.commands import status_of
from tests.support.stored import AUDIT, LOANS, LOANS_FILE, LOANS_TASK, MODELS, S
from ufate.cli.options import task_spec


def test_a_mapping_may_hold_comparison_signs():
    spec = task_spec("y", ["s"], relabel=[">50K.=>50K", "<=50K.=<=50K"])
    assert spec.relabel == {">50K.": ">50K", "<=50K.": "<=50K"}


@pytest.mark.slow
def test_every_flag_and_exit_status(tmp_path):
    awkward = LOANS.assign(sex=S.mask(S.index < 5, "unknown").replace("f", "fémale"))
    awkward["part"] = ["train", "train", "test"] * 400
    (tmp_path / "a.csv").write_bytes(
        ("Loans\n" + awkward.to_csv(index=False, sep=";", decimal=",")).encode("cp1252")
    )
    shared = [tmp_path / "a.csv", "--target", "repaid", "--positive", "yes", "--sensitive", "sex"]
    shared += ["--separator", ";", "--decimal", ",", "--encoding", "cp1252", "--header-row", "2"]
    shared += ["--missing", "unknown", "--drop-missing", "--map", "m=male"]
    shared += ["--notion", "dp", "--gap", "std"]
    curves = ["--feature", "score", "--feature", "job", "--categorical", "job", "--seed", "1"]
    curves += ["--sensitive-as-input", "--split-column", "part", "--method", "cross-entropy"]
    assert status_of("tradeoff", *shared, *curves, "--device", "cpu", "--out", tmp_path / "c") == 0
    assert list(pd.read_csv(tmp_path / "c/groups.csv")["group"]) == ["fémale", "male"]
    assert "cross-entropy" in set(pd.read_csv(tmp_path / "c/distances.csv")["method"])
    audit = ["audit", *shared, *MODELS, "--against", tmp_path / "c", "--out", tmp_path / "a"]
    assert [status_of(*audit, "--max-unfairness", most) for most in (0.9, 0.01, 7)] == [0, 1, 2]
    assert status_of(*audit, "--prediction", "absent") == 2

    LOANS.to_excel(tmp_path / "b.xlsx", sheet_name="Loans", index=False)
    np.save(tmp_path / "x.npy", LOANS[["score"]])
    options = ["--sheet", "Loans", "--embeddings", tmp_path / "x.npy", "--test-rows", "0.5"]
    options += ["--notion", "eoo", "--out", tmp_path / "e"]
    assert status_of("tradeoff", tmp_path / "b.xlsx", *LOANS_TASK, *options) == 0
    parts = pd.read_csv(tmp_path / "e/rows.csv")["part"]
    assert (parts == "test").mean() == pytest.approx(0.5, abs=0.01)


def test_piped_input_is_recorded_by_its_own_hash(tmp_path):
    command = [sys.executable, "-c", "from ufate.cli import main; main()", "audit", "/dev/stdin"]
    subprocess.run(
        [*command, *AUDIT[2:], "--out", tmp_path], input=LOANS_FILE.read_bytes(), check=True
    )
    record = json.loads((tmp_path / "provenance.json").read_text())
    assert record["inputs"] == {"stdin": hashlib.sha256(LOANS_FILE.read_bytes()).hexdigest()}
