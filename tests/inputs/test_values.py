import re

import numpy as np
import pytest

from tests.support.files import CLEAN, ISO, TEXT, assert_clean, dated, read_task, spelled

pytestmark = pytest.mark.usefixtures("no_diagnostics")


def indian(number):
    return re.sub(r"(\d)(?=(\d\d)*\d{3}$)", r"\1,", str(number))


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
    task, said = read_task(tmp_path, SAME[case][0], **SAME[case][1])
    assert_clean(task)
    assert said == ""


@pytest.mark.parametrize(
    "names", [("02134", "10001"), ("10", "1E1"), ("12345678901234567", "12345678901234568")]
)
def test_groups_stay_as_they_are_written(tmp_path, names):
    assert (
        read_task(tmp_path, spelled(sex=dict(zip(["female", "male"], names, strict=True))))[
            0
        ].s.names
        == names
    )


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
            read_task(tmp_path, text)
    task, said = read_task(tmp_path, text, **told)
    assert_clean(task)
    assert said == ""
