"""Simulated people at work on the exchange."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from numpy.random import Generator

from crowdops.campaign.session import Campaign
from crowdops.exchange import work, workers
from crowdops.exchange.hits import find_hit
from crowdops.exchange.request import RequestError, Turn
from crowdops.formats.stamp import read_stamp
from crowdops.ledger.rows import Row
from crowdops.ledger.site import hit_contents

TYPICAL_SECONDS = {"careful": 40, "sloppy": 24, "cheating": 5}
TYPICAL_HITS_A_SITTING = 5


@dataclass(frozen=True)
class Person:
    number: int
    style: str
    """`careful`, `sloppy` or `cheating`."""

    @property
    def id(self) -> str:
        return f"ASIMULATED{self.number + 1:02}"


Doing = Callable[[Person, Row], dict[str, str]]
"""Does one item, and gives the fields to submit."""


def work_for_a_while(
    campaign: Campaign, people: list[Person], do: Doing, seconds: int, random: Generator
) -> None:
    """From now, each person sits down once within `seconds`, and does a few HITs of any task."""
    with campaign.exchange.turn() as turn:
        starts = sorted(random.uniform(0, 0.7 * seconds, len(people)).astype(int).tolist())
        for place, start in zip(random.permutation(len(people)).tolist(), starts, strict=True):
            person, moment = people[place], turn.now + start
            workers.add_worker(turn, f"Simulated, {person.style}", person.id)
            for _ in range(random.poisson(TYPICAL_HITS_A_SITTING)):
                finish = moment + 2 + int(TYPICAL_SECONDS[person.style] * random.lognormal(0, 0.35))
                if not _do_one(replace(turn, now=moment), finish, person, do, random):
                    break
                moment = finish


def _do_one(turn: Turn, finish: int, person: Person, do: Doing, random: Generator) -> bool:
    offers = sorted(work.offers(turn, person.id), key=lambda offer: offer[0].title)
    if not offers:
        return False
    try:
        taken = work.accept(turn, person.id, offers[int(random.integers(len(offers)))][0].name)
    except RequestError:
        return False
    (item,) = hit_contents(turn.connection, str(read_stamp(find_hit(turn, taken.hit).annotation).token))
    work.submit(replace(turn, now=finish), person.id, taken.name, do(person, item))
    return True
