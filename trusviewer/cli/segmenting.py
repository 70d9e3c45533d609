"""What `segment` reports of the size of an outline."""

from typing import TYPE_CHECKING

from trusviewer.cli.output import Result

if TYPE_CHECKING:
    from trusviewer.domain.volume import Mask


def volume_facts(mask: "Mask") -> Result:
    appraisal = mask.appraisal
    assert appraisal is not None
    return {
        "volume_ml": mask.volume_ml,
        "cut_off": mask.cut_off,
        "probe_radius_mm": mask.grid.probe_radius_mm,
        "confidence": appraisal.confidence,
        "probe_axis": appraisal.along_probe,
        "doubtful_slices": appraisal.doubtful_slices,
    }


def frame_facts(mask: "Mask") -> Result:
    """A cine has an area for each frame, which is 0 where the model found no gland."""
    area_mm2 = mask.area_mm2
    areas = area_mm2 if isinstance(area_mm2, list) else [area_mm2]
    return {"area_mm2": area_mm2, "frames": len(areas), "frames_outlined": sum(map(bool, areas))}


def size_in_words(result: Result) -> str:
    return _area_in_words(result) if "area_mm2" in result else _volume_in_words(result)


def _volume_in_words(result: Result) -> str:
    from trusviewer.report.words import volume

    size = volume(result["volume_ml"], result["cut_off"])
    if result["probe_radius_mm"] is not None:
        size += f" with a probe radius of {result['probe_radius_mm']:g} mm"
    return size + (" (the gland runs out of the scan)" if result["cut_off"] else "")


def _area_in_words(result: Result) -> str:
    if result["frames"] == 1:
        return f"{result['area_mm2']:.0f} mm²"
    areas = list(filter(None, result["area_mm2"]))
    span = f"{min(areas):.0f} to {max(areas):.0f} mm²"
    return f"a gland on {len(areas)} of {result['frames']} frames, {span}"
