"""Workers' answers: flat form fields, and the nested values that they stand for."""

from collections.abc import Mapping
from typing import Any

import orjson

UNANSWERED = "{}"
BOOLEANS = {"true": True, "false": False}
MAX_NESTING = 16
CANNOT = "cannot"
"""The one field of an answer which says that the item can't be done. It holds the reason."""


def parse_answer(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Both of crowd-form's shapes, `taskAnswers` and dotted names, as one nested object.

    Numbers stay text, since a code like 007 must keep its zeros; only an image's size is converted.
    """
    answer: dict[str, Any] = {}
    for name, text in fields.items():
        value = _parse_value(name, text)
        if name == "taskAnswers" and isinstance(value, list) and all(isinstance(v, dict) for v in value):
            for part in value:
                answer.update(part)
            continue
        if "." not in name:
            answer[name] = value
            continue
        *parents, leaf = name.split(".", MAX_NESTING)
        # A name stays whole when one of its parents is a field in its own right.
        if any(".".join(parents[: depth + 1]) in fields for depth in range(len(parents))):
            parents, leaf = [], name
        node = answer
        for parent in parents:
            if not isinstance(node.setdefault(parent, {}), dict):
                node, leaf = answer, name
                break
            node = node[parent]
        node[leaf] = value
    return answer


def _parse_value(name: str, text: Any) -> Any:
    if not isinstance(text, str):
        return text
    stripped = text.strip()
    if stripped in ("", UNANSWERED):
        return None
    if stripped[0] in "[{":
        try:
            return orjson.loads(stripped)
        except orjson.JSONDecodeError:
            return text
    if "inputImageProperties." in name and stripped.isdecimal() and len(stripped) < 10:
        return int(stripped)
    return BOOLEANS.get(stripped.lower(), text)


def is_empty(fields: Mapping[str, Any]) -> bool:
    """Whether nothing was entered. An empty list is an answer: it says that there is nothing to mark."""
    for name, value in fields.items():
        if name == "taskAnswers":
            if not _is_blank(parse_answer({name: value})):
                return False
        elif not _is_blank(value):
            return False
    return True


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip() in ("", UNANSWERED)
    return value is None or (isinstance(value, dict) and all(map(_is_blank, value.values())))


def flatten(answer: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested objects as dotted names, for a table. Lists stay whole."""
    flat: dict[str, Any] = {}
    for name, value in answer.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def bundle_prefix(position: int) -> str:
    """In a HIT of several items, the fields of the first start with `item1.`, and so on."""
    return f"item{position + 1}."


def split_bundle(fields: Mapping[str, str], size: int) -> list[dict[str, str]]:
    """Each item's fields. Those with no item's prefix belong to all."""
    prefixes = tuple(map(bundle_prefix, range(size)))
    shared = {name: value for name, value in fields.items() if not name.startswith(prefixes)}
    return [
        shared | {name.removeprefix(prefix): v for name, v in fields.items() if name.startswith(prefix)}
        for prefix in prefixes
    ]
