"""Weights files: JSON with a version and one model for each mix of evidence."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from crowdops.errors import BadFileError, Problem
from crowdops.formats.files import read_text, write_text
from crowdops.mask.cars import PROPORTIONS
from crowdops.mask.mix import Mix
from crowdops.mask.model import Model, evidence_name
from crowdops.mask.patch import Array
from crowdops.mask.potentials import POTENTIALS
from crowdops.mask.shapes import Shapes

FORMAT, VERSION = "crowdops mask weights", 1


def write_weights(path: Path, models: Iterable[Model], made_by: str) -> None:
    described = {evidence_name(model.evidence): _described(model) for model in models}
    document = {"format": FORMAT, "version": VERSION, "made_by": made_by, "models": described}
    write_text(path, orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE).decode())


def read_weights(path: Path) -> dict[frozenset[str], Model]:
    def fault(cause: str) -> BadFileError:
        return BadFileError(Problem(path, None, cause))

    try:
        document = orjson.loads(read_text(path))
        if document["format"] != FORMAT:
            raise ValueError("its format is another")
        if document["version"] > VERSION:
            raise fault(f"has version {document['version']}, from a newer crowdops; upgrade to use it")
        models = [_model(name, each) for name, each in document["models"].items()]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise fault(f"is not a weights file as `crowdops train` writes it: {cause}") from error
    return {model.evidence: model for model in models}


@cache
def shipped_model(evidence: frozenset[str]) -> Model:
    return read_weights(shipped_path(evidence))[evidence]


def shipped_path(evidence: frozenset[str]) -> Path:
    return Path(str(files("crowdops.mask") / "weights" / f"{evidence_name(evidence)}.json"))


def _short(values: Array) -> Any:
    return np.round(values.astype(float), 4).tolist()


def _described(model: Model) -> dict[str, Any]:
    return {
        "potentials": model.potentials,
        "weights": _short(model.weights),
        "confidence": _short(model.confidence),
        "car": {name: round(value, 4) for name, value in model.shapes.proportions.items()},
        "average_shapes": {label: list(map(_short, each)) for label, each in model.shapes.averages.items()},
        "mixes": [list(map(_short, mix.layers)) for mix in model.mixes],
    }


def _numbers(values: Any) -> Array:
    if not np.isfinite(numbers := np.array(values, np.float32)).all():
        raise ValueError("a number is missing")
    return numbers


def _model(name: str, fields: dict[str, Any]) -> Model:
    if unknown := set(fields["potentials"]) - POTENTIALS.keys():
        raise ValueError(f"there is no potential {min(unknown)!r}")
    weights = _numbers(fields["weights"])
    pairwise = sum(POTENTIALS[each].pairwise for each in fields["potentials"])
    if (weights[len(weights) - pairwise :] < 0).any():
        raise ValueError("a pairwise weight is negative")
    shapes = Shapes(
        {part: float(fields["car"][part]) for part in PROPORTIONS},
        {label: list(map(_numbers, each)) for label, each in fields["average_shapes"].items()},
    )
    mixes = tuple(Mix(tuple(map(_numbers, layers))) for layers in fields["mixes"])
    return Model(
        frozenset(name.split("+")),
        tuple(fields["potentials"]),
        mixes,
        weights,
        _numbers(fields["confidence"]),
        shapes,
    )
