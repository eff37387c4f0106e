"""Snakemake in a fork of a process that has done its imports, which take half of a dry run."""

import atexit
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

FORKS = multiprocessing.get_context("forkserver")
# Nothing of ours, since each project has its own copy of that.
FORKS.set_forkserver_preload(
    [
        "snakemake.cli",
        "pandas",
        "pyarrow.parquet",
        "duckdb",
        "jsonschema",
        "scipy.linalg",
        "scipy.sparse",
        "scipy.special",
    ]
)


def run(arguments, folder, environment):
    """Its exit status, and all that it printed."""
    os.environ.setdefault("SLURM_CONF", os.devnull)  # the plugin reads it as it is imported
    with tempfile.NamedTemporaryFile() as output:
        child = FORKS.Process(target=_main, args=(arguments, folder, environment, output.name))
        child.start()
        child.join()
        return child.exitcode, Path(output.name).read_text("utf-8")


def _main(arguments, folder, environment, output):
    from snakemake.cli import main

    descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
    for number in (1, 2):
        os.dup2(descriptor, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["snakemake", *arguments]
    sys.path.insert(0, str(folder))  # as `python -m` does
    try:
        main(arguments)
    finally:
        atexit._run_exitfuncs()
