"""The FolkTables employment task of any state and year, from the Census Bureau's own files."""

import zipfile
from pathlib import Path

import pandas as pd

from ufate.checks import check_choice, listing
from ufate.data import download as downloads
from ufate.data.census import with_categories

SERVER = "https://www2.census.gov"
FEATURES = "AGEP SCHL MAR RELP DIS ESP CIT MIG MIL ANC NATIVITY DEAR DEYE DREM SEX RAC1P"
# In the order of their FIPS codes, from 1. A dash is a code that no state has.
STATES = (
    "AL AK - AZ AR CA - CO CT DE DC FL GA - HI ID IL IN IA KS KY LA ME MD MA MI MN MS MO MT NE NV "
    "NH NJ NM NY NC ND OH OK OR PA - RI SC SD TN TX UT VT VA - WA WV WI WY"
)
FIPS = {state: code for code, state in enumerate(STATES.split(), 1) if state != "-"} | {"PR": 72}


def remotes(mirror: str | None, *, state: str, year: int) -> list[downloads.Remote]:
    archive, _ = _names(state, year)
    survey = "experimental/2020/data/pums" if year == 2020 else f"data/pums/{year}"
    url = f"{mirror or SERVER}/programs-surveys/acs/{survey}/1-Year/{archive}"
    return [downloads.Remote(url, archive)]


def download(folder: Path, mirror: str | None, *, state: str, year: int) -> None:
    """The Bureau publishes no checksums, but a zip file holds its own."""
    for url, name, _ in remotes(mirror, state=state, year=year):
        downloads.fetch(url, folder / name, check=_check_archive)


def load(path: Path, *, state: str, year: int) -> pd.DataFrame:
    """`path` is the Bureau's zip file, the CSV file in it, or a folder that holds either."""
    archive, name = _names(state, year)
    if path.is_dir():
        places = [path / name, path / str(year) / "1-Year" / name, path / archive]
        existing = [place for place in places if place.exists()]
        if not existing:
            raise ValueError(f"{path} holds neither {name} nor {archive}.")
        path = existing[0]
    downloads.refuse_web_page(path)
    if path.suffix != ".zip":
        return _employment(path, year)
    _check_archive(path)
    member = zipfile.Path(path, name)
    if not member.exists():
        raise ValueError(f"{path} does not hold {name}. Is it of {state} in {year}?")
    return _employment(member, year)


def _names(state: str, year: int) -> tuple[str, str]:
    """The Bureau's names for the zip file, and for the CSV file in it."""
    check_choice("state", state, FIPS)
    table = f"psam_p{FIPS[state]:02}" if year > 2016 else f"ss{year % 100:02}p{state.lower()}"
    return f"csv_p{state.lower()}.zip", f"{table}.csv"


def _check_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
    except downloads.DAMAGE as error:
        raise downloads.damaged(path, error) from error


def _employment(file: Path | zipfile.Path, year: int) -> pd.DataFrame:
    features = FEATURES.split()
    if year > 2018:
        features[features.index("RELP")] = "RELSHIPP"
    columns = [*features, "ESR"]
    with file.open("rb") as content:
        table = pd.read_csv(content, usecols=lambda name: name in columns, skipinitialspace=True)
    if absent := [name for name in columns if name not in table]:
        raise ValueError(f"{file} lacks {listing(absent)}. Is it the person file of {year}?")
    if table["SEX"].isna().any():
        raise ValueError(f"{file} has a row that is cut off. Delete it and download it again.")
    # A blank means "not applicable", and ESR = 1 "a civilian at work".
    coded = table[features].fillna(0).astype(int)
    return with_categories(coded.assign(employed=(table["ESR"] == 1).astype(int)))
