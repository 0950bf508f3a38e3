import signal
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
