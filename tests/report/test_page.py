"""report.html, in headless Chromium."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import ufate
from benchmarks.synthetic import known_posterior, study_from
from tests.support.commands import command
from tests.support.pages import text_of
from ufate.frontier.options import Options
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.spec import TaskSpec
from ufate.inputs.task import Origin

HOSTILE = "</script><img src=x onerror=\"document.title='run'\">"
IS_ON_TOP = """cell => {
    const {left, top} = cell.getBoundingClientRect();
    return cell.contains(document.elementFromPoint(left + 3, top + 3));
}"""


@pytest.fixture
def opened(browser, made_up, tmp_path):
    def open_with(models):
        classes = replace(made_up.task.y, names=("no", HOSTILE))
        task = replace(
            made_up.task,
            target=replace(made_up.task.target, y=classes),
            spec=TaskSpec(target=HOSTILE, sensitive=[{"column": HOSTILE}]),
            origin=Origin(inputs={HOSTILE: "0" * 64}, notes=[HOSTILE]),
        )
        groups = made_up.tables["groups"].assign(group=HOSTILE)
        file = tmp_path / "report.html"
        study = replace(made_up, task=task).with_tables({"groups": groups, "leaderboard": models})
        ufate.Study(study).report(file, HOSTILE)
        page = browser.new_context(offline=True).new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request))
        page.goto(file.as_uri())
        return page

    trouble = []
    yield open_with
    assert not trouble


def test_it_leads_with_the_answer_and_names_stay_text(opened, made_up):
    models = made_up.tables["leaderboard"].query("model == 'model 3'").assign(model=HOSTILE)
    page = opened(models)
    answer = page.get_by_text("Parity costs").first
    assert answer.bounding_box()["y"] < page.locator(".plot").first.bounding_box()["y"]
    page.locator("circle.model").first.hover()
    parity = models.query("notion == 'dp'").iloc[0]
    assert page.inner_text("#tip").startswith(
        f"{HOSTILE}\naccuracy {100 * parity['accuracy']:.1f}%"
    )
    page.locator("h1").hover()
    assert page.locator("#tip").is_hidden()
    assert page.title() == f"What fairness costs: {HOSTILE}"
    assert page.locator("img").count() == 0


@pytest.mark.slow
def test_a_thousand_models_sort_by_number_and_by_name(opened, made_up):
    page = opened(made_up.tables["leaderboard"])
    assert page.locator("circle.model").count() == 3000
    table = page.locator("table.models").first
    parity = made_up.tables["leaderboard"].query("notion == 'dp'")
    gaps = parity.set_index("model")["unfairness"]

    def after_click(heading):
        table.get_by_text(heading, exact=True).click()
        return table.locator("td:first-child").all_text_contents()

    assert gaps[after_click("Gap (points)")].is_monotonic_increasing
    assert gaps[after_click("Gap (points)")].is_monotonic_decreasing
    assert after_click("Model") == [f"model {index}" for index in range(1000)]


@pytest.mark.parametrize(("width", "height"), [(390, 844), (1200, 800)])
def test_the_first_screen_has_a_line_for_each_notion_and_a_chart(
    browser, made_up, tmp_path, width, height
):
    tables = {name: table for name, table in made_up.stored_tables.items() if name != "leaderboard"}
    ufate.Study(replace(made_up, stored_tables=tables)).report(file := tmp_path / "report.html")
    page = browser.new_page(viewport={"width": width, "height": height})
    page.goto(file.as_uri())
    assert ["Parity costs" in line for line in page.locator("#answers li").all_inner_texts()] == [
        True
    ] * 3
    chart = page.locator(".plot").first.bounding_box()
    assert chart["y"] + chart["height"] < height
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#constant").count() == 3
    assert page.get_by_text("The best constant: ").count() == 3


def lenders_audit(path, groups=2, models=1):
    rng = np.random.default_rng(0)
    s, skill = rng.integers(groups, size=6000), rng.normal(size=6000)
    task = task_of_arrays(skill + s % 2, skill + s % 2 + rng.normal(size=6000) > 0.5, names_of(s))
    chance = ndtr(task.features.to_numpy()[:, 0] - 0.5)
    rows = np.column_stack([1 - chance, chance])[:, :, None] * np.eye(groups)[task.s.codes][:, None]
    study = study_from(task, known_posterior(task, rows), Options(["dp"], "ratio", favorable=True))
    scores = {
        f"score {'of a long name ' * i}": chance + rng.normal(0, 0.3, 6000) for i in range(models)
    }
    (audit := ufate.Study(study).with_models(scores, 0.7)).report(path)
    return audit


def names_of(s):
    return [f"a group with a rather long name, number {each}" for each in s]


def test_a_lenders_page_gives_the_verdict_first_and_a_ratio_as_a_ratio(browser, tmp_path):
    audit = lenders_audit(file := tmp_path / "report.html")
    page = browser.new_context(viewport={"width": 320, "height": 640}, has_touch=True).new_page()
    page.goto(file.as_uri())
    ratio = f"{1 - audit.tables['audit']['unfairness'].item():.2f}"
    first = page.locator("#answers li")
    assert (
        f"at a cut-off of 0.7 fails the four-fifths rule, with a ratio of {ratio}"
        in first.inner_text()
    )
    assert "number 0” is worse off" in first.inner_text()
    assert first.bounding_box()["y"] < 400
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert all(ratio in page.inner_text(table) for table in ("table.models", "#groups"))
    assert page.locator("#four-fifths").count() == page.locator(".bar").count() / 2 == 1
    cost = 100 * audit.result.curves["dp"]["dst"].costs.at(0.1).estimate
    assert f"0.9\t{cost:.1f} " in page.inner_text("table.costs")

    page.locator(".plot").scroll_into_view_if_needed()
    page.wait_for_timeout(100)  # scrolling hides the readout
    page.locator("circle.model").first.tap()
    assert "a ratio of" in page.inner_text("#tip")
    page.locator("figure h3").first.tap()
    assert page.locator("#tip").is_hidden()
    page.locator(".plot").focus()
    for expected in ("score", "Our fairer alternative to score", "costs"):
        page.keyboard.press("ArrowRight")
        assert expected in page.inner_text("#tip")
    page.keyboard.press("Escape")
    assert page.locator("#tip").is_hidden()


@pytest.mark.slow
def test_fifty_groups_and_thirty_models_with_long_names_fit_a_phone_and_a_page(browser, tmp_path):
    s, rng = np.arange(6000) % 50, np.random.default_rng(0)
    skill, name = rng.normal(size=6000), "a_model_with_a_long_name_and_no_space_in_it_"
    models = {f"{name}{i}": skill + i / 30 * (s % 2) > 0 for i in range(30)}
    options = {"y": skill + rng.normal(size=6000) > 0, "notions": ["dp"], "gap": "ratio"}
    audit = ufate.audit(models, sensitive_features=names_of(s), **options)
    audit.report(file := tmp_path / "report.html")
    page = browser.new_page(viewport={"width": 320, "height": 640})
    page.goto(file.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    failing = (audit.tables["audit"]["unfairness"] > 0.2).sum()
    assert f"Of the 30 models, {failing} fail the four-fifths rule" in page.inner_text("#answers")
    unsure = failing - (audit.tables["audit"]["unfairness_low"] > 0.2).sum()
    assert f"though for {unsure} of them that may be chance" in page.inner_text("#answers")
    assert page.title() == "Fairness audit: 30 models, by sensitive_features"
    assert page.locator("#answers").bounding_box()["y"] < 320
    page.locator(".plot").focus()
    page.wait_for_timeout(100)  # scrolling hides the readout
    for index in range(30):
        page.keyboard.press("ArrowRight")
        assert page.inner_text("#tip").startswith(f"{name}{index}\n")
        tip = page.locator("#tip").bounding_box()
        assert 0 <= tip["x"] <= 320 - tip["width"]
    table = page.locator("table.groups").first
    table.evaluate("table => table.parentElement.scrollLeft = 9999")
    last = table.locator("td:last-child").first
    last.scroll_into_view_if_needed()
    assert last.evaluate(IS_ON_TOP)

    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    assert table.locator("thead").evaluate("head => getComputedStyle(head).display") == (
        "table-header-group"  # which is repeated on each page
    )


def test_what_is_passed_on_has_no_folder_and_no_value_that_identifies(tmp_path):
    rng, rows = np.random.default_rng(0), range(600)
    table = pd.DataFrame({"x": rng.normal(size=600), "sex": rng.choice(["f", "m"], 600)})
    table = table.assign(y=(table["x"] + rng.normal(size=600) > 0) * 1, mine=(table["x"] > 0) * 1)
    table["customer_id"], table["email"] = (
        [7_654_000 + i for i in rows],
        [f"zq{i}@x.org" for i in rows],
    )
    table["surname"], table["home"] = [f"Zq{i // 2}" for i in rows], [f"zq-{i // 3}" for i in rows]
    table.to_csv(file := tmp_path / "people.csv", index=False)
    roles = [file, "--target", "y", "--sensitive", "sex", "--notion", "dp", "--cluster", "home"]
    against = ["--prediction", "mine", "--against", tmp_path / "tradeoff"]
    for name, more in {"tradeoff": ["--exclude", "mine"], "audit": against}.items():
        assert command(name, *roles, *more, "--out", tmp_path / name)[0] == 0
        for each in ("report.html", "provenance.json"):
            text = (tmp_path / name / each).read_text("utf-8")
            assert not re.search(rf"(?i)zq-?\d|7,?654,?\d\d\d|{tmp_path.name}", text)
    assert "read the study's features: x, surname." in text_of(tmp_path / name)


def test_it_prints_legibly_with_its_settings(browser, tmp_path):
    lenders_audit(file := tmp_path / "report.html", groups=4, models=6)
    page = browser.new_page(viewport={"width": 700, "height": 1000})  # A4, within its margins
    page.goto(file.as_uri())
    page.emulate_media(media="print")
    smallest = """all => Math.min(...all.map(text => {
        const {a, b} = text.getScreenCTM();
        return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b) * 72 / 96;
    }))"""
    assert page.locator(".plot text").evaluate_all(smallest) >= 8
    assert page.locator("pre").evaluate("pre => pre.checkVisibility()")
    assert page.locator(".screen").is_hidden()
