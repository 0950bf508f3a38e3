import gc
import json
import os
import random
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from crowdops.cli.main import run

pytest_plugins = ["tests.support.cluster", "tests.support.fixtures"]

# Thousands of commands run in this one process, whose full collections would take a third of the time.
gc.set_threshold(50_000, 20, 20)

# No case is timed. They are the same every time; `--hypothesis-profile searching` looks for new ones.
settings.register_profile("searching", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("repeatable", settings.get_profile("searching"), derandomize=True)
settings.load_profile("repeatable")

# No test may reach a real cloud account, whatever the machine has set up.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)


@pytest.fixture(autouse=True)
def same_places_for_gold():
    random.seed(0)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command in this process: `cli("status", "--json").json`."""

    def invoke(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return invoke
