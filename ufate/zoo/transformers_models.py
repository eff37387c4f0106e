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
        network, loading_info = AutoModel.from_pretrained(name, output_loading_info=True)
    # transformers fills in missing weights at random. A classifier's checkpoint lacks the pooler,
    # which we then do without.
    missing = sorted(loading_info["missing_keys"])
    untrained = [key for key in missing if not key.startswith("pooler.")]
    if untrained:
        raise ModelError(f"Its checkpoint lacks weights, such as {untrained[0]}.")
    network = network.eval().float().to(device)
    has_text = hasattr(network, "get_text_features")
    if LIBRARIES[model.library].scoring == "zero-shot" and not has_text:
        raise ModelError("It embeds no text, so it cannot be scored zero-shot.")

    @blaming_the_model()
    def crop(pixels: Tensor) -> Tensor:
        processed = processor(
            list(pixels.cpu()), input_data_format="channels_first", return_tensors="pt"
        )
        return processed["pixel_values"]

    @blaming_the_model()
    def features(pixels: Tensor) -> Tensor:
        output = network(pixel_values=pixels)
        pooled = None if missing else getattr(output, "pooler_output", None)
        if pooled is None:
            return output.last_hidden_state[:, 0]  # the class token
        return pooled.flatten(1)

    if not has_text:
        return Encoder(crop=crop, images=features, parameters=millions(network))
    return Encoder(
        crop=crop,
        images=partial(_at_unit_norm, network.get_image_features),
        parameters=millions(network.vision_model),
        texts=partial(_at_unit_norm, network.get_text_features),
    )


@blaming_the_model()
def _at_unit_norm(tower: Any, inputs: Tensor) -> Tensor:
    output = tower(inputs)
    return functional.normalize(getattr(output, "pooler_output", output))
