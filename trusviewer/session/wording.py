"""How facts about a case are put into words, for the worklist, the panel and the status bar."""

import re

import numpy as np

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Index3, OrientationSource, Vector3
from trusviewer.domain.needle import Needle
from trusviewer.domain.plurals import count_of
from trusviewer.domain.sweep import Sweep, SweepGeometry
from trusviewer.domain.volume import Review, Volume
from trusviewer.formats.sweeps.description import missing_frames
from trusviewer.inference.signals import HOW_TO_TRAIN
from trusviewer.report import words
from trusviewer.session.case import Case
from trusviewer.session.loading.images import Outline
from trusviewer.session.review.kept_preview import kept_preview
from trusviewer.session.view.frame_area import frame_area
from trusviewer.study import markup

probability = words.probability
HIDDEN = "Hidden until you have given a PRI-MUS score"
SIDES = {
    "L": "Patient's left",
    "R": "Patient's right",
    "A": "Anterior (away from the probe)",
    "P": "Posterior (the probe's side)",
    "S": "Superior (base)",
    "I": "Inferior (apex)",
}
_PAIRS = ("left and right", "front and back", "base and apex")


def worklist_row(case: Case) -> list[str]:
    """A case's name, result and review state, as the worklist shows them."""
    entry, result = case.entry, ""
    if entry.core and entry.core.site:
        name = entry.core.site
    elif entry.source:
        kind = "Sweep" if case.is_sweep else "Volume"
        name = kind if case.title == entry.patient else case.title
    else:
        name = f"{len(entry.cores)} cores" if entry.cores else case.title
    if case.running:
        result = "running"
    elif case.load_error:
        result = "error"
    elif case.results.refusal:
        result = "no outline" if case.volume else words.NOT_SCORED
    elif case.results.scored and case.hidden:
        result = "hidden"
    elif case.results.scored and case.results.scored.score.card.warning:
        result = words.UNRELIABLE
    elif case.results.scored:
        score = case.results.scored.score
        result = (
            "old"
            if case.results.score_is_old
            else words.probability(score.cancer_probability, score.card.threshold)
        )
    elif volume := short_volume(case):
        result = volume
    elif case.results.outline_refusal:
        result = "no outline"
    elif case.saving.record.results and not (case.loaded or entry.core):
        result = "done"
    return [name, result, "" if case.review is Review.UNREVIEWED else case.review]


def short_volume(case: Case) -> str:
    """A volume, or a still's area, as the worklist gives it. Empty if none is known yet."""
    if not case.loaded:
        return preview.volume if (preview := kept_preview(case)) else ""
    if case.frame and len(case.frame.pixels) == 1 and not case.entry.core:
        return area.figure if (area := frame_area(case)) else ""
    if (outline := case.outline) is None or outline.volume_ml is None:
        return ""
    return ("\N{GREATER-THAN OR EQUAL TO}" if case.cut_off else "") + f"{outline.volume_ml:.1f} mL"


def review(case: Case) -> str:
    """A case's review state, and who last edited it."""
    last = case.annotations.history.last if case.annotations else None
    if last is None:
        return case.review.capitalize()
    return f"{case.review.capitalize()}. Last edit by {last.author}, {words.when(last.time)}"


def length(image: Volume | Frame, start_xyz: Vector3, end_xyz: Vector3) -> str:
    if (length_mm := markup.length_mm(image, start_xyz, end_xyz)) is not None:
        return f"{length_mm:.1f} mm"
    has_scale = isinstance(image, Frame) and (image.regions or image.spacing_mm)
    return "not within one region" if has_scale else "uncalibrated"


def needle(case: Case) -> str:
    region, frame = case.needle, case.frame
    if region is None or frame is None or case.annotations is None:
        return "Needle: none"
    if case.annotations.fields.get(markup.key(markup.NEEDLE, case.view.time_index)):
        origin = "drawn here"
    else:
        origin = "from the file" if frame.needle else "the scanner's guide"
    width = (
        f", {region.width_mm:.1f} mm wide"
        if isinstance(region, Needle) and frame.spacing_mm
        else ""
    )
    rois = f", {len(case.bag.positions) if case.bag else 0} ROIs" if frame.is_rf else ""
    return f"Needle: {origin}{width}{rois}"


def notice(case: Case | None) -> str:
    """The notice that is shown when there is no image to show."""
    if case is None:
        return (
            "Drop a scan or a folder here\n\n"
            "NIfTI, NRRD, MHA, DICOM, micro-ultrasound RF, masks, surfaces and biopsy tables\n\n"
            "Edits are saved as you make them"
        )
    if case.loaded:
        return (
            "This biopsy has no scan. The map shows where its cores were taken\n\n"
            "To add its scan, drop the file or folder here"
        )
    return case.load_error or (
        "Loading…" if case.loading and case.loading.active else "Loading was cancelled"
    )


def sweep(swept: SweepGeometry) -> str:
    count, first, last = len(swept.positions), swept.positions[0], swept.positions[-1]
    if swept.is_fan:
        return f"A fan of {count} frames from {words.angle(first)} to {words.angle(last)}"
    return f"A parallel series of {count} frames over {last - first:.1f} mm"


def probe_edge(native: Sweep) -> str:
    """Which edge of a fan's frames the probe is on, and who says so. Empty for a series."""
    if native.probe_edge_assumed:
        return "The probe is taken to be at the bottom of the frames"
    edge = "top" if native.geometry.probe_at_top else "bottom"
    return f"The user put the probe at the {edge} of the frames" if native.geometry.is_fan else ""


