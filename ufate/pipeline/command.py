"""What every step shares."""

import json
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

Settings = Annotated[dict[str, Any], typer.Option(parser=json.loads, help="A JSON object.")]
File = Annotated[Path, typer.Option()]
OptionalFile = Annotated[Path | None, typer.Argument()]
Files = Annotated[list[Path], typer.Argument(default_factory=list)]

log = logging.getLogger("ufate")


def run(*steps: Callable[..., None]) -> None:
    """The first argument names one of the steps."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    for step in steps:
        app.command(step.__name__)(step)
    try:
        app()
    except (ValueError, FloatingPointError, OSError) as error:
        sys.exit(f"Error: {error}")
