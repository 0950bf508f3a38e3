"""Reading `crowdops.toml`."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import Field, ValidationError, model_validator

from crowdops.config.base import Settings
from crowdops.config.categories import CategorySettings, ConsensusSettings
from crowdops.config.marketplace import MarketplaceSettings, is_safe_address
from crowdops.config.site import SiteSettings
from crowdops.config.tasks import TaskSettings
from crowdops.config.values import Cents
from crowdops.config.workers import AllowlistSettings, QualSettings, ReviewSettings
from crowdops.errors import BadFileError, InputError, Problem
from crowdops.formats.files import CONFIG_NAME as CONFIG_NAME
from crowdops.formats.files import read_text


class Config(Settings):
    title: str | None = Field(None, description="The report's heading; by default, the folder's name.")
    ledger: str = Field("sqlite:///ledger.db", description="The ledger's SQLAlchemy URL.")
    budget: Cents = Field(0, description="The most that may be spent and committed, fees included.")
    hourly_wage: Cents | None = Field(
        None, description="`post` warns of pay below this at the measured pace."
    )
    storage: str = Field("files", description="Where `prepare` puts files: a folder or `s3://BUCKET/PREFIX`.")
    marketplace: MarketplaceSettings = Field(MarketplaceSettings(), description="Where the work goes.")
    tasks: dict[str, TaskSettings] = Field({}, description="The kinds of job, with their pay.")
    site: SiteSettings = Field(SiteSettings(), description="The workers' site.")
    review: ReviewSettings = Field(ReviewSettings(), description="How work is judged.")
    allowlist: AllowlistSettings = Field(AllowlistSettings(), description="Who is on the allowlist.")
    quals: dict[str, QualSettings] = Field({}, description="Qualifications and their tests.")
    categories: dict[str, CategorySettings] = Field(
        {}, description="Pose categories, over the built-in ones."
    )
    consensus: ConsensusSettings = Field(ConsensusSettings(), description="How answers become labels.")

    @model_validator(mode="after")
    def _participants_can_reach_the_site(self) -> Self:
        if self.marketplace.kind == "prolific" and not is_safe_address(self.site.url):
            raise ValueError("`site.url` must be the https:// address at which participants reach `serve`")
        return self

    def task(self, name: str) -> TaskSettings:
        if name not in self.tasks:
            known = ", ".join(self.tasks) or "none"
            raise InputError(f"{CONFIG_NAME} has no [tasks.{name}]. Its tasks are: {known}.")
        return self.tasks[name]

    def most_answers(self, task: TaskSettings) -> int:
        """The most usable answers that one item of this task may come to need."""
        return max(task.assignments, self.consensus.max_answers) if task.label_kind else task.assignments


def load_config(folder: Path) -> Config:
    config = find_config(folder)
    if config is None:
        raise InputError(
            f"{folder.resolve()} has no {CONFIG_NAME}. Start a campaign with `crowdops init DIR`, "
            "or name one with `crowdops -C DIR ...`."
        )
    return config


def find_config(folder: Path) -> Config | None:
    """The folder's config, for commands that can do without one."""
    path = folder / CONFIG_NAME
    if not path.exists():
        return None
    try:
        return Config.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise BadFileError(Problem(path, None, f"is not valid TOML: {error}")) from error
    except ValidationError as error:
        raise BadFileError(*(Problem(path, None, _explain(fault)) for fault in error.errors())) from error


def nested_settings(annotation: Any) -> Iterator[type[Settings]]:
    """The settings tables that a field's type holds, directly or in a dict or list."""
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
    for argument in get_args(annotation):
        yield from nested_settings(argument)


def _explain(fault: Mapping[str, Any]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"`{key}` is missing"
    if fault["type"] != "extra_forbidden":
        return f"`{key}`: " * bool(key) + str(fault["msg"]).removeprefix("Value error, ")
    table: type[Settings] = Config
    for part in fault["loc"][:-1]:
        if field := table.model_fields.get(part):
            table = next(nested_settings(field.annotation), table)
    name = str(fault["loc"][-1])
    if close := difflib.get_close_matches(name.lower(), table.model_fields, n=1, cutoff=0.7):
        return f"`{key}` is not a setting; did you mean `{close[0]}`?"
    if name in Config.model_fields:
        return f"`{key}` is not a setting; `{name}` belongs at the top of the file, above every [table]"
    return f"`{key}` is not a setting; the choices are {', '.join(table.model_fields)}"
