"""Posting and reviewing through boto3 at 50 ms a call, beside the serial loop that other tools run.

python benchmarks/marketplace.py [--hits 150 1500 15000]

The server is `crowdops serve` in a process of its own, behind a delay. The serial loop is timed on at most
1,500 HITs, and scaled up from there.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

import boto3
from scale import timed

from crowdops.campaign.session import Campaign
from crowdops.exchange import work, workers
from crowdops.formats.mturk_xml import html_question
from crowdops.web.server import create_app, listen, make_server

LATENCY = 0.05
MOST_SERIAL_HITS = 1500
TASK = """
[tasks.objects]
kind = "link"
title = "Align a model"
description = "Cover the object."
reward = "0.15"
url = "https://tool.example.org/"
"""


def serve_slowly(folder, listener):
    app = create_app(Campaign(folder))

    async def delayed(scope, receive, send):
        await asyncio.sleep(LATENCY)
        await app(scope, receive, send)

    make_server(delayed).run([listener])


def do_all_the_work(folder):
    with Campaign(folder) as campaign, campaign.exchange.turn() as turn:
        workers.add_worker(turn, "Simulated", "ASIMULATED")
        for hit_type, count in work.offers(turn, "ASIMULATED"):
            for _ in range(count):
                taken = work.accept(turn, "ASIMULATED", hit_type.name)
                work.submit(turn, "ASIMULATED", taken.name, {"label": "cup"})


def serial_loop(endpoint, server, count):
    """Seconds to post, and to review."""
    client = boto3.Session().client("mturk", "us-east-1", endpoint_url=endpoint)
    terms = {
        "Title": "Serial",
        "Description": "One by one",
        "Reward": "0.15",
        "AssignmentDurationInSeconds": 3600,
    }
    start = time.perf_counter()
    hits = [
        client.create_hit(**terms, LifetimeInSeconds=86400, Question=html_question(f"<p>{number}</p>"))["HIT"]
        for number in range(count)
    ]
    posting = time.perf_counter() - start
    do_all_the_work(server)
    start = time.perf_counter()
    for hit in hits:
        for done in client.list_assignments_for_hit(HITId=hit["HITId"])["Assignments"]:
            client.approve_assignment(AssignmentId=done["AssignmentId"])
    return posting, time.perf_counter() - start


def campaign_in(folder, config, count):
    folder.mkdir()
    (folder / "crowdops.toml").write_text(f'budget = "100000"\n{config}{TASK}')
    (folder / "items.csv").write_text("item\n" + "".join(f"item-{number}\n" for number in range(count)))
    timed("-C", folder, "status")
    return folder


def post_and_review(folder, exchange, count):
    posting = timed("-C", folder, "post", "items.csv", "--task", "objects", "--yes")[0]
    do_all_the_work(exchange)
    reviewing, _, _, output = timed("-C", folder, "review", "--yes", "--json")
    if json.loads(output)["sent"] != {"approve": count}:
        raise SystemExit(f"wrong result: {json.loads(output)['sent']}")
    return posting, reviewing


def measure(folder, count):
    local = campaign_in(folder / "local", "", count)
    embedded = post_and_review(local, local, count)
    server = campaign_in(folder / "server", "", 0)
    key = json.loads(timed("-C", server, "keys", "create", "--json")[3])
    with listen("127.0.0.1", 0) as listener:
        endpoint = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        os.environ.update(
            {f"AWS_{name.upper()}": key[name] for name in ("access_key_id", "secret_access_key")}
        )
        os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_ENDPOINT_URL=endpoint)
        process = multiprocessing.Process(target=serve_slowly, args=(server, listener), daemon=True)
        process.start()
        remote = campaign_in(
            folder / "remote", f'[marketplace]\nkind = "mturk"\nendpoint = "{endpoint}"\n', count
        )
        ours = post_and_review(remote, server, count)
        sample = min(count, MOST_SERIAL_HITS)
        theirs = [seconds * count / sample for seconds in serial_loop(endpoint, server, sample)]
        process.kill()
    for name, own, serial, direct in zip(("post", "review"), ours, theirs, embedded, strict=True):
        print(
            f"| {count:,} | `{name}` | {own:.2f} | {serial:.1f} | {serial / own:.1f} | {direct:.2f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hits", nargs="+", type=int, default=[150, 1500, 15000])
    print("| HITs | Command | crowdops, s | Serial boto3, s | Times as fast | Own exchange, s |")
    print("|--:|---|--:|--:|--:|--:|")
    for count in parser.parse_args().hits:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), count)


if __name__ == "__main__":
    main()
