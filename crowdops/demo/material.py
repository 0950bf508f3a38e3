"""The demo's generated items, and how its simulated workers answer them."""

from pathlib import Path
from typing import Any, cast

import numpy as np
import orjson

from crowdops.demo.mask_crowd import MaskCrowd, Style, simulate_outline
from crowdops.demo.pose_crowd import PoseCrowd
from crowdops.demo.street import make_street
from crowdops.demo.workforce import Person
from crowdops.formats.jsonl import write_jsonl
from crowdops.formats.poses import POSE_KEYS
from crowdops.formats.table import cell_text
from crowdops.ledger.rows import Row

WORKERS, CHEATS = 18, 2
POSES, GOLD_POSES = 110, 16


class Material:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.random = folder, np.random.default_rng(seed)
        self._poses = PoseCrowd(POSES + GOLD_POSES, WORKERS, seed)
        pebbles = MaskCrowd(folder / "photos", photos=8, objects=3, seed=seed)
        self._masks = make_street(folder / "street", frames=2, seed=seed)
        self._masks |= {name: each.truth for name, each in pebbles.items.items()}
        is_sloppy = (self._poses.skill > 1.25) | (self._poses.careless_rate > 0.2)
        self.people = [
            Person(n, "cheating" if n >= WORKERS - CHEATS else "sloppy" if is_sloppy[n] else "careful")
            for n in range(WORKERS)
        ]
        self.store_is_down = False
        truth = self._poses.truth.rows()
        write_jsonl(folder / "poses.jsonl", map(_item, truth[:POSES]))
        write_jsonl(folder / "gold-poses.jsonl", (_item(row) | {"answer": row} for row in truth[POSES:]))
        write_jsonl(folder / "true-poses.jsonl", truth[:POSES])
        write_jsonl(folder / "true-pebbles.jsonl", pebbles.truth_rows())
        write_jsonl(
            folder / "pebbles.jsonl",
            (
                {"item": name, "image": f"photos/{each.image.name}", "category": "pebble"}
                | {"box": list(map(int, each.truth.window.grown(6)))}
                for name, each in pebbles.items.items()
            ),
        )
        (folder / "saved-poses.jsonl").touch()

    def do(self, person: Person, item: Row) -> dict[str, str]:
        """A mask is submitted. A pose is saved by the outside tool, unless its worker only pretends."""
        if truth := self._masks.get(item.data.get("object", item.name)):
            # The site takes no empty outline, so a cheat sends a token one.
            while not (polygons := simulate_outline(truth, cast(Style, person.style), self.random)):
                pass
            return {"polygons": cell_text(polygons)}
        if person.style != "cheating" and not self.store_is_down:
            number = self._poses.truth.item.index(item.name)
            (answer,) = self._poses.answer(np.array([number]), np.array([person.number])).rows()
            saved = {"item": item.name, "worker": person.id} | {
                key: answer[key] for key in (*POSE_KEYS, "iou_2d")
            }
            with (self.folder / "saved-poses.jsonl").open("ab") as store:
                store.write(orjson.dumps(saved, option=orjson.OPT_APPEND_NEWLINE))
        return {"comment": ""}


def _item(truth: dict[str, Any]) -> dict[str, Any]:
    return {"item": truth["item"], "category": truth["category"]}
