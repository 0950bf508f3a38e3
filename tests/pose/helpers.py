"""Answers and frames for the pose tests."""

import json

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from crowdops.formats.poses import answer_table
from crowdops.pipelines.consensus import run_consensus

CENTER = np.array([0.1, 0.05, 0.7])
CUP = np.array([0.08, 0.1, 0.08])
K = np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]])


def turn(x=0, y=0, z=0):
    return Rotation.from_rotvec([x, y, z], degrees=True).as_matrix()


def answer(worker, shift=(0, 0, 0), rotation=None, scale=1, item="a", category="cup", **more):
    return {
        "item": item,
        "worker": worker,
        "category": category,
        "center": (CENTER + shift).tolist(),
        "size": (CUP * scale).tolist(),
        "rotation": (np.eye(3) if rotation is None else rotation).tolist(),
        **more,
    }


def settle(*rows, **options):
    """The result for the first item."""
    return run_consensus(answer_table(rows), **options).items[0]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def box_scene(center, size, rotation):
    """Depth and mask of a box before a slanted wall, by ray casting, not by the renderer."""
    rows, columns = np.mgrid[:240, :320]
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(K).T
    local, origin = rays @ rotation + 1e-12, -center @ rotation
    ends = np.stack([(-size / 2 - origin) / local, (size / 2 - origin) / local])
    enter, leave = ends.min(axis=0).max(axis=2), ends.max(axis=0).min(axis=2)
    mask = enter < leave
    return np.where(mask, enter, wall()), mask


def wall():
    return np.broadcast_to(1 / (0.8 + np.arange(240)[:, None] / 1500), (240, 320))


def write_frame(folder, depth, mask, **more):
    """Write a frame with its depth in millimetres, and return its manifest row."""
    Image.new("RGB", (320, 240)).save(folder / "rgb.png")
    Image.fromarray(np.rint(depth * 1000).astype(np.uint16)).save(folder / "depth.png")
    Image.fromarray(mask).save(folder / "mask.png")
    files = {"image": "rgb.png", "depth": "depth.png", "mask": "mask.png"}
    return {"item": "a", "category": "carton", **files, "depth_to_metres": 0.001, "K": K.tolist(), **more}
