"""Letting people onto the workers' site, and shutting them out again."""

import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from crowdops.campaign.holds import checked_text
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.campaign.standing import Directory, find_workers
from crowdops.config.site import site_address
from crowdops.errors import InputError
from crowdops.exchange import members, record, work
from crowdops.exchange.workers import add_worker
from crowdops.formats.files import read_text, write_text
from crowdops.formats.ids import fold

LOCAL_ADDRESS = "http://127.0.0.1:8000"
ADDRESS_FILE = ".served-at"
MAX_NAME = 100


class Invitation(NamedTuple):
    worker: str
    name: str
    lead: bool
    link: str
    is_new: bool


def note_address(campaign: Campaign, address: str) -> None:
    """So that, with no `site.url`, links lead to the port that `serve` was given."""
    reachable = re.sub(r"//(0\.0\.0\.0|\[::\]):", f"//{socket.gethostname()}:", address)
    with suppress(OSError):  # a campaign on PostgreSQL may be served from a read-only folder
        write_text(campaign.folder / ADDRESS_FILE, reachable)


def _last_served(campaign: Campaign) -> str:
    noted = campaign.folder / ADDRESS_FILE
    return read_text(noted) if noted.exists() else LOCAL_ADDRESS


def invite(
    campaign: Campaign, names: Sequence[str], lead: bool | None = None, url: str | None = None
) -> list[Invitation]:
    """A name or id that is already known is the same person, who gets one more link."""
    try:
        address = site_address(url or campaign.config.site.url or _last_served(campaign))
    except ValueError as error:
        raise InputError(f"--url: {error}") from error
    typed = {fold(name): " ".join(checked_text(name, "A name", MAX_NAME).split()) for name in names}
    directory = Directory(campaign)
    known = {name: directory.find(name) for name in typed.values() if directory.knows(name)}
    invitations = []
    with campaign.exchange.turn() as turn:
        for name in typed.values():
            shown = directory.names.get(known.get(name, ""), name)
            worker = add_worker(turn, shown, known.get(name))
            token, is_lead = members.invite(turn, worker, lead)
            invitations.append(
                Invitation(worker, shown, is_lead, f"{address}/join/{token}", name not in known)
            )
    return invitations


def revoke(campaign: Campaign, typed: Sequence[str], confirm: Confirm = go_ahead) -> list[str]:
    """Unfinished work goes back on offer."""
    workers = find_workers(campaign, typed)
    if not confirm(workers):
        return []
    with campaign.exchange.turn() as turn:
        for worker in workers:
            members.revoke(turn, worker)
            for assignment in record.unfinished(turn, worker):
                work.give_back(turn, worker, assignment.name)
    return workers
