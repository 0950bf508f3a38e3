"""What a potential is, and which ones suit a mix of evidence."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from crowdops.errors import InputError
from crowdops.mask.patch import Array
from crowdops.mask.view import View

Compute = Callable[[View], Sequence[Array]]


@dataclass(frozen=True)
class Potential:
    """A unary potential gives maps on the grid, of about unit size, and each map gets its own weights.

    A pairwise one gives costs of shape 2 x links, as `cut.broken_links` orders them, none negative.
    """

    name: str
    compute: Compute
    needs: frozenset[str]
    pairwise: bool
    follows_belief: bool  # computed anew in each pass
    default: bool
    paper: bool
    beside_sam: bool

    def suits(self, evidence: Collection[str]) -> bool:
        return self.needs <= {*evidence, *(["depth"] if {"lidar", "stereo"} & set(evidence) else [])}


POTENTIALS: dict[str, Potential] = {}


def potential(
    *needs: str,
    pairwise: bool = False,
    follows_belief: bool = False,
    default: bool = True,
    paper: bool = False,
    beside_sam: bool = False,
) -> Callable[[Compute], Compute]:
    """Register a function under its name.

    `needs` are of box, lidar, stereo, depth (either of those two), crowd and sam. SAM has a model of
    its own, which starts from the usual one's belief; `beside_sam` makes this a default there too.
    """

    def register(compute: Compute) -> Compute:
        name, joins = compute.__name__, beside_sam or pairwise or "sam" in needs
        POTENTIALS[name] = Potential(
            name, compute, frozenset(needs), pairwise, follows_belief, default, paper, joins
        )
        return compute

    return register


def choose_potentials(
    evidence: Collection[str], paper: bool = False, added: Collection[str] = (), dropped: Collection[str] = ()
) -> tuple[str, ...]:
    if unknown := sorted({*added, *dropped} - POTENTIALS.keys()):
        raise InputError(f"There is no potential {unknown[0]!r}. There are: {', '.join(sorted(POTENTIALS))}.")
    return tuple(
        name
        for name, each in sorted(POTENTIALS.items())
        if each.suits(evidence)
        and name not in dropped
        and (name in added or (each.paper if paper else each.default))
        and (name in added or each.beside_sam or "sam" not in evidence)
    )
