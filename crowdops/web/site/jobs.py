"""What a HIT shows: one of our tools, or a page in a frame. None of it changes once posted, so it is kept."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

import orjson
from starlette.concurrency import run_in_threadpool
from urllib3 import encode_multipart_formdata

from crowdops.exchange.hits import find_hit
from crowdops.exchange.request import Turn
from crowdops.formats.mturk_xml import Question, read_question
from crowdops.formats.stamp import read_stamp
from crowdops.kinds.base import Kind
from crowdops.kinds.cache import SizedCache
from crowdops.kinds.media import Media
from crowdops.kinds.registry import kind_of
from crowdops.kinds.tool import ToolKind
from crowdops.ledger.batches import posted_tasks
from crowdops.ledger.rows import Row
from crowdops.ledger.site import hit_contents

JOBS_KEPT = 2000
SHOWN_BYTES_KEPT = 2**26


@dataclass(frozen=True)
class Job:
    hit: str
    question: Question
    kind: Kind | None
    """None for a HIT that another program made."""
    items: list[Row]

    @property
    def tool(self) -> ToolKind | None:
        return self.kind if isinstance(self.kind, ToolKind) else None


class Jobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._kinds: dict[int, Kind] = {}
        self._jobs: dict[str, Job] = {}
        self._shown = SizedCache[Media](SHOWN_BYTES_KEPT)
        self._loading: dict[int, asyncio.Future[Media]] = {}

    def kind(self, turn: Turn, task_id: int) -> Kind:
        if task_id not in self._kinds:
            self._kinds[task_id] = kind_of(posted_tasks(turn.connection, [task_id])[task_id])
        return self._kinds[task_id]

    def find(self, turn: Turn, name: str) -> Job:
        if job := self._jobs.get(name):
            return job
        hit = find_hit(turn, name, even_disposed=True)
        token = None if hit.outside else read_stamp(hit.annotation).token
        items = hit_contents(turn.connection, token) if token else []
        job = Job(name, read_question(hit.xml), self.kind(turn, items[0].task_id) if items else None, items)
        if len(self._jobs) >= JOBS_KEPT:
            self._jobs.clear()
        self._jobs[name] = job
        return job

    async def shown(self, tool: ToolKind, item: Row) -> Media:
        """Workers who ask for an item at the same time share one loading."""
        if shown := self._shown.get(item.id):
            return shown
        if item.id not in self._loading:
            self._loading[item.id] = asyncio.ensure_future(self._load(tool, item))
        return await asyncio.shield(self._loading[item.id])

    async def _load(self, tool: ToolKind, item: Row) -> Media:
        try:
            shown = await run_in_threadpool(self._packed, tool, item)
        finally:
            del self._loading[item.id]
        return self._shown.keep(item.id, shown, len(shown.content))

    def _packed(self, tool: ToolKind, item: Row) -> Media:
        """The view and the files in one reply, which a browser takes apart with `formData()`."""
        shown = tool.load(item.data, self._folder)
        files = [(name, (name, file.content, file.media_type)) for name, file in shown.files.items()]
        return Media(*encode_multipart_formdata([("view", orjson.dumps(shown.view)), *files]))
