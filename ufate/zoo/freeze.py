"""Write the model lists from the installed libraries: python -m ufate.zoo.freeze config"""

from importlib import import_module
from pathlib import Path

import pandas as pd
import typer

from ufate import storage
from ufate.zoo.catalogue import LIBRARIES, SELF_LISTING


def freeze(folder: Path) -> None:
    for library in SELF_LISTING:
        models = pd.DataFrame(import_module(LIBRARIES[library].module).listed())
        storage.write_csv(folder / f"{library}.csv", models.drop(columns=["library", "path"]))
        print(f"{library}: {len(models):,} models")


if __name__ == "__main__":
    typer.run(freeze)
