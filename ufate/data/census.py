"""The bundled census table: the FolkTables employment task for Massachusetts, 2018.

US Census Bureau, American Community Survey public use microdata; public domain.
"""

from pathlib import Path

import pandas as pd

QUANTITIES = ["AGEP", "employed"]


def load(path: Path) -> pd.DataFrame:
    """Every column but age and employment holds survey codes, which are categories."""
    table = pd.read_csv(path)
    codes = table.columns.drop(QUANTITIES)
    return table.astype(dict.fromkeys(codes, "category"))
