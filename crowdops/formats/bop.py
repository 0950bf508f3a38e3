"""Scenes in the BOP layout, as rows of an RGB-D manifest. Their true poses are not read."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crowdops.errors import BadFileError, InputError, Problem
from crowdops.formats.jsonl import read_json
from crowdops.formats.poses import numbers

CAMERAS = "scene_camera.json"
MILLIMETRE = 0.001

Row = dict[str, Any]


def find_scenes(folder: Path) -> list[Path]:
    """The folder itself, the scenes of a split, or those of every split in a data set."""
    for depth in range(3):
        if found := sorted(folder.resolve().glob("*/" * depth + CAMERAS)):
            return [cameras.parent for cameras in found]
    return []


def scene_frames(scene: Path) -> dict[int, Row]:
    """`image`, `depth`, `K` and `depth_to_metres` by frame number, in order. Paths are absolute."""
    photos = _numbered(scene / "rgb") or _numbered(scene / "gray")
    depths, frames = _numbered(scene / "depth"), {}
    for number, camera in sorted(_by_number(scene / CAMERAS, dict).items()):
        try:
            intrinsics = numbers(camera.get("cam_K"), "cam_K", (3, 3), (9,)).tolist()
            scale = float(numbers(camera.get("depth_scale"), "depth_scale", ())) * MILLIMETRE
        except InputError as error:
            raise BadFileError(Problem(scene / CAMERAS, None, f"in frame {number}, {error}")) from error
        frames[number] = {
            "image": str(photos.get((number,), scene / "rgb" / f"{number:06}.png")),
            "depth": str(depths.get((number,), scene / "depth" / f"{number:06}.png")),
            "depth_to_metres": scale,
            "K": intrinsics,
        }
    return frames


def scene_objects(scene: Path) -> Iterator[Row]:
    """One row for each object of each frame, named SPLIT/SCENE/FRAME/INDEX."""
    kind = "mask_visib" if (scene / "mask_visib").is_dir() else "mask"
    masks = _numbered(scene / kind)
    if not masks:
        cause = "has no masks in mask_visib/; `crowdops select` can take them from a detector"
        raise BadFileError(Problem(scene, None, cause))
    objects: dict[int, dict[int, Any]] = defaultdict(dict)
    for frame, index in (key for key in masks if len(key) == 2):
        objects[frame][index] = None
    if (truth := scene / "scene_gt.json").exists():
        for frame, listed in _by_number(truth, list).items():
            objects[frame] = {
                n: each.get("obj_id") if isinstance(each, dict) else None for n, each in enumerate(listed)
            }
    models = _models(scene.parent.parent)
    for frame, columns in scene_frames(scene).items():
        for index, model in sorted(objects[frame].items()):
            known = str(model).isdecimal()
            yield {
                "item": f"{scene.parent.name}/{scene.name}/{frame:06}/{index}",
                "category": f"obj_{int(model):06}" if known else "object",
                "mask": str(masks.get((frame, index), scene / kind / f"{frame:06}_{index:06}.png")),
                **columns,
                **(models.get(int(model), {}) if known else {}),
            }


def _models(root: Path) -> dict[int, Row]:
    """BOP's models are in millimetres, with z up. Those for evaluation have far fewer faces."""
    folders = [root / "models_eval", *sorted(root.glob("models*"))]
    folder = next((each for each in folders if (each / "models_info.json").is_file()), None)
    if folder is None:
        return {}
    models = {}
    for number, model in _by_number(folder / "models_info.json", dict).items():
        try:
            size = numbers([model.get(f"size_{axis}") for axis in "xyz"], "size_x, size_y and size_z", (3,))
        except InputError as error:
            raise BadFileError(Problem(folder / "models_info.json", None, f"in {number}, {error}")) from error
        mesh = str(folder / f"obj_{number:06}.ply")
        models[number] = {"mesh": mesh, "size": (size * MILLIMETRE).tolist(), "up": "z"}
    return models


def _by_number(path: Path, kind: type) -> dict[int, Any]:
    document = read_json(path)
    if isinstance(document, dict) and all(k.isdecimal() and isinstance(v, kind) for k, v in document.items()):
        return {int(key): value for key, value in document.items()}
    raise BadFileError(Problem(path, None, "is not in BOP's format, which has one entry for each number"))


def _numbered(folder: Path) -> dict[tuple[int, ...], Path]:
    """Files such as 000012.jpg and 000012_000003.png, by their numbers."""
    names = sorted(path.name for path in folder.glob("*"))
    parts = ((name, name.partition(".")[0].split("_")) for name in names)
    return {tuple(map(int, key)): folder / name for name, key in parts if all(map(str.isdecimal, key))}
