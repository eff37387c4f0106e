import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.notes import groups_left_out, may_leak, only_aims
from tests.support.stored import LOANS, LOANS_FEATURES, same_tables
from tests.support.synthetic import known_rows, known_task
from tests.support.tables import payroll
from ufate import Study
from ufate.frontier.dst import Frontier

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
@only_aims
def test_loaded_in_a_new_process_it_gives_the_same_curves_and_decisions_on_raw_rows(
    loans_study, tmp_path
):
    loans_study.save(tmp_path / "s")
    raw = LOANS.assign(job=" " + LOANS["job"].str.upper()).rename(columns=str.title).iloc[:, ::-1]
    raw.to_csv(tmp_path / "raw.csv", index=False)
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, tmp_path / "s", tmp_path / "raw.csv"]
    for notion, found in json.loads(subprocess.check_output(command)).items():
        dst, lst = loans_study.dst[notion], loans_study.lst[notion]
        assert found[:3] == [
            dst.points.to_numpy(float).tolist(),
            lst.accuracy_at(0.07),
            list(dst.cost_at(0.3)),
        ]
        assert found[3] == list(dst.classifier(0.2, cautious=False).predict(LOANS_FEATURES))
    suffixes = {path.suffix for path in (tmp_path / "s").glob("[!.]*")}
    assert suffixes == {".parquet", ".safetensors", ".json", ".csv", ".html", ".png", ".pdf"}


@may_leak
def test_labels_of_any_kind_survive_storage(tmp_path):
    y = np.select([LOANS["score"] < 0.3, LOANS["score"] < 0.7], ["01", "1"], "-1")
    groups = {"band": pd.cut(LOANS["balance"], 2), "male": LOANS["sex"] == "m"}
    study = Study.fit(LOANS_FEATURES, y, sensitive_features=groups, notions=["dp"], n_jobs=1)
    study.save(tmp_path)
    same_tables(study, stored := Study.load(tmp_path))
    assert list(stored.tables["groups"]["class"].unique()) == ["-1", "01", "1"]
    assert set(stored.dst["dp"].classifier(1).predict(LOANS_FEATURES)) == set(y)


def test_an_audit_takes_labels_or_scores_of_all_rows_or_the_test_rows(loans_study, tmp_path):
    test, guess = loans_study.result.task.rows("test"), np.where(LOANS["score"] >= 0.5, "yes", "no")
    models = {"all": list(guess), "test": guess[test], "score": LOANS["score"].where(test)}
    found = loans_study.audit(models, threshold=0.5)
    assert (found.drop(columns=["model", "column"]).groupby("notion").nunique() <= 1).all(axis=None)
    assert found["accuracy"].to_numpy() == pytest.approx((guess == LOANS["repaid"])[test].mean())
    loans_study.with_models({"my model": guess}).report(tmp_path / "report.html")
    assert "“my model”" in (tmp_path / "report.html").read_text("utf-8")
    for bad, message in [({"m": guess[1:]}, "has 1,199 rows"), (guess, "must be a dict")]:
        with pytest.raises(ValueError, match=message):
            loans_study.audit(bad)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": [-1, *[1] * 199]}, "negative in 1 of 200"),
        ({"sample_weight": [np.inf] * 200}, "infinite"),
        ({"sample_weight": [None, *[1] * 199]}, "missing in 1 of"),
        ({"sample_weight": [0] * 200}, "zero in every row"),
        ({"clusters": [None, *range(199)]}, "cluster column .* is missing"),
        ({"utility": {(1, "yes"): 1}}, r"among 0, 1, not for \(1, 'yes'\)"),
        ({"utility": {1: 1}}, "a true class and a decision"),
        ({"utility": {(1, 1): 2, (1, 0): 2}}, "no decision matters"),
        ({"utility": "profit"}, "utility must be one of"),
        ({"reference": 7}, "reference group must be one of"),
        ({"max_selection": 0}, "above 0 and at most 1"),
        ({"max_selection": 10}, "above 0 and at most 1"),
        ({"y": ["a", "b"] * 100, "gap": "ratio"}, "'ratio' needs a positive class"),
        ({"y": ["a", "b"] * 100, "max_selection": 0.5}, "budget .* needs a positive class"),
        ({"y": ["a", "b"] * 100, "notions": "fpr"}, "'fpr' needs a positive class"),
        ({"groups": [0, 5]}, "group to study must be one of"),
    ],
)
def test_bad_input_stops_before_any_fitting(options, message, monkeypatch):
    monkeypatch.delattr(Frontier, "fit")
    x, _, y, s = known_rows(rows=200)
    with pytest.raises(ValueError, match=message):
        ufate.Study.fit(x, sensitive_features=s, **{"y": y, "notions": "dp"} | options)


def test_an_unknown_option_is_refused_by_its_name():
    x, _, y, s = known_rows(rows=200)
    with pytest.raises(TypeError, match="unexpected keyword argument 'refrence'"):
        ufate.Study.fit(x, y, sensitive_features=s, refrence=1)


def test_only_some_groups_can_be_studied():
    task, _ = known_task((1, 1, 1), rows=900)
    names, x, y = np.take(task.s.names, task.s.codes), task.features, task.y.codes
    study = Study.fit(
        x, y, sensitive_features=names, notions="dp", groups=["GROUP 0", "group 2"], n_jobs=1
    )
    assert list(study.tables["groups"]["group"]) == ["group 0", "group 2"]
    assert list(study.tables["rows"]["part"] == "left out") == list(names == "group 1")
    assert study.audit({"oracle": y})["accuracy"].item() == 1


@pytest.mark.usefixtures("quick_learners")
@groups_left_out
def test_a_study_refuses_predictions_that_were_sorted_since_the_fit():
    x, y, s = payroll()
    study = ufate.Study.fit(x, y, sensitive_features=s, notions="dp")
    mine = pd.Series(np.where(x["pay"] > 5700, "yes", "no"))
    for rows in (mine, mine[study.dst["dp"].test_rows]):
        assert study.audit({"mine": rows})["accuracy"].item() > 0.75
        with pytest.raises(ValueError, match="different orders"):
            study.audit({"mine": rows.sort_values()})
