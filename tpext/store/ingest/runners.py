"""Where the jobs of an ingest run: in local processes, or on Dask. Both outlive a worker's death."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace

from tpext.base import scratch
from tpext.base.errors import Error
from tpext.process import signals
from tpext.process.cluster import client_of
from tpext.store.ingest.jobs import Job, add_trace

Outcomes = Generator[tuple[Job, str | None], None, None]

_DIED = "each worker that read it died, as for want of memory"
_TRIES = 2


def in_processes(jobs: Sequence[Job], workers: int) -> Outcomes:
    """Each process is a pool of its own, so that a death names the job that was running."""
    threads = max((os.cpu_count() or 1) // max(min(workers, len(jobs)), 1), 1)
    waiting = deque((_with_threads(job, threads), 1) for job in jobs)
    running: dict[Future[str | None], tuple[ProcessPoolExecutor, Job, int]] = {}
    pools = [_new_pool() for _ in jobs[:workers]]
    idle = list(pools)
    others = set(multiprocessing.active_children())
    try:
        while waiting or running:
            while waiting and idle:
                pool, (job, attempt) = idle.pop(), waiting.popleft()
                running[_submit(pool, job)] = pool, job, attempt
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                pool, job, attempt = running.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    idle.append(pool)
                    yield job, future.result()
                    continue
                pools.append(_new_pool())
                idle.append(pools[-1])
                if attempt < _TRIES:
                    waiting.append((job, attempt + 1))
                else:
                    yield job, _DIED
    finally:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        for pool in pools:
            pool.shutdown()
        scratch.clear()


def _with_threads(job: Job, threads: int) -> Job:
    """Workers share the cores out, unless the user has said otherwise."""
    return job._replace(options=replace(job.options, threads=job.options.threads or threads))


def _submit(pool: ProcessPoolExecutor, job: Job) -> Future[str | None]:
    try:
        return pool.submit(add_trace, job)
    except BrokenProcessPool as error:  # it died between two jobs
        failed: Future[str | None] = Future()
        failed.set_exception(error)
        return failed


def _new_pool() -> ProcessPoolExecutor:
    """Its process starts with its first job."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C and SIGTERM to its parent, and ends when that does, even by a kill."""
    for number in (signal.SIGINT, *signals.ENDING):
        signal.signal(number, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            scratch.remove_all(for_good=True)
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_dask(jobs: Sequence[Job], scheduler: str) -> Outcomes:
    """The scheduler hands a dead worker's jobs to another, and gives up on one that several died of."""
    with client_of(scheduler) as client:
        from distributed import KilledWorker, as_completed

        futures = dict(zip(client.map(add_trace, list(jobs), pure=False), jobs, strict=True))
        for future in as_completed(futures, loop=client.loop):
            # Letting go of a future keeps its job from running again if its worker dies later.
            job = futures.pop(future)
            try:
                fault = future.result()
            except KilledWorker:
                fault = _DIED
            except (CancelledError, OSError):
                raise Error(f"{scheduler}: the scheduler was lost; run the command again to resume") from None
            future.release()
            yield job, fault
