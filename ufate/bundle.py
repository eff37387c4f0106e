"""Where the workflow's files are: at the root of a clone, or inside the installed package."""

from pathlib import Path

PACKAGE = Path(__file__).parent
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent
