"""COCO's run-length encoding: runs down each column in turn, starting with background."""

from typing import Any, TypedDict

import numpy as np
from pycocotools import mask as coco_mask

from crowdops.errors import InputError
from crowdops.formats.images import MAX_PIXELS
from crowdops.mask.patch import NOTHING, Array, Patch, Size


class Rle(TypedDict):
    size: list[int]
    counts: str


def encode_rle(patch: Patch, size: Size) -> Rle:
    """The mask at full image size, without ever making an array of that size."""
    height, width = size
    padded = np.zeros((patch.pixels.shape[1], patch.pixels.shape[0] + 2), bool)
    padded[:, 1:-1] = patch.pixels.T
    columns, rows = np.divmod(np.flatnonzero(padded[:, 1:] != padded[:, :-1]), padded.shape[1] - 1)
    changes = (columns + patch.window.left) * height + rows + patch.window.top
    if patch.window.size[0] == height:  # a run that ends one column goes on in the next
        places, times = np.unique(changes, return_counts=True)
        changes = places[times == 1]
    return _compressed(np.diff(changes[changes < height * width], prepend=0, append=height * width), size)


def _compressed(runs: Array, size: Size) -> Rle:
    packed = coco_mask.frPyObjects({"size": list(size), "counts": runs.tolist()}, *size)
    return {"size": list(size), "counts": packed["counts"].decode("ascii")}


def decode_rle(rle: Rle) -> Patch:
    height = rle["size"][0]
    runs = _unpacked(rle["counts"])
    runs = runs[: len(runs) // 2 * 2]
    if not len(runs):
        return NOTHING
    left, runs[0] = divmod(int(runs[0]), height)
    flat = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    return Patch.of(np.pad(flat, (0, -len(flat) % height)).reshape(-1, height).T, left)


def checked_rle(value: Any) -> Rle:
    """Accept compressed or plain counts, if they cover the image exactly."""
    if not isinstance(value, dict) or not {"size", "counts"} <= value.keys():
        raise InputError('rle must be {"size": [height, width], "counts": ...}')
    size, counts = value["size"], value["counts"]
    if not (_whole_numbers(size) and len(size) == 2 and min(size) > 0):
        raise InputError("the size of rle must be [height, width], in whole pixels")
    height, width = map(int, size)
    if height * width > MAX_PIXELS:
        raise InputError(f"rle has more than the limit of {MAX_PIXELS // 10**6} million pixels")
    if not (isinstance(counts, str | bytes) or _whole_numbers(counts)):
        raise InputError("the counts of rle must be COCO's compressed text, or a list of run lengths")
    runs = _unpacked(counts) if isinstance(counts, str | bytes) else np.array(counts, np.int64)
    if (runs < 0).any() or runs.sum() != height * width:
        raise InputError(f"the runs of rle do not add up to its {height} x {width} pixels")
    return _compressed(runs, (height, width))


def _whole_numbers(values: Any) -> bool:
    return isinstance(values, list | tuple) and all(
        type(value) in (int, float) and 0 <= value < 2**32 and value == int(value) for value in values
    )


def _unpacked(counts: str | bytes) -> Array:
    """pycocotools decodes only to a whole image, and trusts the text. This gives the runs, to be checked.

    Each character holds five bits and a flag for "more follow". From the fourth on, a number is the
    difference from the run two places before.
    """
    text = counts.encode(errors="replace") if isinstance(counts, str) else counts
    codes = np.frombuffer(text, np.uint8).astype(np.int64) - 48
    ends = np.flatnonzero(codes < 32)
    lengths = np.diff(ends, prepend=-1)
    if not len(ends) or codes.min() < 0 or codes.max() > 63 or codes[-1] >= 32 or lengths.max() > 7:
        raise InputError("the counts of rle are not COCO's compressed text")
    starts = ends - lengths + 1
    places = np.arange(len(codes)) - np.repeat(starts, lengths)
    runs: Array = np.add.reduceat((codes & 31) << 5 * places, starts) - (codes[ends] >> 4 << 5 * lengths)
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs
