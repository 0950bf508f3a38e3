"""Run a crowd labelling campaign end to end."""

from importlib import import_module
from typing import Any

# Each name's module is imported on first use, so that the command line starts fast.
EXPORTS = {
    "Campaign": "crowdops.campaign.session",
    "CrowdopsError": "crowdops.errors",
    "box3d_overlap": "crowdops.pose.boxes",
    "box_iou": "crowdops.pose.boxes",
    "cost": "crowdops.campaign.accounts",
    "expire": "crowdops.campaign.stopping",
    "export_answers": "crowdops.campaign.exporting",
    "export_labels": "crowdops.campaign.exporting",
    "import_results": "crowdops.campaign.importing",
    "init_campaign": "crowdops.campaign.session",
    "post": "crowdops.campaign.posting",
    "review": "crowdops.campaign.reviewing",
    "status": "crowdops.campaign.accounts",
    "tick": "crowdops.campaign.tick",
    "write_report": "crowdops.campaign.reports",
}

__all__ = list(EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in EXPORTS:
        raise AttributeError(f"module 'crowdops' has no attribute {name!r}")
    return getattr(import_module(EXPORTS[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *EXPORTS})
