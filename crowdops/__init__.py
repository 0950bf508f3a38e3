"""Run a crowd labelling campaign end to end."""

from importlib import import_module
from typing import Any

# Each name's module is imported on first use, so that the command line starts fast.
EXPORTS = {
    "box3d_overlap": "crowdops.pose.boxes",
    "box_iou": "crowdops.pose.boxes",
}

__all__ = list(EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in EXPORTS:
        raise AttributeError(f"module 'crowdops' has no attribute {name!r}")
    return getattr(import_module(EXPORTS[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *EXPORTS})
