"""What the workflow writes, run for real on a small config in a copy of the project."""

import hashlib
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from fairlearn import metrics

import ufate
from tests.support.notes import only_aims
from tests.support.projects import RESULTS, RUN, no_gpu, snakemake
from ufate import storage
from ufate.data.registry import CENSUS_FILE
from ufate.inputs.encoder import TableEncoder
from ufate.inputs.task import Task
from ufate.methods.probe import Probe
from ufate.methods.rows import Rows
from ufate.methods.runs import Inputs, build

pytestmark = pytest.mark.slow


def test_it_writes_its_tables_and_figures_and_says_where(project):
    columns = {
        "points": "method notion lam seed accuracy unfairness",
        "curves": "method notion unfairness accuracy",
        "distances": "method notion accuracy unfairness dist_dst dist_lst region",
    }
    for name, first in columns.items():
        assert " ".join(pd.read_csv(project / RESULTS / f"{name}.csv").columns).startswith(first)
    assert (project / RESULTS / "tradeoff.png").read_bytes().startswith(b"\x89PNG")
    assert (project / RESULTS / "tradeoff.pdf").read_bytes().startswith(b"%PDF")
    assert f"are in {RESULTS}/" in (project / "output.txt").read_text()


def test_points_are_the_stored_predictions_scored_on_the_test_rows(project):
    task = Task.load(project / RESULTS / "task.parquet")
    test = task.rows("test")
    y, s = task.y.codes[test], task.s.codes[test]
    gaps = {"dp": metrics.demographic_parity_difference, "eo": metrics.equal_opportunity_difference}
    points = pd.read_csv(project / RESULTS / "points.csv").query("method.str.startswith('ufate')")
    assert len(points) == 6
    for point in points.itertuples():
        run = f"runs/{point.method}/{point.notion}/lam-{point.lam}/seed-{point.seed:.0f}"
        predicted = pd.read_parquet(project / RESULTS / run / "predictions.parquet")["predicted"][
            test
        ]
        assert point.accuracy == pytest.approx((predicted == y).mean())
        assert point.unfairness == pytest.approx(
            gaps[point.notion](y, predicted, sensitive_features=s)
        )
    assert points.query("lam == 0")["accuracy"].between(0.78, 0.87).all()
    assert (points.query("method == 'ufate-lst' and notion == 'eo'")["accuracy"] > 0.995).all()


def test_distances_and_regions_follow_from_the_curves(project):
    points, curves, distances = (
        pd.read_csv(project / RESULTS / f"{name}.csv") for name in ("points", "curves", "distances")
    )
    assert set(curves["method"]) == {"dst", "lst", "ufate-dst", "ufate-lst"}
    for row in distances.itertuples():
        rules = points[(points["notion"] == row.notion) & (points["method"] == "dst")]
        assert row.max_unfairness == rules.sort_values("tolerance")["unfairness"].iloc[-1]
        heights = {}
        for method, own in curves[curves["notion"] == row.notion].groupby("method"):
            start = own.loc[own["resolved"], "unfairness"].min() if method == "dst" else 0
            grid = np.linspace(start, 1, 20_001)
            along = np.interp(grid, own["unfairness"], own["accuracy"])
            squares = ((grid - row.unfairness) / row.max_unfairness) ** 2 + (
                along - row.accuracy
            ) ** 2
            stated = getattr(row, f"dist_{method}".replace("-", "_"))
            assert stated == pytest.approx(np.sqrt(squares.min() / 2), abs=1e-3)
            heights[method] = np.interp(row.unfairness, own["unfairness"], own["accuracy"])
        assert row.accuracy <= heights["lst"]
        resolved = curves.query("method == 'dst' and notion == @row.notion and resolved")
        beyond = row.accuracy > heights["dst"] and row.method == "ufate-lst"
        region = "extra-data" if beyond else "possible"
        assert row.region == (
            "unresolved" if row.unfairness < resolved["unfairness"].min() else region
        )
    assert set(distances["region"]) >= {"possible", "extra-data"}


def test_table_1_gives_point_to_point_distances_to_both_pairs(project):
    for _, rows in pd.read_csv(project / RESULTS / "table1.csv").groupby("notion"):
        rows = rows.set_index("method")
        assert set(rows.index) == {"dst", "lst", "ufate-dst", "ufate-lst"}
        scaled = rows[["accuracy", "unfairness"]] / [1, rows["unfairness"].max()]
        for limit in rows.index:
            expected = np.sqrt(((scaled - scaled.loc[limit]) ** 2).mean(axis=1))
            np.testing.assert_allclose(
                rows[f"point_dist_{limit}".replace("-", "_")], expected, atol=1e-9
            )
        curves = pd.read_csv(project / RESULTS / "curves.csv")
        for limit in ("dst", "lst"):  # as Figure 3 draws it
            curve = curves[
                (curves["method"] == limit) & (curves["notion"] == rows["notion"].iloc[0])
            ]
            drawn = np.interp(rows.loc[limit, "unfairness"], curve["unfairness"], curve["accuracy"])
            assert rows.loc[limit, "accuracy"] == pytest.approx(drawn)


