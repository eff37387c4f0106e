import pytest
import yaml

from tests.support.projects import ROOT
from ufate.pipeline.config import defaults
from ufate.zoo import catalogue
from ufate.zoo.catalogue import corpus_of

LISTS = ROOT / "config"


def selected(**settings):
    return catalogue.select(defaults()["zoo"] | settings, LISTS)


def test_models_are_selected_by_name_pattern_and_size():
    (one,) = selected(models=["resnet18.a1_in1k", "timm/resnet18.a1_in1k"])
    assert (one.family, one.corpus, one.parameters) == ("resnet", "ImageNet-1k", 11.18)
    small = selected(models=[{"match": "resnet*.a1_in1k", "max_parameters": 22}], exclude=["*18*"])
    assert [model.name for model in small] == ["resnet34.a1_in1k"]
    assert selected(models=["ViT-B-32/openai"])[0].library == "open_clip"
    names = ["facebook/dinov2-small", "openai/clip-vit-base-patch32", "transformers/any/name"]
    libraries = [model.library for model in selected(models=names)]
    assert libraries == ["transformers", "transformers", "transformers_clip"]


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("resnet18.a1_in1", "resnet18.a1_in1k"),
        ("ViT-B-32/opneai", "ViT-B-32/openai"),
        ("facebook/dinov2-smal", "facebook/dinov2-small"),
    ],
)
def test_an_unknown_name_is_refused_with_the_nearest(name, nearest):
    with pytest.raises(ValueError, match=f"Did you mean '{nearest}'"):
        selected(models=[name])


def test_the_paper_config_selects_as_many_models_as_the_paper():
    models = selected(**yaml.safe_load((LISTS / "paper.yaml").read_bytes())["zoo"])
    libraries = [model.library for model in models if model.family != catalogue.UNKNOWN]
    assert libraries.count("timm") > 900
    assert libraries.count("open_clip") > 100


def test_the_frozen_lists_hold_each_set_of_weights_once():
    models = catalogue.frozen(LISTS)
    names = {model.name for model in models}
    assert len({model.slug.lower() for model in models}) == len(models)
    assert sum(model.library == "open_clip" for model in models) > 100
    assert "vit_base_patch32_clip_quickgelu_224.openai" in names
    assert not {"vit_base_patch32_clip_224.openai", "ViT-B-32-quickgelu/openai"} & names
    assert not any(name.startswith("test_") or "_enc." in name for name in names)


@pytest.mark.parametrize(
    ("tag", "corpus"),
    [
        ("a1_in1k", "ImageNet-1k"),
        ("fb_in22k_ft_in1k", "ImageNet-21k"),
        ("laion2b_ft_in12k_in1k", "LAION"),
        ("fb_swsl_ig1b_ft_in1k", "Instagram"),
        ("commonpool_m_laion_s128m_b4k", "CommonPool"),
        ("mae", "unknown"),
    ],
)
def test_the_corpus_is_the_largest_that_the_tag_names(tag, corpus):
    assert corpus_of(tag) == corpus
