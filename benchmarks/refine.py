"""ICP on real RGB-D frames, from starts 5 cm off along the viewing ray.

python benchmarks/refine.py DATA/rgbd
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from crowdops.formats.jsonl import write_jsonl
from crowdops.formats.meshes import read_mesh
from crowdops.formats.poses import answer_table, label_table
from crowdops.pipelines.refine import refine_file
from crowdops.pose.categories import THICK
from crowdops.pose.symmetry import pose_errors

OFFSET = 0.05


def load(data: Path) -> tuple[list[dict], list[dict]]:
    """Manifest rows and true poses."""
    frames, truth = [], []
    for path in sorted(data.resolve().glob("*/frame.json")):
        frame = json.loads(path.read_text())
        for entry in frame["objects"]:
            item = {"item": f"{path.parent.name}/{entry['object']}", "category": "rigid"}
            files = {"image": "rgb.png", "depth": "depth.png", "mask": entry["mask"], "mesh": entry["mesh"]}
            paths = {key: str(path.parent / name) for key, name in files.items()}
            frames.append(item | paths | {key: frame[key] for key in ("K", "depth_to_metres")})
            vertices, _ = read_mesh(Path(paths["mesh"]))
            middle = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
            center = np.array(entry["rotation"]) @ middle + entry["translation"]
            truth.append(
                item | {"center": center, "size": np.ptp(vertices, axis=0), "rotation": entry["rotation"]}
            )
    return frames, truth


def starts(truth: list[dict], coupled: bool, sideways: float = 0.0, degrees: float = 0.0) -> list[dict]:
    """Each true pose twice: too near, and too far."""
    random, rows = np.random.default_rng(0), []
    for row in truth:
        for worker, offset in (("near", -OFFSET), ("far", OFFSET)):
            factor = 1 + offset / np.linalg.norm(row["center"])
            side, axis = np.cross(row["center"], random.normal(size=3)), random.normal(size=3)
            turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * degrees, degrees=True).as_matrix()
            center = row["center"] * factor + side / np.linalg.norm(side) * sideways
            size = row["size"] * (factor if coupled else 1)
            rows.append(
                row | {"worker": worker, "center": center, "size": size, "rotation": turn @ row["rotation"]}
            )
    return rows


def blanked(frames: list[dict], folder: Path) -> list[dict]:
    for number, frame in enumerate(frames):
        depth = np.array(Image.open(frame["depth"]))
        depth[np.array(Image.open(frame["mask"]).convert("L")) > 0] = 0
        Image.fromarray(depth).save(folder / f"{number}.png")
    return [frame | {"depth": str(folder / f"{number}.png")} for number, frame in enumerate(frames)]


def main(data: Path, folder: Path) -> None:
    frames, truth = load(data)
    true = label_table(truth).poses[np.repeat(np.arange(len(truth)), 2)]
    boxes = [{key: value for key, value in frame.items() if key != "mesh"} for frame in frames]
    rough = starts(truth, True, 0.01, 10)
    trials = {
        "scale coupled to depth": (starts(truth, True), frames, False),
        "true scale": (starts(truth, False), frames, False),
        "no mesh": (starts(truth, True), boxes, False),
        "also 1 cm and 10 degrees off": (rough, frames, False),
        "the same, `--whole-pose`": (rough, frames, True),
        "the object's depth blanked": (starts(truth, True), blanked(frames, folder), False),
    }
    print("| Start | Moved | Median, cm | Worst, cm | Median size error | Median, degrees | ms a pose |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    poses, manifest, out = (folder / name for name in ("poses.jsonl", "frames.jsonl", "out.jsonl"))
    for name, (rows, entries, whole_pose) in trials.items():
        write_jsonl(poses, rows)
        write_jsonl(manifest, entries)
        began = time.process_time()
        moved = sum(result.pose is not None for result in refine_file(poses, manifest, out, whole_pose))
        spent = time.process_time() - began
        fitted = answer_table(map(json.loads, out.read_text().splitlines())).poses
        metres, degrees = pose_errors(fitted, true, [THICK] * len(true))
        print(
            f"| {name} | {moved} of {len(rows)} | {100 * np.median(metres):.2f} | {100 * metres.max():.2f} "
            f"| {np.median(np.abs(fitted.size / true.size - 1)):.1%} | {np.median(degrees):.1f} "
            f"| {1000 * spent / len(rows):.0f} |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
