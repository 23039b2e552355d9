"""Finds where a followed file went when it was rotated."""

import glob
import re
from contextlib import suppress
from pathlib import Path

from upwell.errors import UpwellError
from upwell.files.opening import opened, utf8_chunks
from upwell.pipeline.recognition import has_head
from upwell.workspace.manifest import Content


def rotated_copies(path: Path, read: Content, since: int) -> list[Path]:
    """Those written to after `since`, oldest first: any with a usual name, and any that starts as what was `read`."""
    name, stem, suffix = map(re.escape, (path.name, path.stem, path.suffix))
    dated = rf"{stem}[._-]\d{{4}}-?\d\d-?\d\d[\d_T.-]*{suffix}"
    usual = re.compile(rf"(?:{name}[.-]\d[\d_T-]*|{dated})(?:\.[a-z2]{{2,4}})?")
    alike, replaced = f"{glob.escape(path.stem)}*", not _starts_as(path, read)
    nearby = [*path.parent.glob(alike), *(path.parent.glob(f"*/{alike}") if replaced else ())]
    times = {copy: copy.stat().st_mtime_ns // 1000 for copy in nearby if copy != path and copy.is_file()}

    def is_copy(copy: Path) -> bool:
        named = copy.parent == path.parent and usual.fullmatch(copy.name)
        return bool(named or (replaced and _starts_as(copy, read)))

    return sorted((copy for copy in times if times[copy] >= since and is_copy(copy)), key=times.__getitem__)


def _starts_as(path: Path, read: Content) -> bool:
    with suppress(OSError, UpwellError), opened(path) as stream:
        return has_head(next(utf8_chunks(stream, size=1 << 16), b""), read)
    return False
