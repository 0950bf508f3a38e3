"""Workers' outlines, and sorting those of one item into objects."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crowdops.mask.patch import NOTHING, Array, Patch

SAME_INSTANCE_IOU = 0.25


@dataclass(frozen=True, eq=False)
class Outline:
    """What one worker drew for one class, or for one instance of it. It may be blank."""

    worker: str
    patch: Patch = NOTHING
    polygons: Sequence[Array] = ()
    label: str = ""
    is_instance: bool = False


def sort_into_objects(outlines: Sequence[Outline], single: bool = False) -> list[tuple[str, list[Outline]]]:
    """Each object's label and outlines, with a blank one for every worker who left the object out.

    `single` says that the item is one object, whatever the workers called it.
    """
    if single:
        return [("", list(outlines))]
    workers = dict.fromkeys(outline.worker for outline in outlines)
    by_label: dict[str, list[Outline]] = defaultdict(list)
    for outline in outlines:
        if outline.patch.area:
            by_label[outline.label.casefold()].append(outline)
    if len(by_label) == 2 and "" in by_label:  # with one class about, naming it is optional
        unnamed = by_label.pop("")
        next(iter(by_label.values())).extend(unnamed)
    objects = [group for label in sorted(by_label) for group in _instances(by_label[label])] or [[]]
    return [(group[0].label if group else "", [*group, *_blanks(workers, group)]) for group in objects]


def _blanks(workers: Iterable[str], group: Sequence[Outline]) -> list[Outline]:
    drew = {outline.worker for outline in group}
    return [Outline(worker) for worker in workers if worker not in drew]


def _instances(outlines: list[Outline]) -> list[list[Outline]]:
    """Join the closest outlines first, and never two by one worker."""
    instances = [outline.worker for outline in outlines if outline.is_instance]
    if len(instances) == len(set(instances)):
        return [outlines]
    pairs = [
        (-iou, first, second)
        for first, one in enumerate(outlines)
        for second, other in enumerate(outlines[:first])
        if one.worker != other.worker and (iou := one.patch.iou(other.patch)) >= SAME_INSTANCE_IOU
    ]
    groups = [frozenset([index]) for index in range(len(outlines))]
    for _, first, second in sorted(pairs):
        joined = groups[first] | groups[second]
        if len({outlines[index].worker for index in joined}) == len(joined):
            for index in joined:
                groups[index] = joined
    return [[outlines[index] for index in sorted(group)] for group in dict.fromkeys(groups)]
