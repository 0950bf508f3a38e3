"""Kinds that are drawn by a tool on our own site.

The kind NAME is `kinds/NAME.py`, its panel `templates/site/tools/NAME.html` and its ES module
`templates/site/static/tools/NAME.js`.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from crowdops.errors import InputError
from crowdops.formats.answers import CANNOT
from crowdops.formats.pages import render_page
from crowdops.formats.storage import locate
from crowdops.formats.table import cell_text
from crowdops.kinds.base import Data, Kind
from crowdops.kinds.media import Media, browser_photo
from crowdops.kinds.paths import kept_path
from crowdops.ledger.records import Task

MAX_REASON = 500

Answer = Mapping[str, Any]
"""What the tool sends for one item."""


class AnswerError(InputError):
    """An answer is not taken. The worker reads why; `step` names the part of the tool that needs work."""

    def __init__(self, message: str, step: str = "") -> None:
        super().__init__(message)
        self.step = step


@dataclass(frozen=True)
class Shown:
    """All that the browser gets of an item. Its id and its paths are left out: they could tell gold."""

    view: dict[str, Any]
    files: dict[str, Media]


class ToolKind(Kind):
    """`folder` is always the campaign's, and `data` an item as `check_item` returned it."""

    needs_site = True
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    path_columns: tuple[str, ...] = ()
    json_columns: tuple[str, ...] = ()

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        if task.settings.annotations:
            raise ValueError(f"a {task.settings.kind} task saves in the ledger, so remove `annotations`")

    @abstractmethod
    def checked(self, data: Data, folder: Path) -> Data:
        """The rest of `check_item`, once paths are settled and JSON cells are read."""

    @abstractmethod
    def load(self, data: Data, folder: Path) -> Shown:
        """Raises InputError if the item's files cannot be used."""

    @abstractmethod
    def parse(self, data: Data, answer: Answer, folder: Path, checks: bool) -> dict[str, Any]:
        """An answer's fields. Without `checks`, as for a lead, it need only be well formed."""

    def as_answer(self, label: Mapping[str, Any]) -> Answer:
        """A label in the form that the tool draws, for a lead to see and correct."""
        return label

    def columns(self) -> list[str]:
        return [*self.required, *self.optional]

    def check_files(self, folder: Path) -> None:
        for number in range(len(self.task.settings.examples)):
            self.example(number, folder)

    def example(self, number: int, folder: Path) -> Media:
        return browser_photo(locate(self.task.settings.examples[number].image, folder)).media

    def check_item(self, data: Data, items_folder: Path, campaign_folder: Path) -> Data:
        own = self.columns()
        data = {name: value for name, value in data.items() if name not in own or value not in (None, "")}
        if missing := [name for name in self.required if name not in data]:
            raise ValueError(f"a {self.task.settings.kind} item needs `{missing[0]}`")
        try:
            for name in data.keys() & self.path_columns:
                data[name] = kept_path(data[name], name, items_folder, campaign_folder)
            for name in data.keys() & self.json_columns:
                data[name] = _json_cell(name, data[name])
            return self.checked(data, campaign_folder)
        except InputError as error:
            raise ValueError(str(error)) from error

    def render(self, bundle: Sequence[Data]) -> str:
        return render_page("tasks/tool.html", task=self.task.settings, count=len(bundle))

    def check_answer(self, data: Data, answer: Answer, folder: Path, checks: bool = True) -> dict[str, str]:
        """The fields of the annotation, as text. Raises AnswerError."""
        if CANNOT in answer:
            reason = " ".join(answer[CANNOT].split()) if isinstance(answer[CANNOT], str) else ""
            if not any(map(str.isalnum, reason)) or len(reason) > MAX_REASON:
                raise AnswerError(f"Say why it can't be done, in at most {MAX_REASON} characters.")
            return {CANNOT: reason}
        return {name: cell_text(value) for name, value in self.parse(data, answer, folder, checks).items()}


def _json_cell(name: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return orjson.loads(value.lower() if value.isalpha() else value)  # a spreadsheet writes TRUE
    except orjson.JSONDecodeError:
        raise ValueError(f"`{name}` must be JSON, not {value[:80]!r}") from None
