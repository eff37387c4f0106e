import errno
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
import torch
import yaml
from scipy.stats import pearsonr
from shapes import picture
from torch.multiprocessing.reductions import StorageWeakRef

from ufate.data.archive import BrokenImageError, write_archive
from ufate.pipeline.config import defaults
from ufate.pipeline.plan import Plan
from ufate.pipeline.zoo_plan import ZooPlan
from ufate.report.figure import drawing
from ufate.report.zoo_figure import draw_zoo
from ufate.zoo import catalogue, lanes
from ufate.zoo.catalogue import corpus_of
from ufate.zoo.encoder import Encoder, embed_images
from ufate.zoo.failures import ModelError, blaming_the_model
from ufate.zoo.leaderboard import summary

LISTS, CPU = Path(__file__).parents[1] / "config", torch.device("cpu")


def selected(**settings):
    return catalogue.select(defaults()["zoo"] | settings, LISTS)


def test_models_are_selected_by_name_pattern_and_size():
    (one,) = selected(models=["resnet18.a1_in1k", "timm/resnet18.a1_in1k"])
    assert (one.family, one.corpus, one.parameters) == ("resnet", "ImageNet-1k", 11.18)
    small = selected(models=[{"match": "resnet*.a1_in1k", "max_parameters": 22}], exclude=["*18*"])
    assert [model.name for model in small] == ["resnet34.a1_in1k"]
    assert selected(models=["ViT-B-32/openai"])[0].library == "open_clip"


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


def grey_levels(tmp_path, network, last=None, batch_size=16):
    images = [(f"{row}.jpg", picture(row)) for row in range(20)] + [last] * bool(last)
    write_archive(iter(images), tmp_path / "images")
    encoder = Encoder(lambda image: image, network and (lambda batch: network(batch.float())), 0)
    with blaming_the_model():
        return embed_images(encoder, tmp_path / "images", CPU, batch_size)


def test_the_batch_is_halved_when_memory_runs_out(tmp_path):
    sizes = []

    def network(batch, most=5):
        sizes.append(len(batch))
        if len(batch) > most:
            raise torch.OutOfMemoryError
        return batch.mean(dim=(2, 3))

    np.testing.assert_allclose(grey_levels(tmp_path, network)[:, 0], 2 * np.arange(20), atol=0.6)
    assert sizes == [16, 8, 4, 4, 4, 4, 4]
    with pytest.raises(ModelError, match="One image does not fit"):
        grey_levels(tmp_path, lambda batch: network(batch, most=0))


def test_no_more_than_the_features_is_kept_of_a_batch(tmp_path):
    storages = []

    def class_token(batch):
        tokens = batch.flatten(2).mT.clone()
        storages.append(StorageWeakRef(tokens.untyped_storage()))
        assert all(storage.expired() for storage in storages[:-2])
        return tokens[:, 0]

    assert grey_levels(tmp_path, class_token, batch_size=4).shape == (20, 3)


def test_only_a_models_own_faults_are_blamed_on_it(tmp_path):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(ModelError, match="not finite"):
        grey_levels(tmp_path, lambda batch: batch.mean(dim=(2, 3)) / 0)
    with pytest.raises(ModelError, match="AssertionError: Input height"):
        grey_levels(tmp_path, timm.create_model("test_vit"))
    with pytest.raises(BrokenImageError, match=r"bad\.jpg"):
        grey_levels(tmp_path, lambda batch: batch.mean(dim=(2, 3)), last=("bad.jpg", b"?"))
    with pytest.raises(OSError, match="No space"):
        grey_levels(tmp_path, full_disk)
    with pytest.raises(TypeError, match="not callable"):  # raised in our own code
        grey_levels(tmp_path, None)


def test_each_lane_is_one_line_of_models_and_the_one_tried_last_ends_its_own(tmp_path):
    zoo = defaults()["zoo"] | {"models": ["resnet1*"], "max_on_disk": 3}
    tasks = {"census": {"dataset": "celeba"}}
    plan = ZooPlan(Plan(defaults() | {"results": tmp_path, "task_settings": tasks, "zoo": zoo}))
    killed, *others, on_disk = plan.models
    (plan.folder / killed).mkdir(parents=True)
    (plan.folder / killed / "embed-images.log").touch()
    earlier, later = zip(*plan.turns(plan.models, [killed, *others]), strict=True)
    assert len(set(earlier)) == len(set(later)) == len(plan.models) - 3
    lane = [[Path(plan.weights(slug)).parent for slug in side] for side in (earlier, later)]
    assert lane[0] == lane[1]
    assert killed not in earlier
    assert on_disk not in later


def test_a_lower_cap_clears_the_lanes_beyond_it(tmp_path):
    for folder in ("0/old", "0/wanted", "1/other", "2/beyond"):
        (tmp_path / folder).mkdir(parents=True)
    lanes.make_room(tmp_path / "0/wanted", lanes=2)
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["other", "wanted"]


def test_the_summary_gives_each_corpus_its_correlation(made_up):
    board = made_up.tables["leaderboard"].query("notion == 'eo' and scoring == 'probe'")
    found = summary(made_up.tables["leaderboard"]).set_index(["scoring", "by", "name", "notion"])
    own = board[board["corpus"] == "ImageNet-21k"]
    row = found.loc["probe", "corpus", "ImageNet-21k", "eo"]
    assert row["models"] == len(own)
    assert row["correlation"] == pytest.approx(pearsonr(own["accuracy"], own["unfairness"])[0])
    assert found.loc[("probe", "all", "all", "eo"), "accuracy"] == pytest.approx(
        board["accuracy"].mean()
    )


def test_figure_4_shows_a_thousand_made_up_models_and_says_how_many_are_missing(made_up, tmp_path):
    failures = pd.DataFrame({"scoring": ["probe"] * 7})
    study = made_up.with_tables(
        {"failures": failures, "zoo_curves": pd.DataFrame(columns=["model", "notion"])}
    )
    with drawing([tmp_path / "figure4.png"], dpi=130) as figure:
        draw_zoo(figure, {"made up": study}, kinds_apart=True)
    *rows, below = figure.subfigs
    assert rows[0].get_suptitle().endswith("150 zero-shot")
    assert rows[1].get_suptitle().endswith("850 with a logistic probe; 7 missing")
    for row, models in zip(rows, (150, 850), strict=True):
        for ax in row.axes:
            layers = [line.get_xydata() for line in ax.lines if line.get_marker() != "None"]
            assert sorted(map(len, layers), reverse=True) == list(map(len, layers))  # rare on top
            marks = ax.transLimits.transform(np.concatenate(layers))
            assert len(marks) == models
            assert ((marks >= 0) & (marks <= 1)).all()
    legend = below.legends[0].get_window_extent()
    assert legend.width < figure.bbox.width
    assert all(legend.y1 <= ax.get_tightbbox().y0 for ax in rows[1].axes)
