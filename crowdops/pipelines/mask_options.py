"""The choices that `denoise`, `train` and `evaluate` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from crowdops.errors import BadFileError, Problem
from crowdops.formats.mask_weights import read_weights, shipped_model
from crowdops.mask.cad import CadModel
from crowdops.mask.model import Model
from crowdops.mask.shapes import Shapes
from crowdops.pipelines.mask_jobs import Depth

DEFAULT_SAM = "facebook/sam2.1-hiera-tiny"
CAR_METRES = (1.0, 30.0)


@dataclass(frozen=True)
class Options:
    depth: Depth | None = None  # None: the best that each frame has
    classes: tuple[str, ...] = ("Car",)  # segmented where there are no answers
    sam: str | None = None  # a SAM 2 checkpoint or folder
    meshes: Sequence[CadModel] = ()
    models: Mapping[frozenset[str], Model] = field(default_factory=dict)  # instead of the shipped ones

    def model(self, evidence: frozenset[str]) -> Model:
        return self.models.get(evidence) or shipped_model(evidence)

    def shapes(self, evidence: frozenset[str]) -> Shapes:
        shapes = self.model(evidence).shapes
        return replace(shapes, meshes=self.meshes) if self.meshes else shapes


def read_options(
    depth: str | None = None,
    classes: str = "Car",
    sam: bool = False,
    sam_model: str | None = None,
    cad: Path | None = None,
    weights: Path | None = None,
) -> Options:
    return Options(
        cast(Depth | None, depth),
        tuple(classes.replace(",", " ").split()),
        sam_model or (DEFAULT_SAM if sam else None),
        read_cad(cad) if cad else (),
        read_weights(weights) if weights else {},
    )


def read_cad(folder: Path) -> list[CadModel]:
    from crowdops.formats.meshes import MESH_SUFFIXES, read_mesh  # slow to import

    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in MESH_SUFFIXES)
    if not paths:
        raise BadFileError(Problem(folder, None, f"is not a folder with meshes ({', '.join(MESH_SUFFIXES)})"))
    models = [CadModel.of_mesh(*read_mesh(path)) for path in paths]
    for path, model in zip(paths, models, strict=True):
        length, height, width = model.metres
        if not CAR_METRES[0] < length < CAR_METRES[1] or length < max(height, width):
            cause = f"measures {length:.3g} x {height:.3g} x {width:.3g}; use metres, +x forward, +y down"
            raise BadFileError(Problem(path, None, cause))
    return models
