from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from upwell.clock import to_datetime
from upwell.logs.times import parse_times

MOMENT = datetime(2026, 3, 4, 21, 5, 7, tzinfo=UTC)
EPOCH = int(MOMENT.timestamp())


def read(cells, zone=None, day_first=True):
    times = parse_times(pa.chunked_array([pa.array(cells)]), zone, day_first)
    return [to_datetime(int(time)) if valid else None for time, valid, _ in zip(*times, strict=True)]


SAME_MOMENT = [
    "2026-03-04 21:05:07", "2026-03-04T21:05:07Z", "2026-03-04T22:05:07+0100", "2026-03-05T02:35:07+05:30",
    "2026-03-04 13:05:07-08", "2026-03-04 21:05:07 UTC", "2026-03-04 21:05:07,000", " 2026/3/4 21:05:07 ",
    "2026-03-04 22:05:07 +0100 CET", "2026-03-04T22:05:07+01:00[Europe/Berlin]", "2026-03-04t21:05:07z",
    "20260304T210507Z", "20260304 210507", "2026-03-04_21-05-07", "2026-03-04-21.05.07.000000", "20260304210507",
    "[04/Mar/2026:22:05:07 +0100]", "Wed, 04 Mar 2026 21:05:07 GMT", "Wed Mar  4 21:05:07 2026",
    "Wed Mar 04 16:05:07 EST 2026", "Wed Mar 04 21:05:07 +0000 2026",
    "Wed Mar 04 2026 22:05:07 GMT+0100 (Central European Standard Time)", "Mar 4, 2026 @ 21:05:07.000",
    "March 4th, 2026 at 9:05:07\u202fPM", "04-MAR-26 09.05.07.000000 PM", "4/3/26 9:05:07 p.m.",
    "04.03.2026, 21:05:07", "4. März 2026 um 22:05:07 MEZ", "mercredi 4 mars 2026 21:05:07",
    "4 de marzo de 2026 21:05:07", "21:05:07 04/03/2026", "2026年3月4日 21時05分07秒", "2026. 3. 4. 오후 9:05:07",
    str(EPOCH), f"{EPOCH}.0", f"{EPOCH}000", f"{EPOCH}000000", f"{EPOCH}000000000", f"{EPOCH:.9e}",
    "46085.878553241", "46085,878553241",
]  # fmt: skip


@pytest.mark.parametrize("text", SAME_MOMENT)
def test_forms_of_one_moment(text):
    assert read([text]) == [MOMENT]


def test_forms_may_be_mixed_with_each_other_and_with_junk():
    assert read([*SAME_MOMENT, None, "soon"]) == [MOMENT] * len(SAME_MOMENT) + [None, None]


@pytest.mark.parametrize("cell", [EPOCH, float(EPOCH), EPOCH * 10**9, 20260304210507, MOMENT])
def test_typed_cells(cell):
    assert read([cell, None]) == [MOMENT, None]


@pytest.mark.parametrize(
    ("text", "start"),
    [
        *((text, "2026-01-12") for text in ("2026-W03", "2026W3", "2026-W03-1", "Week 3, 2026", "KW 03/2026")),
        *((text, "2026-02-01") for text in ("2026-02", "202602", "02/2026", "Feb 2026", "Feb-26", "2026M02")),
        *((text, "2026-01-12") for text in ("20260112", "46034", "Week of Jan 12, 2026", "12 janv. 2026")),
        ("2026-W01", "2025-12-29"),
        ("2026-01-12 - 2026-01-18", "2026-01-12"),
        ("Dec 29 - Jan 4, 2026", "2025-12-29"),
        ("12–18 January 2026", "2026-01-12"),
        ("2026011209", "2026-01-12 09:00"),
        ("202601120930", "2026-01-12 09:30"),
        ("2026-01-12T09", "2026-01-12 09:00"),
        ("Jan 12, 2026 12 AM", "2026-01-12"),
        ("12/01/2026 12:30 PM", "2026-01-12 12:30"),
    ],
)
def test_a_period_stands_for_its_start_and_is_coarse(text, start):
    assert read([text]) == [datetime.fromisoformat(start).replace(tzinfo=UTC)]
    assert parse_times(pa.chunked_array([[text]]), None, True).coarse.all()


@pytest.mark.parametrize(
    "text",
    [
        "", "-5", "2026-02-30", "2026-13", "2025-W53", "2026-03-04 25:00", "2026-03-04 21:61", "Jan 26",
        "Mar  4 21:05:07", "21:05:07", "marketing 2026", "0000-00-00 00:00:00", "9" * 40, "20261304",
        "2026-03-04 21:05:07 IST", "2026-03-04 21:05:07+99:00", "2026-03-04 21:05:07 " + "x" * 200,
    ],
)  # fmt: skip
def test_what_is_no_time_is_not_guessed(text):
    assert read([text]) == [None]


def test_a_zone_of_several_meanings_is_the_one_given():
    assert read(["2026-03-05 02:35:07 IST"], "Asia/Kolkata") == [MOMENT]


def test_the_zone_applies_only_to_times_without_an_offset():
    cells = ["2026-03-04 22:05:07", "2026-03-04 21:05:07Z", str(EPOCH), "20260304220507"]
    assert read(cells, "Europe/Berlin") == [MOMENT] * 4


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Berlin", "2026-03-29"),
        ("Europe/Berlin", "2026-10-25"),
        ("America/Santiago", "2026-09-06"),
        ("Australia/Lord_Howe", "2026-10-04"),
    ],
)
def test_clock_changes_agree_with_zoneinfo(zone, day):
    local = [datetime.fromisoformat(day) + timedelta(minutes=minutes) for minutes in range(-90, 300, 7)]
    expected = [time.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) for time in local]
    assert read([str(time) for time in local], zone) == read(local, zone) == expected


@settings(max_examples=60)
@given(
    st.lists(st.datetimes(datetime(1995, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=20),
    st.integers(-48, 56),
    st.sampled_from(
        ["%d/%m/%Y %H:%M:%S.%f%z", "%a, %d %b %Y %I:%M:%S,%f %p %z", "%B %d, %Y %T.%f %z", "%Y%m%dT%H%M%S.%f%z"]
    ),
)
def test_what_strftime_writes_reads_back(times, quarters, form):
    zoned = [time.replace(tzinfo=timezone(timedelta(minutes=15 * quarters))) for time in times]
    assert read([time.strftime(form) for time in zoned]) == zoned


@settings(max_examples=120)
@given(st.lists(st.lists(st.sampled_from([*"0129:-/.,+ TZWé²٣\0", "2026", "PM", "Mar", "12"])).map("".join)))
def test_any_text_is_read_the_same_alone_as_among_others(cells):
    column = [*cells, "junk"]
    assert read(column, "Europe/Berlin") == [read([cell], "Europe/Berlin")[0] for cell in column]
