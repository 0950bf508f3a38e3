"""Campaigns for the report's tests."""

import json

import numpy as np

from crowdops.demo.pose_crowd import PoseCrowd
from tests.support.results import result_row, write_results


def imported(lab, *runs):
    """Import runs of alike rows, each a count and `result_row`'s arguments."""
    columns = [options for count, options in runs for _ in range(count)]
    rows = [result_row(number, **options) for number, options in enumerate(columns)]
    lab.run("import", write_results(lab.folder / "results.csv", rows))


def record(worker, approved, rejected=0, **columns):
    return (approved, {"worker": worker, **columns}), (
        rejected,
        {"worker": worker, "status": "Rejected", **columns},
    )


def page_of(lab, *options):
    figures = lab.json("report", *options)
    return figures, (lab.folder / figures["out"]).read_text(encoding="utf-8")


def pose_campaign(lab, clock, items, gold, workers, rounds):
    """A simulated crowd answers an html task that makes poses. Every other answer skips step 2."""
    crowd = PoseCrowd(items + gold, workers, seed=3)
    truths = crowd.truth.rows()
    lab.write("pose.html", "<form><p>item=${item};</p></form>")
    known = [{"item": row["item"], "category": row["category"], "answer": row} for row in truths[items:]]
    lab.write("gold.jsonl", "\n".join(map(json.dumps, known)))
    listed = [{"item": row["item"], "category": row["category"]} for row in truths[:items]]
    task = {"kind": "html", "template": "pose.html", "labels": "pose", "assignments": 2}
    lab.configure(task | {"url": None, "annotations": None, "gold": "gold.jsonl", "gold_share": gold / items})
    lab.join(*crowd.workers)
    lab.run(
        "post", lab.write("poses.jsonl", "\n".join(map(json.dumps, listed))), "--task", "objects", "--yes"
    )
    count = 0
    for _ in range(rounds):
        while jobs := [job for worker in crowd.workers if (job := lab.accept(worker))]:
            for job in jobs:
                clock.advance(int(crowd.random.integers(5, 25)))
                item = crowd.truth.item.index(job.page.split("item=")[1].split(";")[0])
                (pose,) = crowd.answer(*np.array([[item], [crowd.workers.index(job.worker)]])).poses.dicts()
                steps = {"step1_seconds": "30"} | (
                    {"step2_seconds": "20"} if (count := count + 1) % 2 else {}
                )
                lab.submit(job, {key: json.dumps(value) for key, value in pose.items()} | steps)
        lab.run("tick")
    return crowd
