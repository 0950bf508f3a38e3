"""What has changed on the exchange, for the campaign that shares its database."""

from collections import defaultdict
from typing import NamedTuple

from crowdops.exchange.decisions import BONUSES, WORK, assignment_shape, bonus_shape
from crowdops.exchange.hits import HITS, hit_shape
from crowdops.exchange.request import Shape, Turn
from crowdops.exchange.state import WORKED, has_status
from crowdops.exchange.tables import assignments, hits, workers
from crowdops.ledger.rows import matching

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
    changed = {hit.id: hit for hit in turn.connection.execute(query)}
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
    return [
        Change(hit.revision, hit.fee, hit_shape(hit), work[key], bonuses[key]) for key, hit in changed.items()
    ]
