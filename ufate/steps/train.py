"""A task → one trained model, and its representation of every row."""

from pathlib import Path

from ufate import storage
from ufate.data.task import Task
from ufate.device import hardware, job_device
from ufate.methods import runs
from ufate.methods.checkpoint import Checkpoint
from ufate.methods.inputs import Inputs
from ufate.steps.command import OptionalFile, Settings, run


def train(
    task_file: Path,
    model_file: Path,
    representation_file: Path,
    settings: Settings,
    source: OptionalFile = None,
    device: str = "auto",
) -> None:
    """`source` holds an image task's pixels, or the features that the method starts from."""
    where, task, hashed = job_device(device), Task.load(task_file), [task_file]
    if source is None:
        inputs = Inputs.of_table(task, settings["protocol"], settings["extractor"])
    elif settings["inputs"] == "images":
        inputs = Inputs.of_images(task, source, settings["extractor"])  # the task holds their hash
    else:
        inputs = Inputs.of_features(storage.read_arrays(source)[0]["z"])
        hashed.append(source)
    header = storage.provenance(settings, hashed) | hardware(where)
    checkpoint = Checkpoint(model_file.with_name("checkpoint.safetensors"), header)
    model, z, labels = runs.fit(task, inputs, settings, where, checkpoint)
    weights = {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}
    storage.write_arrays(model_file, weights, header | {"run": labels} | inputs.header)
    storage.write_arrays(representation_file, {"z": z}, header | {"run": labels})
    checkpoint.path.unlink(missing_ok=True)


if __name__ == "__main__":
    run(train)
