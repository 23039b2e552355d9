"""Runs a call on a Dask cluster.

The whole call goes to one worker, which hands its tasks to the others. So the logic exists once, and nothing but
the arguments, the notes and the result passes through the caller's machine.
"""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, TypeVar, cast

from upwell.errors import UpwellError
from upwell.extras import require
from upwell.feedback import logger
from upwell.parallel import sharing_work

F = TypeVar("F", bound=Callable[..., Any])

_PATH_KEYWORDS = ("catalog", "config", "forecasts", "report", "signals")
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60


def distributable(call: F) -> F:
    """Sends a call to the cluster when its `scheduler` keyword is given. Its positional arguments are paths."""

    @wraps(call)
    def run(*arguments: Any, scheduler: str | None = None, **keywords: Any) -> Any:
        if scheduler is None:
            return call(*arguments, **keywords)
        keywords |= {name: _absolute(keywords[name]) for name in _PATH_KEYWORDS if name in keywords}
        return _on_cluster(scheduler, partial(run, *map(_absolute, arguments), **keywords))

    return cast(F, run)


def _absolute(argument: Any) -> Any:
    """Workers share the file system, but not the current folder."""
    if isinstance(argument, list | tuple):
        return list(map(_absolute, argument))
    if not isinstance(argument, str | os.PathLike) or ":/" in os.fspath(argument)[2:]:
        return argument
    if os.fspath(argument) == "-":
        raise UpwellError("A cluster cannot read standard input; save it to the shared file system first.")
    return os.path.abspath(os.path.expanduser(argument))  # noqa: PTH100, PTH111


def _on_cluster(address: str, call: Callable[[], Any]) -> Any:
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UpwellError(f"No Dask scheduler answers at {address}; start one with: dask scheduler") from error
    with client:
        try:
            client.wait_for_workers(1, _WORKER_SECONDS)
            said, outcome = client.submit(_coordinate, call, pure=False).result()
        except TimeoutError as error:
            raise UpwellError(f"The scheduler at {address} has no workers; start some with: dask worker") from error
        except (distributed.KilledWorker, CancelledError) as error:
            raise UpwellError(f"The cluster at {address} lost the job, and nothing was changed; try again.") from error
    for level, text in said:
        logger.log(level, "%s", text)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _coordinate(call: Callable[[], Any]) -> tuple[list[tuple[int, str]], Any]:
    """Dask runs this again on another worker if this one dies, which is safe as every write is all or nothing."""
    import distributed

    with distributed.worker_client() as client, _notes_of_this_thread() as said:
        try:
            with sharing_work(_Cluster(client), sum(client.nthreads().values())):
                return said, call()
        except (UpwellError, OSError) as error:
            return said, error


class _Cluster(Executor):
    def __init__(self, client: Any) -> None:
        import distributed

        self._pool = client.get_executor(pure=False)
        self._job = distributed.get_worker().state.tasks[distributed.get_worker().get_current_task()]

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        # Dask does not interrupt a task whose caller has gone, as after Ctrl-C.
        if self._job.state == "cancelled":
            raise CancelledError
        # Bound together, so that Dask does not take the arguments apart in search of its own objects.
        return cast(Future[Any], self._pool.submit(_Bound(partial(task, *arguments, **keywords))))


class _Bound:
    def __init__(self, task: Callable[[], Any]) -> None:
        self._task = task

    def __call__(self) -> Any:
        return self._task()


@contextmanager
def _notes_of_this_thread() -> Iterator[list[tuple[int, str]]]:
    said, thread = list[tuple[int, str]](), threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            said.append((record.levelno, record.getMessage()))
        return record.thread != thread

    logger.setLevel(logging.INFO)
    logger.addFilter(keep)
    try:
        yield said
    finally:
        logger.removeFilter(keep)
