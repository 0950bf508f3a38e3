"""Labels against an expert's poses, by category."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crowdops.errors import InputError
from crowdops.formats.jsonl import read_jsonl
from crowdops.formats.poses import PoseTable, key_name, read_answers, read_labels
from crowdops.pipelines.consensus import Consensus, run_consensus
from crowdops.pose.categories import BUILT_IN, DEFAULT_MAX_ANSWERS, Category, find_category
from crowdops.pose.poses import Floats, Poses
from crowdops.pose.symmetry import pose_errors

EVERY_CATEGORY = "(all)"


@dataclass(frozen=True)
class Score:
    """One method on one category. The means are over the `compared` items: those that every method labels."""

    category: str
    method: str
    items: int
    labelled: int
    compared: int
    translation_cm: float | None
    rotation_degrees: float | None


def label_errors(
    labels: PoseTable, truth: PoseTable, categories: Mapping[str, Category] = BUILT_IN
) -> Floats:
    """(2, len(truth)): centimetres and degrees, symmetry aside, of each item's first label, or NaN."""
    places, rows = labels.find(truth.item)
    names = [labels.category[row] or truth.category[place] for place, row in zip(places, rows, strict=True)]
    kinds = [find_category(name, categories) for name in names]
    errors = np.full((2, len(truth)), np.nan)
    errors[:, places] = pose_errors(labels.poses[rows], truth.poses[places], kinds)
    errors[0] *= 100
    return errors


def agreed_labels(consensus: Consensus) -> PoseTable:
    agreed = [result for result in consensus.items if result.status == "agreed"]
    arrays = (np.array([result.pose[key] for result in agreed]) for key in ("center", "size", "rotation"))
    center, size, rotation = arrays
    poses = Poses(center.reshape(-1, 3), size.reshape(-1, 3), rotation.reshape(-1, 3, 3))
    items, categories = [result.item for result in agreed], [result.category for result in agreed]
    return PoseTable(items, [""] * len(agreed), categories, poses, np.full(len(agreed), np.nan))


def compare_rules(
    answers: PoseTable,
    truth: PoseTable,
    categories: Mapping[str, Category] = BUILT_IN,
    max_answers: int = DEFAULT_MAX_ANSWERS,
) -> list[Score]:
    """The first answer, the thesis's rule and fusion, on the same answers. Neither rule sees the truth."""
    methods = {"first": answers}
    for rule in ("thesis", "fusion"):
        consensus = run_consensus(answers, rule=rule, categories=categories, max_answers=max_answers)
        methods[rule] = agreed_labels(consensus)
    return score_labels(methods, truth.take(answers.find(truth.item)[0].tolist()), categories)


def evaluate_file(
    path: Path,
    truth_path: Path,
    categories: Mapping[str, Category] = BUILT_IN,
    max_answers: int = DEFAULT_MAX_ANSWERS,
) -> list[Score]:
    """A file whose first row names a worker holds answers. Any other holds labels."""
    truth = read_labels(truth_path)
    _, first = next(read_jsonl(path, []), (0, {}))
    has_answers = "worker" in map(key_name, first)
    table = read_answers(path) if has_answers else read_labels(path)
    if len(table.find(truth.item)[0]) == 0:
        raise InputError(f"No item has a pose in both {path} and {truth_path}.")
    if has_answers:
        return compare_rules(table, truth, categories, max_answers)
    return score_labels({"labels": table}, truth, categories)


def score_labels(
    methods: Mapping[str, PoseTable], truth: PoseTable, categories: Mapping[str, Category] = BUILT_IN
) -> list[Score]:
    """Each method's labels on each category of the truth, then on all of it."""
    errors = {method: label_errors(labels, truth, categories) for method, labels in methods.items()}
    has_label = {method: ~np.isnan(error[0]) for method, error in errors.items()}
    # A method with no labels at all, such as the thesis's rule on two answers, must not blank the others.
    shared = np.all([found for found in has_label.values() if found.any()], axis=0)
    names = np.array(truth.category, object)
    for labels in methods.values():
        places, rows = labels.find(truth.item)
        names[places] = [labels.category[row] or name for name, row in zip(names[places], rows, strict=True)]
    groups = {name or "(none)": names == name for name in sorted(set(names))}
    scores = []
    for name, members in (groups | {EVERY_CATEGORY: np.ones(len(truth), bool)}).items():
        for method, error in errors.items():
            compared = error[:, members & shared & has_label[method]]
            means = compared.mean(axis=1).round(3).tolist() if compared.size else (None, None)
            labelled = int(has_label[method][members].sum())
            scores.append(Score(name, method, int(members.sum()), labelled, compared.shape[1], *means))
    return scores
