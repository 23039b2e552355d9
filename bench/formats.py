"""Times `upwell ingest` on each format of log, per byte and beside CSV.

python bench/formats.py SHARED SCRATCH [--rows 100000 10000000] [--formats NAME...] [--rounds N]
"""

import argparse
import shutil
from pathlib import Path

from formats_logs import WRITERS, write_log
from harness import UPWELL, Cost, run
from logs import plain_log

MOST_TIMES_SLOWER = 3


def ingest(log: Path, scratch: Path) -> Cost:
    workspace = scratch / "formats-workspace"
    try:
        return run([UPWELL, "ingest", log, "-w", workspace])
    finally:
        shutil.rmtree(workspace, ignore_errors=True)


def measure(name: str, plain: Path, scratch: Path, rounds: int) -> str:
    """The best of some runs that alternate with runs on the CSV. Only one large log is on disk at a time."""
    log = write_log(name, plain, scratch / "formats.log")
    try:
        costs = [(ingest(plain, scratch), ingest(log, scratch)) for _ in range(rounds)]
        size = log.stat().st_size
    finally:
        log.unlink()
    csv, own = map(min, zip(*costs, strict=True))
    ratio = (own.seconds / size) / (csv.seconds / plain.stat().st_size)
    verdict = "" if ratio <= MOST_TIMES_SLOWER else "  too slow"
    return f"{name:<22}{size / 1e6:8,.0f} MB {own}   CSV {csv}   {ratio:.2f} x per byte{verdict}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    for rows in arguments.rows:
        print(f"{rows:,} rows")
        plain = plain_log(arguments.shared, arguments.scratch, rows)
        for name in arguments.formats:
            print(measure(name, plain, arguments.scratch, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
