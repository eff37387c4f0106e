"""A pretrained model's name → its weights, in the hub cache that HF_HUB_CACHE names."""

import os
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from ufate import storage
from ufate.steps.command import Settings, log, run
from ufate.zoo import LIBRARIES, lanes
from ufate.zoo.catalogue import Model
from ufate.zoo.failures import ModelError, blaming_the_model


def zoo(outcome: Path, settings: Settings, cap: int = 1) -> None:
    """A model that cannot be fetched is an outcome like any other."""
    model, weights, failure = Model(**settings["model"]), Path(os.environ["HF_HUB_CACHE"]), None
    if not model.path:
        # One model's fetches for several datasets share its folder.
        with FileLock(weights.parents[1] / f".lock-{weights.parent.name}"):
            lanes.make_room(weights, cap)
            failure = _fetch(model)
    storage.write_header(outcome, {"failure": failure})


def backbone(outcome: Path, name: str) -> None:
    if failure := _fetch(Model("timm", name)):
        raise ValueError(f"Could not fetch the backbone {name!r}. {failure}")
    storage.write_header(outcome, {"backbone": name})


def _fetch(model: Model) -> str | None:
    library = import_module(LIBRARIES[model.library][0])
    try:
        with blaming_the_model():
            library.fetch(model)
    except ModelError as error:
        log.warning("%s: %s", model.full_name, error)
        return str(error)
    return None


if __name__ == "__main__":
    run(zoo, backbone)
