"""Tables as people really have them: the clean result, or the cause."""

import gzip
import os
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from test_commands import ufate as command

from ufate.inputs import reader
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.notes import discarded_notes

RNG, N = np.random.default_rng(0), 240
CLEAN = pd.DataFrame(
    {
        "sex": RNG.choice(["female", "male"], N),
        "income": RNG.integers(100, 250_000, N) // RNG.choice([1, 100], N),
        "debt": RNG.integers(-9999, 99_999, N) / 100,
        "applied": pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(700, size=N), "D"),
        "job": RNG.choice(["cook", "clerk; senior", 'nurse, "night"'], N),
        "repaid": RNG.integers(2, size=N),
    }
)
ISO = CLEAN.assign(applied=CLEAN["applied"].astype(str))
TEXT = ISO.to_csv(index=False)


@pytest.fixture(autouse=True)
def _no_diagnostics(monkeypatch):
    monkeypatch.setattr("ufate.inputs.builder.warn_of_leakage", id)  # for speed


def read(tmp_path, content, name="a.csv", spec=None, **form):
    """The task, and all its notes."""
    path, form = tmp_path / name, reader.FileFormat(**form)
    content(path) if callable(content) else path.write_bytes(content.encode())
    spec = TaskSpec(**{"target": "repaid", "sensitive": [{"column": "sex"}]} | (spec or {}))
    with discarded_notes() as notes:
        table, form, _ = reader.read(path, form, spec.label_columns)
        task = make_task(table, spec, Split(), form=form)
    return task, " ".join(notes)


def assert_clean(task):
    assert len(task.features.columns) == 4
    for (_, found), (_, clean) in zip(
        task.features.items(), CLEAN.iloc[:, 1:5].items(), strict=True
    ):
        assert list(found) == list(clean)
    assert list(np.take(task.s.names, task.s.codes)) == list(CLEAN["sex"])
    assert list(task.y.codes) == list(CLEAN["repaid"])


def spelled(**columns):
    own = {name: CLEAN[name].map(spell) for name, spell in columns.items()}
    return ISO.assign(**own).to_csv(index=False)


def dated(pattern):
    return spelled(applied=lambda day: day.strftime(pattern))


def indian(number):
    return re.sub(r"(\d)(?=(\d\d)*\d{3}$)", r"\1,", str(number))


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


SAME = {
    **{
        each: (dated(each), {})
        for each in ["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]
    },
    **{
        each: (dated(each), {})
        for each in ["%m/%d/%y", "%d-%b-%y", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT02:00:00+02:00"]
    },
    "year-day-month, told": (dated("%Y-%d-%m"), {"date_formats": {"Applied": "%Y-%d-%m"}}),
    "rupees": (spelled(income=lambda n: f"₹{indian(n)}"), {}),
    "dollars": (spelled(debt=lambda n: f"(${-n:,.2f})" if n < 0 else f"${n:,.2f}"), {}),
    "euros": (
        spelled(
            debt=lambda n: f"{n:.2f} €".replace(".", ","),
            income=lambda n: f"{n:,}".replace(",", "."),
        ),
        {"decimal": ","},
    ),
    "spaces and per cent": (
        spelled(income=lambda n: f"{n:,}".replace(",", "\u202f"), debt="{}%".format),
        {},
    ),
    "dots for thousands": (
        spelled(
            income=lambda n: f"{n:,}".replace(",", "."), debt=lambda n: str(n).replace(".", ",")
        ),
        {"thousands": "."},
    ),
    "commas in the names": (
        ISO.rename(columns={"income": "Betrag, EUR", "debt": "Zins, %"}).to_csv(
            index=False, sep=";", decimal=","
        ),
        {"decimal": ","},
    ),
    "a blank first line": ("\n" + TEXT, {}),
    "sep=;": ("sep=;\n" + ISO.to_csv(index=False, sep=";"), {}),
    "a comma in a name": (
        ISO.rename(columns={"income": "income, gross"}).to_csv(index=False, sep=";"),
        {},
    ),
    "a column twice": (ISO[[*ISO, "debt", "sex"]].to_csv(index=False), {}),
    "a separator typed as \\t": (
        ISO.assign(job=CLEAN["job"]).to_csv(index=False, sep="\t"),
        {"separator": "\\t"},
    ),
}


@pytest.mark.parametrize("case", SAME)
def test_the_clean_result_with_no_warning(tmp_path, case):
    task, said = read(tmp_path, SAME[case][0], **SAME[case][1])
    assert_clean(task)
    assert said == ""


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
    assert_clean(read(tmp_path, write, name)[0])


@pytest.mark.parametrize(
    ("name", "write"),
    [
        (
            "a.parquet",
            CLEAN.set_axis(
                pd.Index(np.random.default_rng(1).permutation(999)[:N], name="index")
            ).to_parquet,
        ),
        ("a.csv", ISO.assign(n=np.random.default_rng(1).permutation(N) + 1).to_csv(index=False)),
        ("a.csv", ISO.assign(name=[f"Person {n}" for n in range(N)]).to_csv(index=False)),
        ("a.csv", ISO.assign(customerID=7 * np.arange(N)).to_csv(index=False)),
    ],
    ids=["saved index", "row number", "name", "key"],
)
def test_an_index_or_identifier_is_no_feature_unless_it_is_named(tmp_path, name, write):
    task, said = read(tmp_path, write, name)
    assert_clean(task)
    (key,) = (row["column"] for row in task.origin.columns if row["role"] == "identifier, not used")
    assert f"not a feature: '{key}'" in said
    assert list(read(tmp_path, write, name, {"features": [key]})[0].features) == [key]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (
            spelled(income=lambda n: f"{n % 150} acres"),
            "'income' is read as .* categories.*too rare",
        ),
        (
            TEXT.replace(ISO["applied"][0], "2023-02-30"),
            r"In \d rows the column 'applied' holds no date",
        ),
    ],
    ids=["rare", "no such day"],
)
def test_a_column_that_is_wasted_is_named(tmp_path, content, warning):
    assert re.search(warning, read(tmp_path, content)[1])


