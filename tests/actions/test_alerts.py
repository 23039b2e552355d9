import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import polars as pl
import pytest
from receiver import eventually
from small_logs import at, csv_text, demand, grocery, log_of

import upwell


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop").mkdir()
    return upwell.Workspace(tmp_path / "shop")


def labels(alerts):
    return sorted(alerts["label"])


def append(path, log):
    with path.open("a") as file:
        file.write(csv_text(log.sort("time")).partition("\n")[2])


@contextmanager
def watching(workspace, *sources, **options):
    alerts, stop = [], threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(workspace.watch, *sources, interval="0.02s", on_alert=alerts.append, stop=stop, **options)
        try:
            yield alerts
        finally:
            stop.set()
            running.result()


def test_an_alert_says_what_topics_says(shop, news):
    [alert] = shop.watch(news, once=True).to_dicts()
    [topic] = shop.topics().filter("significant").to_dicts()
    assert (alert["label"], alert["kind"], alert["users"], alert["queries"]) == ("kombucha", "new", 21, ["kombucha"])
    assert [alert[name] for name in ("topic_id", "forecast", "low", "high")] == [
        topic[name] for name in ("topic_id", "forecast_7d", "low_7d", "high_7d")
    ]
    assert "21 users" in alert["why"]


def test_a_topic_alerts_once_and_again_when_it_has_grown_several_fold(shop, news):
    first = shop.watch(news, once=True)
    append(news, pl.concat([grocery(31, rate=4).filter(pl.col("time") >= at(30)), demand("kombucha", [30], 30)]))
    assert shop.watch(news, once=True).is_empty()
    append(news, pl.concat([grocery(32, rate=4).filter(pl.col("time") >= at(31)), demand("kombucha", [60], 31)]))
    [again] = shop.watch(news, once=True).to_dicts()
    assert "5-fold" in again["why"] and again["id"] != first["id"][0]


def test_a_first_run_leaves_out_what_is_over(shop, write_log):
    log = write_log(demand("kombucha", [3, 6, 12], 27), demand("eclipse glasses", [30, 30], 18))
    assert labels(shop.watch(log, once=True)) == ["kombucha"]
    assert "eclipse glasses" in shop.topics().filter("significant")["label"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("", ["kombucha", "pumpkin pie"]),
        ('kinds = ["surging", "falling"]', ["ice lolly", "pumpkin pie"]),
        ('words = ["Pies"]', ["pumpkin pie"]),
        ('without_words = ["pie", "kom"]', ["kombucha"]),
        ("least_forecast = 1e6", []),
    ],
)
def test_rules_choose_the_alerts(shop, write_log, tmp_path, rules, expected):
    planted = demand("kombucha", [3, 6, 12], 27), demand("pumpkin pie", [4] * 27 + [30] * 3)
    log = write_log(*planted, demand("ice lolly", [15] * 26))
    (tmp_path / "shop/upwell.toml").write_text(f"[alerts]\n{rules}")
    assert labels(shop.watch(log, once=True)) == expected


def test_each_segment_is_watched_by_itself(shop, tmp_path):
    german = pl.concat([grocery(30, 4), demand("kombucha", [3, 6, 12], 27)]).with_columns(country=pl.lit("DE"))
    french = grocery(30, 4, seed=1).with_columns(country=pl.lit("FR"))
    pl.concat([german, french]).write_csv(tmp_path / "log.csv")
    (tmp_path / "shop/upwell.toml").write_text('[alerts]\nsegments = ["country=DE", "country=FR", "country=IT"]')
    assert shop.watch(tmp_path / "log.csv", once=True).select("label", "segment").rows() == [("kombucha", "country=de")]


def test_a_wrong_rule_is_refused_before_anything_is_read(command, news, tmp_path):
    (tmp_path / "rules.toml").write_text('[alerts]\nkinds = "new"')
    done = command("watch", news, "-w", tmp_path / "w", "--once", "--config", tmp_path / "rules.toml")
    assert done.status == 2 and "list" in done.err and not (tmp_path / "w").exists()


def test_a_workspace_that_is_warming_up_raises_nothing(command, write_log, tmp_path):
    done = command("watch", write_log(days=3), "-w", tmp_path / "w", "--once", "--json")
    assert done.rows == [] and "warm-up" in done.err


def test_a_running_watch_alerts_as_searches_come_in_and_across_midnight(shop, write_log):
    path = write_log()
    later = pl.concat(
        [
            grocery(32, rate=4).filter(pl.col("time") >= at(30)),
            demand("kombucha", [20], 30),
            demand("milk", [0, 90], 30, seed=5),
            log_of([(at(30.5, second), "script", f"zorb{second % 2}") for second in range(0, 400, 4)]),
        ]
    ).sort("time")
    with watching(shop, path) as alerts:
        eventually(lambda: (path.parent / "shop/outbox").exists())
        for piece in later.iter_slices(45):
            before = shop.sources()["rows"].sum()
            append(path, piece)
            eventually(lambda: shop.sources()["rows"].sum() > before)  # noqa: B023
        eventually(lambda: len(alerts) >= 2)
    assert [(alert.label, alert.kind) for alert in alerts] == [("kombucha", "new"), ("milk", "surging")]
    assert len(shop.sources()) == 1
    whole = upwell.scan(path, warm_up="14d")
    assert shop.topics().equals(whole)


def test_two_watches_cannot_share_a_workspace(shop, news):
    with watching(shop, news) as alerts:
        eventually(lambda: alerts)
        with pytest.raises(upwell.UpwellError, match="Another"):
            shop.watch(news, once=True)
