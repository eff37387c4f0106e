"""A user's table: CSV, TSV, Parquet or xlsx. pandas reads it, and we check what comes back."""

import csv
import hashlib
import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ufate.core.checks import check_choice, check_whole, listing

ALWAYS_MISSING = ("", "?")
# Among names these may be names too. Among numbers they can only mean that one is missing.
MISSING_NUMBERS = ("na", "n/a", "#n/a", "nan", "<na>", "null", ".", "-")
MOST_BYTES = 2 * 2**30
MEND_HEADER = "If the column names are not in the first row, give header_row (--header-row)."
MEND_SEPARATOR = "If columns were split wrongly, give the separator (--separator)."


@dataclass(frozen=True)
class FileFormat:
    separator: str | None = None  # pandas finds it
    decimal: str = "."
    encoding: str = "utf-8-sig"
    header_row: int = 1
    sheet: str | None = None  # the first
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_choice("The decimal mark", self.decimal, (".", ","))
        check_whole(1, header_row=self.header_row)


def load(path: Path, *, file_format: dict[str, Any] | None = None) -> pd.DataFrame:
    return read(path, FileFormat(**file_format or {}))[0]


def read(path: Path, form: FileFormat) -> tuple[pd.DataFrame, str]:
    """The table and the file's SHA-256. Each column is numbers or text, whatever the kind of file.

    Empty rows are left out, and the index keeps each row's place below the header.
    """
    if (size := path.stat().st_size) > MOST_BYTES:
        raise ValueError(f"{path} has {size / 2**30:.1f} GiB, and the limit is 2. Take a sample.")
    content = path.read_bytes()  # once, since a pipe gives it only once
    table = _cells(path, path if path.is_file() else io.BytesIO(content), form).reset_index(
        drop=True
    )
    names = pd.Index([str(name).strip() for name in table.columns])
    if (repeated := names[names.str.casefold().duplicated() & (names != "")]).size:
        raise ValueError(f"{path} has more than one column named {listing(repeated.unique())}.")
    columns = [cleaned(column, form) for _, column in table.items()]
    # A column without a name is the index that pandas or R wrote, or a spreadsheet's margin.
    named = {name: column for name, column in zip(names, columns, strict=True) if name}
    table = pd.DataFrame(named).dropna(how="all")
    if table.empty or table.shape[1] < 2:
        raise ValueError(
            f"{path} has {len(table)} rows under the columns {listing(table.columns)}. "
            f"{MEND_HEADER} {MEND_SEPARATOR}"
        )
    if (again := table.eq(pd.Series(table.columns, table.columns)).all(axis=1)).any():
        raise ValueError(f"{path} repeats its header in {again.sum()} of its rows. Remove those.")
    return table.apply(numbers_if_possible, form=form), hashlib.sha256(content).hexdigest()


def column_named(table: pd.DataFrame, name: str, role: str) -> str:
    """The column of this name, whatever its letter case."""
    spellings = {str(column).casefold(): column for column in table.columns}
    found = spellings.get(name.strip().casefold(), name)
    check_choice(role, found, table.columns)
    return found


def _cells(path: Path, source: Path | io.BytesIO, form: FileFormat) -> pd.DataFrame:
    kind = path.suffix.lower()
    as_found: dict[str, Any] = {
        "header": None,  # pandas would rename a repeated name
        "skiprows": form.header_row - 1,
        "na_filter": False,
    }
    try:
        if kind in (".parquet", ".pq"):
            table = pd.read_parquet(source)
            return table.reset_index([n for n in table.index.names if n and n not in table])
        if kind == ".xlsx":
            book = pd.ExcelFile(source)
            check_choice("The sheet", form.sheet or book.sheet_names[0], book.sheet_names)
            typed = pd.read_excel(book, form.sheet or 0, dtype=object, **as_found)
            cells = typed.map(lambda cell: _as_typed(cell, form.decimal))
        else:
            separator = "\t" if ".tsv" in path.name.lower() else None
            cells = pd.read_csv(
                source,
                sep=form.separator or separator,
                encoding=form.encoding,
                engine="python",
                dtype=str,
                **as_found,
            )
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {form.encoding.removesuffix('-sig')} text. Give its encoding "
            "(--encoding), such as cp1252 or utf-16, or save it as CSV UTF-8, xlsx or Parquet."
        ) from error
    except (pd.errors.ParserError, csv.Error) as error:
        raise ValueError(f"{path}: {error}. {MEND_HEADER} {MEND_SEPARATOR}") from error
    except (ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"Cannot read {path}: {error}") from error
    filled = cells.fillna("").ne("").any(axis=1)
    if not filled.any():
        raise ValueError(f"{path} is empty.")
    if (short := cells.isna().any(axis=1) & filled).any():
        raise ValueError(
            f"{path} has {short.sum():,} rows with fewer fields than its header, such as "
            f"{listing(cells[short].iloc[0].dropna(), 4)}. Complete or remove them. " + MEND_HEADER
        )
    cells = cells[filled.cummax()]
    return cells.iloc[1:].set_axis(cells.iloc[0], axis=1)


def _as_typed(cell: Any, decimal: str) -> str:
    return str(cell).replace(".", decimal) if isinstance(cell, float) else str(cell)


def cleaned(column: pd.Series, form: FileFormat) -> pd.Series:
    if column.dtype.kind in "iufmM":
        return column
    text = column.astype(object).map(str).astype(str).where(column.notna())
    text = text.str.strip().str.normalize("NFC")
    return text.mask(text.isin([*ALWAYS_MISSING, *form.missing]))


def numbers_if_possible(column: pd.Series, form: FileFormat, codes: bool = True) -> pd.Series:
    numbers = column
    if column.dtype.kind not in "iufmM":
        known = column.mask(column.str.casefold().isin(MISSING_NUMBERS))
        # With a decimal comma, a point could only group thousands. Swapped, it fails to parse.
        spelled = known.str.translate(str.maketrans(",.", ".,")) if form.decimal == "," else known
        numbers = pd.to_numeric(spelled, errors="coerce")
        # Codes such as 01 and 1 would become one.
        merged = known.dropna().str.fullmatch(r"\d+").all() and numbers.nunique() < known.nunique()
        if (codes and (merged or not known.count())) or numbers.count() < known.count():
            return column
    return numbers.mask(numbers.isin(pd.to_numeric(list(form.missing), errors="coerce")))
