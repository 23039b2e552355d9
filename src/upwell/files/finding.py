"""Finds the files behind what a user names: folders, globs, archives, pipes and remote addresses."""

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatch
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from upwell.errors import UpwellError
from upwell.extras import require
from upwell.files.opening import BLOCK_BYTES, File, opened, read_bytes

Source = str | os.PathLike[str] | File | Any
"""A path, glob or address, a file that `expand` found, or a pandas, Polars or Arrow frame."""

MOST_MEMBERS = 100_000

# `Path` turns the two slashes of an address into one.
_ADDRESS = re.compile(r"([a-z][a-z0-9+]+)://?(.*)", re.DOTALL)
_WEB = ("http://", "https://")
_CLUTTER = re.compile(r"\.|~\$|__MACOSX$|_(?:SUCCESS|metadata|common_metadata)$|Thumbs\.db$|desktop\.ini$")
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}


def expand(sources: Iterable[Source]) -> list[Source]:
    """A `File` for each file that the sources name or hold, in order.

    Lists are flattened. Frames pass through, and so do http(s) addresses, which name live indexes.
    """
    expanded: list[Source] = []
    for source in sources:
        if isinstance(source, list | tuple):
            expanded += expand(source)
        elif not isinstance(source, str | os.PathLike):
            expanded.append(source)
        elif (address := _address(source)) and address.startswith(_WEB):
            expanded.append(address)
        else:
            expanded += files_of(source)
    return expanded


def files_of(source: str | os.PathLike[str]) -> list[File]:
    address = _address(source)
    outer = _remote(address) if address else _local(os.fspath(source))
    files = [member for file in outer for member in _members(file)]
    if not files:
        raise UpwellError(f"There are no files to read in {_without_secrets(address or os.fspath(source))}.")
    return files


def is_workbook(file: File) -> bool:
    with opened(file) as stream:
        magic = stream.read(4)
    return magic == _OLD_WORKBOOK or (
        magic == _ZIP and any(member.filename in _WORKBOOK_PARTS for member in zip_listing(file) or ())
    )


def zip_listing(file: File) -> list[zipfile.ZipInfo] | None:
    """None for a file that is no zip archive."""
    with opened(file) as stream:
        return zipfile.ZipFile(stream).infolist() if stream.read(4) == _ZIP else None


def _address(source: str | os.PathLike[str]) -> str | None:
    match = _ADDRESS.fullmatch(os.fspath(source))
    return f"{match[1]}://{match[2]}" if match and not os.path.exists(source) else None  # noqa: PTH110


def _local(name: str) -> list[File]:
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    if name == "-":
        return [_standard_input(sys.stdin)]
    if path.is_dir():
        return [replace(File.local(found), found=True) for found in _walk(path) if found.stat().st_size]
    if path.exists() and not path.is_file():
        with path.open("rb") as pipe:
            return [_spooled(name, pipe)]
    if path.exists():
        return [File.local(path)]
    if archive := next((parent for parent in path.parents if parent.is_file()), None):
        return _inside(File.local(archive), path.relative_to(archive).as_posix())
    if re.search(r"[*?[]", name):
        matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
        files = {file.name: file for match in matches for file in _local(match) if file.size}
        return [replace(file, found=True) for file in files.values()]
    return [File.local(path)]


def _walk(folder: Path) -> Iterator[Path]:
    if (folder / "manifest.json").is_file() and (folder / "searches").is_dir():
        return  # a workspace, kept beside the logs that it was made from
    for path in sorted(folder.iterdir()):
        if path.is_file() and not _CLUTTER.match(path.name):
            yield path
        elif path.is_dir() and not path.is_symlink() and not _CLUTTER.match(path.name):
            yield from _walk(path)


@lru_cache(maxsize=1)
def _standard_input(stream: IO[str] | None) -> File:
    if stream is None or stream.isatty():
        raise UpwellError("- stands for standard input, and nothing is piped into it.")
    return _spooled("standard input", stream.buffer)  # type: ignore[attr-defined]


