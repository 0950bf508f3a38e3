"""Disparity from a rectified pair, by OpenCV's semi-global matching."""

import cv2
import numpy as np

from crowdops.mask.patch import Array, Window
from crowdops.mask.view import GAMMA

BLOCK = 3
MARGIN = 16


def match(left: Array, right: Array, window: Window, largest: float) -> Array:
    """Disparities up to about `largest` for a window of the left photo. Zero means no match."""
    count = 16 * (int(min(largest, left.shape[1] / 4)) // 16 + 1)
    around = window.grown(MARGIN).within(Window.of_image(left.shape))
    # The matcher leaves the first `count` columns blank, so it is given that many more.
    wide = around._replace(left=max(0, around.left - count))
    padding = count - (around.left - wide.left)
    pair = [
        cv2.copyMakeBorder(cv2.LUT(photo[wide.slices], GAMMA), 0, 0, padding, 0, cv2.BORDER_REPLICATE)
        for photo in (left, right)
    ]
    matcher = cv2.StereoSGBM.create(
        numDisparities=count,
        blockSize=BLOCK,
        P1=24 * BLOCK**2,
        P2=96 * BLOCK**2,
        disp12MaxDiff=1,
        preFilterCap=31,
        uniquenessRatio=5,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    sixteenths = matcher.compute(*pair)[:, count:][window.slices_in(around)]
    return np.where(sixteenths < 0, 0, np.maximum(sixteenths, 1) / 16).astype(np.float32)
