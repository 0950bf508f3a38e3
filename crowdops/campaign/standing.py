"""Who is admitted: finding workers by name, the allowlist's rule, blocks, and system qualifications."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from crowdops.campaign.holds import checked_text
from crowdops.campaign.quals import BLOCKED, sync_list
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.config.tasks import LOCALE_PATTERN
from crowdops.config.workers import AllowlistSettings
from crowdops.errors import InputError
from crowdops.exchange import workers as exchange_workers
from crowdops.exchange.requirements import ADULT, APPROVAL_RATE, HITS_APPROVED, LOCALE, MASTERS
from crowdops.formats.ids import fold
from crowdops.ledger import people

MAX_BLOCK_REASON = 1024


class Directory:
    """Everyone in the ledger or on the exchange, by id or by name, however typed."""

    def __init__(self, campaign: Campaign) -> None:
        with campaign.exchange.turn() as turn:
            rows = [*people.all_workers(turn.connection).values(), *exchange_workers.all_workers(turn)]
        self.names: dict[str, str] = {row.id: row.name for row in rows if row.name}
        self._ids = {fold(row.id): row.id for row in rows}
        self._campaign = campaign

    def knows(self, typed: str) -> bool:
        return fold(typed) in self._ids or fold(typed) in map(fold, self.names.values())

    def find(self, typed: str, strangers: bool = False) -> str:
        """With `strangers`, a well-formed id of someone we have not met will do."""
        if fold(typed) in self._ids:
            return str(self._ids[fold(typed)])
        named = [worker for worker, name in self.names.items() if fold(name) == fold(typed)]
        if len(named) > 1:
            raise InputError(
                f"Several workers are called {typed!r}. Use one of their ids: {', '.join(named)}."
            )
        if not named and not (strangers and self._campaign.market.is_worker_id(typed.strip())):
            raise InputError(f"There is no worker {typed!r}. `crowdops workers list` shows them.")
        return named[0] if named else typed.strip()


def find_workers(campaign: Campaign, typed: Sequence[str], strangers: bool = False) -> list[str]:
    directory = Directory(campaign)
    return list(dict.fromkeys(directory.find(text, strangers) for text in typed))


def choose_allowlist(
    settings: AllowlistSettings,
    counts: Mapping[str, tuple[int, int]],
    qualities: Mapping[str, float],
    pins: Mapping[str, str | None],
) -> list[str]:
    """Those pinned in come first and count towards the size; then the best rates, ties by quality."""
    rates = {
        worker: Fraction(approved, approved + rejected)
        for worker, (approved, rejected) in counts.items()
        if approved + rejected > settings.decided_over and not pins.get(worker)
    }
    passing = [worker for worker, rate in rates.items() if 100 * rate > Fraction(str(settings.approved_over))]
    passing.sort(
        key=lambda worker: (-rates[worker], -qualities.get(worker, 0.5), -sum(counts[worker]), worker)
    )
    pinned = sorted(worker for worker, pin in pins.items() if pin == "in")
    return pinned + passing[: max(0, settings.size - len(pinned))]


def allowlist_members(campaign: Campaign, new_pins: Mapping[str, str | None] | None = None) -> list[str]:
    with campaign.database.read() as connection:
        workers = people.all_workers(connection)
        counts, qualities = people.decided_counts(connection), people.qualities(connection)
    pins = {key: row.pin for key, row in workers.items()} | dict(new_pins or {})
    pins |= {key: "out" for key, row in workers.items() if row.block}
    return choose_allowlist(campaign.config.allowlist, counts, qualities, pins)


def sync_blocks(campaign: Campaign, recheck: bool = False) -> None:
    with campaign.database.read() as connection:
        blocked = [row.id for row in people.all_workers(connection).values() if row.block]
    sync_list(campaign, BLOCKED, blocked, recheck)


def block(
    campaign: Campaign, typed: Sequence[str], reason: str, hard: bool = False, confirm: Confirm = go_ahead
) -> list[str]:
    """Hide our tasks from workers. Only `hard` uses the platform's block, which can harm their account."""
    reason = checked_text(reason, "The reason for a block", MAX_BLOCK_REASON)
    with campaign.locked():
        workers = find_workers(campaign, typed, strangers=True)
        if not confirm(workers):
            return []
        with campaign.database.write() as connection:
            already_hard = {key for key, row in people.all_workers(connection).items() if row.block == "hard"}
            kinds = {worker: "hard" if hard or worker in already_hard else "soft" for worker in workers}
            people.change_workers(
                connection, [{"id": w, "block": kinds[w], "block_reason": reason} for w in workers]
            )
        sync_blocks(campaign, recheck=True)
        for worker in workers if hard else ():
            campaign.market.set_block(worker, reason)
        return workers


def unblock(campaign: Campaign, typed: Sequence[str], confirm: Confirm = go_ahead) -> list[str]:
    with campaign.locked():
        workers = find_workers(campaign, typed, strangers=True)
        if not confirm(workers):
            return []
        for worker in filter(campaign.market.is_worker_id, workers):
            campaign.market.set_block(worker, None)
        with campaign.database.write() as connection:
            people.change_workers(
                connection, [{"id": w, "block": None, "block_reason": None} for w in workers]
            )
        sync_blocks(campaign, recheck=True)
        return workers


class SystemQualifications(NamedTuple):
    approval_rate: int | None = None
    hits_approved: int | None = None
    locale: str | None = None
    adult: bool = False
    masters: bool = False


def set_system_qualifications(
    campaign: Campaign, typed: Sequence[str], given: SystemQualifications, reset: bool = False
) -> list[str]:
    if given.locale and not re.fullmatch(LOCALE_PATTERN, given.locale):
        raise InputError(f"{given.locale!r} is not a locale such as GB or US-CA.")
    values: dict[str, int | str | None] = {
        APPROVAL_RATE: given.approval_rate,
        HITS_APPROVED: given.hits_approved,
        LOCALE: given.locale and given.locale.upper(),
        ADULT: 1 if given.adult else None,
        **dict.fromkeys(MASTERS, 1 if given.masters else None),
    }
    changes = {name: value for name, value in values.items() if reset or value is not None}
    workers = find_workers(campaign, typed)
    with campaign.exchange.turn() as turn:
        for worker in workers:
            exchange_workers.set_system_qualifications(turn, worker, changes)
    return workers
