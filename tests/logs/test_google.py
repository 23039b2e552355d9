import polars as pl
import pytest
from format_logs import aside, console, ga4, lines, searches, stored
from polars.testing import assert_frame_equal
from small_logs import at, log_of

from upwell import UpwellError

DAYS = [f"2026-01-0{day}" for day in range(1, 8)]
QUERIES_CSV = 'Top queries,Clicks,Impressions,CTR,Position\ntent,3,"1,204",0.25%,1.5\nstove,0,6,0%,9\n'


def daily(workspace):
    return stored(workspace).group_by("time").agg(pl.col("count").sum()).sort("time")["count"].to_list()


def export(days, count, **options):
    return console([(day, query, count) for day in days for query in ("tent", "stove")], **options)


def ads(title, campaign="Camping", impressions='"1,204"'):
    return lines(
        [
            "Search terms report",
            title,
            "Search term,Match type,Added/Excluded,Campaign,Keyword,Clicks,Impr.",
            f"tent,Exact match,None,{campaign},[tents],12,{impressions}",
            f"total gym,Broad match,Added,{campaign},gym,0,6",
            'Total: Search terms,,,,,12,"1,210"',
            "Total: Account, --, --, --, --,15,2000",
        ]
    )


def test_ga4_counts_each_search_once_from_any_slot(ingested, write):
    log = [
        ga4(at(0, 10), "a", "tent", result_count=0),
        ga4(at(0, 11), "a", "tent", name="search"),
        ga4(at(0, 30), "a", "tent", page_location="https://shop.example/?q=tent&page=2"),
        ga4(at(0, 40), "a", "tent", name="page_view"),
        ga4(at(0, 50), None, 1984, name="search"),
    ]
    workspace = ingested(write(lines(log)))
    found = stored(workspace, "results", segment="country=germany")
    assert found.select("query", "results").rows() == [("tent", 0), ("1984", None)]
    assert aside(workspace) == {"event": 1, "paging": 1, "not_search": 1}
    assert not workspace._store.manifest().prefiltered


def test_ga4_flattened_by_a_query(ingested, write):
    log = "event_name,event_timestamp,user_pseudo_id,search_term\nview_search_results,1767607200000000,1.2,tent\n"
    found = stored(ingested(write(log + "page_view,1767607201000000,1.2,\n")))
    assert found.select("time", "query").rows() == [(1767607200000000, "tent")]


def test_ga4_restates_the_days_of_its_own_time_zone(ingested, write):
    def table(day, query):
        return lines(ga4(at(day, 3600 * hour), None, query, hours=-8) for hour in (9, 20, 31))

    workspace = ingested(*(write(table(day, "tent"), f"events_{day}") for day in range(3)))
    workspace.ingest(write(table(1, "stove"), "events_1"))
    assert stored(workspace)["query"].to_list() == ["tent"] * 3 + ["stove"] * 3 + ["tent"] * 3


def test_a_ga4_export_cut_within_a_day_adds_up_and_one_that_repeats_a_day_replaces_it(ingested, write):
    log = [ga4(time, None, query) for time, _, query in searches()]
    workspace = ingested(write(lines(log[:20]), "a"))
    workspace.ingest(write(lines(log[20:]), "b"))
    assert len(stored(workspace)) == 60
    workspace.ingest(write(lines(log[15:30][::-1]), "c"))
    assert (len(stored(workspace)), aside(workspace)) == (60, {"replaced": 15})


def test_search_console_sums_repeated_keys_and_sets_withheld_queries_aside(ingested, write):
    workspace = ingested(write(console([(DAYS[0], "tent", 3), (DAYS[0], "tent", 4), (DAYS[0], "", 90)])))
    assert (daily(workspace), aside(workspace)) == ([7], {"anonymized": 1})
    assert workspace._store.manifest().prefiltered
    workspace.ingest(log_of(searches()))
    assert not workspace._store.manifest().prefiltered


