import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.commands import command, contents
from tests.support.stored import AUDIT, CURVES, LOANS_FILE
from ufate.frontier.dst import Frontier
from ufate.results import folder


def write_results(out, text, pause=0):
    with folder.replacing(out) as new:
        for name in ("a.csv", "b.csv", "c.csv"):
            (new / name).write_text(text)
            time.sleep(pause)
        record = {"format": 2, "settings": {"text": text}, "files": ["a.csv", "b.csv", "c.csv"]}
        (new / folder.RECORD).write_text(json.dumps(record))


def test_two_runs_at_once_do_not_mix(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with ThreadPoolExecutor() as pool:
        list(pool.map(write_results, [tmp_path] * 4, "wxyz", [0.02] * 4))
    last = json.loads((tmp_path / folder.RECORD).read_text())["settings"]["text"]
    assert [path.read_text() for path in tmp_path.glob("*.csv")] == [last] * 3
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("moves", range(9))
def test_a_move_that_fails_or_is_killed_leaves_the_earlier_results(
    tmp_path, monkeypatch, moves, killed
):
    write_results(tmp_path, "earlier")
    earlier, replace, allowed = contents(tmp_path), Path.replace, iter(range(moves))

    def failing(path, target):
        if next(allowed, None) is None:
            if killed:
                monkeypatch.setattr(folder, "_undo", lambda out: None)
            raise OSError("the disk is gone")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(OSError, match="the disk is gone"):
        write_results(tmp_path, "later")
    monkeypatch.undo()
    if killed:
        folder.check_writable(tmp_path, ["a.csv"])
    assert contents(tmp_path) == earlier


@pytest.mark.parametrize("name", ["groups.csv", "report.html", "provenance.json"])
def test_a_users_file_is_never_replaced_and_nothing_is_fitted_first(
    loans_study, tmp_path, monkeypatch, name
):
    monkeypatch.delattr(Frontier, "fit")
    (tmp_path / name).write_text('{"mine": 1}')
    for arguments in (["tradeoff", LOANS_FILE, *CURVES], AUDIT):
        status, printed = command(*arguments, "--out", tmp_path)
        assert status == 2
        assert f"would overwrite '{name}'" in printed
    with pytest.raises(ValueError, match="would overwrite"):
        loans_study.save(tmp_path)
    assert contents(tmp_path) == {name: b'{"mine": 1}'}


def test_a_killed_runs_copy_of_the_data_goes_at_the_next_run(tmp_path):
    for name in (".partial-results/new", ".partial-replaced/earlier"):
        (tmp_path / name).mkdir(parents=True)
        shutil.copy(LOANS_FILE, tmp_path / name)
    assert command(*AUDIT, "--out", tmp_path)[0] == 0
    assert not list(tmp_path.rglob(LOANS_FILE.name))
