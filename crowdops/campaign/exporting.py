"""Exporting answers and labels."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from crowdops.campaign.session import Campaign
from crowdops.errors import InputError
from crowdops.formats.answers import flatten
from crowdops.formats.results import split_column
from crowdops.formats.table import JSON_LINES_SUFFIXES, Record, write_records
from crowdops.ledger.answers import answer_of, answers_with_sources, headers_by_id
from crowdops.ledger.batches import batch_id
from crowdops.ledger.database import Connection
from crowdops.ledger.labels import Label, labelled_items
from crowdops.ledger.rows import Row

if TYPE_CHECKING:
    from crowdops.formats.coco import ItemMask


def export_answers(campaign: Campaign, out: Path, batch: str | None = None, usable_only: bool = False) -> int:
    """One row for each annotation: nested in JSON Lines, or with dotted names in CSV. Returns how many."""
    if out.suffix.lower() == ".json":
        raise InputError(
            "A .json file is for COCO masks, with --labels. For answers, name a .jsonl or .csv file."
        )
    with campaign.database.read() as connection:
        key = batch_id(connection, batch)
        return _write(
            out, lambda: (row for row in _answer_records(connection, key) if row["usable"] or not usable_only)
        )


def export_labels(campaign: Campaign, out: Path, batch: str | None = None) -> int:
    """One row for each item that has answers or an automatic mask; to a `.json` file, masks as COCO."""
    with campaign.database.read() as connection:
        key = batch_id(connection, batch)

        def rows() -> Iterator[tuple[Row, Label]]:
            for row in labelled_items(connection, key):
                if row.gold is None:
                    yield row, Label(*(getattr(row, name) for name in Label.__dataclass_fields__))

        if out.suffix.lower() != ".json":
            return _write(
                out, lambda: ({"batch": r.batch} | label_record(r.item, r.data, label) for r, label in rows())
            )
        if any(label.kind != "mask" for _, label in rows()):
            raise InputError("COCO holds masks only. Name a batch of masks, or a .jsonl or .csv file.")
        from crowdops.formats.coco import write_coco

        return write_coco(out, (mask for row, label in rows() for mask in _coco_masks(row, label)))


def label_record(item: str, data: Record, label: Label) -> Record:
    """A pose is given only once agreed. A mask is always the best so far; `status` says how settled it is."""
    shown = label.label if label.label and (label.status == "agreed" or label.kind == "mask") else {}
    return {
        "item": item,
        "status": label.status,
        **shown,
        "source": label.source,
        "confidence": label.confidence,
        "answers": len(label.provenance.get("used", ())) + len(label.provenance.get("set_aside", ())),
        **{name: value for name, value in label.provenance.items() if not name.startswith("replaced")},
        "input": data,
    }


def item_masks(item: str, image: str, label: Record) -> "list[ItemMask]":
    from crowdops.formats.coco import ItemMask

    return [ItemMask(item, image, mask["category"], mask["rle"], 1.0, "people") for mask in label["masks"]]


def _coco_masks(row: Row, label: Label) -> "Iterator[ItemMask]":
    """Under the name that the item had before `prepare` gave it a passcode."""
    name = str(row.data.get("object") or row.data.get("source") or row.item)
    image = str(row.data.get("source_image") or row.data.get("image", ""))
    for mask in item_masks(name, image, label.label or {"masks": []}):
        yield replace(
            mask,
            confidence=label.confidence or 0.0,
            source="automatic" if label.source == "automatic" else "people",
            outlines=len(label.provenance.get("used", ())),
            evidence="lead" if label.source == "lead" else label.provenance.get("evidence", ""),
        )


def _write(out: Path, records: Callable[[], Iterator[Record]]) -> int:
    """A CSV's header needs a pass of its own, so `records` may be called twice."""
    written = 0

    def counted() -> Iterator[Record]:
        nonlocal written
        for record in records():
            written += 1
            yield record

    if out.suffix.lower() in JSON_LINES_SUFFIXES:
        write_records(out, counted(), ())
    else:
        header = list(dict.fromkeys(chain.from_iterable(map(flatten, records()))))
        write_records(out, map(flatten, counted()), header or ["batch", "item"])
    return written


def _answer_records(connection: Connection, batch: int | None) -> Iterator[Record]:
    layouts = {key: _imported_layout(header) for key, header in headers_by_id(connection).items()}
    for row in answers_with_sources(connection, batch):
        record = {
            "batch": row.batch,
            "item": row.item,
            "worker": row.worker,
            "assignment": row.assignment,
            "hit": row.hit,
            "status": row.status,
            "usable": row.usable and row.present,
            "gold": row.gold is not None,
            "submitted_at": datetime.fromtimestamp(row.submitted_at, UTC).isoformat(),
            "work_seconds": row.work_seconds,
            "input": row.data,
            "answer": answer_of(row),
        }
        if (cells := row.cells) is not None:
            for part, places in layouts[row.header_id].items():
                record[part] = {name: cells[place] for name, place in places.items()}
        yield record


def _imported_layout(header: list[str]) -> dict[str, dict[str, int]]:
    """Where an imported row has its `input`, and the columns of its `source`. Answers are stored apart."""
    inputs, source = {}, {}
    for place, name in enumerate(header):
        head, rest = split_column(name)
        if head == "input":
            inputs[rest] = place
        elif name and head != "answer":
            source[name] = place
    return {"input": inputs, "source": source}
