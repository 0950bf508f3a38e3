"""Photos and mask images, read as a browser shows them."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from crowdops.errors import BadFileError, Problem

MAX_PIXELS = 150_000_000
MAX_IMAGE_BYTES = 2**30
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Source = Path | bytes


@contextmanager
def open_image(source: Source) -> Iterator[Image.Image]:
    """Open an image within the limits. Faults in opening or decoding it name the file."""

    def fault(cause: str) -> BadFileError:
        return BadFileError(Problem(source if isinstance(source, Path) else "the image", None, cause))

    too_large = f"has more than the limit of {MAX_PIXELS // 10**6} million pixels"
    try:
        if isinstance(source, Path) and source.stat().st_size > MAX_IMAGE_BYTES:
            raise fault("is larger than the limit of 1 GiB for an image")
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(source if isinstance(source, Path) else io.BytesIO(source), formats=FORMATS)
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise fault(too_large)
            yield image
    except Image.DecompressionBombError as error:
        raise fault(too_large) from error
    except UnidentifiedImageError as error:
        raise fault("is not an image in a known format, such as PNG or JPEG") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise fault(f"cannot be read: {getattr(error, 'strerror', None) or error}") from error


def _orientation(image: Image.Image) -> int:
    """Chromium obeys EXIF in a file's header, except in WebP. Pillow's own getexif also obeys XMP."""
    exif = Image.Exif()
    if image.format != "WEBP":
        with suppress(SyntaxError, struct.error):  # browsers ignore damaged EXIF
            exif.load(image.info.get("exif", b""))
    orientation = exif.get(ExifTags.Base.Orientation)
    return orientation if isinstance(orientation, int) else 1


def _upright(image: Image.Image) -> Image.Image:
    turn = TURNS.get(_orientation(image))
    return image if turn is None else image.transpose(turn)


def photo_size(source: Source) -> tuple[int, int]:
    """The upright (height, width)."""
    with open_image(source) as image:
        return image.size if 5 <= _orientation(image) <= 8 else (image.height, image.width)


def read_photo(source: Source) -> NDArray[np.uint8]:
    """Upright RGB, height x width x 3. Transparent parts show white, as on a page."""
    with open_image(source) as image:
        image = _upright(image)
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255
            image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def read_rgba(source: Source) -> NDArray[np.uint8]:
    with open_image(source) as image:
        return np.array(image.convert("RGBA"))


def read_mask(source: Source) -> NDArray[np.bool_]:
    """The object is what is painted on a transparent image, or what is not black on an opaque one."""
    with open_image(source) as image:
        lossy, image = image.format == "JPEG", _upright(image)
        if image.has_transparency_data:
            alpha = np.asarray(image.convert("RGBA"))[..., 3]
            if alpha.min() < 255:
                return np.asarray(alpha > alpha.max() // 2)
        plain = image.mode in ("1", "L", "F") or image.mode.startswith("I")
        values = np.asarray(image) if plain else np.asarray(image.convert("RGB")).max(axis=2)
        # JPEG leaves faint specks in what was black.
        return np.asarray(values > (values.max() // 2 if lossy else 0))


def read_labels(source: Source) -> NDArray[np.int32]:
    """One whole number a pixel, from a grey or palette image."""
    with open_image(source) as image:
        labels = np.asarray(image)
        if labels.ndim != 2:
            raise ValueError("it has colours, where one number a pixel is needed")
        return labels.astype(np.int32)
