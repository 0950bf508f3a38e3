"""Bringing the ledger up to date with the marketplace."""

from collections import Counter
from dataclasses import dataclass

from crowdops import clock
from crowdops.campaign.feed import collect_exchange
from crowdops.campaign.sending import Delivery, deliver
from crowdops.campaign.session import Campaign
from crowdops.errors import InputError
from crowdops.ledger.charges import record_charges
from crowdops.ledger.facts import campaign_facts, move_marketplace
from crowdops.ledger.lock import BusyError
from crowdops.ledger.mirror import close_vanished, record_hits, watched_hits
from crowdops.ledger.rows import chunks
from crowdops.ledger.statuses import presume_overdue_imports_paid
from crowdops.markets.protocol import MarketDownError, Reading


def collect(campaign: Campaign) -> Counter[str]:
    """Returns how many `hits`, `assignments`, `decisions` and `bonuses` were news."""
    news = collect_embedded(campaign)
    with campaign.database.read() as connection:
        is_bound = campaign_facts(connection).marketplace is not None
    if is_bound and not campaign.market.embedded:
        with campaign.locked():
            with campaign.database.read() as connection:
                watched = watched_hits(connection)
            news += _record(campaign, campaign.market.poll(watched, campaign.progress))
    return news


def collect_embedded(campaign: Campaign) -> Counter[str]:
    with campaign.exchange.turn() as turn:
        presume_overdue_imports_paid(turn.connection, turn.now)
        return collect_exchange(turn)


def refresh(campaign: Campaign) -> None:
    """Collect for a command that only shows things: no wait for the lock, no failure in an outage."""
    try:
        with campaign.locked(wait=False):
            collect(campaign)
    except BusyError:
        collect_embedded(campaign)
    except MarketDownError as error:
        campaign.note(f"{error}. Showing what the ledger last heard.")


def _record(campaign: Campaign, reading: Reading) -> Counter[str]:
    news = Counter(vanished=len(reading.vanished))
    for states in chunks(reading.hits, 2000):
        with campaign.database.write() as connection:
            news += record_hits(connection, states, campaign.fees, clock.now())
    if reading.vanished:
        with campaign.database.write() as connection:
            close_vanished(connection, reading.vanished, clock.now())
    if campaign.market.customs.on_own_site:  # asking about the work has brought the exchange up to date
        news += collect_embedded(campaign)
    if reading.charges:
        with campaign.database.write() as connection:
            news["charges"] = record_charges(connection, reading.charges, clock.now())
    return news


@dataclass
class Reconciliation:
    hits_compared: int
    repaired: Counter[str]
    delivery: Delivery


def reconcile(campaign: Campaign, moved: bool = False) -> Reconciliation:
    """Compare every HIT, finished ones too, and repair the ledger. Nothing is sent."""
    with campaign.locked():
        with campaign.database.read() as connection:
            ids = [hit.id for hit in watched_hits(connection, finished_too=True)]
        market = campaign.configured_market if moved else campaign.market
        reading = market.audit(ids, campaign.id, campaign.progress)
        if moved:
            if not set(ids) & {hit.id for hit in reading.hits}:
                raise InputError(
                    f"{market.identity} has none of this ledger's HITs, so it is another marketplace."
                )
            with campaign.database.write() as connection:
                move_marketplace(connection, market.identity)
        repaired = collect_embedded(campaign) + _record(campaign, reading)
        return Reconciliation(
            len(reading.hits) + len(reading.vanished), repaired, deliver(campaign, send=False)
        )
