"""Bonuses, each paid once, and top-ups to an hourly wage."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from crowdops import clock
from crowdops.campaign.budget import budget_left, require_budget
from crowdops.campaign.collect import collect
from crowdops.campaign.holds import checked_text
from crowdops.campaign.sending import Delivery, deliver, new_token
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.campaign.standing import Directory
from crowdops.errors import BadFileError, InputError, Problem, raise_if_any
from crowdops.exchange.decisions import MAX_BONUS_REASON
from crowdops.formats.ids import id_text
from crowdops.formats.table import cell_text, read_records
from crowdops.ledger import outbox
from crowdops.ledger.bonuses import approved_work, granted_bonuses, latest_assignments
from crowdops.ledger.judging import find_assignments
from crowdops.ledger.records import Bonus, Call
from crowdops.ledger.rows import Row
from crowdops.money import parse_cents

COLUMNS = {
    "worker": "worker_id",
    "assignment": "assignment_id",
    "amount": "bonus_amount",
    "reason": "message",
}
TOP_UP_REASON = "Hourly top-up for the task "


@dataclass(frozen=True)
class Wanted:
    worker: str
    amount: int
    reason: str
    assignment: str = ""
    source: Path | str = "the bonus"
    line: int | None = None


@dataclass(frozen=True)
class BonusPlan:
    calls: list[Call]
    already_paid: int
    unsent: int
    budget_left: int

    @property
    def amount(self) -> int:
        return sum(call.payload["amount"] for call in self.calls)

    @property
    def total(self) -> int:
        return sum(call.reserved for call in self.calls)


def read_bonuses(path: Path, reason: str | None) -> list[Wanted]:
    """Rows of `worker`, `amount`, and optionally `assignment` and `reason`; MTurk's names work too."""
    problems: list[Problem] = []
    wanted = []
    for line, row in read_records(path, [*COLUMNS, *COLUMNS.values()], problems):
        given = {name: row.get(name, row.get(other)) for name, other in COLUMNS.items()}
        try:
            amount = parse_cents(cell_text(given["amount"]))
        except ValueError as error:
            problems.append(Problem(path, line, f"`amount`: {error}"))
        else:
            words = cell_text(given["reason"]).strip() or reason or ""
            wanted.append(
                Wanted(id_text(given["worker"]), amount, words, id_text(given["assignment"]), path, line)
            )
    raise_if_any(problems)
    if not wanted:
        raise BadFileError(Problem(path, None, "holds no bonuses"))
    return wanted


def pay_bonuses(
    campaign: Campaign, wanted: Sequence[Wanted], again: bool = False, confirm: Confirm = go_ahead
) -> tuple[BonusPlan, Delivery]:
    with campaign.locked():
        _catch_up(campaign)
        return _pay(campaign, _plan(campaign, wanted, again), confirm)


def top_up(
    campaign: Campaign, task: str, wage: int, confirm: Confirm = go_ahead
) -> tuple[BonusPlan, Delivery]:
    """Bring a task's approved work up to `wage` an hour at its median pace, so idle tabs earn nothing."""
    with campaign.locked():
        _catch_up(campaign)
        if (wanted := top_ups_owed(campaign, task, wage)) is None:
            raise InputError(f"The task {task!r} has no approved, paid work to top up.")
        return _pay(campaign, _plan(campaign, wanted, again=True), confirm)


def top_ups_owed(campaign: Campaign, task: str, wage: int, enough: int = 1) -> list[Wanted] | None:
    """None until `enough` approved assignments show the pace."""
    with campaign.database.read() as connection:
        work, granted = approved_work(connection, task), granted_bonuses(connection)
    work = [row for row in work if row.reward and row.work_seconds is not None]
    if len(work) < enough:
        return None
    fair = Fraction(statistics.median(row.work_seconds for row in work)) * wage / clock.HOUR
    reason = f"{TOP_UP_REASON}{task}."
    owed: dict[str, Fraction] = defaultdict(Fraction)
    for row in work:
        owed[row.worker_id] += fair - row.reward
    for earlier in granted:
        owed[earlier.worker] -= earlier.bonus.amount * (earlier.bonus.reason == reason)
    latest = {row.worker_id: row.market_id for row in work}
    return [Wanted(w, math.ceil(cents), reason, latest[w]) for w, cents in owed.items() if cents > 0]


def _catch_up(campaign: Campaign) -> None:
    deliver(campaign, send=False).raise_if_down()
    collect(campaign)


def _plan(campaign: Campaign, wanted: Sequence[Wanted], again: bool) -> BonusPlan:
    targets = _find_targets(campaign, wanted)
    with campaign.database.read() as connection:
        granted, left = granted_bonuses(connection), budget_left(connection, campaign.config.budget)
    times = Counter(earlier.bonus for earlier in granted)
    unsettled = {earlier.bonus for earlier in granted if not earlier.settled}
    # Without an assignment named, the newest is used, and that changes; so any of the worker's counts.
    to_worker = {(earlier.worker, earlier.bonus.amount, earlier.bonus.reason) for earlier in granted}
    calls = []
    for want, work in zip(wanted, targets, strict=True):
        bonus = Bonus(work.market_id, want.amount, want.reason.strip())
        repeated = times[bonus] if want.assignment else (work.worker_id, *bonus[1:]) in to_worker
        if bonus in unsettled or (repeated and not again):
            continue
        times[bonus] += 1
        unsettled.add(bonus)
        to_worker.add((work.worker_id, bonus.amount, bonus.reason))
        payload = bonus._asdict() | {"worker": work.worker_id, "nth": times[bonus]}
        cost = bonus.amount + campaign.fees.on_bonus(bonus.amount)
        calls.append(Call("bonus", payload, new_token(campaign), work.batch_id, None, work.id, cost))
    return BonusPlan(calls, len(wanted) - len(calls), sum(not earlier.settled for earlier in granted), left)


def _find_targets(campaign: Campaign, wanted: Sequence[Wanted]) -> list[Row]:
    """The assignment that each bonus goes with."""
    directory, targets, problems = Directory(campaign), [], []
    with campaign.database.read() as connection:
        named = find_assignments(connection, {want.assignment.strip().upper() for want in wanted})
        latest = latest_assignments(connection)
    for want in wanted:
        try:
            checked_text(want.reason, "The reason, which the worker reads,", MAX_BONUS_REASON)
            if want.amount <= 0:
                raise InputError("The amount must be more than 0.")
            work = named.get(want.assignment.strip().upper())
            if want.assignment and (work is None or work.origin == "imported"):
                raise InputError(f"{want.assignment} is not an assignment on this marketplace.")
            worker = work.worker_id if work and not want.worker else directory.find(want.worker)
            if work and work.worker_id != worker:
                raise InputError(f"The assignment {work.market_id} is {work.worker_id}'s, not {worker}'s.")
            if worker not in latest:
                raise InputError(f"{worker} has no assignment on this marketplace; use `workers compensate`.")
            targets.append(work or latest[worker])
        except InputError as error:
            problems.append(Problem(want.source, want.line, str(error)))
    raise_if_any(problems)
    return targets


def _pay(campaign: Campaign, plan: BonusPlan, confirm: Confirm) -> tuple[BonusPlan, Delivery]:
    if not confirm(plan):
        return plan, Delivery()
    with campaign.database.write() as connection:
        require_budget(budget_left(connection, campaign.config.budget), plan.total, campaign.currency)
        fresh = outbox.queue(connection, plan.calls, clock.now())
    return plan, deliver(campaign, fresh)
