from datetime import date, datetime, time

import pytest
import xlsxwriter

import upwell
from upwell import UpwellError
from upwell.files.tables import read_table

HEADER = ["Query", "Id", "Share"]
ROWS = [["null", "007", 1.25e-12], [501, 4000123456789, 3], ["two\nlines", "x", 0.5]]
READ = [("null", "007", "1.25e-12"), ("501", "4000123456789", "3"), ("two\nlines", "x", "0.5")]


@pytest.fixture
def workbook(tmp_path):
    def save(sheets, corner=(0, 0), hidden=(), **options):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy hh:mm", **options}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(corner[0] + number, corner[1], row)
                if name in hidden:
                    sheet.hide()
        return path

    return save


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
@pytest.mark.parametrize("titles", [[], [["Report"], ["From", date(2026, 1, 5)], []]])
def test_titles_and_margins_change_nothing(workbook, corner, titles):
    table = read_table(workbook({"Data": [*titles, HEADER, *ROWS, [], ["Total", None, 3.5]]}, corner))
    assert (table.columns, table.rows()) == (HEADER, READ)


@pytest.mark.parametrize("date_1904", [False, True])
def test_typed_dates_and_times(workbook, date_1904):
    rows = [["query", "day", "at", "moment"], ["a", date(2026, 1, 2), time(9, 5), datetime(2026, 1, 2, 9, 5, 7)]]
    rows += [["b", date(2026, 2, 1), time(23, 59, 59), datetime(2026, 2, 1)]]
    assert read_table(workbook({"Data": rows}, date_1904=date_1904)).rows() == [
        ("a", "2026-01-02", "09:05:00", "2026-01-02 09:05:07"),
        ("b", "2026-02-01", "23:59:59", "2026-02-01 00:00:00"),
    ]


def test_the_sheets_with_the_table_are_read_as_one(workbook, notes):
    sheets = {"Notes": [["Made on Monday"]], "Jan": [HEADER, *ROWS[:2]], "Empty": []}
    sheets |= {"Feb": [["February"], HEADER, ROWS[2]], "Old": [HEADER, ["x", "y", 1]]}
    path = workbook(sheets, hidden=["Old"])
    assert read_table(path).rows() == READ
    assert "'Jan', 'Feb'" in notes.text
    assert read_table(path / "Old").rows() == [("x", "y", "1")]
    with pytest.raises(UpwellError, match=r"no such sheet; the workbook has 'Notes', 'Jan'"):
        read_table(path / "March")


def test_an_extract_is_not_counted_twice(workbook):
    with pytest.raises(UpwellError, match=r"repeat each other's rows; name one, like .*book\.xlsx/All"):
        read_table(workbook({"All": [HEADER, *ROWS], "Top": [HEADER, ROWS[0]]}))


def test_a_list_without_a_header(workbook):
    assert upwell.cluster(workbook({"List": [["milk"], [], [7], ["a, b"]]}))["query"].to_list() == ["milk", "7", "a, b"]


def test_a_rejected_row_is_named_by_its_row_number(workbook, ingested):
    rows = [["Report"], ["time", "query"], [datetime(2026, 1, 5, 9), "milk"], ["soon", "rye"]]
    with pytest.raises(UpwellError, match="line 6: the time cannot be read"):
        ingested(workbook({"Data": rows}, corner=(2, 1)))


def test_a_workbook_is_known_by_its_content(workbook, tmp_path):
    assert read_table(workbook({"Data": [HEADER, *ROWS]}).rename(tmp_path / "book.csv")).rows() == READ


def test_an_empty_workbook(workbook):
    with pytest.raises(UpwellError, match="is empty"):
        read_table(workbook({"Data": []}))


def test_two_far_cells_are_refused_before_memory_is_taken_for_all_between(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "query"), sheet.write("XFD1048576", "milk")
    with pytest.raises(UpwellError, match="spans over 60,000,000 cells"):
        read_table(tmp_path / "book.xlsx")
