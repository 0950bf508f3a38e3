"""The `[tasks.NAME]` tables."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints, model_validator

from crowdops.clock import DAY, HOUR
from crowdops.config.base import Settings
from crowdops.config.values import Cents, Seconds, Word

LOCALE_PATTERN = r"^[A-Za-z]{2}(-[A-Za-z]{2})?$"
Country = Annotated[str, StringConstraints(pattern=LOCALE_PATTERN, to_upper=True)]


class Requirements(Settings):
    approval_rate: int | None = Field(None, ge=0, le=100, description="Least percentage approved.")
    hits_approved: int | None = Field(None, ge=0, description="Least number of assignments approved.")
    countries: list[Country] = Field([], max_length=30, description='Allowed locales: `"GB"`, `"US-CA"`.')
    quals: dict[str, int] = Field({}, description="Least score in each named qualification.")


class Example(Settings):
    image: str = Field(description="A picture of an item done well, or badly.")
    caption: str = Field("", description="What to notice in it.")


class TaskSettings(Settings):
    kind: Annotated[Literal["link", "html", "mask", "pose", "choose"], Word] = Field(
        description="What the worker is shown."
    )
    title: str = Field(min_length=1, max_length=128, description="The task's name in workers' lists.")
    description: str = Field(min_length=1, max_length=2000, description="What the work is, in a sentence.")
    keywords: str = Field("", max_length=1000, description="Search words, separated by commas.")
    instructions: str = Field("", description="Plain text shown beside the work.")
    reward: Cents = Field(description="Pay for one assignment; 0 for unpaid or salaried annotators.")
    assignments: int = Field(1, ge=1, le=1_000_000, description="Answers to buy for each item at first.")
    bundle: int = Field(1, ge=1, le=25, description="Items in one HIT. The reward covers them all.")
    estimate: Seconds | None = Field(
        None, ge=1, le=DAY, description="How long one HIT takes. Prolific needs it, and judges the pay by it."
    )
    duration: Seconds = Field(HOUR, ge=30, le=365 * DAY, description="Time allowed for one assignment.")
    lifetime: Seconds = Field(7 * DAY, ge=30, le=365 * DAY, description="How long a HIT stays on offer.")
    auto_approve: Seconds = Field(
        7 * DAY, ge=0, le=30 * DAY, description="Unreviewed work is approved this long after submission."
    )
    url: str | None = Field(
        None, description="`link`: the outside tool. `${column}` is replaced by the item's value."
    )
    template: str | None = Field(
        None, description="`html`: a Jinja template, or an MTurk one with `${variables}`."
    )
    markup: list[str] = Field([], description="`html`: columns that hold HTML, and so are not escaped.")
    examples: list[Example] = Field(
        [], max_length=20, description="`mask`, `pose`: worked examples, shown with the instructions."
    )
    min_overlap: float = Field(
        0.3, ge=0, le=1, description="`pose`: the share of the mask that the model must cover."
    )
    skip_trusted_depth: bool = Field(
        False, description="`pose`: where an item's depth is trusted, ICP sets it and step 2 is skipped."
    )
    meshes: dict[str, str] = Field({}, description="`pose`: a mesh file for each category named.")
    annotations: str | None = Field(
        None,
        description="Where an outside tool saves: a file, a folder, `s3://BUCKET/PREFIX` or "
        "`dynamodb://TABLE`. Without it, the submitted answer is the annotation.",
    )
    allowlist: bool = Field(False, description="Admit only workers on the allowlist.")
    requires: Requirements = Field(Requirements(), description="Who may take the task.")
    gold: str | None = Field(None, description="An items file whose rows also hold the known `answer`.")
    gold_share: float = Field(0.1, gt=0, le=1, description="Gold items mixed in for each item posted.")
    labels: Annotated[Literal["pose", "mask"] | None, Word] = Field(
        None,
        description="What the answers are, so that `tick` fuses them and buys more where they disagree. "
        "The `pose` and `mask` kinds imply it.",
    )
    wave: int = Field(100, ge=1, description="With `post --waves`: the most items open at once.")

    @property
    def label_kind(self) -> str | None:
        return self.labels or (self.kind if self.kind in ("pose", "mask") else None)

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        if self.kind == "link":
            address = urlsplit(self.url or "")
            if address.scheme not in ("http", "https") or not address.netloc:
                raise ValueError("a link task needs `url`, starting with https:// or http://")
        if self.kind == "html" and not self.template:
            raise ValueError("an html task needs `template`, the path of its page")
        return self
