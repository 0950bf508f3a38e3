"""What every table of settings has in common."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """An unknown key is an error, and each field's description is its entry in the config reference."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)
