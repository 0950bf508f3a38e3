"""The gallery: each mask before and after, and what changed, with the least certain first."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2

from crowdops.formats.coco import UNCERTAIN_BELOW, ItemMask
from crowdops.formats.files import write_text
from crowdops.mask.grid import Grid
from crowdops.mask.patch import Array, Patch, Size, Window
from crowdops.pipelines.parallel import Failure

CARDS_SHOWN = 300
CARD_PIXELS = 200


@dataclass(frozen=True)
class Card:
    """A crop of the photo, and two SVG paths over it."""

    width: int
    height: int
    jpeg: str  # base64; empty where there is no photo
    before: str
    after: str
    kept: float  # the IoU of before and after


def make_card(photo: Array | None, size: Size, before: Patch, after: Patch, around: Window | None) -> Card:
    """`around` is where the object was looked for, which shows why little or nothing of it was found."""
    whole = Window.of_image(size)
    drawn = Window.spanning([patch.window for patch in (before, after) if patch.area] or [whole])
    window = around or drawn.grown(4 + max(drawn.size) // 10).within(whole)
    height, width = window.size
    zoom = min(1.0, CARD_PIXELS / max(height, width))
    jpeg = b""
    if photo is not None:
        grid = Grid(window, (max(1, round(height * zoom)), max(1, round(width * zoom))))
        small = cv2.cvtColor(grid.resample(photo[window.slices]), cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
    paths = [_path(patch, window, 0.4 / zoom) for patch in (before, after)]
    return Card(
        width, height, base64.b64encode(jpeg).decode(), paths[0], paths[1], round(before.iou(after), 3)
    )


def _path(patch: Patch, window: Window, tolerance: float) -> str:
    if not patch.area:
        return ""
    offset = (patch.window.left - window.left, patch.window.top - window.top)
    contours, _ = cv2.findContours(
        patch.pixels.view("u1"), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=offset
    )
    corners = (cv2.approxPolyDP(contour, max(0.6, tolerance), True).ravel().tolist() for contour in contours)
    return "".join(f"M{' '.join(map(str, each))}Z" for each in corners)


def write_gallery(
    path: Path,
    shown: Sequence[tuple[ItemMask, Card | None]],
    total: int,
    failures: Mapping[str, Failure],
) -> None:
    from crowdops.formats.pages import render_page  # parallel workers make cards, and need no Jinja

    page = render_page(
        "gallery.html", shown=shown, total=total, uncertain_below=UNCERTAIN_BELOW, failures=failures
    )
    write_text(path, page)
