"""The Marketplace protocol, on Prolific."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager

from crowdops.clock import DAY
from crowdops.config.campaign import Config
from crowdops.config.marketplace import PROLIFIC_API
from crowdops.config.workers import QualSettings
from crowdops.errors import InputError
from crowdops.exchange import sittings, studies, study_bonuses
from crowdops.exchange.request import Shape, Turn
from crowdops.exchange.service import Exchange
from crowdops.formats.mturk_xml import html_question
from crowdops.ledger.records import Call, Charges, Outcome, Watched
from crowdops.ledger.rows import Row
from crowdops.markets.prolific import shapes
from crowdops.markets.prolific.api import ID, ProlificApi
from crowdops.markets.prolific.audience import Audience
from crowdops.markets.prolific.calls import ProlificCalls, hit_states
from crowdops.markets.prolific.drafts import Drafts, hourly_floor
from crowdops.markets.prolific.recruiting import AT_REST, UNPUBLISHED, Recruiter, is_halted, steps_for
from crowdops.markets.protocol import Admission, Customs, Progress, Quote, Reading, admitted_by_lists


class ProlificMarket:
    embedded = False
    customs = Customs(on_own_site=True, return_wait=7 * DAY, fills_bundles=True, hourly_floor=hourly_floor)

    def __init__(self, config: Config, exchange: Exchange, campaign_id: str) -> None:
        settings = config.marketplace
        elsewhere = f" at {settings.prolific_api}" * (settings.prolific_api != PROLIFIC_API)
        self.identity = f"Prolific project {settings.project}{elsewhere}"
        self._exchange, self._api = exchange, ProlificApi(settings)
        self._audience = Audience(self._api, settings)
        self._drafts = Drafts(self._api, self._audience, config, campaign_id)
        self._recruiter = Recruiter(self._api, self._audience, self._drafts, exchange, config)
        self._calls = ProlificCalls(self._api, exchange, self._recruiter)

    def quote(self, terms: Shape, slots: int) -> Quote | None:
        return self._drafts.quote(terms, slots)

    def drafted(self, terms: Shape, slots: int) -> AbstractContextManager[None]:
        return self._drafts.spare(terms, slots)

    def send(self, calls: Sequence[Call], on_each: Callable[[], None]) -> list[Outcome]:
        return self._calls.send(calls, on_each)

    def find_out(self, calls: Sequence[Call]) -> list[Outcome]:
        return self._calls.find_out(calls)

    def out_of_step(self) -> list[str]:
        with self._exchange.view() as turn:
            return [study.type for study in studies.all_studies(turn) if steps_for(turn, study)]

    def stalled(self) -> list[str]:
        with self._exchange.view() as turn:
            supplies = [(study, studies.supply(turn, study.type)) for study in studies.all_studies(turn)]
        return [
            f"The study {study.remote_id} was paused or stopped on Prolific, with {supply.free} sitting(s) "
            "still wanted. Start it again there, or `crowdops expire` its batch."
            for study, supply in supplies
            if supply.free and is_halted(study, supply)
        ]

    def poll(self, watched: Sequence[Watched], progress: Progress) -> Reading:
        """What Prolific says goes into the exchange, from which the campaign then collects it."""
        unfinished = {hit.id for hit in watched}
        with self._exchange.view() as turn:
            live = [study for study in studies.all_studies(turn) if _may_have_news(turn, study, unfinished)]
        for done, study in enumerate(live, 1):
            self._refresh(study)
            progress(done, len(live))
        return Reading([], [], self._charges())

    def audit(self, hit_ids: Sequence[str], token_prefix: str, progress: Progress) -> Reading:
        """Only a submission's own page lists its bonuses, so each is read."""
        with self._exchange.view() as turn:
            known = studies.all_studies(turn)
        for done, study in enumerate(known, 1):
            self._refresh(study)
            with self._exchange.view() as turn:
                names = [row.name for row in sittings.sittings_in(turn, study.type) if row.finished_at]
            details = self._api.each(lambda name: self._api.get(f"submissions/{name}/"), names)
            with self._exchange.turn() as turn:
                for name, detail in zip(names, details, strict=True):
                    study_bonuses.follow_bonuses(turn, name, shapes.bonuses_from(detail))
            progress(done, len(known))
        with self._exchange.view() as turn:
            ids = [key for study in known for key in studies.hits_of(turn, study.type).values()]
            return Reading(list(hit_states(turn, ids).values()), [], self._charges())

    def _refresh(self, study: Row) -> None:
        study = self._recruiter.refresh(study)
        if study.status not in UNPUBLISHED:
            charges = shapes.charges_from(self._api.get(f"studies/{study.remote_id}/cost/"))
            with self._exchange.turn() as turn:
                studies.change_study(turn, study.type, charges=charges)

    def _charges(self) -> list[Charges]:
        with self._exchange.view() as turn:
            return [
                Charges(list(studies.hits_of(turn, study.type)), kind, *figures)
                for study in studies.all_studies(turn)
                for kind, figures in study.charges.items()
                if figures[0]
            ]

    def check_page(self, page: str) -> None:
        html_question(page)

    def define_qualification(self, title: str, settings: QualSettings, known_id: str | None) -> str:
        if settings.questions:
            raise InputError("Prolific has no qualification tests. Post the questions as a task with `gold`.")
        return known_id or self._audience.group(title, settings.description)

    def holders(self, qualification: str) -> dict[str, int]:
        return dict.fromkeys(self._audience.members(qualification), 1)

    def set_scores(self, qualification: str, scores: Mapping[str, int | None]) -> None:
        if any(score not in (1, None) for score in scores.values()):
            raise InputError("On Prolific a qualification is a group, so the only score is 1.")
        joining = {worker for worker, score in scores.items() if score}
        self._audience.change(qualification, joining, scores.keys() - joining)

    def set_block(self, worker: str, reason: str | None) -> None:
        """Prolific has no block on a whole account. The group that every study excludes does the work."""

    def is_worker_id(self, text: str) -> bool:
        return ID.fullmatch(text) is not None

    def eligible_workers(self, admission: Admission, enough: int) -> set[str] | None:
        return admitted_by_lists(self, admission)

    def close(self) -> None:
        self._api.close()


def _may_have_news(turn: Turn, study: Row, unfinished: set[str]) -> bool:
    charged = {kind: study.charges.get(kind, [0])[0] for kind in ("reward", "bonus")}
    return bool(
        study.status not in AT_REST
        or not unfinished.isdisjoint(studies.hits_of(turn, study.type))
        or sittings.sittings_in(turn, study.type, "active", "completed")
        or charged != studies.paid_in(turn, study.type)
    )
