"""Times whole processes side by side."""

import os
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
    started, peak = time.perf_counter(), 0
    for command in commands:
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command} failed:\n{messages.decode()}")
        peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return Cost(time.perf_counter() - started, peak)


def compare(contestants: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """The median time and highest memory of interleaved runs, after one run of each to warm the caches."""
    runs = [{name: contestant() for name, contestant in contestants.items()} for _ in range(rounds + 1)][1:]
    return {
        name: Cost(statistics.median(one[name].seconds for one in runs), max(one[name].peak_bytes for one in runs))
        for name in contestants
    }
