"""Frame sequences, each frame with what a detector found in it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from crowdops.errors import InputError, Problem, raise_if_any
from crowdops.formats.bop import find_scenes, scene_frames
from crowdops.formats.detections import Picture
from crowdops.formats.ids import id_text
from crowdops.formats.manifests import read_rows

PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".ppm")


@dataclass
class Shot:
    name: str
    image: Path
    sequence: str
    columns: dict[str, Any] = field(default_factory=dict)
    """What goes on to `prepare`, such as `depth` and `K`. Paths are absolute."""
    picture: Picture | None = None


def find_sequences(frames: Path, pictures: Sequence[Picture]) -> tuple[list[list[Shot]], list[str]]:
    """The sequences, in order, and the names of the detector's pictures that are in none.

    `frames` is a folder of photos, a folder in the BOP layout, or a file that lists frames in order.
    """
    if not frames.is_dir():
        shots = _listed(frames)
    elif scenes := find_scenes(frames):
        shots = [
            Shot(f"{scene.name}/{number:06}", Path(row.pop("image")), str(scene), row)
            for scene in scenes
            for number, row in scene_frames(scene).items()
        ]
    else:
        shots = [
            Shot(path.relative_to(frames.resolve()).with_suffix("").as_posix(), path, str(path.parent))
            for path in find_photos(frames)
        ]
    matched = match_photos(pictures, [shot.image for shot in shots])
    for place, picture in matched.items():
        shots[place].picture = picture
    sequences: dict[tuple[str, str], list[Shot]] = defaultdict(list)
    for shot in shots:
        video = shot.picture.video if shot.picture else ""
        sequences[shot.sequence, video].append(shot)
    found = {id(picture) for picture in matched.values()}
    return list(sequences.values()), [each.name for each in pictures if id(each) not in found]


def find_photos(folder: Path) -> list[Path]:
    """At any depth, with frame9 before frame10."""

    def order(path: Path) -> list[Any]:
        return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", str(path)))]

    found = (path for path in folder.resolve().rglob("[!.]*") if path.suffix.lower() in PHOTO_SUFFIXES)
    return sorted(found, key=order)


def match_photos(pictures: Sequence[Picture], photos: Sequence[Path]) -> dict[int, Picture]:
    """Pictures by their place in `photos`: the one whose path ends most like the picture's name.

    So a detector may have run in another folder, and an `image_id` of 12 finds 000012.png.
    """
    endings: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for place, photo in enumerate(photos):
        for last in (photo.name, _bare(photo.stem)):
            for count in range(len(photo.parts)):
                endings[*photo.parts[count:-1], last].append(place)
    matched: dict[int, Picture] = {}
    for picture in pictures:
        *folders, name = PurePosixPath(picture.name).parts or ("",)
        tried = (
            endings.get((*folders[n:], last)) for last in (name, _bare(name)) for n in range(len(folders) + 1)
        )
        places = sorted(set(next(filter(None, tried), ())))
        if len(places) > 1:
            first, second = (photos[place] for place in places[:2])
            raise InputError(f"The detections for {picture.name!r} could belong to {first} or to {second}.")
        if places and (other := matched.setdefault(places[0], picture)) is not picture:
            raise InputError(f"{other.name!r} and {picture.name!r} could both mean {photos[places[0]]}.")
    return matched


def _bare(stem: str) -> str:
    return stem.lstrip("0") or "0" if stem.isdecimal() else stem


def _listed(path: Path) -> list[Shot]:
    problems: list[Problem] = []
    shots, lines = [], dict[Path, int]()
    for line, row in read_rows(path, problems, ["sequence"]):
        image = row.pop("image", None)
        if not isinstance(image, str) or "://" in image:
            problems.append(Problem(path, line, "needs `image`, the path of a photo on this machine"))
        elif (first := lines.setdefault(Path(image), line)) != line:
            problems.append(Problem(path, line, f"its image is already on line {first}"))
        else:
            photo, folder = Path(image), path.parent.resolve()
            name = (photo.relative_to(folder) if photo.is_relative_to(folder) else photo).with_suffix("")
            sequence = id_text(row.pop("sequence", None)) or str(photo.parent)
            shots.append(Shot(id_text(row.pop("item", None)) or name.as_posix(), photo, sequence, row))
    raise_if_any(problems or [Problem(path, None, "lists no frames")] * (not shots))
    return shots
