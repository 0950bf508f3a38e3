"""What has changed on the exchange, for the campaign that shares its database."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from crowdops.exchange.decisions import BONUSES, WORK, assignment_shape, bonus_shape
from crowdops.exchange.hits import HITS, hit_shape
from crowdops.exchange.request import Shape, Turn
from crowdops.exchange.sittings import as_recruited, handed_in_to
from crowdops.exchange.state import WORKED, has_status
from crowdops.exchange.tables import assignments, hits, workers
from crowdops.ledger.rows import Row, matching

HITS_AT_ONCE = 2000


class Change(NamedTuple):
    revision: int
    fee: int
    hit: Shape
    assignments: list[Shape]
    bonuses: list[Shape]


def changes_since(turn: Turn, revision: int) -> list[Change]:
    """The next HITs to have changed, each with all its work. An assignment also has its `WorkerName`."""
    query = HITS.where(hits.c.revision > revision).order_by(hits.c.revision).limit(HITS_AT_ONCE)
    return list(_changes(turn, turn.connection.execute(query)).values())


def changes_of(turn: Turn, hit_ids: Collection[int]) -> dict[int, Change]:
    return _changes(turn, matching(turn.connection, HITS, hits.c.id, hit_ids))


def _changes(turn: Turn, rows: Iterable[Row]) -> dict[int, Change]:
    changed = {hit.id: hit for hit in rows}
    work, bonuses = defaultdict(list), defaultdict(list)
    named_work = (
        WORK.add_columns(workers.c.name.label("worker_name")).join(workers).where(has_status(*WORKED))
    )
    for row in matching(
        turn.connection, named_work.order_by(assignments.c.id), assignments.c.hit_id, changed
    ):
        work[row.hit_id].append(assignment_shape(row) | {"WorkerName": row.worker_name})
    for row in matching(turn.connection, BONUSES, assignments.c.hit_id, changed):
        bonuses[row.hit_id].append(bonus_shape(row))
    shapes = {key: hit_shape(hit) for key, hit in changed.items()}
    for key, handed_in in handed_in_to(turn, changed).items():
        shapes[key], work[key] = as_recruited(shapes[key], handed_in)
    return {
        key: Change(hit.revision, hit.fee, shapes[key], work[key], bonuses[key])
        for key, hit in changed.items()
    }
