"""What can be known of the CUDA path without a card."""

import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch._subclasses import FakeTensor, FakeTensorMode

from tests.support.notes import may_leak
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.task import IMAGE_COLUMN
from ufate.methods import runs
from ufate.methods.device import choose_device, job_device
from ufate.methods.penalised import Penalised
from ufate.methods.registry import METHODS
from ufate.methods.runs import Inputs
from ufate.pipeline.config import defaults
from ufate.pipeline.plan import Plan, RunName
from ufate.pipeline.steps import check_device as trial
from ufate.zoo import timm_models
from ufate.zoo.catalogue import Model
from ufate.zoo.encoder import Encoder, embed_images

CPU, CUDA = torch.device("cpu"), torch.device("cuda:0")
fake_cuda = pytest.mark.skipif(
    not torch.version.cuda or torch.__version__ < "2.14",
    reason="faking a card without a driver takes a recent torch that is built for CUDA",
)
# A job on a pretend machine with two cards: it says which it took, and holds it until told.
JOB = """
import sys, torch
from ufate.methods.device import job_device
torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 2
torch.cuda.current_device = lambda: 0
torch.cuda.set_device = lambda card: print(card, flush=True)
job_device("cuda")
sys.stdin.read()
"""


@pytest.mark.slow
def test_jobs_side_by_side_spread_over_the_cards_and_a_killed_one_frees_its_own(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    jobs = []

    def next_card():
        pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
        jobs.append(subprocess.Popen([sys.executable, "-c", JOB], **pipes))
        return int(jobs[-1].stdout.readline())

    try:
        assert [next_card() for _ in range(3)] == [0, 1, 0]
        jobs[0].kill()
        jobs[0].wait()
        assert next_card() == 0
    finally:
        for job in jobs:
            job.communicate()


@pytest.mark.parametrize("chosen_by", ["the job", "the user"])
def test_the_thread_that_reads_ahead_uses_the_same_card(tmp_path, monkeypatch, chosen_by):
    current = threading.local()  # as in CUDA, each thread starts on card 0
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: getattr(current, "card", 0))
    monkeypatch.setattr(torch.cuda, "set_device", lambda card: setattr(current, "card", card))
    monkeypatch.setattr("ufate.methods.device._lock_a_card", lambda _: (1, None))
    monkeypatch.setenv("UFATE_CPU_ANNOUNCED", "1")
    if chosen_by == "the job":
        device = job_device("cuda")
    else:
        torch.cuda.set_device(1)
        device = choose_device("cuda")
    cards_by_thread = {}

    def move(tensor, device):
        card = torch.cuda.current_device() if device.index is None else device.index
        cards_by_thread[threading.get_ident()] = card
        return tensor

    monkeypatch.setattr(torch.Tensor, "to", move)
    np.save(tmp_path / "pixels.npy", np.zeros((4, 2, 2, 3), np.uint8))
    encoder = Encoder(lambda pixels: pixels, lambda pixels: pixels.flatten(1), parameters=0)
    embed_images(encoder, tmp_path / "pixels.npy", device, batch_size=2)
    assert list(cards_by_thread.values()) == [1, 1]


@fake_cuda
@pytest.mark.parametrize(
    ("method", "images"), [*((m, False) for m in METHODS), ("ufate-dst", True)]
)
@may_leak
def test_a_forward_step_mixes_no_devices(method, images, tmp_path, monkeypatch):
    """Fake tensors have no values and no backward pass, so neither solves nor updates can run."""
    places, config = np.arange(64), defaults()
    task = task_of_arrays(
        pd.DataFrame({IMAGE_COLUMN: places % 60, "a": ["b", "c"] * 32}),
        places % 2,
        places % 3,
        test_rows=0,
    )
    inputs = Inputs.of_table(task, "held-out", config["extractor"])
    if images:
        np.save(tmp_path / "pixels.npy", trial._made_up_images(task, 16))
        small = config["image_extractor"] | {"backbone": "test_resnet", "pretrained": False}
        inputs = Inputs.of_images(task, tmp_path / "pixels.npy", small)
    settings = Plan(config).training("census", RunName(method, "eoo", 0.5, 0))
    model = runs.build(task, inputs, settings, CPU)
    monkeypatch.setattr("ufate.methods.arl.take_step", lambda *_: None)
    monkeypatch.setattr(Penalised, "strata", lambda *_: [(0, slice(None))])
    with torch.no_grad():
        model.start(inputs.rows(task, CPU))
        with FakeTensorMode(allow_non_fake_inputs=True):
            if problem := getattr(model, "problem", None):
                model.problem = replace(
                    problem, **{k: v.to(CUDA) for k, v in vars(problem).items()}
                )
            batch = inputs.rows(task, CUDA)[:32]
            assert model.to(CUDA)(batch).is_cuda
            assert method == "k-topt" or model.loss(batch).is_cuda


@fake_cuda
@torch.no_grad()
def test_embedding_mixes_no_devices(monkeypatch):
    network = timm_models.timm.create_model("test_resnet", num_classes=0)
    monkeypatch.setattr(timm_models.timm, "create_model", lambda *_, **__: network)
    monkeypatch.setattr(FakeTensor, "__bool__", lambda _: False)  # torchvision asks if a std is 0
    with FakeTensorMode(allow_non_fake_inputs=True):
        encoder = timm_models.load(Model("timm", "test_resnet"), CUDA)
        batch = torch.zeros(2, 3, 218, 178, dtype=torch.uint8, device=CUDA)
        assert encoder.images(encoder.crop(batch)).is_cuda
