"""What `topics` says of the future, on logs whose future is known."""

import shutil
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from small_logs import STAPLES, at, demand, grocery, log_of

import upwell
from upwell.forecast.evidence import Evidence
from upwell.forecast.models import MODELS
from upwell.workspace import models as kept

HORIZONS = ["10m", "30m", "5h", "1d", "36h", "3d", "7d", "10d", "28d", "100d", "500d"]


@pytest.fixture(scope="module")
def workspace(shop, tmp_path_factory):
    opened = upwell.Workspace(tmp_path_factory.mktemp("shop"))
    opened.ingest(shop.log)
    return opened


def topic(workspace, label, **options):
    return workspace.topics(**options).filter(label=label).row(0, named=True)


def counts(dates, series, rate=200):
    """Counts by period of steady staples, and of each query in `series`."""
    rng = np.random.default_rng(0)
    series = {query: rng.poisson(rate, len(dates)) for query in STAPLES} | series
    rows = [(day, query, int(n)) for query, each in series.items() for day, n in zip(dates, each, strict=True)]
    return pl.DataFrame(rows, ["date", "query", "count"], orient="row").filter(pl.col("count") > 0)


@pytest.mark.parametrize("model", MODELS)
def test_forecasts_lie_in_their_intervals_and_never_shrink_with_the_horizon(workspace, model):
    topics = workspace.topics(model=model, horizon=HORIZONS)
    assert set(topics["model"]) == {"last" if model == "last-year" else model}
    for horizon in HORIZONS:
        low, forecast, high = (topics[f"{name}_{horizon}"].to_numpy() for name in ("low", "forecast", "high"))
        assert ((low >= 0) & (low <= forecast) & (forecast <= high) & np.isfinite(high)).all()
    for shorter, longer in pairwise(HORIZONS):
        assert (topics[f"forecast_{shorter}"] <= topics[f"forecast_{longer}"]).all(), longer


def test_a_forecast_does_not_depend_on_what_else_is_asked_for(workspace):
    columns = "topic_id", "persistence", "forecast_7d", "low_7d", "high_7d"
    among_others = workspace.topics(horizon=HORIZONS, kind="all").filter(kind="new")
    assert_frame_equal(workspace.topics(horizon="7d", kind="new").select(columns), among_others.select(columns))


def test_last_is_the_last_period_and_zero_is_zero(workspace):
    last = workspace.topics(model="last")
    assert last["forecast_7d"].to_list() == last["last_7d"].to_list()
    assert last["forecast_28d"].to_list() == last["searches"].to_list()
    assert workspace.topics(model="zero")["forecast_28d"].sum() == 0


def test_horizons_that_the_log_has_not_shown_are_marked(workspace, command):
    topics = workspace.topics(horizon=["7d", "60d"])
    assert (topics["extrapolated_7d"].any(), topics["extrapolated_60d"].all()) == (False, True)
    shown = command("topics", "-w", workspace._store.root, "--horizon", "7d", "60d").out
    assert "next 60d*" in shown
    assert "next 7d*" not in shown


def test_an_unknown_model_is_refused_with_the_choices(workspace):
    with pytest.raises(upwell.UpwellError, match="no forecast model 'prophet'; choose from auto"):
        workspace.topics(model="prophet")


def test_a_log_without_topics_has_the_columns_and_no_rows(ingested):
    topics = ingested(grocery(20)).topics(kind="new")
    assert topics.is_empty()
    assert {"model", "persistence", "forecast_28d", "extrapolated_1d"} <= set(topics.columns)


def test_a_two_week_log_gets_sensible_numbers(ingested):
    workspace = ingested(grocery(14), demand("kombucha", [20] * 5, 9), warm_up="7d")
    row = topic(workspace, "kombucha")
    assert 13 < row["forecast_1d"] < 28
    assert 70 < row["forecast_7d"] < 200
    assert row["low_7d"] < 140 < row["high_7d"]
    assert row["extrapolated_28d"]


def test_with_nothing_to_learn_from_the_count_model_answers(ingested):
    workspace = ingested(grocery(1), demand("kombucha", [30], hours=(18, 24)), warm_up="12h")
    row = topic(workspace, "kombucha")
    assert row["model"] == "count"
    assert 15 < row["forecast_1d"] < 120


def test_half_an_hour_of_many_users_promises_more_than_one_of_two(ingested):
    crowd = [(at(29.5, 60 * n), f"u{n}", "kombucha") for n in range(30)]
    pair = [(at(29.5, 900 * n), f"v{n}", "saffron") for n in range(2)]
    workspace = ingested(grocery(30), log_of(crowd + pair))
    many, few = (topic(workspace, label, as_of=at(29.5, 1800)) for label in ("kombucha", "saffron"))
    assert many["forecast_1d"] > 10 > 3 > few["forecast_1d"]


