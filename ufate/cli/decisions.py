"""The file of decisions that `ufate predict` writes, and what it prints of them."""

import shutil
import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ufate import storage
from ufate.checks import readable
from ufate.frontier.description import Description

HEADERS = ([b"row", b"decision"], [b"row", b"score"])  # how a file of our decisions starts
DRIFT = "drift"  # the last column, with --allow-drift


class Tally(NamedTuple):
    decided: Counter[Any]
    n_marked: int


def write_decisions(out: Path, batches: Iterable[pd.DataFrame], *, marked: bool) -> Tally:
    """The last column of a batch has each row's mark of drift, which is written if `marked`."""
    decided: Counter[Any] = Counter()
    n_marked = 0
    out.parent.mkdir(parents=True, exist_ok=True)
    # Until they are whole the decisions have no name on disk, so that a kill leaves none of them.
    with tempfile.TemporaryFile(dir=out.parent) as unnamed:
        for table in batches:
            shown = table if marked else table.iloc[:, :-1]
            unnamed.write(storage.as_csv(shown, header=not decided).encode())
            decided.update(table.iloc[:, 1].value_counts().to_dict())
            n_marked += int((table.iloc[:, -1] != "").sum())
        unnamed.seek(0)
        with storage.atomic_write(out) as partial, partial.open("wb") as file:
            shutil.copyfileobj(unnamed, file)
    return Tally(decided, n_marked if marked else 0)


def print_summary(description: Description, tally: Tally, out: Path) -> None:
    print(textwrap.fill(" ".join(description.sentences()), 100))
    decided, units = tally.decided, description.units
    if tally.n_marked:
        print(
            f"None of that holds for {tally.n_marked:,} of these {decided.total():,} rows, which "
            f"are unlike the study's. The column “{DRIFT}” marks them."
        )
    if units.is_error:
        span = f"{units.digits(min(decided))} to {units.digits(max(decided))}"
        print(f"Its {decided.total():,} scores run from {span}, and are in {readable(out)}")
    else:
        counts = ", ".join(f"“{label}” for {times:,}" for label, times in decided.most_common())
        print(f"It decided {counts}. The decisions are in {readable(out)}")


def check_replaceable(out: Path, data: Path) -> None:
    if out.is_dir():
        raise ValueError(f"--out must be a file, but {out} is a folder.")
    if out.exists() and (out.samefile(data) or not _holds_decisions(out)):
        raise ValueError(f"{out} is not a file of earlier decisions. Choose another --out.")


def _holds_decisions(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(100).strip().split(b",")[:2] in HEADERS
