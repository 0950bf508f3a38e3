"""The `[marketplace]` table."""

import re
from decimal import Decimal
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, model_validator

from crowdops.config.base import Settings
from crowdops.config.values import Cents, Seconds, Word
from crowdops.money import FEE_SCHEDULES, FeeSchedule

PROLIFIC_API = "https://api.prolific.com/api/v1/"
PROLIFIC_ONLY = ("project", "sittings", "devices", "filters", "check_site", "participant_site")


def is_safe_address(text: str | None) -> bool:
    """Whether secrets can be sent there: over HTTPS, or within this machine."""
    address = urlsplit(text or "")
    on_this_machine = address.scheme == "http" and address.hostname in ("localhost", "127.0.0.1", "::1")
    return on_this_machine or (address.scheme == "https" and bool(address.hostname))


class Bounds(Settings):
    lower: int | float | str | None = Field(None, description="The least value admitted.")
    upper: int | float | str | None = Field(None, description="The greatest value admitted.")


class FeeSettings(Settings):
    schedule: Annotated[Literal["mturk", "none"] | None, Word] = Field(
        None,
        description='The schedule to start from; by default the marketplace\'s own. `fees = "none"` works.',
    )
    percent: Decimal | None = Field(None, ge=0, description="Fee on each reward and bonus.")
    large_hit_percent: Decimal | None = Field(
        None, ge=0, description="Further fee on rewards, for HITs created with ten or more assignments."
    )
    minimum: Cents | None = Field(None, description="Least fee on one payment.")


class MarketplaceSettings(Settings):
    kind: Annotated[Literal["local", "mturk", "prolific"], Word] = Field(
        "local", description="Where HITs are posted."
    )
    endpoint: str | None = Field(
        None, description="`mturk`: the Requester API's address. `prolific`: a stand-in for Prolific's API."
    )
    currency: str = Field(
        "USD",
        pattern="^[A-Z]{3}$",
        description="The currency of every amount. On Prolific it is the workspace's by default.",
    )
    fees: Annotated[
        FeeSettings, BeforeValidator(lambda value: {"schedule": value} if isinstance(value, str) else value)
    ] = Field(FeeSettings(), description="What the marketplace charges.")
    concurrency: int = Field(64, ge=1, le=512, description="The most calls in flight at once.")
    patience: Seconds = Field(20, description="How long to keep trying a marketplace that does not answer.")
    project: Annotated[str | None, Word] = Field(
        None, description="`prolific`: the id of the project that holds the studies."
    )
    sittings: int | None = Field(
        None, ge=1, description="`prolific`: the most sittings for one person in a study; by default, any."
    )
    devices: list[Annotated[Literal["desktop", "tablet", "mobile"], Word]] = Field(
        ["desktop"], min_length=1, description="`prolific`: what participants may work on."
    )
    filters: dict[str, Annotated[list[str], Field(min_length=1)] | Bounds] = Field(
        {}, description="`prolific`: its own filters by id, each with a list of choices or with bounds."
    )
    check_site: bool = Field(
        True, description="`prolific`: publish a study only once `site.url` answers from this machine."
    )
    participant_site: str = Field(
        "https://app.prolific.com", description="`prolific`: where participants go after a sitting."
    )

    @property
    def prolific_api(self) -> str:
        return (self.endpoint or PROLIFIC_API).rstrip("/") + "/"

    @property
    def fee_schedule(self) -> FeeSchedule:
        base = FEE_SCHEDULES[self.fees.schedule or ("mturk" if self.kind == "mturk" else "none")]
        overrides = {name: value for name, value in self.fees if name != "schedule" and value is not None}
        return FeeSchedule(**vars(base) | overrides)

    @model_validator(mode="after")
    def _has_an_endpoint_if_needed(self) -> Self:
        address = urlsplit(self.endpoint or "")
        if self.kind == "mturk" and (address.scheme not in ("http", "https") or not address.hostname):
            raise ValueError(
                "`endpoint` must be the http(s) address of a server that answers MTurk's API, such as "
                "`crowdops serve`; Amazon's own closed on 2026-09-30"
            )
        if self.kind == "local" and self.endpoint:
            raise ValueError('`endpoint` has no use on the local exchange; remove it, or set kind = "mturk"')
        return self

    @model_validator(mode="after")
    def _suits_prolific(self) -> Self:
        if self.kind != "prolific":
            if unused := [name for name in PROLIFIC_ONLY if name in self.model_fields_set]:
                raise ValueError(f'`{unused[0]}` needs kind = "prolific"')
        elif not re.fullmatch("[0-9a-f]{24}", self.project or ""):
            raise ValueError("`project` must be the 24-character id in the project's address on Prolific")
        elif not is_safe_address(self.prolific_api) or "@" in self.prolific_api:
            raise ValueError("`endpoint` must be a plain https:// address, since your token is sent there")
        elif "fees" in self.model_fields_set:
            raise ValueError("`fees` has no use on Prolific, which reports its own")
        return self
