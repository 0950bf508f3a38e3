"""Segmenting the objects of one photo. This is the work that runs in parallel."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from crowdops.errors import InputError
from crowdops.formats.coco import ItemMask
from crowdops.formats.masks import encode_rle
from crowdops.mask.frame import Frame, Subject, expected_patch, make_views
from crowdops.mask.model import Segmented, evidence_name, infer, sam_evidence, segment
from crowdops.mask.patch import NOTHING
from crowdops.mask.sam import add_sam
from crowdops.mask.view import Body, View
from crowdops.mask.votes import Votes, weigh
from crowdops.pipelines.gallery import Card, make_card
from crowdops.pipelines.mask_jobs import Job, split_item
from crowdops.pipelines.mask_options import Options


class Target(NamedTuple):
    item: str
    label: str
    subject: Subject
    votes: Votes | None = None  # also where no outline won
    answers: int = 0


class Outcome(NamedTuple):
    mask: ItemMask
    card: Card | None


def _is_wanted(label: str, classes: Sequence[str]) -> bool:
    return any(name.casefold() in (label.casefold(), "all") for name in classes)


def find_targets(
    job: Job, frame: Frame | None, bodies: Mapping[int, Body], classes: Sequence[str]
) -> list[Target]:
    """A target whose subject has neither a body nor votes gets an empty mask."""
    if frame and not job.answers:
        return [
            Target(f"{job.name}/{line}", box.label, Subject(bodies.get(line), None))
            for line, box in frame.boxes.items()
            if _is_wanted(box.label, classes)
        ]
    size = frame.size if frame else job.size()
    objects = list(job.objects(size))
    targets = []
    for item, label, outlines in objects:
        body = None
        if job.scene and frame and (parts := split_item(item)):
            if parts[1] not in frame.boxes:
                raise InputError(
                    f"item {item} names line {parts[1]} of {job.scene.labels}, which holds no object"
                )
            label, body = frame.boxes[parts[1]].label, bodies.get(parts[1])
        others = [group for other, _, group in objects if other != item]
        expected = expected_patch(body, size) if body else None
        votes = weigh(outlines, job.reliability, frame.photo if frame else None, others, expected)
        subject = Subject(None if votes.nothing_there else body, votes if votes.outlines else None)
        targets.append(Target(item, label, subject, votes, len({outline.worker for outline in outlines})))
    return _without_outvoted(targets)


def _without_outvoted(targets: Sequence[Target]) -> list[Target]:
    """Drop instances that most workers did not see, but keep one empty mask for an item with no other."""
    seen = {target.item for target in targets if any(target.subject)}
    empty = {target.item: target._replace(label="") for target in targets if target.item not in seen}
    kept = (target if any(target.subject) else empty.pop(target.item, None) for target in targets)
    return [target for target in kept if target]


def evidence_of(frame: Frame, view: View) -> frozenset[str]:
    evidence = frame.evidence if view.body else frozenset()
    return evidence | {"crowd"} if view.votes else evidence


def ask_sam(frame: Frame, views: Sequence[View], options: Options, bystanders: Sequence[View] = ()) -> None:
    """SAM is prompted with what the other evidence leads to."""
    assert options.sam
    everyone = [*views, *bystanders]
    infer(everyone, [options.model(evidence_of(frame, view)) for view in everyone])
    add_sam(options.sam, frame.photo, views)


def _bystanders(bodies: Iterable[Body], subjects: Sequence[Subject], classes: Sequence[str]) -> list[Subject]:
    """Objects that nobody outlined, but that touch one that somebody did."""
    own = [subject.body for subject in subjects if subject.body]
    return [
        Subject(body, None)
        for body in bodies
        if body not in own
        and _is_wanted(body.box.label, classes)
        and any(body.window.within(other.window).area for other in own)
    ]


def _segment_views(
    frame: Frame, views: Sequence[View], bystanders: Sequence[View], options: Options
) -> list[Segmented]:
    if options.sam:
        ask_sam(frame, views, options, bystanders)
        return segment(views, [options.model(sam_evidence(evidence_of(frame, view))) for view in views])
    everyone = [*views, *bystanders]
    return segment(everyone, [options.model(evidence_of(frame, view)) for view in everyone])[: len(views)]


def segment_job(options: Options, cards: bool, job: Job) -> list[Outcome]:
    frame = job.load(options.depth) if job.photo else None
    size = frame.size if frame else job.size()
    bodies = frame.bodies(options.shapes(job.evidence(options.depth))) if frame and job.scene else {}
    targets = find_targets(job, frame, bodies, options.classes)
    results: dict[int, tuple[View, Segmented]] = {}
    if frame:
        places = [index for index, target in enumerate(targets) if any(target.subject)]
        subjects = [targets[index].subject for index in places]
        everyone = make_views(frame, subjects + _bystanders(bodies.values(), subjects, options.classes))
        views, bystanders = everyone[: len(places)], everyone[len(places) :]
        found = _segment_views(frame, views, bystanders, options)
        results = {index: (view, each) for index, view, each in zip(places, views, found, strict=True)}
        for view in everyone:  # they point at each other, which would keep them until a full collection
            view.neighbours.clear()
    outcomes = []
    for index, target in enumerate(targets):
        around = None
        if frame and index in results:
            view, result = results[index]
            evidence = evidence_name(evidence_of(frame, view)) + "+sam" * bool(view.sam)
            before = view.grid.restore(view.first_guess) if cards else NOTHING
            around = view.grid.window
        else:
            result = _by_vote_alone(target.votes)
            evidence, before = "votes" if target.votes else "box", result.patch
        by_people = target.votes and (target.votes.outlines or target.votes.nothing_there)
        mask = ItemMask(
            target.item,
            _image_name(job),
            target.label,
            encode_rle(result.patch, size),
            round(result.confidence, 3),
            "people" if by_people else "automatic",
            target.answers,
            evidence,
            bool(target.votes and target.votes.agreed),
        )
        card = (
            make_card(frame.photo if frame else None, size, before, result.patch, around) if cards else None
        )
        outcomes.append(Outcome(mask, card))
    return outcomes


def _by_vote_alone(votes: Votes | None) -> Segmented:
    """Without a photo, or where the answer is that nothing is there."""
    return Segmented(votes.majority, votes.confidence) if votes else Segmented(NOTHING, 1.0)


def _image_name(job: Job) -> str:
    if job.scene and job.photo:
        return f"{job.scene.scene}/{job.photo.parent.name}/{job.photo.name}"
    return job.name if job.photo else ""
