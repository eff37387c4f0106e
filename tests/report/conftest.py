import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page_of(browser, tmp_path):
    """Opens a study's or an audit's report. No script on it may fail."""

    def open_report(result, width=1280, **context):
        result.report(file := tmp_path / "report.html")
        viewport = {"width": width, "height": 800}
        page = browser.new_context(viewport=viewport, **context).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(file.as_uri())
        return page

    errors = []
    yield open_report
    assert not errors
