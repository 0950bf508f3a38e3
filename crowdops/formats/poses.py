"""Pose rows: answers, gold, truth and results."""

import math
from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from crowdops.errors import BadFileError, InputError, Problem, raise_if_any
from crowdops.formats.ids import fold, fold_name, id_text
from crowdops.formats.jsonl import read_jsonl
from crowdops.pose.categories import category_name
from crowdops.pose.poses import Floats, Ints, Poses

Row = Mapping[str, Any]

POSE_KEYS = ("center", "size", "rotation")
KEY_SPELLINGS = {"centre": "center", "iou2d": "iou_2d", "workerid": "worker", "itemid": "item"}
MAX_LENGTH, MIN_SIZE = 1e9, 1e-9
PLAIN_NUMBERS = {float, int}
SHAPES_IN_WORDS = {
    (): "a number",
    (3,): "three numbers",
    (4,): "four numbers",
    (3, 3): "three rows of three numbers",
}


@dataclass(frozen=True)
class PoseTable:
    """Checked rows as columns. `worker` and `category` are empty, and `iou_2d` NaN, where a row has none."""

    item: list[str]
    worker: list[str]
    category: list[str]
    poses: Poses
    iou_2d: Floats

    def __len__(self) -> int:
        return len(self.item)

    def take(self, rows: list[int]) -> "PoseTable":
        texts = [[column[row] for row in rows] for column in (self.item, self.worker, self.category)]
        return PoseTable(texts[0], texts[1], texts[2], self.poses[rows], self.iou_2d[rows])

    def find(self, items: list[str]) -> tuple[Ints, Ints]:
        """The places in `items` of those that this table has, and the first row of each."""
        firsts = {fold(self.item[row]): row for row in reversed(range(len(self)))}
        rows = np.array([firsts.get(fold(item), -1) for item in items], np.intp)
        return np.flatnonzero(rows >= 0), rows[rows >= 0]

    def rows(self) -> list[dict[str, Any]]:
        """As they would stand in a file."""
        columns = self.item, self.worker, self.category, self.poses.dicts(), self.iou_2d.tolist()
        return [
            {"item": item}
            | ({"worker": worker} if worker else {})
            | {"category": category, **pose}
            | ({} if math.isnan(iou) else {"iou_2d": iou})
            for item, worker, category, pose, iou in zip(*columns, strict=True)
        ]


@lru_cache(maxsize=256)
def key_name(key: str) -> str:
    """`Center`, `centre` and ` center` are one key."""
    name = fold_name(key)
    return KEY_SPELLINGS.get(name, name)


def numbers(value: object, name: str, *shapes: tuple[int, ...]) -> Floats:
    """Finite numbers, or numbers as text, in one of `shapes`. The result has the first."""
    wanted = SHAPES_IN_WORDS[shapes[0]]
    if value is None:
        raise InputError(f"{name} is missing; it must be {wanted}")
    try:
        cells = np.array(value, dtype=object)
        if cells.shape not in shapes or any(isinstance(cell, bool) for cell in cells.flat):
            raise ValueError
        result = np.array([float(cell) for cell in cells.flat]).reshape(shapes[0])
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be {wanted}, not {str(value)[:80]!r}") from None
    if not np.isfinite(result).all():
        raise InputError(f"{name} has a number that is not finite")
    return result


def parse_pose(row: Row) -> dict[str, Any]:
    """One answer's `center`, `size`, `rotation` and any `iou_2d`, checked. InputError gives the cause."""
    fields = {key_name(key): value for key, value in row.items()}
    poses, iou = Poses.from_numbers(_pose_numbers(fields)), _iou_2d(fields)
    for cause in _faults(poses).values():
        raise InputError(cause)
    return poses.unrounded().dicts()[0] | ({} if math.isnan(iou) else {"iou_2d": iou})


def answer_table(rows: Iterable[Row], source: str = "the answers") -> PoseTable:
    """Check answers that are in memory, oldest first. Faults are numbered from 1, like lines."""
    return pose_table(enumerate(rows, 1), source, [], needs=("worker", "category"))


def label_table(rows: Iterable[Row], source: str = "the labels") -> PoseTable:
    """Check gold or true poses that are in memory: one row an item."""
    return pose_table(enumerate(rows, 1), source, [], once=True)


