"""Wall time and peak memory of the bookkeeping commands, on campaigns of simulated MTurk results.

python benchmarks/scale.py [--size small thesis million] [--keep DIR]
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple


class Size(NamedTuple):
    assignments: int
    workers: int
    batches: int
    all_approved: bool = False


SIZES = {
    "small": Size(600, 25, 1),
    "thesis": Size(48_688, 1_685, 6, all_approved=True),
    "million": Size(1_000_000, 20_000, 40),
}
THESIS_COST = {"rewards": "7303.20", "fees": "1460.64", "total": "8763.84"}
START = 1_580_000_000
SECONDS_APART = 14
ANSWERS_PER_HIT = 3
HEADER = (
    "HITId,HITTypeId,Title,Description,Keywords,Reward,CreationTime,MaxAssignments,RequesterAnnotation,"
    "AssignmentDurationInSeconds,AutoApprovalDelayInSeconds,Expiration,NumberOfSimilarHITs,LifetimeInSeconds,"
    "AssignmentId,WorkerId,AssignmentStatus,AcceptTime,SubmitTime,AutoApprovalTime,ApprovalTime,RejectionTime,"
    "RequesterFeedback,WorkTimeInSeconds,LifetimeApprovalRate,Last30DaysApprovalRate,Last7DaysApprovalRate,"
    "Input.item,Input.image_url,Answer.label,Answer.box,Approve,Reject"
)


def website_time(moment):
    return time.strftime("%a %b %d %H:%M:%S PST %Y", time.gmtime(moment - 8 * 3600))


def simulated_rows(size, seed=0):
    """A few workers do most of the work, each at a pace of their own, and one in thirty is often rejected."""
    chance = random.Random(seed)

    def new_id(prefix, bits):
        return f"{prefix}{chance.getrandbits(bits):0{bits // 4}X}"

    workers = [
        (new_id("A", 52), chance.lognormvariate(4.5, 0.45), 0.6 if chance.random() < 1 / 30 else 0.015)
        for _ in range(size.workers)
    ]
    activity = list(accumulate(chance.lognormvariate(0, 1.8) for _ in workers))
    per_batch = -(-size.assignments // (size.batches * ANSWERS_PER_HIT)) * ANSWERS_PER_HIT
    newcomers, spacing = list(workers), size.assignments // size.workers
    for number in range(size.assignments):
        batch, place = divmod(number, per_batch)
        created = START + batch * (per_batch * SECONDS_APART + 86_400)
        if number % ANSWERS_PER_HIT == 0:
            hit, item = new_id("3", 116), f"item-{number // ANSWERS_PER_HIT:07}"
        takes_turn = newcomers and number % spacing == 0  # so that every worker has some work
        worker, pace, faults = (
            newcomers.pop() if takes_turn else chance.choices(workers, cum_weights=activity)[0]
        )
        seconds = min(3600, 3 + int(pace * chance.lognormvariate(0, 0.5)))
        submitted = created + seconds + int(per_batch * SECONDS_APART * (place / per_batch) ** 1.6)
        rejected = not size.all_approved and chance.random() < faults
        decided = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(submitted + 7200))
        yield (
            *(hit, "3TYPE", "Draw a box", "Draw a box around the object.", "image, box", "$0.15"),
            *(website_time(created), ANSWERS_PER_HIT, f"BatchId:{4000 + batch};OriginalHitTemplateId:7;"),
            *(3600, 259_200, website_time(created + 604_800), "", "", new_id("3", 116), worker),
            *("Rejected" if rejected else "Approved", website_time(submitted - seconds)),
            *(website_time(submitted), website_time(submitted + 259_200)),
            *(("", decided, "No box was drawn.") if rejected else (decided, "", "")),
            *(seconds, "100% (1/1)", "100% (1/1)", "100% (1/1)", item, f"https://example.org/{item}.jpg"),
            *(chance.choice(("cup", "bowl", "knife")), json.dumps([chance.randrange(640) for _ in range(4)])),
        )


def write_results(path, size):
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
        writer.writerow(HEADER.split(","))
        writer.writerows(simulated_rows(size))


def timed(*arguments):
    """Wall seconds, CPU seconds, peak MB and the output of one command in a process of its own."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "crowdops", *map(str, arguments)], stdout=out, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            errors.seek(0)
            sys.exit(f"failed: crowdops {' '.join(map(str, arguments))}\n{errors.read().decode()}")
        out.seek(0)
        return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, out.read()


def measure(name, folder):
    size, campaign, results = SIZES[name], folder / name, folder / f"{name}.csv"
    folder.mkdir(exist_ok=True)
    if not results.exists():
        write_results(results, size)
    timed("init", campaign)
    print(f"\n{name}: {size.assignments:,} assignments by {size.workers:,} workers\n")
    print("| Command | Wall s | CPU s | Peak MB | |\n|---|--:|--:|--:|---|")

    def run(label, *arguments, remark=lambda wall: ""):
        wall, cpu, peak, output = timed("-C", campaign, *arguments)
        print(f"| {label} | {wall:.2f} | {cpu:.2f} | {peak:.0f} | {remark(wall)} |", flush=True)
        return output

    run("`import`", "import", results, remark=lambda wall: f"{size.assignments / wall:,.0f} rows/s")
    report, answers = campaign / "reports" / "campaign.html", campaign / "answers.jsonl"
    run("`report`", "report", remark=lambda wall: f"{report.stat().st_size / 1e6:.2f} MB of HTML")
    status = json.loads(run("`status`", "status", "--json"))
    timed("-C", campaign, "tick")  # whatever the first one finds to do, the second is idle
    run("idle `tick`", "tick")
    cost = json.loads(run("`cost`", "cost", "--json"))
    run("`workers list`", "workers", "list")
    run("`export`", "export", "--out", answers)
    answers.unlink()
    print("\n" + ", ".join(f"{key} {cost[key]}" for key in THESIS_COST))
    if (status["assignments"], status["workers"]) != (size.assignments, size.workers):
        sys.exit(f"wrong counts: {status['assignments']} assignments, {status['workers']} workers")
    if name == "thesis" and any(cost[key] != amount for key, amount in THESIS_COST.items()):
        sys.exit(f"wrong cost: expected {THESIS_COST}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the campaigns and their files here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.size:
            measure(name, options.keep or Path(scratch))


if __name__ == "__main__":
    main()
