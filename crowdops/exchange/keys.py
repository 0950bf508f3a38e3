"""Keys for the Requester API."""

import secrets

from sqlalchemy import bindparam, select

from crowdops.errors import InputError
from crowdops.exchange.request import Turn, new_name
from crowdops.exchange.tables import api_keys
from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Row

FIND_SECRET = select(api_keys.c.secret).where(
    api_keys.c.access_key_id == bindparam("key"), api_keys.c.revoked_at.is_(None)
)


def create_key(turn: Turn, label: str) -> tuple[str, str]:
    key, secret = new_name("C", 20), secrets.token_hex(20)
    row = {"access_key_id": key, "secret": secret, "label": label, "created_at": turn.now}
    turn.connection.execute(api_keys.insert(), row)
    return key, secret


def list_keys(turn: Turn) -> list[Row]:
    shown = (column for column in api_keys.c if column.name != "secret")
    return list(turn.connection.execute(select(*shown).order_by(api_keys.c.created_at)))


def revoke_key(turn: Turn, key: str) -> None:
    if find_secret(turn.connection, key) is None:
        raise InputError(f"There is no key {key} in use. `crowdops keys list` shows them.")
    turn.connection.execute(
        api_keys.update().where(api_keys.c.access_key_id == key), {"revoked_at": turn.now}
    )


def find_secret(connection: Connection, key: str) -> str | None:
    secret: str | None = connection.execute(FIND_SECRET, {"key": key}).scalar()
    return secret
