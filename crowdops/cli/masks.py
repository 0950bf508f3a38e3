"""Commands for masks."""

import typer

commands = typer.Typer()
