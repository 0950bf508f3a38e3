"""A marketplace that speaks MTurk's Requester API, over whichever transport."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from crowdops.config.workers import QualSettings
from crowdops.exchange.request import Shape
from crowdops.formats.mturk_xml import html_question
from crowdops.formats.question_form import write_test
from crowdops.ledger.records import Call, Outcome, Watched
from crowdops.markets import mturk_reads
from crowdops.markets.mturk_calls import MTurkCalls
from crowdops.markets.protocol import Admission, Customs, Progress, Quote, Reading, admitted_by_lists
from crowdops.markets.transport import RefusalError, Transport, listing

WORKER_ID = re.compile("A[A-Z0-9]{1,63}")


class MTurkMarket:
    embedded = False
    customs = Customs()

    def __init__(self, identity: str, transport: Transport) -> None:
        self.identity = identity
        self._transport = transport
        self._calls = MTurkCalls(transport)

    def quote(self, terms: Shape, slots: int) -> Quote | None:
        return None

    def drafted(self, terms: Shape, slots: int) -> AbstractContextManager[None]:
        return nullcontext()

    def out_of_step(self) -> list[str]:
        return []

    def stalled(self) -> list[str]:
        return []

    def send(self, calls: Sequence[Call], on_each: Callable[[], None]) -> list[Outcome]:
        return self._calls.send(calls, on_each)

    def find_out(self, calls: Sequence[Call]) -> list[Outcome]:
        return self._calls.find_out(calls)

    def poll(self, watched: Sequence[Watched], progress: Progress) -> Reading:
        return mturk_reads.poll(self._transport, watched, progress)

    def audit(self, hit_ids: Sequence[str], token_prefix: str, progress: Progress) -> Reading:
        return mturk_reads.audit(self._transport, hit_ids, token_prefix, progress)

    def check_page(self, page: str) -> None:
        html_question(page)

    def define_qualification(self, title: str, settings: QualSettings, known_id: str | None) -> str:
        members: Shape = {"Description": settings.description, "QualificationTypeStatus": "Active"}
        if settings.retry_after is not None:
            members["RetryDelayInSeconds"] = settings.retry_after
        if settings.questions:
            test, key = write_test([(q.text, q.choices, q.answer) for q in settings.questions])
            members |= {"Test": test, "AnswerKey": key, "TestDurationInSeconds": settings.duration}
        if known_id is None:
            try:
                reply = self._transport.call("CreateQualificationType", Name=title, **members)
                return str(reply["QualificationType"]["QualificationTypeId"])
            except RefusalError as refusal:  # an earlier attempt's reply was lost
                known_id = self._find_qualification(title) if refusal.mentions("already") else None
                if known_id is None:
                    raise
        self._transport.call("UpdateQualificationType", QualificationTypeId=known_id, **members)
        return known_id

    def _find_qualification(self, title: str) -> str | None:
        members = {"MustBeRequestable": False, "MustBeOwnedByCaller": True, "Query": title}
        similar = listing(self._transport, "ListQualificationTypes", "QualificationTypes", **members)
        return next((found["QualificationTypeId"] for found in similar if found["Name"] == title), None)

    def holders(self, qualification: str) -> dict[str, int]:
        members = {"QualificationTypeId": qualification, "Status": "Granted"}
        grants = listing(self._transport, "ListWorkersWithQualificationType", "Qualifications", **members)
        return {grant["WorkerId"]: grant.get("IntegerValue", 1) for grant in grants}

    def set_scores(self, qualification: str, scores: Mapping[str, int | None]) -> None:
        def set_score(worker: str) -> None:
            held = {"QualificationTypeId": qualification, "WorkerId": worker}
            if (score := scores[worker]) is not None:
                self._transport.call(
                    "AssociateQualificationWithWorker", IntegerValue=score, SendNotification=False, **held
                )
                return
            try:
                self._transport.call("DisassociateQualificationFromWorker", **held)
            except RefusalError:
                if worker in self.holders(qualification):
                    raise

        self._transport.each(set_score, list(scores))

    def set_block(self, worker: str, reason: str | None) -> None:
        if reason is None:
            self._transport.call("DeleteWorkerBlock", WorkerId=worker)
        else:
            self._transport.call("CreateWorkerBlock", WorkerId=worker, Reason=reason)

    def is_worker_id(self, text: str) -> bool:
        return WORKER_ID.fullmatch(text) is not None

    def eligible_workers(self, admission: Admission, enough: int) -> set[str] | None:
        return admitted_by_lists(self, admission)

    def close(self) -> None:
        self._transport.close()
