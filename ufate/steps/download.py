"""A dataset's name → a folder of its files, checked."""

from importlib import import_module
from pathlib import Path

from ufate.data import DATASETS
from ufate.steps.command import Settings, run


def download(out: Path, settings: Settings, mirror: str = "") -> None:
    # It outlasts a failure, so that the next try keeps the files that are already whole.
    partial = out.with_name(f".partial-{out.name}")
    loader = import_module(DATASETS[settings["dataset"]][0])
    loader.download(partial, mirror or None, **settings["options"])
    partial.replace(out)


if __name__ == "__main__":
    run(download)
