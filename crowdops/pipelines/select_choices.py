"""People's answers to the questions that `select` left, as rows for `prepare`."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from crowdops.errors import Problem, raise_if_any
from crowdops.formats.ids import id_text
from crowdops.formats.jsonl import read_jsonl
from crowdops.formats.manifests import with_absolute_paths
from crowdops.formats.table import Record
from crowdops.pipelines.select import QUESTIONS, manifest_row

FindAnswers = Callable[[Collection[str]], Mapping[str, Sequence[Record]]]
"""Given items' ids, the reviewed answers to each that has any."""
QUESTION_KEYS = {"item", "source", "image", "candidates", "automatic", "frame"}


@dataclass
class Choices:
    chosen: int = 0
    rejected: int = 0
    waiting: int = 0
    """With no reviewed answer, or a tied vote."""
    sampled: int = 0
    """Answered frames that `select` had decided too."""
    confirmed: int = 0
    """Those of the sample where people chose the same mask."""


def chosen_rows(folder: Path, find_answers: FindAnswers) -> tuple[list[Record], Choices]:
    problems: list[Problem] = []
    questions = list(read_jsonl(folder / QUESTIONS, problems))
    problems += [
        Problem(folder / QUESTIONS, line, "is not as `select` wrote it")
        for line, question in questions
        if not question.keys() >= QUESTION_KEYS
    ]
    raise_if_any(problems)
    answers = find_answers([question["item"] for _, question in questions])
    rows, tally = [], Choices()
    for _, question in questions:
        numbered = {str(number): each for number, each in enumerate(question["candidates"], 1)}
        given = answers.get(question["item"], ())
        choice = _winner([choice if (choice := id_text(a.get("choice"))) in numbered else "" for a in given])
        labels = [id_text(each.get("category")) for each in given if id_text(each.get("choice")) == choice]
        if choice is None:
            tally.waiting += 1
            continue
        tally.sampled += bool(question["automatic"])
        if not choice:
            tally.rejected += 1
            continue
        tally.chosen += 1
        # A person picks one mask. Where that confirms `select`, what the other hand holds stands too.
        is_confirmed = int(choice) - 1 in question["automatic"]
        tally.confirmed += is_confirmed
        numbered[choice] = numbered[choice] | {"category": _winner(labels) or numbered[choice]["category"]}
        for number in [str(index + 1) for index in question["automatic"]] if is_confirmed else [choice]:
            row = manifest_row(question["source"], question["image"], question["frame"], numbered[number])
            rows.append(with_absolute_paths(row, folder.resolve()))
    return rows, tally


def _winner(votes: Sequence[str]) -> str | None:
    ranked = Counter(votes).most_common(2)
    return ranked[0][0] if len(ranked) == 1 or (ranked and ranked[0][1] > ranked[1][1]) else None
