"""The campaign's own row, its alarms, and the ids of its qualifications."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from crowdops.errors import InputError
from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Row
from crowdops.ledger.tables import alarms, campaign, qualifications

FACTS = select(campaign)


def campaign_facts(connection: Connection) -> Row:
    return connection.execute(FACTS).one()


def set_facts(connection: Connection, **values: Any) -> None:
    connection.execute(campaign.update(), values)


def move_marketplace(connection: Connection, address: str) -> None:
    """The same marketplace has a new address."""
    old = campaign_facts(connection).marketplace
    if old != address:
        connection.execute(qualifications.delete().where(qualifications.c.marketplace == address))
        connection.execute(
            qualifications.update().where(qualifications.c.marketplace == old), {"marketplace": address}
        )
        set_facts(connection, marketplace=address)


def keep_in_currency(connection: Connection, currency: str) -> None:
    kept = campaign_facts(connection).currency
    if kept is None:
        set_facts(connection, currency=currency)
    elif kept != currency:
        raise InputError(
            f"This ledger is kept in {kept}, so it cannot take amounts in {currency}. Start another campaign."
        )


def raised_alarms(connection: Connection) -> dict[str, Row]:
    return {row.name: row for row in connection.execute(select(alarms))}


def replace_alarms(connection: Connection, raised: Mapping[str, tuple[str, int]]) -> None:
    connection.execute(alarms.delete())
    for name, (about, raised_at) in raised.items():
        connection.execute(alarms.insert(), {"name": name, "about": about, "raised_at": raised_at})


def known_qualifications(connection: Connection, marketplace: str) -> dict[str, Row]:
    query = select(qualifications).where(qualifications.c.marketplace == marketplace)
    return {row.name: row for row in connection.execute(query)}


def save_qualification(connection: Connection, marketplace: str, name: str, **values: str | None) -> None:
    this = (qualifications.c.marketplace == marketplace) & (qualifications.c.name == name)
    if not connection.execute(qualifications.update().where(this), values).rowcount:
        connection.execute(qualifications.insert(), {"marketplace": marketplace, "name": name, **values})
