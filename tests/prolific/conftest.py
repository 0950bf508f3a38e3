"""A campaign on a simulated Prolific, with its own site served beside it. Both are on loopback."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from crowdops.campaign.session import Campaign
from crowdops.web.server import create_app
from crowdops.web.site import limits
from tests.prolific.api import Api, ProlificFaults
from tests.prolific.crowd import Crowd
from tests.prolific.world import World
from tests.support.server import serving

SITTING = {"reward": "1.00", "estimate": "6m", "bundle": 2}
PAGE = '<p>{{ item }}</p><input name="{{ prefix }}label">'


class Switch:
    """One server for all the tests, in front of each test's own application."""

    app = None

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            await self.app(scope, receive, send)


@pytest.fixture(scope="session")
def servers():
    with ExitStack() as stack:
        switches = Switch(), Switch()
        for switch in switches:
            switch.address = stack.enter_context(serving(switch))
        yield switches


@pytest.fixture
def world(servers, clock, monkeypatch):
    """With CROWDOPS_PROLIFIC_SPEC set, all that a test sends and gets is checked against that file."""
    world = World()
    monkeypatch.setenv("PROLIFIC_TOKEN", world.token)
    monkeypatch.setenv("NO_PROXY", "*")
    world.api = Api(world)
    world.faults = servers[0].app = ProlificFaults(world.api)
    yield world
    if path := os.environ.get("CROWDOPS_PROLIFIC_SPEC"):
        from tests.prolific.spec import faults_in, load

        assert not {fault for call in world.api.traffic for fault in faults_in(load(Path(path)), *call)}


@pytest.fixture
def lab(make_lab, servers, world, monkeypatch):
    """Its task is a page whose sittings hold two items and pay 1.00."""
    prolific, site = servers
    marketplace = {"kind": "prolific", "project": world.project, "patience": "1s"}
    marketplace |= {"endpoint": f"{prolific.address}api/v1/", "participant_site": prolific.address}
    lab = make_lab(marketplace=marketplace, site={"url": site.address})
    template = lab.write("page.html", PAGE).name
    lab.configure(task=SITTING | {"kind": "html", "template": template, "url": None, "annotations": None})
    monkeypatch.setattr(limits, "BURST", 10_000)  # the whole simulated crowd has one address
    with Campaign(lab.folder) as campaign:
        site.app = create_app(campaign)
        yield lab


@pytest.fixture
def crowd(lab, world, servers):
    crowd = Crowd(world, servers[1].address)
    yield crowd
    crowd.client.close()
