"""Times grouping: python bench/grouping_speed.py SHARED SCRATCH [peer] [paper] [days] [large] [awkward]

peer     `upwell cluster` beside `peers.py cluster`, on a simulated log of 2,000,000 searches
paper    `upwell cluster` on 16.8 million distinct simulated queries, as many as the volume paper had
days     CPU time to load, advance and save a `Grouper`, for 91 simulated days of 357,000 searches
large    the same for 5 days of 3,570,000, the pace of 200 million searches in 8 weeks
awkward  `upwell.cluster` on lists that tempt an index to go quadratic, at two sizes
"""

import argparse
import resource
import runpy
import sys
import time
from itertools import count, islice
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from harness import UPWELL, run
from logs import plain_log

import upwell
from upwell.grouping.batch import DAY, Batch
from upwell.grouping.engine import Grouper
from upwell.numbering import Numbering
from upwell.text.keys import fingerprints

PAPER_QUERIES = 16_800_000


def speller(shared: Path):
    """The benchmark log's own way from an id to a query."""
    spell, rng = runpy.run_path(str(shared / "bench" / "make_log.py"))["spell"], np.random.default_rng(0)
    return lambda ids: spell(ids, rng).alias("query")


def make_distinct(shared: Path, scratch: Path) -> Path:
    path, spell, step = scratch / "distinct.csv", speller(shared), 2_000_000
    if not path.exists():
        parts = [spell(np.arange(start, start + step)).str.to_lowercase() for start in range(0, 12 * step, step)]
        queries = pl.concat(parts).unique(maintain_order=True)
        assert len(queries) >= PAPER_QUERIES
        queries.head(PAPER_QUERIES).to_frame().write_csv(path)
    return path


def peer(shared: Path, scratch: Path) -> None:
    log = plain_log(shared, scratch, 2_000_000)
    ours = [UPWELL, "cluster", log, "-o", scratch / "clusters.parquet"]
    run(ours)
    own, theirs = run(ours), run([sys.executable, shared / "bench" / "peers.py", "cluster", log])
    print(f"upwell {own}\npeer   {theirs}\n{theirs.seconds / own.seconds:.1f} times as fast")


def paper(shared: Path, scratch: Path) -> None:
    queries = make_distinct(shared, scratch)
    print(f"{PAPER_QUERIES:,} queries", run([UPWELL, "cluster", queries, "-o", scratch / "clusters.parquet"]))


def simulated_days(shared: Path, searches: int):
    """Days drawn as in make_log.py: three fifths from a Zipf head, the rest one-offs."""
    spell, rng, seen, totals = speller(shared), np.random.default_rng(0), Numbering(), []
    for day in count():
        head = ((8 * searches) ** rng.random(searches)).astype(np.int64)
        queries = spell(np.where(rng.random(searches) < 0.6, head, rng.integers(10**9, 10**12, searches)))
        keys = pl.DataFrame([queries, fingerprints(queries, "english")]).group_by("key")
        keys = keys.agg(pl.col("query").first(), searches=pl.len(), users=pl.len()).sort("key")
        numbers = seen.add(keys["key"].to_numpy())[0]
        totals.append(len(seen))
        first = np.searchsorted(totals, numbers, side="right")
        yield Batch(day, keys.with_columns(first_seen=first * DAY, novel=first > 0))


def advance_through(shared: Path, scratch: Path, searches: int, days: int) -> list[float]:
    """The CPU seconds that each day takes from disk to disk. Prints those of a small batch after the last."""
    folder, seconds = scratch / "grouper", []
    Grouper("english").save(folder)
    for batch in islice(simulated_days(shared, searches), days):
        started = time.process_time()
        grouper = Grouper.load(folder)
        grouper.advance(batch)
        grouper.save(folder)
        seconds.append(time.process_time() - started)
    started = time.process_time()
    grouper.advance(Batch(days, batch.keys.head(3_000)))
    print(f"{len(batch.keys):,} keys a day; then 3,000 keys in {time.process_time() - started:.2f} s")
    return seconds


def days(shared: Path, scratch: Path) -> None:
    seconds = advance_through(shared, scratch, 357_000, 91)
    early, late = (median(seconds[day - 5 : day]) for day in (36, 91))
    print(f"56 days {sum(seconds[:56]):.0f} s; day 36 {early:.2f} s; day 91 {late:.2f} s (medians of five)")


def large(shared: Path, scratch: Path) -> None:
    seconds = advance_through(shared, scratch, 3_570_000, 5)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"a day {median(seconds[2:]):.1f} s; {peak / 1e9:.1f} GB, the simulation included")


def awkward(shared: Path, scratch: Path) -> None:
    spell, rng = speller(shared), np.random.default_rng(0)

    def chinese(size: int) -> pl.Series:
        codes = (0x4E00 + 3000 ** rng.random((size, 10))).astype(np.uint32)
        return pl.Series(codes.view("U10").ravel())

    shapes = {
        "a word in every query": lambda size: "shop " + spell(np.arange(size)),
        "one word and a number": lambda size: "part " + pl.Series(np.arange(size)).cast(pl.String),
        "200 words each": lambda size: pl.Series(
            [" ".join(row) for row in spell(np.arange(size * 7)).to_numpy().reshape(-1, 70)]
        ),
        "Chinese": chinese,
    }
    upwell.cluster(["warm", "up"])
    for name, make in shapes.items():
        for size in (50_000, 200_000):
            queries, started = make(size), time.perf_counter()
            upwell.cluster(queries)
            print(f"{name:22} {len(queries):>8,} queries {time.perf_counter() - started:6.2f} s")


def main() -> None:
    cases = {"peer": peer, "paper": paper, "days": days, "large": large, "awkward": awkward}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder that holds bench/make_log.py and bench/peers.py")
    parser.add_argument("scratch", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    for name in options.cases or cases:
        cases[name](options.shared, options.scratch)


if __name__ == "__main__":
    main()
