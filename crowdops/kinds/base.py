"""What a task kind provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crowdops.ledger.records import Task

Data = dict[str, Any]
"""An item's columns. `item` is its id."""


class Kind(ABC):
    """Each method raises ValueError with the cause; the caller adds the file and line."""

    needs_site = False
    """Whether only this campaign's own site can show it."""
    on_own_site = False
    """Whether that is where it is being posted, so that its pages can show local files."""

    def __init__(self, task: Task) -> None:
        """Checks the task itself."""
        self.task = task

    def check_files(self, folder: Path) -> None:  # noqa: B027
        """Checks the files that the task's settings name. Raises InputError."""

    @abstractmethod
    def columns(self) -> list[str]:
        """The columns that it reads from each item."""

    def check_item(self, data: Data, items_folder: Path, campaign_folder: Path) -> Data:
        """The item as the ledger should keep it."""
        if missing := [name for name in self.columns() if name not in data]:
            raise ValueError(f"the task uses `{missing[0]}`, which this item does not have")
        return data

    @abstractmethod
    def render(self, bundle: Sequence[Data]) -> str:
        """The HTML page of one HIT."""
