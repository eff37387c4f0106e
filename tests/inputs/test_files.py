import gzip
import json
import os
import resource
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import feather, parquet

from tests.support.commands import command
from tests.support.files import CLEAN, ISO, TEXT, N, assert_clean, dated, read_task, spelled
from ufate.inputs import files, reader
from ufate.inputs.values import FileFormat


def zipped(files):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    return write


def workbook(states):
    """Only a visible sheet has the clean table, below a title."""

    def write(path):
        with pd.ExcelWriter(path) as book:
            for name, state in states.items():
                table = CLEAN if state == "visible" else CLEAN[::-1]
                table.to_excel(book, sheet_name=name, index=False, startrow=2)
                book.sheets[name]["A1"], book.sheets[name].sheet_state = "Loans", state
            book.book.active = len(states) - 1

    return write


@pytest.mark.usefixtures("no_diagnostics")
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.dta", lambda path: CLEAN.to_stata(path, write_index=False)),
        ("a.feather", CLEAN.to_feather),
        ("a.sav", lambda path: pyreadstat.write_sav(CLEAN, path)),
        ("a.xpt", lambda path: pyreadstat.write_xport(CLEAN, path)),
        ("a.ssp", lambda path: pyreadstat.write_xport(CLEAN, path, file_format_version=5)),
        ("a.parquet", CLEAN.to_parquet),
        ("a.jsonl.gz", lambda path: ISO.to_json(path, orient="records", lines=True)),
        ("a.zip", zipped({"data/": "", "data/a.csv": TEXT, "__MACOSX/a": "", "README.txt": "Hi"})),
        ("a.xlsx", workbook({"old": "hidden", "new": "visible"})),
        ("a.jsonl", lambda path: ISO.to_json(path, orient="records", lines=True)),
        ("a [1]*.csv.gz", lambda path: path.write_bytes(gzip.compress(TEXT.encode()))),
        ("a.csv.zip", lambda path: ISO.to_csv(path, index=False)),
        ("a.xlsx", lambda path: CLEAN.to_excel(path, index=False)),
    ],
)
def test_other_kinds_of_file(tmp_path, name, write):
    assert_clean(read_task(tmp_path, write, name)[0])


DITTO = ISO.assign(job=np.where(np.isin(ISO.index, [9, 49]), '"', "ok"))


