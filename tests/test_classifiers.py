"""A classifier that can be shipped: its promises, its file, and its checks of new rows."""

import os
import shutil
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from scipy.special import expit
from scipy.stats import norm
from test_answers import known_task, study_of
from test_commands import ufate as command

import ufate
from benchmarks.synthetic import known_posterior, notion_of, true_counts
from ufate import storage
from ufate.frontier.dst import FairRules
from ufate.frontier.options import Options
from ufate.metrics.counts import Counts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def loans(rows, seed=0):
    rng = np.random.default_rng(seed)
    sex = rng.choice(["f", "m"], rows)
    income = np.exp(rng.normal(10.5 + 0.4 * (sex == "m"), 0.4)).round()
    debt, job = rng.beta(2, 5, rows).round(3), rng.choice(["care", "shop", "trade"], rows)
    odds = 3 * (np.log(income) - 10.7) - 4 * debt + 1.2
    table = pd.DataFrame({"income": income, "debt": debt, "job": job, "sex": sex})
    return table.assign(score=expit(odds).round(3), repaid=(rng.random(rows) < expit(odds)) * 1)


TABLE, NEW = loans(3000), loans(1000, seed=1)
TABLE.loc[:1, "job"] = "keeper of the royal swans"
COLUMNS = ["income", "debt", "job"]


@pytest.fixture(scope="module")
def study():
    given = {"sensitive_features": TABLE["sex"], "notions": "dp", "n_jobs": 1}
    return ufate.Study.fit(TABLE[COLUMNS], TABLE["repaid"], **given)


@pytest.fixture(scope="module")
def classifier(study):
    return study.dst["dp"].classifier(0.15)


@pytest.fixture(scope="module")
def exported(classifier, tmp_path_factory):
    classifier.save(path := tmp_path_factory.mktemp("export") / "model.safetensors")
    return path


def predict(source, table, folder, *options):
    table.to_csv(folder / "new.csv", index=False)
    out = folder / "out.csv"
    status, printed = command(
        "predict", folder / "new.csv", "--from", source, "--out", out, *options
    )
    return pd.read_csv(out, dtype=str) if status == 0 else printed


def test_with_two_large_groups_the_chance_of_a_miss_is_the_normal_one():
    table = np.array([[[700.0, 300], [550, 450]]] * 2)
    draws = notion_of("dp", (2, 2)).possible_gaps(Counts.plain(table))
    error = np.sqrt((0.3 * 0.7 + 0.45 * 0.55) / 2000)
    assert np.quantile(draws, 0.95) == pytest.approx(0.15 + norm.ppf(0.95) * error, abs=0.002)


@pytest.mark.exhaustive
def test_by_default_the_tolerance_holds_on_new_rows_and_an_aim_often_misses():
    _, fresh = known_task(rows=100_000, seed=1000)
    met = {True: [], False: []}
    for seed in range(40):
        task, posterior = known_task(rows=1500, seed=seed)
        (notion,), utility = Options(["dp"]).notions_of(task), Options().utility_of(task)
        known = known_posterior(task, posterior)
        selector = FairRules.fit(task, known, notion, utility).selector
        for cautious, found in met.items():
            policy = selector.policy(0.15, deterministic=False, cautious=cautious)
            found.append(notion.unfairness(true_counts(fresh, policy.of_posterior(fresh))) <= 0.15)
    assert np.mean(met[True]) >= 0.9
    assert 0.2 < np.mean(met[False]) < 0.8


def test_the_margin_is_no_wider_than_it_must_be_and_an_aim_says_how_likely_it_misses():
    dst = study_of(*known_task(rows=6000)).dst["dp"]
    with warnings.catch_warnings(action="error"):
        careful = dst.classifier(0.1).description
    assert 0.025 < careful.miss_probability <= 0.041
    with pytest.warns(UserWarning, match=r"chance that it misses is about \d\d%"):
        aimed = dst.classifier(0.1, cautious=False).estimate
    assert aimed.unfairness_low < 0.1 < aimed.unfairness_high
    assert aimed.accuracy - 0.04 < careful.estimate.accuracy < aimed.accuracy


