"""A simulated Prolific: its state, and what participants, researchers and time do to it."""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fractions import Fraction

from crowdops import clock

TAKING_A_PLACE = ("RESERVED", "ACTIVE", "AWAITING REVIEW", "APPROVED")
FILTERS = [
    {"filter_id": "approval_rate", "type": "range", "data_type": "integer", "min": "0", "max": "100"},
    {"filter_id": "approval_numbers", "type": "range", "data_type": "integer", "min": "0", "max": "100000"},
    {
        "filter_id": "current-country-of-residence",
        "type": "select",
        "data_type": "ChoiceID",
        "choices": {"0": "United Kingdom", "1": "United States", "2": "Ireland"},
    },
]


def new_id():
    return secrets.token_hex(12)


def participant(number):
    return f"{number:024x}"


def stamp(moment):
    return moment and datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


@dataclass
class Submission:
    id: str
    study: str
    participant: str
    started_at: int
    status: str = "ACTIVE"
    completed_at: int | None = None
    code: str | None = None
    return_requested: int | None = None
    return_requests: list = field(default_factory=list)
    rejection: dict | None = None
    bonuses: list = field(default_factory=list)
    """Each with the time at which it shows, and its amount."""


class World:
    def __init__(self):
        self.token, self.project, self.workspace = f"secret-{secrets.token_urlsafe(30)}", new_id(), new_id()
        self.currency, self.funds, self.fee, self.vat = "GBP", 1_000_000, Fraction(1, 3), Fraction(1, 5)
        self.studies, self.submissions, self.groups, self.bulk_bonuses, self.messages = {}, {}, {}, {}, []
        self.rejection_limit, self.bonus_delay, self.page_size, self.has_links = 1000, 0, 200, True

    @property
    def published(self):
        return [study for study in self.studies.values() if study["status"] != "UNPUBLISHED"]

    @property
    def study(self):
        (only,) = self.studies.values()
        return only

    def of(self, study, *statuses):
        return [
            s
            for s in self.submissions.values()
            if s.study == study["id"] and s.status in (statuses or [s.status])
        ]

    def free_places(self, study):
        return study["total_available_places"] - len(self.of(study, *TAKING_A_PLACE))

    def charges(self, amount):
        """The fee and the tax on it, each rounded once over the whole amount."""
        return round(amount * self.fee), round(amount * self.fee * self.vat)

    def paid(self, study):
        bonuses = sum(amount for s in self.of(study) for due, amount in s.bonuses if due <= clock.now())
        return study["reward"] * len(self.of(study, "APPROVED")), bonuses

    def spent(self):
        return sum(part + sum(self.charges(part)) for study in self.published for part in self.paid(study))

    def follow_clock(self):
        now = clock.now()
        for submission in self.submissions.values():
            allowed = 60 * self.studies[submission.study]["maximum_allowed_time"]
            if submission.status == "ACTIVE" and now > submission.started_at + allowed:
                submission.status = "TIMED-OUT"
            if submission.status == "AWAITING REVIEW" and now >= submission.completed_at + 21 * clock.DAY:
                submission.status = "APPROVED"
        for study in self.published:
            ended = len(self.of(study, "AWAITING REVIEW", "APPROVED"))
            if study["status"] == "ACTIVE" and ended >= study["total_available_places"]:
                study["status"] = "AWAITING REVIEW"
            if study["status"] == "AWAITING REVIEW" and not self.of(study, "AWAITING REVIEW"):
                study["status"] = "COMPLETED"

    def admits(self, study, person):
        lists = {
            f["filter_id"]: any(person in self.groups[group]["members"] for group in f["selected_values"])
            for f in study["filters"]
            if f["filter_id"].startswith("participant_group")
        }
        own = [s for s in self.of(study) if s.participant == person]
        most = study["submissions_config"]["max_submissions_per_participant"]
        return (
            lists.get("participant_group_allowlist", True)
            and not lists.get("participant_group_blocklist")
            and not any(s.status == "ACTIVE" for s in own)
            and (most == -1 or len(own) < most)
        )

    def start(self, person, filtered=True):
        """The person takes a place, if any study offers them one. Filters can lag, hence `filtered`."""
        self.follow_clock()
        for study in self.published:
            is_open = study["status"] == "ACTIVE" and self.free_places(study) > 0
            if is_open and (not filtered or self.admits(study, person)):
                return self.add_submission(study, person)
        return None

    def add_submission(self, study, person):
        submission = Submission(new_id(), study["id"], person, clock.now())
        self.submissions[submission.id] = submission
        return submission

    def link(self, submission):
        address = self.studies[submission.study]["external_study_url"]
        values = {
            "PROLIFIC_PID": submission.participant,
            "STUDY_ID": submission.study,
            "SESSION_ID": submission.id,
        }
        for name, value in values.items():
            address = address.replace("{{%" + name + "%}}", value)
        return address

    def complete(self, submission, code):
        self.follow_clock()
        if submission.status != "ACTIVE":
            return
        submission.status, submission.completed_at, submission.code = "AWAITING REVIEW", clock.now(), code
        for known in self.studies[submission.study]["completion_codes"]:
            for action in known["actions"] if known["code"] == code else ():
                if action["action"] == "ADD_TO_PARTICIPANT_GROUP":
                    self.groups[action["participant_group"]]["members"].add(submission.participant)
        self.follow_clock()

    def give_back(self, submission):
        self.follow_clock()
        if submission.status in ("ACTIVE", "AWAITING REVIEW"):
            submission.status = "RETURNED"
