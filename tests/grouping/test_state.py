import copy
import json

import numpy as np
import pytest
from grouping_days import Log, key_of, shop
from polars.testing import assert_frame_equal

from upwell.errors import UpwellError
from upwell.grouping import memory, sparse
from upwell.grouping.engine import Batch, Grouper

NAMES = ["dark souls", "darksouls", "dark suols", "rocksmith", "rock smith", "forza", "forza 4", "halo 3", "halo 4"]
EXTRAS = ["", "", "", "xbox", "guide", "price", "limited edition", "北京"]


def random_days(seed, log):
    rng = np.random.default_rng(seed)
    for day in np.cumsum(rng.integers(1, 12, 8)).tolist():
        queries = [f"{rng.choice(NAMES)} {rng.choice(EXTRAS)}" for _ in range(12)]
        queries += ["".join(rng.choice(list("abcdefgh"), 7)) for _ in range(8)]
        clicks = [(query, int(rng.integers(1, 4)), int(rng.integers(1, 9))) for query in queries[:4]]
        users = {query: int(rng.zipf(1.8)) for query in queries}
        yield log.batch(day, users, clicks, [(queries[0], queries[1], 2)])


@pytest.fixture
def small_index(monkeypatch):
    monkeypatch.setattr(memory, "_FEWEST_KEYS", 10)
    monkeypatch.setattr(memory, "_IDLE_ROOM", (20, 20))


@pytest.mark.parametrize("method", ["default", "jaccard"])
@pytest.mark.parametrize("seed", range(3))
def test_saving_previewing_and_threads_change_nothing(method, seed, small_index, tmp_path, monkeypatch):
    batches, straight = list(random_days(seed, Log())), Grouper("english", method)
    expected = [straight.advance(batch) for batch in batches]
    monkeypatch.setattr(sparse, "_SMALLEST_SLICE", 12)
    Grouper("english", method).save(tmp_path)
    for batch, changes in zip(batches, expected, strict=True):
        grouper = Grouper.load(tmp_path)
        assert_frame_equal(grouper.preview(batch), changes)
        assert_frame_equal(grouper.advance(batch), changes)
        grouper.save(tmp_path)


@pytest.mark.parametrize("method", ["default", "jaccard"])
@pytest.mark.parametrize("seed", range(3, 8))
def test_latest_rows_name_each_topic_by_its_earliest_key(method, seed):
    log = Log(method=method)
    for batch in random_days(seed, log):
        changes = log.grouper.advance(batch)
        assert changes["key"].is_unique().all()
        log.rows |= {row["key"]: row for row in changes.rows(named=True)}
        assert log.rows.keys() == log.first_seen.keys()
        for key, row in log.rows.items():
            assert log.rows[row["via"]]["topic"] == log.rows[row["topic"]]["topic"] == row["topic"]
            assert (log.first_seen[row["topic"]], row["topic"]) <= (log.first_seen[key], key)
            assert (row["via"] == key) == (row["reason"] == "founder")


def test_keys_that_left_the_index_follow_their_topic(small_index):
    log = Log().day(0, {"nightfall": 1}).day(1, {"halcyon qaurtet": 1}).day(2, {"halcyon quartet": 900})
    for day in range(30, 60, 10):
        log.day(day, {f"filler{day}x{number}": 1 for number in range(30)})
    assert key_of("halcyon qaurtet") not in log.grouper._memory.keys["key"]
    assert log.day(70, {"halcyonquartet": 1}).row("halcyonquartet")["topic"] == key_of("halcyon qaurtet")
    log.first_seen[key_of("quartet halcyon")] = 0
    assert log.day(71, {"quartet halcyon": 1}).row("halcyon qaurtet")["topic"] == key_of("quartet halcyon")


def test_the_state_stops_growing(small_index):
    log, sizes = Log(), []
    for day in range(24):
        state = log.day(day, {f"word{day * 20 + number}": 1 for number in range(20)}).grouper._memory
        sizes.append(len(state.keys) + len(state.retired) + len(state.vocabulary.spellings))
    assert max(sizes[12:]) <= max(sizes[:12])


def test_a_small_batch_works_on_a_small_index_and_leaves_a_fork_alone(monkeypatch):
    monkeypatch.setattr(memory, "_FEWEST_KEYS", 10)
    monkeypatch.setattr(memory, "_IDLE_ROOM", (20, 1000))
    log = shop({"rocksmith": 9})
    fork, batch = copy.copy(log.grouper), log.batch(1, {"rock smith": 1})
    changes = fork.advance(batch)
    assert changes["via"].to_list() == [key_of("rocksmith")]
    assert len(fork._memory.keys) < 30 < len(log.grouper._memory.keys)
    assert_frame_equal(log.grouper.advance(batch), changes)


def test_a_day_that_changes_nothing_gives_no_rows():
    log = shop({"rocksmith": 9, "rock smith": 3})
    batch = log.batch(1, {"rocksmith": 9, "rock smith": 3})
    unchanged, empty = log.grouper.advance(batch), log.grouper.advance(Batch(2, batch.keys.clear()))
    assert unchanged.is_empty()
    assert_frame_equal(unchanged, empty)


@pytest.mark.parametrize("name", ["words.npy", "grouper.json"])
def test_a_damaged_file_is_named(name, tmp_path):
    shop().grouper.save(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
    with pytest.raises(UpwellError, match=name):
        Grouper.load(tmp_path)


def test_state_of_another_version_is_refused(tmp_path):
    Grouper("english").save(tmp_path)
    (tmp_path / "grouper.json").write_text(json.dumps({"version": 999}))
    with pytest.raises(UpwellError, match="version 999"):
        Grouper.load(tmp_path)
