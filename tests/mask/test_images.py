import io
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

from crowdops.errors import BadFileError
from crowdops.formats.images import photo_size, read_mask, read_photo

GREY = np.kron([[20, 90, 160], [230, 60, 120]], np.ones((16, 16))).astype(np.uint8)
RGB = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])


def turned(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return {"exif": exif}


PHOTOS = {
    "grey.png": (GREY, {}),
    "sixteen-bit.png": (GREY.astype(np.uint16) * 257, {}),
    "transparent.png": (np.dstack([RGB, GREY]), {}),
    "turned.png": (RGB, turned(6)),
    "damaged-exif.jpg": (RGB, {"exif": b"Exif\0\0nonsense", "quality": 98, "subsampling": 0}),
    "turned.webp": (RGB, turned(6) | {"lossless": True}),
    **{
        f"turned-{number}.jpg": (RGB, turned(number) | {"quality": 98, "subsampling": 0})
        for number in range(1, 9)
    },
}


def save(folder, name):
    pixels, options = PHOTOS[name]
    Image.fromarray(pixels).save(folder / name, **options)
    return folder / name


@pytest.mark.browser
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_photos_are_read_as_a_browser_shows_them(tmp_path):
    from playwright.sync_api import sync_playwright

    paths = [save(tmp_path, name) for name in PHOTOS]
    (tmp_path / "page.html").write_text(
        "".join(f'<img src="{path.name}" style="display:block">' for path in paths)
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((tmp_path / "page.html").as_uri())
        screen = np.asarray(Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB"), int)
        places = [each.bounding_box() for each in page.locator("img").all()]
    for path, place in zip(paths, places, strict=True):
        x, y, width, height = (round(place[name]) for name in ("x", "y", "width", "height"))
        assert photo_size(path) == (height, width), path.name
        assert np.abs(read_photo(path) - screen[y : y + height, x : x + width]).mean() < 2, path.name


def test_a_turned_photo_comes_upright(tmp_path):
    assert np.abs(read_photo(save(tmp_path, "turned-6.jpg")) - np.rot90(RGB, -1).astype(int)).mean() < 2


def test_sixteen_bit_grey_is_scaled_and_not_clipped(tmp_path):
    assert (read_photo(save(tmp_path, "sixteen-bit.png")) == GREY[..., None]).all()


@pytest.mark.parametrize(
    "paint",
    [
        lambda mask: mask,
        lambda mask: mask.astype(np.uint8),
        lambda mask: mask.astype(np.uint16),
        lambda mask: np.dstack([mask * 0, mask * 0, mask * 128]).astype(np.uint8),
        lambda mask: np.dstack([mask * 0, mask * 0, mask * 0, mask * 100]).astype(np.uint8),
        lambda mask: np.dstack([mask * 255] * 3 + [mask * 0 + 255]).astype(np.uint8),
    ],
)
def test_a_mask_is_the_same_however_it_is_painted(tmp_path, paint):
    Image.fromarray(paint(GREY > 100)).save(tmp_path / "mask.png")
    assert (read_mask(tmp_path / "mask.png") == (GREY > 100)).all()


def test_faults_name_the_file_and_the_cause(tmp_path):
    (tmp_path / "short.png").write_bytes(save(tmp_path, "transparent.png").read_bytes()[:-60])
    (tmp_path / "page.png").write_text("<html>Not found</html>")
    (tmp_path / "huge.ppm").write_bytes(b"P5 13000 13000 255\n")
    causes = {
        "short.png": "truncated",
        "page.png": "not an image",
        "huge.ppm": "150 million",
        "gone.png": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(BadFileError, match=f"{name}: .*{cause}"):
            read_photo(tmp_path / name)
