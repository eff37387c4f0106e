"""The options that the commands share, and how their text is read."""

import re
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from ufate import storage
from ufate.checks import readable
from ufate.frontier.options import Options
from ufate.frontier.scorecard import DIRECTIONS, ENSEMBLE, MODELS, ScorecardSpec, scorecard_spec
from ufate.inputs.spec import TaskSpec
from ufate.inputs.values import number_of
from ufate.metrics.definitions import NOTIONS
from ufate.metrics.notion import GAPS
from ufate.metrics.utility import UTILITIES

NotionName = StrEnum("NotionName", list(NOTIONS))  # type: ignore[misc]
GapName = StrEnum("GapName", list(GAPS))  # type: ignore[misc]
UtilityName = StrEnum("UtilityName", list(UTILITIES))  # type: ignore[misc]
ModelName = StrEnum("ModelName", list(MODELS))  # type: ignore[misc]

# The panels of --help.
LABELS = "Labels"
FILE = "Reading the file"
FEATURES = "Features"
UTILITY = "Utility"
SAMPLE = "The sample"

FORMATS = "A CSV, TSV, Parquet, xlsx, Feather, JSON Lines, Stata, SAS or SPSS file."
EQUALS = r"(?<![<>=!])=(?!=)"  # a label may hold <=, >= or == itself

Command = Callable[..., None]
Texts = list[str] | None  # of an option that may be repeated


def option(say: str, panel: str | None = None, value: str | None = None, name: str = "") -> Any:
    names = [name] if name else []
    return typer.Option(*names, help=say, rich_help_panel=panel, metavar=value)


Data = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help=FORMATS)]
AllowDrift = Annotated[
    bool, option("Go on if new rows are plainly unlike the fitted ones.", name="--allow-drift")
]
Out = Annotated[Path, option("The folder for the results.", value="DIR")]