def test_a_newer_export_replaces_its_days_until_it_is_removed(ingested, write):
    workspace = ingested(write(export(DAYS[:5], 1), "old.csv"), warm_up="0")
    before = workspace.topics()
    workspace.ingest(write(export([DAYS[1], DAYS[3], DAYS[5]], 50), "new.csv"))
    assert (daily(workspace), aside(workspace)) == ([2, 100, 2, 100, 2, 100], {"replaced": 4})
    assert workspace.sources()["replaced_rows"].to_list() == [4, 0]
    assert workspace.topics()["searches"].sum() == 306
    workspace.remove_source(2)
    assert_frame_equal(workspace.topics(), before)


def test_exports_given_together_replace_only_what_they_repeat(ingested, write):
    old, new = write(export(DAYS[:2], 1), "a.csv"), write(export(DAYS[1:3], 5), "b.csv")
    rest = write(console([(DAYS[2], "yurt", 100)]), "c.csv")
    assert daily(ingested(old, new, rest)) == [2, 10, 110]


def test_other_sites_numbered_shards_and_added_rows_add_up(ingested, write):
    workspace = ingested(write(export(DAYS[:1], 1), "day-000000000000.csv"))
    workspace.ingest(write(export(DAYS[:1], 10), "day-000000000001.csv"))
    workspace.ingest(write(export(DAYS[:1], 100, site="other"), "other.csv"))
    workspace.ingest(write(export(DAYS[:1] * 2, 100, site="other"), "other.csv"))
    assert daily(workspace) == [422]


def test_replace_does_it_for_any_source(ingested, write, command, tmp_path):
    first = write("time,query\n" + lines(f"{day} 23:30:00,tent" for day in DAYS[:3] * 2), "first.csv")
    second = write(f"time,query\n{DAYS[1]} 00:30:00,stove\n", "second.csv")
    workspace = ingested(first, second, timezone="Europe/Berlin")
    replacing = "-w", tmp_path / "workspace0", "--timezone", "Europe/Berlin", "--replace"
    for _ in range(2):
        assert command("ingest", second, *replacing).status == 0
        assert stored(workspace)["query"].to_list() == ["tent", "tent", "stove", "tent", "tent"]
    assert len(workspace.sources()) == 3
    command("ingest", first, *replacing)
    assert stored(workspace)["query"].to_list() == ["tent"] * 6


def test_a_file_without_dates_is_one_days_searches(ingested, write):
    log = write(QUERIES_CSV)
    with pytest.raises(UpwellError, match=r"cluster.*history.*--date"):
        ingested(log)
    workspace = ingested(log, date=DAYS[0])
    for day in (DAYS[1], DAYS[1]):
        workspace.ingest(log, date=day)
    assert daily(workspace) == [1210, 1210]
    dated = write(export(DAYS[:1], 1).replace("data_date", "date"))
    workspace = ingested(dated)
    assert workspace.ingest(dated, date=DAYS[3])["rows"].to_list() == [0]
    assert daily(ingested(write("query\ntent\nstove\n"), date=at(0).date())) == [2]


@pytest.mark.parametrize("title", ['"January 5, 2026 - January 11, 2026"', "5 January 2026 - 11 January 2026"])
@pytest.mark.parametrize("for_excel", [False, True])
def test_an_ads_report_counts_impressions_on_the_first_day_of_its_range(ingested, write, title, for_excel):
    text = ads(title)
    if for_excel:
        head, _, body = text.partition("Search term,")
        text = (head + ("Search term," + body).replace(",", "\t").replace('"1\t', '"1,')).encode("utf-16")
    found = stored(ingested(write(text)))
    assert found.select("query", "count").rows() == [("tent", 1204), ("total gym", 6)]
    assert set(found["time"]) == {at(0).timestamp() * 10**6}


def test_an_ads_report_replaces_those_within_its_range_for_its_campaigns(ingested, write):
    workspace = ingested(write(ads("12 January 2026 - 18 January 2026"), "week"))
    workspace.ingest(write(ads("12 January 2026 - 18 January 2026", "Garden", "4"), "garden"))
    workspace.ingest(write(ads("1 January 2026 - 31 January 2026", impressions="94"), "month"))
    assert daily(workspace) == [100, 10]
