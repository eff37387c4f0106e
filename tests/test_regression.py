"""Squared error: numeric targets and scores, with groups compared at every cut-off."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.special import expit
from scipy.stats import ks_2samp, ttest_1samp
from sklearn.base import clone
from sklearn.metrics import brier_score_loss, roc_auc_score, root_mean_squared_error
from typer.testing import CliRunner

import ufate
from benchmarks.regression import World
from ufate.cli.commands import app
from ufate.frontier.levels import LEVEL_COUNTS, lloyd_levels
from ufate.report.answers import Answer, summary

SQUARED = {"notion": "dp", "utility": "squared"}
WORLD = World(2, sees_groups=True)


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return " ".join(result.stdout.split())


def widest_gap(scores, groups):
    own = [scores[groups == group] for group in np.unique(groups)]
    return max(ks_2samp(one, other).statistic for one in own for other in own)


@pytest.fixture(scope="module")
def pay():
    """A skewed quantity, far from 0 and 1."""
    rng = np.random.default_rng(0)
    s, skill = rng.integers(2, size=3000), rng.normal(size=3000)
    table = pd.DataFrame({"skill": skill + s, "noise": rng.random(3000)})
    y = 30_000 * np.exp(0.5 * table["skill"] + rng.normal(0, 0.2, 3000))
    table = table.assign(sex=np.array(["F", "M"])[s], pay=y.round())
    return table.assign(mine=30_000 * np.exp(0.5 * skill + 1.1 * s - 0.3))


@pytest.fixture(scope="module")
def study(pay, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pay")
    pay.to_csv(folder / "pay.csv", index=False)
    roles = ["--target", "pay", "--sensitive", "sex", "--exclude", "mine", "--sensitive-as-input"]
    options = ["--utility", "squared", "--favorable", "high", "--out", folder / "study"]
    return folder, command("tradeoff", folder / "pay.csv", *roles, *options)


@pytest.mark.parametrize("seed", range(4))
def test_the_gap_is_kolmogorov_and_smirnovs_and_whole_weights_are_copies(seed):
    rng = np.random.default_rng(seed)
    s, y, weights = rng.integers(3, size=400), rng.normal(size=400), rng.integers(1, 4, 400)
    scores = (rng.normal(size=400) * (1 + s) + 0.3 * s).round(seed)  # with ties, or without
    gap = ufate.unfairness(y, scores, sensitive_features=s, **SQUARED)
    assert gap == pytest.approx(widest_gap(scores, s))
    weighted = ufate.unfairness(y, scores, sensitive_features=s, sample_weight=weights, **SQUARED)
    assert weighted == pytest.approx(widest_gap(scores.repeat(weights), s.repeat(weights)))


def test_with_two_classes_a_notion_conditions_on_them():
    rng = np.random.default_rng(0)
    s, y = rng.integers(2, size=(2, 600))
    scores = expit(rng.normal(size=600) + y + s * (1 - y))
    each = [widest_gap(scores[y == label], s[y == label]) for label in (0, 1)]
    for notion, expected in {"fpr": each[0], "eo": each[1], "eoo": np.mean(each)}.items():
        found = ufate.unfairness(y, scores, sensitive_features=s, notion=notion, utility="squared")
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("skewed", [False, True])
def test_at_parity_the_lst_is_the_wasserstein_barycentre(skewed):
    rng, s = np.random.default_rng(0), np.repeat([0, 1, 2], 500)
    y = rng.normal(0.4 * s, 1 + 0.2 * s)
    y = 1e-6 * np.exp(y / 2) if skewed else 1e9 + y
    quantiles = np.sort(y.reshape(3, 500))
    barycentre = quantiles.mean(axis=0)
    lst = ufate.label_space_tradeoff(y, sensitive_features=s, **SQUARED)
    assert lst.cost_at(0).estimate == pytest.approx(np.mean((quantiles - barycentre) ** 2), 0.03)
    assert lst.rmse_at(lst.best.unfairness) == 0
    fair = lst.classifier(0.1).predict(y, sensitive_features=s)
    assert widest_gap(fair, s) <= 0.1 + 2 / 500
    assert root_mean_squared_error(y, fair) == pytest.approx(lst.rmse_at(0.1), rel=0.1)


@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_separately_the_lst_equals_a_plain_transport_programme(tolerance):
    rng = np.random.default_rng(1)
    a, b = rng.integers(2, size=(2, 800))
    y = rng.binomial(3, 0.2 + 0.3 * a + 0.2 * a * b + 0.1 * b)
    cells, sizes = np.unique(np.c_[y, a, b], axis=0, return_counts=True)
    levels = np.linspace(0, 3, 61)
    above, limits = np.tri(61, 60, -1).T, []
    for own in cells.T[1:]:
        apart = sizes * (own / (sizes @ own) - (1 - own) / (sizes @ (1 - own)))
        limits += [np.kron(apart, above), -np.kron(apart, above)]
    losses = (sizes[:, None] * (cells[:, :1] - levels) ** 2).ravel() / 800
    choices = np.kron(np.eye(len(cells)), np.ones(61))
    best = linprog(losses, np.vstack(limits), [tolerance] * 240, choices, [1] * len(cells))
    groups = {"a": a, "b": b}
    lst = ufate.label_space_tradeoff(y, sensitive_features=groups, separately=True, **SQUARED)
    assert -lst.utility_at(tolerance) == pytest.approx(best.fun, rel=0.02)


@pytest.mark.exhaustive
def test_the_lsts_interval_is_as_wide_as_its_estimate_varies():
    found = []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        s = rng.integers(2, size=600)
        lst = ufate.label_space_tradeoff(rng.normal(s), sensitive_features=s, **SQUARED)
        found.append(lst.cost_at(0))
    estimate, low, high = np.transpose(found)
    assert np.mean((low <= 0.25) & (high >= 0.25)) >= 0.8  # each group moves by a half
    assert 3 * estimate.std() < np.mean(high - low) < 6 * estimate.std()


@pytest.mark.parametrize("draw", ["normal", "lognormal", "pareto"])
def test_rounding_to_the_levels_costs_under_half_a_per_cent_of_the_variance(draw):
    values = getattr(np.random.default_rng(0), draw)(*[2.5] * (draw == "pareto"), size=50_000)
    levels, cost = lloyd_levels(values, np.ones(len(values)), LEVEL_COUNTS[-1])
    assert cost == pytest.approx((abs(values[:, None] - levels).min(axis=1) ** 2).mean())
    assert cost < 0.005 * values.var()


def test_the_regressor_keeps_its_tolerance_near_the_true_optimum_and_travels_alone(tmp_path):
    x, y, s = WORLD.draw(4000, seed=0)
    model = clone(ufate.FairRegressor(max_unfairness=0.2)).fit(x, y, sensitive_features=s)
    error, gap = WORLD.scores_of(model.classifier_, 60_000)
    assert 0.13 < gap <= 0.2
    assert 0 < error - WORLD.optimum(gap)[0] < 0.03 * y.var()
    assert model.estimate_.rmse_low < error**0.5 < model.estimate_.rmse_high
    assert model.score(x, y) == pytest.approx(1 - error / y.var(), abs=0.03)
    model.save(tmp_path / "model.safetensors")
    loaded = ufate.load_classifier(tmp_path / "model.safetensors")
    assert (loaded.predict(x) == model.predict(x)).all()
    assert loaded.predict(x[7:8]) == model.predict(x)[7]


def test_a_score_for_two_classes_is_fair_at_every_cut_off_whichever_label_comes_first():
    rng = np.random.default_rng(0)
    s, skill = rng.integers(2, size=40_000), rng.normal(size=40_000)
    x, repaid = np.c_[skill + s, s], rng.random(40_000) < expit(2 * (skill + s) - 1)
    model = ufate.FairRegressor(max_unfairness=0.15, pos_label="kept")
    model.fit(x[:3000], np.where(repaid, "kept", "lost")[:3000], sensitive_features=s[:3000])
    scores = model.predict(x[3000:])
    assert 0 <= scores.min() < scores.max() <= 1
    assert widest_gap(scores, s[3000:]) <= 0.15
    assert roc_auc_score(repaid[3000:], scores) == pytest.approx(model.estimate_.auc, abs=0.02)
    assert model.estimate_.auc > 0.8
    explained = 1 - brier_score_loss(repaid[3000:], scores) / repaid[3000:].var()
    assert model.score(x[3000:], np.where(repaid, "kept", "lost")[3000:]) == pytest.approx(
        explained
    )


def test_where_rows_tie_the_refusal_says_so_and_a_randomised_one_is_fair():
    rng = np.random.default_rng(0)
    s, skill = rng.integers(2, size=(2, 1500)), rng.normal(size=(2, 1500))
    x = np.stack([skill + s > 0.5, s], axis=2) * 1.0
    dst = ufate.data_space_tradeoff(x[0], (skill + s)[0], sensitive_features=s[0], **SQUARED)
    with pytest.raises(ValueError, match=r"useful regressor.*Many rows have the same features"):
        dst.classifier(0.2)
    assert widest_gap(dst.classifier(0.2, deterministic=False).predict(x[1]), s[1]) < 0.22


def test_an_audit_gives_the_errors_and_each_groups_distribution(pay):
    audit = ufate.audit(
        pay[["mine"]], sensitive_features=pay["sex"], y=pay["pay"], utility="squared"
    )
    row, groups = audit.tables["audit"].iloc[0], audit.tables["groups"].set_index("group")
    women, men = (own for _, own in pay.groupby("sex"))
    assert row["rmse"] == pytest.approx(root_mean_squared_error(pay["pay"], pay["mine"]))
    assert row["unfairness"] == pytest.approx(ks_2samp(women["mine"], men["mine"]).statistic)
    assert row["pair_lower_rate"] == pytest.approx((women["mine"] >= row["pair_decision"]).mean())
    assert row["utility"] < row["lst_utility"]
    assert groups.loc["M", "p75"] == pytest.approx(men["mine"].quantile(0.75), rel=0.005)
    interval = ttest_1samp(women["mine"], 0).confidence_interval()
    assert list(groups.loc["F", ["mean_score_low", "mean_score_high"]]) == pytest.approx(interval)


def test_scores_of_two_classes_get_their_brier_score_and_auc(tmp_path):
    rng = np.random.default_rng(0)
    s, y = rng.integers(2, size=(2, 500))
    scores = expit(rng.normal(size=500) + y + s).round(1)
    audit = ufate.audit({"m": scores}, sensitive_features=s, y=y, utility="squared")
    audit.save(tmp_path / "audit")
    said = " ".join(Answer(ufate.Audit.load(tmp_path / "audit").result, "dp").sentences())
    assert f"has a Brier score of {brier_score_loss(y, scores):.4f} (" in said
    assert f"an AUC of {roc_auc_score(y, scores):.3f}" in said


def test_prices_need_no_target_and_a_control_can_explain_their_gap():
    rng = np.random.default_rng(0)
    s = rng.integers(2, size=4000)
    risk = rng.random(4000) < 0.2 + 0.5 * s
    price = 5 + 3 * risk + rng.random(4000)
    options = {"utility": "squared", "favorable": "low", "control": risk}
    audit = ufate.audit({"price": price, "flat": 0 * price + 6}, sensitive_features=s, **options)
    own, flat = audit.tables["audit"].to_dict("records")
    assert own["unfairness"] == pytest.approx(0.5, abs=0.04)
    assert own["adjusted_unfairness_low"] == 0 == flat["unfairness"]
    assert own["adjusted_unfairness"] < 0.06
    assert "people want a low number, “1” is worse off" in " ".join(summary(audit.result).split())


def test_the_commands_speak_in_the_targets_units_and_predict_scores(study, pay):
    folder, printed = study
    dst = ufate.Study.load(folder / "study").dst["dp"]
    top = dst.curve.costs.best.rmse
    cost = (top**2 + dst.cost_at(0).estimate) ** 0.5 - top
    assert f"between “F” and “M”. Parity costs {cost:,.0f} in RMSE" in printed
    assert top == pytest.approx(0.2 * np.sqrt(np.mean(pay["pay"] ** 2)), rel=0.2)
    table = pd.read_csv(folder / "study/cost_table.csv").query("method == 'dst' and tolerance == 0")
    assert table["rmse"].item() == pytest.approx(top + cost)

    model, out = folder / "model.safetensors", folder / "scores.csv"
    command("export", "--from", folder / "study", "--max-unfairness", 0.15, "--out", model)
    command("predict", folder / "pay.csv", "--from", model, "--out", out)
    scores = pd.read_csv(out)["score"].to_numpy()
    assert (scores == dst.classifier(0.15).predict(pay)).all()
    assert widest_gap(scores, pay["sex"].to_numpy()) < 0.15


@pytest.mark.parametrize("new_rows", [[], ["--new-rows"]])
def test_a_biased_prediction_is_behind_the_dst_and_has_an_alternative(study, new_rows):
    folder, out = study[0], study[0] / f"audit{len(new_rows)}"
    options = ["--prediction", "mine", "--against", folder / "study", "--out", out, *new_rows]
    printed = command("audit", folder / "pay.csv", *options)
    assert "“F” is worse off" in printed
    assert "One of our regressors is fairer, and at least as good" in printed
    row = pd.read_csv(out / "audit.csv").iloc[0]
    assert (row["region"], row["lead_low"] > 0) == ("possible", True)
    assert row["alternative_rmse"] < row["rmse"]


def test_a_study_of_other_targets_is_refused(study, pay):
    known = ufate.Study.load(study[0] / "study")
    with pytest.raises(ValueError, match="3,000 rows have another target"):
        ufate.audit(pay[["mine"]], sensitive_features=pay["sex"], y=pay["pay"] / 12, against=known)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"utility": "accuracy"}, "continuous values.*2,9.. distinct.*--utility squared"),
        ({"notions": ["eo"]}, "this target is a quantity"),
        ({"gap": "ratio"}, "A ratio does not apply"),
        ({"max_selection": 0.1}, "takes no budget"),
        ({"pos_label": 1}, "no positive class"),
        ({"threshold": 5}, "takes no threshold"),
        ({"y": np.arange(3000) % 2}, "needs probabilities"),
        ({"y": np.ones(3000)}, "is 1 in every row"),
        ({"y": ["a", "b", "c"] * 1000}, "not a number in 3,000"),
        ({"y": np.r_[np.inf, np.arange(2999)]}, "infinite in 1 of"),
    ],
)
def test_what_does_not_apply_is_refused_with_the_reason(pay, options, message):
    given = {"y": pay["pay"], "utility": "squared"} | options
    with pytest.raises(ValueError, match=message):
        ufate.audit(pay[["mine"]], sensitive_features=pay["sex"], **given)


@pytest.mark.parametrize("target", [[], ["--target", "price"]])
def test_amounts_are_read_as_the_file_writes_them_and_a_row_of_totals_is_refused(target, tmp_path):
    quotes, file = np.arange(900.5, 1300, 10), tmp_path / "quotes.csv"
    table = pd.DataFrame({"sex": ["f", "m"] * 20, "price": quotes + 3, "quote": quotes})
    options = ["--sensitive", "sex", "--prediction", "quote", "--utility", "squared", *target]

    def audit(table):
        text = table.to_csv(sep=";", index=False, float_format="{:,.2f}".format)
        file.write_text(text.translate(str.maketrans(",.", ".,")))
        command("audit", file, *options, "--out", tmp_path / "audit")
        return pd.read_csv(tmp_path / "audit" / "groups.csv")

    assert audit(table)["mean_score"].tolist() == pytest.approx([1090.5, 1100.5])
    table.loc[len(table)] = "Total", *table[["price", "quote"]].sum()
    with pytest.raises(ValueError, match="in its last row, which is the sum of all the others"):
        audit(table)


def test_ordered_classes_get_a_hint(pay):
    bands = pd.qcut(pay["pay"], 6, labels=False)
    with pytest.warns(UserWarning, match="taken as unordered.*--utility squared"):
        ufate.unfairness(bands, bands, sensitive_features=pay["sex"], notion="dp")


@pytest.mark.slow
def test_blood_pressure_by_race_with_its_survey_design(outside_data, tmp_path):
    design = ["--weight", "WTMEC2YR", "--cluster", "SDMVSTRA", "--cluster", "SDMVPSU"]
    roles = ["--target", "BPSysAve", "--sensitive", "Race1", "--drop-missing"]
    file = outside_data / "tabular/nhanes.csv.gz"
    command("tradeoff", file, *roles, *design, "--utility", "squared", "--out", tmp_path)
    table = pd.read_csv(file).dropna(subset="BPSysAve")
    means = table.groupby("Race1").apply(lambda own: np.average(own.BPSysAve, weights=own.WTMEC2YR))
    groups = pd.read_csv(tmp_path / "groups.csv").set_index("group")
    np.testing.assert_allclose(groups["mean_target"], means)
    best = ufate.Study.load(tmp_path).dst["dp"].best
    assert best.rmse_high < table["BPSysAve"].std()
    assert best.unfairness_high < 0.3


@pytest.mark.exhaustive
def test_the_workflow_takes_a_quantity_without_methods(study, tmp_path):
    (tmp_path / "pay.yaml").write_text(f"""
tasks: [pay]
methods: []
notions: [dp]
task_settings:
  pay: {{dataset: table, path: {study[0] / "pay.csv"}, target: pay, sensitive: [{{column: sex}}],
        exclude: [mine], sensitive_as_input: true, scoring: {{utility: squared, favorable: high}}}}
""")
    run = [sys.executable, "-c", "from ufate.cli import main; main()", "run", "--cores", "1"]
    subprocess.run([*run, "--configfile", "pay.yaml"], cwd=tmp_path, check=True)
    ours, theirs = (
        pd.read_csv(f / "costs.csv") for f in (tmp_path / "results/pay", study[0] / "study")
    )
    np.testing.assert_allclose(ours["parity_cost"], theirs["parity_cost"], rtol=1e-6)
    assert str(study[0]) not in (tmp_path / "results/pay/provenance.json").read_text()
