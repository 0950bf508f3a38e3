"""The finished photos of a run, kept so that a stopped run goes on where it was."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from crowdops.formats.coco import ItemMask
from crowdops.formats.files import replacing
from crowdops.formats.mask_weights import shipped_path
from crowdops.pipelines.gallery import Card
from crowdops.pipelines.mask_jobs import Job
from crowdops.pipelines.mask_options import Options
from crowdops.pipelines.mask_photo import Outcome

PARTS_VERSION = 1


class Parts:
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
