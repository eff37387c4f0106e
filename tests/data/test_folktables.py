import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.support.datasets import QUOTA_PAGE, names, prepared
from ufate.data import census
from ufate.data import download as downloads


def bureau_zip(member, relation="RELP"):
    """The bundled sample put back as the Bureau writes it: with blanks, and among other columns."""
    people = census.load().head(400).astype(int)
    raw = people.drop(columns="employed").replace(0, "").assign(AGEP=people["AGEP"], RT="P")
    raw["ESR"] = np.where(people["employed"], "1", np.where(people["AGEP"] < 16, "", "4"))
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(member, raw.rename(columns={"RELP": relation}).to_csv(index=False))
        file.writestr("ACS_PUMS_README.pdf", "")
    return content.getvalue(), people


@pytest.mark.parametrize(
    ("state", "year", "place", "member", "relation"),
    [
        ("WA", 2018, "data/pums/2018/1-Year/csv_pwa.zip", "psam_p53.csv", "RELP"),
        ("WA", 2016, "data/pums/2016/1-Year/csv_pwa.zip", "ss16pwa.csv", "RELP"),
        ("CA", 2019, "data/pums/2019/1-Year/csv_pca.zip", "psam_p06.csv", "RELSHIPP"),
        ("WY", 2020, "experimental/2020/data/pums/1-Year/csv_pwy.zip", "psam_p56.csv", "RELSHIPP"),
    ],
)
def test_folktables_from_the_bureau(tmp_path, server, state, year, place, member, relation):
    content, people = bureau_zip(member, relation)
    server.files[f"/programs-surveys/acs/{place}"] = content
    options = {"state": state, "year": year, "sensitive_as_input": True}
    task, _ = prepared(tmp_path, "folktables", server.url, **options)
    np.testing.assert_array_equal(task.features.astype(int), people.drop(columns="employed"))
    assert names(task.y) == list(people["employed"])

    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path / "own" / str(year) / "1-Year")
    own, _ = prepared(tmp_path, "folktables", path=str(tmp_path / "own"), **options)
    pd.testing.assert_frame_equal(own.features, task.features)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: QUOTA_PAGE, "is a web page, not data"),
        (lambda content: content[:-300], "cut off or damaged"),
        (lambda content: content[:500] + bytes(9) + content[509:], "cut off or damaged"),
        (lambda content: 503, "503"),
    ],
)
def test_a_bad_download_is_named_retried_and_never_appears(tmp_path, server, spoil, message):
    url = "/programs-surveys/acs/data/pums/2018/1-Year/csv_pwa.zip"
    content = bureau_zip("psam_p53.csv")[0]
    server.requests.clear()
    tries = 1 + downloads.RETRIES
    server.files[url] = lambda earlier: spoil(content) if earlier <= tries else content
    with pytest.raises(ValueError, match=f"(?s){message}.*give their folder"):
        prepared(tmp_path, "folktables", server.url)
    assert not (tmp_path / "download").exists()
    assert len(prepared(tmp_path, "folktables", server.url)[0].y) == 400
    assert server.requests[url] == tries + 2
