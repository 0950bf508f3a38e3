"""The outbox's calls in MTurk's API: how each is made, and how to learn its fate afterwards."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from crowdops import clock
from crowdops.exchange.request import Shape
from crowdops.formats.mturk_xml import html_question
from crowdops.formats.stamp import write_stamp
from crowdops.ledger.batches import digest
from crowdops.ledger.outbox import STATUS_AFTER
from crowdops.ledger.records import Bonus, Call, Outcome
from crowdops.markets.mturk_reads import get_hit, hits_by_token, read_hit
from crowdops.markets.mturk_shapes import bonus_from, hit_from, hit_type_request, work_from
from crowdops.markets.protocol import MarketDownError
from crowdops.markets.transport import NoReplyError, RefusalError, Transport, listing
from crowdops.money import decimal_text

EXISTING_HIT = re.compile(r'HIT with ID "?([A-Z0-9]+)', re.IGNORECASE)
REPEATED_TOKEN = ("already been processed", "duplicate")
SHORT_OF_FUNDS = ("insufficientfunds", "insufficient funds")
HIT_DISPOSAL = 120 * clock.DAY
DONE, SAFE_TO_SEND = Outcome("done"), Outcome("queued")


class MTurkCalls:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._hit_types: dict[str, str | RefusalError] = {}
        self._first_sent: dict[str, int] = {}

    def send(self, calls: Sequence[Call], on_each: Callable[[], None]) -> list[Outcome]:
        def send_one(call: Call) -> Outcome:
            self._first_sent.setdefault(call.token, clock.now())
            try:
                outcome: Outcome = getattr(self, f"_{call.action}")(call)
            except RefusalError as refusal:
                outcome = Outcome(
                    "queued" if refusal.mentions(*SHORT_OF_FUNDS) else "refused", refusal.message
                )
            except (NoReplyError, MarketDownError) as error:
                # Calls of several steps may be half done when the marketplace goes down.
                unsent = isinstance(error, MarketDownError) and call.action not in (
                    "reopen_hit",
                    "expire_hit",
                )
                outcome = Outcome("queued" if unsent else "sent", str(error))
            on_each()
            return outcome

        try:
            self._register_hit_types(calls)
        except MarketDownError as error:
            return [Outcome("queued", str(error))] * len(calls)
        return self._transport.each(send_one, calls)

    def _register_hit_types(self, calls: Sequence[Call]) -> None:
        for call in calls:
            if call.action == "create_hit" and (key := digest(call.payload["terms"])) not in self._hit_types:
                try:
                    reply = self._transport.call("CreateHITType", **hit_type_request(call.payload["terms"]))
                    self._hit_types[key] = reply["HITTypeId"]
                except RefusalError as refusal:
                    self._hit_types[key] = refusal

    def _create_hit(self, call: Call) -> Outcome:
        asked, hit_type = call.payload, self._hit_types[digest(call.payload["terms"])]
        if isinstance(hit_type, RefusalError):
            return Outcome("refused", hit_type.message)
        try:
            reply = self._transport.call(
                "CreateHITWithHITType",
                HITTypeId=hit_type,
                MaxAssignments=asked["slots"],
                LifetimeInSeconds=asked["lifetime"],
                Question=html_question(asked["page"]),
                RequesterAnnotation=write_stamp(call.token, asked["topics"]),
                UniqueRequestToken=call.token,
            )
        except RefusalError as refusal:
            if not refusal.mentions("hitalreadyexists", "already exists"):
                raise
            if existing := EXISTING_HIT.search(refusal.message):
                return Outcome("done", hit=get_hit(self._transport, existing[1]))
            self._first_sent[call.token] = 0  # it exists, so it has to be looked for
            return Outcome("sent", refusal.message)
        return Outcome("done", hit=hit_from(_with_counters(reply["HIT"]), []))

    def _reopen_hit(self, call: Call) -> Outcome:
        """Adds only what the HIT still lacks, so it can be repeated after its token is forgotten."""
        asked = call.payload
        hit = self._transport.call("GetHIT", HITId=asked["hit"])["HIT"]
        if hit["Expiration"] < clock.now() + asked["lifetime"] // 2:
            self._once("UpdateExpirationForHIT", HITId=asked["hit"], ExpireAt=clock.now() + asked["lifetime"])
        if (more := asked["slots"] - hit["MaxAssignments"]) > 0:
            members = {"NumberOfAdditionalAssignments": more, "UniqueRequestToken": call.token}
            self._once("CreateAdditionalAssignmentsForHIT", HITId=asked["hit"], **members)
        return Outcome("done", hit=get_hit(self._transport, asked["hit"]))

    def _expire_hit(self, call: Call) -> Outcome:
        self._once("UpdateExpirationForHIT", HITId=call.payload["hit"], ExpireAt=call.payload["expire_at"])
        state = get_hit(self._transport, call.payload["hit"])
        return Outcome("done", hit=replace(state, expires_at=min(state.expires_at, clock.now())))

    def _approve(self, call: Call) -> Outcome:
        return self._decide(call, "ApproveAssignment", OverrideRejection=call.payload["reverse"])

    def _reject(self, call: Call) -> Outcome:
        return self._decide(call, "RejectAssignment", RequesterFeedback=call.payload["reason"])

    def _decide(self, call: Call, operation: str, **members: object) -> Outcome:
        try:
            self._transport.call(operation, AssignmentId=call.payload["assignment"], **members)
        except RefusalError as refusal:
            if refusal.mentions("a status of: null"):  # not recorded there yet; a later run will do
                return Outcome("queued", refusal.message)
            if not refusal.mentions("a status of", "invalidassignmentstate"):
                raise
            found = self._find_decision(call)
            return found if found.state != "queued" else Outcome("refused", refusal.message)
        return DONE

    def _bonus(self, call: Call) -> Outcome:
        asked = call.payload
        self._once(
            "SendBonus",
            WorkerId=asked["worker"],
            AssignmentId=asked["assignment"],
            BonusAmount=decimal_text(asked["amount"]),
            Reason=asked["reason"],
            UniqueRequestToken=call.token,
        )
        return DONE

    def _notify(self, call: Call) -> Outcome:
        asked = call.payload
        reply = self._transport.call(
            "NotifyWorkers", Subject=asked["subject"], MessageText=asked["text"], WorkerIds=asked["workers"]
        )
        failures = reply.get("NotifyWorkersFailureStatuses") or []
        missed = "; ".join(f"{f['WorkerId']}: {f.get('NotifyWorkersFailureMessage', '')}" for f in failures)
        return Outcome("refused", f"Not delivered to {missed}") if failures else DONE

    def _once(self, operation: str, **members: object) -> None:
        """A call that the marketplace refuses as a repeat has been made."""
        try:
            self._transport.call(operation, **members)
        except RefusalError as refusal:
            if not refusal.mentions(*REPEATED_TOKEN):
                raise

    def find_out(self, calls: Sequence[Call]) -> list[Outcome]:
        # Within this run a token is fresh, so sending it again is the cheapest way to ask.
        fresh_since = clock.now() - clock.HOUR
        stale = {
            c.token
            for c in calls
            if c.action == "create_hit" and self._first_sent.get(c.token, 0) < fresh_since
        }
        found: dict[str, Shape] = {}
        for token, hit in hits_by_token(self._transport) if stale else ():
            if token in stale:
                found[token] = hit
                if len(found) == len(stale):
                    break

        def find_one(call: Call) -> Outcome:
            try:
                return self._find(call, found.get(call.token))
            except RefusalError as refusal:
                return Outcome("held", f"The marketplace cannot say what became of it: {refusal.message}")

        return self._transport.each(find_one, calls)

    def _find(self, call: Call, created: Shape | None) -> Outcome:
        asked = call.payload
        match call.action:
            case "create_hit" if created:
                return Outcome("done", hit=read_hit(self._transport, created))
            case "create_hit" if (call.sent_at or 0) + HIT_DISPOSAL < clock.now():
                return Outcome("held", "It was sent so long ago that its HIT may have come and gone.")
            case "reopen_hit":
                state = get_hit(self._transport, asked["hit"])
                took_effect = state.slots >= asked["slots"] and state.expires_at > clock.now()
                return Outcome("done" if took_effect else "queued", hit=state)
            case "approve" | "reject":
                return self._find_decision(call)
            case "bonus":
                paid = listing(
                    self._transport, "ListBonusPayments", "BonusPayments", AssignmentId=asked["assignment"]
                )
                bonus = Bonus(asked["assignment"], asked["amount"], asked["reason"])
                return (
                    DONE
                    if [bonus_from(payment) for payment in paid].count(bonus) >= asked["nth"]
                    else SAFE_TO_SEND
                )
            case "notify":
                return Outcome("held", "Messages leave no record, so it may or may not have been delivered.")
        return SAFE_TO_SEND

    def _find_decision(self, call: Call) -> Outcome:
        work = work_from(
            self._transport.call("GetAssignment", AssignmentId=call.payload["assignment"])["Assignment"]
        )
        if work.status == STATUS_AFTER[call.action]:
            return Outcome("done", work=work)
        if work.status == ("rejected" if call.payload.get("reverse") else "submitted"):
            return SAFE_TO_SEND
        return Outcome("refused", f"It had already been {work.status}.", work=work)


def _with_counters(hit: Shape) -> Shape:
    """The model makes every member optional, and a new HIT's state is known without them."""
    fresh = {"NumberOfAssignmentsAvailable": hit["MaxAssignments"], "NumberOfAssignmentsPending": 0}
    return fresh | {"HITStatus": "Assignable"} | hit
