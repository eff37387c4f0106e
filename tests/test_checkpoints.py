"""Published checkpoints from the hub, on a few of FairFace's images."""

import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from ufate.data.archive import write_archive
from ufate.pipeline.config import defaults
from ufate.zoo.catalogue import LIBRARIES, backbone_named
from ufate.zoo.encoder import embed_images
from ufate.zoo.scoring import by_probe

pytestmark = pytest.mark.slow

CPU, ZOO = torch.device("cpu"), defaults()["zoo"]


def embedded(name, n, data, folder):
    """The model's library and encoder, its features of the first validation images, and who is
    labelled male."""
    model = backbone_named(name, ZOO, Path(__file__).parents[1] / "config")
    labels = pd.read_csv(data / "fairface/fairface_label_val.csv.gz").head(n)
    with zipfile.ZipFile(data / "fairface/fairface_margin025_first6000.zip") as images:
        write_archive(((file, images.read(file)) for file in labels["file"]), folder / "images")
    library = import_module(LIBRARIES[model.library][0])
    encoder = library.load(model, CPU)
    features = embed_images(encoder, folder / "images", CPU, 8)
    return library, model, encoder, features, (labels["gender"] == "Male").to_numpy()


def test_a_probe_of_a_published_model_tells_gender(outside_data, tmp_path):
    *_, x, male = embedded("mobilenetv3_small_100.lamb_in1k", 700, outside_data, tmp_path)
    predicted = by_probe(x[:400], male[:400] * 1, np.arange(400) < 80, x[400:], None)
    assert np.mean(predicted == male[400:]) > 0.6


@torch.no_grad()
def test_siglip_tells_gender_zero_shot(outside_data, tmp_path):
    found = embedded("google/siglip-base-patch16-224", 10, outside_data, tmp_path)
    library, model, encoder, x, male = found
    prompts = [ZOO["prompts"]["gender"][label] for label in ("Female", "Male")]
    texts = encoder.texts(torch.tensor(library.tokens(model, prompts))).numpy()
    assert 0 < male.sum() < 10
    assert np.sum((x @ texts.T).argmax(axis=1) == male) >= 9
