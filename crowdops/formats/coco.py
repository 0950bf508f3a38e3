"""Finished masks, and COCO files of them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import orjson
from pycocotools import mask as coco_mask

from crowdops.errors import BadFileError, InputError, Problem
from crowdops.formats.files import read_text, replacing
from crowdops.formats.ids import id_text
from crowdops.formats.mask_answers import parse_polygons
from crowdops.formats.masks import Rle, checked_rle, decode_rle, encode_rle
from crowdops.mask.patch import Patch, fill_polygons

UNNAMED_CLASS = "object"
UNCERTAIN_BELOW = 0.85


@dataclass(frozen=True)
class ItemMask:
    """One object's mask. An item has several if its answers hold several classes or instances.

    The mask is empty where the answer is "nothing here".
    """

    item: str
    image: str
    label: str
    rle: Rle
    confidence: float  # the IoU that it is expected to have with the truth
    source: Literal["automatic", "people"]
    outlines: int = 0  # the answers behind it
    evidence: str = ""
    agreed: bool = False  # several workers drew much the same

    @property
    def uncertain(self) -> bool:
        """Whether another outline is worth buying. A small object stays imprecise however many agree."""
        return self.confidence < UNCERTAIN_BELOW and not self.agreed

    @property
    def patch(self) -> Patch:
        return decode_rle(self.rle)


def write_coco(path: Path, masks: Iterable[ItemMask], reliability: Mapping[str, float] | None = None) -> int:
    """Stream masks to a file, and return their number."""
    images: dict[tuple[str, int, int], int] = {}
    categories: dict[str, int] = {}
    count = 0
    with replacing(path) as draft, draft.open("wb") as stream:
        stream.write(b'{"info":{"description":"Masks made by crowdops"},"licenses":[],"annotations":[')
        for count, mask in enumerate(masks, 1):
            height, width = mask.rle["size"]
            annotation = {
                "id": count,
                "image_id": images.setdefault((mask.image or mask.item, height, width), len(images) + 1),
                "category_id": categories.setdefault(mask.label or UNNAMED_CLASS, len(categories) + 1),
                "item": mask.item,
                "segmentation": mask.rle,
                "area": int(coco_mask.area(mask.rle)),
                "bbox": coco_mask.toBbox(mask.rle).tolist(),
                "iscrowd": 0,
                "confidence": mask.confidence,
                "source": mask.source,
                "outlines": mask.outlines,
                "evidence": mask.evidence,
                "agreed": mask.agreed,
            }
            stream.write((b"\n" if count == 1 else b",\n") + orjson.dumps(annotation))
        rest = {
            "images": [
                {"id": number, "file_name": name, "height": height, "width": width}
                for (name, height, width), number in images.items()
            ],
            "categories": [{"id": number, "name": name} for name, number in categories.items()],
            "workers": [
                {"worker": name, "reliability": value} for name, value in (reliability or {}).items()
            ],
        }
        stream.write(b"\n]," + orjson.dumps(rest)[1:] + b"\n")
    return count


def read_coco(path: Path) -> Iterator[ItemMask]:
    """The masks of a COCO file whose annotations carry `item`."""
    place = "the file"
    try:
        document = orjson.loads(read_text(path))
        images = {image["id"]: image for image in document["images"]}
        labels = {category["id"]: category["name"] for category in document.get("categories", [])}
        for number, each in enumerate(document["annotations"], 1):
            place = f"annotation {number}"
            image = images[each["image_id"]]
            yield ItemMask(
                id_text(each["item"]),
                str(image["file_name"]),
                str(labels.get(each.get("category_id"), "")),
                _segmentation(each["segmentation"], image),
                float(each.get("confidence", 1)),
                "automatic" if each.get("source") == "automatic" else "people",
                int(each.get("outlines", 0)),
                str(each.get("evidence", "")),
                each.get("agreed") is True,
            )
    except BadFileError:
        raise
    except (AttributeError, InputError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise BadFileError(
            Problem(path, None, f"is not COCO with an item for each mask; in {place}, {cause}")
        ) from error


def _segmentation(value: Any, image: Mapping[str, Any]) -> Rle:
    if isinstance(value, dict):
        return checked_rle(value)
    size = int(image["height"]), int(image["width"])
    return encode_rle(fill_polygons(parse_polygons(value, "segmentation"), size), size)
