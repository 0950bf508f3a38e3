"""The way into the exchange: transactions, and the Requester API's operations by name."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from crowdops import clock
from crowdops.exchange import decisions, funds, hits, qualifications, workers
from crowdops.exchange.request import RequestError, Shape, Turn
from crowdops.exchange.state import follow_clock
from crowdops.ledger.database import Database
from crowdops.money import FeeSchedule

T = TypeVar("T")

OPERATIONS: dict[str, Callable[[Turn, Shape], Shape]] = {
    "AcceptQualificationRequest": qualifications.accept_qualification_request,
    "ApproveAssignment": decisions.approve_assignment,
    "AssociateQualificationWithWorker": qualifications.associate_qualification_with_worker,
    "CreateAdditionalAssignmentsForHIT": hits.create_additional_assignments_for_hit,
    "CreateHIT": hits.create_hit,
    "CreateHITType": hits.create_hit_type,
    "CreateHITWithHITType": hits.create_hit_with_hit_type,
    "CreateQualificationType": qualifications.create_qualification_type,
    "CreateWorkerBlock": workers.create_worker_block,
    "DeleteHIT": hits.delete_hit,
    "DeleteQualificationType": qualifications.delete_qualification_type,
    "DeleteWorkerBlock": workers.delete_worker_block,
    "DisassociateQualificationFromWorker": qualifications.disassociate_qualification_from_worker,
    "GetAccountBalance": funds.get_account_balance,
    "GetAssignment": decisions.get_assignment,
    "GetHIT": hits.get_hit,
    "GetQualificationScore": qualifications.get_qualification_score,
    "GetQualificationType": qualifications.get_qualification_type,
    "ListAssignmentsForHIT": decisions.list_assignments_for_hit,
    "ListBonusPayments": decisions.list_bonus_payments,
    "ListHITs": hits.list_hits,
    "ListHITsForQualificationType": hits.list_hits_for_qualification_type,
    "ListQualificationRequests": qualifications.list_qualification_requests,
    "ListQualificationTypes": qualifications.list_qualification_types,
    "ListReviewableHITs": hits.list_reviewable_hits,
    "ListWorkerBlocks": workers.list_worker_blocks,
    "ListWorkersWithQualificationType": qualifications.list_workers_with_qualification_type,
    "NotifyWorkers": workers.notify_workers,
    "RejectAssignment": decisions.reject_assignment,
    "RejectQualificationRequest": qualifications.reject_qualification_request,
    "SendBonus": decisions.send_bonus,
    "UpdateExpirationForHIT": hits.update_expiration_for_hit,
    "UpdateHITReviewStatus": hits.update_hit_review_status,
    "UpdateHITTypeOfHIT": hits.update_hit_type_of_hit,
    "UpdateQualificationType": qualifications.update_qualification_type,
}


def perform(turn: Turn, operation: str, asked: Shape) -> Shape:
    """Run one operation on a request that fits botocore's model."""
    if operation not in OPERATIONS:
        raise RequestError(
            "NotOffered",
            f"{operation} is not offered by this exchange, which has no notifications, review policies, "
            "file uploads or layouts.",
        )
    return OPERATIONS[operation](turn, asked)


def attempt(turn: Turn, job: Callable[[Turn], T]) -> T | Exception:
    """A job that fails leaves no trace, and the rest of the transaction stands."""
    turn.connection.exec_driver_sql("SAVEPOINT job")
    result: T | Exception
    try:
        result = job(turn)
    except Exception as error:
        turn.connection.exec_driver_sql("ROLLBACK TO job")
        result = error
    turn.connection.exec_driver_sql("RELEASE job")
    return result


class Exchange:
    def __init__(
        self,
        database: Database,
        campaign_id: str,
        fees: FeeSchedule,
        available: Callable[[Turn, int], int],
    ) -> None:
        self.database = database
        self._settings = (fees, campaign_id, available)
        self._followed_clock_at = 0

    @contextmanager
    def turn(self) -> Iterator[Turn]:
        """A write transaction in which time-outs, expiry and auto-approval are up to date."""
        with self.database.write() as connection:
            turn = Turn(connection, clock.now(), *self._settings)
            if turn.now != self._followed_clock_at:
                follow_clock(turn)
            yield turn
        self._followed_clock_at = turn.now

    @contextmanager
    def view(self, snapshot: bool = True) -> Iterator[Turn]:
        """For reading only. It keeps no writer waiting, and shows the clock's effects as of the last turn."""
        with self.database.read() if snapshot else self.database.glance() as connection:
            yield Turn(connection, clock.now(), *self._settings)

    def run_all(self, jobs: Sequence[Callable[[Turn], T]]) -> list[T | Exception]:
        """Run jobs under one commit."""
        with self.turn() as turn:
            return [attempt(turn, job) for job in jobs]
