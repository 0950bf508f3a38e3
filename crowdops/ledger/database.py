"""Connections and transactions, alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url
from sqlalchemy import Connection as Connection

from crowdops.errors import CrowdopsError, InputError

BUSY_SECONDS = 120
WRITE_LOCK_KEY = 0x63726F77_0001
SQLITE_PRAGMAS = (
    "page_size = 16384",  # of a new ledger; it makes large imports a tenth quicker
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
    "cache_size = -131072",
    "journal_size_limit = 67108864",
)


class LedgerError(CrowdopsError):
    """The database itself failed: it is unreachable, full, locked or damaged."""


def resolve_url(text: str, folder: Path) -> URL:
    """A ledger's URL, with a relative SQLite path taken from `folder`."""
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError) as error:
        raise InputError("`ledger` must be a URL, such as sqlite:///ledger.db") from error
    if url.get_backend_name() == "postgresql":
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("`ledger` must name a SQLite file or a PostgreSQL database")
    return url.set(database=str((folder / str(url.database)).resolve()))


class Database:
    """Writers take turns, on either database, so a transaction's reads hold until it commits."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.file = Path(str(url.database)) if url.get_backend_name() == "sqlite" else None
        # Threads queue here, which is fairer and quicker than polling SQLite's own lock.
        self._turn = threading.Lock()
        if self.file:
            arguments = {"timeout": BUSY_SECONDS, "isolation_level": None}
            self.engine = create_engine(url, connect_args=arguments, max_overflow=-1)
            event.listen(self.engine, "connect", _set_sqlite_pragmas)
        else:
            try:
                self.engine = create_engine(url, pool_pre_ping=True, max_overflow=40)
            except ImportError as error:
                raise InputError("A PostgreSQL ledger needs crowdops's `postgres` extra.") from error

    def __str__(self) -> str:
        return str(self.file or self.url.render_as_string(hide_password=True))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view."""
        begin = "BEGIN" if self.file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self.connect() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits if the block ends well, and otherwise leaves no trace."""
        begin = "BEGIN IMMEDIATE" if self.file else f"SELECT pg_advisory_xact_lock({WRITE_LOCK_KEY})"
        with self._turn, self.connect() as connection:
            connection.exec_driver_sql(begin)
            yield connection
            connection.commit()

    @cached_property
    def _glancing(self) -> Engine:
        if self.file:
            return self.engine
        return create_engine(self.url, isolation_level="AUTOCOMMIT", pool_size=8, max_overflow=0)

    def glance(self) -> AbstractContextManager[Connection]:
        """For reads that need no common snapshot. On PostgreSQL each is one round trip in place of five."""
        return self.connect(self._glancing)

    @contextmanager
    def connect(self, engine: Engine | None = None) -> Iterator[Connection]:
        try:
            with (engine or self.engine).connect() as connection:
                yield connection
        except (exc.IntegrityError, exc.ProgrammingError):
            raise
        except exc.DatabaseError as error:
            raise LedgerError(f"The ledger {self} failed: {str(error.orig).strip()}") from error

    def close(self) -> None:
        self.engine.dispose()
        self._glancing.dispose()


def _set_sqlite_pragmas(connection: Any, _: Any) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
