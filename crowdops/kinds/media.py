"""Photos as a browser is sent them."""

import io
from functools import lru_cache
from typing import NamedTuple

from PIL import Image

from crowdops.formats.images import open_image, photo_size, read_photo
from crowdops.formats.storage import Location, local_file, version

SENT_AS_THEY_ARE = ("JPEG", "PNG", "WEBP")


class Media(NamedTuple):
    content: bytes
    media_type: str


class Photo(NamedTuple):
    media: Media
    height: int
    width: int


def browser_photo(location: Location) -> Photo:
    """Upright in every browser, and without the EXIF block, which may say where it was taken."""
    with local_file(location) as path:
        with open_image(path) as image:
            name = str(image.format)
            plain = "exif" not in image.info and not getattr(image, "is_animated", False)
            if name in SENT_AS_THEY_ARE and plain and image.mode in ("RGB", "L"):
                return Photo(Media(path.read_bytes(), f"image/{name.lower()}"), image.height, image.width)
        upright = Image.fromarray(read_photo(path))
    return Photo(encoded(upright, lossy=name in ("JPEG", "MPO")), upright.height, upright.width)


def encoded(image: Image.Image, lossy: bool = False) -> Media:
    stream = io.BytesIO()
    if lossy:
        image.save(stream, "JPEG", quality=95, subsampling=0)
    else:
        image.save(stream, "PNG", compress_level=1)
    return Media(stream.getvalue(), "image/jpeg" if lossy else "image/png")


def checked_photo_size(location: Location) -> tuple[int, int]:
    """The upright (height, width), once the whole file is known to decode. Many items may share a photo."""
    return _decoded_size(location, version(location))


@lru_cache(maxsize=4096)
def _decoded_size(location: Location, _version: str | None) -> tuple[int, int]:
    with local_file(location) as path:
        with open_image(path) as image:
            image.draft(None, (1, 1))
            image.load()
        return photo_size(path)
