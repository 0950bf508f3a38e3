"""The `[marketplace]` table."""

from decimal import Decimal
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, model_validator

from crowdops.config.base import Settings
from crowdops.config.values import Cents, Seconds, Word
from crowdops.money import FEE_SCHEDULES, FeeSchedule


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
    kind: Annotated[Literal["local", "mturk"], Word] = Field("local", description="Where HITs are posted.")
    endpoint: str | None = Field(None, description="`mturk`: the Requester API's address.")
    currency: str = Field("USD", pattern="^[A-Z]{3}$", description="The currency of every amount.")
    fees: Annotated[
        FeeSettings, BeforeValidator(lambda value: {"schedule": value} if isinstance(value, str) else value)
    ] = Field(FeeSettings(), description="What the marketplace charges.")
    concurrency: int = Field(64, ge=1, le=512, description="The most calls in flight at once.")
    patience: Seconds = Field(20, description="How long to keep trying a marketplace that does not answer.")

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
