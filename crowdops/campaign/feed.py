"""Collecting from the embedded exchange: our own HITs there, and those that other programs made."""

from collections import Counter

from crowdops.exchange.feed import changes_since
from crowdops.exchange.funds import pledged
from crowdops.exchange.request import Turn
from crowdops.ledger.facts import campaign_facts, set_facts
from crowdops.ledger.mirror import record_hits
from crowdops.markets.mturk_shapes import hit_from


def collect_exchange(turn: Turn) -> Counter[str]:
    """Needs no campaign lock, as it sends nothing and happens in one transaction."""
    connection, news = turn.connection, Counter[str]()
    revision = start = campaign_facts(connection).exchange_revision
    while changes := changes_since(turn, revision):
        states = [hit_from(change.hit, change.assignments, change.bonuses, change.fee) for change in changes]
        news += record_hits(connection, states, turn.fees, turn.now)
        revision = changes[-1].revision
    if revision != start:
        set_facts(connection, exchange_revision=revision, exchange_pledged=pledged(connection))
    return news
