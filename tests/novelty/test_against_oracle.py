"""First sight, series and repeat tables, beside a slow and obvious version of each."""

from collections import Counter, defaultdict
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_logs import at, log_of

from upwell.pipeline import view

KEYS = {"tent": "tent", "Tents": "tent", "oat milk": "oat milk", "Oat-Milk": "oat milk", "kayak": "kayak", "mug": "mug"}
MINUTE, WARM_UP = timedelta(minutes=1), timedelta(days=1)
WINDOWS = {"5m": 5, "10m": 10, "30m": 30, "1h": 60, "3h": 180, "1d": 1440, "7d": 10_080, "28d": 40_320}

# Offsets crowd around the edges of steps and windows, and lie further apart than a typing pause.
times = st.builds(
    at, st.sampled_from([0, 1, 1, 1, 2, 8, 29, 30]), st.sampled_from([5, 10, 60, 65, 300, 305, 600, 605, 905, 86_395])
)
rows = st.lists(st.tuples(times, st.sampled_from(["a", "b", "c", None]), st.sampled_from(list(KEYS))), max_size=40)


def novel_searches(log, cutoff):
    """Each novel key's searches in time order."""
    searches = [row for row in log if row[1] is None] + list({row for row in log if row[1] is not None})
    by_key = defaultdict(list)
    for time, user, query in sorted(searches, key=lambda row: row[0]):
        if time < cutoff:
            by_key[KEYS.get(query, query)].append((time, user, query))
    return {key: found for key, found in by_key.items() if found[0][0] >= at(0, 5) + WARM_UP}


def slow_series(searches):
    first, steps, seen = searches[0][0], defaultdict(list), set()
    for time, user, _ in searches:
        if time - first < timedelta(days=28):
            steps[first + (time - first) // MINUTE * MINUTE].append(user)
    for start, users in steps.items():
        known = set(users) - {None}
        yield start, len(users), len(known - seen), len(known & seen)
        seen |= known


def slow_repeats(novel, cutoff):
    queries, repeated = Counter(), Counter()
    for searches in novel.values():
        first = searches[0][0]
        early = [user for time, user, _ in searches if time < first + 5 * MINUTE]
        count, users = len(early), len(set(early) - {None})
        cells = [("searches", str(count) if count < 3 else "3-9" if count < 10 else "10+", 5, searches[count:])]
        cells += [("users", str(users) if users < 3 else "3+", 5, searches[count:])] * (users > 0)
        for by, bucket, wait, later in [*cells, ("all", "all", 0, searches[1:])]:
            for window, minutes in WINDOWS.items():
                if (end := first + (wait + minutes) * MINUTE) <= cutoff:
                    queries[by, bucket, window] += 1
                    repeated[by, bucket, window] += any(time < end for time, _, _ in later)
    return {cell: (count, pytest.approx(repeated[cell] / count)) for cell, count in queries.items()}


@settings(max_examples=60)
@given(rows, st.sampled_from([at(1, 305), at(2, 605), at(29, 305), at(60)]), st.sampled_from([1, 400_000]))
def test_novel_series_and_repeats(ingested, monkeypatch, log, cutoff, span_rows):
    monkeypatch.setattr(view, "_SPAN_ROWS", span_rows)
    log = [*log, (at(0, 5), "z", "opening")]
    workspace = ingested(log_of(log), warm_up="1d")
    novel = novel_searches(log, cutoff)

    table = workspace.novel(as_of=cutoff)
    assert sorted(table.select("key", "first_seen", "searches", "users").rows()) == sorted(
        (key, found[0][0], len(found), len({user for _, user, _ in found} - {None})) for key, found in novel.items()
    )
    for key, query in table.select("key", "query").rows():
        typed = Counter(spelling for _, _, spelling in novel[key])
        assert typed[query] == max(typed.values())

    series = [(KEYS[query], *step) for query, *step in workspace.series(all=True, as_of=cutoff).rows()]
    assert sorted(series) == sorted((key, *step) for key, found in novel.items() for step in slow_series(found))
    for key, found in list(novel.items())[:1]:
        assert workspace.series(key, span="28d", as_of=cutoff).rows() == list(slow_series(found))

    repeats = workspace.repeats(as_of=cutoff).select("by", "bucket", "window", "queries", "probability")
    assert {row[:3]: row[3:] for row in repeats.rows()} == slow_repeats(novel, cutoff)


def test_a_longer_first_window_moves_queries_to_higher_buckets(ingested):
    log = log_of([(at(0, 1), "z", "mug"), (at(2), "a", "tent"), (at(2, 1800), "b", "tent"), (at(9), "c", "mug")])
    workspace = ingested(log, warm_up="1d")
    assert set(workspace.repeats().filter(by="users")["bucket"]) == {"1"}
    assert set(workspace.repeats(first_window="1h").filter(by="users")["bucket"]) == {"2"}


def test_without_user_ids_users_are_empty_and_counts_add_up(ingested):
    log = log_of([(at(0), None, "mug"), (at(20), None, "tent"), (at(20), None, "tent")])
    workspace = ingested(log.drop("user").with_columns(count=3))
    assert workspace.novel().select("query", "searches", "users").rows() == [("tent", 6, None)]
    assert workspace.series("tent").rows() == [(at(20), 6, None, None)]
