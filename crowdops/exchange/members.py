"""Who may use the site: invitations, sign-in links and sessions."""

import hashlib
import secrets

from sqlalchemy import bindparam, select

from crowdops.clock import DAY
from crowdops.exchange.request import Turn
from crowdops.exchange.tables import members, sign_ins, workers
from crowdops.ledger.rows import Row, update

SESSION_LIFETIME = 30 * DAY
MOST_SESSIONS = 20

HOLDER = (
    select(
        workers.c.id,
        workers.c.name,
        members.c.worker_id.is_not(None).label("invited"),
        members.c.lead,
        members.c.messages_read,
    )
    .select_from(sign_ins.join(workers).outerjoin(members))
    .where(sign_ins.c.digest == bindparam("digest"), sign_ins.c.kind == bindparam("kind"))
    .where(sign_ins.c.expires_at.is_(None) | (sign_ins.c.expires_at > bindparam("now")))
)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _issue(turn: Turn, worker: str, kind: str, expires_at: int | None) -> str:
    token = secrets.token_hex(20)  # no character that a mail program would take for a link's end
    row = {"digest": _digest(token), "worker_id": worker, "kind": kind, "expires_at": expires_at}
    turn.connection.execute(sign_ins.insert(), row)
    return token


def invite(turn: Turn, worker: str, lead: bool | None) -> tuple[str, bool]:
    """The token of a new sign-in link, and whether its holder is a lead. None leaves that as it was."""
    member = turn.connection.execute(select(members).where(members.c.worker_id == worker)).first()
    role = {"worker_id": worker, "lead": bool(member and member.lead) if lead is None else lead}
    if member:
        update(turn.connection, members, [role])
    else:
        turn.connection.execute(members.insert(), role | {"messages_read": 0})
    return _issue(turn, worker, "link", None), bool(role["lead"])


def revoke(turn: Turn, worker: str) -> None:
    """End all the worker's links and sessions. Their work and pay stay."""
    for table in (sign_ins, members):
        turn.connection.execute(table.delete().where(table.c.worker_id == worker))


def holder(turn: Turn, kind: str, token: str) -> Row | None:
    """Whose `link` or `session` this is: `id`, `name`, `invited`, `lead` and `messages_read`."""
    return turn.connection.execute(HOLDER, {"digest": _digest(token), "kind": kind, "now": turn.now}).first()


def open_session(turn: Turn, worker: str) -> str:
    """A token for the cookie. Past MOST_SESSIONS, the oldest end."""
    own = (sign_ins.c.worker_id == worker) & (sign_ins.c.kind == "session")
    newest = select(sign_ins.c.digest).where(own).order_by(sign_ins.c.expires_at.desc())
    if surplus := turn.connection.scalars(newest).all()[MOST_SESSIONS - 1 :]:
        turn.connection.execute(sign_ins.delete().where(sign_ins.c.digest.in_(surplus)))
    return _issue(turn, worker, "session", turn.now + SESSION_LIFETIME)


def close_session(turn: Turn, token: str) -> None:
    turn.connection.execute(sign_ins.delete().where(sign_ins.c.digest == _digest(token)))


def mark_messages_read(turn: Turn, worker: str, last: int) -> None:
    update(turn.connection, members, [{"worker_id": worker, "messages_read": last}])
