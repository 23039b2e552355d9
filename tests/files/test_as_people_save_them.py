import csv
import io
import json
from itertools import pairwise

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import upwell
from upwell import UpwellError
from upwell.files.blocks import NOT_DATA, cut_blocks
from upwell.files.delimited import Delimited
from upwell.files.sources import open_table
from upwell.files.tables import read_table

HEADER = ("query", "id", "clicks")
ROWS = [
    ("café crème", "007", "12"),
    ("null", "010", "3"),
    ("NA", "011", "40"),
    ('tv 55"', "012", "7"),
    ("shoes, red; größe 9", "013", "1"),
    ("total", "014", "9"),
    ("#1 dad", "015", "2"),
]


def saved(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


CLEAN = saved()
FORMS = {
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "backslashes": saved(quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "crlf": saved(lineterminator="\r\n"),
    "cr": saved(lineterminator="\r"),
    "cr cr lf": saved(lineterminator="\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": saved(delimiter="\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "cp1252": CLEAN.encode("cp1252"),
    "titles": 'Search report\n"March 1, 2026 - March 7, 2026"\n\n' + CLEAN,
    "padded titles": "Search report,,\nFrom,2026-03-01,\n,,\n" + CLEAN,
    "comments": "# ------\n# Query, by day\n# ------\n\n" + CLEAN,
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "fenced": "```csv\n" + CLEAN + "```\n",
    "blank rows": saved([HEADER, ROWS[0]]) + "\n  \n,,\n" + saved(ROWS[1:]) + ',,\n"","",""\n\n',
    "rule": saved([HEADER, ("---", "---", "---"), *ROWS]),
    "total with a gap": CLEAN + "Total,,74\n",
    "total that adds up": CLEAN + "total,x,74",
    "totals by kind": CLEAN + "Total: Account,-,30\nTotal: Video,-,0\n",
    "total on top": saved([HEADER, ("Grand total", "", "74"), *ROWS]),
    "German total": saved([HEADER, *ROWS, ("Gesamt", "", "74")], delimiter=";"),
    "two files joined": saved([HEADER, *ROWS[:3]]) + "\ufeff" + saved([HEADER, *ROWS[3:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(write, form):
    table = read_table(write(FORMS[form]))
    assert (tuple(table.columns), table.rows()) == (HEADER, ROWS)


@pytest.mark.parametrize("form", sorted(set(FORMS) - {"two files joined"}))
def test_a_reader_of_one_column_gets_the_same_rows(write, form):
    rows = [piece.read().table for piece in open_table(write(FORMS[form]), HEADER).pieces(["query"])]
    assert [query for part in rows for query in part["query"].to_pylist()] == [row[0] for row in ROWS]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", "žlutý kůň, červené šaty, příslušenství, dětské boty, řízek, stříbrný náramek"),
        ("cp1251", "купить телефон, красное платье, детская обувь, зимняя куртка, погода завтра"),
        ("cp1253", "κόκκινο φόρεμα, παιδικά παπούτσια, καιρός αύριο, χειμερινό μπουφάν, κινητό"),
        ("cp1254", "kırmızı elbise, çocuk ayakkabısı, kışlık mont, yarın hava, gümüş bileklik, dağ"),
        ("cp932", "赤いドレス, 子供の靴, 明日の天気, 冬のジャケット, 携帯電話を買う"),
        ("gb18030", "红色连衣裙, 儿童鞋子, 明天天气, 冬季外套, 购买手机, 笔记本电脑"),
        ("cp1252", "jalapeño"),
    ],
)
def test_code_pages_are_recognised(write, encoding, words):
    queries = words.split(", ")
    text = saved([HEADER, *((query, "1", "2") for query in queries)])
    assert read_table(write(text.encode(encoding)))["query"].to_list() == queries


def test_a_code_page_may_first_show_far_into_a_file(write):
    path = write(("query,id\n" + "milk,1234567890123456\n" * 250_000 + "crème brûlée,2\n").encode("cp1252"))
    assert read_table(path)["query"][-1] == "crème brûlée"


def test_a_damaged_byte_spoils_only_itself(write):
    table = read_table(write(b"query,id,clicks\ncaf\xe9,016,1\n" + b"milk,1,1\n" * 50_000 + saved(ROWS).encode()))
    assert table["query"].gather([0, -len(ROWS)]).to_list() == ["caf\ufffd", "café crème"]


def test_a_named_encoding_is_obeyed(write):
    path = write("query\nœuf\n".encode("mac-roman"))
    assert read_table(path, encoding="mac-roman")["query"].to_list() == ["œuf"]
    with pytest.raises(UpwellError, match="no encoding 'klingon'"):
        read_table(path, encoding="klingon")


def test_quotes_typed_into_a_tab_separated_file_stay_in_their_row(write):
    queries = ['"oat milk', "rye", '12" pizza', '"a" or "b', "salt", 'end"']
    path = write("query\tid\n" + "".join(f"{query}\t{n}\n" for n, query in enumerate(queries)))
    assert read_table(path)["query"].to_list() == queries


def test_a_backslash_escapes_only_inside_quotes(write):
    path = write('id,query\n1,"tv 55\\" oled"\n2,"a, \\"b\\""\n3,c:\\\n4,ac\\dc\n')
    assert read_table(path)["query"].to_list() == ['tv 55" oled', 'a, "b"', "c:\\", "ac\\dc"]


def test_a_search_for_total_is_no_total(write):
    rows = [("Total", "001", "5"), *ROWS, ("Total recall", "", "900"), ("Total", "002", "6")]
    assert read_table(write(saved([HEADER, *rows]))).rows() == rows


def test_rows_left_out_are_named_by_line(write):
    text = 'Title\nquery,n\na,1\n,\n"b\n,\nc",2\n\nd,3,4\n \ne,5\nTotal,\n'
    (rows,) = (piece.read() for piece in open_table(write(text), ["query"]).pieces(["query"]))
    assert rows.table["query"].to_pylist() == ["a", "b\n,\nc", "e"]
    assert rows.positions().tolist() == [3, 5, 11]
    assert rows.left_out == [(4, NOT_DATA), (9, "3 fields where the header has 2"), (10, NOT_DATA), (12, NOT_DATA)]


def test_a_heading_may_span_lines(write):
    table = read_table(write('"Search\nterm","Clicks\n(all)"\nmilk,3\nrye,4\n'))
    assert table.to_dicts()[0] == {"Search term": "milk", "Clicks (all)": "3"}


def test_repeated_and_missing_headings_are_told_apart(write):
    assert read_table(write("query,n,n,,n 3\na,1,2,3,4\n")).columns == ["query", "n", "n 3", "column 4", "n 3 5"]


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("milk\nsearch\nrye\n", ["milk", "search", "rye"]),
        ("query\nmilk, oat\n-\n \nrye\n", ["milk, oat", "-", "rye"]),
        ("My list\n\nKeyword\nmilk\nrye\n", ["milk", "rye"]),
        ("```\nmilk\nrye\n```\n", ["milk", "rye"]),
        ("a, b\nc\nd; e\nf\n", ["a, b", "c", "d; e", "f"]),
        ("2026\n007\n", ["2026", "007"]),
    ],
)
def test_a_list_loses_no_line(write, text, queries):
    assert upwell.cluster(write(text))["query"].to_list() == queries


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("milk,3\nrye,4\n", ["milk", "rye"]),
        ("milk,dairy\nrye,bakery\n", ["milk", "rye"]),
        ("Begriff,Menge\nmilk,3\nrye,4\n", ["milk", "rye"]),
        ("milk,2026-01-05\nsearch,2026-01-05\nrye,2026-01-06\n", ["milk", "search", "rye"]),
        ("milk,3\nsearch,4\nrye,5\n", ["milk", "search", "rye"]),
        ("From,2026-01-05\nQuery,When\nmilk,2026-01-05\nrye,2026-01-06\n", ["milk", "rye"]),
        ("query,2025,2026\nmilk,1,2\nrye,3,4\n", ["milk", "rye"]),
    ],
)
def test_a_column_chosen_by_number_needs_no_header(write, text, queries):
    assert upwell.cluster(write(text), query_column="1")["query"].to_list() == queries


def test_a_file_without_a_header_asks_for_a_number(write):
    with pytest.raises(UpwellError, match=r"has no header.*give its number.*--query-column"):
        upwell.cluster(write("milk,3\nrye,4\n"))


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_a_table(write, indent):
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    assert read_table(write(json.dumps(records, indent=indent))).rows() == ROWS


def test_a_pandas_column_may_mix_text_and_numbers():
    frame = pd.DataFrame({"query": ["milk", 501, None], 0: [1, 2, 3]})
    assert read_table(frame).rows() == [("milk", 1), ("501", 2), (None, 3)]


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame({"query": ["milk", "rye"] * 5000, "n": range(10_000)})
    frame.write_parquet(tmp_path / "table.bin")
    assert read_table(tmp_path / "table.bin").equals(frame)


_TEXT = st.text('ab é,;"\t\n', max_size=6)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(_TEXT, _TEXT), max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.lists(st.integers(0, 120), max_size=6),
)
def test_what_python_writes_reads_back_wherever_chunks_end(cells, delimiter, newline, cuts):
    rows = [(f"x{n}", left.replace(delimiter, ""), right.replace("\n", "")) for n, (left, right) in enumerate(cells)]
    data = saved([("id", "query", "term"), *rows], delimiter=delimiter, lineterminator=newline).encode()
    layout = Delimited.detect(data, ["query", "term"])
    chunks = [data[start:end] for start, end in pairwise([0, *sorted(cuts), len(data) + 120])]
    parsed = [layout.parse(block, layout.names) for block in cut_blocks(chunks, layout, layout.start, "")]
    assert [tuple(row.values()) for part in parsed for row in part.table.to_pylist()] == rows
