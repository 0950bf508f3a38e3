"""Reading HITs and their work through MTurk's API, in as few calls as it allows."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count, islice

from crowdops.exchange.request import Shape
from crowdops.formats.stamp import read_stamp
from crowdops.ledger.records import HitState, Watched
from crowdops.markets.mturk_shapes import FINISHED, hit_from, submissions_counted
from crowdops.markets.protocol import Progress, Reading
from crowdops.markets.transport import RefusalError, Transport, listing, pages

HITS_THAT_PAY_FOR_A_PAGE = 25


def read_hit(transport: Transport, hit: Shape, with_bonuses: bool = False) -> HitState:
    work: list[Shape] = []
    if submissions_counted(hit):
        for page in pages(transport, "ListAssignmentsForHIT", "Assignments", HITId=hit["HITId"]):
            work += page
            if len(work) >= submissions_counted(hit):  # all that the HIT counted, which spares the empty page
                break
    wanted = with_bonuses and work
    bonuses = listing(transport, "ListBonusPayments", "BonusPayments", HITId=hit["HITId"]) if wanted else []
    return hit_from(hit, work, bonuses)


def get_hit(transport: Transport, hit_id: str) -> HitState:
    return read_hit(transport, transport.call("GetHIT", HITId=hit_id)["HIT"])


def hits_by_token(transport: Transport) -> Iterable[tuple[str, Shape]]:
    for page in pages(transport, "ListHITs", "HITs"):
        for hit in page:
            if token := read_stamp(hit.get("RequesterAnnotation")).token:
                yield token, hit | {"Question": ""}


def poll(transport: Transport, watched: Sequence[Watched], progress: Progress) -> Reading:
    """ListHITs gives a hundred HITs' counters a call, but cannot skip finished ones, so it is cut short."""
    known = {hit.id: hit for hit in watched}
    listed: dict[str, Shape] = {}
    for page in islice(pages(transport, "ListHITs", "HITs"), len(known) // HITS_THAT_PAY_FOR_A_PAGE):
        listed |= {hit["HITId"]: hit | {"Question": ""} for hit in page if hit["HITId"] in known}
        if len(listed) == len(known):
            break

    def read_if_changed(hit: Shape) -> HitState | None:
        was = known[hit["HITId"]]
        counters = (hit["MaxAssignments"], submissions_counted(hit), hit["NumberOfAssignmentsCompleted"])
        same = counters == (was.slots, was.taken, was.decided)
        return (
            None
            if same and (hit["HITStatus"] in FINISHED) == (not was.open_slots)
            else read_hit(transport, hit)
        )

    return _read_all(transport, list(known), listed, read_if_changed, progress)


def audit(transport: Transport, hit_ids: Sequence[str], token_prefix: str, progress: Progress) -> Reading:
    listed = {hit["HITId"]: hit for token, hit in hits_by_token(transport) if token.startswith(token_prefix)}
    everything = list(dict.fromkeys([*hit_ids, *listed]))
    return _read_all(transport, everything, listed, lambda hit: read_hit(transport, hit, True), progress)


def _read_all(
    transport: Transport,
    ids: list[str],
    listed: dict[str, Shape],
    read: Callable[[Shape], HitState | None],
    progress: Progress,
) -> Reading:
    done, vanished = count(1), []

    def read_one(hit_id: str) -> HitState | None:
        try:
            return read(listed.get(hit_id) or transport.call("GetHIT", HITId=hit_id)["HIT"])
        except RefusalError as refusal:
            if not refusal.mentions("doesnotexist", "does not exist"):
                raise
            vanished.append(hit_id)
            return None
        finally:
            progress(next(done), len(ids))

    return Reading([state for state in transport.each(read_one, ids) if state], vanished)
