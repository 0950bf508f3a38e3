"""One turn of the loop, for cron."""

from dataclasses import dataclass, field

from crowdops import clock
from crowdops.campaign.allowlist import is_in_use, sync_allowlist
from crowdops.campaign.bonuses import top_ups_owed
from crowdops.campaign.collect import collect
from crowdops.campaign.fusing import ask_for_more, fuse_new_answers
from crowdops.campaign.judging import judge_ledger
from crowdops.campaign.post_plan import ENOUGH_TO_MEASURE
from crowdops.campaign.restock import RestockPlan, carry_out, plan_restock
from crowdops.campaign.reviewing import apply_findings
from crowdops.campaign.sending import Delivery
from crowdops.campaign.session import Campaign
from crowdops.campaign.standing import sync_blocks
from crowdops.campaign.stopping import expire_stopped
from crowdops.ledger import outbox
from crowdops.ledger.batches import digest
from crowdops.ledger.facts import campaign_facts, raised_alarms, replace_alarms, set_facts
from crowdops.ledger.judging import held_work
from crowdops.ledger.lock import BusyError
from crowdops.markets.protocol import MarketDownError
from crowdops.money import decimal_text

LONGEST_WAIT_FOR_LOCK = 6 * clock.HOUR


@dataclass(frozen=True)
class Alarm:
    name: str
    text: str
    about: object = None
    """What has to change for the alarm to count as new."""


@dataclass
class Tick:
    done: list[str] = field(default_factory=list)
    alarms: list[str] = field(default_factory=list)
    """Why a person is needed. An unchanged alarm is here only once a day."""

    def count(self, wording: str, number: int) -> None:
        if number:
            self.done.append(wording.format(number))


def tick(campaign: Campaign) -> Tick:
    result = Tick()
    try:
        with campaign.locked(wait=False):
            try:
                alarms, complete = _turn(campaign, result), True
            except MarketDownError as error:
                alarms, complete = [Alarm("down", str(error))], False
            result.alarms = _sound(campaign, alarms + _standing_alarms(campaign), complete)
            _refresh_report(campaign, bool(result.done))
    except BusyError:
        with campaign.database.read() as connection:
            last = campaign_facts(connection).ticked_at
        if last and clock.now() - last > LONGEST_WAIT_FOR_LOCK:
            text = f"Another command has held the lock since {clock.format_time(last)}. Is it at a prompt?"
            result.alarms = _sound(campaign, [Alarm("locked", text)], complete=False)
    return result


def _turn(campaign: Campaign, result: Tick) -> list[Alarm]:
    alarms: list[Alarm] = []

    def account_for(delivery: Delivery) -> None:
        result.done += delivery.deed_lines()
        delivery.raise_if_down()
        alarms.extend(
            Alarm(f"call: {fault}", line)
            for fault, line in zip(delivery.faults, delivery.fault_lines(), strict=True)
        )

    with campaign.database.write() as connection:
        set_facts(connection, ticked_at=clock.now())
        is_bound = campaign_facts(connection).marketplace is not None
    account_for(expire_stopped(campaign))
    news = collect(campaign)
    result.count("Collected {} assignment(s)", news["assignments"])
    result.count("Found {} HIT(s) made by other programs", news["hits"])
    result.count("Booked {} decision(s) made on the marketplace", news["decisions"])
    if not is_bound:
        return alarms
    plan = judge_ledger(campaign, None, None)
    newly_held, delivery = apply_findings(campaign, plan)
    account_for(delivery)
    result.count("Held {} assignment(s) for a person; see `crowdops review held`", newly_held)
    result.count("Marked {} paid assignment(s) unusable", len(plan.having("unusable")))
    alarms += _fuse(campaign, result)
    sync_blocks(campaign)
    if is_in_use(campaign):
        change = sync_allowlist(campaign)
        result.count("{} worker(s) joined the allowlist", len(change.joining))
        result.count("{} worker(s) left the allowlist", len(change.leaving))
    restock = plan_restock(campaign, release=True)
    account_for(carry_out(campaign, restock))
    alarms += [Alarm(f"stalled: {text}", text) for text in campaign.market.stalled()]
    return alarms + _report_restock(restock, result) + _pay_alarms(campaign)


