import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest

from crowdops.formats.files import read_text
from crowdops.pipelines.mask_folder import denoise_to_folder
from crowdops.pipelines.mask_options import Options
from crowdops.pipelines.parallel import Failure, Workers


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failed_task_is_reported_and_the_others_finish(tmp_path, jobs):
    (tmp_path / "there").write_text("text")
    with Workers(jobs) as workers:
        done = dict(workers.run(read_text, [tmp_path / "gone", None, tmp_path / "there"]))
    assert done[tmp_path / "there"] == "text"
    assert done[tmp_path / "gone"].bad_input
    assert not done[None].bad_input


def test_a_task_that_kills_its_process_fails_alone():
    tasks = [signal.SIGCONT, signal.SIGKILL, *[signal.SIGCONT] * 10]
    with Workers(2) as workers:
        done = list(workers.run(signal.raise_signal, tasks))
    assert len(done) == len(tasks)
    assert [task for task, result in done if isinstance(result, Failure)] == [signal.SIGKILL]


def test_tasks_are_taken_only_a_little_ahead_and_map_keeps_their_order():
    tasks = iter(range(1000))
    with Workers(2) as workers:
        assert workers.map(partial(pow, 2), range(20)) == [2**power for power in range(20)]
        next(workers.run(abs, tasks))
    assert next(tasks) < 10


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


def test_a_dask_cluster_gives_the_same_file_though_a_worker_is_killed_midway(cluster, street, tmp_path):
    address, workers = cluster
    for copy in range(3):
        (street.parent / f"copy-{copy}").symlink_to(street)

    def kill_one(done, total):
        if done == 2:
            workers[0].kill()

    run = partial(denoise_to_folder, scenes=street.parent, options=Options("lidar"))
    assert not run(tmp_path / "cluster", scheduler=address, progress=kill_one).failures
    assert workers[0].wait(10) == -signal.SIGKILL
    assert run(tmp_path / "local").photos == 12
    assert (tmp_path / "cluster/masks.json").read_bytes() == (tmp_path / "local/masks.json").read_bytes()
