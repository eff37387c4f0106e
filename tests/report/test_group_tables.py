"""The page's tables, in headless Chromium."""

import io

import numpy as np
import pandas as pd
import pytest

import ufate

OVERFLOW = """all => all.map(
    each => each.scrollWidth - each.clientWidth + each.scrollHeight - each.clientHeight
)"""


def copied(page, table):
    """As a spreadsheet takes it, after a reader selects the table and copies it."""
    text = table.evaluate("""table => new Promise(resolve => {
        getSelection().selectAllChildren(table);
        addEventListener("copy", event => resolve(event.clipboardData.getData("text/plain")));
        document.execCommand("copy");
    })""")
    return pd.read_csv(io.StringIO(text), sep="\t")


@pytest.fixture(scope="module")
def candidates():
    rng = np.random.default_rng(0)
    sex = rng.choice(["female", "male"], 5000)
    race = rng.choice(["A", "=1+1", "rare", "Unknown"], 5000, p=[0.6, 0.35, 0.012, 0.038])
    score = rng.integers(60, size=5000) + 9.5 * (sex == "male") - 30 * (race == "rare")
    return pd.DataFrame({"sex": sex, "race": race, "score": score})


def test_an_audit_without_outcomes_has_three_tables_that_paste(page_of, candidates):
    audit = ufate.audit(
        candidates[["score"]],
        sensitive_features=candidates[["sex", "race"]],
        threshold="median",
        gap="ratio",
        separately=True,
    )
    page = page_of(audit)
    titles = page.locator("#groups h3").all_inner_texts()
    assert titles == [f"“score”, by {name}" for name in ("sex", "race", "sex × race")]
    median = candidates["score"].median()
    assert page.inner_text("#groups").count(f"median of all rows, which is {median:g}.") == 3
    n_unknown = (candidates["race"] == "Unknown").sum()
    assert page.inner_text("#groups").count(f"For {n_unknown} rows, the group is not known") == 2

    above = (candidates["score"] > median).groupby(candidates["race"]).agg(["size", "sum", "mean"])
    above = above.loc[["=1+1", "A", "rare", "Unknown"]]
    table = copied(page, page.locator("table.groups").nth(1))
    assert list(table["Group"]) == ["'=1+1", "A", "rare", "(unknown)"]
    assert list(table["Rows"]) == list(above["size"])
    assert list(table["Above the median"]) == list(above["sum"])
    assert list(table["Scoring rate (%)"]) == pytest.approx(100 * above["mean"], abs=0.05)
    assert (table["Scoring rate (%), low"] <= table["Scoring rate (%)"]).all()
    ratios = above["mean"].iloc[:3] / above["mean"].iloc[:2].max()
    assert list(table["Impact ratio"][:3]) == pytest.approx(ratios, abs=0.005)
    assert np.isnan(table["Impact ratio"][3])


@pytest.mark.filterwarnings("ignore:Under 'dp' the groups")
def test_a_small_group_is_marked_as_such_in_every_row_and_bar_and_not_judged(page_of, candidates):
    audit = ufate.audit(
        {"hired": candidates["score"] > 30},
        sensitive_features=candidates[["sex", "race"]],
        separately=True,
        min_group=0.02,
    )
    page = page_of(audit)
    names = page.locator("#groups td.name, .bars > span").all_inner_texts()
    rare = [name for name in names if "rare" in name]
    assert len(rare) == 4  # a bar, a row by race, and two intersections
    assert all("too small to count" in name and "▼" not in name for name in rare)
    groups = audit.tables["groups"]
    assert groups.loc[groups["group"].str.contains("rare"), "under_four_fifths"].isna().all()


@pytest.mark.parametrize("n_groups", [2, 5])
def test_the_models_ratio_has_one_interval(n_groups):
    rng = np.random.default_rng(0)
    group = rng.integers(n_groups, size=3000)
    hired = rng.random(3000) < 0.5 - 0.05 * group
    tables = ufate.audit({"hired": hired}, sensitive_features=group, gap="ratio").tables
    least = tables["groups"].sort_values("impact_ratio").iloc[0]
    model = tables["audit"].iloc[0]
    assert least["impact_ratio_low"] == pytest.approx(1 - model["unfairness_high"])
    assert least["impact_ratio_high"] == pytest.approx(1 - model["unfairness_low"])


def test_a_marked_ratio_is_never_rounded_to_four_fifths(page_of):
    group = np.repeat(["a", "b"], 1000)
    hired = np.r_[np.arange(1000) < 500, np.arange(1000) < 398]
    page = page_of(ufate.audit({"hired": hired}, sensitive_features=group))
    assert "b ▼\t1,000\t398\t39.8 (36.8 to 42.9)\t0.796 (" in page.inner_text("table.groups")


def test_the_widest_tables_fit_a_laptop_with_all_their_rows(page_of, made_up):
    """With a reference, weights, a control, scores and outcomes, and a search for alternatives."""
    rng = np.random.default_rng(0)
    task = made_up.task
    scores = {f"a model of ours, {n}": rng.random(len(task)) / 2 + task.y.codes / 3 for n in "ab"}
    alone = ufate.audit(
        scores,
        y=task.y.codes,
        sensitive_features=[f"a group with a long name, {n % 40}" for n in range(len(task))],
        threshold=0.4,
        reference="a group with a long name, 7",
        favorable=0,
        gap="ratio",
        sample_weight=rng.lognormal(size=len(task)),
        control=rng.integers(2, size=len(task)),
    )
    biased = {"incumbent": task.features["x"].to_numpy() + 2 * task.s.codes > 1}
    for audit in (alone, ufate.Study(made_up).with_models(biased)):
        page = page_of(audit)
        assert set(page.locator(".scroll").evaluate_all(OVERFLOW)) == {0}
        assert page.locator("#groups tbody tr").count() == len(audit.tables["groups"])
        assert "nan" not in page.inner_text("body").replace("Provenance", "")
