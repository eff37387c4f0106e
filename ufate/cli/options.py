"""The options that the commands share, and how their text is read."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ufate import storage
from ufate.checks import readable
from ufate.frontier.options import Options
from ufate.metrics.definitions import NOTIONS

NotionName = StrEnum("NotionName", list(NOTIONS))  # type: ignore[misc]


class GapName(StrEnum):
    max = "max"
    mean = "mean"
    std = "std"
    ratio = "ratio"


class UtilityName(StrEnum):
    accuracy = "accuracy"
    balanced = "balanced"


def option(*names: str, say: str, panel: str | None = None, value: str | None = None) -> Any:
    return typer.Option(*names, help=say, rich_help_panel=panel, metavar=value)


LABELS, FILE, FEATURES = "Labels", "Reading the file", "Features"
DECISION, SAMPLE = "Utility", "The sample"

Data = Annotated[
    Path,
    typer.Argument(
        exists=True,
        dir_okay=False,
        help="A CSV, TSV, Parquet, xlsx, Feather, JSON Lines, Stata or SAS file.",
    ),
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
    list[NotionName] | None, option(say="Repeat it for several. By default, dp, eo and eoo.")
]
GapOption = Annotated[
    GapName | None, option(say="How groups' rates are compared. By default, max.")
]
UtilityOption = Annotated[UtilityName | None, option(say="By default, accuracy.", panel=DECISION)]
Payoffs = Annotated[
    list[str] | None,
    option(
        say="An outcome's payoff, as in no:yes=-5. Others are 0.",
        panel=DECISION,
        value="TRUE:DECIDED=VALUE",
    ),
]
MaxSelection = Annotated[
    float | None, option(say="At most this share gets the positive decision.", panel=DECISION)
]
Reference = Annotated[
    str | None, option(say="Compare each group with this one, not all pairs.", value="GROUP")
]
MinGroup = Annotated[
    int | None,
    option(
        say=f"Leave smaller groups out of the gap. By default, {Options.min_group}.",
        panel=SAMPLE,
    ),
]
Groups = Annotated[
    list[str] | None,
    option(say="Study only this group. Repeat it for each.", panel=SAMPLE, value="GROUP"),
]
Weight = Annotated[
    str | None, option(say="The column of survey weights.", panel=SAMPLE, value="COL")
]
Clusters = Annotated[
    list[str] | None,
    option(
        say="Marks rows that belong together. Repeat it for a key of several.",
        panel=SAMPLE,
        value="COL",
    ),
]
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
NoHeader = Annotated[
    bool, option("--no-header", say="It has no names, so they are 1, 2 and so on.", panel=FILE)
]
Thousands = Annotated[str | None, option(say="The mark that groups digits: . or ,", panel=FILE)]
DateFormats = Annotated[
    list[str] | None, option(say="As in born=%d/%m/%Y.", panel=FILE, value="COL=FORMAT")
]
Sheet = Annotated[str | None, option(say="Of an xlsx file. By default, the first.", panel=FILE)]


def source_of(data: Path, digest: str, other: Path | None) -> storage.Header:
    """What a result records of its files. A pipe can be read only once, so it comes hashed."""
    inputs = {readable(data): digest} | ({readable(other): storage.sha256(other)} if other else {})
    return {"inputs": inputs, "title": readable(data.name)}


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


def study_options(
    notions: list[Any] | None, utility: Any, payoffs: list[str] | None, gap: Any, **others: Any
) -> dict[str, Any]:
    """Those that the user gave."""
    if utility and payoffs:
        raise ValueError("Give --utility or --payoff, not both.")
    found = {
        "notions": sorted(set(map(str, notions))) if notions else None,
        "utility": list(map(_payoff, payoffs)) if payoffs else utility and str(utility),
        "gap": gap and str(gap),
    }
    return {name: value for name, value in (found | others).items() if value is not None}


def _payoff(text: str) -> list[Any]:
    outcome, _, value = text.rpartition("=")
    try:
        true, decided = outcome.split(":")
        return [true, decided, float(value.replace("−", "-"))]
    except ValueError:
        raise ValueError(
            f"--payoff takes TRUE:DECIDED=VALUE, as in no:yes=-5, not {text!r}."
        ) from None


def date_formats(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or []:
        if "=%" not in pair:
            raise ValueError(f"--date-format takes COL=FORMAT, as in born=%d/%m/%Y, not {pair!r}.")
    return {name: f"%{rest}" for name, rest in (pair.split("=%", 1) for pair in pairs or [])}


def mapping(pairs: list[str]) -> dict[str, str]:
    """A label may hold <=, >= or == itself, so those signs never part the two."""
    found = {}
    for pair in pairs:
        sides = re.split(r"(?<![<>=!])=(?!=)", pair)
        if len(sides) != 2 or not all(sides):
            raise ValueError(f"--map takes OLD=NEW, as in '>50K.=>50K', not {pair!r}.")
        found[sides[0].strip()] = sides[1].strip()
    return found
