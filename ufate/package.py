"""The package's version, where its files and the workflow's are, and what is installed."""

from importlib.util import find_spec
from pathlib import Path

__version__ = "0.4.0"

PACKAGE = Path(__file__).parent
# The workflow's files are at the root of a clone, or inside the installed package.
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent


def require(module: str, needer: str) -> None:
    """For what the slim install lacks."""
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f"{needer} needs {module}, which ufate-slim leaves out. Install the full package: "
            "`pip install .` in a clone of ufate.",
            name=module,
        )