def _spooled(name: str, stream: IO[bytes]) -> File:
    """A source is read more than once and a pipe cannot be, so it is copied for as long as it is in use."""
    handle, path = tempfile.mkstemp(prefix="upwell-")
    reopen = partial(read_bytes, Path(path))
    weakref.finalize(reopen, Path(path).unlink, missing_ok=True)
    with os.fdopen(handle, "wb") as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
        return File(name, copy.tell(), reopen)


def _members(file: File) -> list[File]:
    """The files in a zip archive, or else the file itself."""
    listing = zip_listing(file)
    if listing is None or is_workbook(file):
        return [file]
    if len(listing) > MOST_MEMBERS:
        raise UpwellError(f"{file} holds over {MOST_MEMBERS:,} files; unpack it and name the ones to read.")
    wanted = [member for member in listing if _is_wanted(member)]
    if len(wanted) == 1:
        return [replace(_member_file(file, wanted[0]), name=file.name, found=file.found)]
    return [_member_file(file, member) for member in sorted(wanted, key=lambda member: member.filename)]


def _member_file(archive: File, member: zipfile.ZipInfo) -> File:
    if member.flag_bits & 1:
        raise UpwellError(f"{archive} is locked with a password; unpack it first.")
    content, packed = partial(_member, archive, member), min(member.compress_size, archive.size)
    return File(f"{archive}/{member.filename}", member.file_size, content, found=True, packed=packed)


def _inside(container: File, name: str) -> list[File]:
    """`export.zip/Queries.csv` or `book.xlsx/March`."""
    if is_workbook(container):
        return [replace(container, name=f"{container}/{name}", sheet=name)]
    members = [member for member in zip_listing(container) or () if _is_wanted(member)]
    if exact := [member for member in members if member.filename == name]:
        return [replace(_member_file(container, exact[0]), found=False)]
    return [_member_file(container, member) for member in members if fnmatch(member.filename, name)]


def _is_wanted(member: zipfile.ZipInfo) -> bool:
    return member.file_size > 0 and not _is_clutter(member.filename)


@contextmanager
def _member(archive: File, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with opened(archive) as stream, zipfile.ZipFile(stream).open(member) as content:
        yield content


def _is_clutter(relative: str) -> bool:
    return any(_CLUTTER.match(part) for part in PurePosixPath(relative).parts)


def _remote(address: str) -> list[File]:
    fsspec, shown = require("fsspec", "remote"), _without_secrets(address)
    with _remote_errors(shown):
        system, path = fsspec.url_to_fs(address)
        if address.startswith(_WEB):  # a web server need not let a reader go back
            with system.open(path, "rb", block_size=0) as download:
                return [_spooled(shown, download)]
        if re.search(r"[*[]", path):
            listing = system.glob(path, detail=True)
        elif system.isdir(path):
            listing = system.find(path, detail=True)
        else:
            return [File(shown, system.size(path), partial(_open_remote, system, path, shown))]
    folder = re.split(r"[*[]", path)[0].rpartition("/")[0]
    files = []
    for name, info in sorted(listing.items()):
        if info["type"] == "file" and info["size"] and not _is_clutter(name.removeprefix(folder)):
            shown = _without_secrets(system.unstrip_protocol(name))
            files.append(File(shown, info["size"], partial(_open_remote, system, name, shown), found=True))
    return files


def _open_remote(system: Any, path: str, shown: str) -> IO[bytes]:
    # The start of a file is looked at several times, so it is fetched in small blocks.
    with _remote_errors(shown):
        return cast(IO[bytes], system.open(path, "rb", block_size=2 * BLOCK_BYTES))


@contextmanager
def _remote_errors(shown: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise UpwellError(f"Cannot read {shown}: there is no such file, or it cannot be reached.") from None
    except Exception as error:  # each file system has errors of its own
        raise UpwellError(f"Cannot read {shown}: {_without_secrets(str(error))}") from None


def _without_secrets(text: str) -> str:
    """A password, or the signature of a signed address, must not reach a message or a workspace."""
    return re.sub(r"(://[^\s?]*)\?\S*=\S*", r"\1", re.sub(r"(?<=://)[^/\s]*:[^/\s]*@", "", text))
