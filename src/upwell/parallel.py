"""Runs tasks side by side and hands back their results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Each task in flight holds its input and output, so more threads than this cost memory for little speed.
_MOST_THREADS = 8


class _Shared(NamedTuple):
    executor: Executor | None = None
    width: int | None = None


_LOCAL = _Shared()
_shared = ContextVar("shared", default=_LOCAL)


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


@contextmanager
def sharing_work(executor: Executor | None, width: int) -> Iterator[None]:
    """Within this, `spread` uses the executor, or else local threads, for `width` tasks at a time."""
    token = _shared.set(_Shared(executor, width))
    try:
        yield
    finally:
        _shared.reset(token)


def is_on_cluster() -> bool:
    return _shared.get().executor is not None


def spread(task: Callable[[T], R], inputs: Iterable[T]) -> Iterator[R]:
    """`in_order` for tasks that can be pickled, and so can run on a cluster."""
    return in_order(task, inputs, *_shared.get())


def in_order(
    task: Callable[[T], R], inputs: Iterable[T], executor: Executor | None = None, width: int | None = None
) -> Iterator[R]:
    """`map`, on local threads unless given an executor. It reads only a little ahead, which bounds memory.

    No task is left running once this ends, however it ends.
    """
    running: deque[Future[R]] = deque()
    width = width or thread_count()
    # Tasks take a while to reach a cluster's workers, so more are kept under way.
    ahead = 2 * width if executor else width
    with nullcontext(executor) if executor else ThreadPoolExecutor(width) as pool:
        try:
            for item in inputs:
                running.append(pool.submit(task, item))
                if len(running) > ahead:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            wait([future for future in running if not future.cancel()])
