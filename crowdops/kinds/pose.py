"""`pose`: align a wireframe with the photo, then slide it along its ray into the point cloud."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from crowdops.errors import InputError
from crowdops.formats.poses import POSE_KEYS, numbers, parse_pose
from crowdops.formats.rgbd import Frame, load_frame
from crowdops.formats.storage import locate, version
from crowdops.formats.table import cell_text
from crowdops.kinds.base import Data
from crowdops.kinds.cache import SizedCache
from crowdops.kinds.media import Media, browser_photo, checked_photo_size, encoded
from crowdops.kinds.paths import kept_path
from crowdops.kinds.tool import Answer, AnswerError, Shown, ToolKind
from crowdops.kinds.wireframe import start_size, wireframe
from crowdops.pose.categories import category_name
from crowdops.pose.depth_trust import judge_depth
from crowdops.pose.icp import NoFitError, Placement, Scene
from crowdops.pose.overlap import Overlap, measure_overlap
from crowdops.pose.poses import Poses
from crowdops.pose.shapes import TYPICAL_SIZES
from crowdops.pose.start import start_pose
from crowdops.pose.viewpoints import side_views

CLOUD_POINTS = 90_000
UNMOVED = 1e-5
"""Metres."""
NEAREST = 0.01
MAX_SECONDS = 10**7
_frames = SizedCache[Frame](2**28)


class PoseKind(ToolKind):
    required = ("category", "image", "depth", "mask", "depth_to_metres", "K")
    optional = ("mesh", "gravity", "start", "views", "depth_trusted")
    path_columns = ("image", "depth", "mask", "mesh")
    json_columns = ("depth_to_metres", "K", "gravity", "start", "views", "depth_trusted")

    def checked(self, data: Data, folder: Path) -> Data:
        meshes = {category_name(name): path for name, path in self.task.settings.meshes.items()}
        if "mesh" not in data and (mesh := meshes.get(category_name(str(data["category"])))):
            data["mesh"] = kept_path(mesh, "meshes", folder, folder)
        frame = load_frame(data, folder)
        checked_photo_size(frame.entry.image)
        if not len(wireframe(frame.entry)[1]):
            raise ValueError("its mesh has no face with an area")
        return data | _setting_out(data, frame)

    def load(self, data: Data, folder: Path) -> Shown:
        frame = _recent_frame(data, folder)
        photo, (vertices, faces) = browser_photo(frame.entry.image), wireframe(frame.entry)
        setting_out = _setting_out(data, frame)
        left, top, width, height = cv2.boundingRect(frame.mask.astype(np.uint8))
        cloud, depths = _cloud(frame, left, top, width, height)
        view = {
            "width": photo.width,
            "height": photo.height,
            "category": frame.entry.category,
            "K": frame.entry.K.tolist(),
            "box": [left, top, left + width, top + height],
            "start": setting_out["start"],
            "views": setting_out["views"],
            "mesh": {"vertices": vertices.round(4).tolist(), "faces": faces.tolist()},
            "cloud": cloud,
        }
        mask = encoded(Image.fromarray(frame.mask[top : top + height, left : left + width]))
        return Shown(view, {"photo": photo.media, "mask": mask, "depth": depths})

    def parse(self, data: Data, answer: Answer, folder: Path, checks: bool) -> dict[str, Any]:
        try:
            pose = parse_pose({key: answer.get(key) for key in POSE_KEYS})
            seconds = {
                name: round(float(numbers(answer[name], name, ()).clip(0, MAX_SECONDS)), 1)
                for name in ("step1_seconds", "step2_seconds")
                if answer.get(name) is not None
            }
        except InputError as error:
            raise AnswerError(f"The pose cannot be read: {error}.") from error
        frame = _recent_frame(data, folder)
        overlap = _overlap(pose, frame)
        if checks:
            self._check_overlap(overlap)
            if abs(pose["center"][2] - data["start"]["center"][2]) < UNMOVED:
                may_skip = self.task.settings.skip_trusted_depth and data["depth_trusted"]
                is_aligned = not all(np.allclose(pose[key], data["start"][key]) for key in POSE_KEYS)
                if not (may_skip and is_aligned and (fitted := _fitted(pose, frame))):
                    raise AnswerError("Slide the model until it sits in the object's points.", "depth")
                pose = fitted
                seconds.pop("step2_seconds", None)
        return pose | {"iou_2d": round(overlap.iou, 4)} | seconds

    def _check_overlap(self, overlap: Overlap) -> None:
        least = self.task.settings.min_overlap
        if overlap.covered < least:
            raise AnswerError(
                f"The model covers only {int(100 * overlap.covered)}% of the marked object. Move, turn and "
                "size it to cover the whole object, hidden parts included.",
                "photo",
            )
        if least and overlap.is_oversized:
            raise AnswerError("The model is several times as large as the marked object.", "photo")


def _recent_frame(data: Data, folder: Path) -> Frame:
    """A frame is read once for showing it and for checking the answers that soon follow."""
    files = (locate(data[name], folder) for name in ("image", "depth", "mask"))
    key = (folder, cell_text(data), *(version(file) for file in files if isinstance(file, Path)))
    if (frame := _frames.get(key)) is None:
        frame = load_frame(data, folder)
    return _frames.keep(key, frame, frame.depth.nbytes + frame.mask.nbytes)


def _setting_out(data: Data, frame: Frame) -> Data:
    """`depth_trusted`, `start` and `views`: checked where the item has them, and otherwise worked out."""
    entry, seen = frame.entry, (frame.depth, frame.mask, frame.entry.K)
    trusted = data["depth_trusted"] if "depth_trusted" in data else judge_depth(*seen).trusted
    if trusted not in (True, False):
        raise InputError("`depth_trusted` must be true or false")
    start = data.get("start") or start_pose(*seen, start_size(frame, trusted), entry.gravity, trusted)
    try:
        start = parse_pose({key: start.get(key) for key in POSE_KEYS} if isinstance(start, dict) else {})
    except InputError as error:
        raise InputError(f"in `start`, {error}") from error
    if start["center"][2] < NEAREST:
        raise InputError("`start` must be in front of the camera, which looks along z")
    views: Any = data.get("views") or side_views(*seen, np.array(start["center"]), entry.gravity)
    if not isinstance(views, list) or not all(isinstance(view, dict) for view in views):
        raise InputError("`views` must be a list of objects, each with `eye`, `target` and `up`")
    return {"depth_trusted": bool(trusted), "start": start, "views": [_checked_view(view) for view in views]}


def _checked_view(view: Data) -> Data:
    vectors = {name: numbers(view.get(name), f"a view's {name}", (3,)) for name in ("eye", "target", "up")}
    if not np.cross(vectors["eye"] - vectors["target"], vectors["up"]).any():
        raise InputError("a view's `up` must not lie along its line of sight")
    return view | {name: vector.tolist() for name, vector in vectors.items()}


def _cloud(frame: Frame, left: int, top: int, width: int, height: int) -> tuple[dict[str, int], Media]:
    """The depths around the object, on a grid of pixels, as little-endian floats."""
    margin = max(width, height, 60)
    rows = slice(max(top - margin, 0), top + height + margin)
    columns = slice(max(left - margin, 0), left + width + margin)
    step = int(np.ceil(np.sqrt(frame.depth[rows, columns].size / CLOUD_POINTS)))
    depths = frame.depth[rows, columns][::step, ::step]
    grid = {"left": columns.start, "top": rows.start, "step": step, "columns": depths.shape[1]}
    return grid, Media(depths.astype("<f4").tobytes(), "application/octet-stream")


def _overlap(pose: Data, frame: Frame) -> Overlap:
    vertices, faces = wireframe(frame.entry)
    placed = Placement(*(np.array(pose[key]) for key in POSE_KEYS)).place(vertices)
    if placed[:, 2].min() < NEAREST:
        raise AnswerError("Part of the model is behind the camera.", "photo")
    return measure_overlap(placed, faces, frame.entry.K, frame.mask, frame.depth)


def _fitted(pose: Data, frame: Frame) -> Data | None:
    """The pose at the depth that ICP finds, with its picture as the worker left it."""
    entry, drawn = frame.entry, Poses(*(np.array([pose[key]]) for key in POSE_KEYS))
    mesh = wireframe(entry) if entry.mesh or entry.category in TYPICAL_SIZES else None
    try:
        factor = Scene(frame.depth, frame.mask, entry.K).fit(drawn, mesh).center[0, 2] / drawn.center[0, 2]
    except NoFitError:
        return None
    return Poses(drawn.center * factor, drawn.size * factor, drawn.rotation).dicts()[0]
