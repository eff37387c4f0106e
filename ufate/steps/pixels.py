"""An archive of images → their pixels at one size."""

from pathlib import Path

from ufate.data.archive import write_pixels
from ufate.steps.command import Settings, run


def pixels(archive_file: Path, out: Path, settings: Settings) -> None:
    write_pixels(archive_file, settings["size"], out)


if __name__ == "__main__":
    run(pixels)
