import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from tests.support.applicants import applicants, points_by_hand
from tests.support.commands import command
from ufate import Study, storage
from ufate.results.validation import resampled

HOSTILE = "=<b>'pay'</b> $(x)"  # a column's name
PAST, NEW = (
    applicants(n, seed).drop(columns=["chance", "region"]).rename(columns={"income": HOSTILE})
    for n, seed in ((3000, 0), (200, 1))
)
CARD = ["--model", "scorecard", "--monotone", f"{HOSTILE}=up", "--monotone", "debt=DOWN"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scorecard")
    PAST.to_csv(folder / "past.csv", index=False)
    NEW.to_csv(folder / "new.csv", index=False)
    task = ["--target", "repaid", "--sensitive", "sex", "--notion", "dp"]
    assert command("tradeoff", folder / "past.csv", *task, "--out", folder / "study")[0] == 0
    status, printed = export(folder, folder / "card.safetensors", *CARD)
    assert status == 0, printed
    return folder


def export(folder, out, *options):
    return command(
        "export", "--from", folder / "study", "--max-unfairness", 0.15, "--out", out, *options
    )


def test_the_pages_points_give_the_scores_and_decisions_that_predict_writes(folder, tmp_path):
    page = (folder / "card.html").read_text("utf-8")
    assert "<b>'pay'" not in page
    assert storage.sha256(folder / "card.safetensors") in page
    lines = [
        (html.unescape(name), html.unescape(band), int(points))
        for name, table in re.findall(r'(?s)class="points">\s*<h3>(.*?)</h3>(.*?)</section>', page)
        for band, points in re.findall(r"<tr><td>(.*?)</td><td[^>]*>(\d+)</td>", table)
    ]
    cutoff = int(re.search(r"A score of (\d+) or more gets “yes”", page)[1])
    options = ["--reasons", 2, "--id", "job", "--allow-drift", "--out", tmp_path / "out.csv"]
    assert (
        command("predict", folder / "new.csv", "--from", folder / "card.safetensors", *options)[0]
        == 0
    )
    decided = pd.read_csv(tmp_path / "out.csv")
    assert list(decided) == ["row", "decision", "job", "score", "reason_1", "reason_2", "drift"]
    totals = np.array([sum(points_by_hand(row, lines).values()) for _, row in NEW.iterrows()])
    assert decided["score"].tolist() == totals.tolist()
    assert decided["decision"].tolist() == np.where(totals >= cutoff, "yes", "no").tolist()
    assert decided["reason_1"].notna().tolist() == (totals < cutoff).tolist()
    assert f"'{HOSTILE}" in set(decided["reason_1"])  # which a spreadsheet does not run


@pytest.mark.parametrize("name", ["score", "reason_1"])
def test_a_copied_column_cannot_pass_for_the_scorecards_own(folder, tmp_path, name):
    NEW.assign(**{name: 700}).to_csv(tmp_path / "new.csv", index=False)
    options = ["--from", folder / "card.safetensors", "--id", name, "--allow-drift"]
    status, printed = command("predict", tmp_path / "new.csv", *options, "--out", tmp_path / "out")
    assert (status, (tmp_path / "out").exists()) == (2, False)
    assert f"a column “{name}” of its own" in printed


def test_the_page_has_the_promise_and_how_many_decisions_change(folder):
    page = html.unescape((folder / "card.html").read_text("utf-8"))
    assert "for a gap of at most 15 points, under demographic parity" in page
    assert "It covers these groups of “sex”: “female”, “male”." in page
    changed = float(re.search(r"it decides ([\d.]+)% of the study's rows otherwise", page)[1])
    assert 2 < changed < 20
    assert 'id="curve-scorecards"' in page


def test_a_bootstrap_sample_draws_whole_clusters_and_keeps_copies_together():
    person = np.arange(len(PAST)) // 3
    x = PAST[["debt", "noise"]]
    task = Study.fit(
        x, PAST["repaid"], sensitive_features=PAST["sex"], clusters=person, notions=["dp"]
    ).result.task
    sample = resampled(task, seed=0)
    drawn = pd.Series(person, PAST["noise"])[sample.features["noise"]]
    assert len(sample) == np.sum(~task.rows("test"))
    assert not set(drawn) & set(person[task.rows("test")])
    assert drawn.nunique() / (len(sample) / 3) == pytest.approx(1 - 1 / np.e, abs=0.04)
    assert (drawn.groupby(sample.clusters).nunique() == 1).all()
    assert len(set(sample.clusters)) == drawn.nunique()


def test_a_users_page_is_kept_and_ours_does_not_outlive_its_file(folder, tmp_path):
    out, page = tmp_path / "card.safetensors", tmp_path / "card.html"
    page.write_text("mine")
    status, printed = export(folder, out, *CARD)
    assert (status, out.exists()) == (2, False)
    assert "would replace" in printed
    assert export(folder, out)[0] == 0
    assert page.read_text() == "mine"
    page.write_bytes((folder / "card.html").read_bytes())
    assert export(folder, out)[0] == 0
    assert not page.exists()


@pytest.mark.parametrize("name", ["card.ensemble", "card", "card_0.2"])
def test_another_files_page_is_left_alone(folder, tmp_path, name):
    (tmp_path / "card.html").write_bytes((folder / "card.html").read_bytes())
    assert export(folder, tmp_path / name)[0] == 0
    assert (tmp_path / "card.html").read_bytes() == (folder / "card.html").read_bytes()


def test_the_audits_command_applies_its_scorecard_and_prints_its_figures(folder, tmp_path):
    PAST.assign(mine=PAST[HOSTILE]).to_csv(tmp_path / "past.csv", index=False)
    model = ["--prediction", "mine", "--threshold", 60_000, "--against", folder / "study"]
    status, audited = command(
        "audit", tmp_path / "past.csv", *model, *CARD, "--out", tmp_path / "audit"
    )
    assert status == 0, audited
    figures = re.search(
        r"scorecards is fairer.*?: (it is right on .*?\))\. ", " ".join(audited.split())
    )[1]
    line = audited[audited.index("ufate predict") : audited.index("decisions.csv")]
    arguments = [
        folder / "new.csv" if word == "NEW_ROWS" else word for word in shlex.split(line)[1:]
    ]
    status, printed = command(*arguments, tmp_path / "out.csv")
    assert status == 0, printed
    assert f"On the study's rows {figures}." in " ".join(printed.split())
    assert "reason_4" in pd.read_csv(tmp_path / "out.csv")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (
            "study",
            ["--max-unfairness", 0.2, "--reasons", 3],
            "Only a scorecard can give true reasons",
        ),
        ("study", ["--max-unfairness", 0.2, *CARD, "--lots-by", "noise"], "draws no lots"),
        ("study", ["--max-unfairness", 0.2, "--monotone", "debt=down"], "Give --model scorecard"),
        ("study", [*CARD, "--monotone", "debt"], "takes COL=up or COL=down"),
        ("study", [*CARD, "--monotone", "debt=up"], "both up and down"),
        ("card.safetensors", CARD, "its own model"),
        ("crad.safetensors", [], "does not exist"),
    ],
)
def test_options_that_do_not_fit_are_refused(folder, tmp_path, source, options, message):
    out = tmp_path / "out.csv"
    status, printed = command(
        "predict", folder / "new.csv", "--from", folder / source, *options, "--out", out
    )
    assert (status, out.exists()) == (2, False)
    assert message in printed
