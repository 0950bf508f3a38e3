"""Keeping enough slots on offer: after rejections, disagreement and expiry, and in waves."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from crowdops import clock
from crowdops.campaign.budget import budget_left
from crowdops.campaign.orders import NewHit, hit_cost, orderers_for
from crowdops.campaign.quals import admission_for
from crowdops.campaign.sending import Delivery, deliver
from crowdops.campaign.session import Campaign
from crowdops.ledger import outbox
from crowdops.ledger.batches import change_items, items_of_hits, load_hits, load_items, posted_tasks
from crowdops.ledger.labels import give_up_on
from crowdops.ledger.records import Task
from crowdops.ledger.rows import Row, chunks
from crowdops.ledger.supply import answerers, taken_slots, unfinished_items, waiting_items
from crowdops.money import LARGE_HIT_ASSIGNMENTS

MOST_WASTED_ANSWERS = 10
NOBODY_LEFT = "no eligible worker is left"
TOO_MANY_WASTED = f"{MOST_WASTED_ANSWERS} answers to it could not be used"


@dataclass(frozen=True)
class Order:
    task_id: int
    items: list[int]
    slots: int
    """To be put on offer."""
    cost: int
    why: str
    """`more`, `extension` or `wave`."""
    hit: Row | None = None
    """The HIT to reopen, and with it the slots that it will then have. Otherwise a new one is made."""
    total_slots: int = 0


@dataclass
class RestockPlan:
    orders: list[Order] = field(default_factory=list)
    answered: list[int] = field(default_factory=list)
    given_up: dict[int, str] = field(default_factory=dict)
    unaffordable: int = 0
    """Items that need an answer which the budget does not cover."""

    cost: int = 0

    def add(self, order: Order) -> None:
        self.orders.append(order)
        self.cost += order.cost

    def slots_by_cause(self) -> Counter[str]:
        tally = Counter[str]()
        for order in self.orders:
            tally[order.why] += order.slots
        return tally


def shortfall(item: Row) -> int:
    return 0 if item.ordered else int(item.wanted - item.hopeful - item.open_slots)


def plan_restock(
    campaign: Campaign,
    batch: int | None = None,
    only: Callable[[Row], bool] | None = None,
    release: bool = False,
) -> RestockPlan:
    """Started items come first. With `release`, waiting ones follow as far as the budget can finish them."""
    with campaign.database.read() as connection:
        unfinished = unfinished_items(connection, batch)
        waiting = waiting_items(connection) if release else []
        tasks = posted_tasks(connection, {item.task_id for item in (*unfinished, *waiting)})
        left = budget_left(connection, campaign.config.budget) if tasks else 0
    plan = RestockPlan(answered=[item.id for item in unfinished if item.usable >= item.wanted])
    needy = [
        item
        for item in unfinished
        if shortfall(item) > 0
        and (item.state == "open" or item.note == NOBODY_LEFT)
        and (only is None or only(item))
    ]
    hopeless = _hopeless(campaign, needy, tasks)
    plan.given_up = {
        item.id: hopeless[item.id] for item in needy if item.id in hopeless and item.state == "open"
    }
    nearest_done_first = sorted(
        (item for item in needy if item.id not in hopeless), key=lambda item: -item.hopeful
    )
    orders = list(_orders(campaign, nearest_done_first, tasks))
    if orders and campaign.market.customs.fills_bundles:
        orders = _without_early_remnants(orders, unfinished, tasks, sees_every_need=only is None)
    for order in orders:
        if order.cost <= max(0, left - plan.cost):
            plan.add(order)
        else:
            plan.unaffordable += len(order.items)
    if waiting and not plan.unaffordable:
        started = [
            i for i in unfinished if i.state == "open" and i.usable < i.wanted and i.id not in hopeless
        ]
        _release(campaign, plan, waiting, started, tasks, left)
    return plan


def _without_early_remnants(
    orders: list[Order], unfinished: Sequence[Row], tasks: dict[int, Task], sees_every_need: bool
) -> list[Order]:
    """A short bundle costs as much as a full one, so it waits while answers that may fill it are to come."""
    group_of = {item.id: (item.batch_id, item.task_id) for item in unfinished}
    full = [order for order in orders if len(order.items) >= tasks[order.task_id].settings.bundle]
    busy = {group_of[order.items[0]] for order in full} | {
        group_of[item.id]
        for item in unfinished
        if item.open_slots
        or item.ordered
        or (tasks[item.task_id].settings.label_kind and not sees_every_need)
    }
    return full + [
        order
        for order in orders
        if len(order.items) < tasks[order.task_id].settings.bundle and group_of[order.items[0]] not in busy
    ]


def _hopeless(campaign: Campaign, needy: Sequence[Row], tasks: dict[int, Task]) -> dict[int, str]:
    with campaign.database.read() as connection:
        done_by = answerers(connection, [item.id for item in needy])
    enough = 1 + max(map(len, done_by.values()), default=0)

    @cache
    def eligible(task_id: int) -> set[str] | None:
        return campaign.market.eligible_workers(admission_for(campaign, tasks[task_id].settings), enough)

    reasons = {}
    for item in needy:
        if (
            item.submitted - item.hopeful
            >= MOST_WASTED_ANSWERS + tasks[item.task_id].settings.assignments - 1
        ):
            reasons[item.id] = TOO_MANY_WASTED
        elif (
            (crowd := eligible(item.task_id)) is not None
            and crowd <= done_by[item.id]
            and (crowd or item.submitted)
        ):
            reasons[item.id] = NOBODY_LEFT
    return reasons


def _orders(campaign: Campaign, needy: Sequence[Row], tasks: dict[int, Task]) -> Iterator[Order]:
    """Reuse an item's last HIT where all its items need the same and MTurk's rule about ten allows."""
    need = {item.id: shortfall(item) for item in needy}
    last_hits = {item.last_hit for item in needy if item.last_hit}
    with campaign.database.read() as connection:
        hits, contents = load_hits(connection, last_hits), items_of_hits(connection, last_hits)
        taken, refused = taken_slots(connection, last_hits), outbox.hits_refused_reopening(connection)
    homeless: dict[tuple[int, int, int], list[int]] = defaultdict(list)
    for item in needy:
        if (slots := need.get(item.id)) is None:
            continue
        hit = hits.get(item.last_hit)
        if hit and hit.id not in refused and all(need.get(other) == slots for other in contents[hit.id]):
            total = taken.get(hit.id, 0) + hit.open_slots + slots
            if hit.slots <= total and not hit.slots < LARGE_HIT_ASSIGNMENTS <= total:
                why = "extension" if total == hit.slots else "more"
                yield Order(
                    item.task_id, contents[hit.id], slots, slots * (hit.reward + hit.fee), why, hit, total
                )
                for other in contents[hit.id]:
                    del need[other]
                continue
        homeless[item.batch_id, item.task_id, need.pop(item.id)].append(item.id)
    for (_, task_id, slots), item_ids in homeless.items():
        for bundle in chunks(item_ids, tasks[task_id].settings.bundle):
            yield Order(task_id, bundle, slots, hit_cost(campaign, tasks[task_id], slots), "more")


def _release(
    campaign: Campaign,
    plan: RestockPlan,
    waiting: Sequence[Row],
    started: Sequence[Row],
    tasks: dict[int, Task],
    left: int,
) -> None:
    """An item is opened only if the budget could take it, and every started one, to the cap on answers."""

    def worst_case(task_id: int, wanted: int) -> int:
        task = tasks[task_id]
        return max(0, campaign.config.most_answers(task.settings) - wanted) * hit_cost(campaign, task, 1)

    left -= plan.cost + sum(worst_case(item.task_id, item.wanted) for item in started)
    open_now = Counter(item.batch_id for item in started)
    queues: dict[tuple[int, int], list[int]] = defaultdict(list)
    for item in waiting:
        queues[item.batch_id, item.task_id].append(item.id)
    for (batch, task_id), item_ids in queues.items():
        settings = tasks[task_id].settings
        cost = hit_cost(campaign, tasks[task_id], settings.assignments)
        for bundle in chunks(item_ids, settings.bundle):
            needed = cost + len(bundle) * worst_case(task_id, settings.assignments)
            # With nothing under way, nothing is gained by keeping the last of the budget back.
            affordable = needed <= max(left, 0) or (not open_now.total() and cost <= left)
            if open_now[batch] >= settings.wave or not affordable:
                plan.unaffordable += 0 if open_now.total() else len(item_ids)
                break
            plan.add(Order(task_id, bundle, settings.assignments, cost, "wave"))
            left -= needed
            open_now[batch] += len(bundle)


def carry_out(campaign: Campaign, plan: RestockPlan) -> Delivery:
    now = clock.now()
    with campaign.database.read() as connection:
        tasks = posted_tasks(connection, {order.task_id for order in plan.orders})
    orderers = orderers_for(campaign, tasks)
    with campaign.database.write() as connection:
        # Another program may have drawn on the budget since the plan was made. The next run plans again.
        orders = (
            plan.orders
            if not plan.cost or plan.cost <= budget_left(connection, campaign.config.budget)
            else []
        )
        ordered = [item for order in orders for item in order.items]
        states = dict.fromkeys(plan.answered, ("answered", None)) | dict.fromkeys(ordered, ("open", None))
        changes = states | {item: ("given_up", why) for item, why in plan.given_up.items()}
        change_items(
            connection,
            [{"id": item, "state": state, "note": note} for item, (state, note) in changes.items()],
        )
        give_up_on(connection, plan.given_up)
        rows = load_items(connection, ordered)
        calls = [orderers[o.task_id].reopening(o.hit, o.total_slots, o.cost) for o in orders if o.hit]
        for task_id, orderer in orderers.items():
            new = [
                NewHit([rows[item] for item in o.items], o.slots)
                for o in orders
                if o.task_id == task_id and not o.hit
            ]
            calls += orderer.new_hits(connection, new, now)
        fresh = outbox.queue(connection, calls, now)
    return deliver(campaign, fresh) if fresh else Delivery()
