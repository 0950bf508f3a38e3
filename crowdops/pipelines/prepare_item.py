"""Preparing one item: check it, store its files, name it, and load it as the site will."""

import base64
import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from crowdops.config.tasks import TaskSettings
from crowdops.errors import InputError
from crowdops.formats import storage
from crowdops.formats.ids import fold, id_text
from crowdops.formats.manifests import FILE_COLUMNS
from crowdops.formats.storage import Location
from crowdops.formats.table import Record
from crowdops.kinds.mask import MaskKind
from crowdops.kinds.pose import PoseKind
from crowdops.ledger.records import Task
from crowdops.pipelines.prepare_mask import mask_columns, scene_job
from crowdops.pipelines.prepare_pose import UnitError, pose_columns
from crowdops.pose.categories import category_name

KindName = Literal["pose", "mask"]

PASSCODE_CHARACTERS = 20  # 100 bits
USED_UP = ("segmentation", "boxes_for")


@dataclass(frozen=True)
class Recipe:
    """All that goes into an item, besides its row and its files."""

    kind: KindName
    key: str
    """The secret that passcodes are derived from."""
    store: Location
    start: bool = False
    sizes: dict[str, list[float]] = field(default_factory=dict)
    """Each category's mean agreed size."""

    def size_for(self, row: Record) -> list[float] | None:
        is_wanted = self.kind == "pose" and "size" not in row
        return self.sizes.get(category_name(id_text(row.get("category")))) if is_wanted else None

    def inputs(self, row: Record) -> list[str]:
        """Every file that the item is made from."""
        job = scene_job(row)
        return [
            *(row[name] for name in FILE_COLUMNS if name in row),
            *map(str, job.files(None) if job else ()),
        ]


class Outcome(NamedTuple):
    item: Record | None
    """Its paths are absolute."""
    reason: str = ""
    unit_holds: bool | None = None
    """Whether the object's size bore the depth's unit out; None where it could not tell."""


def prepare_rows(recipe: Recipe, rows: Sequence[Record]) -> list[Outcome]:
    """A fault of the store is no item's, and is raised."""
    return list(map(_Preparer(recipe).attempt, rows))


def passcode(key: str, kind: str, name: str, photo: str) -> str:
    """Two data sets often use the same names, so the photo's digest counts too."""
    signature = hmac.digest(key.encode(), f"{kind}\n{fold(name)}\n{photo}".encode(), "sha256")
    return base64.b32encode(signature).decode().lower()[:PASSCODE_CHARACTERS]


class _Preparer:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.stored: dict[str, Location] = {}
        self.sound_frames: set[tuple[str, str]] = set()

    @cached_property
    def kind(self) -> PoseKind | MaskKind:
        settings = TaskSettings(kind=self.recipe.kind, title="-", description="-", reward=0)
        return (PoseKind if self.recipe.kind == "pose" else MaskKind)(Task("prepare", settings, None))

    def attempt(self, row: Record) -> Outcome:
        try:
            return self.prepare(row)
        except (InputError, ValueError) as error:
            return Outcome(None, str(error), False if isinstance(error, UnitError) else None)

    def prepare(self, row: Record) -> Outcome:
        unit_holds = False
        if self.recipe.kind == "pose":
            own, unit_holds = pose_columns(row, self.recipe.size_for(row))
        else:
            own = mask_columns(row, self.recipe.start)
            self.check_scene(row)
        unused = {*USED_UP, *FILE_COLUMNS} - {*self.kind.path_columns}
        item = {name: value for name, value in row.items() if name not in unused} | own
        root = Path(Path.cwd().anchor)
        self.kind.check_item(item, root, root)  # on the originals, so that a fault names the user's own file
        files = {name: self.store(item[name]) for name in FILE_COLUMNS if name in item}
        names = {
            "item": passcode(
                self.recipe.key, self.recipe.kind, row["item"], storage.file_name(files["image"]).stem
            ),
            "source": row["item"],
            "source_image": row.get("source_image", row["image"]),
        }
        item = names | item | names | {name: str(location) for name, location in files.items()}
        self.kind.load(item, root)
        return Outcome(item, unit_holds=unit_holds or None)

    def check_scene(self, row: Record) -> None:
        """Outlines would be paid for and then never cleaned, if the frame's 3D evidence could not be read."""
        if (job := scene_job(row)) and (row["scenes"], job.name) not in self.sound_frames:
            job.load(None)
            self.sound_frames.add((row["scenes"], job.name))

    def store(self, original: str) -> Location:
        """Named by its content, so a posted item's files never change and no name gives anything away."""
        if original not in self.stored:
            source = storage.locate(original, Path())
            content = storage.read_bytes(source)
            name = hashlib.sha256(content).hexdigest()[:32] + storage.file_name(source).suffix.lower()
            target = storage.child(self.recipe.store, name)
            if not storage.holds(target, content):
                storage.write_bytes(target, content)
            self.stored[original] = target
        return self.stored[original]
