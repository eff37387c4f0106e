"""The app that holds the commands, its handling of errors, and `ufate run`."""

import gc
import io
import logging
import os
import sys
from pathlib import Path

import typer

from ufate.cli.audit import audit
from ufate.cli.export import export
from ufate.cli.predict import predict
from ufate.cli.tradeoff import tradeoff
from ufate.package import ROOT, require
from ufate.runtime import showing_progress

BAD_INPUT = 2  # an exit status

app = typer.Typer(
    help="How much accuracy must fairness cost, and how far is a model from that limit?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (tradeoff, audit, export, predict):
    app.command()(command)


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    add_help_option=False,
)
def run(context: typer.Context) -> None:
    """Run the bundled workflow in this folder. It takes Snakemake's targets and options."""
    require("snakemake", "`ufate run`")
    # A name such as config/paper.yaml means the bundled one, unless this folder has it.
    arguments = [
        str(ROOT / name) if _is_bundled(name) and not Path(name).exists() else name
        for name in context.args
    ]
    os.environ["PYTHONSAFEPATH"] = "1"  # a folder named ufate in here must not pass for the package
    snakefile = ["--snakefile", str(ROOT / "Snakefile")]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments, *snakefile])


def _is_bundled(name: str) -> bool:
    return name.startswith("config/") and (ROOT / name).exists()


def main() -> None:
    gc.freeze()  # or each garbage collection would scan all that was imported
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that is not UTF-8
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ufate").setLevel(logging.INFO)
    logging.getLogger("ufate.methods").setLevel(logging.WARNING)  # the epochs of every run
    try:
        with showing_progress():
            app()
    except (ValueError, FloatingPointError, OSError, MemoryError, ModuleNotFoundError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        # An uncaught exception exits with 1, which here means that a model is over the limit.
        print(f"Unexpected error: {error!r}. PYTHONDEVMODE=1 shows where.", file=sys.stderr)
        sys.exit(BAD_INPUT)
