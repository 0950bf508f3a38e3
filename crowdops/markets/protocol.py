"""What a campaign needs from a marketplace."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

from crowdops.config.workers import QualSettings
from crowdops.errors import CrowdopsError
from crowdops.ledger.records import Call, Charges, HitState, Outcome, Watched

Progress = Callable[[int, int], None]
"""Told how many of how many are done."""


def quietly(done: int, total: int) -> None:
    """Progress that nobody watches."""


class MarketDownError(CrowdopsError):
    """The marketplace cannot be reached, or will not let us in. The call certainly had no effect."""


@dataclass(frozen=True)
class Admission:
    """Who may take a HIT. Qualifications are named by the marketplace's ids."""

    approval_rate: int | None = None
    hits_approved: int | None = None
    countries: list[str] = field(default_factory=list)
    least_scores: dict[str, int] = field(default_factory=dict)
    holding: list[str] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Reading:
    hits: list[HitState]
    vanished: list[str]
    charges: list[Charges] = field(default_factory=list)


@dataclass(frozen=True)
class Quote:
    """A marketplace's own price for some slots."""

    rewards: int
    total: int
    """With fees and tax."""
    currency: str
    funds: int | None
    """What the account has to spend."""
    warnings: list[str]


@dataclass(frozen=True)
class Customs:
    """Where marketplaces differ in what the campaign should do. The defaults are MTurk's."""

    on_own_site: bool = False
    """The work is done on the campaign's own site, which can show its tools and its files."""
    return_wait: int | None = None
    """Before a rule rejects, the worker is asked to return the work, and has this long to do so."""
    fills_bundles: bool = False
    """A bundle short of items waits for more while any may come."""
    hourly_floor: Callable[[str], int] | None = None
    """The least pay allowed, in a currency."""


class Marketplace(Protocol):
    identity: str
    """What a ledger is bound to."""
    embedded: bool
    """Whether its HITs are on the exchange in the campaign's own database, and so arrive without polling."""
    customs: Customs

    def quote(self, terms: dict[str, Any], slots: int) -> Quote | None:
        """None where the fee schedule tells the price. Raises InputError for terms that would be refused."""

    def drafted(self, terms: dict[str, Any], slots: int) -> AbstractContextManager[None]:
        """Keep a draft there while a person decides. It costs nothing, and is gone afterwards if unused."""

    def out_of_step(self) -> list[str]:
        """Where HITs are recruited for by study: the studies that need a `recruit` call. Asks nobody."""

    def stalled(self) -> list[str]:
        """What keeps work from being done until a person acts. Asks nobody."""

    def send(self, calls: Sequence[Call], on_each: Callable[[], None]) -> list[Outcome]:
        """Make each call once. A call whose fate is unknown is never repeated here."""

    def find_out(self, calls: Sequence[Call]) -> list[Outcome]:
        """Ask what became of calls in doubt. `queued` means that sending again is safe."""

    def poll(self, watched: Sequence[Watched], progress: Progress) -> Reading:
        """The HITs among these that have news."""

    def audit(self, hit_ids: Sequence[str], token_prefix: str, progress: Progress) -> Reading:
        """All of these HITs with their bonuses, and any other whose token has the prefix."""

    def check_page(self, page: str) -> None:
        """Raise ValueError if a HIT cannot show this HTML."""

    def define_qualification(self, title: str, settings: QualSettings, known_id: str | None) -> str:
        """Create or update a qualification, and return its id. Safe to repeat."""

    def holders(self, qualification: str) -> dict[str, int]: ...

    def set_scores(self, qualification: str, scores: Mapping[str, int | None]) -> None:
        """Grant each score, or revoke where it is None. Safe to repeat."""

    def set_block(self, worker: str, reason: str | None) -> None:
        """Block on the whole platform, or unblock with no reason. Safe to repeat."""

    def is_worker_id(self, text: str) -> bool: ...

    def eligible_workers(self, admission: Admission, enough: int) -> set[str] | None:
        """Up to `enough` workers who qualify, or None where the crowd cannot be listed."""

    def close(self) -> None: ...


def admitted_by_lists(market: Marketplace, admission: Admission) -> set[str] | None:
    if not admission.holding:
        return None
    admitted = set.intersection(*(set(market.holders(name)) for name in admission.holding))
    return admitted.difference(*(market.holders(name) for name in admission.lacking))
