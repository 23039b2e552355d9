"""The large logs that benchmarks read, made once and kept in a scratch folder."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl


def plain_log(shared: Path, scratch: Path, rows: int) -> Path:
    return _made(scratch / f"plain-{rows}.csv", shared / "bench" / "make_log.py", rows)


def shuffled_log(shared: Path, scratch: Path, rows: int) -> Path:
    path = scratch / f"shuffled-{rows}.csv"
    if not path.exists():
        log = pl.read_csv(plain_log(shared, scratch, rows), infer_schema=False)
        log.sample(fraction=1, shuffle=True, seed=0).write_csv(path)
    return path


def wordy_log(shared: Path, scratch: Path, rows: int) -> Path:
    """The same generator, with its word list made up to a million by joining pairs of its words."""
    path, folder = scratch / f"wordy-{rows}.csv", scratch / "wordy"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        words = pl.Series((shared / "bench" / "words.txt").read_text().split())
        first, second = np.random.default_rng(0).integers(0, len(words), (2, 1_100_000))
        million = pl.concat([words, words.gather(first) + words.gather(second)]).unique(maintain_order=True)
        (folder / "words.txt").write_text("\n".join(million[:1_000_000]))
        shutil.copyfile(shared / "bench" / "make_log.py", folder / "make_log.py")
    return _made(path, folder / "make_log.py", rows)


def _made(path: Path, generator: Path, rows: int) -> Path:
    if not path.exists():
        subprocess.run([sys.executable, generator, str(rows), path], check=True)
    return path
