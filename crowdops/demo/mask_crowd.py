"""Generated photos of objects, and a simulated crowd that outlines them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from crowdops.formats.masks import encode_rle
from crowdops.mask.grid import blur
from crowdops.mask.patch import Array, Patch, Size, fill_polygon

Style = Literal["careful", "sloppy", "cheating"]
# Vertices, then the scatter of each vertex and of the whole outline, as shares of the object's size.
HANDS = {"careful": (36, 0.008, 0.003), "sloppy": (11, 0.035, 0.02)}
STYLE_SHARES: dict[Style, float] = {"careful": 0.55, "sloppy": 0.3, "cheating": 0.15}
CELL = (200, 170)  # the room for one object, as height and width


@dataclass(frozen=True, eq=False)
class PhotoItem:
    item: str
    image: Path
    size: Size
    truth: Patch


def simulate_outline(
    truth: Patch, style: Style, random: Generator, others: Sequence[Patch] = ()
) -> list[Any]:
    """Polygons for a mask answer. A cheat sends nothing, a small triangle, or one of `others`."""
    if style == "cheating":
        trick = random.integers(3 if others else 2)
        if trick == 2:
            return simulate_outline(others[int(random.integers(len(others)))], "sloppy", random)
        corner = np.array(truth.window[:2]) + random.uniform(0, 10, 2)
        return [(corner + np.array([[0, 0], [14, 3], [5, 15]])).round(1).tolist()] if trick else []
    vertices, wobble, drift = HANDS[style]
    size = truth.area**0.5
    contours, _ = cv2.findContours(truth.pixels.view("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    offset = np.array(truth.window[:2]) + 0.5 + random.normal(0, drift * size, 2)
    polygons = []
    for contour in (each[:, 0] for each in contours if len(each) >= 12):
        count = min(vertices, len(contour) // 3)
        picks = ((np.arange(count) + random.random()) * len(contour) / count).astype(int)
        points = contour[picks] + offset + random.normal(0, wobble * size, (count, 2))
        outward = points - points.mean(axis=0)
        # Contours run through the centres of the rim's pixels, and people click just outside an object.
        points += outward / np.linalg.norm(outward, axis=1, keepdims=True).clip(1) * (0.6 + wobble * size / 2)
        polygons.append(points.round(1).tolist())
    return polygons


def _texture(size: Size, colour: Array, random: Generator) -> Array:
    coarse = cv2.resize(random.normal(0, 9, (5, 9, 3)), size[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(colour + coarse + blur(random.normal(0, 22, size), 1.2)[..., None])


def _blob(centre: Array, random: Generator) -> Array:
    turn = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    waves = sum(random.uniform(0, 0.3 / k) * np.cos(k * turn + random.uniform(0, 7)) for k in range(2, 6))
    radius = random.uniform(35, 55) * (1 + np.asarray(waves))
    return np.asarray(centre + radius[:, None] * np.stack([np.cos(turn), 1.15 * np.sin(turn)], axis=1))


def make_photos(folder: Path, photos: int, objects: int, random: Generator) -> list[PhotoItem]:
    """Write JPEG photos, each with a row of pebbles. The items are `pebble-001`, `pebble-002`..."""
    folder.mkdir(parents=True, exist_ok=True)
    size = (CELL[0], CELL[1] * objects)
    items: list[PhotoItem] = []
    for number in range(photos):
        path = folder / f"photo-{number + 1:03}.jpg"
        ground = random.uniform(90, 170) + random.uniform(-20, 20, 3)
        picture = _texture(size, ground, random)
        for place in range(objects):
            centre = np.array([(place + 0.5) * CELL[1], CELL[0] / 2]) + random.uniform(-8, 8, 2)
            truth = fill_polygon(_blob(centre, random), size)
            tint = random.normal(0, 1, 3)
            colour = ground + tint / np.linalg.norm(tint) * random.uniform(55, 110)
            picture[truth.window.slices][truth.pixels] = _texture(truth.window.size, colour, random)[
                truth.pixels
            ]
            items.append(PhotoItem(f"pebble-{len(items) + 1:03}", path, size, truth))
        Image.fromarray(blur(picture, 0.6).clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return items


class MaskCrowd:
    """Photos in `folder`, their items, and workers `M001`, `M002`... who each keep to one style."""

    def __init__(
        self, folder: Path, photos: int = 4, objects: int = 3, workers: int = 8, seed: int = 0
    ) -> None:
        self.random = np.random.default_rng(seed)
        self.items = {each.item: each for each in make_photos(folder, photos, objects, self.random)}
        ranks = np.searchsorted(np.cumsum(list(STYLE_SHARES.values())), (np.arange(workers) + 0.5) / workers)
        self.styles = {
            f"M{number:03}": list(STYLE_SHARES)[rank] for number, rank in enumerate(ranks.tolist(), 1)
        }

    def answer(self, item: str, worker: str, style: Style | None = None) -> dict[str, Any]:
        """A row of a mask answers file. A worker from outside this crowd needs a `style`."""
        own = self.items[item]
        others = [each.truth for each in self.items.values() if each.image == own.image and each is not own]
        polygons = simulate_outline(own.truth, style or self.styles[worker], self.random, others)
        return {"item": item, "worker": worker, "image": str(own.image), "polygons": polygons}

    def answers(self, each: int = 3) -> list[dict[str, Any]]:
        """That many answers on every item, by workers drawn at random."""
        return [
            self.answer(item, worker)
            for item in self.items
            for worker in self.random.choice(list(self.styles), each, replace=False).tolist()
        ]

    def truth_rows(self) -> list[dict[str, Any]]:
        """Rows for a file that `evaluate --truth` and `train --truth` read."""
        return [
            {"item": item, "image": str(each.image), "rle": encode_rle(each.truth, each.size)}
            for item, each in self.items.items()
        ]
