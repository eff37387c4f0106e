"""The options that the commands share, and how their text is read."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ufate.core import NOTIONS

Notion = StrEnum("Notion", list(NOTIONS))  # type: ignore[misc]


class Gap(StrEnum):
    max = "max"
    mean = "mean"
    std = "std"


def option(*names: str, say: str, panel: str | None = None, value: str | None = None) -> Any:
    return typer.Option(*names, help=say, rich_help_panel=panel, metavar=value)


LABELS, FILE, FEATURES = "Labels", "Reading the file", "Features"

Data = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="A CSV, TSV, Parquet or xlsx file.")
]
Target = Annotated[str, option(say="The column of true classes.", value="COL")]
Sensitive = Annotated[
    list[str], option(say="The column of groups. Repeat it for an intersection.", value="COL")
]
Out = Annotated[Path, option(say="The folder for the results.", value="DIR")]
Positive = Annotated[
    str | None, option(say="The class that equal opportunity is about.", value="VALUE")
]
Notions = Annotated[
    list[Notion] | None, option(say="Repeat it for several. By default, dp, eo and eoo.")
]
GapOption = Annotated[Gap | None, option(say="How groups' rates are compared. By default, max.")]
Bins = Annotated[
    list[str] | None,
    option(say="Cut a numeric sensitive column: age=25,45,65.", panel=LABELS, value="COL=EDGES"),
]
Map = Annotated[
    list[str] | None,
    option(
        "--map",
        say="Read one label as another. COL:OLD=NEW keeps to one column.",
        panel=LABELS,
        value="OLD=NEW",
    ),
]
DropMissing = Annotated[
    bool, option("--drop-missing", say="Leave out rows that lack a label or group.", panel=LABELS)
]
Missing = Annotated[
    list[str] | None, option(say="A mark of a missing value, besides ? and blank.", panel=FILE)
]
Separator = Annotated[str | None, option(say="By default it is found.", panel=FILE)]
Decimal = Annotated[str, option(say="The decimal mark: . or ,", panel=FILE)]
Encoding = Annotated[str, option(say="Such as cp1252 or utf-16.", panel=FILE)]
HeaderRow = Annotated[int, option(say="The row with the column names.", panel=FILE)]
Sheet = Annotated[str | None, option(say="Of an xlsx file. By default, the first.", panel=FILE)]


def sensitive_entries(columns: list[str], bins: list[str]) -> list[dict[str, Any]]:
    """With one sensitive column, its name may be left off the bins."""
    entries: dict[str, dict[str, Any]] = {name.casefold(): {"column": name} for name in columns}
    for text in bins:
        name, _, edges = text.rpartition("=")
        name = name or (columns[0] if len(columns) == 1 else "")
        try:
            entries[name.casefold()]["bins"] = [float(edge) for edge in edges.split(",")]
        except (KeyError, ValueError):
            raise ValueError(
                f"--bins takes a sensitive column and its edges, as in age=25,45,65, not {text!r}."
            ) from None
    return list(entries.values())


def mapping(pairs: list[str]) -> dict[str, str]:
    """A label may hold <=, >= or == itself, so those signs never part the two."""
    found = {}
    for pair in pairs:
        sides = re.split(r"(?<![<>=!])=(?!=)", pair)
        if len(sides) != 2 or not all(sides):
            raise ValueError(f"--map takes OLD=NEW, as in '>50K.=>50K', not {pair!r}.")
        found[sides[0].strip()] = sides[1].strip()
    return found
