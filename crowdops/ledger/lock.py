"""The campaign lock: one sender at a time, released when its process dies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crowdops.errors import CrowdopsError
from crowdops.ledger.database import Database

CAMPAIGN_LOCK_KEY = 0x63726F77_0002


class BusyError(CrowdopsError):
    """Another command holds the campaign lock."""


@contextmanager
def campaign_lock(database: Database, on_wait: Callable[[], None] | None) -> Iterator[None]:
    """If the lock is taken, call `on_wait` and wait for it; with no `on_wait`, raise BusyError."""
    with _file_lock(database) if database.file else _advisory_lock(database) as acquire:
        if not acquire(False):
            if on_wait is None:
                raise BusyError("Another crowdops command is working on this campaign.")
            on_wait()
            acquire(True)
        yield


@contextmanager
def _file_lock(database: Database) -> Iterator[Callable[[bool], bool]]:
    from filelock import FileLock, Timeout

    lock = FileLock(f"{database.file}.lock")

    def acquire(wait: bool) -> bool:
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            return False
        return True

    try:
        yield acquire
    finally:
        lock.release()


@contextmanager
def _advisory_lock(database: Database) -> Iterator[Callable[[bool], bool]]:
    with database.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")

        def acquire(wait: bool) -> bool:
            function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
            return connection.exec_driver_sql(f"SELECT {function}({CAMPAIGN_LOCK_KEY})").scalar() is not False

        try:
            yield acquire
        finally:
            connection.exec_driver_sql("SELECT pg_advisory_unlock_all()")
