"""`consensus` and `evaluate` on a batch."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from crowdops.campaign.collect import refresh
from crowdops.campaign.exporting import label_record
from crowdops.campaign.fusing import ask_for_more, cases_around, record
from crowdops.campaign.orders import hit_cost
from crowdops.campaign.pose_labels import PoseLabeller, answers_of, require_poses, truths_of
from crowdops.campaign.restock import carry_out, plan_restock
from crowdops.campaign.sending import Delivery
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.errors import InputError
from crowdops.formats.jsonl import write_jsonl
from crowdops.formats.poses import read_labels
from crowdops.ledger.batches import find_batch, posted_tasks
from crowdops.ledger.labels import Case
from crowdops.pipelines.pose_evaluation import Score, compare_rules
from crowdops.pose.categories import RuleName
from crowdops.pose.iou_engines import EngineName


@dataclass
class BatchConsensus:
    cases: list[Case]
    """The batch's, with their new labels."""
    unreadable: dict[str, str]
    to_ask: int = 0
    cost: int = 0
    """At most, of one more answer for each of the `to_ask` items."""
    unaffordable: int = 0
    delivery: Delivery = field(default_factory=Delivery)

    def summary(self) -> dict[str, object]:
        statuses = Counter(case.label.status for case in self.cases if case.label)
        answers = sum(len(case.answers) for case in self.cases)
        return {
            "items": len(self.cases),
            "answers": answers,
            **{status: statuses[status] for status in ("agreed", "needs_more", "unresolved")},
            "answers_per_label": round(answers / statuses["agreed"], 2) if statuses["agreed"] else None,
        }

    def write(self, path: Path) -> None:
        write_jsonl(path, (label_record(c.item.name, c.item.data, c.label) for c in self.cases if c.label))


def consensus(
    campaign: Campaign,
    batch: str,
    rule: RuleName | None = None,
    iou: EngineName = "exact",
    confirm: Confirm = go_ahead,
) -> BatchConsensus:
    """Fuse a batch's reviewed poses, record the labels, and buy one more answer where that is needed."""
    with campaign.locked():
        refresh(campaign)
        key, around = cases_around(campaign, batch)
        fused = PoseLabeller(campaign, rule, iou).fuse(around)
        require_poses(around, fused, batch)
        made = {label.item_id: label for label in fused.labels}
        cases = [
            case
            if case.label and case.label.source == "lead"
            else replace(case, label=made.get(case.item.id, case.label))
            for case in around
            if case.item.batch_id == key
        ]
        fused.labels = [made[case.item.id] for case in cases if case.item.id in made]
        result = BatchConsensus(cases, fused.unreadable)
        short = _short_of_answers(campaign, batch, result)
        if confirm(result):
            record(campaign, cases, fused)
            if short:
                ask_for_more(campaign, key)
                plan = plan_restock(campaign, key, lambda item: item.id in short)
                result.unaffordable, result.delivery = plan.unaffordable, carry_out(campaign, plan)
        return result


def _short_of_answers(campaign: Campaign, batch: str, result: BatchConsensus) -> set[int]:
    """The items to buy for. Their number and cost go into `result`."""
    short = [
        case.item
        for case in result.cases
        if case.label
        and case.label.status == "needs_more"
        and case.item.state in ("open", "answered")
        and case.item.wanted <= len(case.answers)
    ]
    with campaign.database.read() as connection:
        if find_batch(connection, batch).origin != "posted":
            return set()
        tasks = posted_tasks(connection, {item.task_id for item in short})
    result.to_ask, result.cost = len(short), sum(hit_cost(campaign, tasks[item.task_id], 1) for item in short)
    return {item.id for item in short}


def evaluate_batch(campaign: Campaign, batch: str, truth: Path | None = None) -> list[Score]:
    """Each rule on a batch's answers, against an expert's file or else leads' labels and gold."""
    key, around = cases_around(campaign, batch)
    cases = [case for case in around if case.item.batch_id == key]
    known = truths_of(cases)
    if truth:
        table = read_labels(truth)
        places, rows = table.find([case.item.name for case in cases])
        known = replace(table.take(rows.tolist()), item=[str(cases[place].item.id) for place in places])
    if not known:
        source = f"in {truth}" if truth else "from a lead or from gold. Name an expert's file with --truth"
        raise InputError(f"No answered item of the batch {batch!r} has a true pose {source}.")
    categories = PoseLabeller(campaign).categories
    return compare_rules(answers_of(around, {}), known, categories, campaign.config.consensus.max_answers)
