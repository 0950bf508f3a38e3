"""The `[categories.NAME]` and `[consensus]` tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from pydantic import Field, model_validator

from crowdops.config.base import Settings
from crowdops.pose.categories import (
    BUILT_IN,
    DEFAULT_MAX_ANSWERS,
    THICK,
    Axis,
    Category,
    RuleName,
    Symmetry,
    category_name,
)


class CategorySettings(Settings):
    """One kind of object. For a built-in category, a key that is left out keeps its built-in value."""

    min_iou: float = Field(
        default=THICK.min_iou, ge=0, lt=1, description="Two answers agree only if their box IoU is over this."
    )
    max_angle: float = Field(
        default=THICK.max_angle,
        gt=0,
        le=180,
        description="Two answers agree only if the angle between them is under this many degrees.",
    )
    symmetry: Symmetry = Field(
        default=THICK.symmetry,
        description="`none`; `round` if any spin about `axis` looks the same; `flip` if a half turn does.",
    )
    axis: Axis = Field(
        default=THICK.axis,
        description="The object's axis of symmetry: `x`, `y` or `z`, or with `flip` also `all`.",
    )

    @model_validator(mode="after")
    def _all_axes_need_flip(self) -> Self:
        if self.axis == "all" and self.symmetry != "flip":
            raise ValueError('axis = "all" goes only with symmetry = "flip"')
        return self


class ConsensusSettings(Settings):
    """How answers become labels."""

    rule: RuleName = Field(
        default="fusion",
        description="`fusion` weighs and fuses the answers; `thesis` picks one from a pair that agrees.",
    )
    max_answers: int = Field(
        default=DEFAULT_MAX_ANSWERS,
        ge=2,
        le=50,
        description="The most answers to pay for on one item. An item still open then is `unresolved`.",
    )
    mask_weights: str | None = Field(
        default=None, description="Weights from `crowdops train`, for `tick` to clean masks with."
    )


def merge_categories(settings: Mapping[str, CategorySettings]) -> dict[str, Category]:
    """The built-in categories with a campaign's own laid over them."""
    merged = dict(BUILT_IN)
    for text, chosen in settings.items():
        name = category_name(text)
        merged[name] = replace(merged.get(name, THICK), **chosen.model_dump(exclude_unset=True))
    return merged
