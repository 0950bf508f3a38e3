"""Against Prolific's own OpenAPI file, which is not ours to ship. The `world` fixture does the checking."""

import os
from pathlib import Path

import pytest
from starlette.responses import JSONResponse

from crowdops.clock import DAY, HOUR
from tests.prolific.api import ROUTES
from tests.prolific.world import participant

SPEC = os.environ.get("CROWDOPS_PROLIFIC_SPEC")
pytestmark = [
    pytest.mark.prolific,
    pytest.mark.skipif(not SPEC, reason="set CROWDOPS_PROLIFIC_SPEC to the file"),
]


def test_every_operation_that_we_use_follows_the_spec(lab, world, crowd, clock):
    lab.configure(task={"requires": {"approval_rate": 95}})
    lab.post(4, "--dry-run"), lab.post(4)
    crowd.work(1), crowd.start(2).complete("NOCODE")
    for wait in (2 * HOUR, 7 * DAY):
        clock.advance(wait)
        lab.run("tick")
    lab.run("workers", "bonus", participant(1), "0.30", "--reason", "Thanks", "--yes")
    lab.run("workers", "block", participant(2), "--reason", "No work.", "--yes")
    lab.run("workers", "unblock", participant(2), "--yes")
    assert {call[:2] for call in world.api.traffic} == set(ROUTES)


def test_the_check_notices_what_the_spec_does_not_allow():
    from tests.prolific.spec import faults_in, load

    request, reply = {"action": "PAY", "note": ""}, JSONResponse({"id": "1", "status": "APPROVED"})
    faults = faults_in(load(Path(SPEC)), "POST", "submissions/{id}/transition/", {"now": "1"}, request, reply)
    assert len(faults) == 5
