import subprocess
import sys

import pandas as pd

from tests.support.commands import TEAMS_TASK, command


def test_results_never_replace_the_data_or_the_other_commands_results(
    teams, teams_folder, tmp_path
):
    teams.to_csv(tmp_path / "groups.csv", index=False)
    arguments = ["audit", tmp_path / "groups.csv", *TEAMS_TASK, "--prediction", "strict", "--out"]
    assert "would overwrite" in command(*arguments, tmp_path)[1]
    assert [len(pd.read_csv(path)) for path in tmp_path.iterdir()] == [3000]
    assert "another command's results" in command(*arguments, teams_folder / "curves")[1]


def test_audit_imports_no_torch(teams_folder, tmp_path):
    arguments = [
        teams_folder / "$a^$.csv",
        *TEAMS_TASK,
        "--prediction",
        "strict",
        "--out",
        tmp_path,
    ]
    code = "from ufate.cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", code, "audit", *arguments]
    done = subprocess.run(
        [*command, "--against", teams_folder / "curves"], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert "torch" not in imported


def test_a_terminal_that_shows_only_ascii_gets_the_answer(teams_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    arguments = [
        teams_folder / "$a^$.csv",
        *TEAMS_TASK,
        "--prediction",
        "strict",
        "--out",
        tmp_path,
    ]
    command = [sys.executable, "-c", "from ufate.cli import main; main()", "audit", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert r"\u201cstrict\u201d" in done.stdout
