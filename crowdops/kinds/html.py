"""`html`: the user's own page, as a Jinja template or an MTurk one."""

import base64
import html
import mimetypes
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from urllib.parse import unquote

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from crowdops.errors import InputError
from crowdops.formats.answers import bundle_prefix
from crowdops.formats.pages import render_page
from crowdops.formats.storage import is_in_s3, locate, read_bytes, signed_url, version
from crowdops.kinds.base import Data, Kind
from crowdops.kinds.paths import kept_path
from crowdops.kinds.variables import fill, find_slots
from crowdops.ledger.records import Task

COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
SCRIPT = re.compile(r"<script\b.*?</script\s*>", re.IGNORECASE | re.DOTALL)
JINJA_TAG = re.compile(r"\{[{%]")
HOSTED_WIDGET = re.compile(r"<(crowd-(?!form\b)[a-z-]+)", re.IGNORECASE)
FORM = re.compile(r"<(crowd-)?form\b", re.IGNORECASE)
SOURCE = re.compile(
    r"""(<(?:img|video|audio|source)\b[^<>]*?\ssrc\s*=\s*)("[^"]*"|'[^']*'|[^"'\s>]+)""", re.IGNORECASE
)
FILES = "_files"
"""The column that holds, for each `src` that names a file, that file's path in the ledger's form."""
MAX_FILE_BYTES = 2**25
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
        sources = map(_source, SOURCE.finditer(SCRIPT.sub("", COMMENT.sub("", self._fill(data, "")))))
        files = {
            source: self._checked_file(source, items_folder, campaign_folder)
            for source in sources
            if source and not re.match(r"https?://|//|data:", source, re.IGNORECASE)
        }
        data = {name: value for name, value in data.items() if name != FILES}
        return data | {FILES: files} if files else data

    def _checked_file(self, source: str, items_folder: Path, campaign_folder: Path) -> str:
        refusal = f"the page shows {source!r}, which is not an address that workers can load"
        if not self.on_own_site:
            raise ValueError(refusal)
        if not _media_type(source).startswith(("image/", "audio/", "video/")):
            raise ValueError(f"{refusal}, nor the name of a picture, sound or video file")
        try:
            for folder, name in product((items_folder, campaign_folder), (source, unquote(source))):
                path = kept_path(name, "src", folder, campaign_folder)
                if version(location := locate(path, campaign_folder)):
                    if isinstance(location, Path) and location.stat().st_size > MAX_FILE_BYTES:
                        raise ValueError(f"{source!r} is over the limit of 32 MiB; give an https:// address")
                    return path
        except InputError as error:
            raise ValueError(refusal) from error
        raise ValueError(f"{refusal}, nor a file beside the items or in the campaign's folder")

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


def _source(found: re.Match[str]) -> str:
    return html.unescape(found[2].strip("\"'")).strip()


def _media_type(name: str) -> str:
    known = {".webp": "image/webp", ".ogg": "audio/ogg", ".m4a": "audio/mp4", ".flac": "audio/flac"}
    return known.get(Path(name).suffix.lower()) or mimetypes.guess_type(Path(name).name)[0] or ""


def with_media(page: str, bundle: Sequence[Data], folder: Path) -> str:
    """The page with its items' files inside it, since its sandbox has no sign-in to fetch them with."""
    files = {source: path for data in bundle for source, path in data.get(FILES, {}).items()}

    def embedded(found: re.Match[str]) -> str:
        if (source := _source(found)) not in files:
            return found[0]
        if is_in_s3(files[source]):
            return f'{found[1]}"{html.escape(signed_url(files[source]))}"'
        content = base64.b64encode(read_bytes(locate(files[source], folder))).decode()
        return f'{found[1]}"data:{_media_type(source)};base64,{content}"'

    return SOURCE.sub(embedded, page) if files else page
