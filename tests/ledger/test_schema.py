"""Opening, upgrading, backing up, copying and locking a ledger, on both databases."""

import pkgutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from crowdops import exchange, ledger
from crowdops.campaign.session import Campaign
from crowdops.ledger.columns import metadata
from crowdops.ledger.database import Database, resolve_url
from crowdops.ledger.schema import known_revisions, migrate

pytestmark = pytest.mark.usefixtures("each_database")
HOLD_THE_LOCK = """
import sys, time
from crowdops.campaign.session import Campaign
with Campaign(sys.argv[1]) as campaign, campaign.locked():
    print("held", flush=True)
    time.sleep(60)
"""


@pytest.fixture
def empty_url(each_database):
    return lambda name: each_database(empty=True) if each_database else f"sqlite:///{name}.db"


def test_the_migrations_build_exactly_the_tables_that_the_code_uses(make_lab, empty_url):
    for package in (ledger, exchange):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    with (
        Campaign(make_lab(ledger=empty_url("new")).folder) as campaign,
        campaign.database.read() as connection,
    ):
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_an_older_ledger_is_backed_up_and_upgraded(make_lab, empty_url):
    lab = make_lab(ledger=empty_url("old"))
    with closing(Database(resolve_url(lab.config["ledger"], lab.folder))) as old, old.write() as connection:
        migrate(connection, "0001")
        connection.exec_driver_sql("INSERT INTO batches VALUES (1, 'early', 'objects', 'imported', 0)")
    assert lab.json("status")["batches"][0]["batch"] == "early"
    assert lab.sql("SELECT version_num FROM alembic_version") == [(known_revisions()[-1],)]
    (backup,) = lab.folder.glob("*format-0001*.backup.db")
    with closing(sqlite3.connect(backup)) as kept:
        assert kept.execute("SELECT name, version_num FROM batches, alembic_version").fetchall() == [
            ("early", "0001")
        ]


def test_a_newer_ledger_is_refused(lab):
    lab.sql("UPDATE alembic_version SET version_num = '9999'")
    outcome = lab.attempt("status")
    assert (outcome.code, "from a newer crowdops" in outcome.err) == (1, True)


def test_a_campaign_goes_on_in_its_backup_and_in_its_copy(lab, empty_url):
    lab.post(3)
    lab.work("AONE", 2)
    lab.run("review", "--yes")
    before, target = lab.json("status"), empty_url("copy")
    lab.run("backup", lab.folder / "backup.db")
    lab.run("ledger", "copy", target)
    assert "is not empty" in lab.attempt("ledger", "copy", target).err
    for url in ("sqlite:///backup.db", target):
        lab.configure(ledger=url)
        assert lab.json("status") == before
        lab.work("ATWO")
        lab.run("review", "--yes")
        assert lab.counts("approved", "total") == (3, "0.45")


def test_a_campaign_moves_from_sqlite_to_postgresql_and_back(make_lab, postgres_server):
    lab = make_lab(ledger="sqlite:///first.db")
    lab.post(2)
    lab.work("AONE")
    before = lab.json("status")
    for target in (postgres_server(empty=True), "sqlite:///last.db"):
        lab.run("ledger", "copy", target)
        lab.configure(ledger=target)
        assert lab.json("status") == before


def test_the_lock_stops_a_second_tick_and_dies_with_its_process(lab):
    lab.post(1)
    lab.work("AONE")
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_THE_LOCK, lab.folder], stdout=subprocess.PIPE
    ) as holder:
        try:
            assert holder.stdout.readline() == b"held\n"
            assert lab.run("tick").out == ""
            assert lab.counts("submitted") == (1,)
        finally:
            holder.send_signal(signal.SIGKILL)
    assert lab.json("review", "--yes")["approved"] == 1


def test_workers_on_separate_connections_never_overfill_a_hit(lab):
    lab.configure(task={"assignments": 3})
    lab.post(2)
    with ThreadPoolExecutor(8) as pool:
        jobs = list(filter(None, pool.map(lab.accept, (f"AW{number}" for number in range(12)))))
    assert sorted(job.items[0] for job in jobs) == ["item-0"] * 3 + ["item-1"] * 3
