"""What a campaign gives `prepare`: its passcodes' secret, its agreed sizes and its people's choices."""

import secrets
from collections import defaultdict
from collections.abc import Collection
from functools import partial

import numpy as np

from crowdops.campaign.session import Campaign
from crowdops.formats.storage import locate
from crowdops.formats.table import Record
from crowdops.ledger.answers import answer_of
from crowdops.ledger.facts import campaign_facts, set_facts
from crowdops.ledger.prepared import agreed_poses, usable_answers
from crowdops.pipelines.prepare import STATE_FOLDER, Home, folder_key

SIZE_DECIMALS = 3  # to the millimetre, so that one more label seldom makes every item stale


def home_of(campaign: Campaign) -> Home:
    store = locate(campaign.config.storage, campaign.folder)
    return Home(campaign.folder, _key(campaign), store, mean_sizes(campaign), partial(_answers, campaign))


def mean_sizes(campaign: Campaign) -> dict[str, list[float]]:
    sizes = defaultdict(list)
    with campaign.database.read() as connection:
        for pose in agreed_poses(connection):
            sizes[pose["category"]].append(pose["size"])
    least = 10.0**-SIZE_DECIMALS
    return {
        name: np.mean(own, axis=0).round(SIZE_DECIMALS).clip(least).tolist() for name, own in sizes.items()
    }


def _key(campaign: Campaign) -> str:
    """In the ledger, beside the record of what was posted: with another key, all would be posted again."""
    with campaign.database.write() as connection:
        if not (key := campaign_facts(connection).passcode_key):
            prepared_before = (campaign.folder / STATE_FOLDER / "key").exists()
            key = folder_key(campaign.folder) if prepared_before else secrets.token_hex(32)
            set_facts(connection, passcode_key=key)
    return str(key)


def _answers(campaign: Campaign, items: Collection[str]) -> dict[str, list[Record]]:
    """One from each worker: their latest."""
    found: dict[str, dict[str, Record]] = defaultdict(dict)
    with campaign.database.read() as connection:
        for row in usable_answers(connection, items):
            found[row.item][row.worker] = answer_of(row)
    return {item: list(answers.values()) for item, answers in found.items()}
