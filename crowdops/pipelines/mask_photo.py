"""Segmenting the objects of one photo. This is the work that runs in parallel."""

from collections.abc import Sequence
from typing import NamedTuple

from crowdops.errors import InputError
from crowdops.formats.coco import ItemMask
from crowdops.formats.masks import encode_rle
from crowdops.mask.frame import Frame, Subject, expected_patch, make_views
from crowdops.mask.model import Model, Segmented, evidence_name, segment
from crowdops.mask.patch import NOTHING
from crowdops.mask.shapes import Shapes
from crowdops.mask.view import View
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


def find_targets(job: Job, frame: Frame | None, shapes: Shapes, classes: Sequence[str]) -> list[Target]:
    """A target whose subject has neither a body nor votes gets an empty mask."""
    bodies = frame.bodies(shapes) if frame else {}
    if frame and not job.answers:
        wanted = {name.casefold() for name in classes}
        return [
            Target(f"{job.name}/{line}", box.label, Subject(bodies.get(line), None))
            for line, box in frame.boxes.items()
            if box.label.casefold() in wanted or "all" in wanted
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


def evidence_of(frame: Frame, subject: Subject) -> frozenset[str]:
    evidence = frame.evidence if subject.body else frame.evidence & {"sam"}
    return evidence | {"crowd"} if subject.votes else evidence


def segment_job(options: Options, cards: bool, job: Job) -> list[Outcome]:
    frame = job.load(options.depth, options.sam) if job.photo else None
    size = frame.size if frame else job.size()
    shapes = options.shapes(job.evidence(options.depth, options.sam)) if job.scene else Shapes()
    targets = find_targets(job, frame, shapes, options.classes)
    results: dict[int, tuple[View, Model, Segmented]] = {}
    if frame:
        subjects = {index: target.subject for index, target in enumerate(targets) if any(target.subject)}
        views = make_views(frame, list(subjects.values()))
        models = [options.model(evidence_of(frame, subject)) for subject in subjects.values()]
        results = dict(zip(subjects, zip(views, models, segment(views, models), strict=True), strict=True))
    outcomes = []
    for index, target in enumerate(targets):
        if index in results:
            view, model, result = results[index]
            evidence, before = (
                evidence_name(model.evidence),
                view.grid.restore(view.first_guess) if cards else NOTHING,
            )
        else:
            result = _by_vote_alone(target.votes)
            evidence, before = "votes" if target.votes else "box", result.patch
        mask = ItemMask(
            target.item,
            _image_name(job),
            target.label,
            encode_rle(result.patch, size),
            round(result.confidence, 3),
            "people"
            if target.votes and (target.votes.outlines or target.votes.nothing_there)
            else "automatic",
            target.answers,
            evidence,
        )
        outcomes.append(
            Outcome(
                mask, make_card(frame.photo if frame else None, size, before, result.patch) if cards else None
            )
        )
    return outcomes


def _by_vote_alone(votes: Votes | None) -> Segmented:
    """Without a photo, or where the answer is that nothing is there."""
    return Segmented(votes.majority, votes.confidence) if votes else Segmented(NOTHING, 1.0)


def _image_name(job: Job) -> str:
    if job.scene and job.photo:
        return f"{job.scene.scene}/{job.photo.parent.name}/{job.photo.name}"
    return job.name if job.photo else ""
