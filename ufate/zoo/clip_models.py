"""OpenCLIP's models, which embed both images and text."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import open_clip
import torch

from ufate.zoo.catalogue import Model, corpus_of
from ufate.zoo.encoder import Encoder, millions
from ufate.zoo.failures import ModelError, blaming_the_model


def has_weights(name: str) -> bool:
    architecture, tag = _architecture_and_tag(Model("open_clip", name))
    return bool(open_clip.get_pretrained_cfg(architecture, tag))


def fetch(model: Model) -> None:
    """Into the hub's cache, from where `load` needs no network."""
    architecture, tag = _architecture_and_tag(model)
    config = open_clip.get_pretrained_cfg(architecture, tag)
    if not config:
        raise ModelError(f"OpenCLIP has no weights named {model.name!r}.")
    text_config = open_clip.get_model_config(architecture).get("text_cfg", {})
    text_tower = text_config.get("hf_model_name")
    with blaming_the_model():
        open_clip.download_pretrained(config)
        if text_tower:
            from transformers import AutoConfig  # slow to import, and few models need it

            AutoConfig.from_pretrained(text_tower)


def tokens(model: Model, prompts: list[str]) -> list[list[int]]:
    """Called by the job that fetches, since transformers cannot load some tokenizers offline."""
    architecture, _ = _architecture_and_tag(model)
    with blaming_the_model():
        return open_clip.get_tokenizer(architecture)(prompts).tolist()


def load(model: Model, device: torch.device) -> Encoder:
    architecture, tag = _architecture_and_tag(model)
    # The activation is QuickGELU if either the weights' tag or the architecture says so.
    quick_gelu = open_clip.get_pretrained_cfg(architecture, tag).get("quick_gelu", False)
    with blaming_the_model(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "QuickGELU mismatch")
        network, transform = open_clip.create_model_from_pretrained(
            architecture, tag or None, device=device, force_quick_gelu=quick_gelu
        )
    images = partial(network.eval().encode_image, normalize=True)
    texts = partial(network.encode_text, normalize=True)
    encoder = Encoder.of(transform, images, millions(network.visual), texts)
    return replace(encoder, weights=list(network.state_dict().values()))


def _architecture_and_tag(model: Model) -> tuple[str, str]:
    if model.path:
        return f"local-dir:{model.path}", ""
    architecture, _, tag = model.name.partition("/")
    return architecture, tag


def listed() -> Iterator[Model]:
    """A QuickGELU twin is left out, because `load` sets the activation from the weights' tag."""
    for architecture, tag in sorted(open_clip.list_pretrained()):
        config = open_clip.get_model_config(architecture)
        if architecture.endswith("-quickgelu") or "audio_cfg" in config:
            continue
        yield Model(
            library="open_clip",
            name=f"{architecture}/{tag}",
            family=_family(architecture),
            corpus=corpus_of(tag),
            parameters=_size(architecture),
        )


def _family(architecture: str) -> str:
    if "siglip" in architecture.lower():
        return "SigLIP"
    return re.findall(r"^[A-Za-z]+", architecture)[0]


@cache
def _size(architecture: str) -> float:
    """Of the image tower. The text tower is swapped for a tiny one, which needs no download."""
    config = open_clip.get_model_config(architecture)
    with torch.device("meta"):
        tiny_text_config = {"layers": 1, "vocab_size": 2}
        return millions(
            open_clip.CLIP(config["embed_dim"], config["vision_cfg"], tiny_text_config).visual
        )
