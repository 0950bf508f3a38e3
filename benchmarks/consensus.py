"""Fusion against the thesis's rule: on two simulated crowds, on real pose estimates, and for speed.

python benchmarks/consensus.py DATA/pose-estimates
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pose_other_crowd import other_crowd

from crowdops.demo.pose_crowd import PoseCrowd, collect
from crowdops.formats.jsonl import write_jsonl
from crowdops.formats.poses import PoseTable, answer_table, label_table
from crowdops.pipelines.pose_evaluation import Score, agreed_labels, evaluate_file, score_labels
from crowdops.pose.categories import DEFAULT_MAX_ANSWERS

ITEMS, SEEDS = 4000, (101, 102, 103)
THESIS_ANSWERS = 48_688


def crowds(seed: int) -> dict[str, tuple[PoseTable, PoseTable]]:
    crowd = PoseCrowd(ITEMS, seed=seed)
    truth, answers = other_crowd(ITEMS, DEFAULT_MAX_ANSWERS, seed)
    return {
        "A": (crowd.truth, crowd.pool(DEFAULT_MAX_ANSWERS)),
        "B": (label_table(truth), answer_table(answers)),
    }


def errors(score: Score) -> str:
    return f"{score.translation_cm:.2f} | {score.rotation_degrees:.2f}"


def simulated() -> None:
    print("| Crowd | Method | Labelled | Answers an item | Answers a label | cm | Degrees |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for seed in SEEDS:
        for name, (truth, pool) in crowds(seed).items():
            (first,) = score_labels({"first": pool}, truth)[-1:]
            print(f"| {name}, seed {seed} | first answer, all items | 100% | 1 | 1 | {errors(first)} |")
            runs = {rule: collect(pool, rule) for rule in ("thesis", "fusion")}
            scores = score_labels({rule: agreed_labels(run) for rule, run in runs.items()}, truth)[-2:]
            for score in scores:
                paid = runs[score.method].summary()["answers"]
                print(
                    f"| | {score.method} | {score.labelled / ITEMS:.1%} | {paid / ITEMS:.2f} "
                    f"| {paid / score.labelled:.2f} | {errors(score)} |"
                )


def real(data: Path) -> None:
    print("\n| Data | Method | Items | Labelled | cm | Degrees |\n|---|---|--:|--:|--:|--:|")
    for answers in sorted(data.glob("*-answers.jsonl")):
        name = answers.name.removesuffix("-answers.jsonl")
        for score in evaluate_file(answers, data / f"{name}-truth.jsonl")[-3:]:
            print(f"| {name} | {score.method} | {score.items} | {score.labelled} | {errors(score)} |")


def speed(folder: Path) -> None:
    print("\n| Answers | Rule | Seconds, file to file |\n|--:|---|--:|")
    for count in (THESIS_ANSWERS, 10 * THESIS_ANSWERS):
        pool = PoseCrowd(count // 6 + 1).pool(6)
        write_jsonl(folder / "answers.jsonl", pool.rows()[:count])
        for rule in ("fusion", "thesis"):
            command = [
                Path(sys.executable).with_name("crowdops"),
                "consensus",
                "answers.jsonl",
                "--rule",
                rule,
            ]
            times = []
            for _ in range(3):
                began = time.perf_counter()
                subprocess.run(
                    [*command, "--out", "labels.jsonl"], cwd=folder, check=True, capture_output=True
                )
                times.append(time.perf_counter() - began)
            print(f"| {count:,} | {rule} | {np.min(times):.2f} |")


if __name__ == "__main__":
    simulated()
    real(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
