"""Where the ledger says that an item's files are."""

import os
from pathlib import Path
from typing import Any

from crowdops.formats.storage import locate


def kept_path(given: Any, column: str, items_folder: Path, campaign_folder: Path) -> str:
    """A path from an items file as the ledger keeps it, so that the campaign's folder can be moved."""
    if not isinstance(given, str) or not given.strip() or "\0" in given:
        raise ValueError(f"`{column}` must be the path of a file, or an s3:// address")
    location = locate(given.strip(), items_folder)
    if isinstance(location, str):
        return location
    # A link inside the campaign stays inside it, wherever it points.
    for path in (Path(os.path.abspath(location)), location.resolve()):  # noqa: PTH100
        if path.is_relative_to(campaign_folder) and path.resolve() == location.resolve():
            return path.relative_to(campaign_folder).as_posix()
    return str(location.resolve())
