"""Making postable items: each checked, stored, given a passcode and test-loaded."""

import os
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from crowdops.errors import CrowdopsError, InputError
from crowdops.formats import storage
from crowdops.formats.coco import read_coco
from crowdops.formats.files import read_text
from crowdops.formats.ids import fold
from crowdops.formats.jsonl import write_jsonl
from crowdops.formats.manifests import FILE_COLUMNS
from crowdops.formats.storage import Location
from crowdops.formats.table import Record
from crowdops.ledger.rows import chunks
from crowdops.pipelines.parallel import Failure, Workers
from crowdops.pipelines.prepare_item import KindName, Outcome, Recipe, prepare_rows
from crowdops.pipelines.prepare_journal import Journal
from crowdops.pipelines.prepare_sources import Source, SourceOptions, read_source
from crowdops.pipelines.select_choices import Choices, FindAnswers

STATE_FOLDER, FILES_FOLDER = ".prepared", "files"
ROWS_A_TASK = 16
ROWS_WORTH_PROCESSES = 100


@dataclass(frozen=True)
class Home:
    """What a campaign gives `prepare`. Without one, the items file's folder stands in."""

    folder: Path
    key: str
    store: Location | None = None
    sizes: dict[str, list[float]] = field(default_factory=dict)
    find_answers: FindAnswers = lambda items: {}


@dataclass(frozen=True)
class Prepared:
    kind: KindName
    items: list[Record]
    failures: list[Record]
    """Each is a row of the source, with its `reason`."""
    unchanged: int
    renamed: int
    """Items whose photo has changed since the last run, and so their passcode."""
    left_out: int
    choices: Choices | None
    indexed: int | None
    """Rows of the index that had to be written."""


def prepare(
    source: Path,
    out: Path,
    options: SourceOptions | None = None,
    *,
    kind: KindName | None = None,
    start: bool = False,
    start_from: Path | None = None,
    store: Location | None = None,
    index: str | None = None,
    home: Home | None = None,
    jobs: int | None = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Prepared:
    """Write the good items to `out` and the others to `failures_path(out)`. With none good, `out` stays."""
    _check_out(source, out)
    home = home or Home(out.parent, folder_key(out.parent))
    given = read_source(source, options or SourceOptions(), home.find_answers)
    kind = kind or ("pose" if any(row.keys() & {"depth", "K"} for row in given.rows) else "mask")
    if kind == "pose" and (start or start_from):
        raise InputError("--start and --start-from are for masks. Every pose item has a start.")
    if start_from:
        _add_masks(given, start_from / "masks.json" if start_from.is_dir() else start_from)
    store = store or home.store or home.folder / FILES_FOLDER
    store = store.resolve() if isinstance(store, Path) else store
    _check_destinations(store, index)
    recipe = Recipe(kind, home.key, store, start or bool(start_from), home.sizes)
    journal = Journal(out.parent / STATE_FOLDER / f"{out.name}.journal", recipe, given.rows)
    outcomes = _work(given.rows, recipe, journal, jobs, scheduler, progress)
    outcomes |= _condemned_units(given.rows, outcomes)
    good = [item for row in given.rows if (item := outcomes[row["item"]].item)]
    failures = [row | {"reason": why} for row in given.rows if (why := outcomes[row["item"]].reason)]
    failures += given.failures
    folders = out.parent.resolve(), home.folder.resolve()
    items = [_portable(item, *folders) for item in good]
    indexed = _write_index(index, items) if index and items else None
    if items:
        write_jsonl(out, items)
    if failures:
        write_jsonl(failures_path(out), failures)
    else:
        failures_path(out).unlink(missing_ok=True)
    unchanged = sum(item["source"] in journal.unchanged for item in items)
    renamed = sum(journal.passcodes.get(item["source"], item["item"]) != item["item"] for item in items)
    return Prepared(kind, items, failures, unchanged, renamed, given.left_out, given.choices, indexed)


def failures_path(out: Path) -> Path:
    return out.with_name(f"{out.stem}.failures.jsonl")


def folder_key(folder: Path) -> str:
    """The secret behind the passcodes that are made in this folder. The first call makes it."""
    path = folder / STATE_FOLDER / "key"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError), open(path, "x", opener=partial(os.open, mode=0o600)) as stream:
        stream.write(secrets.token_hex(32))
    if len(key := read_text(path).strip()) < 32:
        raise InputError(f"{path} is damaged. Restore it, or delete it and give every item a new passcode.")
    return key


