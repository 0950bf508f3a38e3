"""Poses in, the same rows out, each fitted to its frame's depth where that can be trusted."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from crowdops.errors import BadFileError, InputError, Problem, raise_if_any
from crowdops.formats.ids import fold
from crowdops.formats.jsonl import read_jsonl, write_jsonl
from crowdops.formats.poses import POSE_KEYS, is_open, key_name, pose_table
from crowdops.formats.rgbd import Frame, FrameEntry, open_frame, read_manifest
from crowdops.formats.storage import Location, local_file, version
from crowdops.pose.depth_trust import judge_depth
from crowdops.pose.icp import NoFitError, Scene
from crowdops.pose.poses import Poses, lengths
from crowdops.pose.shapes import TYPICAL_SIZES, Mesh, unit_mesh, unit_vertices


@dataclass(frozen=True)
class Refinement:
    pose: dict[str, Any] | None
    """The fitted `center`, `size` and `rotation`; None where the pose is left alone."""
    moved: float = 0.0
    """Metres."""
    reason: str = ""
    """Why it is left alone."""


def refine_poses(poses: Poses, frame: Frame, whole_pose: bool = False) -> list[Refinement]:
    """Fit any number of poses of one item to its frame."""
    trust = judge_depth(frame.depth, frame.mask, frame.entry.K)
    if not trust.trusted:
        return [Refinement(None, reason=trust.reason)] * len(poses)
    mesh = _mesh(frame.entry)
    scene = Scene(frame.depth, frame.mask, frame.entry.K)
    results = []
    for row in range(len(poses)):
        try:
            fitted = scene.fit(poses[[row]], mesh, whole_pose)
            results.append(
                Refinement(fitted.dicts()[0], float(lengths(fitted.center[0] - poses.center[row])))
            )
        except NoFitError as error:
            results.append(Refinement(None, reason=str(error)))
    return results


def refine_file(
    poses: Path,
    manifest: Path,
    out: Path,
    whole_pose: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Refinement]:
    """Rows keep their order and other keys, and gain `refined` and, where that is false, `refine_note`."""
    problems: list[Problem] = []
    rows = list(read_jsonl(poses, problems))
    posed = [(line, row) for line, row in rows if not is_open(row)]
    table = pose_table(posed, poses, problems)
    if not rows:
        raise BadFileError(Problem(poses, None, "holds no poses"))
    entries = {fold(entry.item): (line, entry) for line, entry in read_manifest(manifest)}
    places = defaultdict(list)
    for place, item in enumerate(table.item):
        places[fold(item)].append(place)
    raise_if_any(
        Problem(poses, posed[first][0], f"item {table.item[first]!r} is not in {manifest}")
        for item, (first, *_) in places.items()
        if item not in entries
    )
    results: dict[int, Refinement] = {}
    for item, chosen in places.items():
        line, entry = entries[item]
        try:
            frame = open_frame(entry)
            if not problems:  # past the first bad frame, the rest are only checked
                results.update(zip(chosen, refine_poses(table.poses[chosen], frame, whole_pose), strict=True))
        except InputError as error:
            problems.append(Problem(manifest, line, str(error)))
        progress(len(results), len(table))
    raise_if_any(problems)
    by_line = {posed[place][0]: result for place, result in sorted(results.items())}
    write_jsonl(out, (_updated(row, by_line[line]) if line in by_line else row for line, row in rows))
    return list(by_line.values())


def _updated(row: dict[str, Any], result: Refinement) -> dict[str, Any]:
    row = {key_name(key) if key_name(key) in POSE_KEYS else key: value for key, value in row.items()}
    row.pop("refine_note", None)
    if result.pose is None:
        return row | {"refined": False, "refine_note": result.reason}
    return row | result.pose | {"refined": True}


def _mesh(entry: FrameEntry) -> Mesh | None:
    if entry.mesh:
        return _unit_mesh_file(entry.mesh, version(entry.mesh))
    return unit_mesh(entry.category) if entry.category in TYPICAL_SIZES else None


@lru_cache(maxsize=32)
def _unit_mesh_file(location: Location, _version: str | None) -> Mesh:
    from crowdops.formats.meshes import read_mesh  # trimesh is slow to import

    with local_file(location) as path:
        vertices, faces = read_mesh(path)
    return unit_vertices(vertices), faces
