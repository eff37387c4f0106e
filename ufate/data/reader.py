"""A user's table: CSV, TSV, Parquet or xlsx. pandas reads it, and we check what comes back."""

import csv
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ufate.checks import check_choice, check_whole, listing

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
    return read(path, FileFormat(**file_format or {}))


def read(path: Path, form: FileFormat) -> pd.DataFrame:
    """Each column is numbers or text, whatever the kind of file. Empty rows are left out."""
    if (size := path.stat().st_size) > MOST_BYTES:
        raise ValueError(f"{path} has {size / 2**30:.1f} GiB, and the limit is 2. Take a sample.")
    table = _cells(path, form)
    names = pd.Index([str(name).strip() for name in table.columns])
    if (repeated := names[names.str.casefold().duplicated() & (names != "")]).size:
        raise ValueError(f"{path} has more than one column named {listing(repeated.unique())}.")
    columns = [_cleaned(column, form) for _, column in table.items()]
    # A column without a name is the index that pandas or R wrote, or a spreadsheet's margin.
    named = {name: column for name, column in zip(names, columns, strict=True) if name}
    table = pd.DataFrame(named).dropna(how="all").reset_index(drop=True)
    if table.empty or table.shape[1] < 2:
        raise ValueError(
            f"{path} has {len(table)} rows under the columns {listing(table.columns)}. "
            f"{MEND_HEADER} {MEND_SEPARATOR}"
        )
    if (again := table.eq(pd.Series(table.columns, table.columns)).all(axis=1)).any():
        raise ValueError(f"{path} repeats its header in {again.sum()} of its rows. Remove those.")
    return table.apply(_numbers_if_possible, decimal=form.decimal)


def column_named(table: pd.DataFrame, name: str, role: str) -> str:
    """The column of this name, whatever its letter case."""
    spellings = {str(column).casefold(): column for column in table.columns}
    found = spellings.get(name.strip().casefold(), name)
    check_choice(role, found, table.columns)
    return found


def _cells(path: Path, form: FileFormat) -> pd.DataFrame:
    kind = path.suffix.lower()
    as_text: dict[str, Any] = {
        "header": None,  # pandas would rename a repeated name
        "skiprows": form.header_row - 1,
        "dtype": str,
        "na_filter": False,
    }
    try:
        if kind in (".parquet", ".pq"):
            return pd.read_parquet(path)
        if kind == ".xlsx":
            cells = pd.read_excel(path, form.sheet or 0, **as_text)
        else:
            separator = "\t" if ".tsv" in path.name.lower() else None
            cells = pd.read_csv(
                path,
                sep=form.separator or separator,
                encoding=form.encoding,
                engine="python",
                **as_text,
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
    cells = cells[cells.fillna("").ne("").any(axis=1)]
    if cells.empty:
        raise ValueError(f"{path} is empty.")
    if (short := cells.isna().any(axis=1)).any():
        raise ValueError(
            f"{path} has {short.sum():,} rows with fewer fields than its header, such as "
            f"{listing(cells[short].iloc[0].dropna(), 4)}. Complete or remove them. " + MEND_HEADER
        )
    return cells.iloc[1:].set_axis(cells.iloc[0], axis=1)


def _cleaned(column: pd.Series, form: FileFormat) -> pd.Series:
    if column.dtype.kind in "iufmM":
        return column.mask(column.isin(pd.to_numeric(list(form.missing), errors="coerce")))
    text = column.astype(str).where(column.notna()).str.strip().str.normalize("NFC")
    return text.mask(text.isin([*ALWAYS_MISSING, *form.missing]))


def _numbers_if_possible(column: pd.Series, decimal: str) -> pd.Series:
    if column.dtype.kind in "iufmM":
        return column
    known = column.mask(column.str.casefold().isin(MISSING_NUMBERS))
    # With a decimal comma, a point could only group thousands. Swapped, it fails to parse.
    spelled = known.str.translate(str.maketrans(",.", ".,")) if decimal == "," else known
    numbers = pd.to_numeric(spelled, errors="coerce")
    return numbers if numbers.count() == known.count() > 0 else column
