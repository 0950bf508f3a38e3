"""What became of the items that are fused into labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from crowdops.money import decimal_text, mean_text
from crowdops.pose.poses import Poses
from crowdops.report.wording import cents_of, plain_number, ratio

STATUSES = ("agreed", "needs_more", "unresolved")
SOURCES = ("crowd", "automatic", "lead")
STEPS = ("step1_seconds", "step2_seconds")
ERRORS = ("translation_cm", "rotation_degrees")


@dataclass(frozen=True)
class Disputed:
    """A pose item whose answers disagree."""

    item: str
    category: str
    status: str
    confidence: float | None
    answers: Poses
    set_aside: list[bool]
    label: Poses | None


@dataclass(frozen=True)
class LabelWork:
    items: pd.DataFrame
    """A row an item, gold ones aside: batch, kind, status, source, confidence, answers, category."""
    errors: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Against truth, a row a pose: category, translation_cm, rotation_degrees, and both with `first_`."""
    steps: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row a timed pose answer: step1_seconds, and step2_seconds, which is NaN where it was skipped."""
    disputed: list[Disputed] = field(default_factory=list)


def label_figures(work: LabelWork, costs: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """For each kind of label that there is. `costs` has each batch's, as `cost` gives it."""
    figures = {}
    for kind, items in work.items.groupby("kind"):
        names, agreed = set(items["batch"]), items[items["status"] == "agreed"]
        spent = sum(cents_of(row["total"]) for row in costs if row["batch"] in names)
        figures[str(kind)] = _outcome(items) | {
            "sources": {source: int((agreed["source"] == source).sum()) for source in SOURCES},
            "median_confidence": plain_number(
                items.loc[items["source"] != "lead", "confidence"].dropna().median()
            ),
            "total": decimal_text(spent),
            "per_label": mean_text(spent / len(agreed)) if len(agreed) else None,
        }
    if "pose" in figures:
        poses, errors = work.items[work.items["kind"] == "pose"], work.errors
        figures["pose"] |= _errors(errors) | {
            "categories": [
                {"category": name} | _outcome(items) | _errors(errors[errors["category"] == name])
                for name, items in poses.groupby("category")
            ],
            "step2": _time_saved(work.steps),
        }
    return figures


def _outcome(items: pd.DataFrame) -> dict[str, Any]:
    """Yield is the share agreed among the items that are settled, one way or the other."""
    tally = {status: int((items["status"] == status).sum()) for status in STATUSES}
    return {
        "items": len(items),
        **tally,
        "yield": ratio(tally["agreed"], tally["agreed"] + tally["unresolved"]),
        "answers_per_label": ratio(int(items["answers"].sum()), tally["agreed"]),
    }


def _errors(errors: pd.DataFrame) -> dict[str, Any]:
    names = [f"{prefix}{name}" for prefix in ("", "first_") for name in ERRORS]
    return {"compared": len(errors)} | {name: plain_number(errors[name].mean(), 2) for name in names}


def _time_saved(steps: pd.DataFrame) -> dict[str, Any] | None:
    """Each skip is valued at the median time of step 2 where it was done, if it ever was."""
    skipped = int(steps["step2_seconds"].isna().sum())
    if not skipped:
        return None
    usual = plain_number(steps["step2_seconds"].dropna().median(), 1)
    saved = None if usual is None else skipped * usual
    return {
        "answers": len(steps),
        "skipped": skipped,
        "median_seconds": usual,
        "saved_seconds": saved,
        "saved_share": saved and saved / (saved + float(steps.sum().sum())),
    }
