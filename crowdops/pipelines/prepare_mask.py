"""A mask item's own columns: its box checked, and any outline to start from."""

from pathlib import Path

from crowdops.errors import InputError
from crowdops.formats.detections import Detection, check_size
from crowdops.formats.ids import id_text
from crowdops.formats.images import read_mask
from crowdops.formats.kitti import FrameFiles
from crowdops.formats.poses import numbers
from crowdops.formats.storage import local_file, locate
from crowdops.formats.table import Record
from crowdops.kinds.mask import traced
from crowdops.kinds.media import checked_photo_size
from crowdops.mask.patch import Patch, Size
from crowdops.pipelines.mask_jobs import Job

MIN_BOX_PIXELS = 3
MIN_SHARE_IN_PHOTO = 0.5


def mask_columns(row: Record, start: bool) -> Record:
    """With `start`, the row's `segmentation` or `mask` becomes the outline that workers begin with."""
    if "image" not in row:
        raise InputError("image is missing; it must be the path of the photo")
    size = checked_photo_size(locate(row["image"], Path()))
    if "boxes_for" in row:
        check_size(size, (row["boxes_for"]["height"], row["boxes_for"]["width"]))
    patch = _patch(row, size) if start or "box" not in row else None
    columns: Record = {"category": id_text(row.get("category"))}
    if box := row.get("box", patch and list(patch.window)):
        columns["box"] = _box(box, size)
    if start and patch and (polygons := traced(patch)["polygons"]):
        columns["start"] = polygons
    return columns


def scene_job(row: Record) -> Job | None:
    """The frame whose 3D evidence will clean this item's outlines."""
    if not (row.get("scenes") and str(row.get("object", "")).count("/") == 2):
        return None
    root, (scene, frame, _) = Path(row["scenes"]), row["object"].split("/")
    files = FrameFiles(scene, root if (root / "label_2").is_dir() else root / scene, frame)
    return Job(files.name, files.left, files)


def _patch(row: Record, size: Size) -> Patch | None:
    if "segmentation" in row:
        return Detection(id_text(row.get("category")), 1, (0, 0, 0, 0), row["segmentation"]).patch(size)
    if "mask" not in row:
        return None
    with local_file(locate(row["mask"], Path())) as path:
        pixels = read_mask(path)
    if pixels.shape != size:
        raise InputError(
            f"{row['mask']} is {pixels.shape[1]}x{len(pixels)} pixels, but the photo is {size[1]}x{size[0]}"
        )
    if not pixels.any():
        raise InputError(f"{row['mask']} is empty: no pixel marks the object")
    return Patch.of(pixels)


def _box(given: object, size: Size) -> list[float]:
    edges = numbers(given, "box", (4,))
    inside = edges.clip(0, size[::-1] * 2)
    whole, shown = edges[2:] - edges[:2], inside[2:] - inside[:2]
    if whole.min() < 0:
        raise InputError("box must be [left, top, right, bottom]; is it [x, y, width, height]?")
    if shown.prod() < MIN_SHARE_IN_PHOTO * whole.prod():
        raise InputError(f"most of the box lies outside the photo, which is {size[1]}x{size[0]} pixels")
    if shown.min() < MIN_BOX_PIXELS:
        raise InputError(f"the box is {shown[0]:.3g}x{shown[1]:.3g} pixels, too small to outline anything in")
    box: list[float] = inside.round(2).tolist()
    return box
