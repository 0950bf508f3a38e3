"""Keeping a study's places in step with its slots on the exchange.

Each step reads Prolific first and asks for a state, never for an increment, so all of it is safe to repeat.
"""

from typing import Any

from crowdops.config.campaign import Config
from crowdops.exchange import sittings, studies
from crowdops.exchange.request import Shape, Turn
from crowdops.exchange.service import Exchange
from crowdops.exchange.studies import Supply
from crowdops.ledger.records import Outcome
from crowdops.ledger.rows import Row
from crowdops.markets.prolific import shapes
from crowdops.markets.prolific.api import ProlificApi
from crowdops.markets.prolific.audience import Audience
from crowdops.markets.prolific.drafts import Drafts
from crowdops.markets.protocol import Admission
from crowdops.markets.transport import RefusalError

UNPUBLISHED = (None, "UNPUBLISHED")
FULL_OR_STOPPED = ("AWAITING REVIEW", "COMPLETED")
AT_REST = ("PAUSED", *FULL_OR_STOPPED)
EXHAUSTED = "Participants who have had every item that this crowdops study has on offer."


def is_halted(study: Row, supply: Supply) -> bool:
    """A person paused or stopped it on Prolific, which is not ours to undo."""
    stopped_short = study.status in FULL_OR_STOPPED and supply.finished < study.places
    return not study.steered and (study.status == "PAUSED" or stopped_short)


def steps_for(turn: Turn, study: Row) -> list[str]:
    """What the study needs, going by what Prolific last said."""
    supply = studies.supply(turn, study.type)
    if study.status in UNPUBLISHED:
        return ["publish"] if supply.free else ["discard"] * bool(study.status)
    if not supply.free:
        would_recruit = supply.taken < study.places or not supply.is_open
        return ["pause"] * (study.status == "ACTIVE" and would_recruit)
    if is_halted(study, supply) or study.status not in ("ACTIVE", *AT_REST):
        return []
    needs = {
        "exclude": studies.exhausted(turn, study.type) != study.excluded,
        "add_places": supply.needed > study.places,
        "start": study.status in AT_REST and supply.taken < max(study.places, supply.needed),
    }
    return [step for step, is_needed in needs.items() if is_needed]


def follow_submissions(api: ProlificApi, exchange: Exchange, study: Row) -> None:
    listed = api.listing("submissions/", numbered=True, study=study.remote_id, ordering="started_at")
    with exchange.turn() as turn:
        sittings.follow(turn, study, list(filter(None, map(shapes.submission_from, listed))))


class Recruiter:
    def __init__(
        self, api: ProlificApi, audience: Audience, drafts: Drafts, exchange: Exchange, config: Config
    ) -> None:
        self._api, self._audience, self._drafts = api, audience, drafts
        self._exchange, self._config = exchange, config

    def refresh(self, study: Row) -> Row:
        """The study is read before its submissions, so that a full one never seems to have stopped short."""
        if study.remote_id is None:
            return study
        try:
            reply = self._api.get(f"studies/{study.remote_id}/")
        except RefusalError as refusal:
            if refusal.code == "404" and study.status in UNPUBLISHED:
                return self._save(study, remote_id=None, status=None)
            raise
        if reply["status"] not in UNPUBLISHED:
            follow_submissions(self._api, self._exchange, study)
        return self._heard(study, reply, excluded=sorted(self._audience.members(study.remote_group)))

    def recruit(self, key: str) -> Outcome:
        with self._exchange.view() as turn:
            study = studies.load_study(turn, key)
        study = self.refresh(study)
        with self._exchange.turn() as turn:
            steps, supply = steps_for(turn, study), studies.supply(turn, key)
            exhausted = studies.exhausted(turn, key) if supply.free else []
        if "publish" in steps:
            if fault := self._drafts.site_fault():
                return Outcome("queued", fault)
            study = self._exclude(self._draft(study, supply.needed), exhausted)
            study = self._move(study, "PUBLISH")
        if "discard" in steps:
            self._drafts.discard(self._drafts.name_of(key))
            study = self._save(study, remote_id=None, status=None)
        if "pause" in steps:
            study = self._move(self._save(study, steered=True), "PAUSE")
            follow_submissions(self._api, self._exchange, study)  # someone may have come just before
        if "exclude" in steps:
            study = self._exclude(study, exhausted)
        if "add_places" in steps:
            study = self._set_places(study, supply.needed)
        if "start" in steps and study.status in AT_REST:
            self._start(study, may_add_a_place="add_places" not in steps)
        return Outcome("done")

    def _draft(self, study: Row, places: int) -> Row:
        """Its id is committed before it is published, so no second study can ever go live in its stead."""
        name = self._drafts.name_of(study.type)
        if study.remote_group is None:
            study = self._save(study, remote_group=self._audience.group(name, EXHAUSTED))
        request = shapes.study_request(self._config, study.terms, places) | {
            "filters": self._audience.filters(Admission(**study.terms["admission"]), study.remote_group),
            "completion_codes": shapes.completion_codes(study.code, study.last_code, study.remote_group),
        }
        if study.remote_id is None:
            return self._save(study, remote_id=self._drafts.save(name, request), status="UNPUBLISHED")
        return self._heard(study, self._api.call("PATCH", f"studies/{study.remote_id}/", request))

    def _exclude(self, study: Row, exhausted: list[str]) -> Row:
        wanted, members = set(exhausted), set(study.excluded)
        self._audience.change(study.remote_group, wanted - members, members - wanted)
        return self._save(study, excluded=exhausted)

    def _set_places(self, study: Row, places: int) -> Row:
        study = self._save(study, steered=study.status in AT_REST)
        asked = {"total_available_places": places}
        return self._heard(study, self._api.call("PATCH", f"studies/{study.remote_id}/", asked, once=True))

    def _start(self, study: Row, may_add_a_place: bool) -> None:
        try:
            self._move(study, "START")
        except RefusalError:
            if study.status != "COMPLETED" or not may_add_a_place:
                raise
            self._set_places(study, study.places + 1)  # the one way in which the spec reopens these

    def _move(self, study: Row, action: str) -> Row:
        path = f"studies/{study.remote_id}/transition/"
        return self._heard(study, self._api.call("POST", path, {"action": action}, once=True))

    def _heard(self, study: Row, reply: Shape, **more: Any) -> Row:
        status, places = reply["status"], round(reply["total_available_places"])
        return self._save(
            study, status=status, places=places, steered=study.steered and status != "ACTIVE", **more
        )

    def _save(self, study: Row, **values: Any) -> Row:
        with self._exchange.turn() as turn:
            return studies.change_study(turn, study.type, **values)
