"""The site's own scripts and styles, under an address that changes when any of them does."""

import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from starlette.requests import Request
from starlette.responses import Response

MEDIA_TYPES = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}


def _walk(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _walk(entry, f"{prefix}{entry.name}/")
        elif entry.name.rpartition(".")[2] in MEDIA_TYPES:
            yield prefix + entry.name, entry.read_bytes()


@cache
def _contents() -> dict[str, bytes]:
    return dict(sorted(_walk(files("crowdops.templates") / "site" / "static")))


@cache
def static_root() -> str:
    return f"/static/{hashlib.sha256(b''.join(_contents().values())).hexdigest()[:12]}"


async def static_file(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _contents():
        return Response("There is no such file.", 404, media_type="text/plain")
    is_current = request.url.path.startswith(static_root())
    headers = {
        "cache-control": "public, max-age=31536000, immutable" if is_current else "no-store",
        "x-content-type-options": "nosniff",
    }
    return Response(_contents()[name], headers=headers, media_type=MEDIA_TYPES[name.rpartition(".")[2]])
