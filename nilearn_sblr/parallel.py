"""Independent tasks on threads, or on whichever joblib backend the user has chosen."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from sklearn.utils import check_random_state
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

_SECONDS_BEFORE_PROGRESS = 2.0


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, so that sums, and so results, do not depend on ``n_jobs``."""
    return _thread_pools().limit(limits=1, user_api="blas")


def draw_seed(random_state: Any) -> int:
    """Draw the one seed from which a fit's tasks derive theirs."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


def map_tasks(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    n_jobs: int | None,
    verbose: int,
    label: str,
) -> Iterator[Result]:
    """Yield ``function(shared, task)`` for each task, in order.

    ``shared`` holds the large data. With ``verbose``, a progress bar appears once the work
    turns out to be long.
    """
    calls = (delayed(_run)(function, shared, task) for task in tasks)
    with one_blas_thread():
        yield from tqdm(
            Parallel(n_jobs, prefer="threads", return_as="generator")(calls),
            desc=label,
            total=len(tasks),
            disable=not verbose,
            delay=_SECONDS_BEFORE_PROGRESS,
            leave=False,
        )


def _run(function: Callable[[Shared, Task], Result], shared: Shared, task: Task) -> Result:
    with one_blas_thread():
        return function(shared, task)
