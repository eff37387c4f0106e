"""The steps that train a network."""

import torch._dynamo  # noqa: F401  torch's optimisers need it, and here the fork server preloads it

from ufate import storage
from ufate.inputs.target import Classes
from ufate.inputs.task import Task
from ufate.methods import runs
from ufate.methods.checkpoint import Checkpoint
from ufate.methods.cross_entropy import cross_fitted_log_odds
from ufate.methods.device import hardware, job_device
from ufate.methods.runs import Inputs
from ufate.methods.training import Schedule
from ufate.pipeline.command import File, Float, Int, Json, OptionalFile, Text


def train(
    task: File,
    model: File,
    representation: File,
    method: Text,
    notion: Text,
    lam: Float,
    seed: Int,
    method_class: Text,
    options: Json,
    inputs: Text,
    extractor: Json,
    training: Json,
    protocol: Text,
    sensitive_kernel: Text,
    by_head: Json,
    code: Text,
    source: OptionalFile = None,
    device: str = "auto",
) -> None:
    """`source` holds an image task's pixels or embeddings, or the reference's features."""
    settings = {
        "method": method,
        "notion": notion,
        "lam": lam,
        "seed": seed,
        "protocol": protocol,
        "class": method_class,
        "options": options,
        "sensitive_kernel": sensitive_kernel,
        "inputs": inputs,
        "extractor": extractor,
        "training": training,
        "code": code,
    }
    torch_device = job_device(device)
    prepared = Task.load(task)
    run_inputs = Inputs.of_run(prepared, settings, source)
    hashed_files = [task]
    if inputs == "images":  # the task already holds the images' hash
        settings |= run_inputs.header
    elif source:
        hashed_files.append(source)
    header = storage.provenance(settings, hashed_files) | hardware(torch_device)

    checkpoint = Checkpoint(model.with_name("checkpoint.safetensors"), header)
    trained, z, labels = runs.fit(prepared, run_inputs, settings, torch_device, checkpoint)

    run_header = header | {"run": labels}
    weights = {name: tensor.cpu().numpy() for name, tensor in trained.state_dict().items()}
    storage.write_arrays(model, weights, run_header | run_inputs.header)
    arrays = {"z": z}
    if by_head:
        arrays["decided"] = runs.decided_by_head(trained, z[prepared.fitting_rows(protocol)], z)
    storage.write_arrays(representation, arrays, run_header)
    checkpoint.path.unlink(missing_ok=True)


def out_of_fold_logits(
    task: File,
    pixels: File,
    out: File,
    extractor: Json,
    training: Json,
    folds: Int,
    seed: Int,
    code: Text,
    device: str = "auto",
) -> None:
    """An image task → the features of its posterior, each row's from a network new to it."""
    torch_device = job_device(device)
    prepared = Task.load(task)
    if not isinstance(prepared.target, Classes):
        raise ValueError(
            f"The target {prepared.spec.target!r} is a quantity, and the network that learns from "
            "pixels predicts classes. Give the task a frozen backbone."
        )
    inputs = Inputs.of_images(prepared, pixels, extractor)
    settings = {
        "extractor": extractor,
        "training": training,
        "image_folds": folds,
        "seed": seed,
        **inputs.header,
        "code": code,
    }
    header = storage.provenance(settings, [task]) | hardware(torch_device)
    checkpoints = [
        Checkpoint(out.with_name(f"checkpoint-{fold}.safetensors"), header) for fold in range(folds)
    ]
    schedule = Schedule(**training)
    log_odds = cross_fitted_log_odds(prepared, inputs, schedule, seed, torch_device, checkpoints)
    storage.write_arrays(out, {"evidence": log_odds}, header)
    for checkpoint in checkpoints:
        checkpoint.path.unlink()
