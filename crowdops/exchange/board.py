"""What is on offer to one worker, and what stands in their way."""

from dataclasses import dataclass

from crowdops.exchange.applications import is_under_way, latest_request, retry_time
from crowdops.exchange.qualifications import TYPES
from crowdops.exchange.request import Shape, Turn
from crowdops.exchange.requirements import SYSTEM_TYPES, Profile, guards, unmet
from crowdops.exchange.work import next_hit, offers
from crowdops.exchange.workers import is_blocked, profile
from crowdops.ledger.rows import Row

COMPARISONS = {
    "LessThan": "under",
    "LessThanOrEqualTo": "at most",
    "GreaterThan": "over",
    "GreaterThanOrEqualTo": "at least",
    "NotEqualTo": "not",
    "NotIn": "not",
    "DoesNotExist": "must not be held",
    "Exists": "must be held",
}


@dataclass(frozen=True)
class Offer:
    type: Row
    count: int
    first_hit: str
    needs: list[str]
    """The requirements that the worker does not meet, in words."""
    may_preview: bool


@dataclass(frozen=True)
class Qualification:
    type: Row
    title: str
    score: int | str | None
    state: str
    """`open`, `started`, `pending`, `later` or `closed`."""
    retry_at: int | None


def board(turn: Turn, worker: str) -> tuple[list[Offer], list[Qualification]]:
    """The tasks that the worker may know of, and the qualifications that they could ask for."""
    if is_blocked(turn, worker):
        return [], []
    held, types = profile(turn, worker), list(turn.connection.execute(TYPES.order_by("id")))
    titles = SYSTEM_TYPES | {row.name: title_of(turn, row) for row in types}
    found, wanted = [], set()
    for hit_type, count in offers(turn, worker):
        lacking = unmet(held, hit_type.requirements)
        guarded = set(map(guards, lacking))
        if "DiscoverPreviewAndAccept" not in guarded and (first := next_hit(turn, worker, hit_type.name)):
            needs = [_in_words(need, titles, held) for need in lacking]
            found.append(Offer(hit_type, count, first.name, needs, "PreviewAndAccept" not in guarded))
            wanted |= {r["QualificationTypeId"] for r in lacking if r["Comparator"] != "DoesNotExist"}
    askable = [row for row in types if row.status == "Active" and (row.test or row.name in wanted)]
    return (
        sorted(found, key=lambda offer: (bool(offer.needs), offer.type.title, offer.type.name)),
        [_standing(turn, worker, row, held) for row in askable],
    )


def title_of(turn: Turn, qualification: Row) -> str:
    return str(qualification.title).removesuffix(f" ({turn.campaign_id})")


def _in_words(requirement: Shape, titles: dict[str, str], held: Profile) -> str:
    name = requirement["QualificationTypeId"]
    values = [*map(str, requirement.get("IntegerValues", ()))]
    values += ["-".join(place.values()) for place in requirement.get("LocaleValues", ())]
    condition = " ".join(filter(None, [COMPARISONS.get(requirement["Comparator"]), " or ".join(values)]))
    yours = f" (yours is {held[name]})" if name in held and values else ""
    return f"{titles.get(name, 'A withdrawn qualification')}: {condition}{yours}"


def _standing(turn: Turn, worker: str, row: Row, held: Profile) -> Qualification:
    last, state, retry_at = latest_request(turn, worker, row.name), "open", None
    if last is not None:
        retry_at = retry_time(last, row)
        if last.status == "Pending":
            state = "pending"
        elif is_under_way(turn, last, row):
            state = "started"
        elif retry_at is None or turn.now < retry_at:
            state = "closed" if retry_at is None else "later"
    return Qualification(row, title_of(turn, row), held.get(row.name), state, retry_at)
