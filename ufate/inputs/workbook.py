"""A sheet of an xlsx file, as text."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial
from typing import Any, BinaryIO, NamedTuple, cast

import pandas as pd

from ufate.checks import check_choice
from ufate.inputs import delimited
from ufate.inputs.values import CURRENCY, SIGNS, FileFormat
from ufate.notes import add_note

ROW_TAG = re.compile(rb"<(?:\w+:)?row\s[^>]*hidden=.(?:1|true)[^>]*>")  # of a hidden row
ROW_NUMBER = re.compile(rb"\sr=.(\d+)")
LITERAL = re.compile(r'"[^"]*"|\\.')  # in a number format, a per cent sign here is only text
NOT_SHOWN = re.compile(r"_.|\*.|\[(?!\$[^-]).*?\]")  # padding, a colour or a locale


class Amount(NamedTuple):
    number: float
    unit: str


def sheet_of(
    file: BinaryIO, form: FileFormat, named: Collection[str]
) -> tuple[FileFormat, pd.DataFrame]:
    """The format, with what the sheet shows of it, and the cells from its header on."""
    book: Any = pd.ExcelFile(file)
    name = form.sheet or _sheet_with(book, named)
    check_choice("The sheet", name, book.sheet_names)
    typed = _cells(book, file, name)
    units = _units(book.book[name], typed)
    cells = typed.map(partial(_as_text, decimal_mark=form.decimal_mark))
    if not form.no_header and form.header_row == 1:
        form = replace(form, header_row=_header_row(cells, named) or 1)
    cells = cells[form.header_row - 1 :]
    _check_none_hidden(file, book.book[name], cells)
    names = next(delimited.under_header([cells], form)).columns
    by_name = {str(names[place]).strip(): unit for place, unit in units.items()}
    return replace(form, units=by_name), cells


def _sheet_with(book: Any, named: Collection[str]) -> str | None:
    """The first visible sheet that has these columns, or else the first visible one."""
    visible = [sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible"]
    if len(visible) > 1:
        for name in visible:
            head = pd.read_excel(book, name, header=None, dtype=str, nrows=delimited.MAX_TITLE_ROWS)
            if _header_row(head.fillna(""), named):
                if name != visible[0]:
                    add_note(f"The sheet {name!r} was read, as the first that has those columns.")
                return name
    return visible[0] if visible else None


def _header_row(cells: pd.DataFrame, named: Collection[str]) -> int | None:
    for number, row in enumerate(cells[: delimited.MAX_TITLE_ROWS].to_numpy().tolist(), 1):
        if delimited.is_header(row, named):
            return number
    return None


def _cells(book: Any, file: BinaryIO, name: str | None) -> pd.DataFrame:
    read: Any = partial(pd.read_excel, sheet_name=name, dtype=object, header=None, na_filter=False)
    cells: pd.DataFrame = read(book)
    # A column that is empty under its header may hold formulas. A second reading shows them.
    is_long = len(cells) > 2 * delimited.MAX_TITLE_ROWS
    below_header = cells[delimited.MAX_TITLE_ROWS :] if is_long else cells[-1:]
    if below_header.eq("").all().any():
        _warn_of_unsaved_formulas(cells, read(file, engine_kwargs={"data_only": False}))
    return cells


def _as_text(cell: Any, decimal_mark: str) -> str:
    if isinstance(cell, Amount):
        return _as_text(cell.number, decimal_mark) + cell.unit
    if pd.isna(cell):  # an error, such as #N/A
        return ""
    if isinstance(cell, float):
        return str(cell).replace(".", decimal_mark)
    return str(cell)


def _warn_of_unsaved_formulas(cells: pd.DataFrame, with_formulas: pd.DataFrame) -> None:
    is_formula = with_formulas.map(lambda cell: str(cell).startswith("="))
    n_lost = (cells.eq("") & is_formula).to_numpy().sum()
    if n_lost:
        add_note(
            f"{n_lost:,} cells hold formulas whose values were not saved, so they are missing. "
            "Open the file in a spreadsheet and save it again."
        )


def _check_none_hidden(file: BinaryIO, sheet: Any, cells: pd.DataFrame) -> None:
    # openpyxl tells of hidden rows only if it holds every cell in memory, as an object.
    content = zipfile.ZipFile(file).read(sheet._worksheet_path)
    tags = b"".join(ROW_TAG.findall(content))
    places = cells.index[1:].intersection([int(row) - 1 for row in ROW_NUMBER.findall(tags)])
    n_hidden = cells.loc[places].ne("").any(axis=1).sum()
    if n_hidden:
        raise ValueError(
            f"{n_hidden:,} rows of the sheet {sheet.title!r} are hidden, as by a filter, so it is "
            "not clear whether they count. Show them all, or copy the visible rows to a new sheet."
        )


def _units(sheet: Any, cells: pd.DataFrame) -> dict[int, str]:
    """By a column's place, the unit that its number format shows. A cell of 49.1% holds 0.491.

    Where a column's cells differ in that, they are changed to the text that they show.
    """
    shown: dict[int, dict[int, str]] = defaultdict(dict)  # by place and row
    for row, of_row in enumerate(sheet.iter_rows(max_row=len(cells))):
        for place, cell in enumerate(of_row):
            if type(cell.value) in (int, float):
                shown[place][row] = _unit_of(cell.number_format)
    units = {}
    for place, by_row in shown.items():
        kinds = set(by_row.values()) - {""}
        numbers = {row: cast(float, cells.iat[row, place]) for row in by_row}
        plain = [abs(numbers[row]) for row, unit in by_row.items() if not unit]
        if len(kinds) > 1 or (kinds == {"%"} and max(plain, default=0) > 1):
            for row, unit in by_row.items():
                number = numbers[row] * (100 if unit == "%" else 1)
                cells.iat[row, place] = cast(Any, Amount(round(number, 10), unit))
        elif kinds:
            (units[place],) = kinds
    return units


@cache
def _unit_of(number_format: str) -> str:
    for_positives = number_format.partition(";")[0]
    if "%" in LITERAL.sub("", for_positives):
        return "%"
    currency = re.search(CURRENCY, NOT_SHOWN.sub("", for_positives).replace("[$", ""))
    return SIGNS.get(currency[0], currency[0]) if currency else ""
