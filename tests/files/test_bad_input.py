import bz2
import gzip
import io
import lzma
import os
import random
import tarfile
import tracemalloc
import zipfile
from contextlib import suppress
from dataclasses import replace

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from upwell import UpwellError
from upwell.files import opening
from upwell.files.blocks import Block
from upwell.files.delimited import Delimited
from upwell.files.sources import open_table
from upwell.files.tables import read_table
from upwell.logs.options import LogOptions
from upwell.logs.tabular import HEADER_NAMES, TabularLog

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "15"))
LOG = pl.DataFrame(
    {
        "time": [f"{13 + n % 9}/01/2026 9:{n:02}:07 PM" for n in range(60)],
        "query": [f'café "{n * n}", to\ngo' for n in range(60)],
        "count": [f"{n * 997:,}" for n in range(60)],
    }
)
CSV = LOG.write_csv().encode()


def zipped(data):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("log.csv"), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def written(save):
    save(content := io.BytesIO())
    return content.getvalue()


PACKED = {
    "gzip": gzip.compress(CSV, mtime=0),
    "gzip in two members": gzip.compress(CSV[:999], mtime=0) + gzip.compress(CSV[999:], mtime=0),
    "zstd": pa.compress(CSV, "zstd", asbytes=True),
    "lz4": pa.compress(CSV, "lz4", asbytes=True),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped(CSV),
    "parquet": written(LOG.write_parquet),
    "gzipped parquet": gzip.compress(written(LOG.write_parquet), mtime=0),
    "workbook": written(LOG.write_excel),
    "zipped workbook": zipped(written(LOG.write_excel)),
}
PLAIN = {"csv": CSV, "tsv": LOG.write_csv(separator="\t").encode("utf-16"), "list": b"milk\nrye\nsalt\n"}


@pytest.mark.parametrize("kind", PACKED)
def test_a_whole_archive_reads_and_a_cut_one_never_does(write, kind):
    data = PACKED[kind]
    assert read_table(write(data)).equals(LOG)
    for length in (12, len(data) // 3, len(data) - 9, len(data) - 1):
        with pytest.raises(UpwellError, match=r"table\.csv is cut short"):
            read_table(write(data[:length]))


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 3, 20])):
        at = rng.randrange(rng.choice([len(data), min(40, len(data))]) + 1)
        piece = rng.choice([b"", b'"', b",", b";", b"\t", b"\r", b"\n", b"\0", b"\\", b"Total", b"9" * 30])
        piece = rng.choice([piece, piece, rng.randbytes(1), data[rng.randrange(at + 1) : at][:50]])
        data[at : at + rng.choice([0, 1, len(piece), len(piece)])] = piece
    return bytes(data)


@pytest.mark.parametrize("kind", [*PLAIN, "gzip", "zip", "parquet", "workbook"])
def test_any_damage_gives_rows_or_one_message(write, kind):
    rng = random.Random(kind)
    for _ in range(ROUNDS):
        path = write(mutated((PLAIN | PACKED)[kind], rng))
        with suppress(UpwellError):
            read_table(path)
        with suppress(UpwellError):
            table = open_table(path, HEADER_NAMES)
            log = TabularLog.prepare(table, LogOptions(timezone="Europe/Berlin"))
            for piece in table.pieces(log.columns):
                rows = piece.read()
                parsed = log.parse(rows)
                assert len(rows.positions()) == len(rows.table)
                assert len(parsed.searches) + len(parsed.left_out) == len(rows.table) + len(rows.left_out)


def test_each_row_of_any_block_has_a_line():
    rng, plain = random.Random(0), Delimited.detect(b"time,query\na,b\n", ["time", "query"])
    pieces = [*(bytes([byte]) for byte in b'"",,\n\ra \\\0-\xe9'), b"\xef\xbb\xbf", b"Total"]
    for _ in range(50 * ROUNDS):
        data = b"".join(rng.choices(pieces, k=rng.randrange(1, 14)))
        layout = replace(plain, escape=rng.choice('"\\'), newline=rng.choice([b"\n", b"\r"]))
        rows = layout.parse(Block(data, 1), layout.names)
        assert len(rows.positions()) == len(rows.table), data


def test_a_line_may_be_a_megabyte_and_no_more(write):
    assert len(read_table(write("query,n\na,1\n" + "x" * (2**20 - 2) + ",2\nb,3\n"))) == 3
    with pytest.raises(UpwellError, match="line 3 is over 1 MB long"):
        read_table(write("query,n\na,1\n" + "x" * 2**20 + ",2\nb,3\n"))


@pytest.mark.parametrize("start", [b"", b"query,n\n", b'query,n\n"'])
def test_an_endless_line_is_refused_in_bounded_memory(write, start):
    path = write(gzip.compress(start) + gzip.compress(b"x" * (1 << 22)) * 1000)
    tracemalloc.start()
    with pytest.raises(UpwellError, match="over 1 MB long"):
        read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 << 20


def test_too_many_columns(write):
    with pytest.raises(UpwellError, match="over 20,000 columns"):
        read_table(write("a," * 20_000 + "query\n"))


def test_what_is_held_in_memory_may_not_unpack_out_of_proportion(write, monkeypatch):
    monkeypatch.setattr(opening, "ALWAYS_FITS", 1 << 20)
    lines = b"query\n" + b"milk\n" * 1_000_000
    repeated = pa.table({"query": pa.DictionaryArray.from_arrays([0] * 50_000, ["x" * 1000])})
    parquet = written(lambda file: pq.write_table(repeated, file, store_schema=False))
    for content in (gzip.compress(lines), zipped(lines), gzip.compress(b"PAR1" + lines), parquet):
        with pytest.raises(UpwellError, match="unpacks to over 1 MB and 200 times its size"):
            read_table(write(content))
    with pytest.raises(UpwellError, match="unpacks to over"):
        opening.read_text(write(gzip.compress(lines)))
    assert len(read_table(write(lines))) == 1_000_000


def test_things_that_are_no_table_are_named(write, tmp_path):
    with tarfile.open(tmp_path / "logs.tgz", "w:gz") as archive:
        archive.add(write(CSV))
    causes = {
        tmp_path / "logs.tgz": "is a tar archive",
        tmp_path / "missing.csv": "No such file",
        write("\n \n", "blank.csv"): "is empty",
        write(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) + bytes(50), "picture.csv"): "is not text",
        write(b"%PDF-1.7\n1 0 obj\n", "report.csv"): "is a PDF",
        write("<!DOCTYPE html>\n<html>Sign in</html>\n", "download.csv"): "is a web page",
        write("query,n\na,1\nb,2,3\n", "ragged.csv"): "line 3: 3 fields where the header has 2",
        42: "not int",
    }
    for source, cause in causes.items():
        with pytest.raises(UpwellError, match=cause):
            read_table(source)
