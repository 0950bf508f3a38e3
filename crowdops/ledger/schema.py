"""Bringing a ledger to this release's format, and copying one."""

import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from sqlalchemy import MetaData, inspect, select

from crowdops import clock
from crowdops.errors import CrowdopsError, InputError
from crowdops.formats.files import replacing
from crowdops.ledger.database import Connection, Database, LedgerError, resolve_url

MIGRATIONS = files("crowdops.migrations")
ROWS_COPIED_AT_ONCE = 5000


def known_revisions() -> list[str]:
    """Read from the file names, since importing Alembic would slow every command."""
    names = (entry.name for entry in (MIGRATIONS / "versions").iterdir())
    return sorted(name.partition("_")[0] for name in names if name[0].isdigit() and name.endswith(".py"))


def open_database(url: str, folder: Path) -> Database:
    """Open a ledger, creating it, or backing it up and upgrading it, as needed."""
    database = Database(resolve_url(url, folder))
    with database.read() as connection:
        found = _revision(connection)
    if found != known_revisions()[-1]:
        with database.write() as connection:
            _upgrade(database, connection, folder)
    return database


def _upgrade(database: Database, connection: Connection, folder: Path) -> None:
    found, known = _revision(connection), known_revisions()
    if found == known[-1]:  # another process got here first
        return
    if found is None and inspect(connection).get_table_names():
        raise InputError(f"{database} holds another program's tables. Give the ledger a database of its own.")
    if found is not None:
        if found not in known:
            raise CrowdopsError(
                f"The ledger {database} has format {found}, from a newer crowdops; this one reads up to "
                f"{known[-1]}. Upgrade crowdops. Nothing was changed."
            )
        name = f"{database.file.stem if database.file else 'ledger'}-format-{found}-{clock.now()}.backup.db"
        back_up(database, (database.file.parent if database.file else folder) / name)
    migrate(connection, "head")


def migrate(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def back_up(database: Database, target: Path) -> None:
    """A consistent copy of a live ledger, as one SQLite file."""
    if target.exists():
        raise InputError(f"{target} already exists, and a backup never replaces a file.")
    with replacing(target) as draft:
        if not database.file:
            with closing(Database(resolve_url(f"sqlite:///{draft.name}", draft.parent))) as copy:
                copy_database(database, copy)
            return
        try:
            with closing(sqlite3.connect(database.file)) as source, closing(sqlite3.connect(draft)) as file:
                source.backup(file)
        except sqlite3.Error as error:
            raise LedgerError(f"The backup {target} could not be written: {error}") from error


def copy_database(source: Database, target: Database) -> int:
    """Copy every table into an empty database, at the source's format. Returns the rows copied."""
    copied = 0
    with source.read() as reading, target.write() as writing:
        if inspect(writing).get_table_names():
            raise InputError(f"{target} is not empty. Copy into a new database.")
        migrate(writing, str(_revision(reading)))
        old, new = MetaData(), MetaData()
        old.reflect(reading)
        new.reflect(writing)
        for table in new.sorted_tables:
            if table.name == "alembic_version":
                continue
            writing.execute(table.delete())
            query = select(old.tables[table.name]).execution_options(yield_per=ROWS_COPIED_AT_ONCE)
            for rows in reading.execute(query).mappings().partitions():
                writing.execute(table.insert(), [dict(row) for row in rows])
                copied += len(rows)
    return copied