@only_aims
def test_the_library_gives_the_classifiers_behind_the_workflows_curve(project):
    task = Task.load(project / RESULTS / "task.parquet")
    test, y = task.rows("test"), task.y.codes
    dst = ufate.data_space_tradeoff(
        task.features, y, sensitive_features=task.s.codes, notion="dp", test_rows=test, n_jobs=1
    )
    rules = pd.read_csv(project / RESULTS / "points.csv").query(
        "method == 'dst' and notion == 'dp' and in_dst"
    )
    assert len(rules) > 5
    for rule in rules.iloc[::3].itertuples():
        classifier = dst.classifier(rule.tolerance, cautious=False, deterministic=False)
        of_curve = classifier.predictor.policy.of_posterior(
            dst.curve.classifiers.posterior.rows[test]
        )
        # The classifier itself takes the rarest categories for unseen ones.
        for proba, within in (
            (of_curve, 1e-4),
            (classifier.predict_proba(task.features[test]), 4e-3),
        ):
            accuracy = proba[np.arange(test.sum()), y[test]].mean()
            assert accuracy == pytest.approx(rule.accuracy, abs=within)


def test_parity_by_age_has_a_cost_that_even_these_few_rows_show(project):
    costs = pd.read_csv(project / RESULTS / "costs.csv").set_index(["method", "notion"])
    parity = costs.loc["dst", "dp"]
    assert 0.05 < parity["parity_cost_low"] < 0.17 < parity["parity_cost_high"]  # as on all rows
    assert costs.loc[("lst", "eo"), "cost_high"] == 0


def test_the_stored_model_and_probe_give_the_stored_predictions(project):
    task, cpu = Task.load(project / RESULTS / "task.parquet"), torch.device("cpu")
    weights, header = storage.read_arrays(project / RUN / "model.safetensors")
    encoder = TableEncoder(**header["encoder"])
    inputs = Inputs.of_table(task, "held-out", header["settings"]["extractor"])
    model = build(task, inputs, header["settings"], cpu)
    model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    z = model.represent(Rows.of(encoder(task.features), task.y.codes, task.s.codes, cpu))
    probe = Probe(storage.read_arrays(project / RUN / "probe.safetensors")[0])
    stored = pd.read_parquet(project / RUN / "predictions.parquet")["predicted"]
    np.testing.assert_array_equal(probe.predict(z), stored)


def test_provenance_leads_from_the_tables_back_to_the_settings(project):
    record = json.loads((project / RESULTS / "provenance.json").read_text())
    assert record["format"] == storage.FORMAT
    path = next(name for name in record["inputs"] if (RESULTS / name).parent == RUN)
    assert record["inputs"][path] == storage.sha256(project / RESULTS / path)
    assert str(project) not in json.dumps(record)
    header = storage.read_arrays(project / RUN / "representation.safetensors")[1]
    assert header["settings"]["training"]["epochs"] == 3
    assert header["threads"] == 1  # the rule's, however many cores there are
    assert header["settings"]["code"] != record["settings"]["code"]
    source = project / "ufate/data" / CENSUS_FILE
    assert record["task"]["inputs"] == {
        source.name: hashlib.sha256(source.read_bytes()).hexdigest()
    }
    assert torch.__version__.startswith(header["versions"]["torch"])


def rerun(project, overlay):
    """One run's representation and predictions, made again from nothing."""
    shutil.rmtree(project / RUN)
    snakemake(project, RUN / "predictions.parquet", overlay=overlay)
    z = storage.read_arrays(project / RUN / "representation.safetensors")[0]["z"]
    return z, *storage.read_table(project / RUN / "predictions.parquet")


@no_gpu
def test_the_same_seed_gives_the_same_numbers_in_a_fork_and_in_a_new_process(project):
    z = storage.read_arrays(project / RUN / "representation.safetensors")[0]["z"]
    predicted = pd.read_parquet(project / RUN / "predictions.parquet")
    z_again, predicted_again, _ = rerun(project, "{device: cpu, preload: false}")
    np.testing.assert_array_equal(z_again, z)
    pd.testing.assert_frame_equal(predicted_again, predicted)


def test_each_protocol_fits_on_its_own_rows(project):
    # The encoder centres Z on exactly the rows that it was solved on.
    train = Task.load(project / RESULTS / "task.parquet").rows("train")
    held_out = storage.read_arrays(project / RUN / "representation.safetensors")[0]["z"]
    in_sample, _, header = rerun(project, "method_settings: {ufate-dst: {protocol: in-sample}}")
    assert abs(held_out[train].mean()) < 1e-4 < abs(held_out.mean())
    assert abs(in_sample.mean()) < 1e-4 < abs(in_sample[train].mean())
    assert header["run"]["protocol"] == "in-sample"


def test_the_snakemake_report_has_captions_run_times_and_the_config(project):
    snakemake(project, "--report", "report.html")
    report = (project / "report.html").read_text("utf-8")
    for text in ("with a mark for each trained model", "distance_weight", '"runtime"'):
        assert text in report


def test_the_papers_tables_say_that_the_run_is_reduced(project):
    for name in ("table1", "table2"):
        for suffix in ("csv", "md", "tex"):
            text = (project / RESULTS.parent / f"{name}.{suffix}").read_text("utf-8")
            assert "a sample of the rows, 1 seed, 3 epochs, D = 64" in text
    rows = pd.read_csv(project / RESULTS.parent / "table2.csv").iloc[0]
    assert (rows["r"], rows["rff_dim"]) == (1, 64)
    assert rows["training_rows"] == pytest.approx(2400, abs=8)
