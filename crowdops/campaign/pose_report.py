"""What the report shows of pose labels: errors against truth, time in each step, and disagreements."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from crowdops.campaign.pose_labels import answers_of, category_of, truths_of
from crowdops.campaign.session import Campaign
from crowdops.config.categories import merge_categories
from crowdops.formats.poses import PoseTable, label_table
from crowdops.ledger.labels import Case, Label
from crowdops.pipelines.consensus import run_consensus
from crowdops.pipelines.pose_evaluation import label_errors
from crowdops.report.labels import ERRORS, STEPS, Disputed, LabelWork

MOST_DRAWN = 12
WITNESSES = 2000
"""Ordinary items fused along with the gold ones, so that the rule knows the workers."""


def with_poses(campaign: Campaign, items: pd.DataFrame, batches: Iterable[Sequence[Case]]) -> LabelWork:
    """One batch is in memory at a time, and only the few cases that are needed later are kept."""
    categories: dict[int, str] = {}
    steps, known = [], []
    witnesses: deque[Case] = deque(maxlen=WITNESSES)
    doubtful: list[Disputed] = []
    for cases in batches:
        categories |= {case.item.id: _category(case) for case in cases}
        steps.append(_steps(cases))
        known += [case for case in cases if case.truth]
        witnesses.extend(case for case in cases if not case.truth)
        doubtful += islice(_disputed(cases), MOST_DRAWN)
    return LabelWork(
        items.assign(category=items["item_id"].map(categories)),
        _errors(campaign, known, list(witnesses)),
        pd.concat(steps),
        sorted(doubtful, key=_urgency)[:MOST_DRAWN],
    )


def _category(case: Case) -> str:
    return category_of((case.label and case.label.label) or {}, case.item.data)


def _errors(campaign: Campaign, known: list[Case], witnesses: list[Case]) -> pd.DataFrame:
    """Of the crowd's label, and of the first answer alone, on each item that has both a label and truth."""
    truth, categories = truths_of(known), merge_categories(campaign.config.categories)
    corrected = label_table(
        {**case.label.provenance["replaced"], "item": case.item.id}
        for case in known
        if case.label and case.label.provenance.get("replaced")
    )
    errors = label_errors(corrected, truth, categories)
    if gold := [case for case in known if case.item.gold and len(case.answers) > 1]:
        blind = _fused_blind(campaign, gold + witnesses)
        is_gold = np.array([bool(case.item.gold) for case in known])
        errors[:, is_gold] = label_errors(blind, truth, categories)[:, is_gold]
    firsts = label_errors(answers_of(known, {}), truth, categories)
    columns = dict(zip([*ERRORS, *(f"first_{name}" for name in ERRORS)], [*errors, *firsts], strict=True))
    return pd.DataFrame({"category": [_category(case) for case in known], **columns}).dropna()


def _fused_blind(campaign: Campaign, cases: Sequence[Case]) -> PoseTable:
    """A gold item's stored label was made with its truth in hand, so it is made again without.

    Nobody buys it further answers, so it counts whether or not those that it has would settle it.
    """
    settings = campaign.config.consensus
    consensus = run_consensus(
        answers_of(cases, {}),
        rule=settings.rule,
        max_answers=settings.max_answers,
        categories=merge_categories(campaign.config.categories),
    )
    return label_table({**result.pose, "item": result.item} for result in consensus.items)


def _steps(cases: Sequence[Case]) -> pd.DataFrame:
    answers = (row.saved or row.submitted for case in cases for row in case.answers)
    times = [[_seconds(answer, step) for step in STEPS] for answer in answers]
    return pd.DataFrame(times, columns=list(STEPS), dtype=float).dropna(subset=STEPS[0])


def _seconds(answer: Mapping[str, Any], step: str) -> float:
    try:
        seconds = float(answer.get(step, math.nan))
    except (TypeError, ValueError):
        return math.nan
    return seconds if 0 <= seconds < math.inf else math.nan


def _urgency(label: Label | Disputed) -> tuple[int, float]:
    return ("unresolved", "needs_more", "agreed").index(label.status), label.confidence or 0


def _disputed(cases: Sequence[Case]) -> Iterator[Disputed]:
    """Items that are not agreed, or that had an answer set aside, the most urgent first."""
    labelled = [(case, case.label) for case in cases if case.label and not case.truth]
    for case, label in sorted(labelled, key=lambda pair: _urgency(pair[1])):
        set_aside = label.provenance.get("set_aside", ())
        final = label.label if label.status == "agreed" else None
        if (final and not set_aside) or len(case.answers) < 2 or len(answers := answers_of([case], {})) < 2:
            continue
        unused = {row.worker for row in case.answers if final and row.assignment in set_aside}
        yield Disputed(
            case.item.name,
            _category(case),
            label.status,
            label.confidence,
            answers.poses,
            [worker in unused for worker in answers.worker],
            label_table([{**final, "item": case.item.id}]).poses if final else None,
        )
