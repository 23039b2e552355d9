"""Opens a file as UTF-8 bytes, whatever its compression and encoding."""

import bz2
import codecs
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from upwell.errors import UpwellError

BLOCK_BYTES = 4 << 20

_SAVED_ENCODINGS = [
    *(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)),
    *("gb18030", "big5hkscs", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8"),
]
_LEAST_CONFIDENCE = 0.2


DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    NotImplementedError,
    UnicodeError,
)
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


_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": lambda file: pa.CompressedInputStream(file, "gzip"),
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    b"\x04\x22\x4d\x18": lambda file: pa.CompressedInputStream(file, "lz4"),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\x00": lzma.LZMAFile,
}


@contextmanager
def opened(source: File | Path) -> Iterator[IO[bytes]]:
    """The bytes as they are stored. Damage that shows while they are read is reported under the file's name."""
    file = source if isinstance(source, File) else File.local(source)
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(file.open())
        except DAMAGE as error:
            raise UpwellError(f"Cannot read {file}: {getattr(error, 'strerror', None) or error}.") from error
        try:
            yield stream
        except _Damage as error:
            raise damaged(file.name, error) from error


def damaged(name: str, error: Exception) -> UpwellError:
    return UpwellError(f"{name} is cut short or damaged ({error}); get a whole copy.")


class _Damage(UpwellError):
    pass


def decompressed_chunks(file: IO[bytes], size: int = BLOCK_BYTES) -> Iterator[bytes]:
    """The file's content, decompressed if its first bytes say so."""
    try:
        magic = file.read(6)
        file.seek(0)
        if magic.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(file)
            file = archive.open(max(archive.infolist(), key=lambda member: member.file_size))
        wrap = next((wrap for start, wrap in _DECOMPRESSORS.items() if magic.startswith(start)), None)
        stream = wrap(file) if wrap else file
        while chunk := stream.read(size):
            yield chunk
    except DAMAGE as error:
        raise _Damage(str(error)) from error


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


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """A whole text file, with every kind of line end as a line feed."""
    with opened(Path(path)) as file:
        text = b"".join(utf8_chunks(file, encoding)).decode(errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decoder(encoding: str) -> Callable[[bytes], bytes]:
    try:
        b"".decode(encoding)
        codec = codecs.lookup(encoding)
    except LookupError as error:
        raise UpwellError(f"There is no encoding {encoding!r}; try utf-8, utf-16 or cp1252.") from error
    if codec.name == "utf-8":
        return bytes
    decoder = codec.incrementaldecoder("replace")
    return lambda chunk: decoder.decode(chunk).encode()


def _encoding_of(chunk: bytes) -> str:
    wide = b"\0" in chunk[:64] or chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # A few damaged bytes must not turn all the rest of a UTF-8 file into another code page.
    readable = codecs.getincrementaldecoder("utf-8")("ignore")
    text = readable.decode(chunk)
    valid = len(chunk) - len(readable.getstate()[0])
    damaged = valid - len(text.encode())
    if not wide and damaged <= (valid - damaged - len(text)) // 2:
        return "utf-8"

    import chardet

    # Times and ids say nothing about a language, and would drown the words that do.
    words = dict.fromkeys(word for word in re.split(rb'[\t\r\n,;"]', chunk) if not word.isascii())
    found = chardet.detect(chunk if wide else b" ".join(words), include_encodings=_SAVED_ENCODINGS)
    # From a word or two, any guess is worse than the code page that most such files have.
    trusted = len(words) >= 5 or found["confidence"] >= _LEAST_CONFIDENCE
    return found["encoding"] if found["encoding"] and trusted else "cp1252"
