"""The image extractor, and the features behind an image task's posterior."""

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from torch.nn import functional

from ufate.inputs.builder import make_image_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.methods import runs
from ufate.methods.cross_entropy import cross_fitted_log_odds
from ufate.methods.image_extractor import ImageExtractor
from ufate.methods.rows import StoredImages
from ufate.methods.runs import Inputs
from ufate.methods.training import Schedule
from ufate.pipeline.config import defaults
from ufate.pipeline.plan import Plan, RunName

CPU = torch.device("cpu")
TINY = {"backbone": "test_resnet", "pretrained": False, "stage": 2, "pool": 1, "width": 16}


def noise(n, size):
    return np.random.default_rng(0).integers(256, size=(n, size, size, 3), dtype=np.uint8)


def test_the_default_is_the_papers_resnet_through_layer2():
    extractor = ImageExtractor(112, **defaults()["image_extractor"] | {"pretrained": False})
    assert extractor.projection.weight.shape == (256, 2048)
    whole = timm.create_model("resnet18").eval()
    assert not whole.load_state_dict(extractor.backbone.state_dict(), strict=False).unexpected_keys
    pixels = noise(3, 112)
    x = (torch.tensor(pixels[[2, 0]]) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    x = x.permute(0, 3, 1, 2)
    for layer in (whole.conv1, whole.bn1, whole.act1, whole.maxpool, whole.layer1, whole.layer2):
        x = layer(x)
    expected = functional.normalize(extractor.projection(functional.avg_pool2d(x, 3).flatten(1)))
    images = StoredImages(pixels, np.array([2, 0]))
    torch.testing.assert_close(extractor(images), expected, atol=1e-5, rtol=0)
    assert images.load(CPU).is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize(
    ("backbone", "stage"),
    [
        ("test_vit", None),
        ("test_vit", 1),
        ("test_convnext", 1),
        ("swin_tiny_patch4_window7_224", 0),
    ],
)
def test_other_backbones(backbone, stage):
    extractor = ImageExtractor(64, **TINY | {"backbone": backbone, "stage": stage, "pool": 2})
    features = extractor(StoredImages(noise(2, 64), np.arange(2)))
    torch.testing.assert_close(features.norm(dim=1), torch.ones(2))
    if "swin" in backbone:  # it gives its channels last
        assert extractor.projection.in_features == 96 * 8 * 8


def image_task(tmp_path, signal):
    """The class reddens an image, and the group makes it bluer."""
    rng = np.random.default_rng(1)
    y, s = rng.integers(2, size=(2, 400))
    pixels = noise(400, 16) // 2 + signal * np.column_stack([y, 0 * y, s])[:, None, None]
    np.save(tmp_path / "pixels.npy", pixels.astype(np.uint8))
    labels = pd.DataFrame({"y": y, "s": s}).sample(frac=1, random_state=0)
    split = {"validation": 0.1, "test": 0.3, "seed": 0}
    spec = TaskSpec(target="y", sensitive=[{"column": "s"}])
    task = make_image_task(labels, spec, Split(**split))
    return task, Inputs.of_images(task, tmp_path / "pixels.npy", TINY)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_ufate_learns_from_images(tmp_path, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    task, inputs = image_task(tmp_path, signal=60)
    settings = Plan(defaults()).training("census", RunName("ufate-dst", "eoo", 0.3, 0))
    settings["training"] |= {"batch_size": 32}
    z = runs.fit(task, inputs, settings, torch.device(device))[1][:, 0]
    assert np.mean((z > 0) == task.y.codes, where=task.rows("test")) > 0.95


@pytest.mark.parametrize(("signal", "low", "high"), [(60, 0.95, 1), (0, 0.35, 0.62)])
def test_evidence_is_no_surer_of_training_rows_than_of_new_ones(tmp_path, signal, low, high):
    # Without a signal the networks still learn their own rows by heart.
    task, inputs = image_task(tmp_path, signal)
    schedule = Schedule(epochs=12, batch_size=32, learning_rate=0.01, weight_decay=0)
    evidence = cross_fitted_log_odds(task, inputs, schedule, 0, CPU, [None, None])
    for labels, columns in ((task.y, evidence[:, :2]), (task.s, evidence[:, 2:])):
        for part in ("train", "test"):
            assert (
                low
                <= np.mean(columns.argmax(axis=1) == labels.codes, where=task.rows(part))
                <= high
            )
