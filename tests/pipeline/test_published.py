import yaml

from tests.support.projects import ROOT
from ufate.pipeline.config import defaults
from ufate.pipeline.plan import Plan
from ufate.pipeline.published import has_rows, without_folders_in


def test_a_message_loses_the_folders_of_its_paths():
    message = "Cannot read '/home/a/m/x.bin' from https://example.org/a/b, or a/b/c"
    assert without_folders_in(message) == message.replace("/home/a/m/", "")


def test_celebas_rows_are_left_out_unless_they_are_asked_for():
    config = defaults() | yaml.safe_load((ROOT / "config/paper.yaml").read_text())
    assert [has_rows(Plan(config), task) for task in ("celeba", "fairface")] == [False, True]
    assert has_rows(Plan(config | {"publish": {"rows": True}}), "celeba")
