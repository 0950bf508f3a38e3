"""What posting a file of items would do and cost. Nothing here posts."""

import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from crowdops import clock
from crowdops.campaign.budget import budget_left
from crowdops.campaign.collect import collect_embedded, refresh
from crowdops.campaign.intake import bundled, checked_items, load_kind, mix_in_gold
from crowdops.campaign.orders import ask_price, hit_cost
from crowdops.campaign.quals import admission_for
from crowdops.campaign.session import Campaign
from crowdops.campaign.standing import allowlist_members
from crowdops.config.tasks import TaskSettings
from crowdops.errors import InputError
from crowdops.formats.ids import fold
from crowdops.formats.items import Item
from crowdops.kinds.base import Kind
from crowdops.ledger import outbox
from crowdops.ledger.batches import (
    all_batches,
    posted_items,
)
from crowdops.ledger.labels import Label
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
    if not wage or not settings.reward:
        return warnings
    with campaign.database.read() as connection:
        times = work_seconds(connection, task.name)
    if len(times) >= ENOUGH_TO_MEASURE:
        pace = statistics.median(times)
        if (hourly := int(settings.reward * clock.HOUR / pace)) < wage:
            warnings.append(
                f"At the measured pace of {clock.format_duration(pace)} a HIT this pays "
                f"{campaign.money(hourly)} an hour, below `hourly_wage` ({campaign.money(wage)})."
            )
    return warnings
