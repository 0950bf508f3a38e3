"""The `demo` command."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from crowdops.cli.common import Json, campaign_folder, note, say, say_json
from crowdops.errors import CrowdopsError

commands = typer.Typer()


@commands.command()
def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    as_json: Json = False,
) -> None:
    """Run a whole campaign with a simulated crowd, and write its report.

    Example: crowdops demo my-demo
    """
    from crowdops.cli.main import run
    from crowdops.demo.story import run_demo

    folder = campaign_folder(context) / folder

    def command(*parts: object) -> dict[str, Any]:
        arguments = [str(part) for part in parts]
        note(f"$ crowdops {shlex.join(arguments)}")
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
            code = run(["-C", str(folder), *arguments, "--json"])
        if code:
            raise CrowdopsError(f"The demo stopped at `{arguments[0]}`:\n{errors.getvalue().strip()}")
        return dict(json.loads(out.getvalue()))

    ending = run_demo(folder, command, note)
    if as_json:
        return say_json(asdict(ending))
    errors = {row["method"]: row for row in ending.pose_scores if row["category"] == "(all)"}
    say(
        "\n{workers} simulated workers: {approved} assignments approved, {rejected} rejected, "
        "{held} held for a person.".format(**ending.status)
    )
    say("{labels} labels for ${total}, fees included.".format(**ending.cost))
    say(f"On the {errors['fusion']['compared']} poses that the thesis's rule also settles, mean errors are:")
    for name, method in (("first answer", "first"), ("thesis's rule", "thesis"), ("fused", "fusion")):
        say("  {:14}{translation_cm:.1f} cm, {rotation_degrees:.0f} degrees".format(name, **errors[method]))
    say(f"Masks: IoU {ending.pebble_iou:.2f} on pebbles, {ending.car_iou:.2f} on cars.")
    return say(f"Gallery: {ending.gallery}\nReport:  {ending.report}")
