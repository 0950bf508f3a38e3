"""The review rules, free of any file or database. Doubt favours the worker."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

from crowdops.clock import HOUR, format_time

NEIGHBOURHOOD = HOUR
TRUSTED_SAVES = 50
TRUSTED_MISS_SHARE = 0.05
OFTEN_DECLINES, OFTEN_DECLINED_SHARE = 3, 0.25
NOT_SAVED = (
    "We found no saved annotation under your worker id for this item ({items}), although other workers' "
    "annotations were being saved at the time. If you did save one, please tell us, and we will look again."
)
PLEASE_RETURN = (
    "No finished work reached us for this submission. Returning it leaves no mark on your record. "
    "If you did finish, please message us instead, and we will look again."
)
LEFT_EMPTY = "Your answer reached us empty. If you did fill it in, please tell us, and we will look again."


class Attempt(NamedTuple):
    """One worker's submission for one item. Both ids are folded."""

    worker: str
    item: str
    submitted_at: int
    saved: bool
    """Its annotation is in the store now."""
    saved_before: bool = False
    """An earlier review found it, even if the store has since been emptied."""
    declined: bool = False
    """The answer is that the item can't be done."""


class Verdict(NamedTuple):
    action: Literal["approve", "reject", "hold", "wait", "ask_return"]
    reason: str


@dataclass(frozen=True)
class Evidence:
    """What is known of one annotation store and all the work that saves to it."""

    load_attempts: Callable[[], Sequence[Attempt]]
    """Decided work included. Called only when an annotation is missing or declined."""
    saved_pairs: Collection[tuple[str, str]] | None
    """The (item, worker) pairs in the outside store; None where the submitted answer is the annotation."""
    fault: str | None = None

    @cached_property
    def _attempts(self) -> Sequence[Attempt]:
        return self.load_attempts()

    @cached_property
    def _timeline(self) -> "Timeline":
        return Timeline(self._attempts)

    @cached_property
    def _by_worker(self) -> dict[str, "Timeline"]:
        return {worker: Timeline(own) for worker, own in _grouped(self._attempts, "worker").items()}

    @cached_property
    def _by_item(self) -> dict[str, list[Attempt]]:
        return _grouped(self._attempts, "item")

    @cached_property
    def _items_saved_by_strangers(self) -> set[str]:
        return {item for item, worker in self.saved_pairs or () if worker not in self._by_worker}

    @cached_property
    def _completed_items(self) -> set[str]:
        return {attempt.item for attempt in self._attempts if attempt.saved and not attempt.declined}

    @cached_property
    def _declines(self) -> dict[str, tuple[int, int]]:
        """For each worker: the items declined, and all those tried, among the ones that someone completed."""
        doable = _grouped((a for a in self._attempts if a.item in self._completed_items), "worker")
        return {worker: (sum(a.declined for a in own), len(own)) for worker, own in doable.items()}

    def habit_of_declining(self, attempt: Attempt) -> str | None:
        declined, tried = self._declines.get(attempt.worker, (0, 0))
        if declined < max(OFTEN_DECLINES, OFTEN_DECLINED_SHARE * tried):
            return None
        return 'this worker often answers "can\'t be done" on items that others complete'

    def doubt_about(self, attempt: Attempt) -> str | None:
        """Why a missing annotation may be our fault, if it may."""
        if self.fault:
            return f"the annotation store could not be read in full ({self.fault})"
        own = self._by_worker[attempt.worker]
        everyone, theirs = self._timeline.around(attempt.submitted_at), own.around(attempt.submitted_at)
        others, others_saved = everyone[0] - theirs[0], everyone[1] - theirs[1]
        if not others:
            return "nobody else submitted within an hour of it, so nothing shows that saving worked then"
        if 2 * others_saved < others:
            return (
                "under half of other workers' submissions within an hour have one, so saving may have failed"
            )
        tries = self._by_item[attempt.item]
        if len({other.worker for other in tries}) > 1 and not any(other.saved for other in tries):
            return "several workers tried this item and none has an annotation, so the item may be broken"
        if own.saves >= TRUSTED_SAVES and own.misses - 1 <= TRUSTED_MISS_SHARE * own.saves:
            return f"this worker has saved {TRUSTED_SAVES} or more annotations and has hardly ever missed one"
        if attempt.item in self._items_saved_by_strangers:
            return "this item has one under a worker id that nobody submitted, perhaps this one mistyped"
        return None


class Timeline:
    def __init__(self, attempts: Iterable[Attempt]) -> None:
        ordered = sorted(attempts, key=lambda attempt: attempt.submitted_at)
        self._times = [attempt.submitted_at for attempt in ordered]
        self._saved_so_far = [0, *accumulate(attempt.saved for attempt in ordered)]
        self.saves = sum(attempt.saved or attempt.saved_before for attempt in ordered)
        self.misses = len(ordered) - self.saves

    def around(self, moment: int) -> tuple[int, int]:
        """How many attempts fall within an hour either side, and how many of those are saved."""
        first, last = (
            bisect_left(self._times, moment - NEIGHBOURHOOD),
            bisect_right(self._times, moment + NEIGHBOURHOOD),
        )
        return last - first, self._saved_so_far[last] - self._saved_so_far[first]


def _grouped(attempts: Iterable[Attempt], by: str) -> dict[str, list[Attempt]]:
    groups = defaultdict(list)
    for attempt in attempts:
        groups[getattr(attempt, by)].append(attempt)
    return groups


def return_first(verdict: Verdict, gave_nothing: bool, asked_at: int | None, now: int, wait: int) -> Verdict:
    """Where work can be returned, ask for that before any rejection, and for what plainly has no answer.

    An annotation missing from an outside store that may have failed stays held: asking would cost its pay.
    """
    if not (verdict.action == "reject" or (verdict.action == "hold" and gave_nothing)):
        return verdict
    if asked_at is None:
        return Verdict("ask_return", PLEASE_RETURN)
    if now < asked_at + wait:
        return Verdict("wait", f"the worker has until {format_time(asked_at + wait)} to return it")
    return verdict


def judge(
    attempts: Sequence[Attempt], item_names: Sequence[str], evidence: Evidence, now: int, grace: int
) -> Verdict:
    """The verdict on one assignment, which has an attempt for each item of its HIT."""
    missing = [attempt for attempt in attempts if not (attempt.saved or attempt.saved_before)]
    if not missing:
        if any(a.declined for a in attempts) and (habit := evidence.habit_of_declining(attempts[0])):
            return Verdict("hold", habit)
        return Verdict("approve", "its annotation is there")
    if now < attempts[0].submitted_at + grace:
        return Verdict("wait", "its annotation may still arrive")
    if len(missing) < len(attempts):
        return Verdict(
            "hold", f"only {len(attempts) - len(missing)} of its {len(attempts)} items have an annotation"
        )
    if doubt := next(filter(None, map(evidence.doubt_about, missing)), None):
        return Verdict("hold", f"no annotation, but {doubt}")
    if evidence.saved_pairs is None:
        return Verdict("reject", LEFT_EMPTY)
    names = "".join(letter if letter.isprintable() else " " for letter in ", ".join(item_names))
    return Verdict("reject", NOT_SAVED.format(items=names[:300]))
