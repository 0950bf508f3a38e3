"""Posting a file of items under a task."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from crowdops import clock
from crowdops.campaign.allowlist import sync_allowlist
from crowdops.campaign.budget import BudgetError, budget_left, require_budget
from crowdops.campaign.intake import checked_items, load_kind
from crowdops.campaign.orders import NewHit, Orderer, terms_of
from crowdops.campaign.post_plan import PostPlan, plan_post
from crowdops.campaign.sending import Delivery, deliver
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.campaign.standing import sync_blocks
from crowdops.errors import InputError
from crowdops.formats.files import write_text
from crowdops.formats.items import Item
from crowdops.formats.table import cell_text, write_csv
from crowdops.ledger import outbox
from crowdops.ledger.batches import (
    add_items,
    ensure_batch,
    freeze_task,
    load_items,
)
from crowdops.ledger.labels import Label, save_labels
from crowdops.ledger.records import Task


def post(
    campaign: Campaign,
    items: Path | str,
    task: str,
    *,
    batch: str | None = None,
    pilot: int | None = None,
    again: bool = False,
    waves: bool = False,
    only_uncertain: bool = False,
    masks: Path | None = None,
    confirm: Confirm = go_ahead,
) -> tuple[PostPlan, Delivery]:
    """Post the items that this task has not had yet. After any failure, a rerun sends only the rest.

    `only_uncertain` keeps an item's automatic mask, from `masks` or from its scene, wherever that is sure.
    """
    with campaign.locked():
        plan = plan_post(campaign, Path(items), task, batch, pilot, again, waves, only_uncertain, masks)
        with _drafted(campaign, plan):
            if not confirm(plan):
                return plan, Delivery()
            check_affordable(campaign, plan)
            fresh = queue_items(
                campaign, plan.kind.task, plan.batch, plan.bundles, waves, plan.automatic, plan.settled
            )
            return plan, deliver(campaign, fresh)


def _drafted(campaign: Campaign, plan: PostPlan) -> AbstractContextManager[None]:
    if not plan.bundles:
        return nullcontext()
    settings = plan.kind.task.settings
    terms = terms_of(campaign, settings, create=False)
    return campaign.market.drafted(terms, len(plan.bundles) * settings.assignments)


def check_affordable(campaign: Campaign, plan: PostPlan) -> None:
    if not plan.affordable:
        require_budget(
            plan.budget_left, plan.set_aside, campaign.currency, ", or post fewer with --pilot or --waves"
        )
        funds = campaign.money((plan.quote and plan.quote.funds) or 0)
        raise BudgetError(
            f"This needs {campaign.money(plan.total)}, but the marketplace holds only {funds} for you. "
            "Add funds there, or post fewer with --pilot."
        )


def queue_items(
    campaign: Campaign,
    task: Task,
    batch: str,
    bundles: list[list[Item]],
    waves: bool = False,
    automatic: Mapping[str, Label] | None = None,
    settled: Sequence[Item] = (),
) -> range:
    """Record the items and the intent to post them, and set their cost aside, in one transaction."""
    if not bundles and not settled:
        return range(0)
    settings, now = task.settings, clock.now()
    orderer = Orderer(campaign, task)
    sync_blocks(campaign)
    if settings.allowlist:
        sync_allowlist(campaign)
    with campaign.database.write() as connection:
        campaign.bind(connection)
        shared = {
            "batch_id": ensure_batch(connection, batch, task.name, "posted", now),
            "task_id": freeze_task(connection, task.name, settings.model_dump(mode="json"), task.page),
            "state": "waiting" if waves else "open",
            "wanted": settings.assignments,
        }
        new = [shared | {"name": i.name, "data": i.data, "gold": i.gold} for b in bundles for i in b]
        new += [
            shared | {"name": i.name, "data": i.data, "gold": None, "state": "answered", "wanted": 0}
            for i in settled
        ]
        ids = add_items(connection, new)
        guesses = ((key, (automatic or {}).get(str(row["name"]))) for key, row in zip(ids, new, strict=True))
        save_labels(connection, [replace(label, item_id=key) for key, label in guesses if label], now)
        if waves:
            return range(0)
        rows, order = load_items(connection, ids), iter(ids)
        hits = [NewHit([rows[next(order)] for _ in bundle], settings.assignments) for bundle in bundles]
        calls = orderer.new_hits(connection, hits, now)
        require_budget(
            budget_left(connection, campaign.config.budget), sum(c.reserved for c in calls), campaign.currency
        )
        return outbox.queue(connection, calls, now)


def write_preview(campaign: Campaign, plan: PostPlan) -> Path:
    path = campaign.folder / "reports" / "preview.html"
    write_text(path, plan.kind.render([item.data for item in plan.bundles[0]]))
    return path


def write_input_file(campaign: Campaign, items: Path, task: str, pilot: int | None, out: Path | None) -> int:
    """The checked items as the requester website's input file, which Turkle takes. Nothing is posted."""
    if out and out.resolve() == items.resolve():
        raise InputError("--csv-out must not be the items file itself.")
    rows = [item.data for item in checked_items(campaign, load_kind(campaign, task), items)[:pilot]]
    header = list(dict.fromkeys(["item", *(name for row in rows for name in row)]))
    if out:
        write_csv(out, header, ([cell_text(row.get(name)) for name in header] for row in rows))
    return len(rows)
