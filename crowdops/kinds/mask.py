"""`mask`: outline the marked object, and whatever hides part of it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from crowdops.errors import InputError
from crowdops.formats.ids import id_text
from crowdops.formats.images import photo_size
from crowdops.formats.mask_answers import Region, parse_polygons
from crowdops.formats.masks import decode_rle
from crowdops.formats.storage import local_file, locate
from crowdops.kinds.base import Data
from crowdops.kinds.media import browser_photo, checked_photo_size
from crowdops.kinds.tool import Answer, AnswerError, Shown, ToolKind
from crowdops.mask.patch import Array, Patch, Size, Window, union

MAX_POINTS = 5000
TRACING_ERROR = 0.8
"""Pixels by which a label's outline may stray when it is turned into points for a lead to move."""


class MaskKind(ToolKind):
    required = ("image",)
    optional = ("box", "category", "start", "scenes")
    path_columns = ("image", "scenes")
    json_columns = ("box", "start")

    def checked(self, data: Data, folder: Path) -> Data:
        size = checked_photo_size(locate(data["image"], folder))
        if "box" in data:
            check_box(data["box"], size)
        if "start" in data:
            data["start"] = _as_lists(_polygons(data["start"], "`start`"))
        return data

    def load(self, data: Data, folder: Path) -> Shown:
        photo = browser_photo(locate(data["image"], folder))
        view = {"width": photo.width, "height": photo.height, "category": id_text(data.get("category"))}
        return Shown(view | {"box": data.get("box"), "start": data.get("start", [])}, {"photo": photo.media})

    def parse(self, data: Data, answer: Answer, folder: Path, checks: bool) -> dict[str, Any]:
        try:
            polygons = _polygons(answer.get("polygons"), "The outline")
            occluders = _polygons(answer.get("occluders", []), "The occluders")
        except InputError as error:
            raise AnswerError(f"{error}.") from error
        if checks:
            with local_file(locate(data["image"], folder)) as photo:
                drawn = Region("", polygons, occluders).patch(photo_size(photo))
            if not drawn.area:
                raise AnswerError(
                    "The occluders hide the whole outline. Mark only what is in front of the object."
                    if polygons and occluders
                    else "Outline the object first, with at least three points."
                )
            if "box" in data and not drawn.on(Window.around(np.reshape(data["box"], (2, 2)))).any():
                raise AnswerError("Your outline is not in the marked box. Outline the object in the box.")
        return {"polygons": _as_lists(polygons), "occluders": _as_lists(occluders)}

    def as_answer(self, label: Mapping[str, Any]) -> Answer:
        return traced(union(decode_rle(mask["rle"]) for mask in label["masks"]))


def check_box(box: Any, size: Size) -> None:
    if not (isinstance(box, list) and len(box) == 4 and all(type(edge) in (int, float) for edge in box)):
        raise ValueError("`box` must be four numbers: [left, top, right, bottom]")
    (left, top, right, bottom), (height, width) = box, size
    if not (left < right and top < bottom):
        raise ValueError("`box` must be [left, top, right, bottom]; is it [x, y, width, height]?")
    if right <= 0 or bottom <= 0 or left >= width or top >= height or max(map(abs, box)) > 2 * max(size):
        raise ValueError(f"`box` lies outside the photo, which has {width} x {height} pixels")
    if right <= 1 and bottom <= 1:
        raise ValueError("`box` must be in pixels, not in shares of the photo")


def _polygons(value: Any, name: str) -> tuple[Array, ...]:
    polygons = parse_polygons(value, name)
    if sum(map(len, polygons)) > MAX_POINTS:
        raise InputError(f"{name} has more than the limit of {MAX_POINTS:,} points")
    return polygons


def _as_lists(polygons: Iterable[Array]) -> list[Any]:
    return [points.round(2).tolist() for points in polygons]


def traced(patch: Patch) -> Answer:
    """A hole becomes an occluder, which is wound around any island in it so that the island stays."""
    parts: tuple[list[Array], list[Array]] = ([], [])
    if patch.area:
        # Contours run through pixel centres. At four times the size they lie close to the pixels' edges.
        fine = patch.pixels.astype(np.uint8).repeat(4, axis=0).repeat(4, axis=1)
        contours, tree = cv2.findContours(fine, cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE)
        rings = [cv2.approxPolyDP(contour, 4 * TRACING_ERROR, True)[:, 0] for contour in contours]
        for index, ring in enumerate(rings):
            is_hole = cv2.contourArea(contours[index], oriented=True) > 0
            for island in np.flatnonzero(tree[0, :, 3] == index) if is_hole else ():
                ring = np.concatenate([ring, ring[:1], rings[island], rings[island][:1]])
            if len(ring) >= 3:
                parts[int(is_hole)].append((ring + 0.5) / 4 + patch.window[:2])
    return {"polygons": _as_lists(parts[0]), "occluders": _as_lists(parts[1])}
