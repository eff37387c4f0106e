"""What every step shares."""

import json
import logging
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

# The kinds of a step's arguments. Each that is not a file is one of its rule's params.
Text = Annotated[str, typer.Option()]
Int = Annotated[int, typer.Option()]
Float = Annotated[float, typer.Option()]
# A mapping, a list, a boolean or null. Without a default, Typer would take null for no value.
Json = Annotated[Any, typer.Option(parser=json.loads, default_factory=lambda: None)]
File = Annotated[Path, typer.Option()]
OptionalFile = Annotated[Path | None, typer.Argument()]
Files = Annotated[list[Path], typer.Argument(default_factory=list)]

log = logging.getLogger("ufate")


def run(step: Callable[..., None], arguments: list[str]) -> int:
    """Returns the exit status."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    app = typer.Typer(add_completion=False)
    app.command()(step)
    try:
        typer.main.get_command(app).main(arguments, standalone_mode=False)
    except (ValueError, FloatingPointError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    # Snakemake's benchmark file cannot see that of a forked job.
    log.info("%.1f s of processor time", time.process_time())
    return 0
