import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.commands import command
from tests.support.lending import PAST_LOANS
from tests.support.pages import text_of

TRUTH = PAST_LOANS["repaid"].to_numpy()
STRICT = (PAST_LOANS["income"] > 50_000).to_numpy() * 1


def with_answers_learnt(decisions, study, share):
    """As if it had memorised this share of the rows that are not test rows."""
    seen = np.random.default_rng(0).random(len(TRUTH)) < share
    return np.where(seen & ~study.dst["dp"].test_rows, TRUTH, decisions)


@pytest.mark.parametrize("learnt", [0, 0.9])
def test_a_page_has_one_sample_and_its_chart_agrees_with_its_costs(lending_study, learnt, tmp_path):
    audit = lending_study.with_models({"mine": with_answers_learnt(STRICT, lending_study, learnt)})
    tables, n_rows = audit.tables, 901 if learnt else 3000
    for name, column in [("audit", "rows"), ("costs", "rows"), ("costs", "scored_rows")]:
        assert set(tables[name][column]) == {n_rows}
    assert tables["groups"]["rows"].sum() == n_rows
    curve = tables["curves"].query("method == 'dst'")
    costs = tables["cost_table"].query("method == 'dst' and tolerance >= 0.1")
    heights = np.interp(costs["tolerance"], curve["unfairness"], curve["accuracy"])
    read_off = curve["accuracy"].max() - heights
    assert len(costs) > 1
    assert read_off == pytest.approx(costs["cost"].to_numpy(), abs=0.008)
    audit.save(tmp_path)
    page = text_of(tmp_path).partition("Provenance")[0]
    assert page.count("test rows alone") == bool(learnt)
    assert "On the test rows" not in page


def test_no_overfit_lifts_a_model_above_the_curve_unless_the_test_rows_do(lending_study):
    nearly_best = (PAST_LOANS["score"] > 0.56).to_numpy() * 1
    samples = set()
    for share in np.linspace(0, 0.3, 11):
        decisions = with_answers_learnt(nearly_best, lending_study, share)
        row = lending_study.audit({"mine": decisions}).iloc[0]
        unseen = lending_study.audit({"mine": decisions[lending_study.dst["dp"].test_rows]}).iloc[0]
        assert row["region"] == unseen["region"] == "possible"
        samples.add(row["scored_on"])
    assert samples == {"all rows", "test rows"}


@pytest.mark.parametrize(
    "options",
    [
        "--target repaid --notion dp --notion eo --gap ratio --max-selection 0.4",
        "--target repaid --utility squared",
    ],
)
def test_a_study_without_test_rows_learns_from_all_and_serves_every_command(options, tmp_path):
    PAST_LOANS[2:].to_csv(table := tmp_path / "loans.csv", index=False)
    task = [table, *options.split(), "--sensitive", "sex", "--exclude", "score"]
    status, printed = command("tradeoff", *task, "--test-rows", 0, "--out", tmp_path / "study")
    assert (status, "test row" in printed) == (0, False)
    assert set(pd.read_csv(tmp_path / "study/rows.csv")["part"]) == {"train"}
    assert set(pd.read_csv(tmp_path / "study/costs.csv")["test_rows"]) == {0}
    assert "test row" not in text_of(tmp_path / "study").partition("Provenance")[0]
    ufate.Study.load(tmp_path / "study").save(tmp_path / "again")

    cut = [] if "squared" in options else ["--threshold", 0.7]
    against = ["--prediction", "score", *cut, "--against", tmp_path / "again"]
    assert command("audit", table, *against, "--out", tmp_path / "audit")[0] == 0
    assert set(pd.read_csv(tmp_path / "audit/audit.csv")["rows"]) == {2998}
    assert command("audit", table, *against, "--new-rows", "--out", tmp_path / "later")[0] == 0
    wanted = ["--notion", "dp", "--max-unfairness", 0.3, "--out", tmp_path / "model.safetensors"]
    assert command("export", "--from", tmp_path / "again", *wanted)[0] == 0


def test_trained_methods_need_test_rows(tmp_path):
    PAST_LOANS.to_csv(table := tmp_path / "loans.csv", index=False)
    options = ["--target", "repaid", "--sensitive", "sex", "--method", "k-topt", "--test-rows", 0]
    status, printed = command("tradeoff", table, *options, "--out", tmp_path / "study")
    assert (status, "--test-rows cannot be 0" in printed) == (2, True)
