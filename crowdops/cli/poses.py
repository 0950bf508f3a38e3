"""Commands for poses."""

import typer

commands = typer.Typer()
