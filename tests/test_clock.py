import pytest

from upwell import UpwellError
from upwell.clock import DAY, HOUR, MINUTE, format_duration, parse_duration, parse_time
from upwell.periods import Period


@pytest.mark.parametrize(("text", "length"), [("90m", 90 * MINUTE), ("6h", 6 * HOUR), ("7d", 7 * DAY)])
def test_durations_read_and_print(text, length):
    assert (parse_duration(text), format_duration(length)) == (length, text)


@pytest.mark.parametrize("text", ["7", "-1d", "0d", "soon", "1y", "9999999d"])
def test_bad_durations_are_refused(text):
    with pytest.raises(UpwellError):
        parse_duration(text)


def test_an_offset_beats_the_time_zone():
    assert parse_time("1970-01-02", "Europe/Berlin") == DAY - HOUR
    assert parse_time("1970-01-02T00:00Z", "Europe/Berlin") == DAY


@pytest.mark.parametrize("zone", [None, "Europe/London", "America/New_York", "Asia/Kolkata"])
@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["2026-03-06", "2026-03-10", "2026-03-31"], Period(1, True)),
        (["2026-03-02", "2026-03-09", "2026-03-30"], Period(7, True)),
        (["2026-02-01", "2026-03-01", "2026-05-01"], Period(30, True)),
        (["2026-01-31", "2026-02-28", "2026-03-31"], Period(30, True)),
        (["2026-03-02T09:00", "2026-03-09T14:00"], Period(1, False)),
        (["2026-03-02T09:01", "2026-03-09T09:01"], Period(1, False)),
    ],
)
def test_periods_are_recognised(times, expected, zone):
    assert Period.of([(parse_time(time, zone),) * 2 for time in times]) == expected


def test_a_month_ends_where_the_next_begins():
    assert Period(30, True).end(parse_time("2028-02-01")) == parse_time("2028-03-01")