def test_steady_demand_persists_and_a_past_fad_does_not(ingested):
    fads = [demand(f"fad{day}x", [9, 5, 2], day) for day in range(2, 40, 2)]
    workspace = ingested(grocery(), *fads, demand("kombucha", [12] * 14, 28))
    steady, fad = topic(workspace, "kombucha"), topic(workspace, "fad34x")
    assert steady["persistence"] > 0.6 > 0.2 > fad["persistence"]
    assert steady["forecast_7d"] > 40
    assert fad["forecast_7d"] < 2


def test_bursts_are_not_forecast_to_continue_but_may_recur(ingested):
    bursts = demand("kombucha", [0, 80, 0, 0, 80, 0, 80], 23, hours=(2, 3))
    row = topic(ingested(grocery(30, rate=30), bursts), "kombucha")
    assert row["bursty"]
    assert row["forecast_7d"] < row["last_7d"] / 5
    assert row["high_7d"] >= row["last_7d"]


@pytest.mark.parametrize("missing", [(33, 35), (34.4, 35), (31, 34)])
def test_an_outage_is_no_fall_in_demand(ingested, missing):
    log = pl.concat([grocery(35, rate=15), demand("kombucha", [30] * 12, 23)])
    holed = log.filter(~pl.col("time").is_between(*map(at, missing)))
    whole, broken = (topic(ingested(each), "kombucha", as_of=at(35)) for each in (log, holed))
    assert broken["forecast_7d"] == pytest.approx(whole["forecast_7d"], rel=0.2)


def test_a_partial_last_week_is_no_fall_in_demand(ingested):
    weeks = [date(2025, 1, 6) + timedelta(weeks=n) for n in range(20)]
    log = counts(weeks, {"kombucha": [0] * 16 + [300] * 4})
    cut = log.with_columns(count=pl.when(date=weeks[-1]).then(pl.col("count") // 4).otherwise("count"))
    whole, partial = (topic(ingested(each), "kombucha") for each in (log, cut))
    assert 200 < whole["forecast_7d"] < 400
    assert partial["forecast_7d"] == pytest.approx(whole["forecast_7d"], rel=0.2)
    assert "forecast_91d" in whole


def test_the_weekday_rhythm_shapes_the_next_day(ingested):
    week = [1, 1, 1, 1, 1, 0.3, 0.3]
    surge = demand("kombucha", [round(60 * share) for share in week * 2], 21)
    workspace = ingested(grocery(35, 20, week * 5), surge)
    saturday, monday = (topic(workspace, "kombucha", as_of=at(day))["forecast_1d"] for day in (33, 35))
    assert (saturday, monday) == (pytest.approx(18, rel=0.3), pytest.approx(60, rel=0.3))


def test_a_yearly_topic_is_seasonal_and_last_year_is_a_baseline(ingested):
    months = [date(2023 + n // 12, n % 12 + 1, 1) for n in range(34)]
    pumpkin = [{10: 900, 11: 400}.get(month.month, 10) for month in months]
    workspace = ingested(counts(months, {"pumpkin": pumpkin, "saffron": [10] * 33 + [900]}))
    topics = workspace.topics(model="last-year")
    assert sorted(topics.select("label", "seasonal", "model", "forecast_30d").rows()) == [
        ("pumpkin", True, "last-year", 400),
        ("saffron", False, "last-year", 10),
    ]


def test_models_are_kept_between_refits_and_rebuilt_alike(ingested, shop, tmp_path, monkeypatch):
    workspace, derived = ingested(shop.log.filter(pl.col("time") < at(36.2))), tmp_path / "workspace0/derived"
    workspace.topics()
    workspace.ingest(shop.log.filter(pl.col("time").is_between(at(36.2), at(37.5))))
    with monkeypatch.context() as patched:
        patched.setattr(kept, "_in_memory", {})
        patched.delattr(Evidence, "lessons")
        from_disk = workspace.topics()
    for path in derived.glob("answer_*"):
        path.unlink()
    for index, path in enumerate(sorted(derived.glob("model_*"))):
        path.write_bytes(path.read_bytes()[: 50 * index])
    monkeypatch.setattr(kept, "_in_memory", {})
    assert_frame_equal(workspace.topics(), from_disk)
    shutil.rmtree(derived)
    assert_frame_equal(workspace.topics(), from_disk)


def test_a_sustained_climb_is_not_taken_for_the_spikes_before_it(ingested):
    spikes = [demand(f"fad{day}x", [90, 6, 1], day) for day in range(5, 30, 6)]
    climb = demand("umbrella", [3] * 29 + [7, 11, 21, 35, 54, 76])
    row = topic(ingested(grocery(35), *spikes, climb), "umbrella")
    assert row["forecast_1d"] > 54
    assert row["forecast_7d"] > 7 * 45