def test_a_mark_among_dates_is_missing_and_counted(tmp_path):
    task, _ = read(
        tmp_path, ISO.assign(applied=ISO["applied"].mask(ISO.index < 9, "NA")).to_csv(index=False)
    )
    assert list(task.features["applied"][9:]) == list(CLEAN["applied"][9:])
    listed = pd.DataFrame(task.origin.columns).set_index("column")
    assert list(listed.loc["applied", ["role", "read_as", "missing"]]) == [
        "feature",
        "times, as ISO8601",
        9,
    ]
    assert list(listed["role"][["sex", "repaid"]]) == ["sensitive", "target"]


@pytest.mark.parametrize(
    "names", [("02134", "10001"), ("10", "1E1"), ("12345678901234567", "12345678901234568")]
)
def test_groups_stay_as_they_are_written(tmp_path, names):
    assert (
        read(tmp_path, spelled(sex=dict(zip(["female", "male"], names, strict=True))))[0].s.names
        == names
    )


DITTO = ISO.assign(job=np.where(np.isin(ISO.index, [9, 49]), '"', "ok"))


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
        read(tmp_path, content, name)


def test_formulas_without_saved_values_are_named(tmp_path):
    def write(path):
        book = openpyxl.Workbook()
        for row in [[*ISO, "twice"], *([*row, "=B2*2"] for row in ISO.to_numpy().tolist())]:
            book.active.append(row)
        book.save(path)

    assert f"{N} cells hold formulas" in read(tmp_path, write, "a.xlsx")[1]


def test_all_faults_are_named_in_one_run(tmp_path):
    table = ISO.assign(
        sex=ISO["sex"].mask(ISO.index < 3, "male."), repaid=ISO["repaid"].mask(ISO.index > 230)
    )
    table = table.assign(income=table["income"].astype(object).mask(ISO.index < 2, "unknown"), w=-1)
    with pytest.raises(ValueError, match="5 things are wrong") as caught:
        read(tmp_path, table.to_csv(index=False), spec={"exclude": ["jobs"], "weight": "w"})
    for fix in (
        "--map",
        "--drop-missing",
        "'unknown' cannot be read",
        "Did you mean 'job'",
        "negative",
    ):
        assert fix in str(caught.value)


@pytest.mark.parametrize("seed", range(40))
def test_any_spelling_gives_the_clean_result_or_its_cause(tmp_path, seed):
    def any_of(*choices):
        return choices[rng.integers(len(choices))]

    rng = np.random.default_rng(seed)
    comma = rng.random() < 0.3
    title = any_of("", "", "", "Loans, 2024\n", "Loans\n\n")
    money = any_of("{}", "£{}", "{} kr")
    marks = str.maketrans(",.", ".,") if comma else {}
    table = ISO.assign(
        income=CLEAN["income"]
        .map(any_of("{}", "{:,}").format)
        .str.translate(marks)
        .map(money.format),
        debt=CLEAN["debt"].map(any_of("{}", "{:.2f}", "{:.4E}").format).str.translate(marks),
        applied=CLEAN["applied"].dt.strftime(
            any_of("%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", "%d %B %Y", "%d/%m/%Y %H:%M")
        ),
    )
    separator = any_of(*",;\t|")
    text = title + table.to_csv(index=False, sep=separator, quoting=any_of(0, 1, 2))
    text = any_of("", "\ufeff") + text.replace("\n", any_of("\n", "\r\n", "\r"))
    told = {"decimal": ","} if comma and separator != ";" else {}
    if told:
        with pytest.raises(ValueError, match="--decimal"):
            read(tmp_path, text)
    task, said = read(tmp_path, text, **told)
    assert_clean(task)
    assert said == ""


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
