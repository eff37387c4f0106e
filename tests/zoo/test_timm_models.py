import io
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch

from tests.support.zoo import embedded, selected_by_the_paper
from ufate.zoo import timm_models
from ufate.zoo.catalogue import Model
from ufate.zoo.scoring import by_probe

CPU = torch.device("cpu")


@pytest.mark.usefixtures("without_bfloat16")
def test_weights_with_no_hub_id_are_fetched_by_their_url_and_load_without_it(
    server, tmp_path, monkeypatch
):
    original, name = timm.create_model("test_resnet"), "test_resnet.r160_in1k"
    torch.save(original.state_dict(), file := io.BytesIO())
    server.files["/old.pth"] = file.getvalue()
    config = replace(timm.get_pretrained_cfg(name), hf_hub_id=None, url=f"{server.url}/old.pth")
    monkeypatch.setitem(timm.models._registry._model_pretrained_cfgs, name, config)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    timm_models.fetch(Model("timm", name))
    del server.files["/old.pth"]
    found = timm_models.load(Model("timm", name), CPU).images(torch.zeros(1, 3, 32, 32))
    original.reset_classifier(0)
    mean, std = (torch.tensor(each).view(1, 3, 1, 1) for each in (config.mean, config.std))
    torch.testing.assert_close(found, original.eval()((torch.zeros(1, 3, 32, 32) - mean) / std))


@pytest.mark.usefixtures("without_bfloat16")
@pytest.mark.slow
@pytest.mark.usefixtures("no_initial_values")
def test_every_timm_model_of_the_paper_config_has_weights_and_every_family_builds():
    models = selected_by_the_paper("timm")
    assert all(timm.get_pretrained_cfg(model.name).has_weights for model in models)
    for model in {model.family: model for model in models}.values():
        with torch.device("meta"):
            built = timm_models.load(model, torch.device("meta"), pretrained=False)
        assert built.parameters == model.parameters, model.name


@pytest.mark.slow
def test_a_probe_of_a_published_model_tells_gender(outside_data, tmp_path):
    *_, x, male = embedded("mobilenetv3_small_100.lamb_in1k", 700, outside_data, tmp_path)
    predicted = by_probe(x[:400], male[:400] * 1, np.arange(400) < 80, x[400:], None)
    assert np.mean(predicted == male[400:]) > 0.6
