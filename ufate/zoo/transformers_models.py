"""transformers' image models, and those like CLIP that embed text too."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import torch
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import FileMetadataError
from torch import Tensor
from torch.nn import functional
from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoTokenizer

from ufate.zoo.catalogue import LIBRARIES, Model
from ufate.zoo.encoder import Encoder, millions
from ufate.zoo.failures import ModelError, blaming_the_model

FILES = ("config.json", "preprocessor_config.json", "tokenizer_config.json", "model.safetensors")
Result = TypeVar("Result")


def fetch(model: Model) -> None:
    """Into the hub's cache, from where `load` needs no network."""
    _from_the_hub(model, partial(load, model, torch.device("cpu")))


def tokens(model: Model, prompts: list[str]) -> list[list[list[int]]]:
    return _from_the_hub(model, partial(_tokens, model, prompts))


def _from_the_hub(model: Model, download: Callable[[], Result]) -> Result:
    """transformers reports an outage as a missing file, so a failure is checked with the hub."""
    try:
        return download()
    except ModelError:
        if model.path:
            raise
    for name in FILES:
        with suppress(ModelError), blaming_the_model():
            if get_hf_file_metadata(hf_hub_url(model.name, name)).commit_hash is None:
                raise FileMetadataError(f"Something other than the hub answered for {name}.")
    return download()  # an outage may have ended since


def _tokens(model: Model, prompts: list[str]) -> list[list[list[int]]]:
    """Each prompt's tokens and attention mask, padded to the full length as in training."""
    name = model.path or model.name
    with blaming_the_model():
        tokenizer = AutoTokenizer.from_pretrained(name)
        config = AutoConfig.from_pretrained(name)
        # A tokenizer may not know the length, and then pads nothing.
        length = min(tokenizer.model_max_length, config.text_config.max_position_embeddings)
        encoded = tokenizer(
            prompts,
            padding="max_length",
            max_length=length,
            truncation=True,
            return_attention_mask=True,
        )
    masks = encoded["attention_mask"]
    if config.model_type.startswith("siglip"):  # it reads the padding too, and pools the last token
        masks = [[1] * length for _ in prompts]
    return [list(pair) for pair in zip(encoded["input_ids"], masks, strict=True)]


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
    if hasattr(network.config, "mask_ratio"):  # ViT-MAE hides patches even when it is not training
        network.config.mask_ratio = 0.0
    weights = [value for key, value in network.state_dict().items() if key not in missing]
    has_class_token = any("cls_token" in key for key in network.state_dict())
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
        if pooled is not None:
            return pooled.flatten(1)
        states = output.last_hidden_state
        if states.ndim == 4:  # [image, channel, height, width]
            return states.mean(dim=(2, 3))
        return states[:, 0] if has_class_token else states.mean(dim=1)

    def texts(tokens: Tensor) -> Tensor:
        ids, mask = tokens.unbind(dim=1)
        return _at_unit_norm(partial(network.get_text_features, attention_mask=mask), ids)

    if not has_text:
        return Encoder(crop=crop, images=features, parameters=millions(network), weights=weights)
    return Encoder(
        crop=crop,
        images=partial(_at_unit_norm, network.get_image_features),
        parameters=millions(network.vision_model),
        texts=texts,
        weights=weights,
    )


@blaming_the_model()
def _at_unit_norm(tower: Any, inputs: Tensor) -> Tensor:
    output = tower(inputs)
    return functional.normalize(getattr(output, "pooler_output", output))
