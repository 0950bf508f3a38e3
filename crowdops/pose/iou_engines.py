"""The choice of box IoU for the thesis's rule: crowdops's own, or pytorch3d's."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from crowdops.errors import InputError
from crowdops.pose.poses import UNIT_CORNERS, Floats, Poses

EngineName = Literal["exact", "pytorch3d"]
PairIou = Callable[[Poses, Poses], Floats]


def iou_engine(name: EngineName) -> PairIou:
    if name == "exact":
        return _exact
    try:
        import torch
        from pytorch3d.ops import box3d_overlap
    except ImportError as error:
        raise InputError(
            f"pytorch3d cannot be imported ({error}). Install it, or leave out --iou to use the exact IoU."
        ) from error

    cube = torch.tensor(UNIT_CORNERS[None], dtype=torch.float32)

    def against_cube(corners: Floats) -> float:
        try:
            return float(box3d_overlap(cube, torch.tensor(corners[None], dtype=torch.float32))[1][0, 0])
        except ValueError:  # it refuses a box that is tiny or huge beside the cube, and those hardly overlap
            return 0.0

    def with_pytorch3d(a: Poses, b: Poses) -> Floats:
        # pytorch3d has fixed tolerances, and refuses a knife in metres. An affine map keeps the IoU,
        # so each pair is moved to where its first box is the unit cube.
        moved = (b.corners() - a.center[:, None]) @ a.rotation / a.size[:, None]
        return np.array([against_cube(corners) for corners in moved])

    return with_pytorch3d


def _exact(a: Poses, b: Poses) -> Floats:
    from crowdops.pose.boxes import box_iou  # numba takes half a second to start

    return box_iou(*a.arrays, *b.arrays)
