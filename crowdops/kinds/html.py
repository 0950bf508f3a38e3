"""`html`: the user's own page, as a Jinja template or an MTurk one."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from crowdops.formats.answers import bundle_prefix
from crowdops.formats.pages import render_page
from crowdops.kinds.base import Data, Kind
from crowdops.kinds.variables import fill, find_slots
from crowdops.ledger.records import Task

COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
JINJA_TAG = re.compile(r"\{[{%]")
HOSTED_WIDGET = re.compile(r"<(crowd-(?!form\b)[a-z-]+)", re.IGNORECASE)
FORM = re.compile(r"<(crowd-)?form\b", re.IGNORECASE)
SOURCE = re.compile(r"""<(?:img|video|audio|source)\b[^<>]*?\ssrc\s*=\s*["']?([^"'\s>]+)""", re.IGNORECASE)
REPLACEMENTS = dict.fromkeys(
    ("crowd-polygon", "crowd-semantic-segmentation", "crowd-instance-segmentation"), "mask"
)


class HtmlKind(Kind):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._page = task.page or ""
        if widget := HOSTED_WIDGET.search(COMMENT.sub("", self._page)):
            name = widget[1].lower()
            remedy = f'kind = "{REPLACEMENTS[name]}"' if name in REPLACEMENTS else "plain HTML inputs"
            raise ValueError(
                f"<{name}> needs Amazon's hosted widgets, which closed with MTurk; use {remedy} instead"
            )
        self._slots = find_slots(self._page)
        self._columns = list(dict.fromkeys(slot.name for slot in self._slots if not slot.optional))
        self._jinja: Template | None = None
        if not self._columns and JINJA_TAG.search(self._page):
            self._compile_jinja()

    def _compile_jinja(self) -> None:
        environment = SandboxedEnvironment(autoescape=True, undefined=StrictUndefined)
        try:
            names = meta.find_undeclared_variables(environment.parse(self._page))
            self._jinja = environment.from_string(self._page)
        except TemplateSyntaxError as error:
            raise ValueError(f"line {error.lineno} is not valid Jinja: {error.message}") from error
        self._columns = sorted(names - {"prefix"})

    def columns(self) -> list[str]:
        return self._columns

    def check_item(self, data: Data, items_folder: Path, campaign_folder: Path) -> Data:
        if self._jinja is None:  # Jinja decides for itself, since a template may give a default
            super().check_item(data, items_folder, campaign_folder)
        for source in SOURCE.findall(COMMENT.sub("", self._fill(data, ""))):
            if not re.match(r"https?://|//|data:", source, re.IGNORECASE):
                raise ValueError(
                    f"the page shows {html.unescape(source)!r}, which is not an address that workers can load"
                )
        return data

    def render(self, bundle: Sequence[Data]) -> str:
        if len(bundle) > 1 and ("prefix" not in self._page or FORM.search(self._page)):
            raise ValueError(
                'with `bundle`, the template must hold no form, and name its inputs "{{ prefix }}NAME"'
            )
        parts = [
            self._fill(data, bundle_prefix(place) * (len(bundle) > 1)) for place, data in enumerate(bundle)
        ]
        if FORM.search(COMMENT.sub("", parts[0])):
            return parts[0]
        return render_page("tasks/form.html", task=self.task.settings, parts=[Markup(part) for part in parts])

    def _fill(self, data: Data, prefix: str) -> str:
        markup = self.task.settings.markup
        if self._jinja is None:
            return fill(self._page, self._slots, data, markup)
        try:
            return self._jinja.render(
                data | {name: Markup(data[name]) for name in markup if name in data}, prefix=prefix
            )
        except (TemplateError, ArithmeticError, TypeError) as error:
            raise ValueError(f"the template fails on this item: {error}") from error