def test_a_tolerance_that_the_rows_cannot_show_is_refused_with_the_one_that_they_can():
    dst = study_of(*known_task((1, 1, 0.03))).dst["dp"]
    with pytest.raises(ValueError, match=r"“group 2” has only \d\d rows") as refusal:
        dst.classifier(0.02)
    shown = float(str(refusal.value).split("a tolerance of ")[1].split(". ")[0])
    assert dst.classifier(shown).estimate.accuracy > dst.curve.costs.trivial + 0.01


@pytest.mark.parametrize("scores_only", [True, False])
@pytest.mark.parametrize("cautious", [True, False])
def test_a_budget_holds_where_rows_tie(scores_only, cautious):
    rng = np.random.default_rng(0)
    score = pd.DataFrame({"score": rng.choice([0.1, 0.8, 0.9], 3000, p=[0.85, 0.1, 0.05])})
    y, s = rng.random(3000) < score["score"], rng.integers(2, size=3000)
    X, given = (None, {"scores": score}) if scores_only else (score, {})
    options = {"sensitive_features": s, "notion": "dp", "max_selection": 0.1, "n_jobs": 1}
    dst = ufate.data_space_tradeoff(X, y, **options, **given)
    assert 0.04 < dst.classifier(1, cautious=cautious).predict(X, **given).mean() <= 0.1
    split = dst.classifier(1, cautious=cautious, deterministic=False)
    assert 0.08 < split.predict_proba(X, **given)[:, 1].mean() <= 0.1 + 0.012 * (not cautious)


@pytest.mark.parametrize(("columns", "level"), [([], 0.25), (["sex"], 0.1)])
def test_a_rule_from_a_score_is_its_cut_offs(columns, level, tmp_path):
    def given(table):
        return {"X": table[columns] if columns else None, "scores": table[["score"]]}

    model = ufate.FairClassifier("dp", level, n_jobs=1)
    model.fit(y=TABLE["repaid"], sensitive_features=TABLE["sex"], **given(TABLE))
    model.save(tmp_path / "model.safetensors")
    loaded, fresh = ufate.load_classifier(tmp_path / "model.safetensors"), loans(40_000, seed=2)
    decided = pd.Series(loaded.predict(**given(fresh)))
    assert level - 0.08 < np.ptp(decided.groupby(fresh["sex"]).mean()) < level + 0.01
    for sex, own in fresh.groupby("sex"):
        line = next(
            each for each in loaded.description.cutoffs if f"= {sex}" in each or not columns
        )
        assert (decided[own.index] == (own["score"] >= float(line.split()[-1]))).all()
    with pytest.warns(UserWarning, match="'score.*' is spread unlike.*fitted again"):
        loaded.predict(**given(fresh.assign(score=fresh["score"] ** 1.5)))


