"""Loading pretrained models, their features, and whose fault a failure is."""

import errno
import io
import tracemalloc
import urllib.error
from dataclasses import replace
from pathlib import Path

import numpy as np
import open_clip
import pytest
import requests
import timm
import torch
import yaml
from PIL import Image
from shapes import picture
from torch.multiprocessing.reductions import StorageWeakRef
from torchvision.transforms import Compose, ToTensor

from ufate.data.archive import BrokenImageError, write_archive, write_pixels
from ufate.pipeline.config import defaults
from ufate.zoo import catalogue, clip_models, timm_models
from ufate.zoo.catalogue import Model
from ufate.zoo.encoder import Encoder, embed_images
from ufate.zoo.failures import ModelError, blaming_the_model

LISTS, CPU = Path(__file__).parents[1] / "config", torch.device("cpu")

pytestmark = pytest.mark.usefixtures("without_bfloat16")


def grey_levels(tmp_path, network, last=None, batch_size=16):
    images = [(f"{row}.jpg", picture(row)) for row in range(20)] + [last] * bool(last)
    write_archive(iter(images), tmp_path / "images")
    encoder = Encoder.of(Compose([ToTensor()]), network, 0)
    return 255 * embed_images(encoder, tmp_path / "images", CPU, batch_size)


@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_the_batch_is_halved_when_memory_runs_out(tmp_path, monkeypatch, has_bfloat16):
    monkeypatch.setattr("ufate.zoo.encoder._has_bfloat16", lambda: has_bfloat16)
    sizes = []

    def network(batch, most=5):
        sizes.append(len(batch))
        if len(batch) > most:
            raise torch.OutOfMemoryError
        return batch.mean(dim=(2, 3))

    np.testing.assert_allclose(grey_levels(tmp_path, network)[:, 0], 2 * np.arange(20), atol=0.6)
    assert (sizes[:2], set(sizes[2:])) == ([16, 8], {4})
    with pytest.raises(torch.OutOfMemoryError):  # another job may be filling the card
        grey_levels(tmp_path, lambda batch: network(batch, most=0))


def test_a_killed_job_goes_on_from_its_journal_even_if_its_last_batch_was_cut_short(tmp_path):
    write_archive(((f"{row}.jpg", picture(row)) for row in range(20)), tmp_path / "images")
    rows, journal, seen = np.arange(1, 20, 2), tmp_path / "journal", []

    def network(batch):
        seen.append(len(batch))
        if len(seen) == 4:
            raise KeyboardInterrupt
        return batch.mean(dim=(2, 3))

    arguments = Encoder.of(Compose([ToTensor()]), network, 0), tmp_path / "images", CPU, 2, rows
    with pytest.raises(KeyboardInterrupt):
        embed_images(*arguments, journal)
    journal.write_bytes(journal.read_bytes()[:-5])
    for _ in range(2):
        np.testing.assert_allclose(
            255 * embed_images(*arguments, journal)[:, 0], 2 * rows, atol=0.6
        )
        assert sum(seen[4:]) == 6


@pytest.mark.parametrize("offset", [0, 300])
def test_bfloat16_is_used_only_where_the_features_hardly_change(tmp_path, monkeypatch, offset):
    monkeypatch.setattr("ufate.zoo.encoder._has_bfloat16", lambda: True)
    mixed = []

    def network(batch):
        mixed.append(torch.is_autocast_enabled("cpu"))
        means = 0.1 + batch.mean(dim=(2, 3)) * torch.tensor([1, 2, 3])
        return ((means + offset) @ torch.eye(3)).float() - offset

    grey_levels(tmp_path, network)
    assert mixed[-1] == (not offset)


def test_one_image_of_the_first_batch_that_changes_rules_out_bfloat16(tmp_path, monkeypatch):
    monkeypatch.setattr("ufate.zoo.encoder._has_bfloat16", lambda: True)
    monkeypatch.setattr("ufate.zoo.encoder.CPU_VALUES", 0)

    def network(batch):
        means = batch.mean(dim=(2, 3))
        return 1 - 2.0 * torch.is_autocast_enabled("cpu") * (255 * means > 29)

    assert (grey_levels(tmp_path, network) > 0).all()


def test_no_more_than_the_features_is_kept_of_a_batch(tmp_path):
    storages = []

    def class_token(batch):
        tokens = batch.flatten(2).mT.clone()
        storages.append(StorageWeakRef(tokens.untyped_storage()))
        assert all(storage.expired() for storage in storages[:-2])
        return tokens[:, 0]

    assert grey_levels(tmp_path, class_token, batch_size=4).shape == (20, 3)


