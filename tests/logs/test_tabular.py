from datetime import date, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from upwell import UpwellError
from upwell.files.blocks import NOT_DATA
from upwell.files.sources import open_table
from upwell.logs.options import LogOptions
from upwell.logs.tabular import HEADER_NAMES, TabularLog


@pytest.fixture
def saved(tmp_path):
    def save(text, name="log.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def read(saved):
    """The searches of a log, with their times as text, and the rows that were left out."""

    def parse(text, **options):
        table = open_table(saved(text), HEADER_NAMES)
        log = TabularLog.prepare(table, LogOptions(**options))
        parts = [log.parse(piece.read()) for piece in table.pieces(log.columns)]
        searches = pl.concat(pl.DataFrame(part.searches) for part in parts)
        times = pl.col("time").cast(pl.Datetime("us")).dt.to_string("%F %T").str.strip_suffix(" 00:00:00")
        return searches.with_columns(times), [entry for part in parts for entry in part.left_out]

    return parse


def test_columns_are_found_in_any_case_and_cells_stay_as_typed(read):
    searches, _ = read('USER_ID;Search Term;TimeStamp;Searches\n007; null ;13.01.2026 09:00:01;"1.204"\n')
    assert searches.drop("coarse").to_dicts() == [
        {"time": "2026-01-13 09:00:01", "query": "null", "user": "007", "count": 1204}
    ]


@pytest.mark.parametrize(
    ("header", "cells", "time"),
    [
        ("date,time", "13/01/2026,9:05:07 PM", "2026-01-13 21:05:07"),
        ("Datum,Uhrzeit", "02.01.2026,21:05", "2026-01-02 21:05:00"),
        ("date,hour", "20260113,9", "2026-01-13 09:00:00"),
        ("date,time", "2026-01-13,0.25", "2026-01-13"),
        ("date,time", "2026-01-13,2026-01-13 21:05:07", "2026-01-13 21:05:07"),
        ("date,time", "2026-01-13,1768338307", "2026-01-13 21:05:07"),
        ("year,month,day", "2026,1,13", "2026-01-13"),
        ("year,month", "2026,2", "2026-02-01"),
        ("Year,Month", "2026,February", "2026-02-01"),
        ("year,month", "2026,2026-02", "2026-02-01"),
        ("year,month,week", "2026,1,3", "2026-01-12"),
        ("week", "2026-03", "2026-01-12"),
        ("yearWeek", "202603", "2026-01-12"),
        ("week", "2026-01-11", "2026-01-11"),
        ("month", "2026-03", "2026-03-01"),
        ("logged time (UTC)", "2026-01-13 21:05:07", "2026-01-13 21:05:07"),
    ],
)
def test_a_time_may_be_spread_over_columns(read, header, cells, time):
    assert read(f"{header},query\n{cells},milk\n")[0]["time"].to_list() == [time]


def test_the_order_of_day_and_month_is_settled_by_any_date_of_the_file(read):
    early = "time,query\n" + "02/01/2026 09:00,oat milk for the barista at home\n" * 100_000
    assert read(early + "13/01/2026 09:00,rye\n")[0]["time"][0] == "2026-01-02 09:00:00"
    assert read(early + "01/13/2026 09:00,rye\n")[0]["time"][0] == "2026-02-01 09:00:00"


def test_dates_that_could_be_either_are_refused_until_an_option_settles_them(read):
    text = "date,query\n01/01/2026,milk\n02/01/2026,rye\n"
    with pytest.raises(UpwellError, match=r"02/01/2026 .* --day-first or --month-first"):
        read(text)
    assert read(text, day_first=True)[0]["time"][1] == "2026-01-02"
    assert read(text, day_first=False)[0]["time"][1] == "2026-02-01"


def test_a_large_column_of_no_times_is_refused_at_once(read):
    with pytest.raises(UpwellError, match=r"column 'time' holds 'u0' and the like.*--time-column"):
        read("time,query\n" + "".join(f"u{number},milk\n" for number in range(30_000)))


def test_a_short_year_that_comes_first_is_not_taken_for_a_day(read):
    with pytest.raises(UpwellError, match="seem to start with the year"):
        read("date,query\n" + "".join(f"26/01/{day:02},milk\n" for day in range(1, 9)))


def test_a_file_without_a_header_keeps_its_first_row(read):
    text = "2026-01-05 09:00:00\tu1\tsearch\n2026-01-05 09:00:01\tu2\tmilk\n"
    searches, _ = read(text, time_column="1", user_column="2", query_column="3")
    assert searches.select("user", "query").rows() == [("u1", "search"), ("u2", "milk")]
    with pytest.raises(UpwellError, match="has no header, so no time column by name"):
        read(text, query_column="3")


@pytest.mark.parametrize(
    ("cells", "column", "values"),
    [(["p12 p40", ""], "clicks", [["p12", "p40"], []]), (['"1,204"', "n/a"], "click_count", [1204, None])],
)
def test_clicks_may_say_which_or_how_many(read, cells, column, values):
    searches, _ = read("time,query,clicks\n" + "".join(f"2026-01-05,milk,{cell}\n" for cell in cells))
    assert searches[column].to_list() == values


def test_each_row_left_out_has_its_line_and_reason(read):
    lines = ["date,query,count", "2026-01-05,milk,1", "soon,rye,1", "2026-01-05,rye,1.5", ",rye,1", ",,"]
    lines += [f"2026-01-05,{'x' * 8193},1", "date,query,count", "#VALUE!,rye,1", "2026-01-05,Total,2", "Total,,3"]
    searches, left_out = read("\n".join(lines))
    assert searches["query"].to_list() == ["milk", "Total"]
    assert dict(left_out) == {
        **dict.fromkeys([3, 5, 9], "the time cannot be read"),
        **dict.fromkeys([6, 8, 11], NOT_DATA),
        4: "the count is not a whole number from 0 up",
        7: "the query is too long",
    }


@pytest.mark.parametrize(
    ("column", "form", "starts"),
    [
        ("day", "%d.%m.%Y", [date(2026, 1, 1) + timedelta(days) for days in range(20)]),
        ("week", "%G-W%V", [date(2025, 12, 15) + timedelta(weeks=weeks) for weeks in range(6)]),
        ("month", "%b %Y", [date(2026, month, 1) for month in range(1, 7)]),
    ],
)
def test_counts_by_period_give_what_their_first_days_give(saved, ingested, column, form, starts):
    rows = [(start, "milk", 1204) for start in starts] + [(starts[-2], "oat milk", 2500), (starts[-1], "oat milk", 7)]
    clean = "date,query,count\n" + "".join(f"{start},{query},{count}\n" for start, query, count in rows)
    typed = f"{column},query,count\n" + "".join(f'{start:{form}},{query},"{count:,}"\n' for start, query, count in rows)
    novel = ingested(saved(typed)).novel()
    assert novel.select("query", "searches").rows() == [("oat milk", 2507)]
    assert_frame_equal(novel, ingested(saved(clean, "clean.csv")).novel())


@pytest.mark.parametrize("name", ["clicked", "clicks"])
@pytest.mark.parametrize("cells", [("1", "0", "0"), ("True", "False", ""), ("yes", "No", "-"), ("1.0", "0.0", "0.0")])
def test_a_click_may_be_a_yes_or_no(read, name, cells):
    searches, _ = read(f"time,query,{name}\n" + "".join(f"2026-01-13 09:00:01,sofa,{cell}\n" for cell in cells))
    assert "clicks" not in searches.columns and searches["click_count"].to_list() == [1, 0, 0]


@pytest.mark.parametrize("nothing", ["", "0", "-", "\\N", "NULL", "(not set)"])
def test_a_placeholder_is_no_clicked_document(read, nothing):
    searches, _ = read(f"time,query,sku\n2026-01-13,sofa,{nothing}\n2026-01-13,sofa,1\n2026-01-13,sofa,4711.0\n")
    assert searches["clicks"].to_list() == [[], ["1"], ["4711"]]


def test_a_user_id_written_as_a_float_is_the_same_user(read, saved, ingested):
    text = "time,query,user\n" + "".join(
        f"2026-01-13 09:00:01,a,{id}\n" for id in ("1103.0", "1103", "10.0.0.0", "v1.0")
    )
    assert read(text)[0]["user"].to_list() == ["1103", "1103", "10.0.0.0", "v1.0"]
    assert ingested(saved(text)).forget("1103.0")["rows"][0] == 2
