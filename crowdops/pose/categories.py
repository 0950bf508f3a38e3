"""What consensus knows about each kind of object."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Symmetry = Literal["none", "round", "flip"]
Axis = Literal["x", "y", "z", "all"]
RuleName = Literal["fusion", "thesis"]

# MTurk charges double its fee for a HIT with ten assignments, and lets none grow from nine to ten.
DEFAULT_MAX_ANSWERS = 9


@dataclass(frozen=True)
class Category:
    """Two answers agree when their box IoU is over `min_iou` and their angle under `max_angle` degrees."""

    min_iou: float = 0.5
    max_angle: float = 90.0
    symmetry: Symmetry = "none"
    axis: Axis = "y"


THICK = Category()
ROUND = Category(symmetry="round")
THIN = Category(min_iou=0.15, max_angle=30.0)

BUILT_IN: Mapping[str, Category] = {
    "bottle": ROUND,
    "bowl": ROUND,
    "cup": ROUND,
    "knife": THIN,
    "spoon": THIN,
    "fork": THIN,
    "phone": THIN,
}


@lru_cache(maxsize=256)
def category_name(text: str) -> str:
    """The one spelling of a category: `Cell_Phone`, `cell phone` and `phone` are all `phone`."""
    text = unicodedata.normalize("NFKC", text).casefold()
    name = " ".join(text.replace("_", " ").replace("-", " ").split())
    return "phone" if name in ("cell phone", "cellphone") else name


def find_category(name: str, categories: Mapping[str, Category] = BUILT_IN) -> Category:
    """An unknown category is thick and has no symmetry."""
    return categories.get(category_name(name), THICK)
