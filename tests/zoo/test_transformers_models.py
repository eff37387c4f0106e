import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tests.support.shapes import pictures
from tests.support.zoo import ZOO, embedded
from ufate.data import archive
from ufate.zoo import transformers_models
from ufate.zoo.catalogue import Model
from ufate.zoo.encoder import embed_images
from ufate.zoo.failures import ModelError

pytestmark = pytest.mark.slow
CPU = torch.device("cpu")
IMAGES = pictures(6, seed=0)[0]
TOWER = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
VISION = TOWER | {"image_size": 16, "patch_size": 8}
SIDES = {"height": 16, "width": 16}


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return parts


def features(encoder, folder):
    for row, image in enumerate(IMAGES):
        image.save(folder / f"{row}.png")
    files = ((f"{row}.png", (folder / f"{row}.png").read_bytes()) for row in range(len(IMAGES)))
    archive.write_archive(files, folder / "images")
    return embed_images(encoder, folder / "images", CPU, 4)


@pytest.mark.usefixtures("without_bfloat16")
@torch.no_grad()
def test_a_classifiers_features_are_those_under_its_head_and_not_a_random_poolers(tmp_path):
    network = transformers.ViTForImageClassification(transformers.ViTConfig(**VISION)).eval()
    _, processor = saved(tmp_path, network, transformers.ViTImageProcessor(size=SIDES))
    encoder = transformers_models.load(Model("transformers", "vit", path=str(tmp_path)), CPU)
    logits = network.classifier(torch.from_numpy(features(encoder, tmp_path)))
    np.testing.assert_allclose(
        logits, network(**processor(IMAGES, return_tensors="pt")).logits, atol=1e-5
    )
    with pytest.raises(ModelError, match="embeds no text"):
        transformers_models.load(Model("transformers_clip", "vit", path=str(tmp_path)), CPU)


@pytest.mark.usefixtures("without_bfloat16")
@torch.no_grad()
def test_clip_gives_the_librarys_own_cosines(tmp_path):
    words = {word: index for index, word in enumerate(["?", "a", "red", "blue", "shape", "end"])}
    text = TOWER | {"vocab_size": 6, "max_position_embeddings": 8, "eos_token_id": 5}
    network = transformers.CLIPModel(
        transformers.CLIPConfig(text_config=text, vision_config=VISION)
    )
    plain = Tokenizer(models.WordLevel(words, "?"))
    plain.pre_tokenizer = pre_tokenizers.Whitespace()
    plain.post_processor = processors.TemplateProcessing("$A end", special_tokens=[("end", 5)])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=plain, pad_token="end", model_max_length=8
    )
    processor = transformers.CLIPImageProcessor(size={"shortest_edge": 20}, crop_size=SIDES)
    saved(tmp_path, network.eval(), tokenizer, processor)
    model, prompts = Model("transformers_clip", "clip", path=str(tmp_path)), ["a red shape", "blue"]
    encoder = transformers_models.load(model, CPU)
    texts = encoder.texts(torch.tensor(transformers_models.tokens(model, prompts))).numpy()
    tokens = tokenizer(prompts, padding=True, return_tensors="pt", return_token_type_ids=False)
    expected = network(**tokens, **processor(IMAGES, return_tensors="pt")).logits_per_image
    found = features(encoder, tmp_path) @ texts.T
    np.testing.assert_allclose(found, expected / network.logit_scale.exp(), atol=1e-5)


@torch.no_grad()
def test_siglip_tells_gender_zero_shot(outside_data, tmp_path):
    found = embedded("google/siglip-base-patch16-224", 10, outside_data, tmp_path)
    library, model, encoder, x, male = found
    prompts = [ZOO["prompts"]["gender"][label] for label in ("Female", "Male")]
    texts = encoder.texts(torch.tensor(library.tokens(model, prompts))).numpy()
    assert 0 < male.sum() < 10
    assert np.sum((x @ texts.T).argmax(axis=1) == male) >= 9


@pytest.mark.usefixtures("without_bfloat16")
@pytest.mark.parametrize("kind", ["ViTMAE", "IJepa"])
@torch.no_grad()
def test_the_features_are_of_the_whole_image(kind, tmp_path):
    config = getattr(transformers, f"{kind}Config")(**VISION, initializer_range=0.5)
    network = getattr(transformers, f"{kind}Model")(config).eval()
    _, processor = saved(tmp_path, network, transformers.ViTImageProcessor(size=SIDES))
    encoder = transformers_models.load(Model("transformers", kind, path=str(tmp_path)), CPU)
    encoder.check_repeatable(CPU)
    network.config.mask_ratio = 0.0
    states = network(**processor(IMAGES, return_tensors="pt")).last_hidden_state
    expected = states[:, 0] if kind == "ViTMAE" else states.mean(dim=1)  # I-JEPA has no class token
    np.testing.assert_allclose(features(encoder, tmp_path), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["Siglip", "ChineseCLIP"])
@torch.no_grad()
def test_a_prompt_is_padded_and_masked_as_its_model_was_trained(kind, tmp_path):
    """The tokenizer does not know the model's length."""
    text = TOWER | {"vocab_size": 5, "max_position_embeddings": 8, "pad_token_id": 0}
    text |= {"bos_token_id": 1, "eos_token_id": 1, "initializer_range": 0.5}
    config = getattr(transformers, f"{kind}Config")(text_config=text, vision_config=VISION)
    network = getattr(transformers, f"{kind}Model")(config).eval()
    plain = Tokenizer(models.WordLevel({"?": 0, "a": 1, "red": 2, "blue": 3, "shape": 4}, "?"))
    plain.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=plain, pad_token="?")
    saved(tmp_path, network, tokenizer, transformers.ViTImageProcessor(size=SIDES))
    model = Model("transformers_clip", kind, path=str(tmp_path))
    tokens = torch.tensor(transformers_models.tokens(model, ["a red shape", "blue"]))
    found = transformers_models.load(model, CPU).texts(tokens)[1]
    # SigLIP reads its padding, and a model like BERT must not.
    ids = torch.tensor([[3, 0, 0, 0, 0, 0, 0, 0] if kind == "Siglip" else [3]])
    expected = network.get_text_features(ids).pooler_output[0]
    np.testing.assert_allclose(found, expected / expected.norm(), atol=1e-5)
