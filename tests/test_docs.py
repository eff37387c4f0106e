import contextlib
import re
import shlex
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import yaml
from snakemake.utils import update_config
from typer.testing import CliRunner

from ufate import cli
from ufate.pipeline.config import checked, defaults

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_examples_run(page, monkeypatch, tmp_path):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec("\n".join(examples), names)
    assert 0.5 < names["dst"].accuracy_at(0.2) < names["lst"].accuracy_at(0.2)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_its_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
            ]


def test_the_commands_run(tmp_path):
    rng = np.random.default_rng(0)
    loans = pd.DataFrame({"age": rng.integers(18, 80, 900), "sex": rng.choice(["f", "m"], 900)})
    loans["income"] = rng.normal(loans["age"], 20).round()
    for name, noise in {"repaid": 15, "decision": 1}.items():
        loans[name] = np.where(rng.normal(loans["income"], noise) > 45, "yes", "no")
    loans.to_csv(tmp_path / "loans.csv", index=False)
    commands = re.findall(
        r"^\$ (.*)", "".join(page.read_text("utf-8") for page in PAGES), re.MULTILINE
    )
    assert len(commands) >= 5
    for command in commands:
        arguments = shlex.split(command)[1:]
        with contextlib.chdir(tmp_path):
            assert CliRunner().invoke(cli.app, arguments, catch_exceptions=False).exit_code == 0
        assert (tmp_path / arguments[-1] / "report.html").exists()


def test_the_overlays_are_valid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("loans.csv", "scans.csv", "scans", "checkpoints/mine"):
        Path(name).mkdir(parents=True)
    overlays = re.findall(
        r"```yaml\n(.*?)```", "".join(page.read_text("utf-8") for page in PAGES), re.DOTALL
    )
    overlays += [path.read_text("utf-8") for path in ROOT.glob("config/*.yaml")]
    for overlay in map(yaml.safe_load, overlays):
        config = defaults()
        update_config(config, overlay)
        assert checked(config) != defaults()
