"""Gold items: reading a known answer, and scoring a worker's against it. A score never rejects anyone."""

from typing import Any

from crowdops.campaign.labellers import Fields, labeller
from crowdops.campaign.session import Campaign
from crowdops.config.tasks import TaskSettings
from crowdops.errors import InputError
from crowdops.formats.answers import flatten, parse_answer
from crowdops.formats.ids import fold
from crowdops.formats.table import cell_text

ANSWER_COLUMN = "answer"


def known_answer(campaign: Campaign, task: TaskSettings, given: Any, data: Fields) -> Any:
    """A label, an object of the fields to compare, or one value that any field may hold."""
    answer = parse_answer({ANSWER_COLUMN: given})[ANSWER_COLUMN]
    if answer in (None, {}):
        raise ValueError(f"a gold item needs its known `{ANSWER_COLUMN}`")
    if not task.label_kind:
        return answer
    if not isinstance(answer, dict):
        raise ValueError(f"its `{ANSWER_COLUMN}` must be a {task.label_kind}, as a JSON object")
    try:
        return labeller(campaign, task.label_kind).as_label(answer, data)
    except InputError as error:
        raise ValueError(f"in its `{ANSWER_COLUMN}`, {error}") from error


def gold_score(campaign: Campaign, task: TaskSettings, known: Any, answer: Fields) -> float:
    """From 0 to 1. For plain fields, the share that match, whatever their case and spacing."""
    if task.label_kind:
        try:
            return labeller(campaign, task.label_kind).score(known, answer)
        except InputError:
            return 0.0
    given = {name: fold(cell_text(value)) for name, value in flatten(answer).items()}
    if not isinstance(known, dict):
        return float(fold(cell_text(known)) in given.values())
    expected = flatten(known)
    return sum(given.get(name) == fold(cell_text(value)) for name, value in expected.items()) / len(expected)
