"""Picking what is worth labelling from frame sequences and a detector's output."""

import hashlib
import math
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import orjson

from crowdops.errors import CrowdopsError, InputError
from crowdops.formats.detections import Picture, read_detections
from crowdops.formats.jsonl import write_jsonl
from crowdops.formats.storage import write_bytes
from crowdops.kinds.mask import traced
from crowdops.mask.patch import Size, Window
from crowdops.pipelines.parallel import Failure, Workers
from crowdops.pipelines.select_frames import Shot, find_sequences
from crowdops.pipelines.select_judge import OFFSETS, Candidate, SelectOptions, Verdict, judge_run
from crowdops.pose.categories import category_name

SELECTED, QUESTIONS, SKIPPED = "selected.jsonl", "choose.jsonl", "skipped.jsonl"
FRAMES_A_RUN = 40
FRAMES_REMEMBERED = 200
REPEAT = "nearly the same as a frame that was kept"

Row = dict[str, Any]


@dataclass
class Selection:
    frames: int = 0
    selected: int = 0
    undecided: int = 0
    sampled: int = 0
    """Decided, but put to a person all the same. These are not counted in `selected`."""
    skipped: dict[str, int] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)
    """The detector's pictures that are not among the frames."""


def select(
    frames: Path,
    detections: Path,
    out: Path,
    options: SelectOptions | None = None,
    *,
    dataset: Path | None = None,
    jobs: int | None = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Selection:
    """Write `selected.jsonl`, `choose.jsonl`, `skipped.jsonl` and `masks/` in the folder `out`."""
    options = options or SelectOptions()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, where --out needs a folder.")
    pictures = read_detections(detections, dataset)
    categories = _categories(pictures, options, detections)
    sequences, unmatched = find_sequences(frames, pictures)
    if len(unmatched) == len(pictures):
        raise InputError(f"No picture of {detections}, such as {unmatched[0]!r}, is among {frames}.")
    summary = Selection(sum(map(len, sequences)), unmatched=unmatched)
    kept: list[tuple[Shot, Verdict]] = []
    skipped: list[Row] = []
    with Workers(jobs, scheduler) as workers:
        for shots, verdicts in _judged(sequences, options, workers, lambda n: progress(n, summary.frames)):
            _thin(verdicts, options.min_change)
            for shot, verdict in zip(shots, verdicts, strict=True):
                if verdict.action in ("select", "ask"):
                    kept.append((shot, verdict))
                    continue
                skipped.append({"source": shot.name, "image": str(shot.image), "reason": verdict.reason})
                if verdict.action == "fail":
                    summary.failures[shot.name] = verdict.reason
    decided = sorted((shot.name for shot, verdict in kept if verdict.chosen), key=_digest)
    sample = set(decided[: math.ceil(round(options.sample * len(decided), 6))])
    selected, questions = [], []
    for shot, verdict in kept:
        if verdict.chosen and shot.name not in sample:
            described = (_describe(verdict.candidates[n], verdict.size, out) for n in verdict.chosen)
            selected += [manifest_row(shot.name, str(shot.image), shot.columns, each) for each in described]
        else:
            questions.append(_question(shot, verdict, categories, out))
    for name, rows in ((SELECTED, selected), (QUESTIONS, questions), (SKIPPED, skipped)):
        write_jsonl(out / name, rows)
    summary.selected, summary.sampled = len(decided) - len(sample), len(sample)
    summary.undecided = len(kept) - len(decided)
    summary.skipped = dict(Counter(row["reason"] for row in skipped if row["source"] not in summary.failures))
    return summary


def manifest_row(source: str, image: str, columns: Row, candidate: Row) -> Row:
    """Named by its frame and box, so it is the same item whoever chose it and whatever they called it."""
    own = {key: candidate[key] for key in ("category", "box", "mask") if key in candidate}
    return columns | {"item": box_name(source, candidate["box"]), "image": image} | own


def box_name(photo: str, box: Sequence[float]) -> str:
    return f"{photo}@{','.join(str(round(edge)) for edge in box)}"


def _categories(pictures: Sequence[Picture], options: SelectOptions, path: Path) -> list[str]:
    """The labels that a person may give."""
    spelt = {each.category for picture in pictures for each in picture.detections}
    found = {category_name(name): name for name in sorted(spelt)}
    has = f"Its categories are: {', '.join(sorted(found)[:40]) or 'none'}."
    if not options.hands & found.keys():
        raise InputError(f"{path} has no hands. Name their category with --hand. {has}")
    if not any(map(options.wants, found)):
        raise InputError(f"{path} has nothing to select. {has}")
    return sorted(found.get(name, name) for name in options.classes or filter(options.wants, found))


def _judged(
    sequences: Sequence[list[Shot]], options: SelectOptions, workers: Workers, progress: Callable[[int], None]
) -> Iterator[tuple[list[Shot], list[Verdict]]]:
    """Each sequence with its verdicts, in order, as soon as it is complete."""
    runs: list[tuple[list[Shot], range]] = []
    starts = []
    for shots in sequences:
        starts.append(len(runs))
        for start in range(0, len(shots), FRAMES_A_RUN):
            first, end = max(start + min(OFFSETS), 0), min(start + FRAMES_A_RUN, len(shots))
            runs.append((shots[first : end + max(OFFSETS)], range(start - first, end - first)))
    places = {id(run): place for place, run in enumerate(runs)}
    waiting = deque(zip(sequences, map(range, starts, [*starts[1:], len(runs)]), strict=True))
    finished, done = dict[int, list[Verdict]](), 0
    for run, verdicts in workers.run(partial(judge_run, options), runs):
        if isinstance(verdicts, Failure):
            raise CrowdopsError(f"The frames from {run[0][0].image} on could not be judged: {verdicts.cause}")
        finished[places[id(run)]] = verdicts
        progress(done := done + len(verdicts))
        while waiting and all(place in finished for place in waiting[0][1]):
            shots, own = waiting.popleft()
            yield shots, [verdict for place in own for verdict in finished.pop(place)]


def _thin(verdicts: list[Verdict], min_change: float) -> None:
    """Skip frames that show nothing new. A decided frame is preferred to one that a person must decide."""
    kept: dict[int, list[Candidate]] = {}

    def is_known(candidate: Candidate, place: int) -> bool:
        around = (kept.get(near, ()) for near in range(place - FRAMES_REMEMBERED, place + FRAMES_REMEMBERED))
        return any(_is_alike(candidate, other, min_change) for others in around for other in others)

    for action in ("select", "ask"):
        decided = dict(kept)
        for place, verdict in enumerate(verdicts):
            if verdict.action != action:
                continue
            subjects = [verdict.candidates[n] for n in verdict.chosen] or verdict.candidates
            beside = [other for near in OFFSETS for other in decided.get(place + near, ())]
            if all(is_known(each, place) for each in subjects) or any(
                _is_alike(each, other, min_change) for each in subjects for other in beside
            ):
                verdicts[place] = Verdict("skip", REPEAT)
            else:
                kept[place] = subjects


def _is_alike(one: Candidate, other: Candidate, min_change: float) -> bool:
    """Change is the larger of one minus the boxes' IoU, and one minus their pictures' correlation."""
    first, second = one.patch.window, other.patch.window
    shared = first.within(second).area
    overlap = shared / (first.area + second.area - shared)
    return 1 - min(overlap, float(one.look @ other.look)) < min_change


def _describe(candidate: Candidate, size: Size, out: Path) -> Row:
    row = {"category": candidate.detection.category, "box": list(candidate.patch.window)}
    if not candidate.detection.segmentation:
        return row
    pixels = candidate.patch.on(Window.of_image(size)).view(np.uint8) * np.uint8(255)
    content = cv2.imencode(".png", pixels, (cv2.IMWRITE_PNG_BILEVEL, 1))[1].tobytes()
    name = f"masks/{hashlib.sha256(content).hexdigest()[:24]}.png"
    if not (out / name).exists():
        write_bytes(out / name, content)
    return row | {"mask": name}


def _question(shot: Shot, verdict: Verdict, categories: list[str], out: Path) -> Row:
    """Its id covers all that a person sees, so an answer is never applied to another question."""
    candidates = [
        _describe(each, verdict.size, out) | {"polygons": traced(each.patch)["polygons"]}
        for each in verdict.candidates
    ]
    photo = hashlib.sha256(shot.image.read_bytes()).hexdigest()
    return {
        "item": _digest([shot.name, photo, candidates]),
        "source": shot.name,
        "image": str(shot.image),
        "candidates": candidates,
        "categories": categories,
        "reason": verdict.reason or "a sample of the decided frames",
        "automatic": verdict.chosen,
        "frame": shot.columns,
    }


def _digest(value: Any) -> str:
    return hashlib.sha256(orjson.dumps(value)).hexdigest()[:20]
