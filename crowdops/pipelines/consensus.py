"""Pose answers in, labels out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from crowdops.formats.ids import fold
from crowdops.formats.jsonl import write_jsonl
from crowdops.formats.poses import PoseTable
from crowdops.pose.answers import Answers, Verdicts
from crowdops.pose.categories import BUILT_IN, DEFAULT_MAX_ANSWERS, Category, RuleName, find_category
from crowdops.pose.fusion_rule import fuse
from crowdops.pose.iou_engines import EngineName, iou_engine
from crowdops.pose.poses import Ints, Poses
from crowdops.pose.thesis_rule import pick_by_agreement

Status = Literal["agreed", "needs_more", "unresolved"]


@dataclass(frozen=True)
class ItemResult:
    """`used`, `flipped` and `set_aside` name answers by their workers."""

    item: str
    category: str
    status: Status
    pose: dict[str, Any]
    """`center`, `size` and `rotation`. It is a label only if agreed, and otherwise the best guess so far."""
    source: RuleName | Literal["gold"]
    confidence: float
    used: list[str]
    flipped: list[str]
    """Those of `used` that were half a turn off, and were turned back."""
    set_aside: list[str]

    @property
    def answers(self) -> int:
        return len(self.used) + len(self.set_aside)

    def row(self) -> dict[str, Any]:
        """As it stands in a result file."""
        return {
            "item": self.item,
            "category": self.category,
            "status": self.status,
            **(self.pose if self.status == "agreed" else {}),
            "source": self.source,
            "confidence": self.confidence,
            "answers": self.answers,
            "used": self.used,
            "flipped": self.flipped,
            "set_aside": self.set_aside,
        }


@dataclass(frozen=True)
class WorkerResult:
    worker: str
    answers: int
    reliability: float
    """From 0 to 1: the chance that their next answer is a good one (fusion), or agrees (thesis)."""
    noise: float | None
    """Fusion only: the size of this worker's errors, where a typical worker's is 1."""


@dataclass(frozen=True)
class Consensus:
    items: list[ItemResult]
    """In the order of their first answers, as are `workers`."""
    workers: list[WorkerResult]
    repeats: int
    """Answers passed over because their worker had already answered the item."""

    def summary(self) -> dict[str, Any]:
        statuses = Counter(result.status for result in self.items)
        answers = sum(result.answers for result in self.items)
        return {
            "items": len(self.items),
            "answers": answers,
            "repeats": self.repeats,
            **{status: statuses[status] for status in ("agreed", "needs_more", "unresolved")},
            "answers_per_label": round(answers / statuses["agreed"], 2) if statuses["agreed"] else None,
        }

    def write(self, path: Path) -> None:
        write_jsonl(path, (result.row() for result in self.items))


def run_consensus(
    answers: PoseTable,
    *,
    rule: RuleName = "fusion",
    gold: PoseTable | None = None,
    max_answers: int = DEFAULT_MAX_ANSWERS,
    categories: Mapping[str, Category] = BUILT_IN,
    iou: EngineName = "exact",
) -> Consensus:
    """Settle each item, or ask for one more answer. Answers go oldest first, and a worker's first counts.

    Give it all the answers there are, settled items included: they are what workers are judged by.
    An item in `gold` is labelled with its gold pose.
    """
    pair_iou = iou_engine(iou)
    if not answers:
        return Consensus([], [], 0)
    items, item_ids = _number(answers.item)
    workers, worker_ids = _number(answers.worker)
    firsts = np.sort(np.unique(items * len(worker_ids) + workers, return_index=True)[1])
    names = [answers.category[row] for row in np.unique(items, return_index=True)[1].tolist()]
    gold_items, gold_poses = _match_gold(gold, item_ids, answers.poses)

    # Only fusion learns from gold, which it takes as one more worker's answers.
    extra = gold_items if rule == "fusion" else gold_items[:0]
    order = np.argsort(np.concatenate([extra, items[firsts]]), kind="stable")

    def column(of_gold: Any, of_answers: Any) -> Any:
        return np.concatenate([np.broadcast_to(of_gold, extra.shape), of_answers[firsts]])[order]

    kinds, kind_names = _number(names)
    grouped = Answers(
        item=column(extra, items),
        worker=column(len(worker_ids), workers),
        poses=Poses.join([gold_poses[: len(extra)], answers.poses[firsts]])[order],
        iou_2d=column(np.nan, answers.iou_2d),
        is_gold=order < len(extra),
        kind=kinds,
        categories=[find_category(name, categories) for name in kind_names],
    )
    verdicts = fuse(grouped, max_answers) if rule == "fusion" else pick_by_agreement(grouped, pair_iou)

    known = dict(zip(gold_items.tolist(), gold_poses.dicts(), strict=True))
    columns = verdicts.agreed.tolist(), verdicts.poses.dicts(), verdicts.confidence.round(4).tolist()
    results = []
    for number, (agreed, pose, confidence, (used, flipped, aside)) in enumerate(
        zip(*columns, _roles(grouped, verdicts, worker_ids), strict=True)
    ):
        status: Status = "needs_more" if len(used) + len(aside) < max_answers else "unresolved"
        source: RuleName | Literal["gold"] = rule
        if number in known:
            agreed, pose, source, confidence = True, known[number], "gold", 1.0
        status = "agreed" if agreed else status
        results.append(
            ItemResult(
                item_ids[number], names[number], status, pose, source, confidence, used, flipped, aside
            )
        )
    return Consensus(results, _workers(grouped, verdicts, worker_ids), len(answers) - len(firsts))


def _number(ids: list[str]) -> tuple[Ints, list[str]]:
    """Each id's number, in order of first sight, and each number's id as first spelt."""
    found: dict[str, tuple[int, str]] = {}
    numbers = {text: found.setdefault(fold(text), (len(found), text))[0] for text in dict.fromkeys(ids)}
    return np.array([numbers[text] for text in ids], np.intp), [text for _, text in found.values()]


def _match_gold(gold: PoseTable | None, item_ids: list[str], poses: Poses) -> tuple[Ints, Poses]:
    if not gold:
        return np.empty(0, np.intp), poses[:0]
    items, rows = gold.find(item_ids)
    return items, gold.poses[rows]


def _roles(
    answers: Answers, verdicts: Verdicts, ids: list[str]
) -> list[tuple[list[str], list[str], list[str]]]:
    roles: list[tuple[list[str], list[str], list[str]]] = [([], [], []) for _ in answers.counts]
    for place, chosen in enumerate((verdicts.used, verdicts.flipped, ~verdicts.used)):
        rows = chosen & ~answers.is_gold
        for item, worker in zip(answers.item[rows].tolist(), answers.worker[rows].tolist(), strict=True):
            roles[item][place].append(ids[worker])
    return roles


def _workers(answers: Answers, verdicts: Verdicts, ids: list[str]) -> list[WorkerResult]:
    counts, reliability = np.bincount(answers.worker).tolist(), verdicts.reliability.round(3).tolist()
    noise = [None] * len(ids) if verdicts.noise is None else verdicts.noise.round(3).tolist()
    return [WorkerResult(name, counts[i], reliability[i], noise[i]) for i, name in enumerate(ids)]
