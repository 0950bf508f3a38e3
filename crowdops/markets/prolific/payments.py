"""Calls about one participant: decisions, requests to return, bonuses and messages."""

from collections import Counter
from contextlib import suppress

from crowdops import clock
from crowdops.errors import CrowdopsError
from crowdops.exchange import sittings, studies, study_bonuses
from crowdops.exchange.request import Shape
from crowdops.exchange.service import Exchange
from crowdops.ledger.records import Call, Outcome
from crowdops.ledger.rows import Row
from crowdops.markets.prolific import shapes
from crowdops.markets.prolific.api import ProlificApi
from crowdops.markets.protocol import MarketDownError
from crowdops.markets.transport import NoReplyError, RefusalError
from crowdops.money import decimal_text

CATEGORIES = {
    "no-data": "NO_DATA",
    "low-effort": "LOW_EFFORT",
    "failed-checks": "FAILED_CHECK",
    "too-fast": "TOO_QUICKLY",
}
# By itself this is past the 100 characters that Prolific asks of a rejection's message.
HOW_TO_APPEAL = (
    "If you think that this is a mistake, please send us a message through Prolific. "
    "A person will look again, and a rejection can be undone."
)
BONUS_SHOWS_WITHIN = clock.HOUR
DONE, SAFE_TO_SEND = Outcome("done"), Outcome("queued")
OVERTAKEN = Outcome("refused", "It had already been settled on Prolific.")


