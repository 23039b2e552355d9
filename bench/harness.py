"""Times whole processes side by side."""

import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

UPWELL = str(Path(sys.executable).with_name("upwell"))


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.peak_bytes / 1e9:5.2f} GB"


def run(*commands: Sequence[object]) -> Cost:
    """Run commands one after another: their total time, and the most memory that any of them held."""
    costs = []
    for command in commands:
        # On Linux a child's peak memory starts from its parent's, so a small process stands between.
        done = subprocess.run([sys.executable, __file__, *map(str, command)], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        costs.append(Cost(*json.loads(done.stdout)))
    return Cost(sum(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def compare(contestants: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """The median time and highest memory of interleaved runs, after one run of each to warm the caches."""
    runs = [{name: contestant() for name, contestant in contestants.items()} for _ in range(rounds + 1)][1:]
    return {
        name: Cost(statistics.median(one[name].seconds for one in runs), max(one[name].peak_bytes for one in runs))
        for name in contestants
    }


def _measure(command: Sequence[str]) -> Cost:
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return Cost(time.perf_counter() - started, peak * (1 if sys.platform == "darwin" else 1024))


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1:])))
