"""Qualifications, blocks and messages through unchanged boto3 code."""

import pytest

LOCALE, HITS_APPROVED = "00000000000000000071", "00000000000000000040"


@pytest.fixture
def qual(mturk):
    made = mturk.create_qualification_type(
        Name="Cats", Description="Knows cats", QualificationTypeStatus="Active"
    )
    return made["QualificationType"]["QualificationTypeId"]


def test_a_requirement_admits_only_those_who_meet_it(mturk, server, create_hit, qual):
    least = {"QualificationTypeId": qual, "Comparator": "GreaterThanOrEqualTo", "IntegerValues": [80]}
    create_hit(MaxAssignments=5, QualificationRequirements=[least])
    for worker, score in (("ALOW", 79), ("AHIGH", 80), ("AGONE", 99)):
        mturk.associate_qualification_with_worker(
            QualificationTypeId=qual, WorkerId=worker, IntegerValue=score
        )
    mturk.disassociate_qualification_from_worker(QualificationTypeId=qual, WorkerId="AGONE")
    assert [worker for worker in ("ANONE", "ALOW", "AHIGH", "AGONE") if server.accept(worker)] == ["AHIGH"]
    holders = mturk.list_workers_with_qualification_type(QualificationTypeId=qual, Status="Granted")
    assert {each["WorkerId"] for each in holders["Qualifications"]} == {"ALOW", "AHIGH"}
    assert len(mturk.list_hits_for_qualification_type(QualificationTypeId=qual)["HITs"]) == 1


def test_the_operator_can_set_system_qualifications(mturk, server, create_hit):
    requirements = [
        {"QualificationTypeId": LOCALE, "Comparator": "In", "LocaleValues": [{"Country": "US"}]},
        {"QualificationTypeId": HITS_APPROVED, "Comparator": "GreaterThan", "IntegerValues": [500]},
    ]
    create_hit(QualificationRequirements=requirements)
    assert server.accept("AONE") is None
    server.run("workers", "set", "AONE", "--locale", "us-ca", "--hits-approved", 501)
    assert server.accept("AONE")
    score = mturk.get_qualification_score(QualificationTypeId=LOCALE, WorkerId="AONE")
    assert score["Qualification"]["LocaleValue"] == {"Country": "US", "Subdivision": "CA"}


def test_a_type_can_be_found_changed_and_deleted(mturk, qual, refusal):
    again = {"Name": "Cats", "Description": "Again", "QualificationTypeStatus": "Active"}
    assert "AlreadyExists" in refusal(mturk.create_qualification_type, **again)
    mturk.update_qualification_type(QualificationTypeId=qual, Description="Knows 100% of cats")
    for query, count in (("100%", 1), ("%dogs", 0)):
        assert mturk.list_qualification_types(Query=query, MustBeRequestable=False)["NumResults"] == count
    mturk.delete_qualification_type(QualificationTypeId=qual)
    assert "DoesNotExist" in refusal(mturk.get_qualification_type, QualificationTypeId=qual)


def test_a_block_keeps_a_worker_out_until_it_is_lifted(mturk, server, create_hit):
    create_hit()
    mturk.create_worker_block(WorkerId="AONE", Reason="Spam")
    assert mturk.list_worker_blocks()["WorkerBlocks"] == [{"WorkerId": "AONE", "Reason": "Spam"}]
    assert server.accept("AONE") is None
    mturk.delete_worker_block(WorkerId="AONE")
    assert server.accept("AONE")


def test_a_message_names_those_whom_it_did_not_reach(mturk, server):
    server.join("AONE")
    reply = mturk.notify_workers(Subject="Hello", MessageText="New work", WorkerIds=["AONE", "ANOBODY"])
    assert [each["WorkerId"] for each in reply["NotifyWorkersFailureStatuses"]] == ["ANOBODY"]
    assert server.sql("SELECT worker_id, body FROM exchange_messages") == [("AONE", "New work")]
