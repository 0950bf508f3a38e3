"""Mask answers from MTurk's crowd-polygon, crowd-semantic-segmentation and crowd-instance-segmentation."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import cv2
from PIL import ImageColor

from crowdops.errors import InputError
from crowdops.formats.images import read_rgba
from crowdops.formats.mask_answers import (
    MAX_REGIONS,
    MaskAnswer,
    Region,
    find_photo,
    parse_polygons,
    png_bytes,
)
from crowdops.formats.masks import encode_rle
from crowdops.mask.patch import Patch, Size

PHOTO_NAME = re.compile(r"\.(png|jpe?g|webp|bmp|gif|tiff?|avif)($|[?#])", re.IGNORECASE)
PHOTO_COLUMN = re.compile(r"image|img|photo", re.IGNORECASE)


def from_mturk(
    item: str, worker: str, answer: Mapping[str, Any], inputs: Mapping[str, Any], images: Path | None = None
) -> MaskAnswer | None:
    """The mask answer in an imported assignment, or None if it came from another kind of widget.

    `answer` is nested by the dotted column names. The photo is the file in `images` that has the name
    of the picture among `inputs`. Without `images` there is none, and outlines are fused by vote alone.
    """
    widget = _find_widget(answer)
    if widget is None:
        return None
    try:
        size = _stated_size(widget)
        if "labeledImage" in widget:
            regions, painted_size = _painted(widget)
            size = painted_size or size
        else:
            regions = [_polygon(each) for each in _within_limit(widget["polygons"] or [])]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"the answer is not as MTurk's widgets write it: {cause}") from error
    photo = find_photo(_photo_address(inputs), images, images) if images else None
    return MaskAnswer(item, worker, photo, tuple(regions), size)


def _find_widget(value: Any, depth: int = 4) -> Mapping[str, Any] | None:
    """The widget's name is the requester's choice, and `taskAnswers` wraps it in a list."""
    if isinstance(value, Mapping):
        if "labeledImage" in value or ("polygons" in value and "inputImageProperties" in value):
            return value
        value = list(value.values())
    if depth and isinstance(value, list):
        return next(filter(None, (_find_widget(each, depth - 1) for each in value)), None)
    return None


def _stated_size(widget: Mapping[str, Any]) -> Size | None:
    stated = widget.get("inputImageProperties") or {}
    height, width = (int(float(stated.get(side) or 0)) for side in ("height", "width"))
    return (height, width) if height > 0 and width > 0 else None


def _within_limit(regions: Iterable[Any]) -> list[Any]:
    if len(listed := list(regions)) > MAX_REGIONS:
        raise InputError(f"the answer has more than the limit of {MAX_REGIONS:,} instances")
    return listed


def _polygon(drawn: Mapping[str, Any]) -> Region:
    points = [[vertex["x"], vertex["y"]] for vertex in drawn["vertices"]]
    return Region(str(drawn.get("label") or ""), parse_polygons([points], "polygons"), is_instance=True)


def _painted(widget: Mapping[str, Any]) -> tuple[list[Region], Size | None]:
    if not (text := (widget["labeledImage"] or {}).get("pngImageData")):
        return [], None
    picture = read_rgba(png_bytes(text))
    size = (picture.shape[0], picture.shape[1])
    instances = widget.get("instances") or []
    classes = [
        {"label": label, **(each or {})} for label, each in (widget.get("labelMappings") or {}).items()
    ]
    regions = []
    for each in _within_limit(instances or classes):
        if each.get("color"):  # a column that only other rows use is empty here
            colour = ImageColor.getrgb(each["color"])[:3]
            patch = Patch.of(cv2.inRange(picture, (*colour, 128), (*colour, 255)))
            regions.append(
                Region(str(each["label"]), rle=encode_rle(patch, size), is_instance=bool(instances))
            )
    return regions, size


def _photo_address(inputs: Mapping[str, Any]) -> str:
    ranked = sorted(
        (not PHOTO_NAME.search(value), not PHOTO_COLUMN.search(name), position, value)
        for position, (name, value) in enumerate(inputs.items())
        if isinstance(value, str) and (PHOTO_NAME.search(value) or PHOTO_COLUMN.search(name))
    )
    if not ranked:
        raise InputError("no input column names a photo")
    return ranked[0][-1]
