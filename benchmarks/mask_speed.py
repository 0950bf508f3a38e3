"""Time and memory of the whole `denoise` command, beside OpenCV's GrabCut on the same cars.

python benchmarks/mask_speed.py DATA
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from mask_grabcut import run_grabcut

from crowdops.formats.kitti import find_frames, read_scan
from crowdops.pipelines.mask_jobs import plan_jobs
from crowdops.pipelines.mask_truth import Truths

FULL_SCAN_POINTS = 120_000


def with_full_scans(kitti, folder):
    """The frames that have LIDAR, with turned copies of each cropped scan filling the rest of the circle."""
    for frame in find_frames(kitti):
        if not frame.scan.exists():
            continue
        for path in (frame.left, frame.labels, frame.calibration, frame.instances, frame.scan):
            copy = folder / frame.scene / path.relative_to(frame.folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path != frame.scan:
                copy.symlink_to(path)
        scan = read_scan(frame.scan)
        rest = np.resize(scan, (max(0, FULL_SCAN_POINTS - len(scan)), 4))
        turn = np.linspace(0.9, 2 * np.pi - 0.9, len(rest))
        reach = np.hypot(rest[:, 0], rest[:, 1])
        rest[:, 0], rest[:, 1] = reach * np.cos(turn), reach * np.sin(turn)
        np.vstack([scan, rest]).tofile(copy)
    return folder


def repeated(scenes, folder, times):
    folder.mkdir()
    for scene in scenes.iterdir():
        for turn in range(times):
            (folder / f"{scene.name}-{turn}").symlink_to(scene)
    return folder


def timed(*arguments, repeats=3):
    """The least wall and CPU seconds of a few runs, and the largest process's peak memory in MB."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as out:
            command = [Path(sys.executable).with_name("crowdops"), "denoise", *arguments, "--out", out]
            start = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0, command
            runs.append(
                (time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
            )
    return np.min(runs, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        scenes = with_full_scans(data / "kitti", Path(scratch) / "full")
        tenfold = repeated(scenes, Path(scratch) / "tenfold", 10)
        runs = {
            "LIDAR, one process": timed("--scenes", scenes, "--jobs", "1", repeats=5),
            "LIDAR, all cores": timed("--scenes", scenes),
            "LIDAR, ten times the frames, one process": timed("--scenes", tenfold, "--jobs", "1", repeats=1),
            "LIDAR, ten times the frames, all cores": timed("--scenes", tenfold, repeats=1),
            "Stereo where there is any, one process": timed(
                "--scenes", data / "kitti", "--depth", "stereo", "--jobs", "1"
            ),
            "Real outlines, one process": timed(data / "crowd-polygons/answers.jsonl", "--jobs", "1"),
        }
        scores, grabcut = run_grabcut(plan_jobs(None, scenes), Truths(scenes), "B")
    print("| Run | Wall s | CPU s | Peak MB |\n|---|---|---|---|")
    print(f"| GrabCut B on {len(scores)} cars, its calls alone | | {grabcut:.1f} | |")
    for name, (wall, cpu, memory) in runs.items():
        print(f"| {name} | {wall:.1f} | {cpu:.2f} | {memory:.0f} |")
    print(f"\nGrabCut takes {grabcut / runs['LIDAR, one process'][1]:.1f} times the CPU time.")


if __name__ == "__main__":
    main()
