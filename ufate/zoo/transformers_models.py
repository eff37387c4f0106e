"""transformers' image models, and those like CLIP that embed text too."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from ufate.zoo.catalogue import LIBRARIES, Model
from ufate.zoo.encoder import Encoder, millions
from ufate.zoo.failures import ModelError, blaming_the_model


def fetch(model: Model) -> None:
    """Into the hub's cache, from where `load` needs no network."""
    load(model, torch.device("cpu"))


def tokens(model: Model, prompts: list[str]) -> list[list[int]]:
    """Padded to the full length, as such models were trained."""
    with blaming_the_model():
        tokenizer = AutoTokenizer.from_pretrained(model.path or model.name)
        return tokenizer(prompts, padding="max_length", truncation=True)["input_ids"]


def load(model: Model, device: torch.device) -> Encoder:
    name = model.path or model.name
    with blaming_the_model():
        processor = AutoImageProcessor.from_pretrained(name)
        network, loaded = AutoModel.from_pretrained(name, output_loading_info=True)
    # What a checkpoint lacks is filled in at random, as the pooler of a classifier's is.
    missing = sorted(loaded["missing_keys"])
    if untrained := [key for key in missing if not key.startswith("pooler.")]:
        raise ModelError(f"Its checkpoint lacks weights, such as {untrained[0]}.")
    network, has_text = network.eval().float().to(device), hasattr(network, "get_text_features")
    if LIBRARIES[model.library][1] == "zero-shot" and not has_text:
        raise ModelError("It embeds no text, so it cannot be scored zero-shot.")

    @blaming_the_model()
    def crop(pixels: Tensor) -> Tensor:
        found = processor(
            list(pixels.cpu()), input_data_format="channels_first", return_tensors="pt"
        )
        return found["pixel_values"]

    @blaming_the_model()
    def features(pixels: Tensor) -> Tensor:
        output = network(pixel_values=pixels)
        pooled = None if missing else getattr(output, "pooler_output", None)
        return output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)

    if not has_text:
        return Encoder(crop, features, millions(network))
    towers = network.get_image_features, network.get_text_features
    images, texts = (partial(_at_unit_norm, tower) for tower in towers)
    return Encoder(crop, images, millions(network.vision_model), texts)


@blaming_the_model()
def _at_unit_norm(tower: Any, inputs: Tensor) -> Tensor:
    output = tower(inputs)
    return functional.normalize(getattr(output, "pooler_output", output))
