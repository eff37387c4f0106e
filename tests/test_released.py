"""What version 0.3.0 stored opens whole, and the examples of its manual still run."""

import contextlib
import shlex
import shutil
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
import yaml
from snakemake.utils import update_config
from typer.testing import CliRunner

import ufate
from tests.support.notes import may_leak
from tests.support.pages import text_of
from tests.support.stored import only_test_rows
from ufate import cli, storage
from ufate.pipeline.config import checked, defaults

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests/format3"
LOANS = ROOT / "tests/format1/loans.csv"
CLASSES = "--target repaid --sensitive balance --bins=-5,0"
QUANTITY = "--target income --sensitive sex --utility squared --favorable high"
# Each stored audit's table, options and study.
AUDITS = {
    "audit": (
        LOANS,
        f"{CLASSES} --prediction decision --prediction score --threshold 0.5 --control job",
        "classes",
    ),
    "audit_quantity": (LOANS, f"{QUANTITY} --prediction balance", "quantity"),
    "audit_backbone": (
        STORED / "shapes.csv",
        "--target colour --sensitive shape --prediction guess",
        "backbone",
    ),
    "audit_rates": (
        LOANS,
        "--sensitive sex --sensitive job --separately --prediction decision --gap ratio",
        None,
    ),
    "audit_scores": (
        LOANS,
        "--sensitive sex --utility squared --favorable low --prediction score",
        None,
    ),
}
EXPORTS = {"classifier": "classes", "regressor": "quantity"}


def run(*arguments):
    result = CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def assert_has_the_tables_of(folder, stored, but=()):
    paths = sorted(stored.glob("*.csv"))
    assert paths
    for path in paths:
        expected = pd.read_csv(path).drop(columns=list(but), errors="ignore")
        pd.testing.assert_frame_equal(
            pd.read_csv(folder / path.name)[expected.columns], expected, atol=1e-6, obj=path.name
        )


def examples(pattern):
    return pytest.mark.parametrize(
        "path", sorted((STORED / "examples").glob(pattern)), ids=lambda path: path.name
    )


@pytest.mark.parametrize(
    ("kind", "name"),
    [(ufate.Study, name) for name in ("classes", "quantity", "backbone")]
    + [(ufate.Audit, name) for name in AUDITS],
)
def test_a_result_has_its_tables_also_once_saved_in_todays_format(kind, name, tmp_path):
    kind.load(STORED / name).save(tmp_path / "once")
    kind.load(tmp_path / "once").save(tmp_path / "twice")
    assert storage.format_of(tmp_path / "once/provenance.json") == storage.FORMAT
    assert_has_the_tables_of(tmp_path / "twice", STORED / name)


@pytest.mark.parametrize("name", [name for name in AUDITS if AUDITS[name][2]])
def test_an_audit_against_a_study_has_its_gaps_and_on_the_test_rows_its_places(name, tmp_path):
    table, options, study = AUDITS[name]
    options = [*options.split(), "--against", STORED / study]
    expected = pd.read_csv(STORED / name / "audit.csv")
    of_test_rows = "^(model|accuracy|rmse|utility|lst_|dst_|dist_|lead|region|test_|alternative)"
    for given, columns in [
        (table, "^(model|unfairness|test_unfairness|adjusted_|pair_)"),
        (only_test_rows(table, STORED / study, tmp_path), of_test_rows),
    ]:
        run("audit", given, *options, "--out", tmp_path / "today")
        found, then = pd.read_csv(tmp_path / "today/audit.csv"), expected.filter(regex=columns)
        pd.testing.assert_frame_equal(found[then.columns], then, atol=1e-6)

    ufate.Audit.load(STORED / name).save(tmp_path / "stored")
    page = text_of(tmp_path / "stored")
    assert "Costs use all" in page
    assert "On the test rows, the model" in page


