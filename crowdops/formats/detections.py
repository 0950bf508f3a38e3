"""A detector's COCO output: a whole data set, or the bare list of results."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from crowdops.errors import BadFileError, InputError, Problem, raise_if_any
from crowdops.formats.ids import id_text
from crowdops.formats.jsonl import read_json
from crowdops.formats.mask_answers import parse_polygons
from crowdops.formats.masks import checked_rle, decode_rle
from crowdops.mask.patch import Patch, Size, fill_polygon, fill_polygons

Rectangle = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""


@dataclass(frozen=True)
class Detection:
    category: str
    score: float
    box: Rectangle
    segmentation: Any = None
    """As the file has it: RLE, polygons or nothing. `patch` checks it."""

    def patch(self, size: Size) -> Patch:
        """Its mask, or else its box."""
        if isinstance(self.segmentation, dict):
            rle = checked_rle(self.segmentation)
            if tuple(rle["size"]) != size:
                raise InputError(
                    f"the mask of the {self.category} is {rle['size'][1]}x{rle['size'][0]} pixels, "
                    f"but the photo is {size[1]}x{size[0]}"
                )
            return decode_rle(rle)
        if self.segmentation:
            return fill_polygons(parse_polygons(self.segmentation, "segmentation"), size)
        left, top, right, bottom = self.box
        return fill_polygon(np.array([(left, top), (right, top), (right, bottom), (left, bottom)]), size)


@dataclass
class Picture:
    name: str
    """Its `file_name`; in a bare list of results, its `image_id`."""
    size: Size | None = None
    video: str = ""
    detections: list[Detection] = field(default_factory=list)


def check_size(photo: Size, expected: Size | None) -> None:
    """Boxes that were found in a resized or turned copy of a photo do not fit it."""
    if expected and expected != photo:
        raise InputError(
            f"the photo is {photo[1]}x{photo[0]} pixels, but its boxes are for {expected[1]}x{expected[0]}"
        )


def read_detections(path: Path, dataset: Path | None = None) -> list[Picture]:
    """`dataset` is a COCO file with the `categories`, and any `images`, that a list of results refers to."""
    document = read_json(path)
    results = document.get("annotations") if isinstance(document, dict) else document
    if not isinstance(results, list):
        raise BadFileError(Problem(path, None, "is not COCO: it has no list of `annotations`"))
    index = read_json(dataset) if dataset else document if isinstance(document, dict) else {}
    pictures, categories = _read_index(index, dataset or path)
    listed, problems = bool(pictures), list[Problem]()
    for number, result in enumerate(results, 1):
        try:
            if not isinstance(result, dict) or not (key := _key(result.get("image_id"))):
                raise InputError("has no image_id")
            if listed and key not in pictures:
                raise InputError(f"has the image_id {key}, which is not among the `images`")
            picture = pictures.setdefault(key, Picture(id_text(result.get("file_name")) or key))
            if result.get("iscrowd") not in (1, "1"):
                picture.detections.append(_detection(result, _category(result, categories, path)))
        except BadFileError:
            raise
        except InputError as error:
            problems.append(Problem(path, None, f"annotation {number} {error}"))
    raise_if_any(problems)
    return list(pictures.values())


def _read_index(index: Any, path: Path) -> tuple[dict[str, Picture], dict[str, str]]:
    pictures = {}
    try:
        for image in index.get("images", []):
            height, width = (int(float(image.get(side) or 0)) for side in ("height", "width"))
            if (key := _key(image["id"])) in pictures:
                raise ValueError(f"two have the id {key}")
            pictures[key] = Picture(
                _name(image, "file_name").replace("\\", "/"),
                (height, width) if height and width else None,
                _key(image.get("video_id")),
            )
        return pictures, {_key(each["id"]): _name(each, "name") for each in index.get("categories", [])}
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise BadFileError(
            Problem(path, None, f"its `images` or `categories` are not COCO's: {cause}")
        ) from error


def _key(value: Any) -> str:
    """A detector that writes straight from its tensors gives the id 3 as 3.0."""
    return id_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _name(entry: dict[str, Any], key: str) -> str:
    if not (name := id_text(entry[key])) or "\0" in name:
        raise ValueError(f"the {key} of id {entry['id']} is blank, or is not text")
    return name


def _category(result: dict[str, Any], categories: dict[str, str], path: Path) -> str:
    key = _key(result.get("category_id"))
    if name := categories.get(key) or id_text(result.get("category_name", result.get("category"))):
        return name
    if not categories:
        cause = "names no categories; give --dataset, the COCO file that lists them"
        raise BadFileError(Problem(path, None, cause))
    raise InputError(f"has the category_id {key or None}, which is not among the `categories`")


def _detection(result: dict[str, Any], category: str) -> Detection:
    box, segmentation = result.get("bbox"), result.get("segmentation") or None
    if not box and isinstance(segmentation, dict):
        box = coco_mask.toBbox(checked_rle(segmentation)).tolist()
    elif not box and segmentation and (polygons := parse_polygons(segmentation, "segmentation")):
        points = np.concatenate(polygons)
        box = [*points.min(axis=0), *np.ptp(points, axis=0)]
    try:
        left, top, width, height = map(float, box if isinstance(box, list) else ())
        score = 1.0 if result.get("score") is None else float(result["score"])
        if min(width, height) < 0 or not math.isfinite(left + top + width + height + score):
            raise ValueError
    except (TypeError, ValueError):
        raise InputError("needs a bbox of [x, y, width, height], and its score must be a number") from None
    return Detection(category, score, (left, top, left + width, top + height), segmentation)
