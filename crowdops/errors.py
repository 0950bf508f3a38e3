"""Errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

PROBLEMS_SHOWN = 30
REPEATS_SHOWN = 10


class CrowdopsError(Exception):
    """The operation failed, though the input was sound."""

    exit_code = 1


@dataclass(frozen=True)
class Problem:
    """One fault in a file, with its place."""

    source: Path | str
    line: int | None
    cause: str

    def __str__(self) -> str:
        place = f"{self.source}, line {self.line}" if self.line else self.source
        return f"{place}: {self.cause}"


class InputError(CrowdopsError):
    """The input or the usage is at fault."""

    exit_code = 2


class BadFileError(InputError):
    """Every fault found in a file, reported at once."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        alike: dict[tuple[str, str], list[Problem]] = {}
        for problem in self.problems:
            alike.setdefault((str(problem.source), problem.cause), []).append(problem)
        lines = [f"{first}{_also(others)}" for first, *others in list(alike.values())[:PROBLEMS_SHOWN]]
        if len(alike) > PROBLEMS_SHOWN:
            lines.append(f"... and {len(alike) - PROBLEMS_SHOWN} more")
        return "\n".join(lines)


def _also(problems: list[Problem]) -> str:
    places = [f"line {problem.line}" for problem in problems if problem.line]
    rest = f" and {len(places) - REPEATS_SHOWN} more" if len(places) > REPEATS_SHOWN else ""
    return f" (also {', '.join(places[:REPEATS_SHOWN])}{rest})" if places else ""


def raise_if_any(problems: Iterable[Problem]) -> None:
    if found := tuple(problems):
        raise BadFileError(*found)