def test_an_exported_classifier_travels_alone(study, classifier, tmp_path):
    study.save(tmp_path / "study")
    out = tmp_path / "model.safetensors"
    status, printed = command(
        "export", "--from", tmp_path / "study", "--max-unfairness", 0.15, "--out", out
    )
    assert (status, "a gap of at most 15 points" in printed) == (0, True)
    assert printed.index("% income") < printed.index("% job")
    shutil.rmtree(tmp_path / "study")
    assert b"swans" not in out.read_bytes()
    assert not any(
        {2100, 3000} & {*each.shape} for each in safetensors.numpy.load_file(out).values()
    )
    (both := pd.concat([TABLE, NEW])).to_csv(tmp_path / "new.csv", index=False)
    code = (
        "import sys, pandas, ufate; model = ufate.load_classifier('model.safetensors');"
        "print(*model.predict(pandas.read_csv('new.csv')), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    expected = list(map(str, classifier.predict(both)))
    assert printed.split() == [*expected, "False"]
    assert predict(out, both, tmp_path)["decision"].tolist() == expected
    assert "has its own" in predict(out, NEW, tmp_path, "--max-unfairness", 0.3)


def test_a_damaged_or_other_file_is_neither_loaded_nor_replaced(classifier, exported, tmp_path):
    content = bytearray(exported.read_bytes())
    content[-100] ^= 1
    (damaged := tmp_path / "damaged").write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        ufate.load_classifier(damaged)
    storage.write_nested(other := tmp_path / "other", {"weights": np.ones(3)})
    for attempt in (ufate.load_classifier, classifier.save):
        with pytest.raises(ValueError, match="not a saved classifier"):
            attempt(other)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"income": NEW["income"] / 1000}, "'income' seems to be in other units"),
        ({"income": NEW["income"] * 100}, "'income' seems to be in other units"),
        ({"debt": NEW["debt"] * 100}, "'debt' seems to be in other units"),
        ({"income": np.nan}, "'income' is missing in every new row"),
        ({"job": None}, "'job' is missing in every new row"),
    ],
)
def test_a_column_that_is_plainly_another_is_refused(
    change, message, classifier, exported, tmp_path
):
    table = NEW.assign(**change)
    with pytest.raises(ValueError, match=message):
        classifier.predict(table)
    with pytest.warns(UserWarning, match=message):
        assert len(classifier.predict(table, allow_drift=True)) == len(NEW)
    assert message in predict(exported, table, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"]
    assert len(predict(exported, table, tmp_path, "--allow-drift")) == len(NEW)


def test_odd_rows_and_high_earners_are_decided(classifier):
    odd = NEW.assign(income=NEW["income"].mask(NEW.index == 0, 45))
    with warnings.catch_warnings(action="error"):
        for rows in (1, 2, 3, 10, 1000):
            assert len(classifier.predict(odd[:rows])) == rows
        classifier.predict(NEW[:1].assign(income=np.nan))
    with pytest.warns(UserWarning, match="'income' is spread unlike"):
        assert classifier.predict(loans(50_000).nlargest(50, "income")).mean() > 0.8


def test_numeric_ids_come_out_as_they_went_in_and_formulas_stay_text(exported, tmp_path):
    ids = ["-12", "+4915112345", "007", "1.50", "-1+2", "=A1"]
    found = predict(exported, NEW[:6].assign(id=ids), tmp_path, "--id", "id")
    assert found["id"].tolist() == [*ids[:4], "'-1+2", "'=A1"]


def test_of_two_writers_at_once_the_file_is_wholly_ones(tmp_path):
    barrier = Barrier(2)

    def write(text):
        with storage.atomic_write(tmp_path / "out") as partial, partial.open("w") as file:
            barrier.wait()
            file.write(text)
            file.flush()
            barrier.wait()

    texts = ["a" * 10, "b" * 5]
    (left := tmp_path / ".partial-0123abcd-out").touch()
    os.utime(left, (0, 0))
    list(ThreadPoolExecutor(2).map(write, texts))
    assert [path.read_text() in texts for path in tmp_path.iterdir()] == [True]


def test_a_killed_run_leaves_no_copy_of_its_input(exported, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    pd.concat([NEW] * 300).to_csv(tmp_path / "new.csv", index=False)
    arguments = [
        Path(sys.executable).with_name("ufate"),
        "predict",
        "new.csv",
        "--from",
        exported,
        "--out",
        "out.csv",
    ]
    env = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(arguments, cwd=tmp_path, env=env) as run:
        while run.poll() is None and not any(p.stat().st_size for p in tmp_path.glob(".partial*")):
            time.sleep(0.01)
        run.kill()
    assert run.returncode == -signal.SIGKILL
    assert not list(scratch.iterdir())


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
        return predict(tmp_path / "s", pd.DataFrame({"id": range(rows)}), tmp_path, *options)

    assert np.mean(decided("new")["decision"].astype(int) != table["y"][:300]) > 0.95
    assert "have 3 columns, and the study's had 4" in decided("narrow")
    for rows in (299, 301):
        assert f"have 300 rows, and the table has {rows}" in decided("new", rows)


def test_a_cut_off_that_is_all_but_a_constant_is_refused_or_if_only_aimed_at_named():
    given = {"sensitive_features": TABLE["sex"], "scores": TABLE["score"], "n_jobs": 1}
    dst = ufate.data_space_tradeoff(None, TABLE["repaid"], notion="dp", **given)
    with pytest.raises(ValueError, match="any fairer one gives nearly everybody the same"):
        dst.classifier(0.002)
    with pytest.warns(UserWarning, match="nearly all rows the same decision"):
        dst.classifier(0.002, cautious=False)
