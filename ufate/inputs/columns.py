"""Finding a table's columns by the names that a user typed."""

from collections.abc import Iterable

import pandas as pd

from ufate.checks import ErrorCollector, check_choice

FIX_HEADER = (
    "If the column names are not in the first row, give header_row (--header-row). If there are "
    "none, set no_header (--no-header): the columns are then named 1, 2 and so on."
)


def folded(name: object) -> str:
    """A column's name without its letter case, and with any line break as a space."""
    return " ".join(str(name).split()).casefold()


def column_named(table: pd.DataFrame, name: str, role: str) -> str:
    """The column of this name, whatever its letter case and its spaces."""
    if name in table:
        return name
    spellings = {folded(column): column for column in table.columns}
    wanted = folded(name)
    if wanted not in spellings and f"{wanted} (2)" in spellings:
        raise ValueError(
            f"There is more than one column named {name!r}, and they differ. They go by "
            f"'{name} (1)', '{name} (2)' and so on."
        )
    check_choice(role, spellings.get(wanted, name), table.columns)
    return spellings[wanted]


def columns_named(
    table: pd.DataFrame, names: Iterable[str], role: str, errors: ErrorCollector
) -> list[str]:
    """Those that are there. Each of the others is an error."""
    present = []
    for name in names:
        with errors.collect():
            present.append(column_named(table, name, role))
    return list(dict.fromkeys(present))
