"""What is reported of a case's labels and rulers."""

from collections.abc import Sequence

from trusviewer.domain.geometry import vector3
from trusviewer.domain.label import unused_name
from trusviewer.domain.lesion import Lesion, Measurement
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.formats.masks.plain_names import plain_or
from trusviewer.session.case import Case
from trusviewer.session.labels.measuring import Surroundings, measure_all
from trusviewer.session.view import sweep_frames
from trusviewer.session.view.sweep_canvas import SweepCanvas
from trusviewer.study import label_fields, markup
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


def label_findings(case: Case) -> dict[str, Lesion]:
    """Each label that marks something, lesion or not, by its key."""
    if not ((image := case.image) and (regions := case.labels)):
        return {}

    def needle_at(time: int) -> Needle | PaintedNeedle | None:
        frame, annotations = case.frame, case.annotations
        return markup.needle(annotations, frame, time) if frame and annotations else None

    outline, core = case.outline, case.entry.core
    around = Surroundings(
        image,
        outline.surface if outline and not case.cut_off else None,
        case.tracks,
        {key: number for number, key in enumerate(case.biopsy.cores if case.biopsy else (), 1)},
        core.key if core else None,
        needle_at,
    )
    return {label.key: found for label, found in measure_all(regions, around)}


def lesions_of(case: Case) -> list[Lesion]:
    lesions = {region.label.key for region in case.labels if region.label.is_lesion}
    return [found for key, found in label_findings(case).items() if key in lesions]


def _native_frame(case: Case, *ends_xyz: Sequence[float]) -> int | None:
    """The frame of a sweep in which a ruler lies, if there is one."""
    if case.sweep is None:
        return None
    geometry = case.sweep.geometry
    frame = sweep_frames.nearest(geometry, ends_xyz[0])
    return frame if all(map(SweepCanvas.of_sweep(geometry, frame).holds, ends_xyz)) else None


def measurements_of(case: Case) -> list[Measurement]:
    if not (case.annotations and (image := case.image)):
        return []
    core, rulers = case.entry.core, label_fields.named_rulers(case.annotations)
    plain = [plain_or(name, "") for _, _, name in rulers]
    for index, name in enumerate(plain):
        plain[index] = name or unused_name("Ruler", plain)
    return [
        Measurement(
            name,
            plain_name,
            (vector3(start), vector3(end)),
            markup.length_mm(image, start, end),
            round(start[2]) if case.frame else _native_frame(case, start, end),
            core.key if core else None,
        )
        for (start, end, name), plain_name in zip(rulers, plain, strict=True)
    ]


def in_files(case: Case) -> list[object]:
    """What a signature covers of the labels that files give, which can change with no edit."""
    return [
        (each.label.name, str(each.label.score), time, shape.packed.corner_zyx, round(shape.voxels))
        for each in (case.loaded.labels if case.loaded else ())
        for time, shape in each.shapes.items()
    ]


def may_have_findings(study: Study, scan: Scan) -> bool:
    """Whether an image that has not been read may have a label or a ruler to report."""
    if scan.entry.targets or scan.entry.outline:
        return True
    edited = scan.id is not None and scan.last_edit[0]
    return bool(edited and label_fields.has_labels_or_rulers(study.record(scan.id or 0).history))
