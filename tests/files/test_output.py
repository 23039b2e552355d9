import csv
import json
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest

from upwell import UpwellError
from upwell.files.output import check_output, replacing, write_table
from upwell.files.tables import read_table

HOSTILE = [
    "=1+1",
    "+1",
    "-1",
    "@SUM(A1)",
    " =1",
    "\t=1",
    "＝1",
    "a;=1+1",
    'a;"=1',
    "a\n=1",
    "{=1}",
    "<r><f>1</f></r>",
    "https://a.example",
]
PLAIN = ["oat-milk", "c++", "a, b", 'tv 55"', "größe", "a@b"]
TABLE = pl.DataFrame({"=query": HOSTILE + PLAIN}).with_columns(
    change=pl.lit(-1.5), queries=pl.concat_list("=query"), kind=pl.lit("=new", pl.Categorical)
)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula_however_a_spreadsheet_splits_the_line(tmp_path, name, delimiter):
    write_table(TABLE.drop("change"), tmp_path / name)
    with (tmp_path / name).open(newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))]


def test_harmless_text_and_numbers_are_left_alone(tmp_path):
    write_table(TABLE, tmp_path / "out.csv")
    read = pl.read_csv(tmp_path / "out.csv").tail(len(PLAIN))
    assert read.to_series().to_list() == PLAIN
    assert set(read["change"]) == {-1.5}


def test_a_workbook_holds_text_as_it_was_typed(tmp_path):
    write_table(TABLE, tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet
    assert pl.read_excel(tmp_path / "out.xlsx")["=query"].to_list() == HOSTILE + PLAIN


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".json", ".parquet", ".xlsx"])
def test_every_format_takes_every_kind_of_cell(tmp_path, suffix, rows):
    cells = {"query": "007", "Query": "b", "at": datetime(2026, 1, 5, 9, tzinfo=UTC), "x": float("nan")}
    table = pl.DataFrame([cells | {"list": [1, 2], "record": {"a": None}, "none": None}]).head(rows)
    write_table(table, path := tmp_path / f"out{suffix}")
    if suffix in (".json", ".jsonl"):
        read = json.loads(path.read_text() or "[]")
        assert str(read).count("'at': '2026-01-05T09:00:00Z', 'x': None") == rows
    else:
        assert read_table(path)["query"].to_list() == ["007"] * rows


def test_a_failed_write_leaves_the_old_file(write, tmp_path):
    path = write("old")
    with pytest.raises(KeyError), replacing(path) as draft:
        draft.write_text("half")
        raise KeyError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private(write):
    (path := write("old")).chmod(0o600)
    write_table(TABLE, path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_no_input_is_overwritten_however_it_was_named(write, tmp_path):
    path = write("query\n", "logs/a.xlsx")
    for source in (path, tmp_path / "logs", f"{tmp_path}/*/*.xlsx", path / "Sheet1"):
        with pytest.raises(UpwellError, match="is an input"):
            check_output(path, [source])
    check_output(write("old", "out.csv"), [tmp_path / "logs", "-"])
