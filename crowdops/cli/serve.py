"""Serving the exchange."""

from typing import Annotated

import typer

from crowdops.cli.common import note, opened

commands = typer.Typer()
worker_commands = typer.Typer()


@commands.command()
def serve(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="By default, this machine only.")
    ] = "127.0.0.1",
) -> None:
    """Serve the workers' site and MTurk's Requester API."""
    from crowdops.web.server import run_server

    with opened(context) as campaign:
        run_server(campaign, host, port, lambda address: note(f"Serving {campaign.folder} at {address}"))
