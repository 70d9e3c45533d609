from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json
from trusviewer.cli.output import progress_bar, show
from trusviewer.domain.errors import TrusError, about


class Kind(StrEnum):
    VOLUMES = "volumes"
    FRAMES = "frames"
    SWEEPS = "sweeps"
    CORES = "cores"


class Fire(StrEnum):
    SIDE = "side-fire"
    END = "end-fire"


def simulate(
    kind: Kind,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    count: Annotated[int, typer.Option(min=1, help="How many to write.")] = 20,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    probe: Annotated[Fire | None, typer.Option(help="For volumes. Default: both kinds.")] = None,
    scanner: Annotated[
        int, typer.Option(min=0, help="For volumes: a number over 0 fixes one scanner's look.")
    ] = 0,
    easy: Annotated[
        bool, typer.Option("--easy", help="For cores: plain lesions, no mimics, true needles.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write simulated volumes, frames or sweeps with gland masks, or RF cores with their grades."""
    from trusviewer.simulate import folders
    from trusviewer.simulate.cores import EASY, HARD
    from trusviewer.simulate.volumes import Site

    if kind is not Kind.VOLUMES and (probe or scanner):
        raise TrusError("--probe and --scanner are for volumes")
    if kind is not Kind.CORES and easy:
        raise TrusError("--easy is for cores")
    with about(folder):
        if folder.exists() and any(folder.iterdir()):
            raise TrusError("not empty; simulated data must not mix with what is there")
    with progress_bar(f"Simulating {kind}") as progress:
        if kind is Kind.CORES:
            folders.write_core_folder(folder, count, seed, progress, EASY if easy else HARD)
        elif kind is Kind.FRAMES:
            folders.write_frame_folder(folder, count, seed, progress)
        elif kind is Kind.SWEEPS:
            folders.write_sweep_folder(folder, count, seed, progress)
        else:
            site = Site(None if probe is None else probe is Fire.END, scanner)
            folders.write_volume_folder(folder, count, seed, progress, site)
    result = {"kind": kind, "folder": str(folder), "count": count, "seed": seed}
    show(result, as_json, lambda _: f"Wrote {count} simulated {kind} to {folder}")
