"""How facts about a case are put into words, for the worklist, the panel and the status bar."""

import re

import numpy as np

from trusviewer.domain.core import Core
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Index3
from trusviewer.domain.volume import Review, Volume
from trusviewer.formats.sources import Entry
from trusviewer.session.case import Case

SIDES = {
    "L": "Patient's left",
    "R": "Patient's right",
    "A": "Anterior (away from the probe)",
    "P": "Posterior (the probe's side)",
    "S": "Superior (base)",
    "I": "Inferior (apex)",
}
_TIMES = " \N{MULTIPLICATION SIGN} "


def probability(value: float) -> str:
    """No model is certain, so the ends are never rounded to 0 or 1."""
    return "< 0.01" if value < 0.005 else "> 0.99" if value >= 0.995 else f"{value:.2f}"


def status(case: Case) -> str:
    if case.busy:
        return "running"
    if case.load_error:
        return "cannot open"
    if case.refusal:
        return "no result"
    if case.scored:
        return f"p {probability(case.scored.score.cancer_probability)}"
    if case.outline and case.outline.volume_ml is not None:
        return case.outline.mask.review or f"{case.outline.volume_ml:.1f} mL"
    return ""


def review(case: Case) -> str:
    state = case.outline.mask.review if case.outline else None
    if state is Review.ACCEPTED:
        return "Accepted, not yet saved" if case.unsaved else "Accepted"
    return "Unreviewed" if state else ""


def pathology(core: Core) -> str:
    grade = core.grade
    if grade is None:
        return "Pending"
    group = f" (group {grade.group})" if grade.patterns else ""
    share = f", {core.involvement_percent:.0f}%" if core.involvement_percent else ""
    return f"{grade}{group}{share}"


def biopsy(entry: Entry) -> str:
    """A frame's core, or all the cores of a volume or a table."""
    lines = [
        f"{core.site or core.core_id}: {pathology(core)}"
        for core in filter(None, (entry.core, *entry.cores))
    ]
    if entry.cores:
        positive = sum(bool(core.grade and core.grade.cancer) for core in entry.cores)
        lines.insert(0, f"Cancer in {positive} of {len(entry.cores)} cores")
    return "\n".join(lines)


def notice(case: Case | None) -> str:
    """What stands in place of an image."""
    if case is None:
        return (
            "Drop a scan or a folder here\n\n"
            "NIfTI, NRRD, MHA, DICOM, micro-ultrasound RF, masks, surfaces and biopsy tables\n\n"
            "File > Open the demo patient shows what the viewer does"
        )
    if case.loaded:
        return "These cores have no image"
    return case.load_error or (
        "Loading…" if case.loading and case.loading.active else "Loading was cancelled"
    )


def geometry(image: Volume | Frame) -> str:
    """Size, spacing and where that came from, in the file's axis order."""
    grid, axes = image.grid, 3 if isinstance(image, Volume) else 2
    size = _TIMES.join(map(str, grid.size_xyz[:axes]))
    if isinstance(image, Frame):
        size = f"{'RF, ' * image.is_rf}{size}" + f", {len(image.pixels)} frames" * (
            len(image.pixels) > 1
        )
    if grid.spacing_mm is None:
        return f"{size}\n{sentence(grid.spacing_source)}"
    spacing = _TIMES.join(f"{step:.5g}" for step in grid.spacing_mm[:axes])
    return f"{size}\n{spacing} mm ({grid.spacing_source})"


def orientation(volume: Volume) -> str:
    if volume.named_axes is None:
        return f"Orientation {'from the ' * volume.grid.oriented}{volume.grid.orientation_source}"
    missing = 3 - volume.named_axes.known_axes
    return "Orientation set by the user" + f", {missing} of 3 axes still unknown" * bool(missing)


def position(volume: Volume, index_xyz: Index3) -> str:
    grid, (x, y, z) = volume.grid, index_xyz
    voxel = f"voxel {x}, {y}, {z} = {volume.voxels_zyx[z, y, x]:.5g}"
    if grid.spacing_mm is None:
        return voxel
    if grid.oriented and volume.named_axes is None:
        pairs = zip(("RL", "AP", "IS"), grid.point_lps(index_xyz).tolist(), strict=True)
        place = "  ".join(f"{sides[value >= 0]} {abs(value):.1f}" for sides, value in pairs)
        return f"{place} mm    {voxel}"
    offsets = ", ".join(f"{value:.1f}" for value in np.multiply(index_xyz, grid.spacing_mm))
    return f"{offsets} mm from the first voxel    {voxel}"


def sentence(text: str) -> str:
    """Begin with a capital, unless the first word is a file's or a model's name."""
    return text[0].upper() + text[1:] if re.match(r"[a-z]+ |uncalibrated", text) else text
