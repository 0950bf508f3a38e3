"""The `[review]`, `[allowlist]` and `[quals.NAME]` tables."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from crowdops.clock import DAY, HOUR, MINUTE
from crowdops.config.base import Settings
from crowdops.config.values import Seconds


class ReviewSettings(Settings):
    grace: Seconds = Field(HOUR, description="How long after submission an annotation may still arrive.")
    item_field: str = Field("item", description="The field of a saved annotation that names its item.")
    worker_field: str = Field("worker", description="The field of a saved annotation that names its worker.")
    alarm_before: Seconds = Field(
        DAY, description="`tick` calls for a person when held work is this close to auto-approval."
    )


class AllowlistSettings(Settings):
    decided_over: int = Field(500, ge=0, description="A member has more assignments decided than this.")
    approved_over: float = Field(
        80, ge=0, lt=100, description="A member's approval percentage is above this."
    )
    size: int = Field(70, ge=1, description="The most members; the best approval rates are kept.")


class QuestionSettings(Settings):
    text: str = Field(min_length=1, description="The question.")
    choices: list[str] = Field(min_length=2, description="The options shown.")
    answer: Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = Field(
        min_length=1, description="The right choice, or a list of all the right ones."
    )

    @model_validator(mode="after")
    def _answer_is_a_choice(self) -> Self:
        if unknown := set(self.answer) - set(self.choices):
            raise ValueError(f"the answer {unknown.pop()!r} is not one of the choices")
        return self


class QualSettings(Settings):
    description: str = Field(min_length=1, description="What workers read about the qualification.")
    questions: list[QuestionSettings] = Field([], description="The test. It is scored from 0 to 100.")
    duration: Seconds = Field(30 * MINUTE, ge=30, description="Time allowed for the test.")
    retry_after: Seconds | None = Field(None, description="Wait before another try; by default there is one.")
