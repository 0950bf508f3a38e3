"""Where a mask command's answers come from: a file, or a batch of the campaign."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdops.cli.common import note, opened
from crowdops.errors import InputError

if TYPE_CHECKING:
    from crowdops.campaign.batch_masks import MaskBatch

FromBatch = Annotated[
    str | None, typer.Option("--batch", metavar="NAME", help="Take the answers from this batch.")
]


@contextmanager
def mask_batch(
    context: typer.Context, name: str | None, file: Path | None, images: Path | None, scenes: Path | None
) -> Iterator["MaskBatch | None"]:
    if name is None:
        yield None
        return
    if file:
        raise InputError("Give a file or --batch, not both.")
    from crowdops.campaign.batch_masks import open_mask_batch

    with opened(context, fresh=True) as campaign:
        batch = open_mask_batch(campaign, name, images, scenes)
        for assignment, cause in batch.fused.unreadable.items():
            note(f"Set aside assignment {assignment}: {cause}")
        for item, cause in batch.fused.faults.items():
            note(f"Left out item {item}: {cause}")
        yield batch
