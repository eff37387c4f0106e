import contextlib
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import torch
import yaml
from snakemake.utils import update_config
from typer.testing import CliRunner

import ufate
from tests.support.notes import may_leak
from tests.support.pages import text_of
from tests.support.projects import ROOT
from ufate import cli
from ufate.inputs.arrays import task_of_arrays
from ufate.pipeline.config import checked, defaults
from ufate.pipeline.in_process import Trainer
from ufate.pipeline.plan import Plan

NUMBER = r"−?\d+(?:[.,]\d+)*"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
@may_leak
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


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page.relative_to(ROOT) for page in PAGES if "```console" in page.read_text("utf-8")],
    ids=str,
)
def test_the_commands_run(page, tmp_path):
    shutil.copytree(ROOT / "docs/examples", tmp_path, dirs_exist_ok=True)
    text = (ROOT / page).read_text("utf-8")
    commands, said = re.findall(r"^\$ (.*)", text, re.MULTILINE), ""
    assert commands
    for command in commands:
        arguments = shlex.split(command)[1:]
        with contextlib.chdir(tmp_path):
            result = CliRunner().invoke(cli.app, arguments, catch_exceptions=False)
        assert result.exit_code == 0
        out = tmp_path / arguments[-1]
        assert (out if out.suffix else out / "report.html").stat().st_size
        said += result.output + ("" if out.suffix else text_of(out))

    for quoted in re.findall(r"^> (.*)", text, re.MULTILINE):
        pattern = f"({NUMBER})".join(map(re.escape, re.split(NUMBER, quoted)))
        found = re.findall(pattern, " ".join(said.split()))
        assert any(
            all(map(agrees, re.findall(NUMBER, quoted), np.ravel(own))) for own in found
        ) or (found and not re.search(NUMBER, quoted)), (quoted, found)


def agrees(quoted, found):
    """Processors round differently, which may move a fitted figure's last digit a little."""
    ours, theirs = (float(each.replace("−", "-").replace(",", "")) for each in (quoted, found))
    decimals = len(quoted.partition(".")[2])
    return abs(ours - theirs) <= 0.01 * abs(ours) + (2.5 * 10**-decimals if decimals else 0)


def config_with(overlay):
    earlier = re.search(r"Apply it after (config/\S+\.yaml)", overlay)
    config = config_with((ROOT / earlier[1]).read_text("utf-8")) if earlier else defaults()
    update_config(config, yaml.safe_load(overlay))
    return config


def test_the_overlays_are_valid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("loans.csv", "scans.csv", "scans", "checkpoints/mine"):
        Path(name).mkdir(parents=True)
    for name in ("decisions.csv", "features.npy"):
        Path(name).touch()
    for name in ("reductions.py", "mean_difference.py"):
        shutil.copy(ROOT / "docs/examples" / name, tmp_path)
    overlays = re.findall(
        r"```yaml\n(.*?)```", "".join(page.read_text("utf-8") for page in PAGES), re.DOTALL
    )
    overlays += [path.read_text("utf-8") for path in ROOT.glob("config/*.yaml")]
    for overlay in overlays:
        assert checked(config_with(overlay)) != defaults()


def test_the_recipe_for_a_network_runs_as_written_and_buys_fairness(leaky, monkeypatch):
    monkeypatch.chdir(ROOT / "docs/examples")
    recipe = (ROOT / "docs/own-methods.md").read_text("utf-8").partition("## A network")[2]
    code, overlay = re.findall(r"```(?:python|yaml)\n(.*?)```", recipe, re.DOTALL)[:2]
    assert code in Path("mean_difference.py").read_text("utf-8")
    plan = Plan(checked(config_with(overlay) | {"notions": ["dp"], "seeds": [0]}))
    x, y, s = leaky(4000, groups=2, strength=0.6)
    trainer, gaps = Trainer(task_of_arrays(x, y, s, test_rows=0.3), torch.device("cpu")), []
    for run in plan.runs("census"):
        decisions = trainer.run(plan.training("census", run), plan.probing(run.method), None)[1]
        gaps.append(ufate.unfairness(y, decisions, sensitive_features=s, notion="dp"))
    assert gaps[-1] < gaps[0] / 2


def test_the_citation_is_of_this_version():
    assert (
        yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == ufate.__version__
    )
