"""Posting a file of items under a task."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from crowdops import clock
from crowdops.campaign.allowlist import sync_allowlist
from crowdops.campaign.budget import BudgetError, budget_left, require_budget
from crowdops.campaign.collect import collect_embedded, refresh
from crowdops.campaign.intake import bundled, checked_items, load_kind, mix_in_gold
from crowdops.campaign.orders import NewHit, Orderer, ask_price, hit_cost, terms_of
from crowdops.campaign.quals import admission_for
from crowdops.campaign.sending import Delivery, deliver
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.campaign.standing import allowlist_members, sync_blocks
from crowdops.config.tasks import TaskSettings
from crowdops.errors import InputError
from crowdops.formats.files import write_text
from crowdops.formats.ids import fold
from crowdops.formats.items import Item
from crowdops.formats.table import cell_text, write_csv
from crowdops.kinds.base import Kind
from crowdops.ledger import outbox
from crowdops.ledger.batches import (
    add_items,
    all_batches,
    ensure_batch,
    freeze_task,
    load_items,
    posted_items,
)
from crowdops.ledger.labels import Label, save_labels
from crowdops.ledger.records import Task
from crowdops.ledger.rows import Row
from crowdops.ledger.totals import answers_per_label, work_seconds
from crowdops.markets.protocol import Quote
from crowdops.money import decimal_text

ENOUGH_TO_MEASURE = 5
ENOUGH_TO_FORECAST = 20


@dataclass(frozen=True)
class PostPlan:
    kind: Kind
    batch: str
    bundles: list[list[Item]]
    already_posted: int
    kept_back: int
    """By `pilot`."""
    unsent: int
    """HITs that an earlier run queued and could not send."""
    unrecruited: int
    """Studies that an earlier run could not bring up to date."""
    rewards: int
    fees: int
    forecast: int
    """With the further answers that fusing labels is expected to buy."""
    budget_left: int
    waves: bool
    warnings: list[str]
    automatic: dict[str, Label]
    """By item name, with `only_uncertain`."""
    settled: list[Item]
    """Items whose automatic mask is good enough. They are recorded, and go to nobody."""
    set_aside: int
    """Of the budget. Beside a quoted total it can be up to a cent a slot more, as each fee is rounded up."""
    quote: Quote | None
    currency: str

    @property
    def items(self) -> list[Item]:
        return [item for bundle in self.bundles for item in bundle]

    @property
    def total(self) -> int:
        return self.rewards + self.fees

    @property
    def affordable(self) -> bool:
        return self.waves or (self.set_aside <= max(self.budget_left, 0) and self.is_funded)

    @property
    def is_funded(self) -> bool:
        return self.quote is None or self.quote.funds is None or self.total <= self.quote.funds

    def figures(self) -> dict[str, object]:
        as_they_are = ("batch", "already_posted", "kept_back", "warnings", "currency")
        counts = {name: getattr(self, name) for name in as_they_are}
        amounts = ("rewards", "fees", "total", "forecast", "budget_left")
        sizes = {"items": len(self.items), "hits": len(self.bundles), "automatic": len(self.settled)}
        return sizes | counts | {name: decimal_text(getattr(self, name)) for name in amounts}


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


def plan_post(
    campaign: Campaign,
    path: Path,
    name: str,
    batch: str | None,
    pilot: int | None,
    again: bool,
    waves: bool,
    only_uncertain: bool,
    masks: Path | None,
) -> PostPlan:
    kind = load_kind(campaign, name)
    task, settings = kind.task, kind.task.settings
    listed = checked_items(campaign, kind, path)
    gold = (
        checked_items(campaign, kind, campaign.folder / settings.gold, is_gold=True) if settings.gold else []
    )
    collect_embedded(campaign)
    with campaign.database.read() as connection:
        earlier = posted_items(connection, name)
        unsent = len(outbox.calls_in(connection, "queued", "sent", action="create_hit"))
        left, batches = budget_left(connection, campaign.config.budget), all_batches(connection)
        settled, mean_answers = answers_per_label(connection, name)
    if again and unsent:
        raise InputError("An earlier post is unfinished. Finish it first, by posting without --again.")
    posted = set() if again else {fold(row.name) for row in earlier if not row.is_gold}
    new = [item for item in listed if fold(item.name) not in posted]
    chosen = _pilot(new, pilot, len(listed) - len(new))
    kept_back = len(new) - len(chosen)
    automatic = _automatic(campaign, task, chosen, masks) if only_uncertain or masks else {}
    sure = {name for name, label in automatic.items() if label.status == "agreed"}
    settled_items = [item for item in chosen if item.name in sure]
    chosen = [item for item in chosen if item.name not in sure]
    gold_uses = Counter(fold(row.name) for row in earlier if row.is_gold)
    bundles = bundled(campaign, kind, mix_in_gold(chosen, gold, settings.gold_share, gold_uses), path)
    quote = ask_price(campaign, settings, len(bundles) * settings.assignments) if bundles else None
    set_aside = len(bundles) * hit_cost(campaign, task, settings.assignments)
    total = quote.total if quote else set_aside
    if set_aside > left and not waves:  # rejections and expiry may have freed some
        refresh(campaign)
        with campaign.database.read() as connection:
            left = budget_left(connection, campaign.config.budget)
    further = expected_answers(campaign, settings, settled, mean_answers) - settings.assignments
    rewards = len(bundles) * settings.assignments * settings.reward
    return PostPlan(
        kind=kind,
        batch=_batch_name(batches, batch, path.stem, name, again),
        bundles=bundles,
        already_posted=len(listed) - len(new),
        kept_back=kept_back,
        unsent=unsent,
        unrecruited=len(campaign.market.out_of_step()),
        rewards=rewards,
        fees=total - rewards,
        forecast=total + round(further * len(chosen) / settings.bundle * hit_cost(campaign, task, 1)),
        budget_left=left,
        waves=waves,
        warnings=(_warnings(campaign, task) if bundles else []) + (quote.warnings if quote else []),
        automatic=automatic,
        settled=settled_items,
        set_aside=set_aside,
        quote=quote,
        currency=campaign.currency,
    )


def _automatic(campaign: Campaign, task: Task, items: list[Item], masks: Path | None) -> dict[str, Label]:
    if task.settings.label_kind != "mask":
        raise InputError(f"--only-uncertain is for masks, which the task {task.name!r} does not collect.")
    from crowdops.campaign.batch_masks import automatic_labels

    return automatic_labels(campaign, items, masks)


def expected_answers(campaign: Campaign, settings: TaskSettings, settled: int, mean_answers: float) -> float:
    """For one item, going by those settled so far once there are enough of them."""
    expected = mean_answers if settled >= ENOUGH_TO_FORECAST else max(settings.assignments, 2) + 1
    return max(settings.assignments, min(expected, campaign.config.most_answers(settings)))


def _pilot(new: list[Item], pilot: int | None, already_posted: int) -> list[Item]:
    """A pilot counts the file's items posted before, so repeating the command after a crash adds none."""
    return new if pilot is None else new[: max(0, pilot - already_posted)]


