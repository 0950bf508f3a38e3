"""Denoising into a folder: COCO, PNG masks and the gallery. A stopped run goes on where it was."""

import hashlib
import heapq
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import orjson

from crowdops.errors import InputError
from crowdops.formats.coco import ItemMask, write_coco
from crowdops.formats.files import replacing
from crowdops.formats.mask_answers import MaskAnswer
from crowdops.formats.mask_weights import shipped_path
from crowdops.mask.model import evidence_name
from crowdops.mask.patch import Window
from crowdops.mask.sam import load_sam
from crowdops.pipelines.denoise import UNCERTAIN_BELOW, with_reliability
from crowdops.pipelines.gallery import CARDS_SHOWN, Card, write_gallery
from crowdops.pipelines.mask_jobs import DEPTH_SOURCES, Job, learn_workers, plan_jobs
from crowdops.pipelines.mask_options import Options
from crowdops.pipelines.mask_photo import Outcome, segment_job
from crowdops.pipelines.parallel import Failure, Workers

PARTS_VERSION = 1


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
    parts = _Parts(out / ".parts", options)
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
    tally = _Tally(out / "masks" if png else None)
    if finished or not failures:
        write_coco(
            out / "masks.json",
            (tally.add(each) for path in finished for each in parts.load(path)),
            reliability,
        )
        write_gallery(out / "gallery.html", tally.least_certain(), tally.count, UNCERTAIN_BELOW, failures)
        parts.keep_only(finished)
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


class _Parts:
    """One file for each finished photo, named by everything that went into it."""

    def __init__(self, folder: Path, options: Options) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.depth = folder, options.depth
        shipped = sorted(shipped_path(frozenset()).parent.glob("*.json"))
        models = [
            (
                sorted(model.evidence),
                model.potentials,
                model.weights,
                model.confidence,
                [mix.layers for mix in model.mixes],
            )
            for model in options.models.values()
        ]
        meshes = [mesh.vertices for mesh in options.meshes]
        self.settings = _digest(
            PARTS_VERSION, list(map(_stamp, shipped)), options.classes, options.sam, models, meshes
        )

    def path(self, job: Job) -> Path:
        stamps = list(map(_stamp, job.files(self.depth)))
        return self.folder / f"{_digest(self.settings, job.name, stamps, job.answers, job.reliability)}.json"

    def whole(self, path: Path) -> bool:
        """A power cut can leave a part empty or short."""
        try:
            self.load(path)
        except (OSError, ValueError):
            return False
        return True

    def save(self, path: Path, outcomes: Sequence[Outcome]) -> None:
        with replacing(path) as draft:
            draft.write_bytes(orjson.dumps(list(map(tuple, outcomes))))

    def load(self, path: Path) -> list[Outcome]:
        return [Outcome(ItemMask(**mask), Card(**card)) for mask, card in orjson.loads(path.read_bytes())]

    def keep_only(self, paths: Sequence[Path]) -> None:
        for stale in set(self.folder.iterdir()) - set(paths):
            stale.unlink(missing_ok=True)


def _stamp(path: Path) -> tuple[str, int, int]:
    try:
        status = path.stat()
    except OSError:
        return str(path), 0, 0
    return str(path), status.st_size, status.st_mtime_ns


def _digest(*values: Any) -> str:
    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray) else str(value)

    return hashlib.sha256(orjson.dumps(values, default=plain)).hexdigest()[:32]


class _Tally:
    """Sees each mask once on its way into the COCO file."""

    def __init__(self, png_folder: Path | None) -> None:
        self.png_folder = png_folder
        self.count = self.uncertain = 0
        self.evidence: Counter[str] = Counter()
        self._shown: list[tuple[float, int, Outcome]] = []

    def add(self, outcome: Outcome) -> ItemMask:
        mask = outcome.mask
        self.count += 1
        self.uncertain += mask.confidence < UNCERTAIN_BELOW
        self.evidence[mask.evidence] += 1
        heapq.heappush(self._shown, (-mask.confidence, -self.count, outcome))
        if len(self._shown) > CARDS_SHOWN:
            heapq.heappop(self._shown)
        if self.png_folder:
            self._write_png(self.png_folder, mask)
        return mask

    def least_certain(self) -> list[tuple[ItemMask, Card | None]]:
        return [outcome for *_, outcome in sorted(self._shown, reverse=True)]

    def _write_png(self, folder: Path, mask: ItemMask) -> None:
        """The annotation's id keeps names apart, whatever the items are called."""
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", mask.item)[:100]
        pixels = mask.patch.on(Window.of_image(mask.rle["size"])).astype(np.uint8) * 255
        with replacing(folder / f"{name}.{self.count}.png") as draft:
            draft.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())
