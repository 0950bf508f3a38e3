"""What a campaign needs of each kind of label: poses and masks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar

from crowdops.campaign.session import Campaign
from crowdops.formats.answers import CANNOT
from crowdops.ledger.labels import Case, Label
from crowdops.ledger.rows import Row

Fields = Mapping[str, Any]


@dataclass
class Fused:
    labels: list[Label] = field(default_factory=list)
    reliability: dict[str, float] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """Why an item, or all those of one photo, got no label."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why an assignment's answer was set aside."""


class Labeller(ABC):
    """A method that reads an answer raises InputError with the cause. `data` is the item's columns."""

    kind: ClassVar[str]

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign

    @abstractmethod
    def as_label(self, answer: Fields, data: Fields) -> dict[str, Any]:
        """One answer, in the shape in which the ledger keeps labels."""

    @abstractmethod
    def score(self, truth: Fields, answer: Fields) -> float:
        """From 0 to 1."""

    @abstractmethod
    def fuse(self, cases: Sequence[Case]) -> Fused:
        """Label at least the stale cases. All of them are evidence of how good each worker is."""

    def crowd_label(
        self,
        case: Case,
        label: dict[str, Any] | None,
        confidence: float | None,
        is_agreed: bool,
        used: Sequence[Row],
        **provenance: Any,
    ) -> Label:
        """An item is given up at the cap on answers, or once most of its workers say it can't be done."""
        count, kept = len(case.answers), {row.assignment for row in used}
        refusals = sum(CANNOT in (row.saved or row.submitted) for row in case.answers)
        hopeless = (
            count >= self.campaign.config.consensus.max_answers
            or (refusals >= 2 and refusals > count / 2)
            or case.item.state == "given_up"
        )
        provenance |= {
            "used": [row.assignment for row in used],
            "set_aside": [row.assignment for row in case.answers if row.assignment not in kept],
            "cannot": refusals,
        }
        status = "agreed" if is_agreed else "unresolved" if hopeless else "needs_more"
        return Label(case.item.id, self.kind, status, "crowd", label, confidence, provenance, count)


def labeller(campaign: Campaign, kind: str) -> Labeller:
    """Imported on demand, since each needs numerical libraries that are slow to load."""
    module = import_module(f"crowdops.campaign.{kind}_labels")
    made: Labeller = getattr(module, f"{kind.title()}Labeller")(campaign)
    return made
