"""Each campaign command, and its Python call, on a live batch of poses with two simulated answers an item.

python benchmarks/commands.py [--items 100 2500 25000]
"""

import argparse
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scale import timed

import crowdops
from crowdops.demo.pose_crowd import PoseCrowd
from crowdops.exchange import work, workers
from crowdops.formats.jsonl import write_jsonl
from crowdops.formats.table import cell_text

WORKERS = 70
CONFIG = """
budget = "100000"
[tasks.poses]
kind = "link"
labels = "pose"
title = "Align a model"
description = "Cover the object."
reward = "0.15"
assignments = 2
url = "https://tool.example.org/"
"""
COMMANDS = (
    ("status",),
    ("review", "--yes"),
    ("consensus", "--batch", "items", "--yes"),
    ("tick",),
    ("cost",),
    ("report",),
    ("export", "--out", "OUT/answers.csv"),
    ("export", "--labels", "--out", "OUT/labels.jsonl"),
    ("workers", "list"),
    ("workers", "suggest"),
    ("workers", "allowlist"),
    ("workers", "bonus", "--file", "OUT/bonuses.csv", "--yes"),
    ("payouts",),
    ("reconcile",),
    ("backup",),
    ("expire", "items", "--yes"),
)


def answer_everything(folder, crowd):
    """HITs are handed out in the order of their items, so two neighbours in the crowd share each."""
    items = np.repeat(np.arange(len(crowd.truth)), 2)
    people = (items + np.arange(len(items)) % 2) % WORKERS
    with crowdops.Campaign(folder) as campaign, campaign.exchange.turn() as turn:
        ids = [workers.add_worker(turn, "Simulated", f"A{name}") for name in crowd.workers]
        ((hit_type, _),) = work.offers(turn, ids[0])
        for person, row in zip(people, crowd.answer(items, people).rows(), strict=True):
            fields = {key: cell_text(row[key]) for key in ("center", "size", "rotation")}
            work.submit(turn, ids[person], work.accept(turn, ids[person], hit_type.name).name, fields)
    return ids


def through_the_cli(folder, crowd, record):
    post = ("post", "items.jsonl", "--task", "poses")
    record("`post --dry-run`", timed("-C", folder, *post, "--dry-run")[0])
    record("`post`", timed("-C", folder, *post, "--yes")[0])
    rows = "".join(f"{worker},1.00,Thanks\n" for worker in answer_everything(folder, crowd))
    (folder / "bonuses.csv").write_text("worker,amount,reason\n" + rows)
    for command in COMMANDS:
        words = [word for word in command if word.isalpha() or word == "--labels"]
        name = " ".join(word for word in words if word != "items")
        record(f"`{name}`", timed("-C", folder, *(word.replace("OUT", str(folder)) for word in command))[0])


def through_python(folder, crowd, record):
    with crowdops.Campaign(folder) as campaign:

        def call(name, *arguments):
            function, start = getattr(crowdops, name), time.perf_counter()
            function(campaign, *arguments)
            record(f"`crowdops.{name}()`", time.perf_counter() - start)

        call("post", folder / "items.jsonl", "poses")
        answer_everything(folder, crowd)
        for name in ("review", "tick", "status", "cost", "write_report"):
            call(name)
        call("export_labels", folder / "labels.jsonl")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", nargs="+", type=int, default=[100, 2500, 25000])
    sizes, table = parser.parse_args().items, defaultdict(list)
    for count in sizes:
        for measure in (through_the_cli, through_python):
            folder, crowd = Path(tempfile.mkdtemp()), PoseCrowd(count, WORKERS, seed=11)
            (folder / "crowdops.toml").write_text(CONFIG)
            rows = ({"item": row["item"], "category": row["category"]} for row in crowd.truth.rows())
            write_jsonl(folder / "items.jsonl", rows)
            crowdops.Campaign(folder).close()
            measure(folder, crowd, lambda name, seconds: table[name].append(f"{seconds:.2f}"))
            shutil.rmtree(folder)
    print("| Seconds |", " | ".join(f"{count:,} items" for count in sizes), "|\n|---|" + "--:|" * len(sizes))
    for name, cells in table.items():
        print(f"| {name} |", " | ".join(cells), "|")
    with tempfile.TemporaryDirectory() as scratch:
        print(f"\n`--help`: {min(timed('--help')[0] for _ in range(5)):.2f} s")
        for name in ("init", "demo"):
            print(f"`{name}`: {timed(name, Path(scratch, name))[0]:.2f} s")


if __name__ == "__main__":
    main()
