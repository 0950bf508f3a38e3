"""Checking a task and all its items before anything is spent."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from crowdops.campaign.gold import ANSWER_COLUMN, known_answer
from crowdops.campaign.session import Campaign
from crowdops.config.campaign import CONFIG_NAME
from crowdops.errors import BadFileError, InputError, Problem, raise_if_any
from crowdops.formats.files import read_text
from crowdops.formats.ids import fold
from crowdops.formats.items import Item, read_items
from crowdops.kinds.base import Kind
from crowdops.kinds.registry import kind_of
from crowdops.ledger.records import Task
from crowdops.ledger.rows import chunks

MAX_TEMPLATE_BYTES = 2**20


def load_kind(campaign: Campaign, name: str) -> Kind:
    settings = campaign.config.task(name)
    template = campaign.folder / settings.template if settings.template else None
    if template and template.is_file() and template.stat().st_size > MAX_TEMPLATE_BYTES:
        raise BadFileError(Problem(template, None, "is larger than the limit of 1 MiB"))
    try:
        kind = kind_of(Task(name, settings, read_text(template) if template else None))
    except ValueError as error:
        raise BadFileError(Problem(template or f"{CONFIG_NAME}, [tasks.{name}]", None, str(error))) from error
    if kind.needs_site and not campaign.market.customs.on_own_site:
        raise InputError(
            f'A {settings.kind} task runs on this campaign\'s site: use kind = "local" or "prolific".'
        )
    kind.on_own_site = campaign.market.customs.on_own_site
    kind.check_files(campaign.folder)
    return kind


def checked_items(campaign: Campaign, kind: Kind, path: Path, is_gold: bool = False) -> list[Item]:
    problems: list[Problem] = []
    items = []
    for item in read_items(path, [*kind.columns(), *[ANSWER_COLUMN] * is_gold], problems):
        try:
            data = dict(item.data)
            given = data.pop(ANSWER_COLUMN, None) if is_gold else None
            data = kind.check_item(data, path.parent, campaign.folder)
            gold = known_answer(campaign, kind.task.settings, given, data) if is_gold else None
            check_page(campaign, kind, [data])
        except ValueError as error:
            problems.append(Problem(path, item.line, str(error)))
        else:
            items.append(replace(item, data=data, gold=gold))
    raise_if_any(sorted(problems, key=lambda problem: problem.line or 0))
    return items


def check_page(campaign: Campaign, kind: Kind, bundle: Sequence[dict[str, object]]) -> None:
    page = kind.render(bundle)
    try:
        campaign.market.check_page(page)
    except ValueError as error:
        raise ValueError(f"its page cannot be posted: {error}") from error


def bundled(campaign: Campaign, kind: Kind, items: Sequence[Item], path: Path) -> list[list[Item]]:
    bundles, problems = list(chunks(items, kind.task.settings.bundle)), []
    for bundle in (bundle for bundle in bundles if len(bundle) > 1):
        try:
            check_page(campaign, kind, [item.data for item in bundle])
        except ValueError as error:
            problems.append(Problem(path, bundle[0].line, f"in the bundle that starts here, {error}"))
    raise_if_any(problems)
    return bundles


def mix_in_gold(items: list[Item], gold: Sequence[Item], share: float, uses: Counter[str]) -> list[Item]:
    """The least used gold items, at random places so that workers cannot tell them."""
    ordinary = {fold(item.name) for item in items}
    choices = sorted(
        (item for item in gold if fold(item.name) not in ordinary), key=lambda item: uses[fold(item.name)]
    )
    chosen = choices[: math.ceil(round(share * len(items), 6))]
    places = set(random.sample(range(len(items) + len(chosen)), len(chosen)))
    sources = (iter(items), iter(chosen))
    return [next(sources[place in places]) for place in range(len(items) + len(chosen))]
