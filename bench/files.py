"""Times `upwell ingest` on one log saved in many ways, each beside plain CSV.

python bench/files.py SHARED SCRATCH [--rows N] [--forms NAME...]
"""

import argparse
import gzip
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from harness import UPWELL, run
from logs import plain_log

TIME, QUERY = pl.col("time"), pl.col("query")
MOMENT = TIME.str.to_datetime("%F %T")


class Form(NamedTuple):
    columns: tuple[pl.Expr, ...] = ()
    dialect: tuple[tuple[str, str], ...] = ()
    encoding: str = "utf-8"
    pack: Callable[[bytes], bytes] = bytes
    options: tuple[str, ...] = ()


def _times(form: str, *options: str) -> Form:
    return Form((MOMENT.dt.to_string(form),), options=options)


FORMS = {
    "plain": Form(),
    "quoted": Form(dialect=(("quote_style", "always"),)),
    "semicolons-crlf": Form(dialect=(("separator", ";"), ("line_terminator", "\r\n"))),
    "stray-quotes": Form((QUERY.str.replace("^a", '"a'),), (("separator", "\t"), ("quote_style", "never"))),
    "utf-16": Form(encoding="utf-16"),
    "cp1252": Form((QUERY.str.replace("e", "é"),), encoding="cp1252"),
    "gzip": Form(pack=lambda text: gzip.compress(text, 1)),
    "zstd": Form(pack=lambda text: pa.compress(text, "zstd", asbytes=True)),
    "epoch": Form((MOMENT.dt.epoch("ms"),)),
    "serial": Form((MOMENT.dt.epoch("ms") / 86_400_000 + 25_569,)),
    "day-first": _times("%d/%m/%Y %T", "--day-first"),
    "twelve-hour": _times("%b %-d %Y %-I:%M:%S %p"),
    "access-log": _times("%d/%b/%Y:%T +0100"),
    "local-zone": Form(options=("--timezone", "Europe/Berlin")),
    "two-columns": Form((TIME.str.head(10).alias("date"), TIME.str.tail(8))),
    "weekly-counts": Form(
        (
            MOMENT.dt.to_string("%G-W%V"),
            pl.format("{},{}04", QUERY.str.len_bytes() + 1, pl.int_range(pl.len()) % 10).alias("count"),
        )
    ),
    "bad-rows": Form((pl.when(pl.int_range(pl.len()) % 500 == 7).then(pl.lit("?")).otherwise(TIME).alias("time"),)),
}


def saved(plain: Path, name: str) -> tuple[Path, int]:
    """The file, and the size of its text before any compression."""
    form, path = FORMS[name], plain.with_suffix(f".{name}")
    size = path.with_name(f"{path.name}.size")
    if not size.exists():
        log = pl.read_csv(plain, infer_schema=False).with_columns(*form.columns)
        text = log.write_csv(**dict(form.dialect)).encode(form.encoding, "replace")
        path.write_bytes(form.pack(text))
        size.write_text(str(len(text)))
    return path, int(size.read_text())


def ingest(path: Path, options: tuple[str, ...]) -> tuple[float, float]:
    """The processor's seconds, which other work on the machine disturbs less, and those by the clock."""
    workspace = path.with_name("files-workspace")
    shutil.rmtree(workspace, ignore_errors=True)
    before = sum(os.times()[2:4])
    cost = run([UPWELL, "ingest", path, "-w", workspace, *options])
    return sum(os.times()[2:4]) - before, cost.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    given = parser.parse_args()
    plain = plain_log(given.shared, given.scratch, given.rows)
    files = {name: saved(plain, name) for name in ["plain", *given.forms]}
    runs = [{name: ingest(files[name][0], FORMS[name].options) for name in files} for _ in range(given.rounds)]
    best = {name: min(one[name] for one in runs) for name in files}
    for name, (seconds, waited) in best.items():
        slowdown = seconds / files[name][1] / (best["plain"][0] / files["plain"][1])
        print(
            f"{name:16} {files[name][1] / 1e6:7.1f} MB {waited:6.2f} s {seconds:6.2f} CPU s {slowdown:5.2f}x per byte"
        )


if __name__ == "__main__":
    main()
