"""Gold items: reading a known answer, and scoring a worker's against it. A score never rejects anyone."""

from collections.abc import Mapping
from typing import Any

from crowdops.config.tasks import TaskSettings
from crowdops.formats.answers import flatten, parse_answer
from crowdops.formats.ids import fold
from crowdops.formats.table import cell_text

ANSWER_COLUMN = "answer"


def known_answer(task: TaskSettings, given: Any) -> Any:
    """An object of the fields to compare, or one value that any of the answer's fields may hold."""
    answer = parse_answer({ANSWER_COLUMN: given})[ANSWER_COLUMN]
    if answer in (None, {}):
        raise ValueError(f"a gold item needs its known `{ANSWER_COLUMN}`")
    return answer


def gold_score(task: TaskSettings, known: Any, answer: Mapping[str, Any]) -> float:
    """From 0 to 1: the share of the known fields that match, whatever their case and spacing."""
    given = {name: fold(cell_text(value)) for name, value in flatten(answer).items()}
    if not isinstance(known, dict):
        return float(fold(cell_text(known)) in given.values())
    expected = flatten(known)
    return sum(given.get(name) == fold(cell_text(value)) for name, value in expected.items()) / len(expected)
