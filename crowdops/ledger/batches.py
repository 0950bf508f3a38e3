"""Tasks, batches, and the items and HITs in them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import orjson
from sqlalchemy import exists, select

from crowdops.config.tasks import TaskSettings
from crowdops.errors import InputError
from crowdops.ledger.database import Connection
from crowdops.ledger.records import Task
from crowdops.ledger.rows import Row, by_key, chunks, insert, matching, update
from crowdops.ledger.tables import batches, hit_items, hits, items, tasks


def digest(value: Any) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()


def freeze_task(connection: Connection, name: str, settings: dict[str, Any], page: str | None = None) -> int:
    key = digest([name, settings, page])
    if known := connection.execute(select(tasks.c.id).where(tasks.c.digest == key)).scalar():
        return int(known)
    return insert(connection, tasks, [{"name": name, "digest": key, "settings": settings, "page": page}])[0]


def posted_tasks(connection: Connection, ids: Collection[int]) -> dict[int, Task]:
    """Tasks by id. Imported and outside work has a title only, and cannot be loaded this way."""
    rows = by_key(connection, tasks.c.id, ids)
    return {
        key: Task(row.name, TaskSettings.model_validate(row.settings), row.page) for key, row in rows.items()
    }


def all_task_ids(connection: Connection) -> list[int]:
    """Of every task that crowdops posted."""
    return [
        row.id for row in connection.execute(select(tasks.c.id, tasks.c.settings)) if "kind" in row.settings
    ]


def all_batches(connection: Connection) -> dict[str, Row]:
    return {row.name: row for row in connection.execute(select(batches).order_by(batches.c.id))}


def find_batch(connection: Connection, name: str) -> Row:
    known = all_batches(connection)
    if name not in known:
        raise InputError(f"There is no batch {name!r}. The batches are: {', '.join(known) or 'none yet'}.")
    return known[name]


def batch_id(connection: Connection, name: str | None) -> int | None:
    return None if name is None else int(find_batch(connection, name).id)


def ensure_batch(connection: Connection, name: str, task: str, origin: str, now: int) -> int:
    known = connection.execute(select(batches).where(batches.c.name == name)).first()
    if known is None:
        return insert(
            connection, batches, [{"name": name, "task": task, "origin": origin, "created_at": now}]
        )[0]
    if known.origin != origin:
        raise InputError(f"The batch {name!r} holds {known.origin} work. Choose another name with --batch.")
    return int(known.id)


def posted_items(connection: Connection, task: str) -> list[Row]:
    """Every item that has been posted under this task's name, or is waiting to be."""
    query = select(items.c.name, items.c.gold.is_not(None).label("is_gold")).join(batches)
    of_task = (batches.c.task == task) & (batches.c.origin == "posted")
    return list(connection.execute(query.where(of_task, items.c.state != "withdrawn")))


def add_items(connection: Connection, rows: Sequence[dict[str, Any]]) -> range:
    return insert(connection, items, rows)


def load_items(connection: Connection, ids: Collection[int]) -> dict[int, Row]:
    return by_key(connection, items.c.id, ids)


def change_items(connection: Connection, changes: Sequence[dict[str, Any]]) -> None:
    update(connection, items, changes)


def move_items(connection: Connection, batch: int, states: Sequence[str], new_state: str) -> int:
    moved = items.update().where(items.c.batch_id == batch, items.c.state.in_(states))
    return connection.execute(moved, {"state": new_state, "note": None}).rowcount


def withdraw_unposted(connection: Connection, item_ids: Collection[int], note: str | None) -> None:
    """Items that never reached the marketplace no longer count as posted, so posting again sends them."""
    went_out = exists().where(
        hit_items.c.item_id == items.c.id, hit_items.c.hit_id == hits.c.id, hits.c.market_id.is_not(None)
    )
    for part in chunks(item_ids, 5000):
        connection.execute(
            items.update().where(items.c.id.in_(part), ~went_out), {"state": "withdrawn", "note": note}
        )


def add_hits(
    connection: Connection, rows: Sequence[dict[str, Any]], contents: Sequence[Sequence[int]]
) -> range:
    ids = insert(connection, hits, rows)
    places = [
        {"hit_id": hit, "position": position, "item_id": item}
        for hit, bundle in zip(ids, contents, strict=True)
        for position, item in enumerate(bundle)
    ]
    if places:
        connection.execute(hit_items.insert(), places)
    return ids


def items_of_hits(connection: Connection, hit_ids: Collection[int]) -> dict[int, list[int]]:
    contents = defaultdict(list)
    for row in matching(
        connection, select(hit_items).order_by(hit_items.c.position), hit_items.c.hit_id, hit_ids
    ):
        contents[row.hit_id].append(row.item_id)
    return contents


def load_hits(connection: Connection, ids: Collection[int]) -> dict[int, Row]:
    return by_key(connection, hits.c.id, ids)