def with_options(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Lets commands share groups of options.

    With `spec=task_spec`, the command line shows the parameters of `task_spec` in place of `spec`,
    and the command receives what `task_spec` returns for them.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def expanded(**arguments: Any) -> None:
            for name, make in groups.items():
                group_arguments = {key: arguments.pop(key) for key in signature(make).parameters}
                arguments[name] = make(**group_arguments)
            command(**arguments)

        parameters: list[Parameter] = []
        for name, parameter in signature(command).parameters.items():
            if name in groups:
                parameters.extend(signature(groups[name]).parameters.values())
            else:
                parameters.append(parameter)
        keywords = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
        expanded.__signature__ = Signature(keywords)  # type: ignore[attr-defined]
        return expanded

    return decorate


def task_spec(
    target: Annotated[
        str | None, option("The column of true classes or quantities.", value="COL")
    ] = None,
    sensitive: Annotated[
        Texts, option("The column of groups. Repeat it for several.", value="COL")
    ] = None,
    group_probability: Annotated[
        Texts,
        option("In an audit, in place of --sensitive: a group's probability.", value="GROUP=COL"),
    ] = None,
    positive: Annotated[
        str | None, option("The class that equal opportunity is about.", value="VALUE")
    ] = None,
    weight: Annotated[str | None, option("The column of survey weights.", SAMPLE, "COL")] = None,
    cluster: Annotated[
        Texts, option("Marks rows that belong together. Repeat it for a longer key.", SAMPLE, "COL")
    ] = None,
    group: Annotated[
        Texts, option("Study only this group. Repeat it for each.", SAMPLE, "GROUP")
    ] = None,
    bins: Annotated[
        Texts, option("Cut a numeric sensitive column: age=25,45,65.", LABELS, "COL=EDGES")
    ] = None,
    relabel: Annotated[
        Texts,
        option("Change a label. COL:OLD=NEW is for one column.", LABELS, "OLD=NEW", "--map"),
    ] = None,
    drop_missing: Annotated[
        bool, option("Leave out rows that lack a label or group.", LABELS, name="--drop-missing")
    ] = False,
) -> TaskSpec:
    return TaskSpec(
        target=target,
        sensitive=_sensitive_entries(sensitive or [], bins or []),
        group_probabilities=_probability_columns(group_probability or []),
        positive=positive,
        relabel=_mapping(relabel or []),
        drop_missing=drop_missing,
        groups=group or [],
        weight=weight,
        clusters=cluster or [],
    )


def study_options(
    notion: Annotated[
        list[NotionName] | None, option("Repeat it for several. By default, dp, eo and eoo.")
    ] = None,
    gap: Annotated[GapName | None, option("How rates are compared. By default, max.")] = None,
    reference: Annotated[
        Texts, option("Compare each group with this one, not all pairs.", value="[COL=]GROUP")
    ] = None,
    favorable: Annotated[
        str | None,
        option("The decision that people want. Of a quantity: high or low.", value="VALUE"),
    ] = None,
    separately: Annotated[
        bool, option("Compare each sensitive column's groups on their own.", name="--separately")
    ] = False,
    utility: Annotated[
        UtilityName | None, option("By default, accuracy. squared predicts a number.", UTILITY)
    ] = None,
    payoff: Annotated[
        Texts, option("A payoff, as in no:yes=-5. Others are 0.", UTILITY, "TRUE:DECIDED=VALUE")
    ] = None,
    max_selection: Annotated[
        float | None, option("At most this share gets the positive decision.", UTILITY)
    ] = None,
    min_group: Annotated[
        str | None,
        option(
            f"Leave smaller groups out of the gap. By default, {Options.min_group}.", SAMPLE, "N|N%"
        ),
    ] = None,
) -> dict[str, Any]:
    """Those fields of `Options` that the user gave."""
    if utility and payoff:
        raise ValueError("Give --utility or --payoff, not both.")
    chosen_utility: Any = None
    if payoff:
        chosen_utility = [_payoff(text) for text in payoff]
    elif utility:
        chosen_utility = str(utility)
    return _without_none(
        notions=sorted(set(map(str, notion))) if notion else None,
        utility=chosen_utility,
        gap=str(gap) if gap else None,
        reference=_references(reference) if reference else None,
        favorable=favorable,
        separately=True if separately else None,
        max_selection=max_selection,
        min_group=_size(min_group) if min_group else min_group,
    )


def model_options(
    model: Annotated[
        ModelName | None, option("Of our classifier. By default, the most accurate: ensemble.")
    ] = None,
    monotone: Annotated[
        Texts,
        option("A scorecard's points never fall, or never rise, with it.", value="COL=up|down"),
    ] = None,
) -> ScorecardSpec | None:
    directions: dict[str, int] = {}
    for text in monotone or []:
        name, _, word = (part.strip() for part in text.rpartition("="))
        direction = DIRECTIONS.get(word.lower())
        if not name or direction is None:
            raise ValueError(f"--monotone takes COL=up or COL=down, as in income=up, not {text!r}.")
        if directions.setdefault(name, direction) != direction:
            raise ValueError(f"{name!r} cannot be monotone both up and down.")
    return scorecard_spec(str(model or ENSEMBLE), directions)


def file_options(
    missing: Annotated[
        Texts, option("Marks a missing value, in one column or all.", FILE, "[COL:]VALUE")
    ] = None,
    separator: Annotated[str | None, option("By default it is found.", FILE)] = None,
    decimal: Annotated[str | None, option("The decimal mark: . or ,", FILE)] = None,
    encoding: Annotated[str | None, option("If not UTF-8: cp1252, utf-16.", FILE)] = None,
    header_row: Annotated[int, option("The row with the column names.", FILE)] = 1,
    sheet: Annotated[
        str | None, option("Of an xlsx file. By default, the first visible.", FILE)
    ] = None,
    no_header: Annotated[
        bool, option("It has no names, so they are 1, 2 and so on.", FILE, name="--no-header")
    ] = False,
    thousands: Annotated[str | None, option("The mark that groups digits: . or ,", FILE)] = None,
    date_format: Annotated[Texts, option("As in born=%d/%m/%Y.", FILE, "COL=FORMAT")] = None,
) -> dict[str, Any]:
    """Those fields of `FileFormat` that the user gave."""
    return _without_none(
        separator=separator,
        header_row=None if header_row == 1 else header_row,
        sheet=sheet,
        no_header=no_header or None,
        missing=missing or None,
        decimal=decimal,
        thousands=thousands,
        encoding=encoding,
        date_formats=_date_formats(date_format) if date_format else None,
    )


def inputs_of(data: Path, digest: str, other: Path | None) -> dict[str, str]:
    """The SHA-256 of each input file, by its name alone, since results get shared.

    The table comes with its `digest`, since a pipe can be read only once.
    """
    inputs = {readable(data.name): digest}
    if other:
        inputs[readable(other.name)] = storage.sha256(other)
    return inputs


def _sensitive_entries(columns: list[str], bins: list[str]) -> list[dict[str, Any]]:
    """With one sensitive column, its name may be left off the bins."""
    entries: dict[str, dict[str, Any]] = {name.casefold(): {"column": name} for name in columns}
    for text in bins:
        name, _, edges = text.rpartition("=")
        if not name and len(columns) == 1:
            name = columns[0]
        try:
            entries[name.casefold()]["bins"] = [float(edge) for edge in edges.split(",")]
        except (KeyError, ValueError):
            raise ValueError(
                f"--bins takes a sensitive column and its edges, as in age=25,45,65, not {text!r}."
            ) from None
    return list(entries.values())


def _probability_columns(texts: list[str]) -> dict[str, str]:
    parts = [text.rpartition("=") for text in texts]
    columns = {group.strip(): column.strip() for group, _, column in parts}
    if len(columns) < len(texts) or not all([*columns, *columns.values()]):
        raise ValueError(
            "Give --group-probability once for each group, as GROUP=COL. For example: Black=p_black"
        )
    return columns


def _without_none(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _references(texts: list[str]) -> dict[str, str] | str:
    """A group for each column that is named, or else the one group."""
    pairs = [re.split(EQUALS, text, maxsplit=1) for text in texts]
    if all(len(pair) == 2 for pair in pairs):
        return {column.strip(): group.strip() for column, group in pairs}
    if len(texts) > 1:
        raise ValueError("To give --reference several times, name each column: race=White.")
    return texts[0]


def _size(text: str) -> float:
    in_per_cent = "%" in text
    size = number_of(text.strip())
    if in_per_cent:
        size /= 100
    is_share = 0 <= size < 1
    is_count = size.is_integer() and size > 0 and not in_per_cent
    if not (is_share or is_count):
        raise ValueError(f"--min-group takes a number of rows or a share, as in 2%, not {text!r}.")
    return int(size) if size.is_integer() else size


def _payoff(text: str) -> list[Any]:
    outcome, _, value = text.rpartition("=")
    try:
        true, decided = outcome.split(":")
        return [true, decided, float(value.replace("−", "-"))]
    except ValueError:
        raise ValueError(
            f"--payoff takes TRUE:DECIDED=VALUE, as in no:yes=-5, not {text!r}."
        ) from None


def _date_formats(pairs: list[str]) -> dict[str, str]:
    formats = {}
    for pair in pairs:
        if "=%" not in pair:
            raise ValueError(f"--date-format takes COL=FORMAT, as in born=%d/%m/%Y, not {pair!r}.")
        name, rest = pair.split("=%", 1)
        formats[name] = f"%{rest}"
    return formats


def _mapping(pairs: list[str]) -> dict[str, str]:
    mapping = {}
    for pair in pairs:
        sides = re.split(EQUALS, pair)
        if len(sides) != 2 or not all(sides):
            raise ValueError(f"--map takes OLD=NEW, as in '>50K.=>50K', not {pair!r}.")
        old, new = sides
        mapping[old.strip()] = new.strip()
    return mapping
