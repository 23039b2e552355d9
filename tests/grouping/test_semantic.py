"""Runs a real ONNX model that is small enough to write out here: one table of word vectors."""

import numpy as np
import pytest
from grouping_days import Log, shop
from polars.testing import assert_frame_equal

import upwell
from upwell.errors import UpwellError
from upwell.grouping.encoder import OnnxEncoder
from upwell.grouping.engine import Grouper

tokenizers = pytest.importorskip("tokenizers")
pytest.importorskip("onnxruntime")

MEANINGS = [["[UNK]"], ["sofa", "couch"], ["car", "automobile"], ["teapot"], ["phone", "handset"], ["14", "15"]]
WORDS = [word for words in MEANINGS for word in words]
VECTORS = np.random.default_rng(0).normal(size=(len(MEANINGS), 64)).astype("<f4")
VECTORS = np.repeat(VECTORS, [len(words) for words in MEANINGS], axis=0)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Protocol buffers, as far as ONNX needs them here: (number, value) pairs."""
    return b"".join(
        varint(tag << 3) + varint(value)
        if isinstance(value, int)
        else varint(tag << 3 | 2) + varint(len(value)) + value
        for tag, value in fields
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    def tensor(name, element_type):
        return message((1, name), (2, message((1, message((1, element_type))))))

    table = message((1, len(WORDS)), (1, 64), (2, 1), (8, b"table"), (9, VECTORS.tobytes()))
    node = message((1, b"table"), (1, b"input_ids"), (2, b"out"), (4, b"Gather"))
    graph = message((1, node), (2, b"words"), (5, table), (11, tensor(b"input_ids", 7)), (12, tensor(b"out", 1)))
    folder = tmp_path_factory.mktemp("model")
    (folder / "model.onnx").write_bytes(message((1, 8), (7, graph), (8, message((2, 13)))))
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: at for at, w in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


def test_a_text_is_the_mean_of_its_tokens(model):
    found = OnnxEncoder(model).encode(["sofa car", "teapot", "", "unheard of"])
    assert found[:2] == pytest.approx(np.array([VECTORS[[1, 3]].mean(axis=0), VECTORS[5]]))
    assert not found[2:].any()


def test_a_list_is_grouped_by_meaning(model):
    queries = ["sofa", "couch", "car", "automobile", "teapot", "北京", "上海"]
    assert upwell.cluster(queries)["topic_id"].n_unique() == 7
    ids = upwell.cluster(queries, semantic=model)["topic_id"].to_list()
    assert [ids.index(found) for found in ids] == [0, 0, 2, 2, 4, 5, 6]


def test_repeated_queries_of_one_meaning_stay_together(model):
    assert upwell.cluster(["sofa", "couch"] * 9 + ["car"], semantic=model)["topic_id"].n_unique() == 2


def test_a_list_that_the_model_cannot_read_is_grouped_by_words(model):
    queries = ["北京暴雨", "北京大暴雨", "上海地铁"]
    assert upwell.cluster(queries, semantic=model).equals(upwell.cluster(queries))


def test_a_log_is_grouped_by_meaning_but_not_across_numbers(model):
    log = shop({"sofa": 50, "phone 14": 50}, semantic=model).day(1, {"couch": 20, "teapot": 20, "handset 15": 20})
    assert log.together("sofa", "couch")
    assert log.row("couch")["reason"] == "same meaning"
    assert log.apart("sofa", "teapot", "phone 14", "handset 15")


def test_embeddings_are_saved(model, tmp_path):
    log = Log(semantic=model).day(0, {"car": 50})
    log.grouper.save(tmp_path)
    batch = log.batch(1, {"automobile": 9})
    changes = Grouper.load(tmp_path).advance(batch)
    assert changes["reason"].to_list() == ["same meaning"]
    assert_frame_equal(changes, log.grouper.advance(batch))


def test_a_folder_without_a_sound_model_is_refused(tmp_path):
    with pytest.raises(UpwellError, match=r"model\.onnx"):
        upwell.cluster(["sofa"], semantic=str(tmp_path))
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("nonsense")
    with pytest.raises(UpwellError, match="Cannot load"):
        upwell.cluster(["sofa"], semantic=str(tmp_path))
