"""Fit the weights that ship, one file for each mix of evidence.

python benchmarks/mask_weights.py DATA [--sam] [MIX...]

DATA holds kitti/ (scenes with instance_2/, and simulated-crowd.jsonl) and crowd-polygons/.
"""

import argparse
from pathlib import Path

from crowdops.formats.mask_answers import read_mask_answers
from crowdops.formats.mask_weights import shipped_path, write_weights
from crowdops.mask.model import evidence_name, sam_evidence
from crowdops.pipelines.mask_jobs import DEPTH_SOURCES
from crowdops.pipelines.mask_options import DEFAULT_SAM, Options
from crowdops.pipelines.train import train


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("mixes", nargs="*", help="such as crowd or box+lidar; all by default")
    parser.add_argument("--sam", action="store_true", help="fit the mixes with SAM, which need torch")
    given = parser.parse_args()
    kitti, photos = given.data / "kitti", given.data / "crowd-polygons"
    runs = [(frozenset({"crowd"}), photos / "truth.jsonl", photos / "answers.jsonl", None, None)]
    for depth in ["lidar"] if given.sam else reversed(DEPTH_SOURCES):
        evidence = DEPTH_SOURCES[depth] | {"box"}
        runs.append((evidence, kitti, None, kitti, depth))
        runs.append((evidence | {"crowd"}, kitti, kitti / "simulated-crowd.jsonl", kitti, depth))
    for evidence, truth, answers, scenes, depth in runs:
        name = evidence_name(sam_evidence(evidence) if given.sam else evidence)
        if not given.mixes or name in given.mixes:
            options = Options(depth, sam=DEFAULT_SAM if given.sam else None)
            (*_, model), count = train(truth, answers and read_mask_answers(answers), scenes, options)
            command = f"python benchmarks/mask_weights.py DATA {name}{' --sam' * given.sam}"
            write_weights(shipped_path(model.evidence), [model], command)
            print(f"{name}: {count} objects", flush=True)


if __name__ == "__main__":
    main()
