import openpyxl
import pytest

from ufate.inputs import reader
from ufate.inputs.columns import column_named
from ufate.inputs.values import FileFormat

ROWS = [["sex", "Hired\n(yes or no)"], ["f", "yes"], ["#N/A", "no"], ["m", "#DIV/0!"], ["m", "no"]]


def workbook():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    return book


def read(book, tmp_path):
    book.save(path := tmp_path / "a.xlsx")
    return reader.read(path, FileFormat(), ["sex", "hired (yes or no)"]).rows


def test_an_error_is_a_missing_value_and_a_line_break_a_space(tmp_path):
    table = read(workbook(), tmp_path)
    assert table.fillna("").to_numpy().tolist() == [
        ["f", "yes"],
        ["", "no"],
        ["m", ""],
        ["m", "no"],
    ]
    assert column_named(table, "Hired (yes or no)", "") == ROWS[0][1]


def test_the_sheet_is_the_first_that_has_the_columns(tmp_path):
    book = workbook()
    book.active.title = "Staff"
    book.create_sheet("Notes", 0).append(["About this form"])
    with pytest.warns(UserWarning, match="The sheet 'Staff' was read"):
        assert len(read(book, tmp_path)) == 4


def test_hidden_rows_are_ambiguous_unless_they_are_empty(tmp_path):
    book = workbook()
    book.active.row_dimensions[9].hidden = True
    assert len(read(book, tmp_path)) == 4
    book.active.row_dimensions[2].hidden = book.active.row_dimensions[5].hidden = True
    with pytest.raises(ValueError, match="2 rows of the sheet 'Sheet' are hidden"):
        read(book, tmp_path)
