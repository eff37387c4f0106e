import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.commands import command
from tests.support.projects import ROOT
from tests.support.stored import AUDIT, FORMAT_1
from tests.support.tables import N_ROWS
from ufate import Study, storage
from ufate.results import folder


def rewritten(name, change):
    def edit(out):
        change(pd.read_csv(out / name)).to_csv(out / name, index=False)

    return edit


def from_the_workflow(*names):
    return lambda out: [shutil.copy(FORMAT_1 / "workflow" / name, out) for name in names]


def cut(name, length):
    return lambda out: (out / name).write_bytes((out / name).read_bytes()[:length])


EDITS = {
    "sorted": rewritten("curves.csv", lambda table: table.sort_values("accuracy")),
    "costs cut": rewritten("costs.csv", lambda table: table[:2]),
    "costs cut in a row": cut("costs.csv", -30),
    "curves cut": rewritten("curves.csv", lambda table: table[:-4]),
    "lowered": rewritten(
        "curves.csv", lambda t: t.assign(accuracy=t["accuracy"] - 0.01 * (t["method"] == "dst"))
    ),
    "another's": from_the_workflow("curves.csv", "costs.csv"),
}


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_export_changes_nothing_and_in_format_1_is_refused(loans_folder, tmp_path, edit):
    gate = [*AUDIT, "--max-unfairness", "0.6", "--out", tmp_path / "audit", "--against"]
    assert command(*gate, loans_folder)[0] == 1
    earlier = (tmp_path / "audit/audit.csv").read_bytes()
    EDITS[edit](out := shutil.copytree(loans_folder, tmp_path / "new"))
    assert command(*gate, out)[0] == 1
    assert (tmp_path / "audit/audit.csv").read_bytes() == earlier

    EDITS[edit](out := shutil.copytree(FORMAT_1 / "command", tmp_path / "old"))
    status, printed = command(*gate, out)
    assert status == 2
    assert "edited, cut off or mixed" in printed


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (cut("study.safetensors", -9), "cut off or damaged"),
        (from_the_workflow("task.parquet"), "not the one that this study was made from"),
        (lambda out: (out / "study.safetensors").unlink(), "lacks study.safetensors"),
    ],
)
def test_a_damaged_study_is_refused(loans_folder, tmp_path, edit, message):
    edit(out := shutil.copytree(loans_folder, tmp_path / "copy"))
    with pytest.raises(ValueError, match=message):
        Study.load(out)


@pytest.fixture(scope="module")
def small_study_folder(tmp_path_factory):
    rng, out = np.random.default_rng(0), tmp_path_factory.mktemp("saved")
    x, g = rng.normal(size=(N_ROWS, 2)), rng.integers(2, size=N_ROWS)
    ufate.Study.fit(x, x[:, 0] + g > 0.5, sensitive_features=g, notions=["dp"]).save(out)
    return out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["study.safetensors", "posterior.safetensors", "task.parquet"])
def test_any_zeroed_block_of_a_stored_file_is_noticed(small_study_folder, tmp_path, name):
    content, path = (
        (small_study_folder / name).read_bytes(),
        shutil.copytree(small_study_folder, tmp_path / "s") / name,
    )
    read = storage.read_table if name == "task.parquet" else storage.read_arrays
    for start in range(0, len(content), 4096):
        if any(block := content[start : start + 4096]):
            path.write_bytes(content[:start] + bytes(len(block)) + content[start + 4096 :])
            with pytest.raises(ValueError, match="damaged"):
                read(path)
            with pytest.raises(ValueError, match=r"damaged|not the one"):
                ufate.Study.load(path.parent)


@pytest.mark.slow
@pytest.mark.parametrize("moves", [3, 17, 25])
def test_after_a_kill_during_a_save_the_earlier_study_loads(
    small_study_folder, tmp_path, monkeypatch, moves
):
    out, replace, allowed = (
        shutil.copytree(small_study_folder, tmp_path / "s"),
        Path.replace,
        iter(range(moves)),
    )
    earlier = ufate.Study.load(small_study_folder).dst["dp"].cost_at(0)

    def killed(path, target):
        if out in (path.parent, Path(target).parent) and next(allowed, None) is None:
            monkeypatch.setattr(folder, "_undo", lambda out: None)
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", killed)
    with pytest.raises(KeyboardInterrupt):
        ufate.Study.load(ROOT / "tests/format2/command").save(out)
    monkeypatch.undo()
    assert ufate.Study.load(out).dst["dp"].cost_at(0) == earlier
