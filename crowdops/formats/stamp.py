"""The RequesterAnnotation on our HITs: `crowdops:TOKEN:TOPIC,TOPIC`.

The token finds a HIT again after a lost reply. The topics, one an item, let the exchange keep a
worker from answering the same item in two HITs.
"""

from collections.abc import Iterable
from typing import NamedTuple

MARK = "crowdops"


class Stamp(NamedTuple):
    token: str | None
    topics: list[str]


def write_stamp(token: str, topics: Iterable[str]) -> str:
    return f"{MARK}:{token}:{','.join(topics)}"


def read_stamp(annotation: str | None) -> Stamp:
    parts = (annotation or "").split(":")
    if len(parts) != 3 or parts[0] != MARK:
        return Stamp(None, [])
    return Stamp(parts[1], sorted(set(parts[2].split(",")) - {""}))
