"""The campaign's budget, as it limits other programs that use the Requester API."""

from sqlalchemy import bindparam, select

from crowdops.exchange.request import RequestError, Shape, Turn
from crowdops.exchange.tables import account
from crowdops.ledger.database import Connection
from crowdops.money import decimal_text

UNLIMITED = 2**62
PLEDGED = select(account.c.pledged)
PLEDGE = account.update().values(pledged=account.c.pledged + bindparam("cents"))


def pledge(turn: Turn, cents: int) -> None:
    """Set money aside for another program's request, before making the change that it pays for."""
    if cents <= 0:
        return
    if (left := turn.available(turn, cents)) < cents:
        raise RequestError(
            "InsufficientFunds",
            f"This Requester has insufficient funds: this needs {decimal_text(cents)}, and "
            f"{decimal_text(max(left, 0))} of the campaign's budget is left.",
        )
    turn.connection.execute(PLEDGE, {"cents": cents})


def pledged(connection: Connection) -> int:
    return int(connection.execute(PLEDGED).scalar_one())


def get_account_balance(turn: Turn, asked: Shape) -> Shape:
    return {"AvailableBalance": decimal_text(max(0, turn.available(turn, UNLIMITED)))}
