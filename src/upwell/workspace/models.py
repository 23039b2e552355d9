"""Keeps fitted forecast models as plain arrays, on disk and in memory. Any of them can be fitted again."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from upwell.arrays import Array
from upwell.files.output import replacing
from upwell.workspace.derived import digest_of
from upwell.workspace.store import DERIVED, Store

_MOST_FITS = 200
_in_memory: dict[Path, dict[str, Array]] = {}


def kept_fit(store: Store, facts: object, fit: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    """The fit kept for these facts, or else a fresh one. Failing to keep it is no reason to fail."""
    path = store.root / DERIVED / f"model_{digest_of(facts, _code_stamp())}.npz"
    if (arrays := _in_memory.get(path)) is None:
        try:
            with np.load(path, allow_pickle=False) as saved:
                arrays = dict(saved)
        except (OSError, ValueError, EOFError, BadZipFile):
            arrays = fit()
            if store.durable:
                _save(path, arrays)
        if len(_in_memory) >= _MOST_FITS:
            _in_memory.clear()
        _in_memory[path] = arrays
    return arrays


def _save(path: Path, arrays: dict[str, Array]) -> None:
    with suppress(OSError):
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
        for old in sorted(path.parent.glob("model_*"), key=lambda kept: -kept.stat().st_mtime)[_MOST_FITS:]:
            old.unlink()


@cache
def _code_stamp() -> int:
    """A model's arrays mean something only to the code that fitted it."""
    return sum(path.stat().st_mtime_ns for path in (Path(__file__).parents[1] / "forecast").rglob("*.py"))
