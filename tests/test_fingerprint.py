"""A step's code hash follows what the step does, and nothing else."""

from functools import cache
from pathlib import Path

import pytest

from ufate.package import PACKAGE
from ufate.pipeline import hashes as fingerprint

STEPS = {
    "prepare": ("ufate.pipeline.prepare:prepare", "ufate.inputs.reader:load"),
    "archive": ("ufate.pipeline.prepare:archive", "ufate.data.fairface:load"),
    "arl": ("ufate.pipeline.train:train", "ufate.methods.arl:ARL"),
    "maxent-arl": ("ufate.pipeline.train:train", "ufate.methods.arl:MaxEntARL"),
    "evidence": ("ufate.pipeline.train:evidence",),
    "embed": ("ufate.pipeline.zoo:embed", "ufate.zoo.timm_models:load"),
    "posterior": ("ufate.pipeline.summarise:posterior",),
    "summarise": ("ufate.pipeline.summarise:summarise",),
}
TRAINING = {"arl", "maxent-arl", "evidence"}


def hashes():
    for cached in (fingerprint.code_hash, fingerprint._definition):
        cached.cache_clear()
    return {step: fingerprint.code_hash(*entries) for step, entries in STEPS.items()}


@pytest.fixture(scope="module")
def unedited():
    return hashes()


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        # Wording, types and refusals.
        ("core/checks.py", "must be one of", "has to be one of", set()),
        ("data/archive.py", "Cannot read the image", "Could not read", set()),
        ("zoo/encoder.py", "Out of memory: batches", "No memory: batches", set()),
        ("methods/training.py", "Try a lower learning_rate.", "Lower the rate.", set()),
        ("methods/training.py", "The one training loop.", "The loop.", set()),
        ("methods/training.py", "    seed: int,", "    seed: int | float,", set()),
        ("core/labels.py", "max(50, 0.9 *", "max(60, 0.9 *", set()),
        ("__init__.py", '__version__ = "', '__version__ = "9', set()),
        # Registries, and code that a step never reaches.
        (
            "core/__init__.py",
            '"dp": D',
            '"new": Definition("each", *"abcd"), "dp": D',
            set(),
        ),
        ("methods/__init__.py", '"arl":', '"mine": ("a", "B"), "arl":', set()),
        ("core/intervals.py", "MISS = 0.05", "MISS = 0.1", {"summarise"}),
        (
            "core/task.py",
            "decisions, weights, clustering)",
            "decisions + 0, weights, clustering)",
            {"summarise"},
        ),
        ("report/figure.py", "fontsize=10.5", "fontsize=11", set()),
        # Behaviour: a constant, a method, a base class, a lazy import and a default.
        ("methods/arl.py", "LOOK_AHEAD = 4", "LOOK_AHEAD = 5", {"maxent-arl"}),
        ("methods/arl.py", "HIDDEN = 32", "HIDDEN = 16", {"arl", "maxent-arl"}),
        ("methods/penalised.py", "eps=1e-8", "eps=1e-6", {"arl", "maxent-arl"}),
        ("methods/optimizer.py", "beta1=0.9", "beta1=0.8", TRAINING),
        ("methods/image_extractor.py", "255 *", "256 *", TRAINING),
        (
            "core/task.py",
            '(protocol == "in-sample")',
            '(protocol != "held-out")',
            TRAINING - {"evidence"},
        ),
        ("data/archive.py", 'convert("RGB")', 'convert("L")', {"embed"}),
        ("zoo/timm_models.py", "pretrained, num_classes=0", "pretrained, num_classes=1", {"embed"}),
        (
            "tables/reader.py",
            'decimal: str = "."',
            'decimal: str = ","',
            {"prepare", "posterior", "summarise"},
        ),
    ],
)
def test_an_edit_changes_the_hashes_of_the_steps_that_it_can_affect(
    unedited, monkeypatch, file, old, new, changed
):
    code, parse = (PACKAGE / file).read_bytes(), fingerprint._module.__wrapped__
    assert old.encode() in code
    read = Path.read_bytes
    edited = code.replace(old.encode(), new.encode())
    monkeypatch.setattr(Path, "read_bytes", lambda p: edited if p == PACKAGE / file else read(p))
    # Only that module is parsed again.
    others = fingerprint._module
    own = cache(lambda name: (parse if fingerprint._file(name) == PACKAGE / file else others)(name))
    monkeypatch.setattr(fingerprint, "_module", own)
    assert {step for step, code in hashes().items() if code != unedited[step]} == changed
