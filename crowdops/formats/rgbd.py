"""RGB-D manifests, and the frames that they name."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdops.errors import BadFileError, InputError, Problem, raise_if_any
from crowdops.formats.ids import fold, fold_name, id_text
from crowdops.formats.images import MAX_PIXELS, open_image, photo_size, read_mask
from crowdops.formats.jsonl import read_jsonl
from crowdops.formats.poses import numbers
from crowdops.formats.storage import Location, file_name, local_file, locate
from crowdops.pose.categories import category_name
from crowdops.pose.poses import Bools, Floats

# A depth camera's frame has its median between these, in metres. Outside them the unit is wrong.
NEAREST, FARTHEST = 0.05, 20.0


@dataclass(frozen=True)
class FrameEntry:
    """One checked manifest row. None of its files has been opened."""

    item: str
    category: str
    image: Location
    depth: Location
    mask: Location
    depth_to_metres: float
    K: Floats
    mesh: Location | None
    gravity: Floats | None
    """A unit vector that points down, in the camera's frame."""


@dataclass(frozen=True)
class Frame:
    """`depth` is z in metres, 0 where nothing was measured. It, the mask and the image have one size."""

    entry: FrameEntry
    depth: NDArray[np.float32]
    mask: Bools


def load_frame(row: Mapping[str, Any], folder: Path) -> Frame:
    """One manifest row, with paths relative to `folder`, as checked arrays. InputError gives the cause."""
    return open_frame(parse_entry(row, folder))


def read_manifest(path: Path) -> list[tuple[int, FrameEntry]]:
    """Each row with its line number. Every bad row is reported at once."""
    problems: list[Problem] = []
    entries: dict[str, tuple[int, FrameEntry]] = {}
    for line, row in read_jsonl(path, problems):
        try:
            entry = parse_entry(row, path.parent)
            first, _ = entries.setdefault(fold(entry.item), (line, entry))
            if first != line:
                raise InputError(f"item {entry.item!r} is already on line {first}")
        except InputError as error:
            problems.append(Problem(path, line, str(error)))
    raise_if_any(problems)
    return list(entries.values())


def parse_entry(row: Mapping[str, Any], folder: Path) -> FrameEntry:
    fields = {fold_name(key): value for key, value in row.items() if value not in (None, "")}

    def text(key: str) -> str:
        if not (found := id_text(fields.get(key))) or "\0" in found:
            raise InputError(f"{key} is missing, or is not text")
        return found

    def file(key: str) -> Location:
        return locate(text(key), folder)

    item, category = text("item"), category_name(text("category"))
    scale = float(numbers(fields.get("depthtometres", fields.get("depthtometers")), "depth_to_metres", ()))
    if scale <= 0:
        raise InputError("depth_to_metres must be above zero; it is 0.001 for depth in millimetres")
    intrinsics = numbers(fields.get("k"), "K", (3, 3), (9,))
    if intrinsics.diagonal().min() <= 0 or not np.allclose(intrinsics.flat[[3, 6, 7, 8]], (0, 0, 0, 1)):
        raise InputError("K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in pixels; is it transposed?")
    gravity = None
    if "gravity" in fields:
        gravity = numbers(fields["gravity"], "gravity", (3,))
        if not 1e-9 < (strength := np.linalg.norm(gravity)) < np.inf:
            raise InputError("gravity has no direction")
        gravity = gravity / strength
    mesh = file("mesh") if "mesh" in fields else None
    return FrameEntry(
        item, category, file("image"), file("depth"), file("mask"), scale, intrinsics, mesh, gravity
    )


def open_frame(entry: FrameEntry) -> Frame:
    """Holes in the depth are no fault, even over the whole object: glass and metal leave them."""
    with local_file(entry.depth) as file:
        depth = read_depth(file, entry.depth_to_metres)
    with local_file(entry.mask) as file:
        mask = read_mask(file)
    with local_file(entry.image) as file:
        height, width = photo_size(file)
    for path, (rows, columns) in ((entry.depth, depth.shape), (entry.mask, mask.shape)):
        if (rows, columns) != (height, width):
            photo = file_name(entry.image)
            raise _fault(path, f"is {columns}x{rows} pixels, but {photo} is {width}x{height}")
    if not mask.any():
        raise _fault(entry.mask, "is empty: no pixel marks the object")
    (fx, _, cx), (_, _, cy) = entry.K[:2]
    if not (0 < cx < width and 0 < cy < height and fx > width / 50):
        raise InputError(f"K does not fit an image of {width}x{height}; it must be in that image's pixels")
    return Frame(entry, depth, mask)


def read_depth(path: Path, to_metres: float) -> NDArray[np.float32]:
    """Metres, 0 where nothing was measured, from a 16-bit or float image or a NumPy `.npy` file."""
    stored = _read_npy(path) if path.suffix.lower() == ".npy" else _read_depth_image(path)
    with np.errstate(all="ignore"):
        depth = stored.astype(np.float32) * np.float32(to_metres)
        # Some sensors mark a hole with the largest 16-bit value.
        depth[~((depth > 0) & np.isfinite(depth)) | (stored == 65535)] = 0
    sample = depth[::4, ::4]
    if sample.any() and not NEAREST <= (median := np.median(sample[sample > 0])) <= FARTHEST:
        raise _fault(
            path,
            f"would have a median depth of {median:.3g} m with depth_to_metres = {to_metres:g}, so the unit "
            "is wrong; use 0.001 for millimetres and 1 for metres",
        )
    return depth


def _read_depth_image(path: Path) -> NDArray[Any]:
    with open_image(path) as image:
        if image.mode != "F" and not image.mode.startswith("I"):
            raise _fault(path, "is an 8-bit or colour picture; depth must be one 16-bit or float channel")
        return np.asarray(image)


def _read_npy(path: Path) -> NDArray[Any]:
    try:
        stored = np.lib.format.open_memmap(path, mode="r").squeeze()
    except (OSError, ValueError) as error:
        raise _fault(path, f"cannot be read: {getattr(error, 'strerror', None) or error}") from error
    if stored.ndim != 2 or stored.dtype.kind not in "uif" or stored.size > MAX_PIXELS:
        raise _fault(path, f"must hold one number a pixel, for at most {MAX_PIXELS // 10**6} million pixels")
    return np.array(stored)


def _fault(path: Location, cause: str) -> BadFileError:
    return BadFileError(Problem(path, None, cause))
