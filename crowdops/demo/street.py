"""A generated street in the KITTI layout, ray-cast for a stereo pair and a LIDAR, with true masks."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy.spatial import ConvexHull

from crowdops.mask.cars import PROPORTIONS, car_family
from crowdops.mask.geometry import UNIT_CORNERS, Box, Calibration
from crowdops.mask.patch import Array, Patch, Size

EYE_HEIGHT, BASELINE, WALLS, WALL_HEIGHT, HORIZON = 1.65, 0.54, 9.0, 8.0, 90.0
SCANNER = np.array([[0, -1, 0, 0], [0, 0, -1, -0.08], [1, 0, 0, -0.27]])
RINGS, STEPS_A_TURN = 64, 1900
PAINTS = ((170, 30, 35), (30, 60, 140), (205, 205, 210), (45, 45, 50), (120, 125, 130), (40, 105, 70))
GLASS, TYRE, POST, ROAD, WALL, SKY = (
    (45, 60, 75),
    (22, 22, 22),
    (90, 75, 55),
    (120, 118, 115),
    (175, 150, 120),
    (175, 205, 240),
)
SUN = np.array([0.35, -0.85, -0.4], np.float32)


class Solid(NamedTuple):
    corners: Array
    planes: Array  # outward normals and offsets
    colour: Sequence[int]
    line: int  # in the label file; 0 for what has no label


class Hits(NamedTuple):
    depth: Array  # in lengths of each ray
    colour: Array
    line: Array


def _solid(corners: Array, colour: Sequence[int], line: int = 0) -> Solid:
    planes = np.unique(ConvexHull(corners).equations.round(5), axis=0)
    return Solid(corners, planes.astype(np.float32), colour, line)


def _populate(cars: int, random: Generator) -> tuple[list[Box], list[Solid]]:
    """Cars along both kerbs, none quite the built-in shape or quite filling its box, and two posts."""
    boxes, solids = [], []
    for number in range(cars):
        side = 1 if number % 2 else -1
        family = car_family({name: value + random.normal(0, 0.012) for name, value in PROPORTIONS.items()})
        model = family[random.integers(len(family) - 1)]
        foot = np.array(
            [side * random.uniform(2.6, 4.6), EYE_HEIGHT, 9 + 3.4 * number + random.uniform(-0.6, 0.6)]
        )
        yaw = -side * math.pi / 2 + random.normal(0, 0.25)
        box = Box("Car", model.metres * random.normal(1, 0.03, 3), foot, yaw, (0, 0, 0, 0))
        boxes.append(box)
        points = box.place(
            model.vertices * random.uniform(0.94, 1, 3) + random.normal(0, 0.01, 3) * (1, 0, 1)
        )
        colours = [PAINTS[random.integers(len(PAINTS))], GLASS, *[TYRE] * 4]
        solids += [
            _solid(points[part], colour, number + 1)
            for part, colour in zip(model.parts, colours, strict=True)
        ]
    for side in (-1, 1):
        foot = np.array([side * random.uniform(1.7, 2.1), EYE_HEIGHT, random.uniform(8, 14)])
        solids.append(_solid(UNIT_CORNERS * (0.12, 1.2, 0.12) + foot, POST))
    return boxes, solids


def _cast(eye: Array, rays: Array, solids: Sequence[Solid], near: Callable[[Solid], Array]) -> Hits:
    """`near` gives the indices of the rays that may hit a solid."""
    road = (EYE_HEIGHT - eye[1]) / rays[:, 1].clip(1e-6)
    wall = (WALLS - eye[0] * np.sign(rays[:, 0])) / np.abs(rays[:, 0]).clip(1e-6)
    wall[eye[1] + wall * rays[:, 1] < EYE_HEIGHT - WALL_HEIGHT] = np.inf
    depth = np.minimum(np.minimum(road, wall), HORIZON).astype(np.float32)
    colour = np.array([ROAD, WALL, SKY], np.float32)[np.where(depth >= HORIZON, 2, wall < road)]
    line = np.zeros(len(rays), np.uint8)
    for solid in solids:
        index = near(solid)
        normals = solid.planes[:, :3]
        slope = normals @ rays[index].T
        reach = -(normals @ eye.astype(np.float32) + solid.planes[:, 3])[:, None] / np.where(
            slope == 0, 1e-9, slope
        )
        entries = np.where(slope < 0, reach, 0)
        enter = entries.max(axis=0)
        hit = (enter > 0) & (enter < np.where(slope >= 0, reach, np.inf).min(axis=0)) & (enter < depth[index])
        light = 0.75 + 0.35 * normals[entries[:, hit].argmax(axis=0)] @ SUN
        depth[index[hit]], line[index[hit]] = enter[hit], solid.line
        colour[index[hit]] = light[:, None] * solid.colour
    return Hits(depth, colour, line)


def _photograph(
    camera: Calibration, size: Size, solids: Sequence[Solid], grain: Array
) -> tuple[Array, Array]:
    rows, columns = np.indices(size).reshape(2, -1) + 0.5
    rays = (np.stack([columns, rows, np.ones_like(rows)], axis=1) @ camera.unproject.T).astype(np.float32)
    cells = np.arange(len(rays)).reshape(size)

    def near(solid: Solid) -> Array:
        pixels = camera.project(solid.corners).clip(0).astype(int)
        (left, top), (right, bottom) = pixels.min(axis=0), pixels.max(axis=0) + 1
        return cells[top:bottom, left:right].ravel()

    hits = _cast(camera.eye, rays, solids, near)
    # The grain is fixed to the surfaces, so both cameras see the same and stereo can match it.
    x, y, z = ((camera.eye + rays * hits.depth[:, None]) * 14 + 0.5).astype(int).T % len(grain)
    shade = 1 + grain[x, y, z] * (hits.depth < HORIZON)
    photo = cv2.GaussianBlur((hits.colour * shade[:, None]).reshape(*size, 3), (3, 3), 0.5)
    return photo.clip(0, 255).astype(np.uint8), hits.line.reshape(size)


def _scan(solids: Sequence[Solid], random: Generator) -> Array:
    """A full turn, like a Velodyne HDL-64's."""
    turn, tilt = np.meshgrid(
        np.linspace(-np.pi, np.pi, STEPS_A_TURN), np.radians(np.linspace(2, -24, RINGS)), indexing="ij"
    )
    own = np.stack([np.cos(tilt) * np.cos(turn), np.cos(tilt) * np.sin(turn), np.sin(tilt)], axis=-1).reshape(
        -1, 3
    )
    eye = SCANNER[:, 3]

    def near(solid: Solid) -> Array:
        x, _, z = (solid.corners - eye).T
        steps = (np.arctan2(-x, z) / math.tau + 0.5) * (STEPS_A_TURN - 1)
        return np.arange(int(steps.min()) * RINGS, (int(steps.max()) + 1) * RINGS)

    depth = _cast(eye, (own @ SCANNER[:, :3].T).astype(np.float32), solids, near).depth
    points = (own * (depth + random.normal(0, 0.02, len(depth)))[:, None])[depth < HORIZON]
    return np.hstack([points, np.full((len(points), 1), 0.3)]).astype("<f4")


