"""Generated RGB-D frames of things on a table, and a sequence in which a hand carries them, with truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import orjson
from numpy.random import Generator
from PIL import Image
from scipy.spatial.transform import Rotation

from crowdops.formats.jsonl import write_jsonl
from crowdops.formats.masks import encode_rle
from crowdops.mask.patch import Array, Patch, Size
from crowdops.pose.camera import back_project, render
from crowdops.pose.shapes import PROFILES, TYPICAL_SIZES, typical_size, unit_mesh

# The world has y up, and the table's top is y = 0.
UP = np.array([0.0, 1.0, 0.0])
LIGHT = np.array([0.35, 0.8, 0.5])
PLACES = ((-0.19, 0.03), (0.0, -0.1), (0.19, 0.03))
WALL_Z, TABLE, WALL, SKIN = -0.6, (176, 140, 100), (200, 205, 210), (215, 160, 130)
PAINTS = ((190, 50, 45), (45, 95, 175), (60, 140, 80), (225, 190, 60), (125, 75, 160), (70, 70, 75))
GRAIN = np.random.default_rng(0).normal(0, 0.07, (32, 32, 32))
MIN_DETECTED_PIXELS = 20
# One turn of the hand in a sequence: what it does, and for how many frames.
TURN = (("reach", 4), ("hold", 6), ("carry", 10))

Row = dict[str, Any]


@dataclass(frozen=True)
class Thing:
    category: str
    center: Array
    size: Array
    rotation: Array
    colour: Sequence[int]
    glass: bool = False


class Camera(NamedTuple):
    eye: Array
    axes: Array  # its rows are the camera's x, y and z in the world
    K: Array
    size: Size

    @classmethod
    def looking_at_table(cls, pitch: float, yaw: float, distance: float, size: Size) -> "Camera":
        axes = Rotation.from_euler("xy", (180 - pitch, yaw), degrees=True).as_matrix().T
        focal = 0.95 * size[1]
        intrinsics = np.array([[focal, 0, (size[1] - 1) / 2], [0, focal, (size[0] - 1) / 2], [0, 0, 1]])
        return cls(0.06 * UP - distance * axes[2], axes, intrinsics, size)

    def pose_of(self, thing: Thing) -> Row:
        return {
            "category": thing.category,
            "center": (self.axes @ (thing.center - self.eye)).tolist(),
            "size": thing.size.tolist(),
            "rotation": (self.axes @ thing.rotation).tolist(),
        }


def make_tabletop(
    folder: Path, frames: int = 2, seed: int = 0, size: Size = (480, 640), glass: bool = True
) -> list[Row]:
    """Write three items a frame to `frames.jsonl`, an RGB-D manifest, and their poses to `truth.jsonl`.

    With `glass`, bottles leave holes in the depth. Returns the true poses.
    """
    random, manifest, truth = np.random.default_rng(seed), [], []
    (folder / "masks").mkdir(parents=True, exist_ok=True)
    for number in range(frames):
        things = [replace(each, glass=glass and each.category == "bottle") for each in _set_table(random)]
        pitch, yaw, distance = random.uniform((30, -15, 0.65), (55, 15, 0.8))
        camera = Camera.looking_at_table(pitch, yaw, distance, size)
        frame, owner = _shoot(folder, f"{number:06}", camera, things, random)
        for index, thing in enumerate(things):
            item, mask = f"{number:06}-{thing.category}", f"masks/{number:06}-{thing.category}.png"
            Image.fromarray(owner == index).save(folder / mask)
            manifest.append({"item": item, "category": thing.category, "mask": mask} | frame)
            truth.append({"item": item} | camera.pose_of(thing))
    write_jsonl(folder / "frames.jsonl", manifest)
    write_jsonl(folder / "truth.jsonl", truth)
    return truth


def make_sequence(folder: Path, turns: int = 2, seed: int = 0, size: Size = (480, 640)) -> list[Row]:
    """A hand reaches for a thing, holds it still and carries it, `turns` times, seen by a swaying camera.

    Writes `frames.jsonl`, and a perfect detector's `detections.json`. Returns for each frame its `image`,
    what the hand is `doing`, and the pose of the thing in question.
    """
    random = np.random.default_rng(seed)
    names = ["hand", *TYPICAL_SIZES]
    frames, truth = [], []
    annotations: list[Row] = []
    for number, (doing, hand, things, held) in enumerate(_act(turns, random)):
        camera = Camera.looking_at_table(42 + np.sin(number / 7), 1.5 * np.sin(number / 9), 0.75, size)
        frame, owner = _shoot(folder, f"{number:06}", camera, [*things, *hand], random)
        frames.append(frame)
        truth.append({"image": frame["image"], "doing": doing} | camera.pose_of(things[held]))
        for index, name in enumerate([*(thing.category for thing in things), "hand"]):
            patch = Patch.of(owner.clip(max=len(things)) == index)
            if patch.area >= MIN_DETECTED_PIXELS:
                found = {"image_id": number, "category_id": names.index(name), "score": 0.9}
                box = [*patch.window[:2], *patch.window.size[::-1]]
                shape = {"bbox": box, "segmentation": encode_rle(patch, size)}
                annotations.append({"id": len(annotations) + 1} | found | shape)
    write_jsonl(folder / "frames.jsonl", frames)
    images = [
        {"id": number, "file_name": frame["image"], "height": size[0], "width": size[1]}
        for number, frame in enumerate(frames)
    ]
    categories = [{"id": number, "name": name} for number, name in enumerate(names)]
    (folder / "detections.json").write_bytes(
        orjson.dumps({"images": images, "categories": categories, "annotations": annotations})
    )
    return truth


def _set_table(random: Generator) -> list[Thing]:
    """Round things stand, and flat ones lie on their backs."""
    things = []
    categories, paints = (random.permutation(each) for each in (list(TYPICAL_SIZES), PAINTS))
    for category, paint, (x, z) in zip(categories.tolist(), paints, PLACES, strict=False):
        size, stands = typical_size(category) * random.uniform(0.85, 1.15), category in PROFILES
        turn = Rotation.from_euler("xy", (0 if stands else -90, random.uniform(-35, 35)), degrees=True)
        center = np.array([x, size[1 if stands else 2] / 2, z]) + random.normal(0, 0.008, 3) * (1 - UP)
        things.append(Thing(category, center, size, turn.as_matrix(), paint))
    return things


def _act(turns: int, random: Generator) -> Iterator[tuple[str, list[Thing], list[Thing], int]]:
    """For each frame: what the hand does, its parts, the things, and which of them it is about."""
    for _ in range(turns):
        things, held = _set_table(random), int(random.integers(len(PLACES)))
        thing = things[held]
        grip = thing.center + ((0.45 * thing.size[0] + 0.025, 0, 0.02) if thing.category in PROFILES else 0)
        if thing.category not in PROFILES:
            grip = grip + thing.rotation @ (0, -0.45 * thing.size[1], 0.015)
        step = np.array([random.uniform(0.004, 0.012) * (-1 if grip[0] > 0 else 1), 0.008, 0.003])
        for doing, count in TURN:
            for moment in range(1, count + 1):
                lift = step * moment * (doing == "carry")
                away = np.array([0.01, 0.004, 0.012]) * (count + 1 - moment) * (doing == "reach")
                things[held] = replace(thing, center=thing.center + lift)
                yield doing, _hand(grip + lift + away), list(things), held


def _hand(grip: Array) -> list[Thing]:
    """A fist, and a forearm that comes from the bottom right."""
    along = Rotation.from_euler("xy", (-105, 25), degrees=True).as_matrix()
    return [
        Thing("bottle", grip, np.array([0.06, 0.08, 0.05]), along, SKIN),
        Thing("cup", grip - 0.15 * along[:, 1], np.array([0.05, 0.24, 0.045]), along, SKIN),
    ]


def _shoot(
    folder: Path, name: str, camera: Camera, things: Sequence[Thing], random: Generator
) -> tuple[Row, Array]:
    """Write a frame's photo and depth. Returns its manifest columns, and which thing owns each pixel."""
    photo, depth, owner = _draw(camera, things)
    depth = depth + random.normal(0, 0.001, depth.shape) * depth**2
    for index in (index for index, thing in enumerate(things) if thing.glass):
        depth[(owner == index) & (random.random(depth.shape) < 0.9)] = 0
    pictures = {
        "image": (f"rgb/{name}.png", (photo + random.normal(0, 1.5, photo.shape)).clip(0, 255).astype("u1")),
        "depth": (f"depth/{name}.png", np.rint(1000 * depth).astype(np.uint16)),
    }
    for path, pixels in pictures.values():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / path, compress_level=1)
    sensor = {"depth_to_metres": 0.001, "K": camera.K.tolist(), "gravity": (camera.axes @ -UP).tolist()}
    return {key: path for key, (path, _) in pictures.items()} | sensor, owner


