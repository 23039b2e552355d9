"""The model file: one JSON object, described in docs/relevance-models.md.

The names in `_TYPES` and the names of those classes' fields are the format; a change needs a new version.
"""

import base64
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from upwell.errors import UpwellError
from upwell.files.opening import opened
from upwell.files.output import check_output, replacing
from upwell.relevance.features.design import Design, Feature
from upwell.relevance.features.scaling import Scaling
from upwell.relevance.models import scorers
from upwell.relevance.models.forest import Forest
from upwell.relevance.models.network import Network

FORMAT, VERSION = "upwell relevance model", 1

_TYPES: dict[str, type] = {
    "design": Design,
    "feature": Feature,
    "scaling": Scaling,
    "forest": Forest,
    "network": Network,
    "linear": scorers.Linear,
    "naive-bayes": scorers.NaiveBayes,
    "neighbours": scorers.Neighbours,
    "radial-kernel": scorers.RadialKernel,
    "sum": scorers.Sum,
    "vote": scorers.Vote,
    "levelled": scorers.Levelled,
}
_NAMES = {kind: name for name, kind in _TYPES.items()}
_ELEMENTS = {"uint8": "u1", "int32": "<i4", "float32": "<f4", "float64": "<f8"}


def write(model: Any, path: Path) -> None:
    check_output(path)
    text = json.dumps({"format": FORMAT, "version": VERSION, **_fields(model)}, indent=1, allow_nan=False)
    with replacing(path) as draft, draft.open("w", encoding="ascii") as file:
        file.write(text + "\n")
        file.flush()
        os.fsync(file.fileno())


def read(path: Path) -> dict[str, Any]:
    """The fields of the model in a file."""
    with opened(path) as file:
        content = file.read()
    if FORMAT.encode() not in content:
        raise UpwellError(f"{path} is not a relevance model; make one with `upwell relevance train`.")
    stored = json.loads(content)
    if stored["version"] > VERSION:
        raise UpwellError(
            f"{path} is a model of format {stored['version']}, from a newer Upwell; this one reads up to "
            f"format {VERSION}. Upgrade Upwell, or train the model again."
        )
    return {name: _decoded(value) for name, value in stored.items() if name not in ("format", "version")}


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report whatever goes wrong with a model's content as damage to its file."""
    try:
        yield
    except UpwellError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UpwellError(f"{path} is damaged ({error}); restore it or train the model again.") from error


def _fields(part: Any) -> dict[str, Any]:
    return {field.name: _encoded(getattr(part, field.name)) for field in fields(part)}


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.astype(_ELEMENTS[value.dtype.name]).tobytes()).decode()
        return {"type": "array", "of": value.dtype.name, "shape": value.shape, "data": data}
    if isinstance(value, dict):
        # Wrapped, because the keys are the user's and one may be "type".
        return {"type": "mapping", "items": {key: _encoded(item) for key, item in value.items()}}
    if isinstance(value, tuple):
        return list(map(_encoded, value))
    return {"type": _NAMES[type(value)], **_fields(value)} if type(value) in _NAMES else value


def _decoded(value: Any) -> Any:
    match value:
        case {"type": "array", "of": element, "shape": shape, "data": data}:
            values = np.frombuffer(base64.b64decode(data, validate=True), _ELEMENTS[element])
            return values.astype(element).reshape(shape)
        case {"type": "mapping", "items": items}:
            return {key: _decoded(item) for key, item in items.items()}
        case {"type": kind, **parts}:
            return _TYPES[kind](**{str(name): _decoded(part) for name, part in parts.items()})
        case list():
            return tuple(map(_decoded, value))
        case _:
            return value
