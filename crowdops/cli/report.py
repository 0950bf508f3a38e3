"""Commands that show figures: the report, and workers' records."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from crowdops.cli.common import Batch, Json, note, opened, say, say_json, table_text
from crowdops.clock import format_time

commands = typer.Typer()
worker_commands = typer.Typer()

Order = Literal["assignments", "approval", "pace", "hourly", "earned", "quality", "recent"]
SORT_KEYS = {"approval": "approval_rate", "pace": "median_seconds", "recent": "last_at"}
HEADINGS = {
    "block": "To block (crowdops workers block WORKER)",
    "look": "To look at (crowdops workers show WORKER)",
    "allowlist": "To allowlist (crowdops workers allowlist --pin WORKER)",
}


@commands.command()
def report(
    context: typer.Context,
    batch: Batch = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, in the campaign's reports folder.")
    ] = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out workers' ids, names and words, for sharing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML report: progress, pace, pay, workers, labels and cost.

    Example: crowdops report --batch objects-1 --anonymous --out for-the-funder.html
    """
    from crowdops.campaign.reports import publish_report

    with opened(context, fresh=True) as campaign:
        path, figures = publish_report(campaign, batch, out, anonymous)
    say_json({"out": path} | figures) if as_json else say(f"Wrote {path}")


def _work_cells(row: dict[str, Any]) -> dict[str, str]:
    from crowdops.report.wording import count, duration, share

    return {
        "assignments": count(row["assignments"]),
        "rejected": count(row["rejected"]),
        "approval": "" if row["approval_rate"] is None else share(row["approval_rate"]),
        "median time": "" if row["median_seconds"] is None else duration(row["median_seconds"]),
        "hourly": row["hourly"],
    }


def _table(rows: list[dict[str, Any]]) -> str:
    """Without the columns that are empty throughout."""
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    return table_text(names, ([row[name] for name in names] for row in rows))


def _record_cells(row: dict[str, Any]) -> dict[str, Any]:
    from crowdops.report.wording import day

    return {
        "worker": row["worker"],
        "name": row["name"],
        **_work_cells(row),
        "earned": row["earned"],
        "quality": None if row["quality"] is None else f"{row['quality']:.2f}",
        "last seen": row["last_at"] and day(row["last_at"]),
        "standing": None if row["standing"] == "ordinary" else row["standing"],
    }


@worker_commands.command("list")
def list_(
    context: typer.Context,
    batch: Batch = None,
    sort: Annotated[Order, typer.Option(help="The highest first.")] = "assignments",
    reverse: Annotated[bool, typer.Option("--reverse", help="The lowest first.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N.")] = None,
    as_json: Json = False,
) -> None:
    """List workers with their history, approval, pace, earnings, quality and standing.

    Example: crowdops workers list --sort approval --reverse --limit 20
    """
    from crowdops.campaign.worker_records import list_workers

    with opened(context, fresh=True) as campaign:
        rows = list_workers(campaign, batch)
    key, sign = SORT_KEYS.get(sort, sort), 1 if reverse else -1
    rows = sorted(rows, key=lambda row: (row[key] is None, sign * float(row[key] or 0)))[:limit]
    if as_json:
        return say_json({"workers": rows})
    return say(_table([_record_cells(row) for row in rows]) if rows else "There are no workers yet.")


@worker_commands.command()
def show(
    context: typer.Context,
    worker: Annotated[str, typer.Argument(metavar="WORKER", help="An id or a name.")],
    latest: Annotated[int, typer.Option(min=0, max=10**9, metavar="N", help="Assignments to list.")] = 10,
    as_json: Json = False,
) -> None:
    """Show one worker's record, by batch, with their latest assignments and the reason for each decision."""
    from crowdops.campaign.worker_records import show_worker

    with opened(context, fresh=True) as campaign:
        record = show_worker(campaign, worker, latest)
    if as_json:
        return say_json(record)
    case, reliability = record["suggestion"], record["reliability"]
    facts = _record_cells(record) | {
        "standing": ": ".join(filter(None, [record["standing"], record["block_reason"]])),
        "undecided": record["submitted"],
        "presumed paid": record["presumed_paid"],
        "bonuses": float(record["bonuses"]) and f"{record['bonuses']} of what was earned",
        "gold": record["gold_tried"] and f"{record['gold_score']:.2f} on {record['gold_tried']:,} item(s)",
        "reliability": None if reliability is None else f"{reliability:.2f}",
        "suggestion": case and f"{case['action']}. {' '.join(case['evidence'])}",
    }
    tables = (
        [{"batch": row["batch"], **_work_cells(row)} for row in record["batches"]],
        [
            {name: row[name] for name in ("assignment", "batch", "seconds", "status")}
            | {"submitted": format_time(row["submitted_at"]), "reason": row["reason"]}
            for row in record["latest"]
        ],
    )
    lines = [f"{name:<15}{' '.join(str(value).split())}" for name, value in facts.items() if value]
    return say("\n\n".join(["\n".join(lines), *(_table(rows) for rows in tables if rows)]))


@worker_commands.command()
def suggest(context: typer.Context, batch: Batch = None, as_json: Json = False) -> None:
    """List workers to block, look at or allowlist, with the evidence. Nothing is changed.

    Nobody is named on fewer than ten assignments, or for what could be chance or a bad batch.
    """
    from crowdops.campaign.worker_records import suggest_workers

    with opened(context, fresh=True) as campaign:
        cases = suggest_workers(campaign, batch)
    groups = {action: [case for case in cases if case["action"] == action] for action in HEADINGS}
    if as_json:
        return say_json(groups)
    if not cases:
        return note("There is not enough evidence to suggest anything about anyone.")
    tables = {
        HEADINGS[action]: [
            {"worker": case["worker"], "name": case["name"], "evidence": " ".join(case["evidence"])}
            for case in group
        ]
        for action, group in groups.items()
    }
    return say("\n\n".join(f"{heading}\n{_table(rows)}" for heading, rows in tables.items() if rows))
