"""The outbox's calls on Prolific. HITs are made on the exchange; `recruit` then finds people for them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from crowdops.clock import MINUTE
from crowdops.exchange import hits, sittings, studies
from crowdops.exchange.feed import changes_of
from crowdops.exchange.request import Turn
from crowdops.exchange.service import Exchange
from crowdops.formats.mturk_xml import html_question
from crowdops.formats.stamp import write_stamp
from crowdops.ledger.batches import digest
from crowdops.ledger.records import Call, HitState, Outcome
from crowdops.ledger.rows import chunks
from crowdops.markets.local import JOBS_IN_ONE_COMMIT
from crowdops.markets.mturk_shapes import hit_from
from crowdops.markets.prolific import shapes
from crowdops.markets.prolific.api import SHORT_OF_FUNDS, ProlificApi
from crowdops.markets.prolific.payments import OVERTAKEN, SAFE_TO_SEND, Payments
from crowdops.markets.prolific.recruiting import Recruiter
from crowdops.markets.protocol import MarketDownError
from crowdops.markets.transport import NoReplyError, RefusalError

ON_THE_EXCHANGE = ("create_hit", "reopen_hit", "expire_hit")
DECISIONS = ("approve", "reject", "ask_return")


def hit_states(turn: Turn, hit_ids: Sequence[int]) -> dict[int, HitState]:
    return {key: hit_from(c.hit, c.assignments, c.bonuses) for key, c in changes_of(turn, hit_ids).items()}


class ProlificCalls:
    def __init__(self, api: ProlificApi, exchange: Exchange, recruiter: Recruiter) -> None:
        self._api, self._exchange, self._recruiter = api, exchange, recruiter
        self._payments = Payments(api, exchange)

    def send(self, calls: Sequence[Call], on_each: Callable[[], None]) -> list[Outcome]:
        """Slots come before places, so that nobody arrives to find nothing."""
        outcomes: dict[int, Outcome] = {}
        down: list[str] = []

        def send_one(call: Call) -> Outcome:
            try:
                if down:
                    return Outcome("queued", down[0])
                if call.action == "recruit":
                    return self._recruiter.recruit(call.payload["study"])
                outcome: Outcome = getattr(self._payments, call.action)(call)
                return outcome
            except RefusalError as refusal:
                # Funds can be added, and a study stays wanted until its batch is expired.
                is_kept = call.action == "recruit" or refusal.mentions(*SHORT_OF_FUNDS)
                return Outcome("queued" if is_kept else "refused", refusal.message)
            except NoReplyError as error:
                return Outcome("sent", str(error))
            except MarketDownError as error:
                down.append(str(error))
                return Outcome("queued", str(error))
            finally:
                on_each()

        for chunk in chunks((call for call in calls if call.action in ON_THE_EXCHANGE), JOBS_IN_ONE_COMMIT):
            with self._exchange.turn() as turn:
                changed = [_on_the_exchange(turn, call) for call in chunk]
                states = hit_states(turn, changed)
            for call, hit in zip(chunk, changed, strict=True):
                outcomes[call.id] = Outcome("done", hit=states[hit])
                on_each()
        # Bonuses are told apart by counting and studies share a spare draft, so those go one at a time.
        decisions = [call for call in calls if call.action in DECISIONS]
        outcomes |= zip((call.id for call in decisions), self._api.each(send_one, decisions), strict=True)
        outcomes |= {call.id: send_one(call) for call in calls if call.id not in outcomes}
        return self._with_news(calls, [outcomes[call.id] for call in calls])

    def find_out(self, calls: Sequence[Call]) -> list[Outcome]:
        def find_one(call: Call) -> Outcome:
            try:
                if call.action in DECISIONS:
                    return self._payments.find_decision(call)
                if call.action == "bonus":
                    return self._payments.find_bonus(call)
            except RefusalError as refusal:
                return Outcome("held", f"Prolific cannot say what became of it: {refusal.message}")
            if call.action == "notify":
                return Outcome(
                    "held", "It may or may not have been delivered; see your messages on Prolific."
                )
            return SAFE_TO_SEND

        return self._with_news(calls, self._api.each(find_one, calls))

    def _with_news(self, calls: Sequence[Call], outcomes: Sequence[Outcome]) -> list[Outcome]:
        """A decision can free a slot, so the ledger hears of its whole HIT."""
        with self._exchange.view() as turn:
            decided = {
                call.id: sittings.load_sitting(turn, call.payload["assignment"])
                for call in calls
                if call.action in DECISIONS
            }
            states = hit_states(turn, [sitting.hit_id for sitting in decided.values()])
        told = []
        for call, outcome in zip(calls, outcomes, strict=True):
            if call.id in decided and (outcome.state == "done" or outcome is OVERTAKEN):
                hit = states[decided[call.id].hit_id]
                work = next(work for work in hit.work if work.id == call.payload["assignment"])
                outcome = replace(outcome, hit=hit, work=work)
            told.append(outcome)
        return told


def _on_the_exchange(turn: Turn, call: Call) -> int:
    """Safe to repeat. A batch's HITs share one study for as long as their terms stay the same."""
    asked = call.payload
    if call.action == "reopen_hit":
        return studies.reopen_hit(turn, asked["hit"], asked["slots"])
    if call.action == "expire_hit":
        hits.update_expiration_for_hit(turn, {"HITId": asked["hit"], "ExpireAt": asked["expire_at"]})
        return int(hits.find_hit(turn, asked["hit"]).id)
    study = digest([call.batch_id, asked["terms"]])[:12]
    studies.ensure_study(turn, study, asked["terms"], shapes.allowed_minutes(asked["terms"]) * MINUTE)
    members = {
        "MaxAssignments": asked["slots"],
        "Question": html_question(asked["page"]),
        "RequesterAnnotation": write_stamp(call.token, asked["topics"]),
    }
    return studies.add_hit(turn, study, call.token, members)
