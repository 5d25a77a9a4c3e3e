"""Sharing work between this process and helpers on the other cores.

A helper needs two seconds to load its libraries. This process never waits for that: it takes jobs too, and a helper
joins in once it is ready. No job's result depends on which process ran it.
"""

import contextlib
import gc
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

import cloudpickle
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

Done = TypeVar("Done")
MOST_FOR_A_FIT = 2  # processes: a fit has few jobs, and a third would take a large study past a gigabyte

# Told what is being done, how many steps are finished, and how many there are.
Progress = Callable[[str, int, int], None]


def silent(_what: str, _done: int, _total: int) -> None:
    """Show no progress."""


class _Helper(NamedTuple):
    process: ProcessPoolExecutor
    ready: Future[None]


_HELPERS: ContextVar[Sequence[_Helper] | None] = ContextVar("helpers", default=None)


@contextlib.contextmanager
def processes(count: int | None = None, most: int = 256) -> Iterator[None]:
    """Within this block, jobs are shared among so many processes, this one included: by default one for each core.

    A command can enter it early, so that the helpers load while it does. A block within another changes nothing.
    """
    if _HELPERS.get() is not None:
        yield
        return
    _keep_memory()
    helpers = []
    token = _HELPERS.set(helpers)
    try:
        for _ in range(min(count or cpu_count(), most) - 1):
            # Ctrl-C is for this process alone, which then stops the helpers.
            process = ProcessPoolExecutor(1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
            helpers.append(_Helper(process, process.submit(_get_ready)))
        yield
    finally:
        _HELPERS.reset(token)
        for helper in helpers:
            helper.process.shutdown(kill_workers=True)


@contextlib.contextmanager
def in_the_background(jobs: Sequence[Callable[[], Done]]) -> Iterator[Iterator[Done]]:
    """Start the jobs on the helpers and yield an iterator of results. This process takes jobs too as it iterates."""
    helpers = _HELPERS.get() or ()
    results = [Future[Done]() for _ in jobs]
    # Each job is packed now, since what it refers to may gain cached values while it is being sent.
    packed = dict(enumerate(map(cloudpickle.dumps, jobs))) if helpers else {}
    waiting = deque(range(len(jobs)))

    def feed(helper: _Helper) -> None:
        if helper.ready.exception() is None:
            for index in _taken_from(waiting):
                _settle(results[index], partial(_run_in, helper, packed.pop(index)))

    def in_order() -> Iterator[Done]:
        own = _taken_from(waiting)
        for result in results:
            while not result.done() and (index := next(own, None)) is not None:
                packed.pop(index, None)
                _settle(results[index], jobs[index])
            yield result.result()

    for helper in helpers:
        threading.Thread(target=feed, args=[helper], daemon=True).start()
    try:
        yield in_order()
    finally:
        waiting.clear()


def in_parallel(jobs: Sequence[Callable[[], Done]]) -> list[Done]:
    """Run the jobs and return their results in the same order. Put the longest job first."""
    with in_the_background(jobs) as results:
        return list(results)


def run_simulations(jobs: Sequence[Callable[[], Done]], workers: int | None, progress: Progress) -> list[Done]:
    """Run simulation jobs on `workers` processes, reporting progress, and return their results in order."""
    done = []
    progress("Simulating", 0, len(jobs))
    with processes(workers), threadpool_limits(1, "blas"), in_the_background(jobs) as results:
        for result in results:
            done.append(result)
            progress("Simulating", len(done), len(jobs))
    return done


def _taken_from(waiting: deque[int]) -> Iterator[int]:
    with contextlib.suppress(IndexError):
        while True:
            yield waiting.popleft()


def _settle(result: Future[Done], job: Callable[[], Done]) -> None:
    try:
        result.set_result(job())
    except Exception as error:
        result.set_exception(error)


def _get_ready() -> None:
    gc.set_threshold(50_000)  # as the command does
    _keep_memory()
    for module in (".api", "matplotlib.backends.backend_pdf"):
        import_module(module, __package__)
    threadpool_limits(1, "blas")  # many small matrices: threads only cost


def _keep_memory() -> None:
    """Free one large block. Until then Linux hands each array's memory back, which triples the time of a sum."""
    bytes(30_000_000)


def _run_in(helper: _Helper, packed: bytes) -> Any:
    return helper.process.submit(_run, packed).result()


def _run(packed: bytes) -> Any:
    return pickle.loads(packed)()
