"""Keeps an ingest within a limit on memory. It streams, so what it uses depends only on the tasks in hand."""

import re
from contextlib import AbstractContextManager, nullcontext

from upwell.errors import UpwellError
from upwell.parallel import is_on_cluster, sharing_work, thread_count

_BASE_BYTES, _TASK_BYTES = 550_000_000, 200_000_000


def within(memory: str | int | None) -> AbstractContextManager[None]:
    if memory is None:
        return nullcontext()
    tasks = (_parse_size(memory) - _BASE_BYTES) // _TASK_BYTES
    if tasks < 1:
        raise UpwellError(f"An ingest needs --memory {(_BASE_BYTES + _TASK_BYTES) // 10**6}MB or more.")
    # A cluster's workers have limits of their own.
    return nullcontext() if is_on_cluster() else sharing_work(None, min(tasks, thread_count()))


def _parse_size(size: str | int) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if match is None:
        raise UpwellError(f"{size!r} is not a size; write it like 4GB or 800MB.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))
