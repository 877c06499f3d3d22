"""Tasks on an executor: the caller's own, local processes, or a Dask cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Collection, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait
from queue import Empty, SimpleQueue

from ..collector import collect_less_often
from ..correction.recipe import Recipe
from ..correction.run import run
from ..errors import InputError
from ..methods.base import Progress
from ..outputs.naming import Task
from ..outputs.staging import recover
from .outcomes import Outcome

Outcomes = Generator[Outcome, None, None]
_CONNECT_SECONDS = 10
_MOST_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more there.


def attempt(task: Task, recipe: Recipe, progress: Progress | None = None) -> Outcome:
    """Whatever goes wrong with one file must not stop the others."""
    try:
        return Outcome.of(run(task, recipe, progress))
    except InputError as error:
        return Outcome.failed(task.path, str(error))
    except Exception as error:
        return _unexpected(task, error)


def on_executor(
    executor: Executor, tasks: Sequence[Task], recipe: Recipe, lost: list[Task] | None = None
) -> Outcomes:
    """Outcomes as they come. Tasks that a broken executor drops go to `lost`, if it is given."""
    futures, dropped = {}, set()
    try:
        for task in tasks:
            try:
                futures[executor.submit(attempt, task, recipe)] = task
            except BrokenExecutor:
                if lost is None:
                    raise
                dropped.add(task)
        for future in _as_completed(futures):
            try:
                yield future.result()
            except Exception as error:
                if lost is not None and isinstance(error, BrokenExecutor):
                    dropped.add(futures[future])
                else:
                    yield _unexpected(futures[future], error)
    finally:
        for future in futures if lost is None else ():  # a pool of our own is ended as a whole
            future.cancel()
    if lost is not None:
        lost += [task for task in tasks if task in dropped]


def on_processes(processes: int, tasks: Sequence[Task], recipe: Recipe) -> Outcomes:
    """One dead process breaks the whole pool, so what was under way is tried again, each alone."""
    while tasks:
        lost: list[Task] = []
        yield from _on_pool(processes, tasks, recipe, lost)
        for suspect in lost[:processes]:
            again: list[Task] = []
            yield from _on_pool(1, [suspect], recipe, again)
            if again:
                yield Outcome.failed(
                    suspect.path,
                    f"{suspect.path.name}: its process died, perhaps for lack of memory (a script "
                    "must also call correct_many under `if __name__ == '__main__':`)",
                )
        tasks = lost[processes:]


def share_cores(files: int, processes: int | None, threads: int | None) -> tuple[int, int]:
    """Processes, and threads for each, whose product stays within the cores."""
    if processes is not None and not (isinstance(processes, int) and processes > 0):
        raise InputError(f"processes is {processes!r}; give a positive number")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = cores or 1
    processes = max(1, min(files, cores, processes or cores // (threads or 1)))
    if sys.platform == "win32":
        processes = min(processes, _MOST_ON_WINDOWS)
    return processes, min(threads or cores, cores // processes)


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        dask = import_module("distributed")
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "undrift[dask]"') from None
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        # A pure task would be answered from Dask's memory, though the file may have changed.
        yield client.get_executor(pure=False)


def _as_completed(futures: Collection[Future[Outcome]]) -> Iterator[Future[Outcome]]:
    """Waits in short steps, since polars' signal handler keeps Ctrl-C from ending a long wait."""
    done: SimpleQueue[Future[Outcome]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(done.put)
    left = len(futures)
    while left:
        with suppress(Empty):
            yield done.get(timeout=0.1)
            left -= 1


def _on_pool(processes: int, tasks: Sequence[Task], recipe: Recipe, lost: list[Task]) -> Outcomes:
    context = multiprocessing.get_context("spawn")  # OpenMP and polars do not survive a fork
    watched, lifeline = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(processes, context, _prepare, (watched, recipe.threads))
    unfinished = {task.path: task for task in tasks}
    try:
        with closing(on_executor(pool, tasks, recipe, lost)) as outcomes:
            for outcome in outcomes:
                del unfinished[outcome.file]
                yield outcome
    finally:
        if unfinished:
            lifeline.close()
        pool.shutdown()
        lifeline.close()
        watched.close()
        for task in unfinished.values():
            recover(task)


def _prepare(watched: Connection, threads: int | None) -> None:
    """A worker ends when its parent lets go of the pipe, be it on Ctrl-C or by being killed."""

    def watch() -> None:
        wait([watched])
        os._exit(1)

    collect_less_often()
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _unexpected(task: Task, error: Exception) -> Outcome:
    cause = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
    return Outcome.failed(task.path, f"{task.path.name}: {cause}: {error}")
