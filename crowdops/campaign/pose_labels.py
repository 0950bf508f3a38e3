"""Poses from the ledger's answers."""

import math
from collections.abc import Sequence
from typing import Any

from crowdops.campaign.labellers import Fields, Fused, Labeller
from crowdops.campaign.session import Campaign
from crowdops.config.categories import merge_categories
from crowdops.errors import BadFileError, InputError
from crowdops.formats.answers import CANNOT
from crowdops.formats.ids import fold, id_text
from crowdops.formats.poses import POSE_KEYS, PoseTable, answer_table, key_name, label_table, parse_pose
from crowdops.ledger.answers import answer_of
from crowdops.ledger.labels import Case
from crowdops.ledger.rows import Row
from crowdops.pipelines.consensus import run_consensus
from crowdops.pose.categories import RuleName, category_name, find_category
from crowdops.pose.iou_engines import EngineName
from crowdops.pose.symmetry import pose_errors

UNNAMED = "object"


class PoseLabeller(Labeller):
    kind = "pose"

    def __init__(self, campaign: Campaign, rule: RuleName | None = None, iou: EngineName = "exact") -> None:
        super().__init__(campaign)
        self.rule: RuleName = rule or campaign.config.consensus.rule
        self.iou: EngineName = iou
        self.categories = merge_categories(campaign.config.categories)

    def as_label(self, answer: Fields, data: Fields) -> dict[str, Any]:
        pose = parse_pose(answer)
        return {"category": category_of(data, answer)} | {key: pose[key] for key in POSE_KEYS}

    def score(self, truth: Fields, answer: Fields) -> float:
        """It falls to 0 at a diagonal's distance, or at a half turn that symmetry does not excuse."""
        both = label_table([{**truth, "item": "truth"}, {**parse_pose(answer), "item": "answer"}]).poses
        distance, angle = pose_errors(both[1:], both[:1], [find_category(truth["category"], self.categories)])
        return round(float(max(0, 1 - distance[0] / math.hypot(*truth["size"])) * (1 - angle[0] / 180)), 4)

    def fuse(self, cases: Sequence[Case]) -> Fused:
        fused = Fused()
        consensus = run_consensus(
            answers_of(cases, fused.unreadable),
            rule=self.rule,
            gold=truths_of(cases),
            max_answers=self.campaign.config.consensus.max_answers,
            categories=self.categories,
            iou=self.iou,
        )
        fused.reliability = {result.worker: result.reliability for result in consensus.workers}
        results = {int(result.item): result for result in consensus.items}
        for case in (case for case in cases if case.answers):
            result = results.get(case.item.id)
            if result is None:
                fused.labels.append(self.crowd_label(case, None, None, False, [], rule=self.rule))
            elif result.status == "agreed" or not self._is_settled(case):
                by_worker = {fold(row.worker): row for row in case.answers}
                fused.labels.append(
                    self.crowd_label(
                        case,
                        {"category": result.category, **result.pose},
                        result.confidence,
                        result.status == "agreed",
                        [by_worker[fold(worker)] for worker in result.used],
                        rule=result.source,
                        flipped=[by_worker[fold(worker)].assignment for worker in result.flipped],
                    )
                )
        return fused

    def _is_settled(self, case: Case) -> bool:
        """What is learnt of workers later may improve an agreed label, but only a new answer reopens it."""
        known = case.label
        return (
            bool(known and known.status == "agreed" and known.provenance.get("rule") == self.rule)
            and not case.is_stale
        )


def category_of(*sources: Fields) -> str:
    named = (
        id_text(value) for fields in sources for key, value in fields.items() if key_name(key) == "category"
    )
    return category_name(next(filter(None, named), UNNAMED))


def answers_of(cases: Sequence[Case], unreadable: dict[str, str]) -> PoseTable:
    """The sound answers, each under its item's number. The others are added to `unreadable`."""
    rows: list[tuple[Row, dict[str, Any]]] = []
    for case in cases:
        given = [(row, answer_of(row)) for row in case.answers]
        category = category_of(case.item.data, *(answer for _, answer in given))
        for row, answer in given:
            if CANNOT not in answer:
                pose = {
                    name: v for key, v in answer.items() if (name := key_name(key)) in (*POSE_KEYS, "iou_2d")
                }
                rows.append((row, pose | {"item": case.item.id, "worker": row.worker, "category": category}))
    try:
        return answer_table(fields for _, fields in rows)
    except BadFileError as error:
        faults = {problem.line: problem.cause for problem in error.problems}
    unreadable |= {row.assignment: faults[line] for line, (row, _) in enumerate(rows, 1) if line in faults}
    return answer_table(fields for line, (_, fields) in enumerate(rows, 1) if line not in faults)


def truths_of(cases: Sequence[Case]) -> PoseTable:
    return label_table({**case.truth, "item": case.item.id} for case in cases if case.truth)


def require_poses(cases: Sequence[Case], fused: Fused, batch: str) -> None:
    """Refuse a batch whose answers are of some other kind."""
    if fused.unreadable and len(fused.unreadable) == sum(len(case.answers) for case in cases):
        assignment, cause = next(iter(fused.unreadable.items()))
        raise InputError(f"No answer in the batch {batch!r} is a pose. In assignment {assignment}, {cause}.")
