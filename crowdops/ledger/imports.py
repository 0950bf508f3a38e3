"""Writing results files into the ledger. Rows go in as tuples, since files can hold millions."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Table, select

from crowdops.errors import Problem
from crowdops.formats.answers import is_empty
from crowdops.formats.results import Result, ResultsFile
from crowdops.ledger import tables
from crowdops.ledger.batches import ensure_batch, freeze_task
from crowdops.ledger.columns import json_text
from crowdops.ledger.database import Connection
from crowdops.ledger.people import ensure_workers
from crowdops.ledger.rows import Row, insert, insert_tuples, matching, next_id, update
from crowdops.ledger.statuses import PRESUMED_REASON, Decision, certainty, record_decisions
from crowdops.ledger.tables import (
    annotations,
    assignments,
    batches,
    decisions,
    entries,
    hit_items,
    hits,
    items,
)
from crowdops.money import FeeSchedule

BATCH_NUMBER = re.compile(r"BatchId:\s*(\d+)")
INSERT_ORDER = (items, hits, hit_items, assignments, annotations, tables.imported_rows, decisions, entries)
KNOWN_WORK = select(
    *(assignments.c[name] for name in ("id", "market_id", "worker_id", "status", "presumed")),
    hits.c.market_id.label("hit"),
    batches.c.origin,
).select_from(assignments.join(hits).join(batches, batches.c.id == assignments.c.batch_id))
KNOWN_HITS = select(
    hits.c.market_id, hits.c.id, hits.c.batch_id, hit_items.c.item_id, batches.c.origin
).select_from(hits.join(hit_items).join(batches))


class Importer:
    """Adds one file's rows, a chunk at a time, inside the caller's transaction."""

    def __init__(
        self,
        connection: Connection,
        file: ResultsFile,
        batch: str | None,
        fees: FeeSchedule,
        now: int,
        problems: list[Problem],
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.batches: list[str] = []
        self._connection, self._file, self._batch, self._fees = connection, file, batch, fees
        self._now, self._problems = now, problems
        self._owners: dict[tuple[str, str], tuple[int, int]] = {}
        self._items: dict[int, dict[str, int]] = {}
        self._workers: set[str] = set()
        self._fee_of: dict[tuple[int, int], int] = {}
        self._header_id = self._save_header()
        self._next: dict[Table, int] = {}
        self._rows: dict[Table, list[tuple[Any, ...]]] = {}

    def add(self, chunk: Sequence[Result]) -> None:
        connection = self._connection
        known = matching(connection, KNOWN_WORK, assignments.c.market_id, [row.assignment for row in chunk])
        earlier = {row.market_id: row for row in known}
        new = [row for row in chunk if row.assignment not in earlier]
        self._update([(row, earlier[row.assignment]) for row in chunk if row.assignment in earlier])
        newcomers = {
            r.worker: self._file.cell(r, "Turkle.Username") or None
            for r in new
            if r.worker not in self._workers
        }
        ensure_workers(connection, newcomers)
        self._workers.update(newcomers)
        known_hits = matching(connection, KNOWN_HITS, hits.c.market_id, {row.hit for row in new})
        places = {row.market_id: tuple(row[1:]) for row in known_hits}
        self._next = {
            table: next_id(connection, table) for table in (items, hits, assignments, decisions, entries)
        }
        self._rows = defaultdict(list)
        for row in new:
            place = places.get(row.hit) or places.setdefault(row.hit, self._add_hit(row))
            if place[-1] == "imported":
                self._add_assignment(row, *place[:-1])
            else:
                self._problems.append(
                    Problem(
                        self._file.path,
                        row.line,
                        f"HIT {row.hit} is live in this campaign, so its work is collected, not imported",
                    )
                )
        for table in INSERT_ORDER:
            insert_tuples(connection, table, self._rows[table])

    def _save_header(self) -> int:
        headers = tables.imported_headers
        known = self._connection.execute(
            select(headers.c.id).where(headers.c.names == self._file.header)
        ).scalar()
        return int(known or insert(self._connection, headers, [{"names": self._file.header}])[0])

    def _append(self, table: Table, *values: Any) -> int:
        key = self._next[table]
        self._next[table] = key + 1
        self._rows[table].append((key, *values))
        return key

    def _owner(self, row: Result) -> tuple[int, int]:
        """The batch and task of a row. One file can hold several of the website's batches."""
        file = self._file
        source = (file.cell(row, "RequesterAnnotation"), file.cell(row, "HITTypeId"))
        if source not in self._owners:
            number = BATCH_NUMBER.search(source[0])
            label = number[1] if number else source[1][:12] or file.path.stem
            name = self._batch or f"{'turkle' if file.is_turkle else 'mturk'}-{label}"
            title = file.cell(row, "Title") or name
            batch = ensure_batch(
                self._connection, name, title, "imported", file.time(row, "CreationTime") or row.submitted_at
            )
            task = freeze_task(
                self._connection, title, {"title": title, "description": file.cell(row, "Description")}
            )
            if batch not in self._items:
                named = select(items.c.name, items.c.id).where(
                    items.c.state == "answered", items.c.batch_id == batch
                )
                self._items[batch] = dict(self._connection.execute(named).all())
                self.batches.append(name)
            self._owners[source] = (batch, task)
        return self._owners[source]

    def _fee(self, row: Result) -> int:
        terms = (row.reward, row.slots)
        if terms not in self._fee_of:
            self._fee_of[terms] = self._fees.on_reward(*terms)
        return self._fee_of[terms]

    def _add_hit(self, row: Result) -> tuple[Any, ...]:
        batch, task = self._owner(row)
        item = self._items[batch].get(row.item)
        if item is None:
            data = json_text(self._file.inputs(row.cells))
            item = self._append(items, batch, task, row.item, data, None, "answered", row.slots, None)
            self._items[batch][row.item] = item
        created_at = self._file.time(row, "CreationTime") or row.accepted_at or row.submitted_at
        hit = self._append(
            hits, batch, task, row.hit, None, row.reward, self._fee(row), row.slots, 0, created_at, None
        )
        self._rows[hit_items].append((hit, 0, item))
        return hit, batch, item, "imported"

    def _standing(self, row: Result) -> tuple[str, bool, int | None, str]:
        """Status, whether it is presumed, and when and why it was decided."""
        if row.status != "submitted":
            return row.status, False, row.decided_at or row.submitted_at, row.feedback.replace("\0", "")
        if row.auto_approve_at <= self._now:
            return "approved", True, row.auto_approve_at, PRESUMED_REASON
        return "submitted", False, None, ""

    def _add_assignment(self, row: Result, hit: int, batch: int, item: int) -> None:
        status, presumed, decided_at, reason = self._standing(row)
        present, fee = not is_empty(row.answer), self._fee(row)
        usable = None if status == "submitted" else present and status == "approved"
        key = self._append(
            assignments,
            *(row.assignment, hit, batch, row.worker, status, presumed, usable, row.reward, fee),
            *(
                row.accepted_at,
                row.submitted_at,
                row.auto_approve_at,
                decided_at,
                row.work_seconds,
                None,
                None,
            ),
        )
        self._rows[annotations].append((key, item, json_text(row.answer), None, present, None))
        self._rows[tables.imported_rows].append((key, self._header_id, json_text(self._other_cells(row))))
        if decided_at is not None:
            self._append(decisions, key, status, reason, "import", decided_at)
        if status == "approved":
            self._append(entries, "reward", key, batch, row.worker, row.reward, fee, None, self._now)
        self.counts["new"] += 1
        self.counts["presumed_paid"] += presumed

    def _other_cells(self, row: Result) -> list[str]:
        cells = row.cells.copy()
        for index in self._file.answer_columns.values():
            cells[index] = ""
        return cells

    def _update(self, pairs: list[tuple[Result, Row]]) -> None:
        made, copies = [], []
        for row, known in pairs:
            status, presumed, decided_at, reason = self._standing(row)
            if (known.worker_id.upper(), known.hit.upper()) != (row.worker, row.hit):
                owner = f"worker {known.worker_id} on HIT {known.hit}"
                cause = f"AssignmentId {row.assignment} is already in the ledger, for {owner}"
                self._problems.append(Problem(self._file.path, row.line, cause))
            elif known.origin == "imported" and certainty(status, presumed) > certainty(
                known.status, known.presumed
            ):
                made.append(Decision(known.id, status, "import", reason, decided_at or self._now, presumed))
                copies.append(
                    {"assignment_id": known.id, "header_id": self._header_id, "cells": self._other_cells(row)}
                )
            else:
                self.counts["unchanged"] += 1
        self.counts["updated"] += record_decisions(self._connection, made, self._now)
        update(self._connection, tables.imported_rows, copies)
