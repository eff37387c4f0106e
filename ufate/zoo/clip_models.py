"""OpenCLIP's models, which embed both images and text."""

import re
import warnings
from collections.abc import Iterator
from functools import cache, partial

import open_clip
import torch

from ufate.zoo.catalogue import Model, corpus_of
from ufate.zoo.encoder import Encoder, millions
from ufate.zoo.failures import ModelError, blaming_the_model


def has_weights(name: str) -> bool:
    return bool(open_clip.get_pretrained_cfg(*_names(Model("open_clip", name))))


def fetch(model: Model) -> None:
    """Into the hub's cache, from where `load` needs no network."""
    architecture, tag = _names(model)
    if not (config := open_clip.get_pretrained_cfg(architecture, tag)):
        raise ModelError(f"OpenCLIP has no weights named {model.name!r}.")
    tower = open_clip.get_model_config(architecture).get("text_cfg", {}).get("hf_model_name")
    with blaming_the_model():
        open_clip.download_pretrained(config)
        if tower:
            from transformers import AutoConfig  # slow to import, and few models need it

            AutoConfig.from_pretrained(tower)


def tokens(model: Model, prompts: list[str]) -> list[list[int]]:
    """Found while there is a network, without which transformers cannot load some tokenizers."""
    architecture = _names(model)[0]
    with blaming_the_model():
        return open_clip.get_tokenizer(architecture)(prompts).tolist()


def load(model: Model, device: torch.device) -> Encoder:
    architecture, tag = _names(model)
    # The activation is QuickGELU if either the weights' tag or the architecture says so.
    quick = open_clip.get_pretrained_cfg(architecture, tag).get("quick_gelu", False)
    with blaming_the_model(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "QuickGELU mismatch")
        network, transform = open_clip.create_model_from_pretrained(
            architecture, tag or None, device=device, force_quick_gelu=quick
        )
    images = partial(network.eval().encode_image, normalize=True)
    texts = partial(network.encode_text, normalize=True)
    return Encoder.of(transform, images, millions(network.visual), texts)


def _names(model: Model) -> tuple[str, str]:
    architecture, _, tag = model.name.partition("/")
    return (f"local-dir:{model.path}", "") if model.path else (architecture, tag)


def listed() -> Iterator[Model]:
    """A QuickGELU twin is left out, because `load` sets the activation from the weights' tag."""
    for architecture, tag in sorted(open_clip.list_pretrained()):
        config = open_clip.get_model_config(architecture)
        if not architecture.endswith("-quickgelu") and "audio_cfg" not in config:
            first = re.findall(r"^[A-Za-z]+", architecture)[0]
            family = "SigLIP" if "siglip" in architecture.lower() else first
            name = f"{architecture}/{tag}"
            yield Model("open_clip", name, family, corpus_of(tag), _size(architecture))


@cache
def _size(architecture: str) -> float:
    """Of the image tower. The text tower is swapped for a tiny one, which needs no download."""
    config = open_clip.get_model_config(architecture)
    with torch.device("meta"):
        text = {"layers": 1, "vocab_size": 2}
        return millions(open_clip.CLIP(config["embed_dim"], config["vision_cfg"], text).visual)
