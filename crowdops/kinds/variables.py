"""MTurk's `${variables}`. Unlike on MTurk, a value stays text wherever in the page it lands."""

import html
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from crowdops.formats.table import cell_text

VARIABLE = re.compile(r"\$\{\s*([A-Za-z_][\w-]*)\s*\}")
CODE = re.compile(
    r"""<!--.*?-->|<script\b[^>]*>(?P<script>.*?)</script\s*>"""
    r"""|\son[a-z]+\s*=\s*(?:"(?P<double>[^"]*)"|'(?P<single>[^']*)')""",
    re.IGNORECASE | re.DOTALL,
)
SCRIPT_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`""", re.DOTALL
)
UNQUOTED_ATTRIBUTE = re.compile(r"<[a-z][^<>]*=[^\s\"'<>]*$", re.IGNORECASE)
UNSAFE_IN_SCRIPT = re.compile("[\x00-\x1f\"'`\\\\<>&$/\u2028\u2029]")


class Slot(NamedTuple):
    start: int
    end: int
    name: str
    escape: Callable[[str], str]
    optional: bool
    """In a comment or a JavaScript template literal, where `${x}` need not be meant for us."""


def _in_string(text: str) -> str:
    return UNSAFE_IN_SCRIPT.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _as_script_value(text: str) -> str:
    """JSON stays the value that it is; anything else becomes a string."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    return json.dumps(value).replace("<", "\\u003c")


def _in_unquoted_attribute(text: str) -> str:
    return re.sub(r"\s", lambda found: f"&#{ord(found[0])};", html.escape(text))


def find_slots(page: str) -> list[Slot]:
    code = list(CODE.finditer(page))
    return [_slot(page, variable, code) for variable in VARIABLE.finditer(page)]


def _slot(page: str, variable: re.Match[str], code: list[re.Match[str]]) -> Slot:
    place, where = variable.start(), (variable.start(), variable.end(), variable[1])
    around = next((found for found in code if found.start() <= place < found.end()), None)
    if around is None or not around.lastgroup or place < around.start(around.lastgroup):
        unquoted = UNQUOTED_ATTRIBUTE.search(page, max(0, place - 500), place)
        in_comment = around is not None and not around.lastgroup
        return Slot(*where, _in_unquoted_attribute if unquoted else html.escape, in_comment)
    tokens: Iterator[re.Match[str]] = SCRIPT_TOKEN.finditer(page, *around.span(around.lastgroup))
    token = next((found[0] for found in tokens if found.start() <= place < found.end()), "")
    in_script = _in_string if token else _as_script_value
    escape = in_script if around.lastgroup == "script" else lambda text: html.escape(in_script(text))
    return Slot(*where, escape, token.startswith(("`", "/")))


def fill(page: str, slots: list[Slot], data: Mapping[str, Any], markup: Collection[str]) -> str:
    parts, done = [], 0
    for slot in slots:
        if slot.name in data:
            text = cell_text(data[slot.name])
            parts += [page[done : slot.start], text if slot.name in markup else slot.escape(text)]
            done = slot.end
    return "".join(parts) + page[done:]
