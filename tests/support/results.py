"""Made-up results files in the requester website's layout."""

import csv
from datetime import datetime, timedelta, timezone

PST = timezone(timedelta(hours=-8), "PST")
START = datetime(2020, 2, 3, 10, 0, tzinfo=PST)
FIXED_COLUMNS = (
    *("HITId", "HITTypeId", "Title", "Description", "Keywords", "Reward", "CreationTime", "MaxAssignments"),
    *("RequesterAnnotation", "AssignmentDurationInSeconds", "AutoApprovalDelayInSeconds", "Expiration"),
    *(
        "NumberOfSimilarHITs",
        "LifetimeInSeconds",
        "AssignmentId",
        "WorkerId",
        "AssignmentStatus",
        "AcceptTime",
    ),
    *(
        "SubmitTime",
        "AutoApprovalTime",
        "ApprovalTime",
        "RejectionTime",
        "RequesterFeedback",
        "WorkTimeInSeconds",
    ),
    *("LifetimeApprovalRate", "Last30DaysApprovalRate", "Last7DaysApprovalRate"),
)


def mturk_time(seconds):
    return (START + timedelta(seconds=seconds)).strftime("%a %b %d %H:%M:%S PST %Y")


def result_row(number, worker="AWORKER1", status="Approved", at=None, seconds=30, **columns):
    at = number + 100 if at is None else at
    row = dict.fromkeys(FIXED_COLUMNS, "") | {
        "HITId": f"3HIT{number:08}",
        "HITTypeId": "3TYPE",
        "Title": "Outline the car",
        "Reward": "$0.15",
        "CreationTime": mturk_time(0),
        "MaxAssignments": "1",
        "RequesterAnnotation": "BatchId:42;OriginalHitTemplateId:7;",
        "AssignmentId": f"3WORK{number:08}",
        "WorkerId": worker,
        "AssignmentStatus": status,
        "AcceptTime": mturk_time(at - seconds),
        "SubmitTime": mturk_time(at),
        "AutoApprovalTime": mturk_time(at + 259200),
        "WorkTimeInSeconds": str(seconds),
        "Input.item": f"item-{number}",
        "Answer.label": "car",
    }
    return row | columns


def write_results(path, rows):
    """As downloaded: every cell quoted, and rows two cells shorter than the header."""
    header = list(rows[0])
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
        writer.writerow(header + [name for name in ("Approve", "Reject") if name not in header])
        writer.writerows([row[name] for name in header] for row in rows)
    return path
