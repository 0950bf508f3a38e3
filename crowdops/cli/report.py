"""Commands that show figures: the report, and workers' records."""

import typer

commands = typer.Typer()
worker_commands = typer.Typer()
