"""What earlier runs of `prepare` made, so that a rerun does only what has changed."""

import hashlib
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import orjson

from crowdops.formats import storage
from crowdops.formats.jsonl import read_jsonl, write_jsonl
from crowdops.formats.manifests import FILE_COLUMNS
from crowdops.formats.table import Record
from crowdops.pipelines.prepare_item import Outcome, Recipe

FORMAT = 1
CONCURRENT_LOOKUPS = 32


class Journal:
    """One line an item, added as soon as it is made. A line that a kill cut short is made again."""

    def __init__(self, path: Path, recipe: Recipe, rows: Iterable[Record]) -> None:
        self.path, self.recipe = path, recipe
        self.entries = {e["name"]: e for _, e in read_jsonl(path, []) if "name" in e} if path.exists() else {}
        self.passcodes = {name: entry["item"]["item"] for name, entry in self.entries.items()}
        inputs = {row["item"]: (row, recipe.inputs(row)) for row in rows}
        # Taken before any work, so that a file which changes meanwhile is done again next time.
        versions = _versions(
            {file for _, files in inputs.values() for file in files}
            | {file for name in inputs.keys() & self.entries for file in self.entries[name]["stored"]}
        )
        settings = [FORMAT, recipe.kind, recipe.key, str(recipe.store), recipe.start]
        self.marks = {
            name: _digest([settings, row, recipe.size_for(row), [versions[file] for file in files]])
            for name, (row, files) in inputs.items()
        }
        self.unchanged = {
            name: Outcome(entry["item"], unit_holds=entry["unit_holds"])
            for name, entry in self.entries.items()
            if entry["mark"] == self.marks.get(name) and entry["stored"].items() <= versions.items()
        }
        self.tidy()

    def add(self, outcomes: Mapping[str, Outcome]) -> None:
        made = {name: (each.item, each.unit_holds) for name, each in outcomes.items() if each.item}
        files = {name: [item[c] for c in FILE_COLUMNS if c in item] for name, (item, _) in made.items()}
        versions = _versions({file for own in files.values() for file in own})
        with self.path.open("ab") as stream:
            for name, (item, unit_holds) in made.items():
                self.entries[name] = {
                    "name": name,
                    "mark": self.marks[name],
                    "stored": {file: versions[file] for file in files[name]},
                    "item": item,
                    "unit_holds": unit_holds,
                }
                stream.write(orjson.dumps(self.entries[name], option=orjson.OPT_APPEND_NEWLINE))

    def tidy(self) -> None:
        write_jsonl(self.path, self.entries.values())


def _versions(files: Iterable[str]) -> dict[str, str | None]:
    locations = {file: storage.locate(file, Path()) for file in files}
    remote = [file for file, location in locations.items() if isinstance(location, str)]
    with ThreadPoolExecutor(CONCURRENT_LOOKUPS) as pool:
        found = dict(zip(remote, pool.map(storage.version, remote), strict=True))
    return {file: found[file] if file in found else storage.version(at) for file, at in locations.items()}


def _digest(value: object) -> str:
    return hashlib.sha256(orjson.dumps(value)).hexdigest()[:32]
