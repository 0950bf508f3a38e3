"""Box IoU against exact values, and against pytorch3d for speed, on one core.

micromamba create -y -p ./p3d -c conda-forge 'pytorch3d=*=cpu*'
python benchmarks/box_iou.py DATA/box-iou.jsonl ./p3d/bin/python
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from crowdops import box3d_overlap, box_iou
from crowdops.pose.poses import Poses

PEER_BOXES, BOXES = 60, 500


def scattered(count: int, spread: float, seed: int) -> Poses:
    random = np.random.default_rng(seed)
    rotation = Rotation.random(count, rng=random).as_matrix()
    return Poses(random.normal(0, spread, (count, 3)), random.uniform(0.5, 1.5, (count, 3)), rotation)


def best_time(work: Callable[..., object], *arguments: object) -> float:
    times = []
    for _ in range(5):
        began = time.process_time()
        work(*arguments)
        times.append(time.process_time() - began)
    return min(times)


def main(cases: Path, peer_python: str, folder: Path) -> None:
    rows = [json.loads(line) for line in cases.read_text().splitlines()]
    exact = np.array([row["iou"] for row in rows])
    hard_a, hard_b = (
        Poses(*(np.array([row[side][key] for row in rows], float) for key in ("center", "size", "rotation")))
        for side in "ab"
    )
    print(
        "| Boxes | pytorch3d, pairs/s | `box3d_overlap` | `box_iou` | Times as fast |\n|---|--:|--:|--:|--:|"
    )
    for name, spread in (("all overlap", 0.1), ("about half overlap", 0.55)):
        a, b = scattered(BOXES, spread, 1), scattered(BOXES, spread, 2)
        shared = {"a": a[:PEER_BOXES], "b": b[:PEER_BOXES], "hard_a": hard_a, "hard_b": hard_b}
        np.savez(folder / "boxes.npz", **{key: poses.corners() for key, poses in shared.items()})
        command = [peer_python, Path(__file__).with_name("box_iou_peer.py"), folder / "boxes.npz"]
        peer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        grid = BOXES**2 / best_time(box3d_overlap, a.corners(), b.corners())
        first, second = np.divmod(np.arange(BOXES**2), BOXES)
        paired = BOXES**2 / best_time(box_iou, *a[first].arrays, *b[second].arrays)
        ratio = min(grid, paired) / peer["rate"]
        print(f"| {name} | {peer['rate']:,.0f} | {grid:,.0f} | {paired:,.0f} | {ratio:.0f} |")

    print(f"\n| On {len(rows)} hard pairs | Refused | Off by over 0.01 | Worst error |\n|---|--:|--:|--:|")
    found = {
        "`box_iou`": box_iou(*hard_a.arrays, *hard_b.arrays),
        "`box3d_overlap`": box3d_overlap(hard_a.corners(), hard_b.corners())[1].diagonal(),
        "pytorch3d": np.array(peer["hard"], float),
    }
    for name, values in found.items():
        error = np.abs(values - exact)
        print(f"| {name} | {np.isnan(error).sum()} | {(error > 0.01).sum()} | {np.nanmax(error):.2g} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), sys.argv[2], Path(scratch))
