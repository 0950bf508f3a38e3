"""`choose`: say which of a frame's masks is the object in the hand and what it is, or reject the frame."""

from pathlib import Path
from typing import Any

from crowdops.formats.ids import id_text
from crowdops.formats.mask_answers import parse_polygons
from crowdops.formats.storage import locate
from crowdops.kinds.base import Data
from crowdops.kinds.mask import check_box
from crowdops.kinds.media import browser_photo, checked_photo_size
from crowdops.kinds.tool import Answer, AnswerError, Shown, ToolKind
from crowdops.pose.categories import category_name

MOST_CANDIDATES = 9  # one for each number key
MAX_LABEL = 60
NONE = "none"


class ChooseKind(ToolKind):
    """An answer's `choice` counts the candidates from 1, or is `none`."""

    required = ("image", "candidates")
    optional = ("categories",)
    path_columns = ("image",)
    json_columns = ("candidates", "categories")

    def checked(self, data: Data, folder: Path) -> Data:
        size, candidates = checked_photo_size(locate(data["image"], folder)), data["candidates"]
        if not isinstance(candidates, list) or not 1 <= len(candidates) <= MOST_CANDIDATES:
            raise ValueError(f"`candidates` must be a list of 1 to {MOST_CANDIDATES} objects")
        for candidate in candidates:
            if not isinstance(candidate, dict) or not id_text(candidate.get("category")):
                raise ValueError("each of `candidates` needs a `category` and a `box`")
            check_box(candidate.get("box"), size)
            _outline(candidate)
        if not isinstance(labels := data.get("categories", []), list) or not all(map(id_text, labels)):
            raise ValueError("`categories` must be a list of labels")
        return data

    def load(self, data: Data, folder: Path) -> Shown:
        """Whether `select` had decided the frame is not shown, or people would only confirm it."""
        photo = browser_photo(locate(data["image"], folder))
        candidates = [
            {"category": id_text(each["category"]), "box": each["box"], "polygons": _outline(each)}
            for each in data["candidates"]
        ]
        view = {"width": photo.width, "height": photo.height, "candidates": candidates}
        return Shown(view | {"categories": _labels(data)}, {"photo": photo.media})

    def parse(self, data: Data, answer: Answer, folder: Path, checks: bool) -> dict[str, Any]:
        choice, label = id_text(answer.get("choice")), " ".join(id_text(answer.get("category")).split())
        if choice == NONE:
            return {"choice": NONE}
        if choice not in map(str, range(1, len(data["candidates"]) + 1)):
            raise AnswerError("Click the object in the hand, or choose “None of these”.")
        known = {category_name(name): name for name in _labels(data)}
        label = known.get(category_name(label), label)
        is_name = label.isprintable() and label[:1].isalnum() and len(label) <= MAX_LABEL
        if not (is_name or label in known.values()):
            raise AnswerError(f"Say what the object is, in at most {MAX_LABEL} characters.")
        return {"choice": choice, "category": label}


def _labels(data: Data) -> list[str]:
    found = [*data.get("categories", []), *(each["category"] for each in data["candidates"])]
    return sorted(set(map(id_text, found)), key=str.casefold)


def _outline(candidate: Data) -> list[Any]:
    left, top, right, bottom = candidate["box"]
    polygons = [each.tolist() for each in parse_polygons(candidate.get("polygons", []), "polygons")]
    return polygons or [[[left, top], [right, top], [right, bottom], [left, bottom]]]
