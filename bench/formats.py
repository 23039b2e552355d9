"""Times `upwell ingest` on each format of log, per byte and beside CSV.

python bench/formats.py SHARED SCRATCH [--rows 100000 10000000] [--formats NAME...] [--rounds N]
"""

import argparse
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from formats_logs import WRITERS, write_log
from harness import UPWELL, Cost, run
from logs import plain_log

MOST_TIMES_SLOWER = 3


class Timing(NamedTuple):
    processor_seconds: float
    """Unlike the time on the clock, this hardly depends on what else the machine is doing."""
    cost: Cost

    def __str__(self) -> str:
        return f"{self.processor_seconds:6.2f} s of CPU, {self.cost}"


def ingest(log: Path, scratch: Path) -> Timing:
    workspace, before = scratch / "formats-workspace", os.times()
    try:
        cost, after = run([UPWELL, "ingest", log, "-w", workspace]), os.times()
    finally:
        shutil.rmtree(workspace, ignore_errors=True)
    return Timing(sum(after[2:4]) - sum(before[2:4]), cost)


def measure(name: str, log: Path, plain: Path, scratch: Path, rounds: int) -> str:
    """The best of some runs that alternate with runs on the CSV."""
    timings = [(ingest(plain, scratch), ingest(log, scratch)) for _ in range(rounds)]
    csv, own = map(min, zip(*timings, strict=True))
    size = log.stat().st_size
    scale = plain.stat().st_size / size
    ratios = (own.processor_seconds / csv.processor_seconds * scale, own.cost.seconds / csv.cost.seconds * scale)
    verdict = "" if max(ratios) <= MOST_TIMES_SLOWER else ", too slow"
    per_byte = f"per byte {ratios[0]:.2f} x the CPU and {ratios[1]:.2f} x the time{verdict}"
    return f"{name:<22}{size / 1e6:6,.0f} MB {own} | CSV {csv} | {per_byte}"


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
            # Only one large log is on disk at a time.
            log = write_log(name, plain, arguments.scratch / "formats.log")
            try:
                print(measure(name, log, plain, arguments.scratch, arguments.rounds), flush=True)
            finally:
                log.unlink()


if __name__ == "__main__":
    main()
