import io
import tracemalloc

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch.multiprocessing.reductions import StorageWeakRef
from torchvision.transforms import Compose, ToTensor

from tests.support.shapes import picture
from ufate.data.archive import BrokenImageError, write_archive, write_pixels
from ufate.zoo.encoder import Encoder, embed_images
from ufate.zoo.failures import ModelError

pytestmark = pytest.mark.usefixtures("without_bfloat16")
CPU = torch.device("cpu")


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


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (lambda batch: torch.dropout(batch.flatten(1), 0.5, train=True), "each time"),
        (lambda batch: (batch - batch.mean(dim=0) / 2).flatten(1), "alone than among others"),
    ],
)
def test_a_model_whose_features_vary_is_refused(network, message):
    with pytest.raises(ModelError, match=message):
        Encoder.of(Compose([ToTensor()]), network, 0).check_repeatable(CPU)
