import struct
import unicodedata

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st

from upwell import UpwellError
from upwell.text import token_table
from upwell.text.hashing import hash_strings, keyed_hashes
from upwell.text.keys import fingerprints, key_texts, topic_ids
from upwell.text.words import check_language, fold

MASK = 2**64 - 1


def key(query, language="english"):
    return key_texts(pl.Series([query], dtype=pl.String), language)[0]


def specified_fingerprint(text):
    total = 0
    for word in filter(None, text.split(" ")):
        total = (total * 0x9E3779B97F4A7C15 + xxhash.xxh64_intdigest(word.encode())) & MASK
    total = (total ^ total >> 33) * 0xC2B2AE3D27D4EB4F & MASK
    total = (total ^ total >> 29) * 0x165667B19E3779F9 & MASK
    return total ^ total >> 32


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("  Running   SHOES ", "run shoe"),
        ("shoes running", "shoe run"),
        ("Crème Brûlée", "creme brule"),
        ("cre\u0300me", "creme"),
        ("Łódź", "lodz"),
        ("kid's kid’s kid´s", "kid kid kid"),
        ("x-box_360/elite", "x box 360 elit"),
        ("android 4.5. v1.2.3", "android 4.5 v1.2.3"),
        ("C++ and C#, not c", "c++ and c# not c"),
        ("oat+milk #1 item#2", "oat milk 1 item 2"),
        ("mp3s 4runners", "mp3s 4runners"),
        ("ＩＰＨＯＮＥ　１５", "iphon 15"),
        ("STRAẞE straße", "strass strass"),
        ("йод ёж", "йод ёж"),
        ("हिन्दी がぎ", "हिन्दी がぎ"),
        ("伊朗，总统", "伊朗 总统"),
        ("zero\u200bwidth", "zerowidth"),
        ("🍕!", "🍕"),
        ("?!", ""),
        (None, ""),
    ],
)
def test_keys(query, expected):
    assert key(query) == expected


def test_the_language_picks_the_stemmer():
    assert [key("generously skies", name) for name in ("english", "porter", "none")] == [
        "generous sky",
        "gener ski",
        "generously skies",
    ]
    assert key("Häuser", "german") == key("Haus", "german")
    with pytest.raises(UpwellError, match="choose from"):
        check_language("klingon")


QUERIES = st.lists(st.text() | st.text("abC sing4.5+#'-é\t\u00a0\u0301ßİ日", max_size=40), max_size=20)


@given(QUERIES, st.sampled_from(["english", "porter"]))
def test_fingerprints_are_the_specified_function_of_the_key(queries, language):
    column = pl.Series(queries, dtype=pl.String)
    expected = [specified_fingerprint(text) for text in key_texts(column, language)]
    assert fingerprints(column, language).to_list() == expected


def test_fingerprints_survive_the_token_table_starting_afresh(monkeypatch):
    monkeypatch.setattr(token_table, "_MOST_SLOTS", 1 << 12)
    for start in range(0, 12_000, 3000):
        queries = pl.Series([f"w{number} shoes" for number in range(start, start + 3000)])
        expected = [specified_fingerprint(query) for query in queries]
        assert fingerprints(queries, "none").to_list() == expected


@given(st.text(st.characters(min_codepoint=0x370, max_codepoint=0x4FF, categories=["L"]), min_size=1))
def test_other_scripts_are_folded_as_python_folds_them(text):
    expected = unicodedata.normalize("NFC", unicodedata.normalize("NFKC", text).casefold())
    assert fold(pl.Series([text]))[0] == expected


@given(st.lists(st.text(max_size=120)))
def test_xxh64_matches_the_reference_library(texts):
    expected = [xxhash.xxh64_intdigest(text.encode()) for text in texts]
    assert hash_strings(pa.array(["padding", *texts], pa.string())[1:]).tolist() == expected


def test_siphash_matches_the_vectors_of_its_paper():
    messages = pa.array([bytes(range(size)).decode() for size in (0, 1, 8, 15)])
    expected = [0x726FDB47DD0E0E31, 0x74F839C593DC67FD, 0x93F5F5799A932462, 0xA129CA6149BE45E5]
    assert keyed_hashes(messages, bytes(range(16))).tolist() == expected


def test_topic_ids_are_sixteen_hex_digits():
    values = [0, 255, MASK]
    assert topic_ids(pl.Series(np.array(values, np.uint64))).to_list() == [struct.pack(">Q", v).hex() for v in values]
