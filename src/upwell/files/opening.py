"""Opens a file as UTF-8 bytes, whatever its compression and encoding."""

import bz2
import codecs
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from upwell.errors import UpwellError

BLOCK_BYTES = 4 << 20
ALWAYS_FITS = 256 << 20
MOST_EXPANSION = 200
"""Content that is held whole may pass `ALWAYS_FITS` bytes only if it is at most this many times its file."""

_SAVED_ENCODINGS = [
    *(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)),
    *("gb18030", "big5hkscs", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8"),
]
_LEAST_CONFIDENCE = 0.2
_JUDGED_BYTES = 1 << 16
_CELL = re.compile(rb'[^\t\r\n,;"\0]+')


DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError, UnicodeError)
"""What libraries raise for an archive that is not whole."""


@dataclass(frozen=True)
class File:
    """Bytes that can be read any number of times: on disk, in an archive, saved from a pipe, or remote."""

    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    found: bool = False
    """The user named a folder, glob or archive, not this very file, so it may well be no log at all."""
    path: Path | None = None
    """Where it is, if it is a plain local file."""
    packed: int | None = None
    """Its size inside a zip archive."""
    sheet: str | None = None
    """The one sheet of a workbook that the user named."""

    @classmethod
    def local(cls, path: Path) -> "File":
        try:
            return cls(str(path), path.stat().st_size, partial(read_bytes, path), path=path)
        except OSError as error:
            raise UpwellError(f"Cannot read {path}: {error.strerror}.") from error

    def __str__(self) -> str:
        return self.name


def read_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [member for member in archive.infolist() if member.file_size and "__MACOSX" not in member.filename]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise UpwellError("An archive here must hold just one file, with no password; unpack it first.")
    return archive.open(members[0])


_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": lambda file: pa.CompressedInputStream(file, "gzip"),
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    b"\x50\x2a\x4d\x18": lambda file: pa.CompressedInputStream(file, "zstd"),  # as pzstd writes it
    b"\x04\x22\x4d\x18": lambda file: pa.CompressedInputStream(file, "lz4"),
    b"PK\x03\x04": _only_member,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\x00": lzma.LZMAFile,
}


@contextmanager
def opened(source: File | Path) -> Iterator[IO[bytes]]:
    """The bytes as stored. Damage that shows while they are read is reported under the file's name."""
    file = source if isinstance(source, File) else File.local(source)
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(file.open())
        except DAMAGE as error:
            raise UpwellError(f"Cannot read {file}: {getattr(error, 'strerror', None) or error}.") from error
        try:
            yield stream
        except DAMAGE as error:
            raise damaged(file.name, error) from error


def damaged(name: str, error: Exception) -> UpwellError:
    return UpwellError(f"{name} is cut short or damaged ({error}); get a whole copy.")


def decompressed_chunks(file: IO[bytes], size: int = BLOCK_BYTES) -> Iterator[bytes]:
    """The file's content, decompressed if its first bytes say so."""
    magic = file.read(6)
    file.seek(0)
    wrap = next((wrap for start, wrap in _DECOMPRESSORS.items() if magic.startswith(start)), None)
    stream = wrap(file) if wrap else file
    while chunk := stream.read(size):
        yield chunk


def utf8_chunks(file: IO[bytes], encoding: str | None = None, size: int = BLOCK_BYTES) -> Iterator[bytes]:
    """The file's text as UTF-8, without a byte order mark.

    ASCII reads the same in every code page, so the encoding is settled by the first chunk that is not ASCII.
    """
    decoder = _decoder(encoding) if encoding else None
    for index, chunk in enumerate(decompressed_chunks(file, size)):
        if decoder is None and (not chunk.isascii() or (index == 0 and b"\0" in chunk[:64])):
            decoder = _decoder(_encoding_of(chunk))
        text = decoder(chunk) if decoder else chunk
        yield text.removeprefix(codecs.BOM_UTF8) if index == 0 else text


def check_fits(file: File, size: int) -> None:
    """Refuse content that is to be held in memory once it has grown out of all proportion to its file."""
    if size > max(ALWAYS_FITS, MOST_EXPANSION * (file.packed or file.size)):
        raise UpwellError(
            f"{file} unpacks to over {ALWAYS_FITS >> 20} MB and {MOST_EXPANSION} times its size, which is too much "
            "to hold in memory; if it is sound, unpack it or save it as CSV first."
        )


def held_whole(file: File, chunks: Iterable[bytes]) -> bytes:
    held = io.BytesIO()
    for chunk in chunks:
        check_fits(file, held.tell() + len(chunk))
        held.write(chunk)
    return held.getvalue()


def read_text(source: File | str | os.PathLike[str], encoding: str | None = None) -> str:
    """A whole text file, with every kind of line end as a line feed."""
    file = source if isinstance(source, File) else File.local(Path(source))
    with opened(file) as stream:
        text = held_whole(file, utf8_chunks(stream, encoding)).decode(errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decoder(encoding: str) -> Callable[[bytes], bytes]:
    try:
        b"".decode(encoding)
        codec = codecs.lookup(encoding)
    except LookupError as error:
        raise UpwellError(f"There is no encoding {encoding!r}; try utf-8, utf-16 or cp1252.") from error
    if codec.name == "utf-8":
        return bytes
    decoder = codec.incrementaldecoder("replace")

    def decode(chunk: bytes) -> bytes:
        try:
            return decoder.decode(chunk).encode(errors="replace")
        except UnicodeError as error:
            raise UpwellError(f"The file is not in {encoding} ({error}); name another --encoding.") from error

    return decode


def _encoding_of(chunk: bytes) -> str:
    if b"\0" in chunk[:64] or chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _detected(chunk[:_JUDGED_BYTES], wide=True)
    # A few damaged bytes must not turn all the rest of a UTF-8 file into another code page.
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(chunk)
    damaged = text.count("\ufffd") and text.count("\ufffd") - chunk.count("\ufffd".encode())
    is_utf8 = not damaged or 3 * damaged <= len(text) - len(text.encode("ascii", "ignore"))
    return "utf-8" if is_utf8 else _detected(chunk, wide=False)


@lru_cache(maxsize=1)
def _detected(chunk: bytes, wide: bool) -> str:
    import chardet

    # Times and ids say nothing about a language, and would drown the words that do.
    words = [cell for cell in dict.fromkeys(_CELL.findall(chunk)) if not cell.isascii()]
    found = chardet.detect(chunk if wide else b" ".join(words)[:_JUDGED_BYTES], include_encodings=_SAVED_ENCODINGS)
    # From a word or two, any guess is worse than the code page that most such files have.
    trusted = len(words) >= 5 or found["confidence"] >= _LEAST_CONFIDENCE
    return found["encoding"] if found["encoding"] and trusted else "cp1252"
