"""Checking an arrival with Prolific, and giving it a slot."""

from crowdops.exchange import sittings, studies
from crowdops.exchange.service import Exchange
from crowdops.ledger.rows import Row
from crowdops.markets.prolific import shapes
from crowdops.markets.prolific.api import ID, ProlificApi
from crowdops.markets.prolific.recruiting import follow_submissions
from crowdops.markets.protocol import MarketDownError
from crowdops.markets.transport import RefusalError


def receive(api: ProlificApi, exchange: Exchange, study_id: str, participant: str, name: str) -> Row | None:
    """The sitting, or None unless Prolific knows this submission as that participant's in a study of ours."""
    if not all(map(ID.fullmatch, (study_id, participant, name))):
        return None
    with exchange.view() as turn:
        study = studies.find_study(turn, remote_id=study_id)
    if study is None:
        return None
    try:
        detail = api.get(f"submissions/{name}/")
    except RefusalError:
        return None
    if (detail["study_id"], detail.get("participant")) != (study_id, participant):
        return None
    if (submission := shapes.submission_from(detail)) is None:
        raise MarketDownError(f"Prolific shows the submission {name} as {detail['status']}")
    with exchange.turn() as turn:
        sittings.follow(turn, study, [submission])
        sitting = sittings.seat(turn, study, name)
    if sitting.status == "Accepted" or not sittings.may_start(sitting):
        return sitting
    # Prolific passes a place on as soon as it is given up, which may be before we have heard of it.
    follow_submissions(api, exchange, study)
    with exchange.turn() as turn:
        return sittings.seat(turn, study, name)
