"""Serving the exchange."""

from typing import Annotated

import typer

from crowdops.cli.common import DryRun, Json, Yes, gate, note, opened, say, say_json, table_text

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


@worker_commands.command()
def invite(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="New names, or known names or ids.")],
    lead: Annotated[
        bool | None, typer.Option("--lead/--no-lead", help="A lead also reviews work and corrects labels.")
    ] = None,
    url: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="The site's address, in place of `site.url`.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make personal sign-in links to the site. A link is shown only now, and works until revoked.

    Example: crowdops workers invite annotator-1 annotator-2
    """
    from crowdops.campaign import invitations

    with opened(context) as campaign:
        made = invitations.invite(campaign, names, lead, url)
    for known in (each for each in made if not each.is_new):
        note(f"{known.name} is already known as {known.worker}, and this link signs in as that person.")
    if as_json:
        say_json({"invitations": [each._asdict() for each in made]})
    else:
        rows = [(each.name, each.worker, "lead" if each.lead else "worker", each.link) for each in made]
        say(table_text(["name", "id", "role", "link"], rows))


@worker_commands.command()
def revoke(
    context: typer.Context,
    workers: Annotated[list[str], typer.Argument(metavar="WORKER...", help="Ids or names.")],
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """End workers' sign-in links and sessions at once. Their work and pay stay."""
    from crowdops.campaign import invitations

    ask = gate(lambda ids: f"Sign out, and end every link of: {', '.join(ids)}", yes, dry_run)
    with opened(context) as campaign:
        say(f"Revoked {len(invitations.revoke(campaign, workers, ask))} worker(s).")
