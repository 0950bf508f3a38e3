"""Qualifications: those in the config, and crowdops's own two, the allowlist and soft blocks."""

from collections.abc import Collection, Mapping
from typing import Any

from crowdops.campaign.session import Campaign
from crowdops.config.campaign import CONFIG_NAME
from crowdops.config.tasks import TaskSettings
from crowdops.config.workers import QualSettings
from crowdops.errors import InputError
from crowdops.ledger.batches import digest
from crowdops.ledger.facts import known_qualifications, save_qualification
from crowdops.ledger.rows import Row
from crowdops.markets.protocol import Admission

ALLOWLIST, BLOCKED = "crowdops allowlist", "crowdops excluded"
LIST_DESCRIPTIONS = {
    ALLOWLIST: "Given by the requester to workers with a long and good record. It cannot be requested.",
    BLOCKED: "Marks workers to whom this requester's tasks are not shown. It does not affect your account.",
}
OWN_PREFIX = "crowdops "


def known(campaign: Campaign) -> dict[str, Row]:
    with campaign.database.read() as connection:
        return known_qualifications(connection, campaign.market.identity)


def check_name(campaign: Campaign, name: str) -> None:
    if name not in campaign.config.quals and name not in known(campaign):
        raise InputError(
            f"There is no qualification {name!r}. Describe it under [quals.{name}] in {CONFIG_NAME}, "
            "or make it with `crowdops quals create`."
        )


def qualification_id(campaign: Campaign, name: str, description: str | None = None) -> str:
    """Make the qualification if need be, and keep its test in step with the config."""
    row = known(campaign).get(name)
    description = description or LIST_DESCRIPTIONS.get(name)
    settings = campaign.config.quals.get(name) or (
        QualSettings(description=description) if description else None
    )
    if settings is None:
        check_name(campaign, name)
    elif row is None or row.definition != digest(settings.model_dump()):
        title = f"{name} ({campaign.id})"
        market_id = campaign.market.define_qualification(title, settings, row.market_id if row else None)
        with campaign.database.write() as connection:
            definition = digest(settings.model_dump())
            save_qualification(
                connection, campaign.market.identity, name, market_id=market_id, definition=definition
            )
        return market_id
    return str(row and row.market_id)


def admission_for(campaign: Campaign, task: TaskSettings, create: bool = True) -> Admission:
    """Every HIT excludes soft-blocked workers, so that a later block reaches live HITs too.

    Without `create` nothing is sent: a qualification not yet made goes by its name, which nobody holds.
    """
    existing = {name: row.market_id for name, row in known(campaign).items()}

    def market_id(name: str) -> str:
        return qualification_id(campaign, name) if create else str(existing.get(name, name))

    needs = task.requires
    for name in needs.quals:
        check_name(campaign, name)
    return Admission(
        needs.approval_rate,
        needs.hits_approved,
        list(needs.countries),
        {market_id(name): score for name, score in needs.quals.items()},
        [market_id(ALLOWLIST)] if task.allowlist else [],
        [market_id(BLOCKED)],
    )


def sync_list(campaign: Campaign, name: str, members: Collection[str], recheck: bool) -> None:
    """Make these the holders of one of our lists. Unless `recheck`, an unchanged list costs no call."""
    market, row = campaign.market, known(campaign).get(name)
    wanted = {worker for worker in members if market.is_worker_id(worker)}
    mark = digest(sorted(wanted))
    if (row is None and not wanted) or (row is not None and row.members == mark and not recheck):
        return
    market_id = qualification_id(campaign, name)
    _save_members(campaign, name, None)
    holders = set(market.holders(market_id))
    market.set_scores(market_id, dict.fromkeys(holders - wanted) | dict.fromkeys(wanted - holders, 1))
    _save_members(campaign, name, mark)


def _save_members(campaign: Campaign, name: str, mark: str | None) -> None:
    with campaign.database.write() as connection:
        save_qualification(connection, campaign.market.identity, name, members=mark)


def create_qualification(campaign: Campaign, name: str, description: str | None) -> str:
    if name.startswith(OWN_PREFIX):
        raise InputError(f"Names that start with {OWN_PREFIX!r} are kept for crowdops's own lists.")
    if not description and name not in campaign.config.quals:
        raise InputError(f"Give --description, or describe it under [quals.{name}] in {CONFIG_NAME}.")
    with campaign.locked():
        return qualification_id(campaign, name, description)


def list_qualifications(campaign: Campaign) -> list[dict[str, Any]]:
    made = known(campaign)
    return [
        {
            "name": name,
            "id": made[name].market_id if name in made else None,
            "has_test": bool(name in campaign.config.quals and campaign.config.quals[name].questions),
            "holders": campaign.market.holders(made[name].market_id) if name in made else {},
        }
        for name in sorted({*made, *campaign.config.quals})
    ]


def set_scores(campaign: Campaign, name: str, scores: Mapping[str, int | None]) -> None:
    if name in LIST_DESCRIPTIONS:
        raise InputError(
            "That list follows the ledger. Use `crowdops workers allowlist`, `block` or `unblock`."
        )
    with campaign.locked():
        campaign.market.set_scores(qualification_id(campaign, name), scores)
