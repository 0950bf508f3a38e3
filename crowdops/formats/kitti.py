"""Scenes in the KITTI object layout: finding frames, and reading labels, calibration and scans."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crowdops.errors import BadFileError, Problem, raise_if_any
from crowdops.formats.files import read_text
from crowdops.formats.ids import fold_name
from crowdops.mask.geometry import Box, Calibration
from crowdops.mask.patch import Array

MAX_OBJECTS = 2_000
MAX_SCAN_BYTES = 2**30
MAX_METRES = 10_000
PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".PNG", ".JPG")
OCCLUSION = {0.0: "fully visible", 1.0: "partly hidden", 2.0: "largely hidden"}
# The object benchmark's names, and the tracking benchmark's.
MATRIX_NAMES = {"p2": "P2", "p3": "P3", "r0rect": "R0_rect", "rrect": "R0_rect"} | dict.fromkeys(
    ("trvelotocam", "trvelocam"), "Tr_velo_to_cam"
)


@dataclass(frozen=True, slots=True)
class FrameFiles:
    scene: str
    folder: Path
    frame: str

    @property
    def name(self) -> str:
        return f"{self.scene}/{self.frame}"

    @property
    def labels(self) -> Path:
        return self.folder / "label_2" / f"{self.frame}.txt"

    @property
    def calibration(self) -> Path:
        return self.folder / "calib" / f"{self.frame}.txt"

    @property
    def scan(self) -> Path:
        return self.folder / "velodyne" / f"{self.frame}.bin"

    @property
    def instances(self) -> Path:
        return self.folder / "instance_2" / f"{self.frame}.png"

    @property
    def left(self) -> Path:
        return self._photo("image_2")

    @property
    def right(self) -> Path:
        return self._photo("image_3")

    def _photo(self, camera: str) -> Path:
        paths = (self.folder / camera / f"{self.frame}{suffix}" for suffix in PHOTO_SUFFIXES)
        return next(filter(Path.exists, paths), self.folder / camera / f"{self.frame}.png")


def find_frames(folder: Path) -> list[FrameFiles]:
    """Every labelled frame of a scene, or of a folder of scenes."""
    if not folder.is_dir():
        raise BadFileError(Problem(folder, None, "is not a folder"))
    root = folder.resolve()
    scenes = [root] if (root / "label_2").is_dir() else sorted(root.iterdir())
    frames = [
        FrameFiles(scene.name, scene, labels.stem)
        for scene in scenes
        for labels in sorted((scene / "label_2").glob("[!.]*.txt"))
    ]
    if not frames:
        raise BadFileError(Problem(folder, None, "has no label_2/*.txt, nor has any folder in it"))
    return frames


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if (cells := line.replace(":", " ").split()) and not cells[0].startswith("#"):
            yield number, cells


def _numbers(cells: list[str]) -> list[float]:
    """Raises ValueError with the cause."""
    numbers = []
    for cell in cells:
        try:
            numbers.append(float(cell))
        except ValueError:
            raise ValueError(f"{cell[:30]!r} is not a number") from None
        if not math.isfinite(numbers[-1]):
            raise ValueError(f"{cell[:30]!r} is not a finite number")
    return numbers


def read_boxes(path: Path) -> dict[int, Box]:
    """The objects by their line in the file, counted from 1. DontCare lines count, but hold no object."""
    boxes, problems = {}, []
    for line, cells in _rows(path):
        try:
            if cells[0].casefold() != "dontcare":
                boxes[line] = _box(cells)
        except ValueError as error:
            problems.append(Problem(path, line, str(error)))
        if len(boxes) > MAX_OBJECTS:
            raise BadFileError(Problem(path, None, f"has more than the limit of {MAX_OBJECTS:,} objects"))
    raise_if_any(problems)
    return boxes


def _box(cells: list[str]) -> Box:
    if len(cells) not in (15, 16):
        raise ValueError(f"has {len(cells)} values, where a KITTI label has 15, separated by spaces")
    _, hidden, _, left, top, right, bottom, height, width, length, x, y, z, yaw = _numbers(cells[1:15])
    if min(height, width, length) < 0.001:
        raise ValueError("the box's height, width and length must be positive")
    if max(map(abs, (height, width, length, x, y, z))) > MAX_METRES:
        raise ValueError(f"the box is larger or farther than the limit of {MAX_METRES:,} m")
    size, foot = np.array([length, height, width]), np.array([x, y, z])
    return Box(cells[0].capitalize(), size, foot, yaw, (left, top, right, bottom), OCCLUSION.get(hidden, ""))


def read_calibration(path: Path, lidar: bool = False, stereo: bool = False) -> Calibration:
    needed = (
        {"P2": 12} | ({"P3": 12} if stereo else {}) | ({"R0_rect": 9, "Tr_velo_to_cam": 12} if lidar else {})
    )
    matrices, problems = {}, []
    for line, cells in _rows(path):
        if (name := MATRIX_NAMES.get(fold_name(cells[0]), "")) in needed:
            try:
                if len(cells) - 1 != needed[name]:
                    raise ValueError(f"{name} has {len(cells) - 1} numbers, and needs {needed[name]}")
                matrices[name] = np.array(_numbers(cells[1:])).reshape(3, -1)
                if np.linalg.matrix_rank(matrices[name][:, :3]) < 3:
                    raise ValueError(f"{name} is singular")
            except ValueError as error:
                problems.append(Problem(path, line, str(error)))
    raise_if_any(
        problems or (Problem(path, None, f"has no {name}") for name in needed if name not in matrices)
    )
    if stereo and matrices["P2"][0, 3] <= matrices["P3"][0, 3]:
        raise BadFileError(Problem(path, None, "P3 must be a camera to the right of P2"))
    scanner = matrices["R0_rect"] @ matrices["Tr_velo_to_cam"] if lidar else None
    return Calibration(matrices["P2"], matrices.get("P3"), scanner)


def read_scan(path: Path) -> Array:
    """N x 4: x, y, z and reflectance."""
    try:
        size = path.stat().st_size
        if size > MAX_SCAN_BYTES:
            raise BadFileError(Problem(path, None, "is larger than the limit of 1 GiB for a scan"))
        if not size or size % 16:
            cause = f"has {size} bytes, where a scan has 16 for each point; it may be cut short"
            raise BadFileError(Problem(path, None, cause))
        return np.fromfile(path, "<f4").reshape(-1, 4)
    except OSError as error:
        raise BadFileError(Problem(path, None, f"cannot be read: {error.strerror}")) from error
