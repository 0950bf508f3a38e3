import os
import subprocess
import sys
from contextlib import ExitStack

import pytest


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's address and its two workers, all on loopback."""
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(program, *arguments):
            loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
            command = [sys.executable, "-m", f"distributed.cli.{program}", *loopback, *arguments]
            command += ["--scheduler-file", tmp_path / "scheduler.json"]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path, env=environment)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start("dask_scheduler", "--port", "0")
        workers = [start("dask_worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            address = client.scheduler.address
        yield address, workers
