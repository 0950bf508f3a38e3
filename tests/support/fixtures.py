"""Fixtures for every test: a campaign, a movable clock, a server, and a campaign that posts to it."""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from sqlalchemy import create_engine

import crowdops.clock
from crowdops.campaign.session import Campaign
from crowdops.ledger.schema import open_database
from crowdops.web.server import create_app
from tests.support.lab import Clock, Lab
from tests.support.server import Faults, serving


@pytest.fixture
def clock(monkeypatch):
    stand_in = Clock()
    monkeypatch.setattr(crowdops.clock, "now", stand_in.now)
    monkeypatch.setattr(crowdops.clock, "sleep", lambda seconds: None)
    return stand_in


@pytest.fixture(scope="session")
def empty_ledger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    open_database("sqlite:///ledger.db", folder).close()
    return folder / "ledger.db"


@pytest.fixture(scope="session")
def postgres_server():
    """Makes a database, empty or with a ledger in it, on the server that CROWDOPS_TEST_POSTGRES names."""
    if not (address := os.environ.get("CROWDOPS_TEST_POSTGRES")):
        pytest.skip("set CROWDOPS_TEST_POSTGRES to the URL of a PostgreSQL server on this machine")
    engine, names = create_engine(address, isolation_level="AUTOCOMMIT"), []

    def create(template="template0"):
        names.append(f"crowdops_{secrets.token_hex(6)}")
        with engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {names[-1]} TEMPLATE {template}")
        return engine.url.set(database=names[-1]).render_as_string(hide_password=False)

    open_database(create(), Path()).close()
    yield lambda empty=False: create("template0" if empty else names[0])
    with engine.connect() as connection:
        for name in names:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def each_database(request):
    """Runs a test twice, with all its labs on each database. Gives a maker of URLs, or None."""
    return request.getfixturevalue("postgres_server") if request.param == "postgresql" else None


@pytest.fixture
def make_lab(request, tmp_path, cli, empty_ledger):
    """Copies one migrated ledger, which is quicker than migrating each, and gives it an id of its own."""
    postgres = request.getfixturevalue("each_database") if "each_database" in request.fixturenames else None

    def make(name="lab", **config):
        if postgres and "ledger" not in config:
            lab = Lab(tmp_path / name, cli, ledger=postgres(), **config)
            lab.sql("UPDATE campaign SET id = :id", id=secrets.token_hex(6))
            return lab
        lab = Lab(tmp_path / name, cli, **config)
        if "ledger" not in config:
            shutil.copy(empty_ledger, lab.folder)
            lab.sql("UPDATE campaign SET id = lower(hex(randomblob(6)))")
        return lab

    return make


@pytest.fixture
def lab(make_lab):
    return make_lab()


@pytest.fixture
def serve(monkeypatch):
    """Serve a lab, giving it `address`, `faults` and a boto3 client `mturk`. Its key is exported."""
    with ExitStack() as stack:

        def start(lab):
            key = lab.json("keys", "create")
            monkeypatch.setenv("AWS_ACCESS_KEY_ID", key["access_key_id"])
            monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", key["secret_access_key"])
            lab.faults = Faults(create_app(stack.enter_context(Campaign(lab.folder))))
            lab.address = stack.enter_context(serving(lab.faults))
            config = Config(retries={"total_max_attempts": 1})
            lab.mturk = boto3.client(
                "mturk", endpoint_url=lab.address, config=config, **{f"aws_{k}": v for k, v in key.items()}
            )
            stack.callback(lab.mturk.close)
            return lab

        yield start


@pytest.fixture
def server(make_lab, serve):
    return serve(make_lab("server", budget="100000.00"))


@pytest.fixture
def remote(make_lab, server, clock):
    """A campaign of kind `mturk`, posting to `server` through boto3."""
    lab = make_lab("remote", marketplace={"kind": "mturk", "endpoint": server.address, "patience": "5s"})
    lab.exchange, lab.faults = server, server.faults
    return lab


@pytest.fixture
def spawn():
    """Run a command in a process of its own, which the test may kill."""
    started = []

    def start(lab, *arguments, **options):
        command = [sys.executable, "-m", "crowdops", "-C", lab.folder, *map(str, arguments)]
        started.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("there is no `chromium` on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # a busy machine is no failure
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
