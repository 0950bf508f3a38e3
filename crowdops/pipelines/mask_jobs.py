"""Sorting answers and scenes into jobs, one for each photo, and loading a job's evidence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from crowdops.errors import BadFileError, InputError, Problem
from crowdops.formats.images import photo_size, read_photo
from crowdops.formats.kitti import FrameFiles, find_frames, read_boxes, read_calibration, read_scan
from crowdops.formats.mask_answers import MaskAnswer
from crowdops.mask.frame import Frame
from crowdops.mask.outlines import Outline, sort_into_objects
from crowdops.mask.patch import Size
from crowdops.mask.reliability import Agreement, agreement, learn_reliability
from crowdops.pipelines.parallel import Failure, Workers

Depth = Literal["lidar", "stereo", "hybrid", "none"]
DEPTH_SOURCES: dict[Depth, frozenset[str]] = {
    "hybrid": frozenset({"lidar", "stereo"}),
    "lidar": frozenset({"lidar"}),
    "stereo": frozenset({"stereo"}),
    "none": frozenset(),
}
ITEMS_NAMED = 5


@dataclass(frozen=True)
class Job:
    """A frame of a scene, a photo, or an item that has no photo. Without answers, boxes are segmented."""

    name: str
    photo: Path | None
    scene: FrameFiles | None = None
    answers: Sequence[MaskAnswer] = ()
    reliability: Mapping[str, float] = field(default_factory=dict)

    def sources(self, wanted: Depth | None) -> frozenset[str]:
        """The depth asked for or, where the frame lacks that, all that it has."""
        if not self.scene or wanted == "none":
            return frozenset()
        paths = {"lidar": self.scene.scan, "stereo": self.scene.right}
        present = frozenset(name for name, path in paths.items() if path.exists())
        return DEPTH_SOURCES[wanted] if wanted and DEPTH_SOURCES[wanted] <= present else present

    def evidence(self, wanted: Depth | None) -> frozenset[str]:
        others = {"box": self.scene, "crowd": self.answers}
        return self.sources(wanted) | {name for name, present in others.items() if present}

    def files(self, wanted: Depth | None) -> list[Path]:
        if not self.scene:
            return [self.photo] if self.photo else []
        depth = {"lidar": self.scene.scan, "stereo": self.scene.right}
        return [
            self.scene.left,
            self.scene.labels,
            self.scene.calibration,
            *map(depth.__getitem__, sorted(self.sources(wanted))),
        ]

    def size(self) -> Size:
        if self.photo:
            return photo_size(self.photo)
        size = next(filter(None, (answer.size for answer in self.answers)), None)
        assert size
        return size

    def objects(self, size: Size) -> Iterator[tuple[str, str, list[Outline]]]:
        """The item, label and outlines of each object that workers drew."""
        by_item: dict[str, list[Outline]] = defaultdict(list)
        for answer in self.answers:
            by_item[answer.item] += answer.outlines(size)
        for item, outlines in by_item.items():
            for label, group in sort_into_objects(outlines, single=self.scene is not None):
                yield item, label, group

    def load(self, wanted: Depth | None) -> Frame:
        assert self.photo
        photo = read_photo(self.photo)
        if not self.scene:
            return Frame(photo)
        lidar, stereo = (name in self.sources(wanted) for name in ("lidar", "stereo"))
        calibration = read_calibration(self.scene.calibration, lidar, stereo)
        right = read_photo(self.scene.right) if stereo else None
        if right is not None and right.shape != photo.shape:
            raise BadFileError(Problem(self.scene.right, None, "differs in size from the left photo"))
        returns = None
        if lidar:
            returns = calibration.returns_in_view(read_scan(self.scene.scan), (len(photo), photo.shape[1]))
            if not len(returns.points):
                cause = f"has no point in the camera's view; check {self.scene.calibration}"
                raise BadFileError(Problem(self.scene.scan, None, cause))
        return Frame(photo, calibration, read_boxes(self.scene.labels), returns, right)


def split_item(item: str) -> tuple[str, int] | None:
    """SCENE/FRAME and LINE."""
    frame, _, line = item.rpartition("/")
    return (frame, int(line)) if frame and line.isdecimal() and len(line) < 9 else None


def plan_jobs(answers: Sequence[MaskAnswer] | None, scenes: Path | None) -> list[Job]:
    """With no answers, every frame of the scenes. Raises InputError for items that cannot be placed."""
    frames = {each.name: each for each in find_frames(scenes)} if scenes else {}
    if answers is None:
        return [Job(name, each.left, each) for name, each in frames.items()]
    by_item: dict[str, list[MaskAnswer]] = defaultdict(list)
    for answer in answers:
        by_item[answer.item].append(answer)
    places: dict[tuple[str, Path | None], list[MaskAnswer]] = defaultdict(list)
    names: dict[Path, str] = {}
    lost, split = [], []
    for item, given in by_item.items():
        photos = {path.resolve(): path for path in {answer.image for answer in given} if path}
        if (parts := split_item(item)) and parts[0] in frames:
            places[parts[0], frames[parts[0]].left] += given
        elif len(photos) > 1:
            split.append(item)
        elif photos:
            photo, spelt = photos.popitem()
            places[names.setdefault(photo, str(spelt)), photo] += given
        elif any(answer.size for answer in given) and not scenes:
            places[item, None] += given
        else:
            lost.append(item)
    remedy = (
        f"With --scenes an item is SCENE/FRAME/LINE, such as {next(iter(frames))}/1."
        if frames
        else "Give each an image, or add --scenes. For an image that is a URL, add --images."
    )
    faults = [f"No photo is known for {_items(lost)}. {remedy}"] if lost else []
    faults += [f"The answers name more than one image for {_items(split)}."] if split else []
    if faults:
        raise InputError("\n".join(faults))
    return [Job(name, photo, frames.get(name), given) for (name, photo), given in places.items()]


def _items(items: Sequence[str]) -> str:
    more = f" and {len(items) - ITEMS_NAMED} more" if len(items) > ITEMS_NAMED else ""
    return f"item{'s' * (len(items) > 1)} {', '.join(items[:ITEMS_NAMED])}{more}"


def _agreements(job: Job) -> list[Agreement]:
    return [agreement(outlines) for _, _, outlines in job.objects(job.size())]


def _has_overlap(job: Job) -> bool:
    return len({answer.item for answer in job.answers}) < len(job.answers)


def learn_workers(jobs: Iterable[Job], known: Mapping[str, float], workers: Workers) -> dict[str, float]:
    """Each worker's reliability. A job that fails here fails again, and is reported, when it is segmented."""
    found = {job.name: each for job, each in workers.run(_agreements, filter(_has_overlap, jobs))}
    sound = (each for _, each in sorted(found.items()) if not isinstance(each, Failure))
    return learn_reliability((one for each in sound for one in each), known)
