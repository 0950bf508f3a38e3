"""Keys for the Requester API."""

from typing import Annotated

import typer

from crowdops.cli.common import Json, opened, say, say_json, table_text

commands = typer.Typer(help="Keys for the Requester API that `serve` answers.", no_args_is_help=True)


@commands.command()
def create(
    context: typer.Context,
    label: Annotated[str, typer.Option(metavar="TEXT", help="Whose key it is.")] = "",
    as_json: Json = False,
) -> None:
    """Make a key. Its secret is shown only now, and its holder can spend the budget."""
    from crowdops.exchange.keys import create_key

    with opened(context) as campaign, campaign.exchange.turn() as turn:
        key, secret = create_key(turn, label)
    if as_json:
        say_json({"access_key_id": key, "secret_access_key": secret})
    else:
        say(f"export AWS_ACCESS_KEY_ID={key}\nexport AWS_SECRET_ACCESS_KEY={secret}")


@commands.command("list")
def list_(context: typer.Context, as_json: Json = False) -> None:
    """List keys, without their secrets."""
    from crowdops.clock import format_time
    from crowdops.exchange.keys import list_keys

    with opened(context) as campaign, campaign.exchange.turn() as turn:
        rows = list_keys(turn)
    header = ["access_key_id", "label", "created", "revoked"]
    cells = [
        [key, label, format_time(created), revoked and format_time(revoked)]
        for key, label, created, revoked in rows
    ]
    say_json({"keys": [dict(zip(header, row, strict=True)) for row in cells]}) if as_json else say(
        table_text(header, cells)
    )


@commands.command()
def revoke(context: typer.Context, key: Annotated[str, typer.Argument(metavar="ACCESS_KEY_ID")]) -> None:
    """Stop a key from working, at once."""
    from crowdops.exchange.keys import revoke_key

    with opened(context) as campaign, campaign.exchange.turn() as turn:
        revoke_key(turn, key)
    say(f"Revoked {key}.")
