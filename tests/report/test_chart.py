"""The page's charts, in headless Chromium."""

import numpy as np
import pytest

import ufate
from tests.support.lending import loans

CENTRE = """each => {
    const {x, y, width, height} = each.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
}"""


@pytest.fixture(scope="module")
def blurred(made_up):
    """A model that is less fair and less accurate than it need be."""
    task = made_up.task
    noise = np.random.default_rng(1).normal(size=len(task))
    score = task.features["x"].to_numpy() + 2 * task.s.codes + noise
    return ufate.Study(made_up).with_models({"incumbent": score > 1})


def centre(locator):
    return np.array(locator.evaluate(CENTRE))


@pytest.mark.parametrize("width", [360, 1280])
def test_a_model_stands_where_the_axes_say_and_is_named_with_its_alternative(
    page_of, blurred, width
):
    chart = page_of(blurred, width).locator(".plot").first
    row = blurred.tables["audit"].query("notion == 'dp'").iloc[0]
    assert row["alternative"] == "found"

    def read_off(ticks, axis, place):
        values = [float(text) for text in ticks.all_text_contents()]
        places = [centre(ticks.nth(index))[axis] for index in (0, -1)]
        return values[0] + (place - places[0]) * (values[-1] - values[0]) / np.diff(places)[0]

    expected = {
        "incumbent": (row["test_unfairness"], row["accuracy"]),
        "Our fairer one": (row["alternative_unfairness"], row["alternative_accuracy"]),
    }
    for index, (name, figures) in enumerate(expected.items()):
        x, y = centre(chart.locator("circle.model").nth(index))
        shown = [
            read_off(chart.locator("text.center.top"), 0, x),
            read_off(chart.locator("text.right.middle"), 1, y),
        ]
        assert shown == pytest.approx(100 * np.array(figures), abs=0.4)
        label = centre(chart.get_by_text(name, exact=True))
        assert abs(label[0] - x) < 80
        assert abs(label[1] - y) < 35


def test_the_first_tap_on_a_second_chart_gives_its_readout(page_of, blurred):
    page = page_of(blurred, has_touch=True)
    for chart in page.locator(".plot").all():
        model = chart.locator("circle.model").first
        model.tap()
        assert page.inner_text("#tip") == model.get_attribute("data-tip")
        assert page.locator("#tip").is_visible()


def test_trained_methods_get_the_pages_width_and_a_view_that_tells_them_apart(
    page_of, methods_study
):
    page = page_of(ufate.Study(methods_study))
    chart = page.locator(".plot").bounding_box()
    assert chart["width"] > 1100
    assert "sharp" in page.inner_text(".key")
    ends = {}
    for method in ("sharp", "blunt_&"):
        spot = page.locator(f'circle.spot[data-tip^="{method}"]').last
        ends[method] = centre(spot)[1]
        best = 100 * methods_study.curves["dp"][method].height_at(1)
        assert f"accuracy {best:.1f}%" in spot.get_attribute("data-tip")
    assert ends["blunt_&"] - ends["sharp"] > 20  # pixels


@pytest.mark.filterwarnings("ignore:The study holds no earlier values:UserWarning")
def test_a_page_of_new_rows_charts_those_and_says_what_changed(page_of, lending_study):
    later = loans(2000, 5)
    audit = ufate.audit(
        {"mine": (later["income"] > later["income"].median()) * 1},
        y=later["repaid"],
        sensitive_features=later["sex"],
        against=lending_study,
        new_rows=later[["income", "debt", "job"]],
    )
    page = page_of(audit)
    assert "models and charts use the 2,000 new ones" in page.inner_text("h1 + p")
    assert "Since the study, the gap of our best classifier" in page.inner_text("#notes")
    page.locator("circle.model").first.hover()
    gap = 100 * audit.tables["audit"]["unfairness"].item()
    assert f"a gap of {gap:.1f} points" in page.inner_text("#tip")