def _rebuilt(native: Sweep) -> str:
    swept, cine = native.geometry, native.cine
    size, pixel = (
        words.TIMES.join(f"{n:.5g}" for n in pair) for pair in (cine.shape[::-1], swept.spacing_mm)
    )
    unused = len(cine.pixels) - len(native)
    lines = (
        sweep(swept),
        f"Left out: {count_of(unused, 'frame')} where the angle turned back or strayed"
        if unused
        else "",
        words.capital(missing_frames(swept)),
        probe_edge(native),
        f"{size} pixels of {pixel} mm",
        ", ".join(
            filter(
                None,
                (f"Rebuilt at {swept.voxel_mm:g} mm", words.probe_radius(swept.probe_radius_mm)),
            )
        ),
    )
    return "\n".join(filter(None, lines))


def gland_volume(case: Case) -> str:
    """A measured volume with all that qualifies it, for a tool tip. Empty if there is none."""
    if not case.loaded:
        return preview.volume_in_full if (preview := kept_preview(case)) else ""
    if not (case.volume and case.outline and (size := case.outline.volume_ml) is not None):
        return ""
    radius = words.probe_radius(case.volume.grid.probe_radius_mm)
    return ", ".join(filter(None, (words.volume(size, case.cut_off), radius)))


def geometry(image: Volume | Frame) -> str:
    """Size, spacing and where that came from, in the file's axis order."""
    if isinstance(image, Volume) and image.sweep:
        return _rebuilt(image.sweep)
    grid, axes = image.grid, 3 if isinstance(image, Volume) else 2
    size = words.TIMES.join(map(str, grid.size_xyz[:axes]))
    if isinstance(image, Frame):
        size = f"RF, {size}" if image.is_rf else size
        size = f"{size}, {len(image.pixels)} frames" if len(image.pixels) > 1 else size
        size = f"IQ envelope, {size}" if image.from_iq else size
    remark = f"\n{sentence(grid.conflict)}" if grid.conflict else ""
    if isinstance(image, Frame) and image.slice_grid:
        remark = "\nIf its frames are slices, Image > Calibrate makes it a volume"
    if isinstance(image, Frame) and image.positions and not image.is_fan:
        remark += "\nIf its frames are a sweep, say so in Image > Sweep"
    elif isinstance(image, Frame) and image.is_fan and grid.spacing_mm is None:
        remark += "\nIt is a sweep, and is rebuilt in 3D once you calibrate it"
    elif isinstance(image, Frame) and image.angle_deg is not None:
        remark += f"\nTaken with the probe at {words.angle(image.angle_deg)}"
    if grid.spacing_mm is None:
        return f"{size}\n{sentence(grid.spacing_source)}{remark}"
    spacing = words.TIMES.join(f"{step:.5g}" for step in grid.spacing_mm[:axes])
    return f"{size}\n{spacing} mm ({grid.spacing_source}){remark}"


def orientation(volume: Volume) -> str:
    if volume.sweep and volume.sweep.geometry.is_fan and volume.orientation.known_axes < 3:
        return "To name left and right, or base and apex, click a ? at a plane's edge"
    if volume.named_axes is None:
        if volume.grid.oriented:
            return "Orientation from the file"
        twice = volume.grid.orientation_source is OrientationSource.CONTRADICTORY
        return f"Orientation not known: the file {'gives two' if twice else 'does not give it'}"
    if volume.named_axes.along_probe is not None and volume.named_axes.known_axes < 3:
        sides = "Base and apex" + (
            ", and left and right," if volume.named_axes.known_axes < 2 else ""
        )
        return f"Planes as the model found them. {sides} are not known"
    known = volume.named_axes.places.values()
    missing = "; ".join(pair for place, pair in enumerate(_PAIRS) if place not in known)
    return "Orientation set by the user" + (f". Not known: {missing}" if missing else "")


def position(volume: Volume, index_xyz: Index3) -> str:
    grid, (x, y, z) = volume.grid, index_xyz
    value = f"{volume.voxels_zyx[z, y, x]:.5g}"
    voxel = f"brightness {value}" if volume.sweep else f"voxel {x}, {y}, {z} = {value}"
    if grid.spacing_mm is None:
        return voxel
    if volume.sweep:
        return _place_in_sweep(volume.sweep.geometry, index_xyz, voxel)
    if grid.oriented and volume.named_axes is None:
        pairs = zip(("RL", "AP", "IS"), grid.point_lps(index_xyz).tolist(), strict=True)
        place = "  ".join(f"{sides[value >= 0]} {abs(value):.1f}" for sides, value in pairs)
        return f"{place} mm    {voxel}"
    offsets = ", ".join(f"{value:.1f}" for value in np.multiply(index_xyz, grid.spacing_mm))
    return f"{offsets} mm from the image's corner    {voxel}"


def _place_in_sweep(swept: SweepGeometry, index_xyz: Index3, voxel: str) -> str:
    point = swept.grid.point_lps(index_xyz)
    if not swept.covers(point):
        return "Not covered by the sweep"
    along = float(swept.position_of(swept.from_mm(point)[0]))
    if swept.probe_radius_mm is None:
        return f"{along:.1f} mm from the first frame    {voxel}"
    depth = np.hypot(*point[1:]) - swept.probe_radius_mm
    return f"{words.angle(along)}, {depth:.1f} mm from the probe    {voxel}"


def refusal(reason: str) -> str:
    """A model's refusal as a sentence, without the advice for which the window has a button."""
    return sentence(reason.partition(f". {HOW_TO_TRAIN}")[0])


def thin_line(other: Outline) -> str:
    """What the second outline on show is."""
    return f"The thin line is the outline {other.origin[0].lower()}{other.origin[1:]}"


def sentence(text: str) -> str:
    """Begin with a capital, unless the first word is a file's or a model's name."""
    return text[0].upper() + text[1:] if re.match(r"[a-z]+ |uncalibrated", text) else text