def _draw(camera: Camera, things: Sequence[Thing]) -> tuple[Array, Array, Array]:
    pixels = np.indices(camera.size).reshape(2, -1)[::-1].T
    rays = back_project(pixels, np.ones(len(pixels)), camera.K) @ camera.axes
    table = camera.eye[1] / (-rays[:, 1]).clip(1e-6)
    wall = (camera.eye[2] - WALL_Z) / (-rays[:, 2]).clip(1e-6)
    depth, owner = np.minimum(table, wall), np.full(len(rays), -1)
    colour = np.array([TABLE, WALL], np.float64)[(wall < table).astype(int)]
    origins = np.zeros((len(things) + 1, 3))
    for index, thing in enumerate(things):
        vertices, faces = unit_mesh(thing.category)
        placed = (vertices * thing.size) @ thing.rotation.T + thing.center
        own, face = (
            each.ravel()
            for each in render((placed - camera.eye) @ camera.axes.T, faces, camera.K, camera.size)
        )
        seen = np.flatnonzero((own > 0) & (own < depth))
        a, b, c = placed[faces].transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        light = 0.65 + 0.4 * normals @ LIGHT / np.linalg.norm(normals, axis=1).clip(1e-12)
        paint = light[face[seen], None] * thing.colour
        colour[seen] = 0.6 * colour[seen] + 0.4 * paint if thing.glass else paint
        depth[seen], owner[seen], origins[index] = own[seen], index, thing.center
    # The grain is fixed to each surface, so it moves with it and optical flow can follow it.
    x, y, z = np.rint((camera.eye + rays * depth[:, None] - origins[owner]) * 130).astype(int).T % len(GRAIN)
    photo = (colour * (1 + GRAIN[x, y, z])[:, None]).reshape(*camera.size, 3)
    return cv2.GaussianBlur(photo, (3, 3), 0.6), depth.reshape(camera.size), owner.reshape(camera.size)
