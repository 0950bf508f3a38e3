"""Mask answers: checking one, and reading a file of them."""

import base64
import binascii
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from crowdops.errors import InputError, Problem, raise_if_any
from crowdops.formats.ids import fold_name, id_text
from crowdops.formats.images import read_mask
from crowdops.formats.jsonl import read_jsonl
from crowdops.formats.masks import Rle, checked_rle, decode_rle, encode_rle
from crowdops.mask.outlines import Outline
from crowdops.mask.patch import Array, Patch, Size, fill_polygons, union

MAX_VERTICES = 100_000
MAX_COORDINATE = 100_000
MAX_OUTLINE_PIXELS = 5_000_000
MAX_REGIONS = 1_000
PNG_IN_BASE64 = "iVBORw0KGg"


@dataclass(frozen=True, eq=False)
class Region:
    """One class, or one instance of a class, as drawn."""

    label: str = ""
    polygons: tuple[Array, ...] = ()
    occluders: tuple[Array, ...] = ()
    rle: Rle | None = None
    is_instance: bool = False

    def patch(self, size: Size) -> Patch:
        drawn = decode_rle(self.rle) if self.rle else fill_polygons(self.polygons, size)
        return drawn.without(fill_polygons(self.occluders, size)) if self.occluders else drawn


@dataclass(frozen=True, eq=False)
class MaskAnswer:
    """One worker's answer on one item. With no regions it says that nothing is there."""

    item: str
    worker: str
    image: Path | None
    regions: tuple[Region, ...]
    size: Size | None = None  # of the picture that was drawn on, where the answer tells

    def outlines(self, size: Size) -> list[Outline]:
        if self.size not in (None, size):
            assert self.size
            raise InputError(
                f"the answer of worker {self.worker} on item {self.item} was drawn on a picture of "
                f"{self.size[1]} x {self.size[0]} pixels, but the photo has {size[1]} x {size[0]}"
            )
        return [
            Outline(self.worker, region.patch(size), region.polygons, region.label, region.is_instance)
            for region in self.regions or (Region(),)
        ]

    def patch(self, size: Size) -> Patch:
        """Everything drawn, whatever its class."""
        return union(outline.patch for outline in self.outlines(size))


def parse_mask_answer(
    row: Mapping[str, Any], folder: Path | None = None, images: Path | None = None
) -> MaskAnswer:
    """Check one answer, or raise InputError with the cause.

    Paths are relative to `folder`. Without one, as for an answer that a worker sent, no file is ever
    opened and `png` must hold base64. `images` is the folder in which to look for the photo by its name.
    """
    fields = _folded(row)
    regions = parse_regions(fields, folder)
    sizes = {(region.rle["size"][0], region.rle["size"][1]) for region in regions if region.rle}
    if len(sizes) > 1:
        raise InputError("its masks differ in size")
    item, worker = id_text(fields.get("item")), id_text(fields.get("worker", fields.get("workerid")))
    if not item:
        raise InputError("item is missing; it must be text or a whole number")
    image = fields.get("image") or ""
    if not isinstance(image, str) or "\0" in image:
        raise InputError("image must be the path of the photo")
    return MaskAnswer(item, worker, find_photo(image, folder, images), regions, next(iter(sizes), None))


def parse_regions(row: Mapping[str, Any], folder: Path | None = None) -> tuple[Region, ...]:
    """Check what was drawn: `polygons`, `rle` or `png`, or a list of such under `instances`."""
    fields = _folded(row)
    if (instances := fields.get("instances")) is None:
        return (_region(fields, folder, is_instance=False),)
    if not isinstance(instances, list) or not all(isinstance(each, dict) for each in instances):
        raise InputError('instances must be a list such as [{"label": "car", "polygons": [...]}]')
    if len(instances) > MAX_REGIONS:
        raise InputError(f"has more than the limit of {MAX_REGIONS:,} instances")
    return tuple(_region(_folded(each), folder, is_instance=True) for each in instances)


