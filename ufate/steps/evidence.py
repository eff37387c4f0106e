"""An image task → the features behind its posterior, each row's from a network new to it."""

from pathlib import Path

from ufate import storage
from ufate.data.task import Task
from ufate.device import hardware, job_device
from ufate.methods.checkpoint import Checkpoint
from ufate.methods.evidence import cross_fitted_evidence
from ufate.methods.inputs import Inputs
from ufate.methods.training import Schedule
from ufate.steps.command import Settings, run


def evidence(
    task_file: Path, pixels: Path, out: Path, settings: Settings, device: str = "auto"
) -> None:
    where, task = job_device(device), Task.load(task_file)
    header = storage.provenance(settings, [task_file]) | hardware(where)
    checkpoints = [
        Checkpoint(out.with_name(f"checkpoint-{fold}.safetensors"), header)
        for fold in range(settings["image_folds"])
    ]
    inputs = Inputs.of_images(task, pixels, settings["extractor"])
    schedule = Schedule(**settings["training"])
    found = cross_fitted_evidence(task, inputs, schedule, settings["seed"], where, checkpoints)
    storage.write_arrays(out, {"evidence": found}, header)
    for checkpoint in checkpoints:
        checkpoint.path.unlink()


if __name__ == "__main__":
    run(evidence)
