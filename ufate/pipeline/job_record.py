"""Whether a job last ran with these settings and inputs, by Snakemake's extended benchmark file."""

import ast
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any


def is_recorded(
    benchmark: Path, params: Mapping[str, Any], inputs: Sequence[Path], results: Path
) -> bool:
    """The project and its results may have moved, so a file outside them goes by its name."""
    try:
        head, row, *_ = benchmark.read_text("utf-8").split("\n")
        record = dict(zip(head.split("\t"), row.split("\t"), strict=True))
        recorded_params = ast.literal_eval(record["params"])
        recorded_inputs = ast.literal_eval(record["input_size_mb"])
    except (OSError, KeyError, ValueError, SyntaxError):  # then nothing vouches for its results
        return False
    planned = list(dict.fromkeys(inputs))  # the record names each file once
    if recorded_params != params or len(recorded_inputs) != len(planned):
        return False
    return all(
        f"/{earlier}".endswith(f"/{_ending(path, results)}")
        for earlier, path in zip(recorded_inputs, planned, strict=True)
    )


def _ending(path: Path, results: Path) -> Path | str:
    return path.relative_to(results) if path.is_relative_to(results) else path.name
