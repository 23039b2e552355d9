import numpy as np
import polars as pl
import pytest
from scipy.stats import false_discovery_control
from small_logs import at, demand, grocery, log_of

from upwell.discoveries import false_discovery_rates


def listed(workspace, day, **options):
    table = workspace.topics(as_of=at(day), **{"kind": "all"} | options)
    return {row["label"]: row for row in table.iter_rows(named=True)}


def significant(workspace, day):
    return {label: row["kind"] for label, row in listed(workspace, day).items() if row["significant"]}


def test_a_quiet_shop_has_no_news(ingested):
    workspace = ingested(grocery())
    assert [significant(workspace, day) for day in (16, 25.4, 42)] == [{}, {}, {}]


def test_new_surging_and_falling_topics_are_told_apart(ingested):
    planted = [
        demand("kombucha", [3, 6, 12], first_day=37),
        demand("pumpkin", [6] * 37 + [30, 40, 50]),
        demand("ice lolly", [15] * 36),
    ]
    workspace = ingested(grocery(40), *planted)
    assert significant(workspace, 40) == {"kombucha": "new", "pumpkin": "surging", "ice lolly": "falling"}
    assert workspace.topics(as_of=at(40))["label"].to_list()[:2] == ["pumpkin", "kombucha"]
    pumpkin = listed(workspace, 40)["pumpkin"]
    counts = [pumpkin[name] for name in ("searches", "users", "last_7d", "previous_7d")]
    assert counts == [25 * 6 + 120, 25 * 6 + 120, 4 * 6 + 120, 42]


def test_the_whole_site_tripling_or_going_dark_is_not_news(ingested):
    workspace = ingested(grocery(traffic=[1] * 25 + [3] * 6 + [0] * 3 + [3] * 3))
    assert [significant(workspace, day) for day in (27, 31, 33, 36)] == [{}] * 4


def test_a_topic_that_drives_the_sites_growth_is_news_and_others_are_not_falling(ingested):
    workspace = ingested(grocery(30), demand("masks", [400] * 26 + [1500, 3000, 4000, 5000]))
    assert significant(workspace, 30) == {"masks": "surging"}


def test_a_weekly_habit_is_not_a_surge(ingested):
    workspace = ingested(grocery(35), demand("roast beef", [2, 2, 2, 2, 2, 2, 60] * 5))
    assert significant(workspace, 35) == {}


def test_a_spike_that_is_over_is_no_longer_listed(ingested):
    workspace = ingested(grocery(40), demand("pumpkin", [5] * 30 + [80, 80] + [5] * 8))
    assert significant(workspace, 32) == {"pumpkin": "surging"}
    assert "pumpkin" not in listed(workspace, 40)


def test_a_growing_topic_stays_listed_past_28_days(ingested):
    workspace = ingested(grocery(46), demand("kombucha", [1] + [0] * 20 + [2, 2, 3, 4, 5, 6, 8, 9, 12, 15], 15))
    assert [listed(workspace, day)["kombucha"]["kind"] for day in (42, 44, 46)] == ["new", "surging", "surging"]


def test_the_same_few_searches_mean_more_after_a_longer_history(ingested):
    rare = demand("saffron", [1, 1, 1, 1], first_day=38)
    short = ingested(grocery().filter(pl.col("time") >= at(36)), rare, warm_up="1d")
    assert not listed(short, 42)["saffron"]["significant"]
    assert listed(ingested(grocery(), rare), 42)["saffron"]["significant"]


def test_one_person_repeating_themselves_is_no_topic(ingested):
    obsessed = log_of([(at(36 + n / 4), "a", "saffron") for n in range(20)])
    workspace = ingested(grocery(), obsessed)
    assert "saffron" not in listed(workspace, 42)
    workspace.ingest(log_of([(at(41.5), "b", "saffron")]))
    assert not listed(workspace, 42)["saffron"]["significant"]


def test_bursts_are_marked_and_rank_below_sustained_demand(ingested):
    scripted = demand("gift card", [60, 0, 0, 70, 0, 0], first_day=36, hours=(2, 4))
    topics = listed(ingested(grocery(), scripted, demand("kombucha", [3] * 6, 36)), 42, kind=None)
    assert [(label, row["bursty"]) for label, row in topics.items()][:2] == [("kombucha", False), ("gift card", True)]


def test_a_topic_in_its_first_hours_is_not_a_burst(ingested):
    topics = listed(ingested(grocery(), demand("recall", [40], first_day=41, hours=(10, 12))), 41.5)
    assert (topics["recall"]["significant"], topics["recall"]["bursty"]) == (True, False)


def test_a_variant_counts_towards_what_it_stands_for(ingested):
    workspace = ingested(grocery(), demand("peanut butter", [9] * 42), demand("peanutbutter", [2, 2], first_day=40))
    variant = listed(workspace, 42)["peanutbutter"]
    assert (variant["kind"], variant["stands_for"], variant["searches"]) == ("variant", "peanut butter", 4)
    assert workspace.series(topic=variant["topic_id"], step="7d")["searches"].sum() == 9 * 42 + 4


@pytest.mark.parametrize("step", ["1d", "7d", "1mo"])
def test_counts_by_period(ingested, step):
    dates = pl.date_range(pl.date(2024, 1, 1), pl.date(2026, 6, 1), step, eager=True)[:24]
    rng = np.random.default_rng(0)
    rows = [(date, query, int(rng.poisson(50))) for date in dates for query in "abcdefgh"]
    rows += [(dates[-1], "kombucha", 40), (dates[-1], "a", 400)]
    topics = ingested(pl.DataFrame(rows, ["date", "query", "count"], orient="row")).topics()
    assert topics.select("label", "kind", "users", "significant").rows() == [
        ("a", "surging", None, True),
        ("kombucha", "new", None, True),
    ]
    assert topics["last_7d"][1] == 40


def test_false_discovery_rates_match_scipy():
    p_values = np.random.default_rng(0).random(200) ** 4
    assert false_discovery_rates(p_values, 200) == pytest.approx(false_discovery_control(p_values))


def test_planted_topics_are_found_and_shuffled_times_raise_no_alarm(ingested, shop):
    recent = shop.truth.filter(pl.col("users") >= 10, pl.col("first_seen") >= at(13))
    found = ingested(shop.log).topics().filter("significant")["queries"].explode()
    assert len(recent) >= 3
    assert set(recent["topic"]) <= set(found.str.to_lowercase())
    shuffled = shop.log.with_columns(pl.col("time").shuffle(0))
    assert ingested(shuffled).topics()["significant"].sum() <= 1
