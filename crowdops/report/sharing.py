"""A report that can leave the lab. A marketplace's worker id can lead to the person behind it."""

from typing import Any

HELD_BY = {
    "rule": "Held by a review rule.",
    "person": "Held by a person.",
    "dispute": "Disputed by the worker.",
    "marketplace": "Held over the marketplace's reply.",
}


def anonymised(figures: dict[str, Any]) -> dict[str, Any]:
    """Workers are numbered, the busiest first, and free text that could name one is dropped."""
    numbers = {row["worker"]: f"worker-{place}" for place, row in enumerate(figures["workers"], 1)}

    def renamed(row: dict[str, Any], **blanks: str | None) -> dict[str, Any]:
        return row | {"worker": numbers.setdefault(row["worker"], f"worker-{len(numbers) + 1}"), **blanks}

    return figures | {
        "anonymous": True,
        "workers": [renamed(row, name=None, block_reason=None) for row in figures["workers"]],
        "suggestions": [renamed(row, name=None) for row in figures["suggestions"]],
        "held": [renamed(row, assignment=None, reason=HELD_BY[row["held_by"]]) for row in figures["held"]],
    }
