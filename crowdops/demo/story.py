"""A whole campaign, through the real commands, with a simulated crowd."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from crowdops import clock
from crowdops.campaign.session import Campaign
from crowdops.config.campaign import CONFIG_NAME
from crowdops.demo.material import Material
from crowdops.demo.workforce import Person, work_for_a_while
from crowdops.errors import InputError

Command = Callable[..., dict[str, Any]]
"""Runs a crowdops command on the demo's campaign, and gives its JSON."""
ROUNDS, ROUND_SECONDS = 8, 2 * clock.HOUR
SEED = 3


@dataclass(frozen=True)
class Ending:
    report: Path
    gallery: Path
    status: dict[str, Any]
    cost: dict[str, Any]
    pose_scores: list[dict[str, Any]]
    pebble_iou: float
    car_iou: float


def run_demo(folder: Path, command: Command, tell: Callable[[str], None]) -> Ending:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty, and the demo replaces nothing. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / CONFIG_NAME).write_bytes((files("crowdops.templates") / "demo" / CONFIG_NAME).read_bytes())
    tell("Generating pebbles, a 3D street and poses. The crowd is simulated, and so is the money.")
    random.seed(SEED)  # where `post` places gold
    material = Material(folder, SEED)
    start = clock.now() // clock.HOUR * clock.HOUR - (ROUNDS + 1) * ROUND_SECONDS
    with clock.pretending(start):
        cars = folder / "cars.jsonl"
        command("denoise", "--scenes", folder / "street", "--out", folder / "automatic", "--jobs", 1)
        command("prepare", folder / "street", "--out", cars, "--jobs", 1)
        command("post", cars, "--task", "masks", "--only-uncertain", "--masks", folder / "automatic", "--yes")
        command("post", folder / "pebbles.jsonl", "--task", "masks", "--yes")
        command("post", folder / "poses.jsonl", "--task", "poses", "--waves", "--yes")
    for number in range(ROUNDS):
        with clock.pretending(start + number * ROUND_SECONDS):
            tell("  " + "; ".join(command("tick")["done"]))
            _work(folder, material, material.people)
    with clock.pretending(start + ROUNDS * ROUND_SECONDS):
        command("tick")
        # The tool loses the last worker's saves. Nobody else is at work, so that is held, not rejected.
        material.store_is_down = True
        _work(folder, material, material.people[:1])
    command("review", "--yes")
    command("denoise", "--batch", "pebbles", "--out", folder / "reports" / "pebbles", "--jobs", 1)
    command("export", "--labels", "--batch", "poses", "--out", folder / "labels" / "poses.jsonl")
    command("export", "--labels", "--batch", "cars", "--out", folder / "labels" / "cars.json")
    command("report")
    return Ending(
        folder / "reports" / "campaign.html",
        folder / "reports" / "pebbles" / "gallery.html",
        command("status"),
        command("cost"),
        command("evaluate", "--batch", "poses", "--truth", folder / "true-poses.jsonl")["scores"],
        command("evaluate", "--batch", "pebbles", "--truth", folder / "true-pebbles.jsonl")["mean_iou"],
        command("evaluate", folder / "labels" / "cars.json", "--truth", folder / "street")["mean_iou"],
    )


def _work(folder: Path, material: Material, people: list[Person]) -> None:
    with Campaign(folder) as campaign:
        work_for_a_while(campaign, people, material.do, ROUND_SECONDS // 2, material.random)
