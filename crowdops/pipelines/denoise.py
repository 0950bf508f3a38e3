"""Masks from any mix of outlines, photos, 3D boxes and depth, in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from crowdops.formats.coco import UNCERTAIN_BELOW, ItemMask
from crowdops.formats.mask_answers import MaskAnswer
from crowdops.pipelines.mask_jobs import Job, learn_workers, plan_jobs
from crowdops.pipelines.mask_options import Options
from crowdops.pipelines.mask_photo import segment_job
from crowdops.pipelines.parallel import Failure, Workers

__all__ = ["UNCERTAIN_BELOW", "Denoised", "Options", "denoise"]


@dataclass(frozen=True)
class Denoised:
    masks: list[ItemMask]
    reliability: dict[str, float]  # of each worker who shared an item with another: their expected IoU
    failures: dict[str, Failure]  # by photo or frame; its items have no masks

    def uncertain_items(self) -> list[str]:
        """Least certain first."""
        ranked = sorted(self.masks, key=lambda mask: mask.confidence)
        return list(dict.fromkeys(mask.item for mask in ranked if mask.uncertain))


def with_reliability(job: Job, reliability: Mapping[str, float]) -> Job:
    """A job carries only its own workers' values, so that it stays small."""
    workers = sorted({answer.worker for answer in job.answers} & reliability.keys())
    return replace(job, reliability={worker: reliability[worker] for worker in workers})


def denoise(
    answers: Sequence[MaskAnswer] | None = None,
    scenes: Path | None = None,
    options: Options | None = None,
    *,
    known_reliability: Mapping[str, float] | None = None,
    jobs: int | None = 1,
    scheduler: str | None = None,
) -> Denoised:
    """Clean the items that have answers or, with `answers=None`, segment every labelled car in `scenes`.

    `known_reliability` fixes some workers' values, say from gold items or from a run on more answers.
    """
    planned = plan_jobs(answers, scenes)
    with Workers(jobs, scheduler) as workers:
        reliability = learn_workers(planned, known_reliability or {}, workers)
        work = partial(segment_job, options or Options(), False)
        tasks = (with_reliability(job, reliability) for job in planned)
        done = {job.name: outcome for job, outcome in workers.run(work, tasks)}
    masks, failures = [], {}
    for job in planned:
        if isinstance(outcome := done[job.name], Failure):
            failures[job.name] = outcome
        else:
            masks += [each.mask for each in outcome]
    return Denoised(masks, reliability, failures)
