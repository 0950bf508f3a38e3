"""Options that the mask commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class DepthChoice(StrEnum):
    lidar = "lidar"
    stereo = "stereo"
    hybrid = "hybrid"
    none = "none"


Answers = Annotated[Path | None, typer.Argument(metavar="[ANSWERS]", help="Mask answers, as JSON Lines.")]
Scenes = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A scene in the KITTI object layout, or a folder of them.")
]
Images = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Photos to use, by file name, for URLs and missing paths.")
]
Depth = Annotated[
    DepthChoice | None, typer.Option(help="The depth to use. By default, the best that each frame has.")
]
Classes = Annotated[str, typer.Option(metavar="A,B", help="The classes to segment from boxes alone, or all.")]
Sam = Annotated[bool, typer.Option("--sam", help="Add SAM 2 as one more potential. Needs the sam extra.")]
SamModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="A SAM 2 checkpoint or folder. Implies --sam.")
]
Cad = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Your own vehicle meshes, instead of the built-in shapes.")
]
Weights = Annotated[Path | None, typer.Option(metavar="FILE", help="Weights from `crowdops train`.")]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, max=1024, metavar="N", help="Processes. By default one a core, or one with --sam."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster. Needs the dask extra.")
]
Paper = Annotated[bool, typer.Option("--paper", help="Only the paper's potentials, in its linear energy.")]
Added = Annotated[list[str] | None, typer.Option("--with", metavar="POTENTIAL", help="Add a potential.")]
Dropped = Annotated[list[str] | None, typer.Option("--without", metavar="POTENTIAL", help="Leave one out.")]
