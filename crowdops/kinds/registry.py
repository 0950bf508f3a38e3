"""Task kinds by name."""

from importlib import import_module

from crowdops.kinds.base import Kind
from crowdops.ledger.records import Task


def kind_of(task: Task) -> Kind:
    """The kind `link` is the class `LinkKind` in `kinds/link.py`, and so on."""
    name = task.settings.kind
    kind: type[Kind] = getattr(import_module(f"crowdops.kinds.{name}"), f"{name.title()}Kind")
    return kind(task)
