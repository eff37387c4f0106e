"""Where the package and the workflow's files are."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# The workflow's files are at the root of a clone, or inside the installed package.
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent
