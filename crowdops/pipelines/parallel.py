"""Running one function over many tasks: in this process, in local processes or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, Self, TypeVar

from crowdops.errors import CrowdopsError, InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

TASKS_IN_FLIGHT_A_WORKER = 3
CONNECT_SECONDS = 15
THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


@dataclass(frozen=True)
class Failure:
    """Why one task has no result. The other tasks go on."""

    cause: str
    bad_input: bool = False


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def limit_threads() -> None:
    """Call before NumPy loads. On small arrays, its threads and OpenCV's only get in each other's way."""
    for name in THREAD_LIMITS:
        os.environ.setdefault(name, "1")


class Workers:
    """`with Workers(jobs) as workers: for task, result in workers.run(function, tasks): ...`

    `jobs` is the number of local processes: None for one a core, 1 to stay in this process. With a
    `scheduler`, its workers need crowdops and must see the same files under the same absolute paths.
    """

    def __init__(self, jobs: int | None = 1, scheduler: str | None = None) -> None:
        self.jobs = jobs or usable_cores()
        self.scheduler = scheduler
        self._executor: Executor | None = None
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        if self.scheduler:
            client = self._resources.enter_context(_connect(self.scheduler))
            self.jobs = max(self.jobs, sum(client.nthreads().values()))
            self._executor = client.get_executor(pure=False)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_processes()
        self._resources.close()

    def run(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result | Failure]]:
        """Yield each task with its outcome as it ends. Few tasks are taken ahead, so memory is flat."""
        attempt = partial(_attempt, function)
        waiting = iter(tasks)
        first = list(islice(waiting, 2))
        waiting = chain(first, waiting)
        if not self.scheduler and (self.jobs == 1 or len(first) < 2):
            yield from ((task, attempt(task)) for task in waiting)
            return
        running: dict[Future[Any], Task] = {}
        while True:
            for task in islice(waiting, TASKS_IN_FLIGHT_A_WORKER * self.jobs - len(running)):
                running[self._submit(attempt, task)] = task
            if not running:
                return
            done, _ = wait(running, return_when=FIRST_COMPLETED)
            if any(
                not future.cancelled() and isinstance(future.exception(), BrokenExecutor) for future in done
            ):
                yield from self._recover(attempt, running)
            else:
                yield from ((running.pop(future), _outcome(future)) for future in done)

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        """Results in order, for work that is of no use unless all of it succeeds."""
        results: dict[int, Result] = {}
        for (index, _), result in self.run(partial(_on_second, function), enumerate(tasks)):
            if isinstance(result, Failure):
                raise (InputError if result.bad_input else CrowdopsError)(result.cause)
            results[index] = result
        return [results[index] for index in range(len(results))]

    def _submit(self, attempt: Callable[[Task], Any], task: Task) -> Future[Any]:
        if self._executor is None:
            context = multiprocessing.get_context("spawn")
            self._executor = ProcessPoolExecutor(self.jobs, context, initializer=_start_worker)
        try:
            return self._executor.submit(attempt, task)
        except BrokenExecutor as error:
            future: Future[Any] = Future()
            future.set_exception(error)
            return future

    def _recover(
        self, attempt: Callable[[Task], Any], running: dict[Future[Any], Task]
    ) -> Iterator[tuple[Task, Any]]:
        """A process died and took the pool with it. Its tasks run again one by one, to find the cause."""
        wait(running)
        self._stop_processes()
        for future, task in running.items():
            if future.exception() and (future := self._submit(attempt, task)).exception():
                self._stop_processes()
            yield task, _outcome(future)
        running.clear()

    def _stop_processes(self) -> None:
        if isinstance(self._executor, ProcessPoolExecutor):
            self._executor.shutdown(cancel_futures=True)
            self._executor = None


def _on_second(function: Callable[[Task], Result], numbered: tuple[int, Task]) -> Result:
    return function(numbered[1])


def _attempt(function: Callable[[Task], Result], task: Task) -> Result | Failure:
    try:
        return function(task)
    except CrowdopsError as error:
        return Failure(str(error), isinstance(error, InputError))
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def _outcome(future: Future[Any]) -> Any:
    if future.cancelled():
        raise CrowdopsError("The connection to the Dask scheduler was lost.")
    if error := future.exception():
        return Failure(f"its process died, perhaps for lack of memory ({type(error).__name__}: {error})")
    return future.result()


def _start_worker() -> None:
    limit_threads()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs the dask extra: pip install 'crowdops[dask]'") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=4 * CONNECT_SECONDS)
    except TimeoutError as error:
        client.close()
        raise CrowdopsError(f"The Dask scheduler at {address} has no workers.") from error
    return client