def test_the_features_are_held_once(tmp_path):
    write_archive(((str(row), picture(0)) for row in range(200)), tmp_path / "images")
    wide = Encoder.of(Compose([ToTensor()]), lambda batch: torch.ones(len(batch), 50_000), 0)
    tracemalloc.start()
    features = embed_images(wide, tmp_path / "images", CPU, 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert features.nbytes <= peak < 1.2 * features.nbytes


@torch.no_grad()
def test_decoded_once_or_each_time_the_features_are_those_of_the_models_own_transform(tmp_path):
    generator, files = np.random.default_rng(0), []
    for _ in range(6):
        blots = Image.fromarray(generator.integers(256, size=(9, 9, 3), dtype=np.uint8))
        blots.resize((178, 218)).save(file := io.BytesIO(), "PNG")
        files.append(file)
    write_archive((("", file.getvalue()) for file in files), tmp_path / "images")
    write_pixels(tmp_path / "images", None, tmp_path / "whole.npy")
    network = timm.create_model("test_resnet", num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    expected = network(torch.stack([transform(Image.open(file)) for file in files])).numpy()
    for name in ("images", "whole.npy"):
        found = embed_images(Encoder.of(transform, network, 0), tmp_path / name, CPU, 4)
        assert np.abs(found - expected).max() < 0.05 * expected.std(axis=0).max()


def test_a_models_own_faults_are_blamed_on_it_and_an_images_are_not(tmp_path):
    with pytest.raises(ModelError, match="not finite"):
        grey_levels(tmp_path, lambda batch: batch.mean(dim=(2, 3)) / 0)
    with pytest.raises(ModelError, match="AssertionError: Input height"):
        grey_levels(tmp_path, timm.create_model("test_vit"))
    with pytest.raises(BrokenImageError, match=r"bad\.jpg"):
        grey_levels(tmp_path, lambda batch: batch.mean(dim=(2, 3)), last=("bad.jpg", b"?"))


def answered(status):
    response = requests.Response()
    response.status_code = status
    return requests.HTTPError(response=response)


@pytest.mark.parametrize(
    ("cause", "the_models"),
    [
        (OSError(errno.EDQUOT, "Disk quota exceeded"), False),
        (OSError(errno.ENOSPC, "No space left on device"), False),
        (RuntimeError("IO Error: Disk quota exceeded (os error 122)"), False),
        (RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR"), False),
        (torch.OutOfMemoryError("CUDA out of memory"), False),
        (requests.ConnectionError("Name or service not known"), False),
        (urllib.error.URLError("timed out"), False),
        (ImportError("SiglipTokenizer requires the protobuf library"), False),
        (ValueError("You need to have sentencepiece or tiktoken installed"), False),
        (answered(503), False),
        (answered(429), False),
        (answered(401), True),
        (answered(404), True),
        (FileNotFoundError(errno.ENOENT, "No such file"), True),
        (RuntimeError("size mismatch for head.weight"), True),
    ],
    ids=repr,
)
def test_the_blame_follows_the_cause_however_a_library_wraps_it(cause, the_models):
    def download():
        try:
            raise cause
        except Exception:
            raise FileNotFoundError("Failed to download the file.")  # noqa: B904 (as OpenCLIP does)

    with pytest.raises(ModelError if the_models else FileNotFoundError), blaming_the_model():
        download()


def test_weights_with_no_hub_id_are_fetched_by_their_url_and_load_without_it(
    server, tmp_path, monkeypatch
):
    original, name = timm.create_model("test_resnet"), "test_resnet.r160_in1k"
    torch.save(original.state_dict(), file := io.BytesIO())
    server.files["/old.pth"] = file.getvalue()
    config = replace(timm.get_pretrained_cfg(name), hf_hub_id=None, url=f"{server.url}/old.pth")
    monkeypatch.setitem(timm.models._registry._model_pretrained_cfgs, name, config)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    timm_models.fetch(Model("timm", name))
    del server.files["/old.pth"]
    found = timm_models.load(Model("timm", name), CPU).images(torch.zeros(1, 3, 32, 32))
    original.reset_classifier(0)
    mean, std = (torch.tensor(each).view(1, 3, 1, 1) for each in (config.mean, config.std))
    torch.testing.assert_close(found, original.eval()((torch.zeros(1, 3, 32, 32) - mean) / std))


def selected_by_the_paper(library):
    settings = defaults()["zoo"] | yaml.safe_load((LISTS / "paper.yaml").read_bytes())["zoo"]
    models = [model for model in catalogue.select(settings, LISTS) if model.library == library]
    assert models
    return models


@pytest.fixture
def no_initial_values(monkeypatch):
    """On the meta device they take nearly all of the time."""
    for name in ("normal_", "uniform_", "erfinv_", "clamp_", "mul_", "add_", "div_"):
        monkeypatch.setattr(torch.Tensor, name, lambda tensor, *_, **__: tensor)


@pytest.mark.exhaustive
@pytest.mark.usefixtures("no_initial_values")
def test_every_timm_model_of_the_paper_config_has_weights_and_every_family_builds():
    models = selected_by_the_paper("timm")
    assert all(timm.get_pretrained_cfg(model.name).has_weights for model in models)
    for model in {model.family: model for model in models}.values():
        with torch.device("meta"):
            built = timm_models.load(model, torch.device("meta"), pretrained=False)
        assert built.parameters == model.parameters, model.name


@pytest.mark.exhaustive
@pytest.mark.usefixtures("no_initial_values")
def test_every_clip_architecture_of_the_paper_config_builds(monkeypatch):
    from transformers import AutoConfig

    def text_tower(name, **_):
        kind = {"facebook": "m2m_100", "google": "mt5"}.get(name.split("/")[0], "xlm-roberta")
        return AutoConfig.for_model(kind, num_hidden_layers=1)

    monkeypatch.setattr(AutoConfig, "from_pretrained", text_tower)
    monkeypatch.setattr(open_clip.factory, "download_pretrained", lambda *_, **__: "weights")
    monkeypatch.setattr(open_clip.factory, "load_checkpoint", lambda *_, **__: None)
    kinds = {}
    for model in selected_by_the_paper("open_clip"):
        architecture, tag = model.name.split("/")
        kinds[architecture, open_clip.get_pretrained_cfg(architecture, tag).get("quick_gelu")] = (
            model
        )
    for model in kinds.values():
        with torch.device("meta"):
            built = clip_models.load(model, torch.device("meta"))
        assert built.parameters == model.parameters, model.name