def _check_out(source: Path, out: Path) -> None:
    if out.suffix.lower() != ".jsonl" or out.is_dir():
        raise InputError(f"--out {out} must be a file whose name ends in .jsonl.")
    own = {source.resolve(), *((source / name).resolve() for name in ("selected.jsonl", "choose.jsonl"))}
    if own & {out.resolve(), failures_path(out).resolve()}:
        raise InputError(f"--out {out} would overwrite the source. Name another file.")


def _check_destinations(store: Location, index: str | None) -> None:
    if isinstance(store, str):
        storage.require_private(store)
    if index:
        from crowdops.formats.dynamodb import ensure_table

        ensure_table(index)


def _add_masks(source: Source, masks: Path) -> None:
    found = {fold(mask.item): mask.rle for mask in read_coco(masks)}
    if not any(fold(row["item"]) in found for row in source.rows):
        raise InputError(f"{masks} has a mask for none of the items. Check that both name their items alike.")
    for row in source.rows:
        if fold(row["item"]) in found:
            row["segmentation"] = found[fold(row["item"])]


def _work(
    rows: list[Record],
    recipe: Recipe,
    journal: Journal,
    jobs: int | None,
    scheduler: str | None,
    progress: Callable[[int, int], None],
) -> dict[str, Outcome]:
    outcomes = dict(journal.unchanged)
    waiting = [row for row in rows if row["item"] not in outcomes]
    if not waiting:
        return outcomes
    with Workers(jobs or (None if len(waiting) >= ROWS_WORTH_PROCESSES else 1), scheduler) as workers:
        for task, results in workers.run(partial(prepare_rows, recipe), chunks(waiting, ROWS_A_TASK)):
            if isinstance(results, Failure):
                raise CrowdopsError(
                    f"Stopped near {task[0]['item']}: {results.cause}\nRun it again to go on from there."
                )
            made = {row["item"]: result for row, result in zip(task, results, strict=True)}
            journal.add(made)
            outcomes |= made
            progress(len(outcomes), len(rows))
    return outcomes


def _condemned_units(rows: list[Record], outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Glass, or a thing of unknown size, cannot show that a unit is wrong. The other items can."""
    votes: dict[str, Counter[bool | None]] = defaultdict(Counter)
    for row in rows:
        votes[str(row.get("depth_to_metres"))][outcomes[row["item"]].unit_holds] += 1
    wrong = {unit for unit, count in votes.items() if count[False] > max(count[True], 1)}
    return {
        row["item"]: Outcome(None, f"depth_to_metres = {unit} gives most other objects an impossible size")
        for row in rows
        if (unit := str(row.get("depth_to_metres"))) in wrong
        and outcomes[row["item"]].item
        and not outcomes[row["item"]].unit_holds
    }


def _portable(item: Record, folder: Path, home: Path) -> Record:
    """Paths inside the campaign are written relative to the items file, so that both can move together."""
    prefix, up = f"{home}{os.sep}", Path(os.path.relpath(home, folder))
    paths = {name: str(item.get(name, "")) for name in (*FILE_COLUMNS, "scenes", "source_image")}
    return item | {
        name: (up / path.removeprefix(prefix)).as_posix()
        for name, path in paths.items()
        if path.startswith(prefix)
    }


def _write_index(address: str, items: list[Record]) -> int:
    from crowdops.formats.dynamodb import write_index

    # A gold item's known answer stays with the campaign.
    return write_index(address, [{k: v for k, v in item.items() if k != "answer"} for item in items])
