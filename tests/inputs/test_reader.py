"""Files as people save them give the clean file's task, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest

from tests.support.notes import label_like_missing, may_leak, merged_labels, rows_left_out
from ufate.inputs import reader
from ufate.inputs.builder import make_task
from ufate.inputs.diagnostics import warn_of_leakage
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split

pytestmark = label_like_missing  # two regions are called "NA" and "None"

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "score": RNG.normal(size=200).round(2),
        "job": RNG.choice(["café", "shop, large", "none"], 200),
        "region": RNG.choice(["NA", "None", "Süd"], 200),
        "income": RNG.choice(["<=50K", ">50K"], 200),
    }
)
TEXT = CLEAN.to_csv(index=False)
SPLIT = {"validation": 0.1, "test": 0.3, "seed": 0}


def task_of(tmp_path, content, name="data.csv", form=None, **spec):
    path = tmp_path / name
    if callable(content):
        content(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    settings = {"target": "income", "sensitive": [{"column": "region"}], "positive": ">50k"}
    named = [settings["target"], "region"]
    table, read_as, _ = reader.read(path, reader.FileFormat(**form or {}), named)
    return make_task(table, TaskSpec(**settings | spec), Split(**SPLIT), form=read_as)


def changed(**columns):
    return CLEAN.assign(**columns).to_csv(index=False)


def first(column, value, rows=3):
    return changed(**{column: CLEAN[column].astype(object).mask(CLEAN.index < rows, value)})


@pytest.mark.parametrize(
    ("content", "name", "form"),
    [
        (TEXT, "a.csv", {}),
        ("\ufeff" + TEXT.replace("\n", "\r\n"), "a.csv", {}),
        (TEXT.replace("\n", "\n,,,\n\n"), "a.csv", {}),
        (CLEAN.to_csv(), "a.csv", {}),
        (CLEAN.to_csv(index=False, sep=";"), "a.csv", {}),
        (CLEAN.to_csv(index=False, sep=";", decimal=","), "a.csv", {"decimal": ","}),
        (CLEAN.to_csv(index=False, sep="\t"), "a.tsv", {}),
        (TEXT.encode("cp1252"), "a.csv", {"encoding": "cp1252"}),
        (TEXT.encode("utf-16"), "a.txt", {"encoding": "utf-16"}),
        ("Pay survey\n\n" + TEXT, "a.csv", {"header_row": 3}),
        ("Pay survey\n\n" + TEXT, "a.csv", {}),
        ("Pay survey,,,\nOf income, by region\n" + TEXT, "a.csv", {}),
        (CLEAN.to_csv(index=False, sep=";", decimal=","), "a.csv", {}),
        (first("region", CLEAN["region"].str.lower(), 9), "a.csv", {}),
        (first("income", CLEAN["income"].str.replace("5", " 5"), 9), "a.csv", {}),
        (TEXT.replace("region,income", " Region , INCOME"), "a.csv", {}),
        (changed(income=" " + CLEAN["income"], job=CLEAN["job"].str.upper()), "a.csv", {}),
        (lambda path: CLEAN.to_csv(path, index=False), "a.csv.gz", {}),
        (lambda path: CLEAN.astype({"job": "category"}).to_parquet(path), "a.parquet", {}),
        (lambda path: CLEAN.set_index("region").to_parquet(path), "a.parquet", {}),
        (lambda path: CLEAN.to_excel(path, index=False), "a.xlsx", {}),
        (lambda path: CLEAN.to_excel(path, index=False), "a.xlsx", {"decimal": ","}),
        (lambda path: CLEAN.to_excel(path, startrow=2, startcol=1, index=False), "a.xlsx", {}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
@merged_labels
def test_the_same_task_as_from_the_clean_file(tmp_path, content, name, form):
    task = task_of(tmp_path, content, name, form)
    assert list(task.features) == ["score", "job"]
    np.testing.assert_array_equal(task.features["score"], CLEAN["score"])
    assert list(task.features["job"]) == list(CLEAN["job"])
    assert list(np.take(task.s.names, task.s.codes)) == list(CLEAN["region"])
    np.testing.assert_array_equal(task.y.codes == task.target.positive, CLEAN["income"] == ">50K")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.to_csv(index=False, sep="|", decimal=","), "'score' holds numbers.*--decimal"),
        (TEXT.encode("cp1252"), "not utf-8 text.*--encoding"),
        (TEXT.encode("utf-16"), "--encoding"),
        ("Pay survey\n" * 60 + TEXT, "--header-row"),
        (TEXT.replace("income", "incomes"), "Did you mean 'incomes'"),
        (TEXT.replace("job", "Region "), "more than one column named 'region'"),
        (TEXT + TEXT, "repeats its header in 1 of its rows"),
        (TEXT + "0.5,café", "Line 202 has fewer fields"),
        (first("income", ">50K."), r"'>50K\.' and '>50K'.*--map"),
        (first("region", "None\u200b"), "differ only in punctuation"),
        (first("income", "?"), "'income' is missing in 3 of 200 rows.*--drop-missing"),
        (first("region", ""), "'region' is missing in 3 of 200 rows"),
        (changed(income=["0", "1", "NA", "1"] * 50), "missing in 50 of 200"),
        (changed(income=["no", "yes", "N/A", "no"] * 50), "'N/A' beside 'no', 'yes'.*--missing"),
        (first("score", "unknown"), "'unknown' cannot be read.*--missing"),
        (changed(region=CLEAN.index), "looks like an identifier"),
        (changed(region=CLEAN["score"]), "continuous values"),
        (changed(income=CLEAN.index % 60), "60 distinct values, and the limit is 50"),
        (CLEAN.head(5).to_csv(index=False), "Too few rows to split"),
        ("", "data.csv"),
        (TEXT.splitlines()[0], "has 0 rows"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_what_is_wrong_is_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        task_of(tmp_path, content)


@rows_left_out
def test_labels_can_be_mapped_and_rows_dropped_on_request(tmp_path):
    mapped = task_of(tmp_path, first("income", ">50K."), relabel={">50K.": ">50K"})
    assert mapped.y.names == ("<=50K", ">50K")
    assert list(mapped.y.codes[:3]) == [1, 1, 1]
    dropped = task_of(tmp_path, first("region", "?"), drop_missing=True)
    np.testing.assert_array_equal(dropped.features["score"], CLEAN["score"][3:])


@pytest.mark.parametrize(
    ("labels", "positive", "meant"),
    [
        (["no", "Yes"], None, "Yes"),
        (["FALSE", "TRUE"], None, "TRUE"),
        (["no", "yes"], True, "yes"),
        (["1", "2.0"], "2", 2),
        (["A+", "A-"], "A-", "A-"),
    ],
)
def test_labels_of_any_spelling(tmp_path, labels, positive, meant):
    task = task_of(tmp_path, changed(income=labels * 100), positive=positive)
    assert task.y.names[task.target.positive] == meant


def test_a_mapping_never_changes_a_column_that_it_was_not_meant_for(tmp_path):
    content = changed(income=[0, 1] * 100, region=["0", "1", "01", "2"] * 50)
    with pytest.raises(ValueError, match="would change each of 'income', 'region'"):
        task_of(tmp_path, content, positive=1, relabel={"0": "2"})
    task = task_of(tmp_path, content, positive=1, relabel={"Income:0": "1", "income:1": "2"})
    assert (task.y.names, task.s.names) == ((1, 2), ("0", "01", "1", "2"))
    assert list(task.y.codes[:2]) == [0, 1]


def test_a_number_as_the_mark_of_a_missing_value_and_dates_as_groups(tmp_path):
    task = task_of(tmp_path, first("score", -999.0), form={"missing": ["-999"]})
    assert task.features["score"].isna().sum() == 3
    days = CLEAN.assign(region=pd.to_datetime(["2024-01-01", "2024-01-02"] * 100))
    assert task_of(tmp_path, days.to_parquet, "a.parquet").s.names == ("2024-01-01", "2024-01-02")


def test_rows_keep_their_places_past_an_empty_one(tmp_path):
    header, rest = TEXT.split("\n", 1)
    assert list(task_of(tmp_path, f"{header}\n,,,\n{rest}").features.index) == list(range(1, 201))


def test_the_choice_of_features(tmp_path):
    def features(**spec):
        return task_of(tmp_path, changed(day="2024-02-29", code=CLEAN.index % 4), **spec).features

    assert list(features(sensitive_as_input=True, exclude=["Job", "day"])) == [
        "score",
        "region",
        "code",
    ]
    assert list(features(features=["code", "score"])) == ["score", "code"]
    assert [kind.kind for kind in features(categorical=["code"]).dtypes] == list("fOMO")
    with pytest.raises(ValueError, match="'income' cannot be a feature"):
        features(features=["income"])


@may_leak
def test_a_feature_that_leaks_the_target_is_named(tmp_path):
    rich = CLEAN["income"] == ">50K"
    leaks = {
        "pay": 40 + 20 * rich + CLEAN["score"],
        "band": [f"{i % 5}{r}" for i, r in enumerate(rich)],
    }
    task = task_of(tmp_path, changed(**leaks))
    with pytest.warns(UserWarning, match="may leak the target") as caught:
        warn_of_leakage(task)
    assert [str(each.message).split("'")[1] for each in caught] == ["pay", "band"]


def test_reading_only_some_columns_gives_the_same_rows_and_leaves_the_others_as_they_are(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("note, y,s,x\n a ,+1,f, 2\n?,,, \nb,,?,\n,0.5,m ,3\n")
    whole, some = (
        reader.read(path, reader.FileFormat(), (), only)[0] for only in (None, ["Y", "s"])
    )
    pd.testing.assert_frame_equal(some[["y", "s"]], whole[["y", "s"]])
    assert whole["y"].dropna().to_dict() == {0: 1, 3: 0.5}
    assert list(some.index) == [0, 2, 3]
    assert some["note"][0] == " a "

    path.write_text("note, y,s\na,1,f\n note , y,s\nb,0,m\n")
    with pytest.raises(ValueError, match="repeats its header in 1"):
        reader.read(path, reader.FileFormat(), (), ["y", "s"])
