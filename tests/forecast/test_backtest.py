"""Backtests, and the volume paper's tables."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import mean_pinball_loss, root_mean_squared_log_error
from small_logs import at, demand, grocery, log_of

import upwell
from upwell.forecast.scores import scores
from upwell.pipeline.outcomes import searches_since

MODELS = ["auto", "last", "linear"]


@pytest.fixture(scope="module")
def workspace(shop, tmp_path_factory):
    opened = upwell.Workspace(tmp_path_factory.mktemp("shop"))
    opened.ingest(shop.log)
    return opened


@pytest.fixture(scope="module")
def rows(workspace):
    return workspace.backtest_forecasts(models=MODELS, horizon=["1d", "7d"], dates=5)


def test_rows_are_what_topics_gave_on_the_log_cut_there(rows, ingested, shop):
    as_of = rows["as_of"].unique().sort()[2]
    cut = ingested(shop.log.filter(pl.col("time") < as_of))
    for model in MODELS:
        topics = cut.topics(as_of=as_of, model=model)
        expected = topics.select("topic_id", forecast="forecast_7d", low="low_7d", high="high_7d")
        replayed = rows.filter(as_of=as_of, model=model, horizon="7d").select(expected.columns)
        assert len(expected) > 5
        assert_frame_equal(replayed, expected, check_row_order=False)


def test_auto_beats_the_last_period_and_topics_that_died_are_scored(rows):
    table = scores(rows).filter(horizon="7d")
    auto, last = (table.filter(model=model).row(0, named=True) for model in ("auto", "last"))
    assert auto["rmsle"] < 0.9 * last["rmsle"]
    assert auto["coverage"] >= 0.75
    assert 0 in rows.filter(horizon="7d")["actual"]


def test_scores_match_scikit_learn(rows):
    for score in scores(rows).iter_rows(named=True):
        own = rows.filter(model=score["model"], horizon=score["horizon"])
        actual, low, high = (own[name].to_numpy() for name in ("actual", "low", "high"))
        pinball = [
            mean_pinball_loss(np.log1p(actual), own[name].log1p().to_numpy(), alpha=alpha)
            for name, alpha in (("low", 0.1), ("forecast", 0.5), ("high", 0.9))
        ]
        error = root_mean_squared_log_error(actual, own["forecast"].to_numpy())
        expected = error, np.mean(pinball), np.mean((low <= actual) & (actual <= high))
        assert (score["rmsle"], score["pinball"], score["coverage"]) == pytest.approx(expected, abs=1e-4)
        assert score["rmsle_low"] < score["rmsle"] < score["rmsle_high"]


def test_ties_share_the_last_places_of_the_top_ten():
    table = pl.DataFrame({"forecast": [9.0] * 8 + [1.0] * 4, "actual": [10.0] * 8 + [20, 0, 0, 0]})
    labels = {"model": pl.lit("any"), "horizon": pl.lit("1d"), "topic_id": pl.int_range(12)}
    assert scores(table.with_columns(as_of=0, low=0, high=9, **labels))["top_10"].item() == 0.9


@pytest.fixture
def merging(ingested):
    """Two new topics, one of which gains a wording on day 23."""
    later = demand("kombucha ginger", [4, 4], 23)
    return ingested(grocery(30), demand("ginger kombucha", [6] * 9, 20), later, demand("saffron", [3] * 9, 20))


def test_the_target_counts_members_and_later_joiners(merging):
    rows = merging.backtest_forecasts(models="zero", horizon=["12h", "3d"], dates=99)
    assert sorted(rows.filter(as_of=at(22), horizon="3d")["actual"]) == [9, 18 + 8]
    morning = demand("saffron", [3] * 9, 20).filter(pl.col("time").is_between(at(22), at(22.5)))
    assert len(morning) in rows.filter(as_of=at(22), horizon="12h")["actual"]


def test_searches_since_ignores_a_later_merge(merging, tmp_path):
    def analysis(**viewing):
        found = []
        merging._analyse(lambda each: found.append(each) or pl.DataFrame(), viewing)
        return found[0]

    (tmp_path / "merge.toml").write_text('[topics]\nmerge = [["saffron", "ginger kombucha"]]\n')
    then, now = analysis(as_of=at(22)), analysis(config=tmp_path / "merge.toml")
    listing = then.listing(then.kinds.filter(kind="new"))
    searches = searches_since(now.view, now.timeline, then.timeline, listing.rows, len(listing.table))
    assert sorted(searches) == [7 * 3, 7 * 6 + 8]


def test_monthly_counts_are_replayed_by_whole_months(ingested):
    months = [date(2024, month, 1) for month in range(1, 13)]
    rows = [(month, query, 50) for month in months for query in ("milk", "bread", "rice")]
    rows += [(month, "kombucha", 10 * month.month) for month in months[6:]]
    workspace = ingested(pl.DataFrame(rows, ["date", "query", "count"], orient="row"))
    august = workspace.backtest_forecasts(models="last").filter(pl.col("as_of").dt.month() == 8)
    assert august.select("horizon", "forecast", "actual").rows() == [("30d", 70, 80), ("90d", 70, 270)]


def test_transitions_count_each_whole_day_of_each_new_topic(ingested):
    seconds = {"kombucha": [0, 50_000, 60_000, 90_000], "saffron": [0]}
    searches = [(at(16.5, wait), f"u{wait}", query) for query, waits in seconds.items() for wait in waits]
    table = ingested(grocery(20), log_of(searches)).transitions().filter(pl.col("steps") > 0)
    assert set(table.rows()) == {
        ("start", "1d", 1, 0.5), ("start", "2i", 1, 0.5), ("2i", "1d", 1, 1), ("1d", "0", 2, 1), ("0", "0", 1, 1),
    }  # fmt: skip


def test_the_grid_finds_a_future_that_the_first_day_foretells(ingested):
    sizes = np.random.default_rng(0).integers(1, 6, 120)
    searches = [
        (at(15 + number / 8) + timedelta(hours=hours, minutes=user), f"u{user}", f"item{number}x{number}")
        for number, size in enumerate(sizes)
        for user in range(size)
        for hours in (0, 30)
    ]
    grid = ingested(grocery(34), log_of(searches)).backtest_grid(horizon="1d")
    row = grid.filter(t1="1d", epsilon="6h").row(0, named=True)
    assert max(row["rmsle"], row["rmsle_raw"]) < 0.2 < 1 < row["rmsle_zero"]
    assert grid.filter(t1="30m")["rmsle_zero"].item() == 0


def test_the_commands_print_tables_and_write_forecasts(workspace, rows, command, tmp_path):
    folder, file = workspace._store.root, tmp_path / "forecasts.parquet"
    options = "--models", *MODELS, "--horizon", "1d", "7d", "--dates", 5
    assert len(command("backtest", "-w", folder, *options, "--forecasts", file, "--json").rows) == 6
    assert_frame_equal(pl.read_parquet(file), rows)
    assert "Next 7d" in command("backtest", "-w", folder, *options).out
    assert "T2 = 1d" in command("backtest", "-w", folder, "--grid").out
    assert "start" in command("transitions", "-w", folder).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--horizon", "90d"], "too short to replay"),
        (["--models", "prophet"], "no forecast model 'prophet'"),
        (["--dates", "0"], "at least one date"),
        (["--grid", "--models", "svr"], "leave out --models"),
        (["--forecasts", "rows.doc"], ".csv"),
    ],
)
def test_mistakes_get_one_sentence(workspace, command, options, message):
    done = command("backtest", "-w", workspace._store.root, *options)
    assert done.status == 2
    assert message in done.err


def test_a_compacted_workspace_learns_from_its_daily_totals(ingested):
    workspace = ingested(grocery(75, 3), demand("saffron", [4] * 3, 16), demand("kombucha", [12] * 15, 60))
    before = workspace.topics(kind="new")["forecast_7d"].item()
    workspace.compact(at(18))
    assert workspace.topics(kind="new")["forecast_7d"].item() == before
    assert workspace.backtest_forecasts(models="last", horizon="1d", dates=4)["as_of"].min() > at(18 + 28)
    assert workspace.transitions().filter(from_state="start")["steps"].sum() == 1
