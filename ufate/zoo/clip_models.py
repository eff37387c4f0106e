"""OpenCLIP's models, which embed both images and text."""

import re
import warnings
from collections.abc import Iterator
from functools import cache, partial

import open_clip
import torch
from torch import Tensor

from ufate.zoo.catalogue import Model, corpus_of
from ufate.zoo.encoder import Encoder, millions
from ufate.zoo.failures import ModelError


def fetch(model: Model) -> None:
    """Into the hub's cache, from where `load` needs no network."""
    architecture, _, tag = model.name.partition("/")
    if not (config := open_clip.get_pretrained_cfg(architecture, tag)):
        raise ModelError(f"OpenCLIP has no weights named {model.name!r}.")
    open_clip.download_pretrained(config)
    open_clip.get_tokenizer(architecture)
    if tower := open_clip.get_model_config(architecture).get("text_cfg", {}).get("hf_model_name"):
        from transformers import AutoConfig  # slow to import, and few models need it

        AutoConfig.from_pretrained(tower)


def load(model: Model, device: torch.device) -> Encoder:
    architecture, _, tag = model.name.partition("/")
    if model.path:
        architecture, tag = f"local-dir:{model.path}", ""
    quick = open_clip.get_pretrained_cfg(architecture, tag).get("quick_gelu", False)
    with warnings.catch_warnings():
        # OpenCLIP would go on with the wrong activation, and give wrong numbers.
        warnings.filterwarnings("error", "QuickGELU mismatch|.*QuickGELU activation")
        network, transform = open_clip.create_model_from_pretrained(
            architecture, tag or None, device=device, force_quick_gelu=quick
        )
    network.eval()
    tokenizer = open_clip.get_tokenizer(architecture)

    def texts(prompts: list[str]) -> Tensor:
        return network.encode_text(tokenizer(prompts).to(device), normalize=True)

    images = partial(network.encode_image, normalize=True)
    return Encoder.of(transform, images, millions(network.visual), texts)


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
