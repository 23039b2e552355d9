import gc
import gzip
import io
import os
import sys
import tempfile
import threading
import zipfile
from pathlib import Path

import fsspec
import polars as pl
import pytest

import upwell
from upwell import UpwellError
from upwell.files.sources import expand
from upwell.files.tables import read_table

FIRST, SECOND = b"query,n\nmilk,1\n", b"N,Query\n2,rye\n"
BOTH = [("milk", "1"), ("rye", "2")]


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture
def folder(write, tmp_path):
    write(FIRST, "logs/a.csv")
    write(gzip.compress(SECOND), "logs/march/b.csv.gz")
    for clutter in (".hidden", "~$a.xlsx", "_SUCCESS", ".git/config", "ws/manifest.json", "ws/searches/part"):
        write("clutter", f"logs/{clutter}")
    write("", "logs/rotated.csv")
    return tmp_path / "logs"


@pytest.fixture
def bucket():
    system = fsspec.filesystem("memory")
    system.pipe({"/logs/a.csv": FIRST, "/logs/b.zip": zipped({"b.csv": SECOND}), "/logs/_SUCCESS": b"x"})
    yield system
    system.rm("/logs", recursive=True)


def test_a_folder_gives_its_files_without_clutter(folder):
    files = expand([folder])
    assert [(file.path.name, file.found) for file in files] == [("a.csv", True), ("b.csv.gz", True)]
    assert read_table(folder).rows() == BOTH


def test_globs(folder, write):
    assert read_table(f"{folder}/**/*.csv*").rows() == BOTH
    assert read_table(write(FIRST, "a[1].csv")).rows() == BOTH[:1]
    with pytest.raises(UpwellError, match="no files to read"):
        expand([f"{folder}/*.tsv"])


def test_frames_and_indexes_pass_through():
    frame = pl.DataFrame({"query": ["milk"]})
    same, address = expand([[frame], Path("https://localhost:9200/logs")])
    assert same is frame
    assert address == "https://localhost:9200/logs"


def test_an_export_is_read_for_its_queries(write, notes):
    members = {"Queries.csv": FIRST, "Pages.csv": "page,n\n/,9\n", "__MACOSX/._Queries.csv": "x"}
    path = write(zipped(members), "export.zip")
    assert upwell.cluster(path)["query"].to_list() == ["milk"]
    assert "Pages.csv" in notes.text
    assert read_table(path / "Pages.csv").rows() == [("/", "9")]


def test_files_with_other_columns_are_not_mixed(write, tmp_path):
    write(FIRST, "d/a.csv"), write("query,m\nrye,2\n", "d/b.csv")
    with pytest.raises(UpwellError, match=r"b\.csv has no column 'n'"):
        read_table(tmp_path / "d")


def test_lists_in_a_folder_keep_their_first_lines(write, tmp_path):
    write("milk\nrye\n", "d/a.txt"), write("salt\noats\n", "d/b.txt")
    assert upwell.cluster(tmp_path / "d")["query"].to_list() == ["milk", "rye", "salt", "oats"]


def test_standard_input_may_be_compressed_and_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(FIRST))))
    assert read_table("-").rows() == read_table(Path("-")).rows() == BOTH[:1]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_leaves_no_copy_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[FIRST]).start()
    assert read_table(pipe).rows() == BOTH[:1]
    gc.collect()
    assert list(tmp_path.iterdir()) == [pipe]


@pytest.mark.parametrize("address", ["memory://logs", Path("memory://logs/"), "memory://logs/*.*"])
def test_remote_folders_and_globs(bucket, address):
    assert read_table(address).rows() == BOTH


def test_remote_parquet_and_workbooks(bucket):
    frame = pl.DataFrame({"query": ["milk"], "n": ["1"]})
    for name, save in (("t.parquet", frame.write_parquet), ("t.xlsx", frame.write_excel)):
        save(content := io.BytesIO())
        bucket.pipe(f"/logs/{name}", content.getvalue())
        assert read_table(f"memory://logs/{name}").equals(frame)


@pytest.mark.parametrize("address", ["memory://ann:hunter2@logs/x.csv", "nosuch://ann:hunter2@h/x?sig=hunter2"])
def test_a_failure_shows_no_secret(address):
    with pytest.raises(UpwellError, match="Cannot read") as failure:
        read_table(address)
    assert "hunter2" not in str(failure.value)