def _pay_alarms(campaign: Campaign) -> list[Alarm]:
    """A marketplace with a floor checks it again at the pace that people really kept."""
    if (floor_in := campaign.market.customs.hourly_floor) is None:
        return []
    floor = floor_in(campaign.currency)
    return [
        Alarm(
            f"underpaid: {task}",
            f"At its median pace {task} pays under the required {campaign.money(floor)} an hour. "
            f"Run `crowdops workers top-up --task {task} --wage {decimal_text(floor)}`, and raise `reward`.",
        )
        for task in campaign.config.tasks
        if top_ups_owed(campaign, task, floor, ENOUGH_TO_MEASURE)
    ]


def _fuse(campaign: Campaign, result: Tick) -> list[Alarm]:
    progress = fuse_new_answers(campaign)
    result.count("Labelled {} item(s)", progress.changed["agreed"])
    result.count("Left {} item(s) unresolved", progress.changed["unresolved"])
    result.count("{} item(s) need one more answer", ask_for_more(campaign))
    if not progress.faults:
        return []
    text = (
        f"{len(progress.faults)} item(s) or photo(s) got no label. The first: {min(progress.faults.values())}"
    )
    return [Alarm("labels", text, sorted(progress.faults))]


def _report_restock(plan: RestockPlan, result: Tick) -> list[Alarm]:
    for why in sorted(set(plan.given_up.values())):
        result.count(f"Gave up on {{}} item(s): {why}", list(plan.given_up.values()).count(why))
    text = f"The budget is reached: {plan.unaffordable} item(s) still need answers. Raise `budget` to go on."
    return [Alarm("budget", text)] if plan.unaffordable else []


def _standing_alarms(campaign: Campaign) -> list[Alarm]:
    with campaign.database.read() as connection:
        held, calls = held_work(connection), outbox.calls_in(connection, "held")
    soon = clock.now() + campaign.config.review.alarm_before
    urgent = [row for row in held if row.status == "submitted" and row.auto_approve_at <= soon]
    disputed = [row for row in held if row.held_by == "dispute"]
    paid = [row for row in held if row.status == "approved"]
    alarms = []
    if urgent:
        first = clock.format_time(urgent[0].auto_approve_at)
        text = f"{len(urgent)} held assignment(s) will be approved automatically, from {first}."
        alarms.append(Alarm("held", f"{text} See `crowdops review held`.", max(row.id for row in urgent)))
    if paid:
        text = f"{len(paid)} paid assignment(s) are still held. See `crowdops review held`."
        alarms.append(Alarm("paid and held", text, max(row.id for row in paid)))
    if disputed:
        text = f"{len(disputed)} rejection(s) are disputed. See `crowdops review held`."
        alarms.append(Alarm("disputes", text, sorted(row.id for row in disputed)))
    if calls:
        text = f"The fate of {len(calls)} call(s) is unknown. See `crowdops outbox`."
        alarms.append(Alarm("outbox", text, calls[-1].id))
    return alarms


def _sound(campaign: Campaign, alarms: list[Alarm], complete: bool) -> list[str]:
    """The alarms that are new, changed or a day old. After a `complete` turn, those not raised are over."""
    now, sounded = clock.now(), []
    with campaign.database.write() as connection:
        before = {name: (row.about, row.raised_at) for name, row in raised_alarms(connection).items()}
        after = {} if complete else dict(before)
        for alarm in {alarm.name: alarm for alarm in alarms}.values():
            about, raised_at = before.get(alarm.name, ("", 0))
            if about != digest(alarm.about) or now - raised_at >= clock.DAY:
                about, raised_at = digest(alarm.about), now
                sounded.append(alarm.text)
            after[alarm.name] = (about, raised_at)
        if after != before:
            replace_alarms(connection, after)
    return sounded


def _refresh_report(campaign: Campaign, anyway: bool) -> None:
    with campaign.database.read() as connection:
        facts = campaign_facts(connection)
        mark = f"{facts.exchange_revision}-{outbox.last_id(connection)}"
    if anyway or mark != (facts.reported or "0-0"):
        from crowdops.campaign.reports import write_report

        write_report(campaign)
        with campaign.database.write() as connection:
            set_facts(connection, reported=mark)