def _label(box: Box, camera: Calibration, size: Size, seen: int) -> str:
    corners = camera.project(box.place(UNIT_CORNERS)).clip(0, size[::-1])
    low, high = corners.min(axis=0), corners.max(axis=0)
    hidden = int(np.digitize(-seen / max(1, np.prod(high - low)), (-0.55, -0.3)))
    length, height, width = box.size
    numbers = (
        math.remainder(box.viewpoint, math.tau),
        *low,
        *high,
        height,
        width,
        length,
        *box.foot,
        box.yaw,
    )
    return f"Car 0.00 {hidden} {' '.join(f'{number:.2f}' for number in numbers)}\n"


def make_street(
    folder: Path, frames: int = 2, cars: int = 5, seed: int = 0, size: Size = (250, 828)
) -> dict[str, Patch]:
    """Write one scene, named as `folder` is. Returns each car's true mask by item, SCENE/FRAME/LINE."""
    random = np.random.default_rng(seed)
    focal = 0.58 * size[1]
    left = np.array([[focal, 0, size[1] / 2, 0], [0, focal, 0.45 * size[0], 0], [0, 0, 1, 0]])
    right = left - np.outer((1, 0, 0), (0, 0, 0, focal * BASELINE))
    matrices = {"P2": left, "P3": right, "R0_rect": np.eye(3), "Tr_velo_to_cam": SCANNER}
    calibration = "".join(
        f"{name}: {' '.join(map(str, each.ravel().tolist()))}\n" for name, each in matrices.items()
    )
    grain = random.normal(0, 0.07, (32, 32, 32)).astype(np.float32)
    for part in ("image_2", "image_3", "instance_2", "label_2", "calib", "velodyne"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    truth: dict[str, Patch] = {}
    for frame in (f"{number:06}" for number in range(frames)):
        boxes, solids = _populate(cars, random)
        photo, lines = _photograph(Calibration(left), size, solids, grain)
        pictures = {
            "image_2": photo,
            "image_3": _photograph(Calibration(right), size, solids, grain)[0],
            "instance_2": lines,
        }
        for part, picture in pictures.items():
            Image.fromarray(picture).save(folder / part / f"{frame}.png", compress_level=1)
        patches = [Patch.of(lines == line) for line in range(1, cars + 1)]
        labels = (
            _label(box, Calibration(left), size, patch.area)
            for box, patch in zip(boxes, patches, strict=True)
        )
        (folder / "label_2" / f"{frame}.txt").write_text("".join(labels))
        (folder / "calib" / f"{frame}.txt").write_text(calibration)
        _scan(solids, random).tofile(folder / "velodyne" / f"{frame}.bin")
        truth |= {f"{folder.resolve().name}/{frame}/{line}": patch for line, patch in enumerate(patches, 1)}
    return truth
