"""What every step shares."""

import json
import logging
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

Settings = Annotated[dict[str, Any], typer.Option(parser=json.loads, help="A JSON object.")]


def run(step: Callable[..., None]) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("ufate").setLevel(logging.INFO)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(step)
    try:
        app()
    except (ValueError, FloatingPointError) as error:
        sys.exit(f"Error: {error}")
