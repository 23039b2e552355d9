"""XXH64 and SipHash-2-4 over whole columns. Both are published functions, so stored hashes never change."""

import numpy as np
import pyarrow as pa

from upwell.arrays import Array, string_buffers
from upwell.compiled import inner, kernel, load_word

U64 = np.uint64
_P1, _P2, _P3 = U64(0x9E3779B185EBCA87), U64(0xC2B2AE3D27D4EB4F), U64(0x165667B19E3779F9)
_P4, _P5 = U64(0x85EBCA77C2B2AE63), U64(0x27D4EB2F165667C5)


def hash_strings(column: pa.Array | pa.ChunkedArray) -> Array:
    """XXH64, with seed 0, of each string's UTF-8 bytes."""
    data, offsets = string_buffers(column)
    hashes = np.empty(len(offsets) - 1, U64)
    _hash_strings(data, offsets, hashes)
    return hashes


def keyed_hashes(column: pa.Array | pa.ChunkedArray, secret: bytes) -> Array:
    """SipHash-2-4 of each string's UTF-8 bytes under a 16-byte secret."""
    data, offsets = string_buffers(column)
    hashes = np.empty(len(offsets) - 1, U64)
    low, high = np.frombuffer(secret, "<u8")
    _keyed_hashes(data, offsets, low, high, hashes)
    return hashes


@inner
def rotate(value: np.uint64, bits: np.uint64) -> np.uint64:
    return (value << bits) | (value >> (U64(64) - bits))


@inner
def avalanche(value: np.uint64) -> np.uint64:
    """XXH64's last step: a one-to-one mix in which every bit touches every other."""
    value = (value ^ (value >> U64(33))) * _P2
    value = (value ^ (value >> U64(29))) * _P3
    return value ^ (value >> U64(32))


@inner
def load_up_to_seven(data: Array, at: int, count: int) -> np.uint64:
    """The next `count` bytes as a little-endian number, never reading past the array."""
    if at + 8 <= len(data):
        word: np.uint64 = load_word(data, at)
        return word & ((U64(1) << U64(8 * count)) - U64(1))
    word = U64(0)
    while count > 0:
        count -= 1
        word = (word << U64(8)) | U64(data[at + count])
    return word


@inner
def _round(lane: np.uint64, word: np.uint64) -> np.uint64:
    return rotate(lane + word * _P2, U64(31)) * _P1


@inner
def xxh64(data: Array, start: int, end: int) -> np.uint64:
    at, state = start, _P5
    if end - start >= 32:
        a, b, c, d = _P1 + _P2, _P2, U64(0), U64(0) - _P1
        while at + 32 <= end:
            a, b = _round(a, load_word(data, at)), _round(b, load_word(data, at + 8))
            c, d = _round(c, load_word(data, at + 16)), _round(d, load_word(data, at + 24))
            at += 32
        state = rotate(a, U64(1)) + rotate(b, U64(7)) + rotate(c, U64(12)) + rotate(d, U64(18))
        for lane in (a, b, c, d):
            state = (state ^ _round(U64(0), lane)) * _P1 + _P4
    state += U64(end - start)
    while at + 8 <= end:
        state = rotate(state ^ _round(U64(0), load_word(data, at)), U64(27)) * _P1 + _P4
        at += 8

    # Each step of the tail is computed and then kept or dropped: lengths vary too much to predict branches.
    left = end - at
    tail = load_up_to_seven(data, at, left)
    stepped = rotate(state ^ ((tail & U64(0xFFFFFFFF)) * _P1), U64(23)) * _P2 + _P3
    state = stepped if left & 4 else state
    tail >>= U64(8 * (left & 4))
    for index in (0, 1, 2):
        stepped = rotate(state ^ ((tail & U64(0xFF)) * _P5), U64(11)) * _P1
        state = stepped if index < (left & 3) else state
        tail >>= U64(8)
    return avalanche(state)


@kernel
def _hash_strings(data: Array, offsets: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        hashes[row] = xxh64(data, offsets[row], offsets[row + 1])


_SipState = tuple[np.uint64, np.uint64, np.uint64, np.uint64]


@inner
def _two_sip_rounds(a: np.uint64, b: np.uint64, c: np.uint64, d: np.uint64) -> _SipState:
    for _ in (0, 1):
        a, c = a + b, c + d
        b, d = rotate(b, U64(13)) ^ a, rotate(d, U64(16)) ^ c
        c, a = c + b, rotate(a, U64(32)) + d
        b, d = rotate(b, U64(17)) ^ c, rotate(d, U64(21)) ^ a
        c = rotate(c, U64(32))
    return a, b, c, d


@kernel
def _keyed_hashes(data: Array, offsets: Array, low: np.uint64, high: np.uint64, hashes: Array) -> None:
    for row in range(len(hashes)):
        at, end = offsets[row], offsets[row + 1]
        a, b = low ^ U64(0x736F6D6570736575), high ^ U64(0x646F72616E646F6D)
        c, d = low ^ U64(0x6C7967656E657261), high ^ U64(0x7465646279746573)
        length_byte = U64(end - at) << U64(56)
        while at <= end:
            word = load_word(data, at) if at + 8 <= end else load_up_to_seven(data, at, end - at) | length_byte
            a, b, c, d = _two_sip_rounds(a, b, c, d ^ word)
            a ^= word
            at += 8
        a, b, c, d = _two_sip_rounds(a, b, c ^ U64(0xFF), d)
        a, b, c, d = _two_sip_rounds(a, b, c, d)
        hashes[row] = a ^ b ^ c ^ d
