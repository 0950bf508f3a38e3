"""HITs, assignments and money through unchanged boto3 code."""

from datetime import UTC, datetime
from xml.etree import ElementTree

from crowdops.clock import DAY, HOUR, MINUTE


def counters(mturk, hit):
    found = mturk.get_hit(HITId=hit["HITId"])["HIT"]
    return (
        found["HITStatus"],
        *(found[f"NumberOfAssignments{n}"] for n in ("Available", "Pending", "Completed")),
    )


def test_a_hit_goes_from_assignable_to_disposed(mturk, server, create_hit, refusal):
    hit = create_hit(MaxAssignments=2)
    assert counters(mturk, hit) == ("Assignable", 2, 0, 0)
    jobs = [server.accept("AONE"), server.accept("ATWO")]
    assert (server.accept("ATHREE"), counters(mturk, hit)) == (None, ("Unassignable", 0, 2, 0))
    for job in jobs:
        server.submit(job, {"cats": "<3 & more"})
    assert [each["HITId"] for each in mturk.list_reviewable_hits()["HITs"]] == [hit["HITId"]]
    assert "InvalidHITState" in refusal(mturk.delete_hit, HITId=hit["HITId"])
    first, second = mturk.list_assignments_for_hit(HITId=hit["HITId"])["Assignments"]
    assert ElementTree.fromstring(first["Answer"]).findtext(".//{*}FreeText") == "<3 & more"
    mturk.approve_assignment(AssignmentId=first["AssignmentId"])
    mturk.reject_assignment(AssignmentId=second["AssignmentId"], RequesterFeedback="No cats counted.")
    rejected = mturk.list_assignments_for_hit(HITId=hit["HITId"], AssignmentStatuses=["Rejected"])
    assert [each["RequesterFeedback"] for each in rejected["Assignments"]] == ["No cats counted."]
    mturk.update_hit_review_status(HITId=hit["HITId"])
    assert counters(mturk, hit) == ("Reviewing", 0, 0, 2)
    mturk.delete_hit(HITId=hit["HITId"])
    assert "HITDoesNotExist" in refusal(mturk.get_hit, HITId=hit["HITId"])
    assert server.counts("approved", "rejected", "total") == (1, 1, "0.25")


def test_a_decision_is_final_except_for_reversing_a_rejection(mturk, server, create_hit, refusal):
    create_hit()
    (job,) = server.work("AONE")
    work = {"AssignmentId": job.assignment}
    mturk.reject_assignment(**work, RequesterFeedback="Blank.")
    assert "a status of: Submitted" in refusal(mturk.approve_assignment, **work)
    mturk.approve_assignment(**work, OverrideRejection=True)
    assert "InvalidAssignmentState" in refusal(mturk.reject_assignment, **work, RequesterFeedback="Blank.")
    assert mturk.get_assignment(**work)["Assignment"]["AssignmentStatus"] == "Approved"


def test_the_clock_frees_slots_expires_hits_and_approves_work(mturk, server, create_hit, clock):
    hit = create_hit(MaxAssignments=2, AutoApprovalDelayInSeconds=DAY)
    server.work("AONE")
    server.accept("AIDLE")
    clock.advance(11 * MINUTE)
    assert counters(mturk, hit) == ("Assignable", 1, 0, 0)
    clock.advance(HOUR)
    assert (counters(mturk, hit)[0], server.accept("ATWO")) == ("Reviewable", None)
    clock.advance(DAY)
    assert counters(mturk, hit)[3] == 1
    mturk.update_expiration_for_hit(
        HITId=hit["HITId"], ExpireAt=datetime.fromtimestamp(clock.now() + DAY, UTC)
    )
    assert counters(mturk, hit)[0] == "Assignable"
    mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=datetime(2015, 1, 1, tzinfo=UTC))
    assert counters(mturk, hit)[0] == "Reviewable"


def test_a_token_makes_a_call_once_for_a_day(mturk, server, create_hit, refusal, clock):
    hit = create_hit(UniqueRequestToken="mine")
    assert hit["HITId"] in refusal(create_hit, UniqueRequestToken="mine")
    more = {"HITId": hit["HITId"], "NumberOfAdditionalAssignments": 2, "UniqueRequestToken": "more"}
    mturk.create_additional_assignments_for_hit(**more)
    assert "already been processed" in refusal(mturk.create_additional_assignments_for_hit, **more)
    assert counters(mturk, hit)[1] == 3
    clock.advance(25 * HOUR)
    assert create_hit(UniqueRequestToken="mine")["HITId"] != hit["HITId"]


def test_a_small_hit_cannot_grow_to_ten(mturk, create_hit, refusal):
    more = {"HITId": create_hit(MaxAssignments=9)["HITId"], "NumberOfAdditionalAssignments": 1}
    assert "InvalidMaximumAssignmentsIncrease" in refusal(mturk.create_additional_assignments_for_hit, **more)


def test_boto3s_paginator_sees_every_hit_once(mturk, create_hit):
    made = [create_hit()["HITId"] for _ in range(7)]
    pages = mturk.get_paginator("list_hits").paginate(PaginationConfig={"PageSize": 3})
    assert [hit["HITId"] for page in pages for hit in page["HITs"]] == made


def test_outside_hits_and_bonuses_draw_on_the_budget(mturk, server, create_hit, refusal):
    server.configure(budget="1.00")
    create_hit(MaxAssignments=3)
    assert mturk.get_account_balance()["AvailableBalance"] == "0.25"
    assert "InsufficientFunds" in refusal(create_hit, MaxAssignments=2)
    (job,) = server.work("AONE")
    bonus = {"WorkerId": "AONE", "AssignmentId": job.assignment, "Reason": "Thanks"}
    assert "InsufficientFunds" in refusal(mturk.send_bonus, **bonus, BonusAmount="0.26")
    mturk.send_bonus(**bonus, BonusAmount="0.25")
    assert mturk.list_bonus_payments(HITId=job.hit)["BonusPayments"][0]["BonusAmount"] == "0.25"
    mturk.approve_assignment(AssignmentId=job.assignment)
    assert server.counts("total", "committed", "remaining") == ("0.50", "0.50", "0.00")
    assert [row["amount"] for row in server.json("payouts")["owed"]] == ["0.50"]


def test_tick_never_decides_another_programs_work(mturk, server, create_hit, clock):
    create_hit()
    (outside,) = server.work("AONE")
    server.post(1)
    (own,) = server.work("AONE")
    clock.advance(2 * HOUR)
    server.run("tick")
    assert server.market_statuses() == {outside.assignment: "Submitted", own.assignment: "Approved"}


def test_bad_requests_name_their_fault_and_change_nothing(mturk, server, create_hit, refusal):
    assert "Title has 129 characters" in refusal(create_hit, Title="x" * 129)
    assert "XMLParseError" in refusal(create_hit, Question="<ExternalQuestion>")
    assert "LifetimeInSeconds is 5" in refusal(create_hit, LifetimeInSeconds=5)
    assert "Reward" in refusal(create_hit, Reward="0.255")
    assert "NotOffered" in refusal(create_hit, HITLayoutId="3LAYOUT")
    assert refusal(mturk.list_review_policy_results_for_hit, HITId="3HIT").startswith("RequestError")
    assert server.market_hits() == 0
