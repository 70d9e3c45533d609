from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json, Overwrite, Segments, Spacing, TimeIndex
from trusviewer.cli.output import show
from trusviewer.cli.sweep_options import Angles, ProbeAt, ProbeRadius, Step, Voxel, sweep_choices
from trusviewer.domain.errors import TrusError, about


def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A file, or a DICOM series folder.")],
    out: Annotated[
        Path,
        typer.Argument(
            help=".nii.gz, .nii, .nrrd, .mha, .png; a mask also .seg.nrrd, .stl, .ply, .dcm."
        ),
    ],
    like: Annotated[
        Path | None, typer.Option(help="Put a mask or surface on this image's grid.")
    ] = None,
    flip: Annotated[
        bool | None,
        typer.Option(
            "--flip/--no-flip", help="With --like a frame: whether the mask is stored upside down."
        ),
    ] = None,
    segment: Segments = None,
    frame: TimeIndex = None,
    core: Annotated[str | None, typer.Option(help="Which core of an HDF5 cohort.")] = None,
    spacing: Spacing = None,
    angles: Angles = None,
    step: Step = None,
    probe_radius: ProbeRadius = None,
    probe_at: ProbeAt = None,
    voxel: Voxel = None,
    keep_identity: Annotated[
        bool,
        typer.Option(
            "--keep-identity",
            help="Blank no pixels, keep segments' names, and name the patient in a DICOM SEG.",
        ),
    ] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write an image or a mask in another format, with its geometry and no patient's tags.

    What lies outside a DICOM picture's ultrasound regions is blanked. Text inside them, or in a
    picture that has none, stays in the pixels, except a sweep's: `study export` removes it all.
    """
    from dataclasses import replace

    from trusviewer.cli.inputs import check_free, read_input
    from trusviewer.domain.frame import Frame
    from trusviewer.domain.volume import Mask, Volume
    from trusviewer.export.deidentify import for_file
    from trusviewer.formats.description import describe, kind_of
    from trusviewer.formats.discovery.sweep_files import outline_source
    from trusviewer.formats.masks.gland import MaskChoice, gland_only, with_segments
    from trusviewer.formats.reading import read_outline
    from trusviewer.formats.writing import check_name, write
    from trusviewer.rf.bmode import bmode_picture
    from trusviewer.session.exporting.annotation_export import OUTLINE_ENDINGS, write_outline
    from trusviewer.session.loading.inputs import checked_time, one_source

    check_name(out, OUTLINE_ENDINGS)
    gland_alone = out.suffix.lower() in (".stl", ".ply", ".dcm")
    sweep = sweep_choices(angles, step, probe_radius, probe_at, voxel)
    host = like and one_source(like, core, sweep.declared)
    if like and source.is_dir() and any(source.glob("*.[pP][nN][gG]")):
        given = outline_source(source)
    else:
        given = one_source(source, None if like else core, sweep.declared and not like)
    with about((host or given).path):
        check_free(out, overwrite, [given, host or given])
        image = read_input(host or given, spacing, sweep)
        if host and isinstance(image, Mask):  # Only its grid is needed.
            image = Volume(image.inside_zyx, image.grid)
        if host and isinstance(image, Frame | Volume):
            image = read_outline(given, image, MaskChoice(tuple(segment or ()), flip))
        elif host or not isinstance(image, Frame | Volume | Mask):
            lone_surface = kind_of(image) == "surface" and not host
            hint = "; give --like IMAGE to make a mask of it" if lone_surface else ""
            raise TrusError(f"it is of the kind '{kind_of(image)}', not an image{hint}")
        if segment and not isinstance(image, Mask):
            raise TrusError("--segment is for a mask")
        if isinstance(image, Mask) and (segment or gland_alone):
            image = gland_only(with_segments(image, () if host else segment or ()))
        if isinstance(image, Frame):
            if frame is not None:
                image = replace(image, pixels=image.pixels[checked_time(image, frame)][None])
            if image.is_rf and out.suffix.lower() == ".png" and len(image.pixels) == 1:
                image = bmode_picture(image)
        elif frame is not None:
            raise TrusError("--frame picks one picture of a cine or an RF file, and IN is neither")
    copies: list[Path] = []
    if isinstance(image, Mask) and gland_alone:
        copies = write_outline(out, image, host or None, keep_identity)[1:]
    else:
        image = image if keep_identity else for_file(image)
        write(out, image)
    text_remains = False
    if isinstance(image, Frame) and not image.is_rf:
        from trusviewer.export.scan_area import has_text

        text_remains = has_text(image.pixels[0])
    result = {"path": str(out), **describe(image)}
    warning = ". It still shows text, which may name the patient" if text_remains else ""
    summary = f"Wrote {out}: {result['kind']}, {result['spacing_source']}{warning}"
    if (radius_mm := image.grid.probe_radius_mm) is not None:
        summary += f"; probe radius {radius_mm:g} mm"
    if copies:
        result["source_copy"] = str(copies[0].parent if copies[1:] else copies[0])
        summary += f". The image that it refers to is {result['source_copy']}"
    show(result, as_json, lambda _: summary)