@pytest.mark.usefixtures("no_diagnostics")
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.tsv",
            DITTO.to_csv(index=False, sep="\t", quoting=3),
            "on line 11, swallows the 40 rows",
        ),
        ("a.csv", dated("%Y-%d-%m"), "'applied' are in no one format.*--date-format"),
        (
            "a.csv",
            spelled(applied=lambda day: f"{day.day % 12 + 1}/{day.month}/2024"),
            "'applied' could be in either.*--date-format",
        ),
        ("a.csv", dated("%m/%d/50"), "could be in 1950 or in 2050"),
        (
            "a.csv",
            spelled(income=lambda n: f"€{n:,}".replace(",", ".")),
            "'income' has numbers such as .*--thousands",
        ),
        (
            "a.csv",
            ISO.assign(debt=1, income=CLEAN["income"].map("{:,}".format)).to_csv(sep=";"),
            "'income' has numbers such as .*--decimal , or --thousands ,",
        ),
        ("a.csv", TEXT.split("\n", 1)[1], "--no-header"),
        ("a.csv", TEXT + "male,1\n", f"Line {N + 2} has fewer fields"),
        (
            "a.csv",
            spelled(income=lambda n: f"{'$€'[n % 2]}{n}"),
            "'income' holds numbers.*same unit",
        ),
        (
            "a.csv",
            ISO.assign(repaid=ISO["repaid"].mask(ISO.index == 0, 2)).to_csv(index=False),
            r"class 2 \(1 in all\)",
        ),
        ("a.zip", zipped({"old.csv": TEXT, "new.csv": TEXT}), "holds 'old.csv', 'new.csv'"),
        ("a.arff", "@relation a", "is ARFF, which is not supported"),
        ("a.xls", "", "other than xlsx"),
        ("a.sas7bdat", "x" * 999, "Cannot read .*a.sas7bdat"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_the_true_cause_is_named(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_task(tmp_path, content, name)


@pytest.mark.usefixtures("no_diagnostics")
def test_formulas_without_saved_values_are_named(tmp_path):
    def write(path):
        book = openpyxl.Workbook()
        for row in [[*ISO, "twice"], *([*row, "=B2*2"] for row in ISO.to_numpy().tolist())]:
            book.active.append(row)
        book.save(path)

    assert f"{N} cells hold formulas" in read_task(tmp_path, write, "a.xlsx")[1]


@pytest.mark.usefixtures("no_diagnostics")
@pytest.mark.parametrize(
    ("file", "separator", "target", "sensitive", "fix"),
    [("adult", ", ", 15, 10, []), ("german", " ", 21, 20, ["--separator", r"\s+"])],
)
def test_ucis_own_layouts_run_after_one_message(
    outside_data, tmp_path, file, separator, target, sensitive, fix
):
    table = pd.read_csv(outside_data / f"tabular/{file}.csv.gz", dtype=str, nrows=1000).iloc[
        :, :target
    ]
    (path := tmp_path / f"{file}.data").write_text(
        "".join(separator.join(row) + "\n" for row in table.fillna("?").to_numpy()) + "\n"
    )
    arguments = [
        "tradeoff",
        path,
        "--target",
        target,
        "--sensitive",
        sensitive,
        "--notion",
        "dp",
        "--out",
        tmp_path / "out",
    ]
    status, printed = command(*arguments)
    assert status == 2
    assert all(flag in printed for flag in ["--no-header", *fix])
    assert command(*arguments, "--no-header", *fix)[0] == 0
    assert pd.read_csv(tmp_path / "out/groups.csv")["rows"].sum() == 1000


@pytest.mark.usefixtures("no_diagnostics")
def test_a_name_that_is_not_utf8_and_the_reports_list_of_columns(tmp_path):
    path, out = (tmp_path / os.fsdecode(name) for name in (b"caf\xe9.csv", b"r\xe9sultat"))
    path.write_text(TEXT)
    task = [path, "--target", "repaid", "--sensitive", "sex", "--notion", "dp"]
    assert command("tradeoff", *task, "--out", out)[0] == 0
    page = (out / "report.html").read_text("utf-8")
    assert "<td>applied</td><td>feature</td><td>times, as ISO8601</td>" in page
    assert "caf\ufffd.csv" in page
    assert (
        command(
            "audit", *task, "--prediction", "repaid", "--against", out, "--out", tmp_path / "a"
        )[0]
        == 0
    )


def test_statas_labels_may_be_shared_and_only_name_a_column_that_they_cover(tmp_path):
    table = pd.DataFrame({"job": [1, 2, 8, 9] * 10, "age": range(50, 90)})
    labels = {"job": {1: "desk", 2: "field", 8: "unknown", 9: "unknown"}, "age": {89: "89 and up"}}
    table.to_stata(tmp_path / "a.dta", write_index=False, value_labels=labels)
    found = reader.read(tmp_path / "a.dta", FileFormat()).rows
    assert list(found["job"][:4]) == ["desk", "field", "unknown", "unknown"]
    assert list(found["age"]) == list(table["age"])


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zip", "a.parquet", "a.feather", "a.xlsx"])
def test_the_limit_on_size_is_of_what_a_file_unpacks_to(name, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_GIB", 2**-12)  # a quarter of a MiB
    table, path = pd.DataFrame({"a": ["x" * 100] * 3000, "b": 1}), tmp_path / name
    writers = {".parquet": table.to_parquet, ".feather": table.to_feather, ".xlsx": table.to_excel}
    writers.get(path.suffix, table.to_csv)(path)
    assert path.stat().st_size < 2**18
    with pytest.raises(ValueError, match="unpacks to over"):
        reader.read(path, FileFormat())


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.jsonl"])
def test_long_ids_stay_apart_beside_a_null(name, tmp_path):
    table = pa.table({"id": [2**53 + 1, 2**53, None], "small": [1, 2, None], "x": [1, 2, 3]})
    path = tmp_path / name
    if name == "a.jsonl":
        path.write_text("".join(f"{json.dumps(row)}\n" for row in table.to_pylist()))
    else:
        (parquet.write_table if name == "a.parquet" else feather.write_feather)(table, path)
    rows = reader.read(path, FileFormat()).rows
    assert list(rows["id"][:2]) == [str(2**53 + 1), str(2**53)]
    assert list(rows["small"][:2]) == [1, 2]


def test_no_room_for_a_copy_is_not_blamed_on_the_table(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b\n" + "1,2\n" * 100_000)
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, hard))
    try:
        with pytest.raises(OSError, match=r"^There is no room for a temporary copy.* TMPDIR"):
            reader.read(path, FileFormat())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


def test_of_a_wide_table_only_the_wanted_columns_are_kept_and_every_row(tmp_path):
    table = pd.DataFrame(np.arange(4 * 1200).reshape(4, -1)).add_prefix("c")
    table.to_parquet(path := tmp_path / "a.parquet")
    assert list(reader.read(path, FileFormat(), only=["C7", "c9"]).rows) == ["c7", "c9"]
    table.assign(c7=[1, None, 3, 4], c9=[1, None, 3, 4]).to_parquet(path)
    assert len(reader.read(path, FileFormat(), only=["c7", "c9"]).rows) == 4
