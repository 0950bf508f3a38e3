"""Fit the weights that ship, one file for each mix of evidence.

python benchmarks/mask_weights.py DATA [--sam] [MIX...]

DATA holds kitti/ (scenes with instance_2/, and simulated-crowd.jsonl) and crowd-polygons/.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from crowdops.formats.mask_answers import read_mask_answers
from crowdops.formats.mask_weights import shipped_path, write_weights
from crowdops.mask.model import evidence_name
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
    options, sam = Options(sam=DEFAULT_SAM if given.sam else None), {"sam"} if given.sam else set()
    runs = {frozenset({"crowd"} | sam): (photos / "truth.jsonl", photos / "answers.jsonl", None, options)}
    for depth, sources in DEPTH_SOURCES.items():
        evidence, chosen = sources | {"box"} | sam, replace(options, depth=depth)
        runs[evidence] = (kitti, None, kitti, chosen)
        runs[evidence | {"crowd"}] = (kitti, kitti / "simulated-crowd.jsonl", kitti, chosen)
    for evidence, (truth, answers, scenes, chosen) in runs.items():
        name = evidence_name(evidence)
        if not given.mixes or name in given.mixes:
            model, count = train(truth, answers and read_mask_answers(answers), scenes, chosen)
            command = f"python benchmarks/mask_weights.py DATA {name}{' --sam' * given.sam}"
            write_weights(shipped_path(evidence), [model], command)
            print(f"{name}: {count} objects", flush=True)


if __name__ == "__main__":
    main()