class Payments:
    def __init__(self, api: ProlificApi, exchange: Exchange) -> None:
        self._api, self._exchange = api, exchange

    def approve(self, call: Call) -> Outcome:
        if call.payload["reverse"] and self._read(call)["status"] == "REJECTED":
            self._transition(call, action="UNREJECT")
        return self._decide(call, action="APPROVE")

    def reject(self, call: Call) -> Outcome:
        asked, sitting = call.payload, self._follow(call, self._read(call))
        if outcome := self._settled(call, sitting) or self._timed_out(sitting):
            return outcome
        if sitting.turned_away and asked["made_by"] == "rule":
            return Outcome(
                "refused", "Our site had no items for this participant, which is no fault of theirs."
            )
        return self._decide(
            call,
            action="REJECT",
            message=f"{asked['reason']}\n\n{HOW_TO_APPEAL}",
            rejection_category=CATEGORIES.get(asked["ground"], "OTHER"),
        )

    def ask_return(self, call: Call) -> Outcome:
        detail = self._read(call)
        sitting = self._follow(call, detail)
        if outcome := self._settled(call, sitting) or self._timed_out(sitting):
            return outcome
        if not detail.get("return_requested"):
            path, reasons = f"submissions/{sitting.name}/request-return/", [call.payload["reason"]]
            self._api.call("POST", path, {"request_return_reasons": reasons}, once=True)
        return DONE

    def find_decision(self, call: Call) -> Outcome:
        detail = self._read(call)
        if call.action == "ask_return" and detail.get("return_requested"):
            return DONE
        return self._settled(call, self._follow(call, detail, ours=True)) or SAFE_TO_SEND

    def _decide(self, call: Call, **asked: str) -> Outcome:
        try:
            reply = self._transition(call, **asked)
        except RefusalError as refusal:
            detail = self._read(call)
            if outcome := self._settled(call, self._follow(call, detail)):
                return outcome
            if shapes.STATES.get(detail["status"], "active") == "active":  # Prolific can lag
                return Outcome("queued", refusal.message)
            raise
        if reply["status"] not in shapes.STATES:  # it is being processed; the next collection sees the end
            return DONE
        return self._settled(call, self._follow(call, reply, ours=True)) or Outcome(
            "queued", f"Prolific still shows it as {reply['status']}."
        )

    def _settled(self, call: Call, sitting: Row) -> Outcome | None:
        if sitting.status == {"approve": "Approved", "reject": "Rejected"}.get(call.action):
            return DONE
        is_open = sitting.status == "Submitted" or call.payload["reverse"]
        return None if is_open else OVERTAKEN

    def _timed_out(self, sitting: Row) -> Outcome | None:
        if sitting.state != "timed_out":
            return None
        with self._exchange.turn() as turn:
            sittings.let_go(turn, sitting)
        return OVERTAKEN

    def _read(self, call: Call) -> Shape:
        return self._api.get(f"submissions/{call.payload['assignment']}/")

    def _transition(self, call: Call, **asked: str) -> Shape:
        return self._api.call(
            "POST", f"submissions/{call.payload['assignment']}/transition/", asked, once=True
        )

    def _follow(self, call: Call, reply: Shape, ours: bool = False) -> Row:
        with self._exchange.turn() as turn:
            sitting = sittings.load_sitting(turn, call.payload["assignment"])
            if submission := shapes.submission_from(reply):
                study, feedback = studies.load_study(turn, sitting.study), call.payload["reason"]
                sittings.follow(turn, study, [submission], feedback if ours else None)
            return sittings.load_sitting(turn, sitting.name)

    def bonus(self, call: Call) -> Outcome:
        """Setting a bonus up pays nothing. Only its pay call does, and each attempt is committed first."""
        asked = call.payload
        attempt, listed = self._look_for_bonus(call)
        if attempt and attempt.paid:  # it showed after all, while a person was deciding
            return DONE
        with self._exchange.view() as turn:
            study = studies.load_study(turn, sittings.load_sitting(turn, asked["assignment"]).study).remote_id
        line = f"{asked['assignment']},{decimal_text(asked['amount'])}"  # in whole units, unlike all else
        made = self._api.call("POST", "submissions/bonus-payments/", {"study_id": study, "csv_bonuses": line})
        if (priced := round(made.get("amount", asked["amount"]))) != asked["amount"]:
            return Outcome(
                "refused", f"Prolific read the amount as {decimal_text(priced)}; nothing was paid."
            )
        with self._exchange.turn() as turn:
            study_bonuses.begin_attempt(
                turn, call.token, asked["assignment"], asked["amount"], asked["reason"], listed
            )
        try:
            self._api.call("POST", f"bulk-bonus-payments/{made['id']}/pay/", once=True)
        except (RefusalError, MarketDownError):
            with self._exchange.turn() as turn:
                study_bonuses.forget_attempt(turn, call.token)
            raise
        with self._exchange.turn() as turn:
            study_bonuses.confirm_attempt(turn, call.token)
        with suppress(CrowdopsError):  # a bonus carries no reason there, and is paid whether or not this goes
            self._message(asked["worker"], study, f"We have sent you a bonus: {asked['reason']}")
        return DONE

    def find_bonus(self, call: Call) -> Outcome:
        attempt, _ = self._look_for_bonus(call)
        if attempt is None or attempt.paid:
            return DONE if attempt else SAFE_TO_SEND
        if clock.now() < attempt.made_at + BONUS_SHOWS_WITHIN:
            return Outcome("sent", "Its pay call got no reply, and Prolific does not show it as paid yet.")
        return Outcome("held", "Its pay call got no reply, and Prolific does not show it. Check there first.")

    def _look_for_bonus(self, call: Call) -> tuple[Row | None, Counter[int]]:
        listed = shapes.bonuses_from(self._read(call))
        with self._exchange.turn() as turn:
            study_bonuses.follow_bonuses(turn, call.payload["assignment"], listed)
            return study_bonuses.find_attempt(turn, call.token), listed

    def notify(self, call: Call) -> Outcome:
        asked, missed, sent = call.payload, [], 0
        for worker in asked["workers"]:
            with self._exchange.view() as turn:
                study = studies.find_study(turn, type=sittings.latest_study(turn, worker) or "")
            try:
                if study is None:
                    raise RefusalError("", "they have taken part in none of this campaign's studies")
                self._message(worker, study.remote_id, f"{asked['subject']}\n\n{asked['text']}")
                sent += 1
            except RefusalError as refusal:
                missed.append(f"{worker}: {refusal.message}")
            except (NoReplyError, MarketDownError) as error:
                if not sent and isinstance(error, MarketDownError):
                    raise
                return Outcome("held", f"It reached {sent} worker(s), and perhaps {worker}: {error}")
        return Outcome("refused", f"Not delivered to {'; '.join(missed)}") if missed else DONE

    def _message(self, worker: str, study: str, text: str) -> None:
        self._api.call(
            "POST", "messages/", {"recipient_id": worker, "study_id": study, "body": text}, once=True
        )
