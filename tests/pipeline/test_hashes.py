"""A step's code hash follows every module that the step imports, but not their wording."""

from pathlib import Path

import pytest

from ufate.package import PACKAGE
from ufate.pipeline import hashes

STEPS = {
    "prepare": ["prepare", "ufate.inputs.reader"],
    "archive": ["images", "ufate.data.fairface"],
    "arl": ["train", "ufate.methods.arl"],
    "ufate-dst": ["train", "ufate.methods.u_fate"],
    "embed": ["zoo", "ufate.zoo.timm_models"],
    "posterior": ["posterior"],
    "summarise": ["summarise"],
    "present": ["present"],
}
TRAINING, SCORING = {"arl", "ufate-dst"}, {"summarise", "present"}


def of_every_step():
    hashes.code_hash.cache_clear()
    return {
        name: hashes.code_hash(f"ufate.pipeline.steps.{step}", *others)
        for name, (step, *others) in STEPS.items()
    }


@pytest.fixture
def changed_by(monkeypatch):
    def steps(file, old, new):
        before, path, parsed = of_every_step(), PACKAGE / file, hashes._parsed
        code = path.read_bytes()
        assert old.encode() in code
        read, edited = Path.read_bytes, code.replace(old.encode(), new.encode())
        monkeypatch.setattr(Path, "read_bytes", lambda own: edited if own == path else read(own))
        monkeypatch.setattr(  # only that module is parsed again
            hashes,
            "_parsed",
            lambda *of: (parsed.__wrapped__ if of[0] == str(path) else parsed)(*of),
        )
        return {step for step, found in of_every_step().items() if found != before[step]}

    yield steps
    hashes.code_hash.cache_clear()


@pytest.mark.parametrize(
    ("file", "old", "new", "steps"),
    [
        ("methods/training.py", "The one training loop.", "The loop.", set()),
        ("methods/training.py", "# Checked once an epoch", "\n\n        # Checked", set()),
        ("package.py", '__version__ = "', '__version__ = "9', set()),
        ("methods/arl.py", "DAMPING = 0.01", "DAMPING = 0.02", {"arl"}),
        ("methods/penalised.py", "eps=1e-8", "eps=1e-6", {"arl"}),
        ("methods/image_extractor.py", "255 *", "256 *", TRAINING),  # imported within a function
        ("zoo/timm_models.py", "pretrained, num_classes=0", "pretrained, num_classes=1", {"embed"}),
        ("data/archive.py", 'convert("RGB")', 'convert("L")', {"archive", "embed"}),
        ("posterior/blend.py", "+ 1e-3", "+ 1e-2", {"posterior", *SCORING}),
        ("frontier/dual.py", "SLACK = 0.02", "SLACK = 0.03", SCORING),
        ("report/figure.py", "Measured: one", "One", {"present"}),
    ],
)
def test_an_edit_changes_the_hashes_of_the_steps_that_import_it(changed_by, file, old, new, steps):
    assert changed_by(file, old, new) == steps


def test_a_change_in_a_notions_strata_reaches_all_that_trains_or_scores(changed_by):
    assert changed_by("metrics/definitions.py", '"positive",', '"negative",') >= TRAINING | SCORING


def test_another_environments_libraries_are_not_taken_for_a_users_code(tmp_path, monkeypatch):
    (libraries := tmp_path / "site-packages").mkdir()
    (libraries / "their_library.py").write_text("this is never parsed")
    (tmp_path / "method_that_uses_it.py").write_text("import their_library")
    for folder in (tmp_path, libraries):
        monkeypatch.syspath_prepend(folder)
    assert hashes.code_hash("method_that_uses_it") != hashes.code_hash()
