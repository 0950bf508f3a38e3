"""Rendering our own HTML templates. Everything put into a page is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from crowdops.clock import format_duration, format_time
from crowdops.money import money_text


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("crowdops.templates", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(money=money_text, time=format_time, duration=format_duration)
    return environment


def render_page(template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(values)
