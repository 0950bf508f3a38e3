"""Between MTurk's requests and replies and the campaign's own records."""

from collections.abc import Sequence

from crowdops import clock
from crowdops.errors import InputError
from crowdops.exchange.request import Shape
from crowdops.exchange.requirements import APPROVAL_RATE, HITS_APPROVED, LOCALE, MAX_REQUIREMENTS
from crowdops.formats.mturk_xml import read_answers
from crowdops.formats.stamp import read_stamp
from crowdops.ledger.records import Bonus, HitState, Work
from crowdops.markets.protocol import Admission
from crowdops.money import decimal_text, parse_cents

FINISHED = ("Reviewable", "Reviewing", "Disposed")


def requirements_for(admission: Admission) -> list[Shape]:
    def require(qualification: str, comparator: str, **values: object) -> Shape:
        return {"QualificationTypeId": qualification, "Comparator": comparator, **values}

    least = {
        APPROVAL_RATE: admission.approval_rate,
        HITS_APPROVED: admission.hits_approved,
    } | admission.least_scores
    locales = [
        dict(zip(("Country", "Subdivision"), place.split("-"), strict=False)) for place in admission.countries
    ]
    hidden = {"ActionsGuarded": "DiscoverPreviewAndAccept"}
    requirements = [
        *(
            require(name, "GreaterThanOrEqualTo", IntegerValues=[n])
            for name, n in least.items()
            if n is not None
        ),
        *([require(LOCALE, "In", LocaleValues=locales)] if locales else []),
        *(require(name, "Exists", **hidden) for name in admission.holding),
        *(require(name, "DoesNotExist", **hidden) for name in admission.lacking),
    ]
    if len(requirements) > MAX_REQUIREMENTS:
        raise InputError(
            f"A task takes at most {MAX_REQUIREMENTS} requirements, one of which is kept for blocks."
        )
    return requirements


def hit_type_request(terms: Shape) -> Shape:
    return {
        "Title": terms["title"],
        "Description": terms["description"],
        "Keywords": terms["keywords"],
        "Reward": decimal_text(terms["reward"]),
        "AssignmentDurationInSeconds": terms["duration"],
        "AutoApprovalDelayInSeconds": terms["auto_approve"],
        "QualificationRequirements": requirements_for(Admission(**terms["admission"])),
    }


def work_from(assignment: Shape) -> Work:
    status = assignment["AssignmentStatus"].lower()
    decided_at = assignment.get("RejectionTime" if status == "rejected" else "ApprovalTime")
    try:
        fields = read_answers(assignment.get("Answer") or "")
    except ValueError:  # one unreadable answer must neither stop the others nor look empty
        fields = {"unreadable": assignment["Answer"]}
    return Work(
        id=assignment["AssignmentId"],
        worker=assignment["WorkerId"],
        status=status,
        accepted_at=int(assignment["AcceptTime"]) if "AcceptTime" in assignment else None,
        submitted_at=int(assignment["SubmitTime"]),
        auto_approve_at=int(assignment["AutoApprovalTime"]),
        decided_at=None if decided_at is None else int(decided_at),
        feedback=assignment.get("RequesterFeedback") or "",
        fields=fields,
        worker_name=assignment.get("WorkerName"),
    )


def bonus_from(payment: Shape) -> Bonus:
    return Bonus(payment["AssignmentId"], parse_cents(payment["BonusAmount"]), payment["Reason"])


def submissions_counted(hit: Shape) -> int:
    """Undecided work is in none of a HIT's counters, so it is what they leave over."""
    return int(
        hit["MaxAssignments"] - hit["NumberOfAssignmentsAvailable"] - hit["NumberOfAssignmentsPending"]
    )


def hit_from(
    hit: Shape, assignments: Sequence[Shape], bonuses: Sequence[Shape] = (), fee: int | None = None
) -> HitState:
    """The HIT must have been read before its assignments, or work could slip in between unseen."""
    # A full HIT can turn Reviewable minutes before its last assignment is listed.
    all_listed = len(assignments) >= submissions_counted(hit)
    long_expired = hit["Expiration"] + hit["AssignmentDurationInSeconds"] + clock.HOUR < clock.now()
    return HitState(
        id=hit["HITId"],
        token=read_stamp(hit.get("RequesterAnnotation")).token,
        group=hit["HITTypeId"],
        title=hit["Title"],
        annotation=hit.get("RequesterAnnotation") or "",
        reward=parse_cents(hit["Reward"]),
        slots=hit["MaxAssignments"],
        closed=hit["HITStatus"] in FINISHED and (all_listed or long_expired),
        created_at=int(hit["CreationTime"]),
        expires_at=int(hit["Expiration"]),
        work=[work_from(assignment) for assignment in assignments],
        bonuses=[bonus_from(payment) for payment in bonuses],
        fee=fee,
    )
