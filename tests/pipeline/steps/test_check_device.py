import pytest
import torch

from ufate.pipeline.config import defaults
from ufate.pipeline.plan import Plan
from ufate.pipeline.steps import check_device as trial

CPU, CUDA = torch.device("cpu"), torch.device("cuda:0")


def test_check_finds_a_card_that_this_torch_cannot_use(monkeypatch):
    def too_old(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old\nPlease update")

    monkeypatch.setattr(trial, "nvidia_smi", lambda *_: ["Tesla V100, 535.1"])
    monkeypatch.setattr(torch, "eye", too_old)
    device, ((passed, text),) = trial.usable_device("auto")
    assert (device, passed) == (CPU, False)
    assert (
        "['Tesla V100, 535.1'] does not work: The NVIDIA driver on your system is too old." in text
    )


@pytest.mark.slow
def test_check_finds_a_device_whose_backbone_gives_noise(tmp_path, monkeypatch):
    config = defaults() | {"tasks": ["faces"], "methods": ["ufate-dst"]}
    faces = {"dataset": "fairface", "padding": 0.25, "image_size": 16, "target": "gender"}
    config["task_settings"] = {"faces": faces | {"sensitive": [{"column": "race"}]}}
    config["image_extractor"] |= {"backbone": "test_resnet"}
    config["method_settings"]["ufate-dst"] |= {"rff_dim": 1000, "gamma": 1e-4}
    workload = trial.Workload(plan := Plan(config), trial.ZooPlan(plan))
    run = trial.TrialRun(workload, "faces", "ufate-dst", tmp_path)
    assert run.difference(CPU) == 0
    built, calls = run._built, iter([False, True])

    def noisy(device):
        model, noise = built(device), torch.Generator().manual_seed(0)
        if next(calls):
            pooled = model.extractor._pooled
            model.extractor._pooled = lambda pixels: torch.cat(
                [
                    torch.randn(
                        pooled(one[None]).shape, generator=noise.manual_seed(int(one.sum()) % 997)
                    )
                    for one in pixels
                ]
            )
        return model

    monkeypatch.setattr(run, "_built", noisy)
    assert run.difference(CPU) > trial.TOLERANCES["images"]


def test_check_finds_a_device_whose_solver_is_off(monkeypatch):
    assert trial.solver_difference(CPU) == 0
    exact, lambdas = trial.fair_encoders, iter([0.5, 0.6])
    monkeypatch.setattr(
        trial, "fair_encoders", lambda *a, **k: exact(*a, **k | {"lambdas": [next(lambdas)]})
    )
    assert trial.solver_difference(CPU) > trial.TOLERANCES["solver"]
