"""What the report shows of pose labels: errors against truth, time in each step, and disagreements."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from crowdops.campaign.pose_labels import answers_of, category_of, truths_of
from crowdops.campaign.session import Campaign
from crowdops.config.categories import merge_categories
from crowdops.formats.poses import PoseTable, label_table
from crowdops.ledger import label_scans
from crowdops.ledger.database import Connection
from crowdops.ledger.labels import Case, cases_of
from crowdops.pipelines.consensus import run_consensus
from crowdops.pipelines.pose_evaluation import label_errors
from crowdops.report.labels import ERRORS, STEPS, Disputed, LabelWork

MOST_DRAWN = 12
URGENT_FIRST = ("unresolved", "needs_more", "agreed")
WITNESSES = 2000
"""Ordinary items fused along with the gold ones, so that the rule knows the workers."""


def with_poses(
    campaign: Campaign, connection: Connection, items: pd.DataFrame, batches: Collection[int]
) -> LabelWork:
    """Only the few items that are scored or drawn are read whole."""
    categories, with_set_aside = {}, []
    for item, fields, has_set_aside in label_scans.label_sketches(connection, batches):
        categories[item] = category_of(fields)
        if has_set_aside:
            with_set_aside.append(item)
    known = label_scans.items_with_truth(connection, batches)
    others = items[(items["kind"] == "pose") & ~items["item_id"].isin(known)].sort_values("item_id")
    witnesses = cases_of(connection, others["item_id"].tail(WITNESSES).tolist())
    doubtful = others[(others["status"] != "agreed") | others["item_id"].isin(with_set_aside)]
    return LabelWork(
        items.assign(category=items["item_id"].map(categories)),
        _errors(campaign, list(cases_of(connection, known)), witnesses),
        _steps(label_scans.answers_naming(connection, batches, STEPS[0])),
        list(islice(_disputed(cases_of(connection, _by_urgency(doubtful))), MOST_DRAWN)),
    )


def _category(case: Case) -> str:
    return category_of((case.label and case.label.label) or {}, case.item.data)


def _errors(campaign: Campaign, known: list[Case], witnesses: Iterable[Case]) -> pd.DataFrame:
    """Of the crowd's label, and of the first answer alone, on each item that has both a label and truth."""
    truth, categories = truths_of(known), merge_categories(campaign.config.categories)
    corrected = label_table(
        {**case.label.provenance["replaced"], "item": case.item.id}
        for case in known
        if case.label and case.label.provenance.get("replaced")
    )
    errors = label_errors(corrected, truth, categories)
    if gold := [case for case in known if case.item.gold and len(case.answers) > 1]:
        blind = _fused_blind(campaign, [*gold, *witnesses])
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


def _steps(answers: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    times = np.fromiter((_seconds(answer, step) for answer in answers for step in STEPS), float)
    return pd.DataFrame(times.reshape(-1, len(STEPS)), columns=list(STEPS)).dropna(subset=STEPS[0])


def _seconds(answer: Mapping[str, Any], step: str) -> float:
    try:
        seconds = float(answer.get(step, math.nan))
    except (TypeError, ValueError):
        return math.nan
    return seconds if 0 <= seconds < math.inf else math.nan


def _by_urgency(items: pd.DataFrame) -> list[int]:
    items = items[items["answers"] > 1]
    order = np.lexsort((items["confidence"].fillna(0), items["status"].map(URGENT_FIRST.index)))
    return list(items["item_id"].iloc[order])


def _disputed(cases: Iterable[Case]) -> Iterator[Disputed]:
    for case in cases:
        if not (label := case.label) or len(answers := answers_of([case], {})) < 2:
            continue
        set_aside = label.provenance.get("set_aside", ())
        final = label.label if label.status == "agreed" else None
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
