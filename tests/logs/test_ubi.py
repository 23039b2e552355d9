import random

import polars as pl
import pytest
from format_logs import aside, lines, stored, ubi, ubi_event
from polars.testing import assert_frame_equal
from small_logs import at, files_of

from upwell import UpwellError
from upwell.pipeline import view

OUTCOMES = ("results", "shown", "clicks", "carts", "purchases")
LATE = 86_390
RECORDS = [
    ubi(at(0, 100), "ann", "tent", query_id="a", query_response_hit_ids=["t2", "t1", "t3"]),
    ubi_event(at(0, 101), "a", "impression", "t1", 0),
    ubi_event(at(0, 105), "a", "click", "t3"),
    ubi_event(at(0, 106), "a", "click", "t3"),
    ubi_event(at(0, 107), "a", "product_hover", "t1"),
    ubi(at(0, LATE), "bo", "stove", query_id="b"),
    ubi_event(at(0, LATE - 1), "b", "impression", 72, {"index": 2}),
    ubi_event(at(0, LATE + 1), "b", "impression", 9, {"index": 1}),
    ubi_event(at(0, LATE + 20), "b", "click", 72),
    ubi_event(at(0, LATE + 30), "b", "add_to_cart", 72),
    ubi_event(at(3), "b", "purchase", 72),
    ubi(at(1, 500), "cy", "yurt", query_id="c", query_response_object_ids=[]),
    ubi(at(1, 600), "di", "lamp", query_id="d", query_response_hit_ids=[]),
    ubi_event(at(1, 601), "d", "click", "l1"),
    ubi(at(1, 700), "ed", "mat", query_id="e", query_response_hit_ids=[]),
    ubi_event(at(1, 701), "e", "impression", "m1", 1),
    ubi(at(2, 5), "flo", "peg", query_id="f"),
    ubi_event(at(2, 9), "unknown", "click", "x"),
]
EXPECTED = [
    ("tent", 3, ["t2", "t1", "t3"], ["t3"], [], []),
    ("stove", None, ["9", "72"], ["72"], ["72"], ["72"]),
    ("yurt", 0, [], [], [], []),
    ("lamp", None, None, ["l1"], [], []),
    ("mat", 1, ["m1"], [], [], []),
    ("peg", None, None, [], [], []),
]


def outcomes(workspace, **viewing):
    return stored(workspace, *OUTCOMES, **viewing).select("query", *OUTCOMES)


@pytest.mark.parametrize("seed", range(4))
def test_events_join_their_queries_however_they_arrive_and_are_read(ingested, write, monkeypatch, seed):
    monkeypatch.setattr(view, "_SPAN_ROWS", [1, 1000][seed % 2])
    records = random.Random(seed).sample(RECORDS, len(RECORDS))
    workspace = ingested(write(lines(records[:6]), "first"))
    workspace.ingest(write(lines(records[6:12]), "second"), write(lines(records[12:]), "third"))
    assert outcomes(workspace).rows() == EXPECTED
    assert aside(workspace) == {"event": 11, "not_search": 1}


@pytest.mark.parametrize("cut", [at(0, 103), at(1), at(1, 15), at(2, 100)])
def test_an_answer_as_of_a_time_knows_no_later_event(ingested, write, cut):
    def is_before(record):
        stamp = record["timestamp"]
        return stamp < (cut.timestamp() * 1000 if isinstance(stamp, int) else cut.isoformat())

    whole, early = ingested(write(lines(RECORDS))), ingested(write(lines(filter(is_before, RECORDS))))
    assert_frame_equal(outcomes(whole, as_of=cut), outcomes(early))


def test_a_days_own_record_holds_only_that_days_clicks(ingested, write):
    assert stored(ingested(write(lines(RECORDS))))["clicks"].to_list()[:2] == [["t3"], []]


def test_events_alone_wait_for_their_queries(ingested, write):
    workspace = ingested(write(lines(record for record in RECORDS if "action_name" in record)))
    with pytest.raises(UpwellError, match="only events"):
        workspace.novel()


def test_several_requests_under_one_query_id_are_one_search(ingested, write):
    log = [
        ubi(at(0, 1), None, "tent", query_id="a", query_response_hit_ids=[]),
        ubi(at(0, 1.02), None, "tent", query_id="a", query_response_hit_ids=["t1"]),
        ubi(at(0, 500), None, "tent", query_id="a", query_response_hit_ids=["t2"]),
        ubi_event(at(0, 5), "a", "click", "t1"),
    ]
    assert outcomes(ingested(write(lines(log)))).rows() == [
        ("tent", 1, ["t1"], ["t1"], [], []),
        ("tent", 1, ["t2"], [], [], []),
    ]


def test_a_search_event_counts_only_where_its_application_writes_no_query_records(ingested, write):
    def event(seconds, link, text, application):
        return ubi_event(at(0, seconds), link, "on_search", None, message=text, application=application)

    log = [
        ubi(at(0, 10), "ann", "tent", query_id="a", application="shop"),
        event(9, "a", "tent", "shop"),
        event(5, "x", "te", "shop"),
        event(50, "y", "stove", "docs"),
        ubi_event(at(0, 55), "y", "click", "s1"),
    ]
    assert outcomes(ingested(write(lines(log)))).select("query", "clicks").rows() == [("tent", []), ("stove", ["s1"])]


def test_ids_of_clients_and_queries_are_not_stored(ingested, write, tmp_path):
    ingested(write(lines([ubi(at(0), "client-jo", "tent", query_id="query-jo")])))
    assert not any(b"-jo" in content for content in files_of(tmp_path / "workspace0").values())


def test_tables_and_frames_hold_the_same_lists_and_duplicates_unite_them(ingested, write):
    text = (
        "time,user,query,shown,clicks,carts,purchases\n"
        '2026-01-05 10:00:00,u,tent,b|a,"[""a""]",a,\n'
        '2026-01-05 10:00:00,u,tent,,"[""b""]",,a\n'
        "2026-01-05 11:00:00,u,mat,,[],,\n"
    )
    expected = [(["b", "a"], ["a", "b"], ["a"], ["a"]), (None, [], [], [])]
    assert stored(ingested(write(text)), "shown").select(OUTCOMES[1:]).rows() == expected
    frame = pl.DataFrame(expected, OUTCOMES[1:], orient="row").with_columns(time=at(0), query=pl.Series(["a", "b"]))
    assert stored(ingested(frame), "shown").select(OUTCOMES[1:]).rows() == expected
