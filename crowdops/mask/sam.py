"""SAM 2 (Ravi et al., 2024) through transformers, as one more source of evidence.

SAM's masks have a quarter of the resolution of its input, which leaves a distant car a few cells. So it is
shown a mosaic of enlarged crops, one for each object, at the cost of looking at one photo.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from crowdops.errors import InputError
from crowdops.mask.geometry import UNIT_CORNERS
from crowdops.mask.grid import Grid, signed_distance
from crowdops.mask.patch import Array, Patch, Window
from crowdops.mask.view import View

MOSAIC_PIXELS = 1024
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
MASK_CELLS = 256
SURE_LOGIT = 10
LEAST_PIECE = 0.1
MOST_TILES = 9
CONTEXT = 1.4
LEAST_CROP_PIXELS = 80


class Prompt(NamedTuple):
    box: tuple[float, ...]
    point: tuple[float, ...]  # on the object
    mask: Array  # logits over the whole mosaic


class Sam:
    def __init__(self, checkpoint: str) -> None:
        try:
            import torch
            from transformers import Sam2Model, logging
        except ImportError as error:
            raise InputError(f"--sam needs the sam extra: pip install 'crowdops[sam]' ({error})") from error
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self.torch = torch
        self.device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            self.model = Sam2Model.from_pretrained(checkpoint).to(self.device).eval()
        except (OSError, ValueError) as error:
            raise InputError(f"The SAM 2 checkpoint {checkpoint} cannot be loaded: {error}") from error

    def embed(self, mosaic: Array) -> Any:
        """As Sam2Processor prepares a picture of this size, but with no need for torchvision."""
        pixels = ((mosaic / 255 - IMAGENET_MEAN) / IMAGENET_SPREAD).transpose(2, 0, 1)
        return self.model.get_image_embeddings(self._batch(pixels))

    def logits(self, mosaic: Array, prompts: Sequence[Prompt]) -> list[list[Array]]:
        """For each prompt, without its mask and with it, a small map that stretches over the mosaic."""
        with self.torch.inference_mode():
            embedded = self.embed(mosaic)
            return [
                [self._decode(embedded, prompt, masks) for masks in (None, self._batch([prompt.mask]))]
                for prompt in prompts
            ]

    def _decode(self, embedded: Any, prompt: Prompt, masks: Any) -> Array:
        found = self.model(
            image_embeddings=embedded,
            input_boxes=self._batch([prompt.box]),
            input_points=self._batch([[prompt.point]]),
            input_labels=self._batch([[1]]).int(),
            input_masks=masks,
            multimask_output=False,
        )
        return np.asarray(found.pred_masks[0, 0, 0].float().cpu())

    def _batch(self, values: Any) -> Any:
        return self.torch.from_numpy(np.array([values], np.float32)).to(self.device)


@cache
def load_sam(checkpoint: str) -> Sam:
    return Sam(checkpoint)


def add_sam(checkpoint: str, photo: Array, views: Sequence[View]) -> None:
    """Prompt SAM with each view's belief, and give the view its answers."""
    for start in range(0, len(views), MOST_TILES):
        batch = views[start : start + MOST_TILES]
        across = 2 if len(batch) <= 4 else 3
        side = MOSAIC_PIXELS // across
        mosaic = np.full((MOSAIC_PIXELS, MOSAIC_PIXELS, 3), 128, np.uint8)
        tiles = [Grid(_crop(view, photo), (side, side)) for view in batch]
        corners = [side * np.array(divmod(place, across)[::-1]) for place in range(len(batch))]
        for tile, (x, y) in zip(tiles, corners, strict=True):
            mosaic[y : y + side, x : x + side] = tile.resample(photo[tile.window.slices])
        prompts = [_prompt(*each) for each in zip(batch, tiles, corners, strict=True)]
        found = load_sam(checkpoint).logits(mosaic, prompts)
        for view, tile, (x, y), answers in zip(batch, tiles, corners, found, strict=True):
            tiled = (cv2.resize(each, mosaic.shape[:2])[y : y + side, x : x + side] for each in answers)
            view.sam = [view.grid.borrow(tile, each, cv2.BORDER_REPLICATE) for each in tiled]
            view.prior = view.belief


def _crop(view: View, photo: Array) -> Window:
    """The object with some context, and not far from square."""
    if view.body:
        box = view.body.box
        corners = view.body.calibration.project(box.place(UNIT_CORNERS)).clip(0, photo.shape[1::-1])
    else:
        corners = np.reshape(view.grid.window, (2, 2))
    low, high = corners.min(axis=0), corners.max(axis=0)
    half = np.maximum(CONTEXT * (high - low), LEAST_CROP_PIXELS) / 2
    half = np.maximum(half, half.max() / 1.5)
    return Window.around((low + high) / 2 + np.array([-half, half])).within(Window.of_image(photo.shape))


def _prompt(view: View, tile: Grid, corner: Array) -> Prompt:
    """The believed mask, the bounds of its larger pieces, and its innermost point."""
    believed = view.belief >= min(0.5, 0.9 * float(view.belief.max()))
    _, pieces, measures, _ = cv2.connectedComponentsWithStats(believed.view("u1"))
    areas = measures[1:, cv2.CC_STAT_AREA]
    believed = np.isin(pieces, 1 + np.flatnonzero(areas > LEAST_PIECE * areas.max()))
    x, y = cv2.minMaxLoc(signed_distance(np.pad(believed, 1)))[3]
    cells = np.array([*np.reshape(Patch.of(believed).window, (2, 2)), (x - 0.5, y - 0.5)])
    places = (tile.locate(cells / view.grid.zooms + view.grid.window[:2]) + corner).round()
    belief = np.zeros((MOSAIC_PIXELS, MOSAIC_PIXELS), np.float32)
    belief[corner[1] :, corner[0] :][: tile.shape[0], : tile.shape[1]] = tile.borrow(view.grid, view.belief)
    mask = SURE_LOGIT * (2 * cv2.resize(belief, (MASK_CELLS, MASK_CELLS), interpolation=cv2.INTER_AREA) - 1)
    return Prompt(tuple(places[:2].ravel().tolist()), tuple(places[2].tolist()), mask)