def read_answers(path: Path) -> PoseTable:
    problems: list[Problem] = []
    table = pose_table(read_jsonl(path, problems), path, problems, needs=("worker", "category"))
    if not table:
        raise BadFileError(Problem(path, None, "holds no answers"))
    return table


def read_labels(path: Path) -> PoseTable:
    """Gold, truth or a consensus result: one pose an item. Items that consensus left open are passed over."""
    problems: list[Problem] = []
    rows = ((line, row) for line, row in read_jsonl(path, problems) if not is_open(row))
    return pose_table(rows, path, problems, once=True)


def is_open(row: Row) -> bool:
    """Whether this is a consensus result that has no pose yet."""
    return row.get("status") in ("needs_more", "unresolved") and "center" not in row


def pose_table(
    rows: Iterable[tuple[int, Row]],
    source: Path | str,
    problems: list[Problem],
    needs: tuple[str, ...] = (),
    once: bool = False,
) -> PoseTable:
    """Check numbered rows, and raise every fault at once, those already in `problems` included."""
    lines, items, workers, categories = [], [], [], []
    values, ious = array("d"), array("d")
    usual_keys = {"item", "worker", "category", "iou_2d", *POSE_KEYS}
    for line, row in rows:
        if not row.keys() <= usual_keys:
            row = {key_name(key): value for key, value in row.items()}
        item, worker, category = id_text(row.get("item")), id_text(row.get("worker")), row.get("category")
        category = _category(id_text(category))
        try:
            if not (item and worker and category):
                for key in ("item", *needs):
                    if not id_text(row.get(key)):
                        raise InputError(f"{key} is missing, or is not text or a whole number")
            pose, iou = _pose_numbers(row), _iou_2d(row)
        except InputError as error:
            problems.append(Problem(source, line, str(error)))
            continue
        lines.append(line)
        items.append(item)
        workers.append(worker)
        categories.append(category)
        values.fromlist(pose)
        ious.append(iou)
    poses = Poses.from_numbers(values)
    faults = _item_faults(items, categories, lines, once) | _faults(poses)
    problems.extend(Problem(source, lines[row], cause) for row, cause in faults.items())
    raise_if_any(sorted(problems, key=lambda problem: problem.line or 0))
    return PoseTable(items, workers, categories, poses.unrounded(), np.array(ious))


_category = lru_cache(maxsize=1024)(category_name)


def _pose_numbers(row: Row) -> list[float]:
    center, size, rotation = row.get("center"), row.get("size"), row.get("rotation")
    match center, size, rotation:
        case [x, y, z], [width, height, depth], [[a, b, c], [d, e, f], [g, h, i]]:
            flat = [x, y, z, width, height, depth, a, b, c, d, e, f, g, h, i]
            if PLAIN_NUMBERS.issuperset(map(type, flat)):
                return flat
    return [
        *numbers(center, "center", (3,)).tolist(),
        *numbers(size, "size", (3,)).tolist(),
        *numbers(rotation, "rotation", (3, 3), (9,)).ravel().tolist(),
    ]


def _iou_2d(row: Row) -> float:
    value = row.get("iou_2d")
    if value is None or value == "":
        return math.nan
    iou = value if type(value) is float else float(numbers(value, "iou_2d", ()))
    if not 0 <= iou <= 1 + 1e-6:
        raise InputError(f"iou_2d must be from 0 to 1, not {iou:g}")
    return iou


def _faults(poses: Poses) -> dict[int, str]:
    beyond = (np.abs(poses.center) > MAX_LENGTH) | (poses.size > MAX_LENGTH) | (poses.size < MIN_SIZE)
    cause = f"center or size is beyond the limits of {MIN_SIZE:g} to {MAX_LENGTH:g} metres"
    return dict.fromkeys(np.nonzero(beyond)[0].tolist(), cause) | poses.faults()


def _item_faults(items: list[str], categories: list[str], lines: list[int], once: bool) -> dict[int, str]:
    faults = {}
    keys = {item: fold(item) for item in set(items)}
    first_rows: dict[str, int] = {}
    for row, item in enumerate(items):
        first = first_rows.setdefault(keys[item], row)
        if once and first != row:
            faults[row] = f"item {item!r} already has a pose on line {lines[first]}"
        elif categories[row] != categories[first]:
            faults[row] = (
                f"item {item!r} has the category {categories[row]!r} here, "
                f"but {categories[first]!r} on line {lines[first]}"
            )
    return faults
