"""The `[site]` table."""

from urllib.parse import urlsplit

from pydantic import Field, field_validator

from crowdops.config.base import Settings


def site_address(text: str) -> str:
    address = urlsplit(text.strip())
    if address.scheme not in ("http", "https") or not address.hostname or address.path.strip("/"):
        raise ValueError(f"{text!r} must be an address with no path, such as https://tasks.example.org")
    return f"{address.scheme}://{address.netloc}"


class SiteSettings(Settings):
    url: str | None = Field(
        None, description="Where workers reach the site. By default, where `serve` last listened."
    )
    name: str = Field("crowdops", min_length=1, max_length=60, description="The name on every page.")
    uncertain_below: float = Field(
        0.9, ge=0, le=1, description="Leads are shown the labels whose confidence is below this."
    )
    sample: float = Field(0.05, ge=0, le=1, description="The share of other labels that leads are shown.")

    @field_validator("url")
    @classmethod
    def _is_an_origin(cls, url: str | None) -> str | None:
        return url and site_address(url)
