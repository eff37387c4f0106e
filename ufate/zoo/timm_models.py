"""timm's supervised and self-supervised image models."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import timm
import torch
from timm.data.config import resolve_model_data_config
from timm.data.transforms_factory import create_transform
from timm.models import load_state_dict_from_hf, model_entrypoint

from ufate.methods.device import channels_last
from ufate.zoo.catalogue import Model, corpus_of
from ufate.zoo.encoder import Encoder, millions
from ufate.zoo.failures import ModelError, blaming_the_model


def has_weights(name: str) -> bool:
    try:
        if not timm.is_model(name):
            return False
        config = timm.get_pretrained_cfg(name)
    except RuntimeError:  # for a tag that the architecture lacks
        return False
    return config is not None and bool(config.has_weights)


def fetch(model: Model) -> None:
    """Into the hub's cache or torch's, from where `load` needs no network."""
    if not has_weights(model.name):
        raise ModelError(f"timm has no weights named {model.name!r}.")
    config: Any = timm.get_pretrained_cfg(model.name)
    with blaming_the_model():
        if config.hf_hub_id and config.hf_hub_filename:
            load_state_dict_from_hf(config.hf_hub_id, config.hf_hub_filename)
        elif config.hf_hub_id:
            load_state_dict_from_hf(config.hf_hub_id)
        else:
            torch.hub.load_state_dict_from_url(config.url, map_location="cpu", weights_only=True)


def load(model: Model, device: torch.device, pretrained: bool = True) -> Encoder:
    name = f"local-dir:{model.path}" if model.path else model.name
    with blaming_the_model():
        network: Any = timm.create_model(name, pretrained, num_classes=0)
        transform = create_transform(**resolve_model_data_config(network))
    encoder = Encoder.of(transform, channels_last(network.eval().to(device)), millions(network))
    return replace(encoder, weights=list(network.state_dict().values()))


def listed() -> Iterator[Model]:
    names = set(timm.list_pretrained())
    for name in sorted(names):
        architecture, _, tag = name.partition(".")
        if architecture.startswith("test_") or architecture.endswith("_enc"):
            continue  # not an image model
        # A QuickGELU twin has the same weights, with the activation that they were trained with.
        twin = name.replace("_clip_", "_clip_quickgelu_")
        if twin != name and twin in names:
            continue
        defining_module = model_entrypoint(architecture).__module__
        yield Model(
            library="timm",
            name=name,
            family=defining_module.split(".")[-1],
            corpus=corpus_of(tag),
            parameters=_size(architecture),
        )


@cache
def _size(architecture: str) -> float:
    with torch.device("meta"):
        return millions(timm.create_model(architecture, num_classes=0))
