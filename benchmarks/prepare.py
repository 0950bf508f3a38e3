"""The speed of `prepare` on real frames, and the speed and accuracy of `select` on generated sequences.

python benchmarks/prepare.py DATA
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from refine import load

from crowdops.demo.tabletop import make_sequence
from crowdops.formats.jsonl import write_jsonl

FRAMES = 330
SEEDS = range(100, 108)


def run(*arguments: object) -> tuple[dict, float]:
    """The command's result, and its CPU seconds in one process, start-up included."""
    before = os.times()
    command = [sys.executable, "-m", "crowdops", *map(str, arguments), "--jobs", "1", "--json"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output), sum(os.times()[2:4]) - sum(before[2:4])


def distinct_frames(data: Path, folder: Path) -> Path:
    """The slowest case: one item a frame, and no photo, depth or mask that another item shares."""
    real, rows = load(data)[0], []
    for number in range(FRAMES):
        row = real[number % len(real)] | {"item": str(number)}
        for column in ("image", "depth", "mask"):
            with Image.open(row[column]) as image:
                pixels = np.roll(np.asarray(image), number // len(real), axis=1)
            row[column] = str(folder / f"{column}-{number}.png")
            Image.fromarray(pixels).save(row[column], compress_level=3)
        rows.append(row)
    write_jsonl(folder / "frames.jsonl", rows)
    return folder / "frames.jsonl"


def time_prepare(data: Path, folder: Path) -> None:
    print("| Source | Items | Failed | Items a second | A rerun, seconds |\n|---|--:|--:|--:|--:|")
    for name, source in {"RGB-D": distinct_frames(data / "rgbd", folder), "KITTI": data / "kitti"}.items():
        command = ("prepare", source, "--out", folder / name / "items.jsonl")
        (result, seconds), (_, again) = run(*command), run(*command)
        items, failed = result["items"], result["failed"]
        print(f"| {name} | {items} | {failed} | {items / seconds:.0f} | {again:.1f} |")


def score_select(folder: Path) -> None:
    outcomes, seconds = {doing: Counter() for doing in ("carry", "hold", "reach")}, 0.0
    for seed in SEEDS:
        truth = {str(folder / each["image"]): each for each in make_sequence(folder, turns=4, seed=seed)}
        files = (folder / "frames.jsonl", "--detections", folder / "detections.json", "--out", folder / "out")
        seconds += run("select", *files, "--min-change", 0, "--sample", 0)[1]
        for name in ("selected", "choose", "skipped"):
            for row in map(json.loads, (folder / "out" / f"{name}.jsonl").read_text().splitlines()):
                true = truth[row["image"]]
                is_wrong = name == "selected" and (
                    row["category"] != true["category"] or true["doing"] == "reach"
                )
                outcomes[true["doing"]]["wrong" if is_wrong else name] += 1
        shutil.rmtree(folder)
    print("\n| The hand | Right mask | Wrong mask | To a person | Skipped |\n|---|--:|--:|--:|--:|")
    for doing, count in outcomes.items():
        print(
            f"| {doing} | {count['selected']} | {count['wrong']} | {count['choose']} | {count['skipped']} |"
        )
    print(f"\n{sum(count.total() for count in outcomes.values()) / seconds:.0f} frames a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_prepare(Path(sys.argv[1]), Path(scratch).resolve())
        score_select(Path(scratch).resolve() / "sequence")
