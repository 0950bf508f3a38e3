"""A rectified pair around one object: disparity by OpenCV's semi-global matching, and matching costs."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from crowdops.mask.grid import GAMMA, Grid, blur
from crowdops.mask.patch import Array, Window

BLOCK = 3
MARGIN = 16
# Matching along eight paths is more exact than along three, but keeps four bytes a pixel and disparity.
MOST_COSTS_KEPT = 6_000_000


@dataclass(frozen=True, eq=False)
class Pair:
    window: Window  # that the two crops cover; it may begin left of the photo
    left: Array
    right: Array
    disparities: int

    @classmethod
    def around(cls, window: Window, left: Array, right: Array, largest: float) -> "Pair":
        """With room for disparities up to about `largest`."""
        count = 16 * (int(min(largest, left.shape[1] / 4)) // 16 + 1)
        whole = Window.of_image(left.shape)
        grown = window.grown(MARGIN).within(whole)
        # The matcher leaves the first `count` columns blank, so it is given that many more.
        wide = grown._replace(left=grown.left - count)
        crops = (cv2.LUT(photo[wide.within(whole).slices], GAMMA) for photo in (left, right))
        one, other = (
            cv2.copyMakeBorder(crop, 0, 0, max(0, -wide.left), 0, cv2.BORDER_REPLICATE) for crop in crops
        )
        return cls(wide, one, other, count)

    def disparity(self, grid: Grid) -> Array:
        """In pixels. Zero means no match."""
        thorough = self.window.area * self.disparities <= MOST_COSTS_KEPT
        matcher = cv2.StereoSGBM.create(
            numDisparities=self.disparities,
            blockSize=BLOCK,
            P1=24 * BLOCK**2,
            P2=96 * BLOCK**2,
            disp12MaxDiff=1,
            preFilterCap=31,
            uniquenessRatio=5,
            mode=cv2.STEREO_SGBM_MODE_HH if thorough else cv2.STEREO_SGBM_MODE_SGBM_3WAY,
        )
        sixteenths = matcher.compute(self.left, self.right)[grid.window.slices_in(self.window)]
        found = np.where(sixteenths < 0, 0, np.maximum(sixteenths, 1) / 16).astype(np.float32)
        return cv2.resize(found, grid.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    @cached_property
    def textures(self) -> list[Array]:
        """Fine detail alone, which a difference in exposure leaves the same."""
        greys = (
            cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32) for crop in (self.left, self.right)
        )
        return [np.tanh((blur(grey, 0.6) - blur(grey, 2.0)) / 6) for grey in greys]

    def least_mismatch(self, grid: Grid, disparities: list[Array]) -> Array:
        """How unlike the two photos are around each cell, at the best of these maps of disparity."""
        x, y = grid.centres()
        x, y = np.broadcast_arrays(x - (self.window.left + 0.5), y - (self.window.top + 0.5))

        def sampled(texture: Array, shift: Array | int) -> Array:
            columns = np.asarray(x - shift, np.float32)
            return cv2.remap(texture, columns, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

        seen, sigma = sampled(self.textures[0], 0), 1.2 * max(1, grid.zoom)
        costs = [blur(np.abs(seen - sampled(self.textures[1], each)), sigma) for each in disparities]
        return np.asarray(np.min(costs, axis=0))
