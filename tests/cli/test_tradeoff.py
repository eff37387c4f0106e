import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.commands import command, printed_by
from tests.support.pages import text_of
from tests.support.quantities import widest_gap
from ufate import FairClassifier


def test_tradeoff_answers_in_sentences_that_match_its_curves(teams_folder):
    curves, costs = (
        pd.read_csv(teams_folder / f"curves/{name}.csv") for name in ("curves", "costs")
    )
    assert set(curves["notion"]) == {"dp", "eo", "eoo"}
    assert set(curves["method"]) == {"dst", "lst", "k-topt"}
    dst = curves.query("method == 'dst' and notion == 'dp'")
    gap = costs.query("method == 'dst' and notion == 'dp'")["best_unfairness"].item()
    lost = dst["accuracy"].max() - np.interp(gap / 2, dst["unfairness"], dst["accuracy"])
    assert 0.3 < gap < 0.6
    cost = costs.query("method == 'dst' and notion == 'dp'").iloc[0]
    assert cost["half_cost_low"] < lost < cost["half_cost_high"]
    sentence = f"Halving that gap costs {100 * cost['half_cost']:.1f} points of accuracy"
    parity = f"Parity costs {100 * cost['parity_cost']:.1f} points of accuracy"
    assert parity in (teams_folder / "printed.txt").read_text()
    assert (
        sentence not in (teams_folder / "printed.txt").read_text()
    )  # the rest is left to the page
    assert sentence in (teams_folder / "curves/report.html").read_text("utf-8")
    assert (teams_folder / "curves/tradeoff.png").read_bytes().startswith(b"\x89PNG")


def test_a_command_shows_its_progress_and_the_library_does_not(teams, teams_folder, capsys):
    printed = (teams_folder / "printed.txt").read_text()
    for phase in ("Fitting:", "Scoring:", "Fitting (half the rows):"):
        assert phase in printed
    FairClassifier().fit(teams[["test"]], teams["hired"], sensitive_features=teams["team"])
    assert not capsys.readouterr().err


def test_embeddings_bins_and_a_given_split(teams, tmp_path):
    small = teams[:600].assign(fold=["train", "train", "test"] * 200, age=np.arange(600) % 70)
    small.to_parquet(tmp_path / "data.parquet")
    np.save(tmp_path / "x.npy", np.column_stack([small["hired"] == "yes", small["test"]]))
    status, _ = command(
        *("tradeoff", tmp_path / "data.parquet", "--target", "hired", "--sensitive", "age"),
        *("--bins", "30", "--split-column", "fold", "--embeddings", tmp_path / "x.npy"),
        *("--notion", "dp", "--out", tmp_path / "out"),
    )
    assert status == 0
    assert "right on 100.0%" in text_of(tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out/groups.csv")["group"]) == ["<30", "30+"]
    assert list(pd.read_csv(tmp_path / "out/rows.csv")["part"] == "test") == list(
        small["fold"] == "test"
    )


def test_the_commands_speak_in_the_targets_units_and_predict_scores(pay_study, pay):
    folder, printed = pay_study
    dst = ufate.Study.load(folder / "study").dst["dp"]
    top = dst.curve.costs.best.rmse
    cost = (top**2 + dst.cost_at(0).estimate) ** 0.5 - top
    assert f"between “F” and “M”. Parity costs {cost:,.0f} in RMSE" in printed
    assert top == pytest.approx(0.2 * np.sqrt(np.mean(pay["pay"] ** 2)), rel=0.2)
    table = pd.read_csv(folder / "study/cost_table.csv").query("method == 'dst' and tolerance == 0")
    assert table["rmse"].item() == pytest.approx(top + cost)

    model, out = folder / "model.safetensors", folder / "scores.csv"
    printed_by("export", "--from", folder / "study", "--max-unfairness", 0.15, "--out", model)
    printed_by("predict", folder / "pay.csv", "--from", model, "--out", out)
    scores = pd.read_csv(out)["score"].to_numpy()
    assert (scores == dst.classifier(0.15).predict(pay)).all()
    assert widest_gap(scores, pay["sex"].to_numpy()) < 0.15


@pytest.mark.slow
def test_blood_pressure_by_race_with_its_survey_design(outside_data, tmp_path):
    design = ["--weight", "WTMEC2YR", "--cluster", "SDMVSTRA", "--cluster", "SDMVPSU"]
    roles = ["--target", "BPSysAve", "--sensitive", "Race1", "--drop-missing"]
    file = outside_data / "tabular/nhanes.csv.gz"
    printed_by("tradeoff", file, *roles, *design, "--utility", "squared", "--out", tmp_path)
    table = pd.read_csv(file).dropna(subset="BPSysAve")
    means = table.groupby("Race1").apply(lambda own: np.average(own.BPSysAve, weights=own.WTMEC2YR))
    groups = pd.read_csv(tmp_path / "groups.csv").set_index("group")
    np.testing.assert_allclose(groups["mean_target"], means)
    best = ufate.Study.load(tmp_path).dst["dp"].best
    assert best.rmse_high < table["BPSysAve"].std()
    assert best.unfairness_high < 0.3
