"""The layout of the tests themselves."""

import re

from tests.support.projects import ROOT


def test_the_tests_import_from_each_other_only_through_the_support_package():
    """The checkout is on the path, so pytest's import mode alone would allow `tests.api`."""
    source = "\n".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/*.py"))
    imported = re.findall(r"^ *(?:from|import) (tests\b(?:\.\w+)?)", source, re.MULTILINE)
    assert set(imported) == {"tests.support"}
