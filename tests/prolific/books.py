"""What must hold between the ledger and Prolific whenever all is settled."""

from crowdops.money import decimal_text

IN_THE_LEDGER = {"AWAITING REVIEW": "submitted", "APPROVED": "approved", "REJECTED": "rejected"}


def assert_books_agree(lab, world):
    status = lab.json("status")
    assert (status["total"], status["outbox"]) == (decimal_text(world.spent()), {})
    theirs = {s.id: IN_THE_LEDGER[s.status] for s in world.submissions.values() if s.status in IN_THE_LEDGER}
    assert dict(lab.sql("SELECT market_id, status FROM assignments WHERE status != 'returned'")) == theirs
    assert world.published == list(world.studies.values())
    assert not lab.sql(
        "SELECT 1 FROM annotations JOIN assignments ON assignments.id = assignment_id "
        "WHERE present GROUP BY item_id, worker_id HAVING count(*) > 1"
    )


def places(world):
    """The study's status, its places, and how many of those are free."""
    world.follow_clock()
    return world.study["status"], world.study["total_available_places"], world.free_places(world.study)
