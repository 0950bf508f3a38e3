"""A study's HITs on the exchange: what is on offer, and to whom."""

import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, exists, func, select

from crowdops.exchange.hits import YEAR, create_hit_with_hit_type, find_hit
from crowdops.exchange.request import Shape, Turn
from crowdops.exchange.requirements import APPROVAL_RATE
from crowdops.exchange.state import has_status, recount
from crowdops.exchange.study_tables import sittings, studies, study_hits
from crowdops.exchange.tables import assignments, bonuses, hit_types, hits, topics
from crowdops.ledger.columns import spelt
from crowdops.ledger.rows import Row, matching, total, update

# Nobody meets this, so the site's members neither see nor take what is bought for a study.
RECRUITS_ONLY = {
    "QualificationTypeId": APPROVAL_RATE,
    "Comparator": "LessThan",
    "IntegerValues": [0],
    "ActionsGuarded": "DiscoverPreviewAndAccept",
}
NEVER = 1000 * YEAR
STUDIES = select(studies, hit_types.c.duration).join(hit_types).order_by(studies.c.type)
SIZES = select(hits, study_hits.c.bought).join(study_hits)
ON_OFFER = spelt("available > 0") & (hits.c.type == bindparam("study"))


class Supply(NamedTuple):
    free: int
    """Slots that an arrival could take."""
    needed: int
    """The places that the study must have: one for each free slot and each sitting that keeps one."""
    taken: int
    """Places that the recruiter counts as taken."""
    finished: int
    """Sittings that ever came to an end with something to review."""
    is_open: bool
    """Whether a slot that is given up would go back on offer."""


def all_studies(turn: Turn) -> list[Row]:
    return list(turn.connection.execute(STUDIES))


def find_study(turn: Turn, **named: str) -> Row | None:
    """By `type` or by `remote_id`."""
    return turn.connection.execute(STUDIES.where(*(studies.c[k] == v for k, v in named.items()))).first()


def load_study(turn: Turn, study: str) -> Row:
    return turn.connection.execute(STUDIES.where(studies.c.type == study)).one()


def change_study(turn: Turn, study: str, **values: Any) -> Row:
    update(turn.connection, studies, [{"type": study, **values}])
    return load_study(turn, study)


def new_code() -> str:
    return secrets.token_hex(4).upper()


def ensure_study(turn: Turn, study: str, terms: Shape, duration: int) -> None:
    """Only the recruiter approves, so the exchange's own auto-approval is put out of reach."""
    if find_study(turn, type=study):
        return
    listed = {name: terms[name] for name in ("title", "description", "keywords", "reward")}
    rules = {"duration": duration, "auto_approval_delay": NEVER, "requirements": [RECRUITS_ONLY]}
    turn.connection.execute(hit_types.insert(), {"name": study} | listed | rules)
    codes = {"code": new_code(), "last_code": new_code()}
    unmade = {"places": 0, "excluded": [], "charges": {}}
    turn.connection.execute(studies.insert(), {"type": study, "terms": terms} | codes | unmade)


def add_hit(turn: Turn, study: str, token: str, asked: Shape) -> int:
    """The HIT with this token, made if need be. Like its study, it does not run out by itself."""
    if known := turn.connection.scalar(select(study_hits.c.hit_id).where(study_hits.c.token == token)):
        return int(known)
    members = asked | {"HITTypeId": study, "LifetimeInSeconds": YEAR, "UniqueRequestToken": token}
    hit = find_hit(turn, create_hit_with_hit_type(turn, members)["HIT"]["HITId"])
    turn.connection.execute(study_hits.insert(), {"hit_id": hit.id, "token": token, "bought": hit.slots})
    return int(hit.id)


def reopen_hit(turn: Turn, name: str, slots: int) -> int:
    """Bring a HIT up to this many slots, counting as the ledger does: returned work has used one."""
    hit = find_hit(turn, name)
    returned = turn.connection.execute(
        select(func.count()).where(
            assignments.c.hit_id == hit.id, has_status("Returned"), assignments.c.answer.is_not(None)
        )
    ).scalar_one()
    if slots - returned > hit.slots:
        update(turn.connection, study_hits, [{"hit_id": hit.id, "bought": slots - returned - hit.rejected}])
    update(turn.connection, hits, [{"id": hit.id, "expired": False, "expires_at": turn.now + YEAR}])
    resize(turn, [hit.id])
    return int(hit.id)


