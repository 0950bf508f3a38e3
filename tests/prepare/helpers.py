import json

import numpy as np
from PIL import Image

from crowdops.formats.jsonl import write_jsonl

WORDING = {"title": "Label it", "description": "Label the marked object.", "reward": "0.10"}


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def by_source(path):
    return {row["source"]: row for row in rows(path)}


def reasons(out):
    return {row.get("item"): row["reason"] for row in rows(out.with_suffix(".failures.jsonl"))}


def edit_rows(path, change):
    write_jsonl(path, [change(row) for row in rows(path)])


def edit_json(path, change):
    document = json.loads(path.read_text())
    path.write_text(json.dumps(change(document) or document))


def edit_picture(path, change):
    with Image.open(path) as image:
        pixels = change(np.array(image))
    Image.fromarray(pixels).save(path)
