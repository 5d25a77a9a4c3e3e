"""Running simulated studies on every core."""

import signal
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from ..study.fitting import Progress

Done = TypeVar("Done")


def in_parallel(jobs: Sequence[Callable[[], Done]], workers: int | None, progress: Progress) -> list[Done]:
    """The jobs' results, in their own order. Each has its own seeds, so the number of workers changes no result."""
    done: list[Done] = []
    progress("Simulating", 0, len(jobs))
    # Ctrl-C is for the parent alone, which then stops the workers.
    config = parallel_config("loky", initializer=partial(signal.signal, signal.SIGINT, signal.SIG_IGN))
    with config, warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ tasks", module="joblib")  # that Ctrl-C cancelled some
        results: Any = Parallel(workers or -1, return_as="generator")(map(delayed(_alone), jobs))
        with closing(results):
            for result in results:
                done.append(result)
                progress("Simulating", len(done), len(jobs))
    return done


def _alone(job: Callable[[], Done]) -> Done:
    with threadpool_limits(1, "blas"):
        return job()
