"""Published models, and their features of a few real images."""

import zipfile
from importlib import import_module

import pandas as pd
import torch
import yaml

from tests.support.projects import ROOT
from ufate.data.archive import write_archive
from ufate.pipeline.config import defaults
from ufate.zoo import catalogue
from ufate.zoo.catalogue import LIBRARIES, backbone_named
from ufate.zoo.encoder import embed_images

CPU = torch.device("cpu")
ZOO = defaults()["zoo"]


def embedded(name, n, data, folder):
    """The model's library and encoder, its features of the first validation images, and who is
    labelled male."""
    model = backbone_named(name, ZOO, ROOT / "config")
    labels = pd.read_csv(data / "fairface/fairface_label_val.csv.gz").head(n)
    with zipfile.ZipFile(data / "fairface/fairface_margin025_first6000.zip") as images:
        write_archive(((file, images.read(file)) for file in labels["file"]), folder / "images")
    library = import_module(LIBRARIES[model.library][0])
    encoder = library.load(model, CPU)
    features = embed_images(encoder, folder / "images", CPU, 8)
    return library, model, encoder, features, (labels["gender"] == "Male").to_numpy()


LISTS = ROOT / "config"


def selected_by_the_paper(library):
    settings = defaults()["zoo"] | yaml.safe_load((LISTS / "paper.yaml").read_bytes())["zoo"]
    models = [model for model in catalogue.select(settings, LISTS) if model.library == library]
    assert models
    return models
