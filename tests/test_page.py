"""report.html, in headless Chromium."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from ufate.report import answers, typeset
from ufate.report.page import page_of

HOSTILE = "</script><img src=x onerror=\"document.title='run'\">"
RECORD = {
    "settings": {"gap": "max"},
    "versions": {"ufate": "0"},
    "task": {
        "settings": {"recipe": {"target": HOSTILE, "sensitive": [{"column": HOSTILE}]}},
        **{"classes": ["no", HOSTILE], "positive": 1, "inputs": {HOSTILE: "0" * 64}},
    },
}


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, made_up, tmp_path):
    def open_with(models):
        tables = made_up | {"groups": made_up["groups"].assign(group=HOSTILE)}
        file = tmp_path / "report.html"
        file.write_text(page_of(HOSTILE, tables, models, RECORD, [HOSTILE]), "utf-8")
        page = browser.new_context(offline=True).new_page()
        page.on("pageerror", trouble.append)
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request))
        page.goto(file.as_uri())
        return page

    trouble = []
    yield open_with
    assert not trouble


def test_it_leads_with_the_answer_and_names_stay_text(opened, made_up):
    models = made_up["leaderboard"].query("model == 'model 3'").assign(model=HOSTILE)
    page = opened(models)
    answer = page.get_by_text("Halving that gap costs").first
    assert answer.bounding_box()["y"] < page.locator("svg").first.bounding_box()["y"]
    page.locator("circle.model").first.hover()
    parity = models.query("notion == 'dp'").iloc[0]
    assert page.inner_text("#tip").startswith(
        f"{HOSTILE}\naccuracy {100 * parity['accuracy']:.1f}%"
    )
    page.locator("h1").hover()
    assert page.locator("#tip").is_hidden()
    assert page.title() == f"What fairness costs: {HOSTILE}"
    assert page.locator("img").count() == 0


def test_a_thousand_models_sort_by_number_and_by_name(opened, made_up):
    page = opened(made_up["leaderboard"])
    assert page.locator("circle.model").count() == 3000
    table, parity = (
        page.locator("table.models").first,
        made_up["leaderboard"].query("notion == 'dp'"),
    )
    gaps = parity.set_index("model")["unfairness"]

    def after_click(heading):
        table.get_by_text(heading, exact=True).click()
        return table.locator("td:first-child").all_text_contents()

    assert gaps[after_click("Gap (points)")].is_monotonic_increasing
    assert gaps[after_click("Gap (points)")].is_monotonic_decreasing
    assert after_click("Model") == [f"model {index}" for index in range(1000)]


def test_no_cost_is_stated_where_the_rows_resolve_none(made_up):
    costs, nothing = made_up["costs"].query("notion == 'eo'"), made_up["distances"]
    noisy = costs.assign(unfairness=0.9, half_cost=float("nan"), best_accuracy_low=0.6)
    text = " ".join(answers.summary(noisy, nothing).split())
    assert "no cost of fairness shows" in text
    assert "these figures are rough" in text
    assert "Halving" not in text
    assert "rough" not in answers.summary(costs, nothing)


def test_text_stays_text_in_markdown_and_latex():
    table = pd.DataFrame({"a_b": [r"<b>x|y</b> \input{z} 5% [l](u)"]})
    assert r"| \<b\>x\|y\</b\> \\input{z} 5% [l\](u) |" in typeset.markdown(table, "")
    latex = typeset.latex(table, "Table 1. $ & #")
    assert r"\textbackslash{}input\{z\} 5\%" in latex
    assert r"\caption{\$ \& \#}" in latex
