"""Gathering the report's figures, and writing it."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from crowdops import clock
from crowdops.campaign import accounts
from crowdops.campaign.forecast import Outlook, outlook
from crowdops.campaign.holds import list_held
from crowdops.campaign.session import Campaign
from crowdops.campaign.worker_records import read_crowd
from crowdops.errors import InputError
from crowdops.formats.files import write_text
from crowdops.ledger.batches import all_batches, batch_id, digest
from crowdops.ledger.database import Connection
from crowdops.ledger.frames import label_frame
from crowdops.ledger.rows import Row
from crowdops.money import decimal_text
from crowdops.report import timing
from crowdops.report.evidence import suggestions
from crowdops.report.labels import LabelWork, label_figures
from crowdops.report.page import render_report
from crowdops.report.sharing import anonymised
from crowdops.report.wages import wage_figures
from crowdops.report.wording import cents_of, plain_rows, ratio
from crowdops.report.workers import work_by, worker_rows, worker_table

Figures = dict[str, Any]


def write_report(campaign: Campaign, batch: str | None = None, out: Path | None = None) -> Path:
    return publish_report(campaign, batch, out)[0]


def publish_report(
    campaign: Campaign, batch: str | None = None, out: Path | None = None, anonymous: bool = False
) -> tuple[Path, Figures]:
    """Write the page, and return its path and its figures. A reader never meets half a page."""
    path = out or campaign.folder / "reports" / _file_name(batch, anonymous)
    if path.is_dir() or (path.is_file() and path.suffix.lower() not in (".html", ".htm", "")):
        raise InputError(f"{path} exists and is not a report. Name a file that ends in .html.")
    figures, work, labels = _gather(campaign, batch)
    if anonymous:
        figures = anonymised(figures)
    write_text(path, render_report(figures, work, labels))
    return path, figures


def _file_name(batch: str | None, anonymous: bool) -> str:
    """An anonymous report has a name of its own, so that `tick` never puts ids into a file being shared."""
    stem = "campaign"
    if batch is not None:
        safe = re.sub(r"[^\w.-]+", "-", batch, flags=re.ASCII)[:80]
        stem = f"batch-{safe}" if safe == batch else f"batch-{safe}-{digest(batch)[:6]}"
    return f"{'anonymous-' * anonymous}{stem}.html"


def _gather(campaign: Campaign, batch: str | None) -> tuple[Figures, pd.DataFrame, LabelWork | None]:
    now, status, cost = clock.now(), accounts.status(campaign, batch), accounts.cost(campaign, batch)
    with campaign.database.read() as connection:
        key, known = batch_id(connection, batch), all_batches(connection)
        crowd, ahead = read_crowd(connection, key), outlook(campaign, connection, key)
        labels = _label_work(campaign, connection, key)
    work, records = crowd.work, worker_table(crowd)
    batches = _batch_rows(status, cost, known, work, ahead, now)
    figures = {
        "campaign": campaign.config.title or campaign.folder.name,
        "batch": batch,
        "made_at": now,
        "currency": campaign.currency,
        "anonymous": False,
        "progress": {name: status[name] for name in (*accounts.COUNTS, "item_states", "workers")}
        | {
            "to_come": sum(row["to_come"] for row in batches),
            "expected_finish_at": timing.expected_finish(batches),
        },
        "approval_rate": _approval_rate(status),
        "time_per_hit": timing.pace_figures(work),
        "throughput": timing.throughput_figures(work),
        "hourly_wage": wage_figures(work, campaign.config.hourly_wage),
        "cost": _with_forecast(cost, ahead),
        "labels": label_figures(labels, cost["by_batch"]) if labels else {},
        "held": list_held(campaign, batch),
        "suggestions": suggestions(crowd, records, campaign.config.allowlist),
        "batches": batches,
        "workers": worker_rows(crowd, records[records["assignments"] > 0]),
    }
    return figures, work, labels


def _approval_rate(counts: Figures) -> float | None:
    return ratio(counts["approved"], counts["approved"] + counts["rejected"])


def _with_forecast(cost: Figures, ahead: Outlook) -> Figures:
    forecast = cents_of(cost["total"]) + cents_of(cost["committed"]) + ahead.cents
    beyond = ahead.cents - ahead.imported - max(0, cents_of(cost["remaining"]))
    return {name: value for name, value in cost.items() if not name.startswith("by_")} | {
        "to_buy": decimal_text(ahead.cents),
        "forecast": decimal_text(forecast),
        "over_budget": decimal_text(beyond) if beyond > 0 else None,
    }


def _batch_rows(
    status: Figures, cost: Figures, known: dict[str, Row], work: pd.DataFrame, ahead: Outlook, now: int
) -> list[Figures]:
    costs = {row["batch"]: row for row in cost["by_batch"]}
    paces = work_by(work, "batch")[["median_seconds", "hourly"]].reindex([row.id for row in known.values()])
    pace_of = dict(zip(known, plain_rows(paces), strict=True))
    times = work[["submitted_at", "seconds"]]
    places = work.groupby("batch").indices
    rows = []
    for counts in status["batches"]:
        batch = known[counts["batch"]]
        to_come = counts["open_slots"] + ahead.assignments[batch.id]
        finish = timing.finish_figures(times.iloc[places.get(batch.id, [])], batch.created_at, to_come, now)
        own = {"id": batch.id, "approval_rate": _approval_rate(counts)}
        rows.append(counts | costs[batch.name] | own | pace_of[batch.name] | finish)
    return rows


def _label_work(campaign: Campaign, connection: Connection, batch: int | None) -> LabelWork | None:
    labelled = label_frame(connection, batch)
    items = labelled[~labelled["is_gold"]]
    if items.empty:
        return None
    if not (pose_batches := set(items.loc[items["kind"] == "pose", "batch_id"].tolist())):
        return LabelWork(items)
    from crowdops.campaign.pose_report import with_poses

    return with_poses(campaign, connection, items, pose_batches)
