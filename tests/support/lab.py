"""A campaign as its operator and its (simulated) workers would use it."""

import json
import sqlite3
from contextlib import closing, contextmanager
from typing import NamedTuple

from sqlalchemy import text

from crowdops import clock
from crowdops.campaign.session import Campaign
from crowdops.exchange import work, workers
from crowdops.exchange.hits import find_hit
from crowdops.exchange.request import RequestError
from crowdops.formats.mturk_xml import read_question

LINK_TASK = {
    "kind": "link",
    "title": "Align a model",
    "description": "Cover the object with the wireframe.",
    "reward": "0.15",
    "url": "https://tool.example.org/",
    "annotations": "saved.jsonl",
}


class Clock:
    """Stands in for `crowdops.clock`. Sleeping takes no real time."""

    def __init__(self):
        self.time = clock.now()

    def now(self):
        return self.time

    def advance(self, seconds):
        self.time += seconds


class Job(NamedTuple):
    worker: str
    assignment: str
    hit: str
    page: str

    @property
    def items(self):
        return [part.split("</code>")[0] for part in self.page.split("the passcode <code>")[1:]]


def toml_value(value):
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{json.dumps(k)} = {toml_value(v)}" for k, v in value.items() if v is not None)
            + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


class Lab:
    """`exchange` is the lab whose exchange the workers use: this one, or the server that it posts to."""

    def __init__(self, folder, cli, **config):
        self.folder, self._cli, self.exchange = folder, cli, self
        self.config = {"budget": "500.00", "tasks": {"objects": dict(LINK_TASK)}}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "saved.jsonl").touch()
        self.configure(**config)

    def configure(self, task=None, **config):
        """Change top-level settings, or those of the task `objects`. None removes a key."""
        self.config |= config
        if task:
            self.config["tasks"]["objects"] |= task
        lines = [f"{key} = {toml_value(value)}" for key, value in self.config.items() if value is not None]
        self.write("crowdops.toml", "\n".join(lines))

    def write(self, name, content):
        (self.folder / name).write_text(content, encoding="utf-8", newline="")
        return self.folder / name

    def attempt(self, *arguments):
        return self._cli("-C", self.folder, *arguments)

    def run(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.code == 0, outcome.err
        return outcome

    def json(self, *arguments):
        return self.run(*arguments, "--json").json

    def items(self, count, name="items.csv", first=0):
        return self.write(name, "item\n" + "".join(f"item-{n}\n" for n in range(first, first + count)))

    def post(self, count, *options):
        return self.run("post", self.items(count), "--task", "objects", "--yes", *options)

    def counts(self, *names):
        status = self.json("status")
        return tuple(status[name] for name in names)

    def save(self, item, worker, **fields):
        with (self.folder / "saved.jsonl").open("a") as store:
            store.write(json.dumps({"item": item, "worker": worker, **fields}) + "\n")

    def sql(self, query, **values):
        """Rows of the ledger, on either database."""
        with Campaign(self.folder) as campaign, campaign.database.write() as connection:
            result = connection.execute(text(query), values)
            return [tuple(row) for row in result] if result.returns_rows else None

    def dump(self):
        with closing(sqlite3.connect(self.folder / "ledger.db")) as ledger:
            return list(ledger.iterdump())

    @contextmanager
    def turn(self):
        with Campaign(self.exchange.folder) as campaign, campaign.exchange.turn() as turn:
            yield turn

    def join(self, *ids):
        with self.turn() as turn:
            for worker in ids:
                workers.add_worker(turn, f"Simulated {worker}", worker)

    def accept(self, worker):
        """The worker's next job, or None if nothing is open to them."""
        with self.turn() as turn:
            return self._accept(turn, worker)

    def _accept(self, turn, worker):
        workers.add_worker(turn, f"Simulated {worker}", worker)
        for hit_type, _ in work.offers(turn, worker):
            try:
                taken = work.accept(turn, worker, hit_type.name)
            except RequestError:
                continue
            return Job(worker, taken.name, taken.hit, read_question(find_hit(turn, taken.hit).xml).body)
        return None

    def submit(self, job, fields=None):
        with self.turn() as turn:
            work.submit(turn, job.worker, job.assignment, {"comment": ""} if fields is None else fields)

    def work(self, worker, count=1, saves=True, fields=None):
        """Do up to `count` jobs, saving an annotation for each item unless told not to."""
        jobs = []
        with self.turn() as turn:
            while len(jobs) < count and (job := self._accept(turn, worker)):
                work.submit(turn, worker, job.assignment, {"comment": ""} if fields is None else fields)
                jobs.append(job)
        for item in (item for job in jobs for item in job.items if saves):
            self.save(item, worker)
        return jobs

    def market_statuses(self):
        """What the exchange itself holds, whatever the ledger believes."""
        with self.turn():
            pass
        return dict(self.exchange.sql("SELECT name, status FROM exchange_assignments"))

    def market_hits(self):
        return self.exchange.sql("SELECT count(*) FROM exchange_hits")[0][0]
