"""Runs a sentence-embedding model through ONNX Runtime, from a folder or the Hugging Face hub."""

from functools import cache
from pathlib import Path

import numpy as np

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.extras import require
from upwell.feedback import note, progress

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
_TOKENIZER_FILES = ("tokenizer.json", "onnx/tokenizer.json")
_UNKNOWN, _MOST_UNKNOWN = ("[UNK]", "<unk>"), 0.1
_MOST_TOKENS, _MOST_CHARACTERS, _TEXTS_AT_ONCE = 64, 1_000, 64


class OnnxEncoder:
    """A model that gives a vector for each token, which are averaged, or one for the whole text."""

    def __init__(self, model: str) -> None:
        runtime, tokenizers = require("onnxruntime", "semantic"), require("tokenizers", "semantic")
        weights, vocabulary = _find(model, _MODEL_FILES), _find(model, _TOKENIZER_FILES)
        options = runtime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = runtime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
        except Exception as error:  # Neither library has an error type of its own to catch.
            raise UpwellError(f"Cannot load the sentence-embedding model {model!r}: {error}") from error
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._unknown = [found for found in map(self._tokenizer.token_to_id, _UNKNOWN) if found is not None]

    def encode(self, texts: list[str]) -> Array:
        """A vector for each text. Texts of one length go together, so that no work is spent on padding."""
        tokens = [found.ids or [0] for found in self._tokenizer.encode_batch([t[:_MOST_CHARACTERS] for t in texts])]
        lengths = np.array([len(ids) for ids in tokens])
        order = np.argsort(lengths, kind="stable")
        parts = []
        with progress("Embedding queries", len(texts)) as advance:
            for alike in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
                for start in range(0, len(alike), _TEXTS_AT_ONCE):
                    parts.append(self._run(np.array([tokens[at] for at in alike[start : start + _TEXTS_AT_ONCE]])))
                    advance(len(parts[-1]))
        return np.asarray(np.concatenate(parts)[np.argsort(order)])

    def _run(self, ids: Array) -> Array:
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        names = [wanted.name for wanted in self._session.get_inputs()]
        if not set(names) <= set(known):
            raise UpwellError(f"This is no sentence-embedding model: it takes {', '.join(names)}.")
        output = self._session.run(None, {name: known[name].astype(np.int64) for name in names})[0]
        # To a model, all texts in a script that it does not know mean the same.
        readable = np.isin(ids, self._unknown).mean(axis=1, keepdims=True) <= _MOST_UNKNOWN
        return np.asarray((output.mean(axis=1) if output.ndim == 3 else output) * readable)


def chosen_model(semantic: str | bool | None, method: str) -> str | None:
    """The model that `--semantic` asks for, if any."""
    if semantic and method != "default":
        raise UpwellError(f"--method {method} compares words alone; leave out either it or --semantic.")
    return DEFAULT_MODEL if semantic is True else str(semantic) if semantic else None


@cache
def load_encoder(model: str) -> OnnxEncoder:
    return OnnxEncoder(model)


def _find(model: str, names: tuple[str, ...]) -> str:
    folder = Path(model).expanduser()
    if not folder.exists() and model.count("/") == 1 and not model.startswith((".", "/", "~")):
        return _from_hub(model, names)
    for name in names:
        if (folder / name).is_file():
            return str(folder / name)
    raise UpwellError(f"{model} is neither a folder with {' or '.join(names)} nor a hub name like {DEFAULT_MODEL}.")


def _from_hub(model: str, names: tuple[str, ...]) -> str:
    """The hub is contacted only for a file that is not in the local cache."""
    hub = require("huggingface_hub", "semantic")
    failure: Exception | None = None
    for cached in (True, False):
        for name in names:
            try:
                return str(hub.hf_hub_download(model, name, local_files_only=cached))
            except Exception as error:  # The hub passes on the errors of whichever HTTP client it has.
                failure = error
        if cached:
            note(f"Downloading {names[0]} of {model}.")
    raise UpwellError(
        f"Cannot get {names[0]} of {model} from the Hugging Face hub; check the name, or give a folder "
        "that holds model.onnx and tokenizer.json."
    ) from failure