def resize(turn: Turn, hit_ids: Iterable[int]) -> None:
    """A rejection frees its place with the recruiter, so it frees a slot here too. Call after any change."""
    recount(turn, changed := set(hit_ids))
    sizes = [
        {"id": hit.id, "slots": slots}
        for hit in matching(turn.connection, SIZES, hits.c.id, changed)
        if (slots := hit.rejected + max(hit.bought, hit.pending + hit.submitted + hit.approved)) != hit.slots
    ]
    update(turn.connection, hits, sizes)
    recount(turn, [size["id"] for size in sizes])


def supply(turn: Turn, study: str) -> Supply:
    kept = hits.c.pending + hits.c.submitted + hits.c.approved
    slots = select(total(hits.c.available), total(kept), func.count().filter(~hits.c.expired))
    free, held, unexpired = turn.connection.execute(slots.where(hits.c.type == study)).one()
    takes_a_place = sittings.c.state.in_(("active", "completed", "approved"))
    came_to_an_end = sittings.c.finished_at.is_not(None) | (sittings.c.state == "completed")
    places = select(func.count().filter(takes_a_place), func.count().filter(came_to_an_end))
    taken, finished = turn.connection.execute(places.where(sittings.c.study == study)).one()
    return Supply(free, free + held, taken, finished, unexpired > 0)


def _is_new_to(participant: Any, but_for: Any = "") -> ColumnElement[bool]:
    """No other sitting of theirs had any of the HIT's items, whether or not they answered it."""
    own, shared = topics.alias(), topics.alias()
    had = select(shared.c.topic).join(assignments, assignments.c.hit_id == shared.c.hit_id)
    had = had.where(assignments.c.worker_id == participant, assignments.c.name != but_for)
    return ~exists().where(
        own.c.hit_id == hits.c.id, own.c.topic.in_(had.correlate_except(shared, assignments))
    )


def next_hit(
    turn: Turn, study: str, participant: str, sitting: str = "", only: int | None = None
) -> int | None:
    """The oldest HIT on offer whose items are all new to the participant."""
    query = select(hits.c.id).where(ON_OFFER, _is_new_to(participant, sitting)).order_by(hits.c.id).limit(1)
    hit: int | None = turn.connection.scalar(
        query.where(hits.c.id == only) if only else query, {"study": study}
    )
    return hit


def any_hit(turn: Turn, study: str) -> int:
    """One with a free slot, if there is one."""
    query = select(hits.c.id).where(hits.c.type == study).order_by(hits.c.available == 0, hits.c.id.desc())
    return int(turn.connection.execute(query.limit(1)).scalar_one())


def exhausted(turn: Turn, study: str) -> list[str]:
    """Participants, in any of the campaign's studies, for whom this one has nothing new on offer."""
    people = select(sittings.c.participant).distinct().subquery()
    has_work = exists().where(ON_OFFER, _is_new_to(people.c.participant))
    return sorted(turn.connection.scalars(select(people.c.participant).where(~has_work), {"study": study}))


def hits_of(turn: Turn, study: str) -> dict[str, int]:
    return dict(turn.connection.execute(select(hits.c.name, hits.c.id).where(hits.c.type == study)).all())


def paid_in(turn: Turn, study: str) -> dict[str, int]:
    """What participants have had as `reward` and as `bonus`."""
    of_study = hits.c.type == study
    rewards = select(total(assignments.c.reward)).join(hits).where(of_study, has_status("Approved"))
    extras = select(total(bonuses.c.amount)).select_from(bonuses.join(assignments).join(hits)).where(of_study)
    return {
        "reward": turn.connection.execute(rewards).scalar_one(),
        "bonus": turn.connection.execute(extras).scalar_one(),
    }