@pytest.mark.parametrize("name", [n for n in AUDITS if n != "audit_rates" and not AUDITS[n][2]])
def test_an_audit_comes_out_as_it_did_and_its_stored_one_has_the_same_page(name, tmp_path):
    table, options, _ = AUDITS[name]
    run("audit", table, *options.split(), "--out", tmp_path / "today")
    assert_has_the_tables_of(tmp_path / "today", STORED / name)

    ufate.Audit.load(STORED / name).save(tmp_path / "stored")
    # The provenance has the version and the settings.
    today, stored = (text_of(tmp_path / n).partition("Provenance")[0] for n in ("today", "stored"))
    if (tmp_path / "today/groups.csv").read_text("utf-8").count("mean_difference"):
        # Today's also compares the groups' means, which the stored one does not hold.
        words = iter(today.split())
        assert all(word in words for word in stored.split())
    else:
        assert stored == today


def test_an_audit_of_ratios_differs_only_in_its_narrower_interval(tmp_path):
    table, options, _ = AUDITS["audit_rates"]
    run("audit", table, *options.split(), "--out", tmp_path / "today")
    stored = STORED / "audit_rates"
    narrowed = ["unfairness_low", "impact_ratio_low", "impact_ratio_high"]
    assert_has_the_tables_of(tmp_path / "today", stored, but=narrowed)
    then, now = (pd.read_csv(each / "audit.csv").iloc[0] for each in (stored, tmp_path / "today"))
    assert 0 < now["unfairness_low"] - then["unfairness_low"] < 0.02

    ufate.Audit.load(stored).save(tmp_path / "stored")
    assert "did not check each group and intersection" in text_of(tmp_path / "stored")


@pytest.mark.parametrize("name", EXPORTS)
def test_an_exported_model_and_its_study_decide_as_they_did(name, tmp_path):
    exported = STORED / f"{name}.safetensors"
    tolerance = ["--notion", "dp", "--max-unfairness", 0.2]
    run("predict", LOANS, "--from", exported, "--out", tmp_path / "file.csv")
    study = STORED / EXPORTS[name]
    run("predict", LOANS, "--from", study, *tolerance, "--out", tmp_path / "study.csv")
    expected = pd.read_csv(STORED / f"decisions/{name}.csv")
    for source in ("file", "study"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / f"{source}.csv"), expected)
    described = (STORED / f"decisions/{name}.txt").read_text("utf-8")
    today = " ".join(str(ufate.load_classifier(exported).description).split())
    unknown = (
        " Its file does not say which groups that covers, and single rows are not checked. "
        "Export it again for both."
    )
    assert unknown in today
    assert today.replace(unknown, "") == " ".join(described.split())


def test_a_stored_study_of_images_refuses_to_export(tmp_path):
    options = ["--max-unfairness", 0.2, "--out", tmp_path / "model.safetensors"]
    with pytest.raises(ValueError, match="cannot embed new images"):
        run("export", "--from", STORED / "backbone", *options)


@pytest.mark.slow
@may_leak
@examples("*.python.txt")
def test_its_python_examples_run(path, monkeypatch, tmp_path):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(path.read_text("utf-8"), names)
    assert 0.5 < names["dst"].accuracy_at(0.2) < names["lst"].accuracy_at(0.2)


@pytest.mark.slow
@examples("*.commands.txt")
def test_its_commands_run(path, tmp_path):
    shutil.copytree(ROOT / "docs/examples", tmp_path, dirs_exist_ok=True)
    for command in path.read_text("utf-8").splitlines():
        arguments = shlex.split(command)[1:]
        with contextlib.chdir(tmp_path):
            run(*arguments)
        assert (tmp_path / arguments[-1]).exists()


@examples("*.yaml")
def test_its_configs_are_valid(path, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("loans.csv", "scans.csv", "scans", "checkpoints/mine"):
        Path(name).mkdir(parents=True)
    for name in ("decisions.csv", "features.npy"):
        Path(name).touch()
    shutil.copy(ROOT / "docs/examples/reductions.py", tmp_path)
    for overlay in yaml.safe_load_all(path.read_text("utf-8")):
        update_config(config := defaults(), overlay)
        assert checked(config) != defaults()
