"""Runs tasks side by side and hands back their results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Each task in flight holds its input and output, so more threads than this cost memory for little speed.
_MOST_THREADS = 8


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


def in_order(task: Callable[[T], R], inputs: Iterable[T], executor: Executor | None = None) -> Iterator[R]:
    """`map`, on local threads unless given an executor. It reads only a little ahead, which bounds memory.

    No task is left running once this ends, however it ends.
    """
    running: deque[Future[R]] = deque()
    with nullcontext(executor) if executor else ThreadPoolExecutor(thread_count()) as pool:
        try:
            for item in inputs:
                running.append(pool.submit(task, item))
                if len(running) > thread_count():
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            wait([future for future in running if not future.cancel()])
