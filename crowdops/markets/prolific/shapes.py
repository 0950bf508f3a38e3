"""Between Prolific's requests and replies and our own records."""

import html
import math
from collections import Counter
from datetime import UTC

from crowdops import clock
from crowdops.config.campaign import Config
from crowdops.exchange.request import Shape
from crowdops.exchange.sittings import Submission
from crowdops.formats.dates import parse_time

STATES = {
    "RESERVED": "active",
    "ACTIVE": "active",
    "TIMED-OUT": "timed_out",
    "AWAITING REVIEW": "completed",
    "APPROVED": "approved",
    "PARTIALLY APPROVED": "approved",
    "REJECTED": "rejected",
    "RETURNED": "returned",
    "SCREENED OUT": "returned",
}
ENTRANCE = "/prolific?participant={{%PROLIFIC_PID%}}&study={{%STUDY_ID%}}&submission={{%SESSION_ID%}}"
REVIEWED = {"action": "MANUALLY_REVIEW"}


def submission_from(reply: Shape) -> Submission | None:
    """From a list's row or a detail. None while Prolific is between statuses."""
    if reply["status"] not in STATES:
        return None
    started, completed = (parse_time(reply.get(key) or "", UTC) for key in ("started_at", "completed_at"))
    participant = reply.get("participant_id") or reply.get("participant") or ""
    return Submission(reply["id"], participant, STATES[reply["status"]], started or clock.now(), completed)


def bonuses_from(detail: Shape) -> Counter[int]:
    return Counter(round(cents) for cents in detail.get("bonus_payments") or ())


def charges_from(cost: Shape) -> dict[str, list[int]]:
    """For `reward` and for `bonus`: the amount, the fees and the tax."""
    return {
        kind: [round((part.get(name) or {}).get("amount") or 0) for name in ("rewards", "fees", "tax")]
        for kind, part in (("reward", cost.get("rewards") or {}), ("bonus", cost.get("bonuses") or {}))
    }


def estimated_minutes(terms: Shape) -> int:
    return math.ceil(int(terms["estimate"]) / clock.MINUTE)


def allowed_minutes(terms: Shape) -> int:
    """The task's `duration`, or Prolific's least if that is more."""
    estimate = estimated_minutes(terms)
    return math.ceil(max(int(terms["duration"]) / clock.MINUTE, 2 + 2 * estimate + 2 * math.sqrt(estimate)))


def completion_codes(code: str, last_code: str | None = None, group: str | None = None) -> list[Shape]:
    """No code pays by itself, since everyone gets the same one. The last also keeps its holder out."""
    codes = [{"code": code, "code_type": "COMPLETED", "actions": [REVIEWED]}]
    kept_out = {"action": "ADD_TO_PARTICIPANT_GROUP", "participant_group": group}
    return codes + [{"code": last_code, "code_type": "OTHER", "actions": [REVIEWED, kept_out]}] * bool(group)


def study_request(config: Config, terms: Shape, places: int) -> Shape:
    """All but the study's `internal_name`, `filters` and `completion_codes`."""
    market = config.marketplace
    paragraphs = filter(None, map(str.strip, terms["description"].splitlines()))
    return {
        "name": terms["title"],
        "description": "".join(f"<p>{html.escape(text, quote=False)}</p>" for text in paragraphs),
        "project": market.project,
        "external_study_url": f"{config.site.url}{ENTRANCE}",
        "prolific_id_option": "url_parameters",
        "total_available_places": places,
        "estimated_completion_time": estimated_minutes(terms),
        "maximum_allowed_time": allowed_minutes(terms),
        "reward": terms["reward"],
        "device_compatibility": list(market.devices),
        "study_labels": ["annotation"],
        "submissions_config": {"max_submissions_per_participant": market.sittings or -1},
    }
