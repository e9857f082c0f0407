"""Independent tasks on threads, or on whichever joblib backend the user has chosen."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils import check_random_state
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

_SECONDS_BEFORE_PROGRESS = 2.0
_shipment: ContextVar[Any] = ContextVar("shipment", default=None)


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


@contextmanager
def fitting() -> Iterator[None]:
    """Span a whole fit: BLAS keeps to one thread, and a cluster keeps the data it was sent."""
    with one_blas_thread(), ExitStack() as stack:
        if _shipment.get() is None and (shipment := _new_shipment()):
            stack.enter_context(closing(shipment))
            stack.callback(_shipment.reset, _shipment.set(shipment))
        yield


def _new_shipment() -> Any:
    client = getattr(get_active_backend()[0], "client", None)
    if client is None:
        return None
    from .cluster import Shipment

    return Shipment(client)


def map_tasks(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    n_jobs: int | None,
    verbose: int,
    label: str,
) -> Iterator[Result]:
    """Yield ``function(shared, task)`` for each task, in order. Call it within :func:`fitting`.

    ``shared`` holds the large data.
    """
    if n_jobs == 1 or len(tasks) == 1:
        results = (function(shared, task) for task in tasks)
    else:
        shipment = _shipment.get()
        cargo = shipment.pack(shared) if shipment else shared
        calls = (delayed(_run)(function, cargo, bool(shipment), task) for task in tasks)
        results = Parallel(n_jobs, prefer="threads", return_as="generator")(calls)
    return with_progress(results, len(tasks), label, verbose)


def with_progress(
    items: Iterable[Result], total: int, label: str, verbose: int
) -> Iterator[Result]:
    """Yield the items. With ``verbose``, a bar appears once the work turns out to be long."""
    if verbose:
        items = tqdm(items, label, total, leave=False, delay=_SECONDS_BEFORE_PROGRESS)
    return iter(items)


def map_here(
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None
) -> list[Result]:
    """Map over local threads whatever the backend, for steps too short to be worth sending."""
    n_threads = min(effective_n_jobs(n_jobs), cpu_count(), len(tasks)) if n_jobs else 1
    if n_threads <= 1:
        return [function(task) for task in tasks]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, tasks))


def _run(function: Callable[[Any, Task], Result], cargo: Any, packed: bool, task: Task) -> Result:
    with one_blas_thread():
        return function(cargo.open() if packed else cargo, task)
