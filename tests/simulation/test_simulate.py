import json

import polars as pl
from polars.testing import assert_frame_equal
from small_logs import at

import upwell


def test_the_truth_describes_the_log(shop):
    assert set(shop.truth["shape"]) == {"spike", "ramp", "lasting", "dud"}
    for topic in shop.truth.iter_rows(named=True):
        rows = shop.log.filter(pl.col("query").is_in(topic["queries"]))
        assert (len(rows), rows["user"].n_unique(), rows["time"].min()) == (
            topic["searches"], topic["users"], topic["first_seen"],
        )  # fmt: skip


def test_the_log_has_a_long_tail_rhythm_and_bots(shop, ingested):
    assert 11_000 < len(shop.log) < 13_000
    assert (shop.log["query"].value_counts()["count"] == 1).mean() > 0.5
    times = shop.log.filter(pl.col("time") < at(35))["time"]
    hours, weekdays = (part.value_counts()["count"] for part in (times.dt.hour(), times.dt.weekday()))
    assert hours.max() > 3 * hours.min()
    assert weekdays.max() > 1.1 * weekdays.min()
    assert shop.log["query"].str.contains("<script>").any()
    assert ingested(shop.log).status()["aside_flooding"][0] > 0


def test_a_seed_fixes_the_log():
    assert_frame_equal(upwell.simulate(500, seed=3).log, upwell.simulate(500, seed=3).log)
    assert not upwell.simulate(500, seed=3).log.equals(upwell.simulate(500, seed=4).log)


def test_the_command_writes_the_truth_beside_the_log(command, tmp_path):
    done = command("simulate", "-o", tmp_path / "log.csv", "--searches", "900", "--topics", "4", "--days", "9")
    assert "simulated" in done.err
    assert pl.read_csv(tmp_path / "log.csv").columns == ["time", "user", "query"]
    assert {"topic", "shape", "queries"} <= set(json.loads((tmp_path / "log.truth.json").read_text())[0])
