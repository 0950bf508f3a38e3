"""Writing the report."""

from pathlib import Path

from crowdops.campaign.session import Campaign


def write_report(campaign: Campaign, batch: str | None = None, out: Path | None = None) -> Path:
    return out or campaign.folder / "reports" / "campaign.html"
