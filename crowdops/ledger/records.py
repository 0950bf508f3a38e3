"""What passes between a campaign and a marketplace, in no marketplace's own terms."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from crowdops.config.tasks import TaskSettings

Action = Literal[
    "create_hit", "reopen_hit", "expire_hit", "recruit", "approve", "reject", "ask_return", "bonus", "notify"
]
Ground = Literal["no-data", "low-effort", "failed-checks", "too-fast", "other"]
"""Of a rejection, for a marketplace that asks."""


@dataclass(frozen=True)
class Task:
    """A task as it was posted. Later edits to the config or the template do not reach it."""

    name: str
    settings: TaskSettings
    page: str | None = None


@dataclass(frozen=True)
class Work:
    """A submitted assignment."""

    id: str
    worker: str
    status: str
    accepted_at: int | None
    submitted_at: int
    auto_approve_at: int
    decided_at: int | None
    feedback: str
    fields: dict[str, str]
    worker_name: str | None = None


class Bonus(NamedTuple):
    assignment: str
    amount: int
    reason: str


@dataclass(frozen=True)
class HitState:
    """A HIT with all the work submitted to it."""

    id: str
    token: str | None
    group: str
    title: str
    annotation: str
    reward: int
    slots: int
    closed: bool
    """No more work can arrive unless the HIT is reopened."""
    created_at: int
    expires_at: int
    work: list[Work]
    bonuses: list[Bonus] = field(default_factory=list)
    fee: int | None = None
    """On each assignment, where the marketplace says."""


class Charges(NamedTuple):
    """What a marketplace says it has charged so far for one `kind` of entry on some HITs."""

    hits: list[str]
    kind: str
    amount: int
    fees: int
    tax: int


class Watched(NamedTuple):
    """What the ledger knows of an unfinished HIT, so that one with no news need not be read."""

    id: str
    slots: int
    open_slots: int
    taken: int
    decided: int


@dataclass(frozen=True)
class Call:
    """Something asked of a marketplace. The payloads are described in docs/architecture.md."""

    action: Action
    payload: dict[str, Any]
    token: str
    batch_id: int | None = None
    hit_id: int | None = None
    assignment_id: int | None = None
    reserved: int = 0
    id: int = 0
    sent_at: int | None = None


@dataclass(frozen=True)
class Outcome:
    """What became of a call, named by the state that it leaves the call in.

    `queued`: it certainly did not take effect. `sent`: nobody knows yet. `held`: the marketplace cannot say.
    """

    state: Literal["done", "refused", "queued", "sent", "held"]
    message: str = ""
    hit: HitState | None = None
    work: Work | None = None
