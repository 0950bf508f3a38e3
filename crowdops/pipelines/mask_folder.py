"""Denoising into a folder: COCO, PNG masks and the gallery. A stopped run goes on where it was."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from crowdops.errors import InputError
from crowdops.formats.coco import ItemMask, write_coco
from crowdops.formats.files import read_text, replacing, write_text
from crowdops.formats.mask_answers import MaskAnswer
from crowdops.mask.model import evidence_name
from crowdops.mask.patch import Window
from crowdops.mask.sam import load_sam
from crowdops.pipelines.denoise import with_reliability
from crowdops.pipelines.gallery import CARDS_SHOWN, Card, write_gallery
from crowdops.pipelines.mask_jobs import DEPTH_SOURCES, Job, learn_workers, plan_jobs
from crowdops.pipelines.mask_options import Options
from crowdops.pipelines.mask_parts import Parts
from crowdops.pipelines.mask_photo import Outcome, segment_job
from crowdops.pipelines.parallel import Failure, Workers


@dataclass(frozen=True)
class Summary:
    masks: int
    uncertain: int
    photos: int
    resumed: int  # photos that an earlier run had finished
    other_depth: int  # frames that lack the depth asked for
    evidence: dict[str, int]
    reliability: dict[str, float]
    failures: dict[str, Failure]


def denoise_to_folder(
    out: Path,
    answers: Sequence[MaskAnswer] | None = None,
    scenes: Path | None = None,
    options: Options | None = None,
    *,
    png: bool = False,
    known_reliability: Mapping[str, float] | None = None,
    jobs: int | None = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    """As `denoise`, but writes `masks.json` and `gallery.html`, and holds few masks in memory at a time."""
    options = options or Options()
    planned = plan_jobs(answers, scenes)
    other_depth = _check_options(planned, options, local=not scheduler)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, where --out needs a folder.")
    parts = Parts(out / ".parts", options)
    failures = {}
    with Workers(jobs, scheduler) as workers:
        reliability = learn_workers(planned, known_reliability or {}, workers)
        planned = [with_reliability(job, reliability) for job in planned]
        paths = {job.name: parts.path(job) for job in planned}
        waiting = [job for job in planned if not parts.whole(paths[job.name])]
        resumed = len(planned) - len(waiting)
        for done, (job, outcome) in enumerate(workers.run(partial(segment_job, options, True), waiting), 1):
            if isinstance(outcome, Failure):
                failures[job.name] = outcome
            else:
                parts.save(paths[job.name], outcome)
            progress(resumed + done, len(planned))
    finished = [path for name, path in paths.items() if name not in failures]
    tally = _Tally(_Pngs(out / "masks") if png else None)
    if finished or not failures:
        write_coco(
            out / "masks.json",
            (tally.add(each) for path in finished for each in parts.load(path)),
            reliability,
        )
        write_gallery(out / "gallery.html", tally.least_certain(), tally.count, failures)
        parts.keep_only(finished)
        if tally.pngs:
            tally.pngs.finish()
    failures = dict(sorted(failures.items()))
    return Summary(
        tally.count,
        tally.uncertain,
        len(finished),
        resumed,
        other_depth,
        dict(tally.evidence),
        reliability,
        failures,
    )


def _check_options(planned: Sequence[Job], options: Options, local: bool) -> int:
    """Refuse what would fail on every photo. Returns the number of frames without the depth asked for."""
    frames = [job for job in planned if job.scene]
    wanted = options.depth
    lacking = sum(job.sources(wanted) != DEPTH_SOURCES[wanted] for job in frames) if wanted else 0
    if wanted and wanted != "none" and lacking == len(frames):
        raise InputError(
            f"No frame has {wanted} depth: LIDAR is in velodyne/, and stereo in image_3/ of --scenes."
        )
    needed = {job.evidence(wanted) for job in planned}
    if options.models and not needed & options.models.keys():
        has, needs = (" and ".join(sorted(map(evidence_name, each))) for each in (options.models, needed))
        raise InputError(f"The --weights file has weights for {has}, but this run needs {needs}.")
    if options.sam and local:
        load_sam(options.sam)
    return lacking


class _Tally:
    """Sees each mask once on its way into the COCO file."""

    def __init__(self, pngs: "_Pngs | None") -> None:
        self.pngs = pngs
        self.count = self.uncertain = 0
        self.evidence: Counter[str] = Counter()
        self._shown: list[tuple[float, int, Outcome]] = []

    def add(self, outcome: Outcome) -> ItemMask:
        mask = outcome.mask
        self.count += 1
        self.uncertain += mask.uncertain
        self.evidence[mask.evidence] += 1
        heapq.heappush(self._shown, (-mask.confidence, -self.count, outcome))
        if len(self._shown) > CARDS_SHOWN:
            heapq.heappop(self._shown)
        if self.pngs:
            self.pngs.add(mask)
        return mask

    def least_certain(self) -> list[tuple[ItemMask, Card | None]]:
        return [outcome for *_, outcome in sorted(self._shown, reverse=True)]


class _Pngs:
    """Writes a PNG for each mask, and takes away those that an earlier run wrote and this one did not."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.listing = folder, folder / ".written"
        self.written: list[str] = []

    def add(self, mask: ItemMask) -> None:
        """The annotation's id keeps names apart, whatever the items are called."""
        name = f"{re.sub(r'[^A-Za-z0-9_-]+', '_', mask.item)[:100]}.{len(self.written) + 1}.png"
        pixels = mask.patch.on(Window.of_image(mask.rle["size"])).astype(np.uint8) * 255
        with replacing(self.folder / name) as draft:
            draft.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())
        self.written.append(name)

    def finish(self) -> None:
        earlier = read_text(self.listing).split() if self.listing.exists() else []
        for name in set(earlier) - set(self.written):
            (self.folder / Path(name).name).unlink(missing_ok=True)
        write_text(self.listing, "\n".join(self.written))
