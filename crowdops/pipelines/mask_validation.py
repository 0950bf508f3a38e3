"""Honest figures: every object is scored by weights that never saw its scene or photo."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crowdops.errors import InputError
from crowdops.formats.mask_answers import MaskAnswer
from crowdops.mask.learn import score_examples
from crowdops.mask.potentials import choose_potentials
from crowdops.pipelines.mask_jobs import Job, plan_jobs
from crowdops.pipelines.mask_options import Options
from crowdops.pipelines.mask_truth import Truths
from crowdops.pipelines.parallel import Workers
from crowdops.pipelines.train import Lessons, Recipe, gather, jobs_with_one_depth, prepare_lessons

MAX_FOLDS = 5


class Fold(NamedTuple):
    taught: Lessons
    held_out: Lessons


def split_jobs(planned: Sequence[Job]) -> Iterator[tuple[list[Job], list[Job]]]:
    """Hold out each scene in turn. With only one scene, or with none, hold out runs of photos."""
    groups = [job.scene.scene if job.scene else job.name for job in planned]
    if len(set(groups)) == 1:
        groups = [job.name for job in planned]
    names = list(Counter(groups))
    if len(names) < 2:
        raise InputError("Validation needs at least two photos: one to learn from and one to score.")
    count = min(MAX_FOLDS, len(names))
    fold_of = {name: index * count // len(names) for index, name in enumerate(names)}
    folds = [(job, fold_of[group]) for job, group in zip(planned, groups, strict=True)]
    for turn in range(count):
        yield [job for job, fold in folds if fold != turn], [job for job, fold in folds if fold == turn]


def make_folds(
    planned: Sequence[Job], truths: Truths, options: Options, recipe: Recipe, workers: Workers
) -> Iterator[Fold]:
    for taught, held_out in split_jobs(jobs_with_one_depth(planned, options)):
        lessons, ready = prepare_lessons(taught, truths, options, recipe, workers)
        if (tests := gather(held_out, truths, ready, lessons.shapes)).examples:
            yield Fold(lessons, tests)


def score_fold(fold: Fold, recipe: Recipe, workers: Workers) -> list[float]:
    return score_examples(fold.held_out.examples, fold.taught.learn(recipe, workers))


def ablate(
    truth: Path,
    answers: Sequence[MaskAnswer] | None,
    scenes: Path | None,
    options: Options,
    recipe: Recipe,
    jobs: int | None = 1,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, float]:
    """The held-out mean IoU with each potential left out of training in turn. The first key is "nothing"."""
    scores: dict[str, list[float]] = {}
    with Workers(jobs) as workers:
        for fold in make_folds(plan_jobs(answers, scenes), Truths(truth), options, recipe, workers):
            names = choose_potentials(fold.taught.evidence, recipe.paper, recipe.added, recipe.dropped)
            recipes = {"nothing": recipe} | {
                name: replace(recipe, dropped=(*recipe.dropped, name)) for name in names
            }
            for done, (name, each) in enumerate(recipes.items(), 1):
                scores.setdefault(name, []).extend(score_fold(fold, each, workers))
                progress(done, len(recipes))
    if not scores:
        raise InputError("No object has both a true mask and the evidence asked for.")
    return {name: round(float(np.mean(each)), 4) for name, each in scores.items()}