def find_photo(image: str, folder: Path | None, images: Path | None) -> Path | None:
    """A URL is never fetched: only a file of the same name in `images` can stand in for it."""
    image = image.strip().replace("\\", "/")
    if "://" in image:
        try:
            name = PurePosixPath(unquote(urlsplit(image).path)).name
        except ValueError as error:
            raise InputError(f"the photo's address is not a URL: {error}") from error
        return images / name if images and name else None
    if not image:
        return None
    path = (folder or Path()) / image
    return images / path.name if images and not path.exists() else path


def read_mask_answers(path: Path, images: Path | None = None, need_worker: bool = True) -> list[MaskAnswer]:
    problems: list[Problem] = []
    answers = []
    for line, row in read_jsonl(path, problems):
        try:
            answers.append(answer := parse_mask_answer(row, path.parent, images))
            if need_worker and not answer.worker:
                raise InputError("worker is missing; it must be text or a whole number")
        except InputError as error:
            problems.append(Problem(path, line, str(error)))
    if not answers and not problems:
        problems.append(Problem(path, None, "holds no masks"))
    raise_if_any(problems)
    return answers


def _folded(row: Mapping[str, Any]) -> dict[str, Any]:
    return {fold_name(str(name)): value for name, value in row.items() if value is not None}


def _region(fields: Mapping[str, Any], folder: Path | None, is_instance: bool) -> Region:
    given = [name for name in ("polygons", "rle", "png") if name in fields]
    if not given:
        raise InputError('has no polygons, rle or png; for "nothing here" write "polygons": []')
    if len(drawn := [name for name in given if fields[name]]) > 1:
        raise InputError(f"has both {drawn[0]} and {drawn[1]}; keep one")
    rle = None
    if (drawn or given)[0] == "rle":
        rle = checked_rle(fields["rle"])
    elif (drawn or given)[0] == "png":
        pixels = read_mask(_png_source(fields["png"], folder))
        rle = encode_rle(Patch.of(pixels), (pixels.shape[0], pixels.shape[1]))
    polygons, occluders = (parse_polygons(fields.get(name, []), name) for name in ("polygons", "occluders"))
    return Region(id_text(fields.get("label", fields.get("category"))), polygons, occluders, rle, is_instance)


def _png_source(value: Any, folder: Path | None) -> Path | bytes:
    if isinstance(value, str) and value.startswith(("data:", PNG_IN_BASE64)):
        return png_bytes(value)
    if isinstance(value, str) and value and folder:
        return folder / value.strip().replace("\\", "/")
    raise InputError("png must be a PNG in base64" + (", or the path of one" if folder else ""))


def png_bytes(text: str) -> bytes:
    try:
        return base64.b64decode(text.rpartition(",")[2])
    except (binascii.Error, ValueError) as error:
        raise InputError("the PNG's base64 is damaged or cut short") from error


def parse_polygons(value: Any, name: str) -> tuple[Array, ...]:
    """Each is [[x, y], ...] or COCO's [x, y, x, y, ...]. Fewer than three points enclose nothing."""
    expected = f"{name} must be a list of polygons, each a list of [x, y] points"
    if not isinstance(value, list | tuple) or not all(isinstance(each, list | tuple) for each in value):
        raise InputError(expected)
    if sum(map(len, value)) > MAX_VERTICES:
        raise InputError(f"{name} has more than the limit of {MAX_VERTICES:,} points")
    polygons, length = [], 0.0
    for number, points in enumerate(value, 1):
        try:
            vertices = np.array(points, float)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{expected}; number {number} holds something else") from error
        if vertices.ndim == 1 and len(vertices) % 2 == 0 and len(vertices) != 2:
            vertices = vertices.reshape(-1, 2)
        if vertices.shape[1:] != (2,):
            raise InputError(f"{expected}, as in [[[0, 0], [9, 0], [9, 9]]]")
        if not (np.abs(vertices) <= MAX_COORDINATE).all():
            raise InputError(f"{name} has a coordinate that is missing or beyond {MAX_COORDINATE:,} pixels")
        if len(vertices) >= 3:
            polygons.append(vertices)
            length += np.abs(vertices - np.roll(vertices, 1, axis=0)).sum()
    if length > MAX_OUTLINE_PIXELS:
        raise InputError(f"{name} is longer than the limit of {MAX_OUTLINE_PIXELS:,} pixels")
    return tuple(polygons)
