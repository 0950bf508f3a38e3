"""Reviewing: collect, judge, send, and reopen what was wasted."""

from collections import Counter
from dataclasses import dataclass, field

from crowdops import clock
from crowdops.campaign.collect import collect
from crowdops.campaign.judging import Finding, ReviewPlan, judge_ledger
from crowdops.campaign.restock import RestockPlan, carry_out, plan_restock
from crowdops.campaign.sending import TURNING_DOWN, Delivery, deliver, new_token
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.ledger import outbox
from crowdops.ledger.batches import batch_id
from crowdops.ledger.judging import change_annotations
from crowdops.ledger.records import Action, Call, Ground
from crowdops.ledger.rows import Row
from crowdops.ledger.statuses import Decision, hold, settle_without_sending

PAUSE_THAT_NEEDS_A_SECOND_LOOK = 2
CALLED_FOR: dict[str, Action] = {
    "approve": "approve",
    "reverse": "approve",
    "reject": "reject",
    "ask_return": "ask_return",
}


@dataclass
class Review:
    plan: ReviewPlan
    collected: Counter[str]
    delivery: Delivery = field(default_factory=Delivery)
    restocked: RestockPlan = field(default_factory=RestockPlan)
    newly_held: int = 0


def review(
    campaign: Campaign, batch: str | None = None, annotations: str | None = None, confirm: Confirm = go_ahead
) -> Review:
    with campaign.locked():
        with campaign.database.read() as connection:
            key = batch_id(connection, batch)
        earlier = deliver(campaign, send=False)
        earlier.raise_if_down()
        result = Review(collected=collect(campaign), plan=judge_ledger(campaign, key, annotations))
        with campaign.database.read() as connection:
            result.plan.unsent = len(outbox.calls_in(connection, "queued", "sent"))
        result.plan.reopenings = plan_restock(campaign, key, _has_wasted_answer).slots_by_cause().total()
        judged_at = clock.now()
        if not confirm(result.plan):
            return result
        if result.plan.having(*TURNING_DOWN) and clock.now() - judged_at > PAUSE_THAT_NEEDS_A_SECOND_LOOK:
            _withdraw_overtaken_rejections(result.plan, judge_ledger(campaign, key, annotations))
        result.newly_held, delivery = apply_findings(campaign, result.plan)
        result.delivery = earlier + delivery
        if not result.delivery.down:
            result.restocked = plan_restock(campaign, key, _has_wasted_answer)
            result.delivery += carry_out(campaign, result.restocked)
        return result


def _has_wasted_answer(item: Row) -> bool:
    return bool(item.submitted > item.hopeful)


def _withdraw_overtaken_rejections(plan: ReviewPlan, fresh: ReviewPlan) -> None:
    still = {(finding.work.id, finding.action) for finding in fresh.having(*TURNING_DOWN)}
    plan.findings = [
        f for f in plan.findings if f.action not in TURNING_DOWN or (f.work.id, f.action) in still
    ]


def decision_call(
    campaign: Campaign, work: Row, action: Action, made_by: str, reason: str, ground: Ground = "no-data"
) -> Call:
    reverse = action == "approve" and work.status in ("rejected", "returned")
    payload = {"assignment": work.market_id, "reverse": reverse, "made_by": made_by, "reason": reason}
    payload |= {"ground": ground} if action == "reject" else {}
    reserved = work.reward + work.fee if reverse else 0
    return Call(
        action,
        payload,
        new_token(campaign),
        work.batch_id,
        None,
        work.id,
        reserved,
    )


def apply_findings(campaign: Campaign, plan: ReviewPlan) -> tuple[int, Delivery]:
    """Returns how many holds are new, and what was sent."""
    now = clock.now()

    def decision(finding: Finding, verdict: str) -> Decision:
        return Decision(finding.work.id, verdict, "rule", finding.reason, now)

    new_holds = [finding for finding in plan.having("hold") if finding.reason != finding.work.hold]
    to_send = [f for f in plan.having(*CALLED_FOR) if f.work.held_by != "marketplace"]
    with campaign.database.write() as connection:
        change_annotations(connection, plan.annotation_changes)
        hold(connection, [decision(finding, "held") for finding in new_holds])
        settle_without_sending(connection, [decision(f, f.action) for f in plan.having("usable", "unusable")])
        fresh = outbox.queue(
            connection,
            [decision_call(campaign, f.work, CALLED_FOR[f.action], "rule", f.reason) for f in to_send],
            now,
        )
    return sum(finding.work.hold is None for finding in new_holds), deliver(campaign, fresh)
