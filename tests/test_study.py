"""One study behind the API, the commands and the workflow, and the folder that holds it."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import copy_project, snakemake
from scipy.special import expit
from test_commands import contents, ufate

from benchmarks.synthetic import known_posterior, study_from
from ufate import Study
from ufate.frontier.dst import Frontier
from ufate.frontier.options import Options
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.paper.representative import Run
from ufate.pipeline import config, in_process
from ufate.report.answers import summary

FORMAT_1 = Path(__file__).parent / "format1"
FILE = FORMAT_1 / "loans.csv"
LOANS = pd.read_csv(FILE)
X = LOANS[["income", "job", "sex"]]
BANDS = pd.cut(LOANS["balance"], [-99, -5, 0, 99], right=False, labels=["<-5", "-5 to <0", "0+"])
TASK = ["--target", "repaid", "--sensitive", "balance", "--bins=-5,0"]
CURVES = [*TASK, "--exclude", "decision", "--exclude", "score"]
AUDIT = ["audit", FILE, *TASK, "--prediction", "decision"]
TABLES = [
    "points",
    "curves",
    "costs",
    "cost_table",
    "distances",
    "table1",
    "groups",
    "scenarios",
    "proxies",
    "rows",
]


@pytest.fixture(scope="module")
def study():
    return Study.fit(X, LOANS["repaid"], sensitive_features=BANDS, n_jobs=1)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    out = tmp_path_factory.mktemp("study") / "curves"
    assert ufate("tradeoff", FILE, *CURVES, "--out", out)[0] == 0
    return out


def same_tables(one, other, names=TABLES):
    for name in names:
        ours, theirs = (
            each.tables[name].drop(columns="reduced", errors="ignore") for each in (one, other)
        )
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True, obj=name)


@pytest.mark.exhaustive
def test_the_api_the_command_and_the_workflow_give_the_same_tables(study, saved, tmp_path):
    task = f"{{dataset: table, path: {FILE}, target: repaid, exclude: [decision, score], "
    task += "sensitive: [{column: balance, bins: [-5, 0]}]}"  # the positive class is evident
    project = copy_project(tmp_path, f"{{tasks: [t], methods: [], task_settings: {{t: {task}}}}}")
    snakemake(project, "results/t/report.html")
    for other in (saved, project / "results/t"):
        same_tables(study, Study.load(other))
    # A label stays as it is, where its export gains an apostrophe.
    assert ">-5 to &lt;0" in (project / "results/t/report.html").read_text("utf-8")
    assert ufate(*AUDIT, "--against", saved, "--out", tmp_path / "audit")[0] == 0
    pd.testing.assert_frame_equal(
        study.audit({"decision": LOANS["decision"]}), pd.read_csv(tmp_path / "audit/audit.csv")
    )


IN_A_NEW_PROCESS = """
import json, sys, pandas, ufate
study, rows = ufate.Study.load(sys.argv[1]), pandas.read_csv(sys.argv[2])
found = {
    notion: [dst.points.to_numpy(float).tolist(), study.lst[notion].accuracy_at(0.07),
             dst.cost_at(0.3), dst.classifier(0.2, cautious=False).predict(rows).tolist()]
    for notion, dst in study.dst.items()
}
print(json.dumps(found))
"""


@pytest.mark.slow
def test_loaded_in_a_new_process_it_gives_the_same_curves_and_decisions_on_raw_rows(
    study, tmp_path
):
    study.save(tmp_path / "s")
    raw = LOANS.assign(job=" " + LOANS["job"].str.upper()).rename(columns=str.title).iloc[:, ::-1]
    raw.to_csv(tmp_path / "raw.csv", index=False)
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, tmp_path / "s", tmp_path / "raw.csv"]
    for notion, found in json.loads(subprocess.check_output(command)).items():
        dst, lst = study.dst[notion], study.lst[notion]
        assert found[:3] == [
            dst.points.to_numpy(float).tolist(),
            lst.accuracy_at(0.07),
            list(dst.cost_at(0.3)),
        ]
        assert found[3] == list(dst.classifier(0.2, cautious=False).predict(X))
    suffixes = {path.suffix for path in (tmp_path / "s").glob("[!.]*")}
    assert suffixes == {".parquet", ".safetensors", ".json", ".csv", ".html", ".png", ".pdf"}


def test_the_fitted_parser_cleans_new_rows_as_it_did_the_fitted_ones(tmp_path):
    table = pd.DataFrame({"job": LOANS["job"], "sex": LOANS["sex"].str.upper()})
    table["pay"] = LOANS["score"].astype(str).str.replace(".", ",").mask(LOANS.index < 50, "none")
    table["day"] = (pd.Timestamp("2024") + pd.to_timedelta(LOANS["income"], "D")).astype(str)
    table["code"] = LOANS["balance"]
    table.assign(repaid=LOANS["repaid"]).to_csv(tmp_path / "a.csv", sep=";", index=False)
    options = ["--decimal", ",", "--missing", "none", "--map", "M=male", "--categorical", "code"]
    options += [
        "--sensitive",
        "sex",
        "--sensitive-as-input",
        "--notion",
        "dp",
        "--out",
        tmp_path / "s",
    ]
    assert ufate("tradeoff", tmp_path / "a.csv", "--target", "repaid", *options)[0] == 0
    study = Study.load(tmp_path / "s")
    test, model = study.result.task.rows("test"), study.result.posterior.model
    for rows in (table, table.astype(str)):
        np.testing.assert_allclose(
            model(model.features(rows[test])), study.result.posterior.rows[test], atol=1e-6
        )
    with pytest.raises(ValueError, match="'job' is missing"):
        study.dst["dp"].classifier(1).predict(table.drop(columns="job"))
    with pytest.raises(ValueError, match="'pay' was fitted as numbers, but holds 'high'"):
        study.dst["dp"].classifier(1).predict(table.assign(pay="high"))


def test_labels_of_any_kind_survive_storage(tmp_path):
    y = np.select([LOANS["score"] < 0.3, LOANS["score"] < 0.7], ["01", "1"], "-1")
    groups = {"band": pd.cut(LOANS["balance"], 2), "male": LOANS["sex"] == "m"}
    study = Study.fit(X, y, sensitive_features=groups, notions=["dp"], n_jobs=1)
    study.save(tmp_path)
    same_tables(study, stored := Study.load(tmp_path))
    assert list(stored.tables["groups"]["class"].unique()) == ["-1", "01", "1"]
    assert set(stored.dst["dp"].classifier(1).predict(X)) == set(y)


def test_an_audit_takes_labels_or_scores_of_all_rows_or_the_test_rows(study, tmp_path):
    test, guess = study.result.task.rows("test"), np.where(LOANS["score"] >= 0.5, "yes", "no")
    models = {"all": list(guess), "test": guess[test], "score": LOANS["score"].where(test)}
    found = study.audit(models, threshold=0.5)
    assert (found.drop(columns=["model", "column"]).groupby("notion").nunique() <= 1).all(axis=None)
    assert found["accuracy"].to_numpy() == pytest.approx((guess == LOANS["repaid"])[test].mean())
    study.with_models({"my model": guess}).report(tmp_path / "report.html")
    assert "“my model”" in (tmp_path / "report.html").read_text("utf-8")
    for bad, message in [({"m": guess[1:]}, "has 1,199 rows"), (guess, "must be a dict")]:
        with pytest.raises(ValueError, match=message):
            study.audit(bad)


@pytest.mark.parametrize("seed", [1, 4])
def test_no_run_shapes_the_dst_and_one_that_beats_it_shows_it_to_be_loose(seed):
    rng, n = np.random.default_rng(seed), 20_000
    s, x = rng.integers(4, size=n), rng.normal(size=n)
    p = expit(3 * x + 0.5 * (s - 1.5))
    table = pd.DataFrame({"x": x, "s": s, "y": rng.random(n) < p})
    task = make_task(table, TaskSpec(target="y", sensitive=[{"column": "s"}]), Split())
    labels = {
        "method": "m",
        "notion": "eo",
        "protocol": "held-out",
        "sees_labels": False,
        "seed": 0,
    }

    def study_of(probability, *decisions, **change):
        rows = np.column_stack([1 - probability, probability])[:, :, None] * np.eye(4)[s][:, None]
        runs = [Run(labels | change | {"lam": i}, d * 1) for i, d in enumerate(decisions)]
        return Study(study_from(task, known_posterior(task, rows), Options(["eo"]), runs))

    alone, beside = study_of(p), study_of(p, *(x + rng.normal(0, 0.6, (14, n)) > 0))
    np.testing.assert_array_equal(beside.dst["eo"].vertices, alone.dst["eo"].vertices)
    np.testing.assert_array_equal(
        beside.dst["eo"].curve.costs.vertices, alone.dst["eo"].curve.costs.vertices
    )
    assert "loose" not in summary(beside.result)

    blurred = expit(1.5 * (x + rng.normal(size=n)) + 0.5 * (s - 1.5))
    loose = study_of(blurred, p > 0.5)
    assert loose.tables["distances"]["region"].item() == "possible"
    assert "the DST is loose" in " ".join(summary(loose.result).split())
    in_sample = study_of(blurred, p > 0.5, protocol="in-sample")
    assert in_sample.tables["distances"]["region"].item() == "extra-data"
    assert "loose" not in summary(in_sample.result)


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
def test_an_edited_export_changes_nothing_and_in_format_1_is_refused(saved, tmp_path, edit):
    gate = [*AUDIT, "--max-unfairness", "0.6", "--out", tmp_path / "audit", "--against"]
    assert ufate(*gate, saved)[0] == 1
    earlier = (tmp_path / "audit/audit.csv").read_bytes()
    EDITS[edit](out := shutil.copytree(saved, tmp_path / "new"))
    assert ufate(*gate, out)[0] == 1
    assert (tmp_path / "audit/audit.csv").read_bytes() == earlier

    EDITS[edit](out := shutil.copytree(FORMAT_1 / "command", tmp_path / "old"))
    status, printed = ufate(*gate, out)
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
def test_a_damaged_study_is_refused(saved, tmp_path, edit, message):
    edit(out := shutil.copytree(saved, tmp_path / "copy"))
    with pytest.raises(ValueError, match=message):
        Study.load(out)


@pytest.mark.parametrize("maker", ["command", "workflow"])
def test_format_1_opens_whole_and_can_be_saved_again(maker, tmp_path):
    study = Study.load(FORMAT_1 / maker)
    study.save(tmp_path)
    for path in (FORMAT_1 / maker).glob("*.csv"):
        old, new = pd.read_csv(path), pd.read_csv(tmp_path / path.name)
        pd.testing.assert_frame_equal(new[old.columns], old, atol=1e-6, obj=path.name)
    same_tables(study, Study.load(tmp_path), TABLES[:6])
    assert list(study.tables["groups"]["group"]) == ["<-5", "-5 to <0", "0+"]
    with pytest.raises(ValueError, match="format 1, which holds no classifier"):
        study.dst["dp"].classifier(0.2)


@pytest.mark.parametrize("name", ["groups.csv", "report.html", "provenance.json"])
def test_a_users_file_is_never_replaced_and_nothing_is_fitted_first(
    study, tmp_path, monkeypatch, name
):
    monkeypatch.delattr(Frontier, "fit")
    (tmp_path / name).write_text('{"mine": 1}')
    for command in (["tradeoff", FILE, *CURVES], AUDIT):
        status, printed = ufate(*command, "--out", tmp_path)
        assert status == 2
        assert f"would overwrite '{name}'" in printed
    with pytest.raises(ValueError, match="would overwrite"):
        study.save(tmp_path)
    assert contents(tmp_path) == {name: b'{"mine": 1}'}


def test_a_killed_runs_copy_of_the_data_goes_at_the_next_run(tmp_path):
    for name in (".partial-results/new", ".partial-replaced/earlier"):
        (tmp_path / name).mkdir(parents=True)
        shutil.copy(FILE, tmp_path / name)
    assert ufate(*AUDIT, "--out", tmp_path)[0] == 0
    assert not list(tmp_path.rglob(FILE.name))


def test_piped_input_is_recorded_by_its_own_hash(tmp_path):
    command = [sys.executable, "-c", "from ufate.cli import main; main()", "audit", "/dev/stdin"]
    subprocess.run([*command, *AUDIT[2:], "--out", tmp_path], input=FILE.read_bytes(), check=True)
    record = json.loads((tmp_path / "provenance.json").read_text())
    assert record["inputs"] == {"stdin": hashlib.sha256(FILE.read_bytes()).hexdigest()}


def test_a_method_gets_settings_of_its_tables_size_and_none_of_the_census_tasks(study, monkeypatch):
    edited = config.defaults()
    edited["task_settings"]["census"] |= {"sensitive_kernel": "gaussian", "training": {"epochs": 0}}
    monkeypatch.setattr(in_process, "defaults", lambda: edited)
    edited["method_settings"]["arl"]["lambdas"] = [0.0]
    ((_, decisions),) = in_process.trained_runs(study.result.task, ["arl"], ["dp"], 0, "cpu")
    best = study.dst["dp"].unconstrained.accuracy
    assert study.result.task.counts(decisions, "test").accuracy > best - 0.02
