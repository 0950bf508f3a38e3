"""The budget limits new work and bonuses, never pay for work already done."""

from pathlib import Path

from crowdops.campaign.feed import collect_exchange
from crowdops.config.campaign import CONFIG_NAME, load_config
from crowdops.errors import CrowdopsError
from crowdops.exchange.funds import pledged
from crowdops.exchange.request import Turn
from crowdops.ledger import outbox
from crowdops.ledger.database import Connection
from crowdops.ledger.facts import campaign_facts
from crowdops.ledger.totals import budget_used
from crowdops.money import money_text


class BudgetError(CrowdopsError):
    """The budget does not cover what was asked."""


def budget_left(connection: Connection, budget: int) -> int:
    return budget - budget_used(connection) - _uncollected_pledges(connection)


def _uncollected_pledges(connection: Connection) -> int:
    return pledged(connection) - int(campaign_facts(connection).exchange_pledged)


def require_budget(left: int, needed: int, currency: str, remedy: str = "") -> None:
    if needed > max(left, 0):
        raise BudgetError(
            f"This needs {money_text(needed, currency)}, but only {money_text(max(left, 0), currency)} "
            f"of the budget is left. Raise `budget` in {CONFIG_NAME}{remedy}."
        )


class OutsideFunds:
    """The budget left, for a long-running exchange that other programs draw on call after call."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._budget, self._budget_read_at = 0, 0
        self._used, self._used_at = 0, (-1, -1)

    def __call__(self, turn: Turn, needed: int) -> int:
        connection = turn.connection
        if (changed_at := (self._folder / CONFIG_NAME).stat().st_mtime_ns) != self._budget_read_at:
            self._budget, self._budget_read_at = load_config(self._folder).budget, changed_at
        # Use only rises with a new call or a collection, so until then the last sum is an upper bound.
        mark = (outbox.last_id(connection), campaign_facts(connection).exchange_revision)
        if mark != self._used_at:
            self._used, self._used_at = budget_used(connection), mark
        left = self._budget - self._used - _uncollected_pledges(connection)
        if left >= needed:
            return left
        collect_exchange(turn)  # rejections and expiry may have freed some
        self._used_at = (-1, -1)
        return budget_left(connection, self._budget)
