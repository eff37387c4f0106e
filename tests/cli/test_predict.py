import os
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.commands import command
from tests.support.lending import NEW_LOANS, predicted_by_command
from tests.support.notes import may_leak
from tests.support.projects import ROOT
from ufate import Study
from ufate.inputs import delimited

EXAMPLES = ROOT / "docs/examples"
LOANS, NEW = (pd.read_csv(EXAMPLES / name) for name in ("loans.csv", "applicants.csv"))
TASK = [EXAMPLES / "loans.csv", "--target", "repaid", "--sensitive", "sex"]
LENDING = ["--payoff", "yes:yes=1", "--payoff", "no:yes=-5", "--gap", "ratio", "--notion", "dp"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("lending") / "the study"
    status, printed = command("tradeoff", *TASK, *LENDING, "--out", out)
    assert status == 0, printed
    assert "A ratio of four fifths costs" in printed
    return out


def predict(study, table, tmp_path, *options, level=0.2):
    table.to_csv(tmp_path / "new.csv", index=False)
    out = ["--max-unfairness", level, "--out", tmp_path / "out.csv"]
    status, printed = command("predict", tmp_path / "new.csv", "--from", study, *out, *options)
    return pd.read_csv(tmp_path / "out.csv", dtype=str) if status == 0 else None, printed


def test_the_alternative_that_is_named_is_the_one_that_its_line_applies(study, tmp_path):
    model = ["--prediction", "score", "--threshold", "0.83", "--against", study]
    status, printed = command("audit", *TASK, *model, "--out", tmp_path / "audit")
    assert status == 0
    row = pd.read_csv(tmp_path / "audit/audit.csv").iloc[0]

    def profit_and_gap(approved):
        rates = approved.groupby(LOANS["sex"]).mean()
        profit = (approved * np.where(LOANS["repaid"] == "yes", 1, -5)).mean()
        return profit, 1 - rates.min() / rates.max()

    assert (row["utility"], row["unfairness"]) == pytest.approx(
        profit_and_gap(LOANS["score"] >= 0.83)
    )
    assert row["alternative"] == "found"
    page = (tmp_path / "audit/report.html").read_text("utf-8")
    assert f'<td data-value="{row["alternative_utility"]:.4f}'[:-1] in page
    line = printed[printed.index("ufate predict") : printed.index("decisions.csv")]
    arguments = [TASK[0] if word == "NEW_ROWS" else word for word in shlex.split(line)[1:]]
    status, described = command(*arguments, tmp_path / "decisions.csv")
    assert status == 0
    figures = re.search(r"as good: (it earns .*?\))\. ", " ".join(printed.split()))[1]
    assert f"On the study's rows {figures}." in " ".join(described.split())
    ours = profit_and_gap(pd.read_csv(tmp_path / "decisions.csv")["decision"] == "yes")
    assert ours[0] > row["utility"]
    assert ours[1] < 0.2  # it meets four fifths


def test_a_margin_lets_a_fairer_model_that_is_a_little_worse_count(study):
    loaded = Study.load(study)
    best = {"best": loaded.dst["dp"].classifier(1).predict(LOANS)}
    assert [loaded.audit(best, margin=m)["alternative"].item() for m in (0, 0.08)] == [
        "not found",
        "found",
    ]


@pytest.mark.parametrize("options", [[], ["--lots-by", "id"]])
def test_a_decision_depends_on_neither_the_order_nor_the_batch(
    study, tmp_path, monkeypatch, options
):
    first, _ = predict(study, NEW, tmp_path, "--id", "ID", *options, level=0.17)
    assert list(first) == ["row", "decision", "id"]
    assert set(first["decision"]) == {"yes", "no"}
    monkeypatch.setattr(delimited, "BATCH_ROWS", 37)
    shuffled = NEW.sample(frac=1, random_state=0).iloc[:, ::-1]
    second, _ = predict(study, shuffled, tmp_path, "--id", "id", *options, level=0.17)
    assert list(second["row"]) == [str(row + 1) for row in range(len(NEW))]
    assert dict(zip(second["id"], second["decision"], strict=True)) == dict(
        zip(first["id"], first["decision"], strict=True)
    )


@may_leak
def test_where_rows_tie_a_hash_of_their_values_splits_them_and_never_changes(tmp_path, caplog):
    """Only the town tells the class, so nothing between all of a town and none of it is left."""
    rng = np.random.default_rng(0)
    s = rng.integers(2, size=6000)
    table = pd.DataFrame({"town": np.take(["a", "b"], s), "shoe": rng.normal(size=6000).round(3)})
    y = rng.random(6000) < 0.1 + 0.8 * s
    study = Study.fit(table, y, sensitive_features=s, notions=["dp"], n_jobs=1)
    study.save(tmp_path / "study")
    assert study.dst["dp"].classifier(1, deterministic=True).split_share == 0
    first, _ = predict(tmp_path / "study", table, tmp_path, level=0.5)
    assert "decided by a hash of their values" in caplog.text
    rates = (first["decision"] == "True").groupby(s).mean()
    assert rates[1] - rates[0] == pytest.approx(0.5, abs=0.04)
    second, _ = predict(tmp_path / "study", table.iloc[:99:-1, ::-1], tmp_path, level=0.5)
    assert list(second["decision"]) == list(first["decision"][:99:-1])


def test_what_is_wrong_with_new_rows_is_named(study, tmp_path, caplog):
    _, printed = predict(study, NEW.assign(job=NEW["job"].mask(NEW.index < 7, "pilot")), tmp_path)
    assert "In 7 of 200 rows, 'job' holds a category that the study saw too seldom" in caplog.text
    assert "sensitive column" not in caplog.text
    earlier = (tmp_path / "out.csv").read_bytes()
    _, printed = predict(study, NEW.drop(columns=["debt", "late"]), tmp_path)
    assert "'debt' is missing" in printed
    assert "'late' is missing" in printed
    assert (tmp_path / "out.csv").read_bytes() == earlier
    (tmp_path / "out.csv").write_text("mine")
    assert "not a file of earlier decisions" in predict(study, NEW, tmp_path)[1]
    (tmp_path / "out.csv").unlink()
    old = ROOT / "tests/format1/command"
    assert (
        "stored without its classifiers, as version 0.1 did"
        in predict(old, NEW, tmp_path, "--notion", "dp")[1]
    )


@pytest.mark.slow
def test_the_other_options_reach_the_study_the_audit_and_the_classifier(tmp_path, caplog):
    table = LOANS[:1500].assign(
        w=LOANS["age"], town=np.arange(1500) // 5, part=["train"] * 1000 + ["test"] * 500
    )
    table.to_csv(tmp_path / "a.csv", index=False)
    task = [
        tmp_path / "a.csv",
        "--target",
        "repaid",
        "--sensitive",
        "job",
        "--weight",
        "w",
        "--cluster",
        "town",
    ]
    task += [
        "--group",
        "care",
        "--group",
        "trade",
        "--group",
        "sales",
        "--reference",
        "TRADE",
        "--notion",
        "fpr",
    ]
    task += ["--utility", "balanced", "--max-selection", "0.3", "--min-group", "10"]
    features = [
        "--score",
        "score",
        "--scores-only",
        "--sensitive-as-input",
        "--split-column",
        "part",
    ]
    assert command("tradeoff", *task, *features, "--out", tmp_path / "s")[0] == 0
    study = Study.load(tmp_path / "s")
    assert (list(study.result.task.features), study.result.task.s.names) == (
        ["job", "score"],
        ("care", "sales", "trade"),
    )
    groups, kept = study.tables["groups"], table[table["job"] != "office"]
    weights = kept.groupby("job")["w"].sum().to_numpy()
    assert groups["base_rate"].to_numpy() == pytest.approx(
        kept[kept["repaid"] == "yes"].groupby("job")["w"].sum() / weights
    )
    assert np.average(groups["selection_rate"], weights=weights) == pytest.approx(0.3, abs=0.03)
    assert groups["impact_ratio"].iloc[2] == 1

    model = [
        "--prediction",
        "score",
        "--threshold",
        "0.3",
        "--threshold",
        "0.9",
        "--against",
        tmp_path / "s",
    ]
    assert command("audit", *task[:5], *model, "--out", tmp_path / "a")[0] == 0
    assert "trained on those rows" not in caplog.text  # the user gave the split
    assert list(pd.read_csv(tmp_path / "a/audit.csv")["region"] == "over-budget") == [True, False]
    assert command("audit", *task, *model, "--out", tmp_path / "a")[0] == 0
    assert (
        "they use the min_group 10"
        in command("audit", *task[:5], *model, "--min-group", "5", "--out", tmp_path / "a")[1]
    )
    predict(tmp_path / "s", NEW, tmp_path)
    assert "reads the sensitive column, as 'job'" in caplog.text


def test_numeric_ids_come_out_as_they_went_in_and_formulas_stay_text(exported_classifier, tmp_path):
    ids = ["-12", "+4915112345", "007", "1.50", "-1+2", "=A1"]
    found = predicted_by_command(
        exported_classifier, NEW_LOANS[:6].assign(id=ids), tmp_path, "--id", "id"
    )
    assert found["id"].tolist() == [*ids[:4], "'-1+2", "'=A1"]


def test_a_killed_run_leaves_no_copy_of_its_input(exported_classifier, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    pd.concat([NEW_LOANS] * 300).to_csv(tmp_path / "new.csv", index=False)
    arguments = [
        Path(sys.executable).with_name("ufate"),
        "predict",
        "new.csv",
        "--from",
        exported_classifier,
        "--out",
        "out.csv",
    ]
    env = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(arguments, cwd=tmp_path, env=env) as run:
        while run.poll() is None and not has_written_in(tmp_path, run.pid):
            time.sleep(0.01)
        run.kill()
    assert run.returncode == -signal.SIGKILL
    assert not list(scratch.iterdir())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "scratch"]


def has_written_in(folder, process):
    with suppress(OSError):  # it opens and closes files meanwhile
        for link in Path(f"/proc/{process}/fd").iterdir():
            file = link.readlink()
            if file.parent == folder and file.name != "new.csv" and link.stat().st_size:
                return True
    return False


@pytest.fixture(scope="module")
def tied(tmp_path_factory):
    """The best score has three times as many rows as the budget, most of them men's."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("tied")
    sex = rng.choice(["f", "m"], 4000)
    score = np.clip(np.floor(rng.normal(2 + 0.8 * (sex == "m"), 1)), 0, 3) / 4 + 0.125
    table = pd.DataFrame({"key": range(10_000, 14_000), "sex": sex, "score": score})
    table = table.assign(y=(rng.random(4000) < score) * 1, branch=rng.choice(["n", "s"], 4000))
    table.to_csv(folder / "a.csv", index=False)
    task = ["--target", "y", "--sensitive", "sex", "--score", "score", "--scores-only"]
    task += ["--sensitive-as-input", "--max-selection", 0.1, "--notion", "dp"]
    assert command("tradeoff", folder / "a.csv", *task, "--out", folder / "study")[0] == 0
    return table, folder / "study"


def test_with_a_key_a_budget_is_spent_on_the_best_of_tied_scores(tied, tmp_path):
    table, study = tied
    found, _ = predict(study, table, tmp_path, "--lots-by", "key", level=0.05)
    selected = found["decision"] == "1"
    assert 0.08 < selected.mean() < 0.105
    assert np.ptp(selected.groupby(table["sex"]).mean()) < 0.05
    assert set(table["score"][selected]) == {0.875}
    as_floats = table.assign(key=table["key"] * 1.0)
    assert predict(study, as_floats, tmp_path, "--lots-by", "key", level=0.05)[0].equals(found)
    _, printed = predict(study, table, tmp_path, "--lots-by", "branch", level=0.05)
    assert "The key has only 2 values in 4,000 rows" in printed


def test_a_study_of_embeddings_decides_new_ones(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 4)).astype(np.float32)
    table = pd.DataFrame({"y": (x[:, 2] > 0) * 1, "g": rng.integers(2, size=800)})
    table.to_csv(tmp_path / "table.csv", index=False)
    for name, matrix in {"x": x, "new": -x[:300], "narrow": x[:300, :3]}.items():
        np.save(tmp_path / f"{name}.npy", matrix)
    task = ["--target", "y", "--sensitive", "g", "--notion", "dp", "--out", tmp_path / "s"]
    assert (
        command("tradeoff", tmp_path / "table.csv", *task, "--embeddings", tmp_path / "x.npy")[0]
        == 0
    )

    def decided(name, rows=300):
        options = ["--max-unfairness", 0.3, "--embeddings", tmp_path / f"{name}.npy"]
        return predicted_by_command(
            tmp_path / "s", pd.DataFrame({"id": range(rows)}), tmp_path, *options
        )

    assert np.mean(decided("new")["decision"].astype(int) != table["y"][:300]) > 0.95
    assert "have 3 columns, and the study's had 4" in decided("narrow")
    for rows in (299, 301):
        assert f"have 300 rows, and the table has {rows}" in decided("new", rows)
