"""The history's layers as memory-mapped files."""

import shutil
from pathlib import Path

import numpy as np

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.novelty.bloom import Layer
from upwell.novelty.history import DEFAULT_ERROR_RATE, History
from upwell.workspace.checksums import checksum
from upwell.workspace.manifest import StoredHistory, StoredLayer
from upwell.workspace.store import HISTORY, Store

_QUICK_TO_CHECK = 256 << 20


def open_history(store: Store, stored: StoredHistory, thorough: bool = False) -> History:
    """A large layer is checked for damage only when `thorough`, as that reads all of it."""
    layers = [_map(store, layer, thorough or 4 * layer.lanes <= _QUICK_TO_CHECK) for layer in stored.layers]
    return History(stored.capacity, stored.error_rate, layers=layers)


def draft_history(store: Store, stored: StoredHistory | None, capacity: int) -> History:
    """A history to add to. Its open layer is a copy, so the committed one stays as it is."""

    def allocate(lanes: int) -> Array:
        # Writing to a mapped file on a full disk kills the process, so the room is checked first.
        if shutil.disk_usage(store.root).free < 4 * lanes:
            raise UpwellError(f"The history needs {4 * lanes / 1e9:,.1f} GB at {store.root}; free some space.")
        return np.memmap(store.root / store.new_file(HISTORY, ".bloom"), "<u4", "w+", shape=lanes)

    if stored is None:
        return History(capacity, DEFAULT_ERROR_RATE, allocate=allocate)
    *full, last = open_history(store, stored, thorough=True).layers
    copy = Layer(allocate(len(last.lanes)), last.capacity, last.count)
    copy.lanes[:] = last.lanes
    return History(stored.capacity, stored.error_rate, layers=[*full, copy], allocate=allocate)


def finish_history(history: History) -> StoredHistory:
    layers = []
    for layer in history.layers:
        assert isinstance(layer.lanes, np.memmap) and layer.lanes.filename
        layer.lanes.flush()
        file = f"{HISTORY}/{Path(layer.lanes.filename).name}"
        layers.append(StoredLayer(file, len(layer.lanes), layer.capacity, layer.count, checksum(layer.lanes.data)))
    return StoredHistory(history.capacity, history.error_rate, layers)


def _map(store: Store, layer: StoredLayer, check: bool) -> Layer:
    with store.reading(layer.file) as path:
        lanes = np.memmap(path, "<u4", "r", shape=layer.lanes)
        if check and checksum(lanes.data) != layer.checksum:
            raise ValueError("its content has changed")
        return Layer(lanes, layer.capacity, layer.count)