def _batch_name(batches: dict[str, Row], chosen: str | None, stem: str, task: str, again: bool) -> str:
    def takes_more(name: str) -> bool:
        return name not in batches or (batches[name].task, batches[name].origin) == (task, "posted")

    if chosen is not None:
        if not chosen.strip() or not takes_more(chosen) or (again and chosen in batches):
            raise InputError(f"The batch name {chosen!r} is blank or taken. Choose another with --batch.")
        return chosen
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(batches) + 2))
    return next(name for name in names if name not in batches or (takes_more(name) and not again))


def _warnings(campaign: Campaign, task: Task) -> list[str]:
    settings, wage, warnings = task.settings, campaign.config.hourly_wage, []
    if settings.allowlist and not any(map(campaign.market.is_worker_id, allowlist_members(campaign))):
        raise InputError(
            f"The task {task.name!r} admits only the allowlist, which is empty. Relax [allowlist] in "
            "the config, or add people with `crowdops workers allowlist --pin`."
        )
    admission = admission_for(campaign, settings, create=False)
    if (
        campaign.market.embedded
        and not settings.allowlist
        and not campaign.market.eligible_workers(admission, 1)
    ):
        warnings.append("Nobody here qualifies for this task yet. See `workers invite` and `workers set`.")
    with campaign.database.read() as connection:
        times = work_seconds(connection, task.name)
    if wage and settings.reward and len(times) >= ENOUGH_TO_MEASURE:
        pace = statistics.median(times)
        if (hourly := int(settings.reward * clock.HOUR / pace)) < wage:
            warnings.append(
                f"At the measured pace of {clock.format_duration(pace)} a HIT this pays "
                f"{campaign.money(hourly)} an hour, below `hourly_wage` ({campaign.money(wage)})."
            )
    return warnings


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
