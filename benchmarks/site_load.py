"""Simulated workers all at once on the site: each submits every two seconds, and loads its next item.

    python benchmarks/site_load.py [--kind mask|pose] [--workers 200] [--seconds 60] [--ledger URL]

The server is `crowdops serve` in a process of its own. It is killed at the end, and the ledger is then
compared with what the workers were told.
"""

import argparse
import json
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np

from crowdops.campaign.collect import collect
from crowdops.campaign.invitations import invite
from crowdops.campaign.posting import post
from crowdops.campaign.session import Campaign
from crowdops.ledger.answers import answers_with_sources
from crowdops.pose.camera import render
from crowdops.pose.shapes import unit_mesh

PAUSE, SLOTS = 2.0, 3
K = np.array([[600.0, 0, 320], [0, 600, 240], [0, 0, 1]])
CUP = {"center": [0, 0, 0.6], "size": [0.09, 0.11, 0.09], "rotation": np.diag([1, -1, -1]).tolist()}
TURNS = np.linspace(0, 2 * np.pi, 40, endpoint=False)
OUTLINE = {"polygons": [np.column_stack([320 + 150 * np.cos(TURNS), 240 + 110 * np.sin(TURNS)]).tolist()]}


def make_campaign(folder, kind, count, ledger):
    """The server treats every item as new, though they share their 640 x 480 files."""
    noise = np.random.default_rng(0)
    cv2.imwrite(folder / "photo.jpg", cv2.blur(noise.integers(0, 256, (480, 640, 3), np.uint8), (3, 3)))
    vertices, faces = unit_mesh("cup")
    depth, _ = render(
        vertices * CUP["size"] @ np.transpose(CUP["rotation"]) + CUP["center"], faces, K, (480, 640)
    )
    cv2.imwrite(folder / "mask.png", (depth > 0) * np.uint8(255))
    millimetres = 1000 * np.where(depth > 0, depth, 0.9) + noise.normal(0, 1, depth.shape)
    cv2.imwrite(folder / "depth.png", millimetres.astype(np.uint16))
    frame = {
        "category": "cup",
        "depth": "depth.png",
        "mask": "mask.png",
        "depth_to_metres": 0.001,
        "K": K.tolist(),
    }
    row = {"image": "photo.jpg"} | (frame if kind == "pose" else {"box": [160, 120, 480, 360]})
    (folder / "items.jsonl").write_text("".join(json.dumps({"item": n, **row}) + "\n" for n in range(count)))
    (folder / "crowdops.toml").write_text(
        f'ledger = "{ledger}"\nbudget = "100000"\n[tasks.load]\nkind = "{kind}"\ntitle = "Load"\n'
        f'description = "Load"\nreward = "0.05"\nassignments = {SLOTS}\n'
    )


class Worker:
    def __init__(self, link, kind):
        self.kind, self.connection, self.headers = kind, HTTPConnection(urlsplit(link).netloc), {}
        self.headers["cookie"] = self.ask(urlsplit(link).path)[0].getheader("set-cookie").partition(";")[0]
        page = self.ask("/")[1].decode()
        self.headers["x-csrf-token"] = re.search('name="csrf" content="(.*?)"', page)[1]
        self.address = self.ask(re.search('action="(/tasks/.*?)"', page)[1], {})[0].getheader("location")
        self.acknowledged, self.times = [], []

    def ask(self, address, content=None):
        body = None if content is None else json.dumps(content).encode()
        self.connection.request("GET" if body is None else "POST", address, body, self.headers)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status >= 400:
            raise RuntimeError(f"{address}: {reply.status} {content[:200]}")
        return reply, content

    def work(self, moments):
        """Times run from when a submit was due, so a slow server cannot hide by slowing the workers."""
        for due in moments:
            time.sleep(max(0, due - time.monotonic()))
            reply = self.ask(
                f"{self.address}/submit", {"answers": [CUP if self.kind == "pose" else OUTLINE]}
            )[1]
            saved = time.monotonic()
            self.acknowledged.append(self.address.rpartition("/")[2])
            self.address = json.loads(reply)["next"]
            self.ask(f"{self.address}/items/0/shown")
            self.times.append((saved - due, time.monotonic() - due))


def run(campaign, options, turns):
    command = [sys.executable, "-m", "crowdops", "-C", campaign.folder, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stderr.readline().split()[-1]
            links = invite(campaign, [f"simulated-{n}" for n in range(options.workers)], url=address)
            crowd = [Worker(each.link, options.kind) for each in links]
            phases, start = random.Random(0), time.monotonic() + 1
            plans = [start + PAUSE * (phases.random() + np.arange(turns)) for _ in crowd]
            with ThreadPoolExecutor(len(crowd)) as pool:
                list(pool.map(Worker.work, crowd, plans))
            return crowd
        finally:
            server.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kind", choices=("mask", "pose"), default="mask")
    parser.add_argument("--workers", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--ledger", default="sqlite:///ledger.db", help="The URL of an empty database.")
    options = parser.parse_args()
    turns = int(options.seconds / PAUSE)
    with tempfile.TemporaryDirectory() as name:
        make_campaign(Path(name), options.kind, options.workers * (turns + 1) // SLOTS + 100, options.ledger)
        with Campaign(name) as campaign:
            post(campaign, Path(name, "items.jsonl"), "load")
            crowd = run(campaign, options, turns)
            collect(campaign)
            with campaign.database.read() as connection:
                kept = [row for row in answers_with_sources(connection, None) if row.present]
    by_item = defaultdict(Counter)
    for row in kept:
        by_item[row.item][row.worker] += 1
    acknowledged = [name for worker in crowd for name in worker.acknowledged]
    faults = {
        "lost": len(set(acknowledged) - {row.assignment for row in kept}),
        "over-filled": sum(workers.total() > SLOTS for workers in by_item.values()),
        "given twice": sum(max(workers.values()) > 1 for workers in by_item.values()),
    }
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{options.workers} workers, {len(acknowledged):,} {options.kind} submits; {faults}")
    times = 1000 * np.array([pair for worker in crowd for pair in worker.times])
    for label, column in zip(("submit", "submit and next item loaded"), times.T, strict=True):
        print(
            "{}: median {:.0f} ms, p95 {:.0f} ms, p99 {:.0f} ms".format(
                label, *np.percentile(column, (50, 95, 99))
            )
        )
    print(f"server: {usage.ru_utime + usage.ru_stime:.0f} s of CPU")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
