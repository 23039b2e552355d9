import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xxhash
from small_logs import at, files_of, grocery, log_of

import upwell
from upwell.novelty.bloom import Layer, zeroed_lanes


def strings(prefix, count):
    return prefix + pl.int_range(count, eager=True).cast(pl.String)


@pytest.mark.parametrize("overfill", [1, 20])
def test_no_false_negatives_and_few_false_positives(overfill):
    history, added = upwell.History(20_000), strings("seen ", 20_000 * overfill)
    history.add(added)
    assert history.contains(added).all()
    assert history.contains(strings("unseen ", 2_000_000)).mean() <= 1e-4
    assert len(history.layers) == (1 if overfill == 1 else 5)


def test_size_is_at_most_24_bits_a_key():
    assert 8 * upwell.History(1_000_000, 1e-4).nbytes <= 24_000_000


def test_repeats_use_no_capacity():
    history = upwell.History(100)
    for _ in range(5):
        history.add(strings("query ", 100))
    assert (len(history), len(history.layers)) == (100, 1)


@pytest.mark.parametrize(
    "column", [list, iter, np.array, pd.Series, pl.Series, pa.array, lambda values: pa.chunked_array([values])]
)
def test_any_column_is_taken_as_it_is(column):
    history = upwell.History(100)
    history.add(column(["Oat Milk", "", "日本"]))
    assert history.contains(column(["Oat Milk", "oat milk", "", "日本"])).to_list() == [True, False, True, True]


def test_nulls_are_never_seen():
    history = upwell.History(100)
    history.add(["", None])
    assert history.contains([None, ""]).to_list() == [False, True]
    assert history.contains([]).to_list() == []


def test_bits_are_set_where_the_format_says():
    value, blocks = xxhash.xxh64_intdigest(b"oat milk"), 7
    layer = Layer(zeroed_lanes(16 * blocks), capacity=1)
    layer.add(np.array([value], np.uint64))
    primes = [number for number in range(2, 54) if all(number % divisor for divisor in range(2, number))]
    seed = (value * 0x9E3779B97F4A7C15 % 2**64) >> 32
    expected = np.zeros((blocks, 16), np.uint32)
    expected[value * blocks >> 64] = [1 << ((seed * (int(p ** (1 / 3) % 1 * 2**32) | 1) % 2**32) >> 27) for p in primes]
    assert layer.lanes.tolist() == expected.ravel().tolist()


def test_the_commands_key_queries_and_keep_order(command, tmp_path):
    (tmp_path / "old.txt").write_text("Running Shoes\ncafé, large\n", "utf-8")
    (tmp_path / "ask.csv").write_text('id,query\n1,tent\n2,run shoe\n3,"CAFE large"\n4,\n')
    assert command("history", "add", tmp_path / "old.txt", "-w", tmp_path / "w", "--json").rows[0]["keys"] == 2
    answers = command("history", "check", tmp_path / "ask.csv", "-w", tmp_path / "w", "--json").rows
    assert [(row["query"], row["seen"]) for row in answers] == [
        ("tent", False), ("run shoe", True), ("CAFE large", True), ("", False),
    ]  # fmt: skip


def test_a_stored_history_grows_and_survives_a_failed_add(tmp_path):
    workspace, queries = upwell.Workspace(tmp_path / "w"), pl.DataFrame({"query": strings("q", 3000)})
    workspace.add_history(queries[:1000], capacity=500)
    workspace.add_history(queries[1000:])
    assert workspace.check_history(queries)["seen"].all()
    before = files_of(tmp_path / "w")
    (tmp_path / "bad.csv").write_text("query,n\nfresh,1\na,b,c\n")
    with pytest.raises(upwell.UpwellError, match="line 3"):
        workspace.add_history(tmp_path / "bad.csv")
    assert files_of(tmp_path / "w") == before


@pytest.mark.parametrize(("keys", "warm_up"), [(140, "0d"), (100, "14d")])
def test_an_ample_history_replaces_the_warm_up(tmp_path, keys, warm_up):
    workspace = upwell.Workspace(tmp_path)
    workspace.add_history(pl.DataFrame({"query": strings("q", keys)}), capacity=1000)
    workspace.ingest(grocery(20), log_of([(at(19), "a", "Q7"), (at(19), "a", "tofu")]))
    assert workspace.status()["warm_up"][0] == warm_up
    assert "tofu" in workspace.novel()["query"]
    assert "Q7" not in workspace.novel()["query"]
