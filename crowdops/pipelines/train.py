"""Fitting weights to a user's own true masks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from crowdops.errors import InputError
from crowdops.formats.images import photo_size
from crowdops.formats.kitti import read_boxes, read_calibration
from crowdops.formats.mask_answers import MaskAnswer
from crowdops.mask.fit_shapes import Known, fit_averages, fit_car
from crowdops.mask.frame import BOX_CELLS, find_bodies, make_views
from crowdops.mask.learn import PASSES, Example, calibrate, learn
from crowdops.mask.model import Model, sam_evidence
from crowdops.mask.potentials import choose_potentials
from crowdops.mask.shapes import VEHICLES, Shapes
from crowdops.pipelines.denoise import with_reliability
from crowdops.pipelines.mask_jobs import DEPTH_SOURCES, Job, learn_workers, plan_jobs
from crowdops.pipelines.mask_options import Options
from crowdops.pipelines.mask_photo import ask_sam, evidence_of, find_targets
from crowdops.pipelines.mask_truth import Truths
from crowdops.pipelines.parallel import Workers

MAX_EXAMPLES = 400
LEAST_EXAMPLES = 3
# Where items have many outlines, each is learnt from several times, with this many of them.
OUTLINES_DRAWN = (1, 2, 1, 3, 1, 2, 1, 7, 1, 2, 1, 4, 1, 2, 1)
WRONG_OBJECT_IOU = 0.3


@dataclass(frozen=True)
class Recipe:
    paper: bool = False  # the paper's potentials in a linear energy, with no mix
    added: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    average_shape: bool = False  # also for vehicles, instead of CAD models


@dataclass(frozen=True)
class Lessons:
    """The examples of one mix of evidence."""

    examples: Sequence[Example]
    evidence: frozenset[str]
    shapes: Shapes

    def learn(self, recipe: Recipe, workers: Workers) -> Model:
        if len(self.examples) < LEAST_EXAMPLES:
            raise InputError(
                f"Only {len(self.examples)} objects have both a true mask and the evidence asked for. "
                f"Training needs {LEAST_EXAMPLES}, and is useful from about 20."
            )
        potentials = choose_potentials(self.evidence, recipe.paper, recipe.added, recipe.dropped)
        passes = 0 if recipe.paper else 1 if "sam" in self.evidence else PASSES
        return learn(self.examples, self.evidence, potentials, self.shapes, passes, workers.map)


def train(
    truth: Path,
    answers: Sequence[MaskAnswer] | None = None,
    scenes: Path | None = None,
    options: Options | None = None,
    recipe: Recipe | None = None,
    *,
    jobs: int | None = 1,
) -> tuple[list[Model], int]:
    """A model for the evidence at hand, with SAM a second one, and the number of objects learnt from."""
    options, recipe = options or Options(), recipe or Recipe()
    choose_potentials((), added=recipe.added, dropped=recipe.dropped)  # refuses unknown names before any work
    truths = Truths(truth)
    planned = jobs_with_one_depth(plan_jobs(answers, scenes), options)
    with Workers(jobs) as workers:
        lessons, ready = prepare_lessons(planned, truths, options, recipe, workers)
        models = [*ready.models.values(), calibrate(lessons.examples, lessons.learn(recipe, workers))]
    return models, len({example.item for example in lessons.examples})


def prepare_lessons(
    planned: Sequence[Job], truths: Truths, options: Options, recipe: Recipe, workers: Workers
) -> tuple[Lessons, Options]:
    """With SAM, the model that prompts it is learnt first, and the options returned hold that one."""
    options, shapes = replace(options, models={}), fit_shapes(planned, truths, options, recipe)
    if options.sam:
        first = gather(planned, truths, replace(options, sam=None), shapes)
        model = calibrate(first.examples, first.learn(recipe, workers))
        options = replace(options, models={model.evidence: model})
    return gather(planned, truths, options, shapes), options


def jobs_with_one_depth(planned: Sequence[Job], options: Options) -> list[Job]:
    """Those with the depth asked for, or else with the commonest."""
    kinds = [(job.scene is not None, job.sources(options.depth)) for job in planned]
    wanted = (True, DEPTH_SOURCES[options.depth]) if options.depth else Counter(kinds).most_common(1)[0][0]
    return [job for job, kind in zip(planned, kinds, strict=True) if kind == wanted and job.photo]


def fit_shapes(planned: Sequence[Job], truths: Truths, options: Options, recipe: Recipe) -> Shapes:
    known: list[Known] = []
    for job in _shuffled(planned):
        if job.scene and len(known) < 5 * MAX_EXAMPLES:
            size = photo_size(job.scene.left)
            boxes, calibration = read_boxes(job.scene.labels), read_calibration(job.scene.calibration)
            for line, body in find_bodies(boxes, calibration, size, Shapes()).items():
                if truth := truths.get(f"{job.name}/{line}", size):
                    known.append(Known(body, truth, size))
    cars = [each for each in known if each.body.box.label in VEHICLES]
    others = [each for each in known if each.body.box.label not in VEHICLES]
    return Shapes(
        fit_car(cars, BOX_CELLS), fit_averages(known if recipe.average_shape else others), options.meshes
    )


def gather(planned: Sequence[Job], truths: Truths, options: Options, shapes: Shapes) -> Lessons:
    """Up to MAX_EXAMPLES examples, from photos taken in a fixed random order."""
    examples: list[Example] = []
    evidence: frozenset[str] = frozenset()
    for job in _rounds(_shuffled(planned)):
        if len(examples) >= MAX_EXAMPLES:
            break
        frame = job.load(options.depth)
        targets = find_targets(job, frame, frame.bodies(shapes), options.classes)
        objects = Counter(target.item for target in targets)
        # An item with several objects has no one truth to learn from.
        targets = [
            each
            for each in targets
            if objects[each.item] == 1
            and (each.subject.votes or not job.answers)
            and (each.subject.body or not job.scene)
        ]
        found = [truths.get(target.item, frame.size) for target in targets]
        if not any(found):
            continue
        views = make_views(frame, [each.subject for each in targets])
        if options.sam:
            ask_sam(frame, views, options)
        for target, view, truth in zip(targets, views, found, strict=True):
            votes = target.subject.votes
            if truth and truth.patch.area and (not votes or truth.score(votes.majority) > WRONG_OBJECT_IOU):
                examples.append(Example(target.item, view, truth))
                evidence = evidence_of(frame, view)
    return Lessons(examples, sam_evidence(evidence) if options.sam else evidence, shapes)


def _shuffled(planned: Sequence[Job]) -> list[Job]:
    return [planned[index] for index in np.random.default_rng(0).permutation(len(planned)).tolist()]


def _rounds(planned: Sequence[Job]) -> Iterator[Job]:
    """Each job once or, where items have several answers, again and again with a few drawn at random."""
    most = max(
        (count for job in planned for count in Counter(each.item for each in job.answers).values()), default=0
    )
    if most < 2:
        yield from planned
        return
    random = np.random.default_rng(0)
    reliability = learn_workers(planned, {}, Workers())
    for turn, count in enumerate(islice(cycle(OUTLINES_DRAWN), 2 * most)):
        for job in planned:
            by_item = defaultdict(list)
            for index in random.permutation(len(job.answers)).tolist():
                by_item[job.answers[index].item].append(job.answers[index])
            drawn = replace(job, answers=[answer for given in by_item.values() for answer in given[:count]])
            # The model must also do without workers' records, as in a campaign's first days.
            yield with_reliability(drawn, reliability if turn % 3 else {})
