"""Write cli.md and config.md from the code: `make docs`. A test fails when they are out of date."""

import inspect
import json
from enum import EnumType
from pathlib import Path
from typing import Annotated, NamedTuple, get_args, get_origin

from typer.models import OptionInfo

from crowdops.cli.main import app
from crowdops.config.campaign import Config, nested_settings
from crowdops.config.values import UNIT_SECONDS, parse_seconds
from crowdops.money import decimal_text

NOTICE = "<!-- Written by docs/make_reference.py. -->"
CLI_OPENING = """# Commands

    crowdops [-C CAMPAIGN] COMMAND

Results go to stdout; progress and warnings go to stderr. The exit code is 0 when done, 1 on a failure,
and 2 for bad input or usage. Options that several commands share are not repeated below:

| Option | |
|---|---|
| `--json` | Print the result as JSON. |
| `--yes` | Do not ask. Without a terminal, a command that spends money or affects workers needs it. |
| `--dry-run` | Show what would be done, and do none of it. |
"""
CONFIG_OPENING = """# crowdops.toml

Paths are relative to this file. Write amounts as text in whole cents (`"0.15"`), and durations as
`"90s"`, `"30m"`, `"2h"` or `"7d"`. A key that is not listed here is an error. A task is frozen when it is
posted, so later edits reach only later posts; `annotations` alone is read afresh, since a store
can move.
"""
SHARED = ("--json", "--yes", "--dry-run")


class Parameter(NamedTuple):
    spelling: str
    help: str
    is_option: bool
    required: bool


def every_command(group=app, path=()):
    """Each command's words, and its function."""
    if path and group.registered_callback and group.registered_callback.invoke_without_command is True:
        yield " ".join(path), group.registered_callback.callback
    for command in group.registered_commands:
        yield " ".join((*path, command.name or command.callback.__name__)), command.callback
    for inner in group.registered_groups:
        yield from every_command(
            inner.typer_instance, (*path, inner.name) if isinstance(inner.name, str) else path
        )


def cell(text):
    return text.replace("|", "\\|")


def choices_of(annotation):
    if isinstance(annotation, EnumType):
        return [each.value for each in annotation]
    parts = get_args(annotation)
    return [word for each in parts for word in ([each] if isinstance(each, str) else choices_of(each))]


def parameters_of(function):
    for name, given in inspect.signature(function).parameters.items():
        if get_origin(given.annotation) is not Annotated:
            continue
        kind, info = get_args(given.annotation)
        required, text = given.default is given.empty, info.help or ""
        if not isinstance(info, OptionInfo):
            yield Parameter(info.metavar.strip("[]"), text, False, required)
            continue
        flag = info.default if isinstance(info.default, str) else f"--{name.replace('_', '-')}"
        value = "" if kind is bool else info.metavar or "|".join(choices_of(kind)) or "VALUE"
        if not required and given.default not in (None, False, ""):
            text += f" Default: `{given.default}`."
        yield Parameter(f"{flag} {value}".strip(), text.strip(), True, required)


def command_section(name, function):
    parameters = list(parameters_of(function))
    usage = [
        each.spelling if each.required else f"[{each.spelling}]"
        for each in sorted(parameters, key=lambda each: each.is_option)
        if each.required or not each.is_option or each.spelling in SHARED
    ]
    text, _, examples = inspect.getdoc(function).replace("\b\n", "").partition("Example")
    listed = [each for each in parameters if each.help and each.spelling not in SHARED]
    rows = [f"| `{cell(each.spelling)}` | {cell(each.help)} |" for each in listed]
    parts = [
        f"## {name}",
        f"`{' '.join(('crowdops', name, *usage))}`",
        text.strip(),
        "\n".join(("| | |", "|---|---|", *rows)) if rows else "",
        "\n".join(f"    {line.strip()}" for line in examples.partition(":")[2].strip().splitlines()),
    ]
    return "\n\n".join(filter(None, parts))


def cli_page():
    return (
        "\n\n".join(
            (NOTICE, CLI_OPENING.strip(), *(command_section(*each) for each in sorted(every_command())))
        )
        + "\n"
    )


def default_text(field):
    if field.is_required():
        return "required"
    value = field.default
    if value in (None, "", [], {}):
        return ""
    checks = [getattr(each, "func", None) for each in field.metadata]
    if parse_seconds in checks:
        unit = max((unit for unit, size in UNIT_SECONDS.items() if value % size == 0), key=UNIT_SECONDS.get)
        value = f"{value // UNIT_SECONDS[unit]}{unit}"
    elif decimal_text in checks:
        value = decimal_text(value)
    return f"`{json.dumps(value)}`"


def table_sections(settings, heading, description, prefix=""):
    rows, nested = [], []
    for name, field in settings.model_fields.items():
        if table := next(nested_settings(field.annotation), None):
            origin = get_origin(field.annotation)
            path = prefix + name + ".NAME" * (origin is dict)
            title = f"`[[{path}]]`" if origin is list else f"`[{path}]`"
            nested += table_sections(table, title, field.description, f"{path}.")
        else:
            choices = [word for word in choices_of(field.annotation) if f"`{word}`" not in field.description]
            listed = f" One of {', '.join(f'`{word}`' for word in choices_of(field.annotation))}." * bool(
                choices
            )
            rows.append(f"| `{name}` | {default_text(field)} | {cell(field.description)}{listed} |")
    table = "\n".join(("| Key | Default | |", "|---|---|---|", *rows))
    return ["\n\n".join(filter(None, (f"## {heading}", description, table))), *nested]


def config_page():
    return (
        "\n\n".join((NOTICE, CONFIG_OPENING.strip(), *table_sections(Config, "Top of the file", ""))) + "\n"
    )


PAGES = {"cli.md": cli_page, "config.md": config_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
