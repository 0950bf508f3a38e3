"""Workers' records, and what the evidence suggests doing about them."""

from dataclasses import replace
from typing import Any

import pandas as pd

from crowdops.campaign.session import Campaign
from crowdops.campaign.standing import Directory
from crowdops.ledger import frames, people, totals
from crowdops.ledger.batches import all_batches, batch_id
from crowdops.ledger.database import Connection
from crowdops.money import decimal_text
from crowdops.report.wording import plain_rows
from crowdops.report.workers import Crowd, work_by, worker_rows, worker_table


def read_crowd(connection: Connection, batch: int | None) -> Crowd:
    known = frames.people_frame(connection)
    quality = pd.Series(people.qualities(connection), dtype=float).reindex(known.index)
    return Crowd(
        frames.work_frame(connection, batch),
        frames.gold_frame(connection, batch),
        known.assign(quality=quality),
        totals.money_by(connection, "worker_id", batch),
    )


def _everyone(campaign: Campaign, directory: Directory, batch: str | None = None) -> Crowd:
    """With those who have joined the exchange but have done no work yet."""
    with campaign.database.read() as connection:
        crowd = read_crowd(connection, batch_id(connection, batch))
    names = pd.Series(directory.names, dtype=object)
    everyone = crowd.people.reindex(crowd.people.index.union(names.index))
    return replace(crowd, people=everyone.assign(name=names.reindex(everyone.index)))


def list_workers(campaign: Campaign, batch: str | None = None) -> list[dict[str, Any]]:
    """The busiest first. With `batch`, only those who worked on it, and only that work."""
    crowd = _everyone(campaign, Directory(campaign), batch)
    return [row for row in worker_rows(crowd, worker_table(crowd)) if batch is None or row["assignments"]]


def suggest_workers(campaign: Campaign, batch: str | None = None) -> list[dict[str, Any]]:
    from crowdops.report.evidence import suggestions

    with campaign.database.read() as connection:
        crowd = read_crowd(connection, batch_id(connection, batch))
    return suggestions(crowd, worker_table(crowd), campaign.config.allowlist)


def show_worker(campaign: Campaign, typed: str, latest: int = 10) -> dict[str, Any]:
    """One worker, by id or name: their record, each batch, their latest work and any suggestion."""
    from crowdops.report.evidence import suggestions

    directory = Directory(campaign)
    worker, crowd = directory.find(typed), _everyone(campaign, directory)
    table = worker_table(crowd)
    with campaign.database.read() as connection:
        batch_names = {row.id: name for name, row in all_batches(connection).items()}
        history = frames.latest_work(connection, worker, latest)
    by_batch = work_by(crowd.work[crowd.work["worker"] == worker], "batch").rename(index=batch_names)
    cases = suggestions(crowd, table, campaign.config.allowlist)
    return worker_rows(crowd, table.loc[[worker]])[0] | {
        "suggestion": next((case for case in cases if case["worker"] == worker), None),
        "batches": plain_rows(by_batch.reset_index()),
        "latest": [
            {
                "assignment": row.market_id,
                "batch": row.batch,
                "submitted_at": row.submitted_at,
                "seconds": row.work_seconds,
                "reward": decimal_text(row.reward),
                "status": "presumed paid" if row.presumed else row.status,
                "reason": row.hold or row.reason or None,
            }
            for row in history
        ],
    }
