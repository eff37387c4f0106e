import open_clip
import pytest
import torch

from tests.support.zoo import selected_by_the_paper
from ufate.zoo import clip_models

pytestmark = pytest.mark.usefixtures("without_bfloat16")


@pytest.mark.slow
@pytest.mark.usefixtures("no_initial_values")
def test_every_clip_architecture_of_the_paper_config_builds(monkeypatch):
    from transformers import AutoConfig

    def text_tower(name, **_):
        kind = {"facebook": "m2m_100", "google": "mt5"}.get(name.split("/")[0], "xlm-roberta")
        return AutoConfig.for_model(kind, num_hidden_layers=1)

    monkeypatch.setattr(AutoConfig, "from_pretrained", text_tower)
    monkeypatch.setattr(open_clip.factory, "download_pretrained", lambda *_, **__: "weights")
    monkeypatch.setattr(open_clip.factory, "load_checkpoint", lambda *_, **__: None)
    kinds = {}
    for model in selected_by_the_paper("open_clip"):
        architecture, tag = model.name.split("/")
        kinds[architecture, open_clip.get_pretrained_cfg(architecture, tag).get("quick_gelu")] = (
            model
        )
    for model in kinds.values():
        with torch.device("meta"):
            built = clip_models.load(model, torch.device("meta"))
        assert built.parameters == model.parameters, model.name
