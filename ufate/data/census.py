"""The bundled census table: the FolkTables employment task for Massachusetts, 2018.

US Census Bureau, American Community Survey public use microdata; public domain.
"""

from pathlib import Path

import pandas as pd

from ufate.data.registry import CENSUS_FILE

BUNDLED = Path(__file__).with_name(CENSUS_FILE)
QUANTITIES = ["AGEP", "employed"]


def load(path: Path = BUNDLED) -> pd.DataFrame:
    return with_categories(pd.read_csv(path))


def with_categories(table: pd.DataFrame) -> pd.DataFrame:
    """Every column but age and employment holds survey codes, which are categories."""
    return table.astype(dict.fromkeys(table.columns.drop(QUANTITIES), "category"))
