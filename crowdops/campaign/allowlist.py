"""Keeping the allowlist's qualification in step with its rule."""

from collections.abc import Mapping
from dataclasses import dataclass

from crowdops.campaign.quals import ALLOWLIST, sync_list
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.campaign.standing import Directory, allowlist_members
from crowdops.ledger import people
from crowdops.ledger.batches import all_task_ids, posted_tasks


@dataclass(frozen=True)
class AllowlistChange:
    workers: list[str]
    joining: list[str]
    leaving: list[str]
    in_use: bool
    """Whether any posted task admits only the allowlist, so that a change affects someone."""


def is_in_use(campaign: Campaign) -> bool:
    with campaign.database.read() as connection:
        return any(
            task.settings.allowlist for task in posted_tasks(connection, all_task_ids(connection)).values()
        )


def sync_allowlist(
    campaign: Campaign,
    pins: Mapping[str, str | None] | None = None,
    recheck: bool = False,
    confirm: Confirm = go_ahead,
) -> AllowlistChange:
    """`pins` maps workers to "in", "out", or None to follow the rule again."""
    with campaign.locked():
        directory = Directory(campaign) if pins else None
        pinned = (
            {directory.find(typed, strangers=True): pin for typed, pin in pins.items()}
            if pins and directory
            else {}
        )
        members = allowlist_members(campaign, pinned)
        with campaign.database.read() as connection:
            before = {key for key, row in people.all_workers(connection).items() if row.allowlisted}
        change = AllowlistChange(
            members, sorted(set(members) - before), sorted(before - set(members)), is_in_use(campaign)
        )
        if confirm(change):
            sync_list(campaign, ALLOWLIST, members, recheck)
            with campaign.database.write() as connection:
                people.change_workers(
                    connection, [{"id": worker, "pin": pin} for worker, pin in pinned.items()]
                )
                moved = [
                    {"id": w, "allowlisted": w in change.joining} for w in change.joining + change.leaving
                ]
                people.change_workers(connection, moved)
        return change
