"""Gathers a biopsy's sheet from its cases. What blinded reading hides is left out here."""

import re
from dataclasses import replace

from trusviewer.domain.core import Core, MapKind, map_for
from trusviewer.domain.frame import Frame
from trusviewer.domain.plurals import count_of
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.domain.volume import Review
from trusviewer.formats.sweeps.description import missing_frames
from trusviewer.report import words
from trusviewer.report.biopsy_summary import BiopsySummary, CoreFindings, GlandSize, PriMus
from trusviewer.session import wording
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.editing import diameters
from trusviewer.session.labels.findings import in_files, lesions_of, measurements_of
from trusviewer.session.loading.images import Outline
from trusviewer.session.review import history, sites
from trusviewer.session.review.conflicts import conflicts
from trusviewer.study import markup, signatures

_SIMULATED_CENTRE = re.compile(r"SIM(\d+[A-E])?")
"""Matches the centres that `simulate` names, a simulated table's only mark."""


def sheet_of(biopsy: Biopsy[Case], patient_name: str = "") -> BiopsySummary:
    cores, main = list(biopsy.cores.values()), biopsy.main
    tracked = {track.name for track in main.tracks}
    placed, places = main.placed_frames, sites.places_of(biopsy)
    psa, disputed = _agreed(biopsy, Topic.PSA, psas := [core.psa_ng_ml for core in cores])
    overruled = set() if disputed else set(psas) - {None, psa}
    gland, signature = gland_of(biopsy), biopsy.signature
    return BiopsySummary(
        patient=biopsy.patient or ("" if main.hidden and main.entry.core else main.entry.name),
        patient_name=patient_name,
        name=main.scan.export_name,
        biopsy=biopsy.place,
        label=biopsy.label,
        rows=tuple(
            replace(
                _row(biopsy, number, core, tracked),
                angle_deg=placed[core.key].angle_deg if core.key in placed else None,
                place=places.get(core.key),
            )
            for number, core in enumerate(cores, 1)
        ),
        gland=gland,
        psa_ng_ml=psa,
        psa_disputed=disputed,
        overruled_psa_ng_ml=overruled.pop() if len(overruled) == 1 else None,
        pri_mus=_pri_mus(biopsy, WHOLE),
        note=_note(biopsy, WHOLE, biopsy.hidden),
        signature=signature,
        changed=tuple(changed_since_signed(biopsy)),
        simulated=any(case.simulated for case in biopsy.cases)
        or any(_SIMULATED_CENTRE.fullmatch(core.centre) for core in cores),
        hidden=biopsy.hidden,
        problems=_problems(biopsy),
        date=biopsy.date,
        calibration=_calibration(biopsy),
        conflicts=conflicts(biopsy),
        unplaced=sites.why_unplaced(biopsy),
        map_kind=map_kind(biopsy),
        course=history.course_of(biopsy),
        examination=biopsy.lead.main.scan.export_name,
        image_name=main.title,
        has_patient=bool(biopsy.patient),
        lesions=tuple(each for case in biopsy.cases for each in lesions_of(case)),
        measurements=tuple(each for case in biopsy.cases for each in measurements_of(case)),
    )


def map_kind(biopsy: Biopsy[Case]) -> MapKind:
    """The map that a reader chose, or else the one that the cores' labels suit."""
    chosen = biopsy.detail(Topic.MAP)
    return MapKind(chosen) if chosen else map_for(biopsy.examination_cores)


def seal(biopsy: Biopsy[Case]) -> str:
    """The value that a signature of the biopsy, as it is now, would store."""
    return signatures.sealed(_signed_parts(biopsy.lead))


def changed_since_signed(biopsy: Biopsy[Case]) -> list[str]:
    """What differs from when it was signed off, in words. Empty if it is not signed."""
    if (signature := biopsy.signature) is None:
        return []
    signed = str(signature.value)
    now = _signed_parts(biopsy.lead, signatures.orientation_in(signed))
    changed = signatures.differences(signed, now)
    if any(case.replaced or case.scan.superseded for case in biopsy.examination_cases):
        return list(dict.fromkeys([*changed, signatures.IMAGES]))
    return changed


def _signed_parts(biopsy: Biopsy[Case], signed_sides: str | None = None) -> signatures.Parts:
    """What a signature covers. The gland is included only once its image has been read.

    A model's results are shared, and anybody may replace them, so they are not covered.
    The gland's part holds the sides too. With `signed_sides`, new sides alone do not change it.
    """
    scans = [case.scan for case in biopsy.cases]
    parts, main = signatures.stored_parts(scans) | {"findings": biopsy.fingerprint}, biopsy.main
    parts["examination"] = signatures.digest([b.fingerprint for b in biopsy.examination[1:]])
    parts["calibration"] = signatures.digest(sorted(_given_geometries(biopsy)))
    parts["other orientations"] = signatures.digest(sorted(_other_orientations(biopsy)))
    if sides := main.volume.orientation.letters if main.volume else _given_sides(main):
        parts["orientation"] = sides
    if main.loaded and not biopsy.hidden:
        gland = gland_of(biopsy)
        sizes = [f"{size or 0:.2f}" for size in (gland.planimetric_ml, *gland.diameters_mm)]
        sides = (signed_sides or sides) if main.volume else ""
        outline = _reported_outline(biopsy)
        placed = outline.packed.corner_zyx if outline and outline.packed else None
        parts["outline"] = "shown" if outline else "none"
        parts["volume"] = f"{gland.used[1] if gland.used else 0:.2f}"
        parts["labels"] = signatures.digest(in_files(main))
        parts["gland"] = signatures.digest(
            [sizes, gland.outline, sides, placed, _calibration(biopsy)]
        )
    return parts


def _given_sides(case: Case) -> str:
    return (case.choices and case.choices.axes) or ""


def _other_orientations(biopsy: Biopsy[Case]) -> list[str]:
    """The sides that users named in the examination's annotated images, other than the main one."""
    others = (c for c in biopsy.examination_cases if c is not biopsy.main and c.last_edit[0])
    return [sides for case in others if (sides := _given_sides(case))]


def _given_geometries(biopsy: Biopsy[Case]) -> list[str]:
    """The pixel sizes and poses that users gave to the examination's main and annotated images."""
    measured = (c for b in biopsy.examination for c in b.cases if c is b.main or c.last_edit[0])
    given = (
        case.choices.model_dump_json(include={"spacing_mm", "sweep"}, exclude_defaults=True)
        for case in measured
        if case.choices
    )
    return [each for each in given if each != "{}"]


def _calibration(biopsy: Biopsy[Case]) -> str | None:
    """What the user said of the main image's geometry, and any holes in it, in sentences."""
    said = [_given_spacing(biopsy), _given_poses(biopsy.main)]
    if sweep := biopsy.main.sweep:
        said.append("" if sweep.probe_edge_assumed else wording.probe_edge(sweep))
        said.append(words.capital(missing_frames(sweep.geometry)))
    return ". ".join(filter(None, said)) or None


def _given_poses(case: Case) -> str:
    chosen = case.loaded.chosen.sweep if case.sweep and case.loaded and case.loaded.chosen else None
    if chosen and isinstance(chosen.angles_deg, tuple):
        first, last = map(words.angle, chosen.angles_deg)
        return f"The user declared the frames a fan, in equal steps from {first} to {last}"
    if chosen and chosen.step_mm:
        return f"The user declared the frames a parallel series, {chosen.step_mm:g} mm apart"
    return (
        "The user declared the frames' positions to be degrees"
        if chosen and chosen.declared
        else ""
    )


def _given_spacing(biopsy: Biopsy[Case]) -> str | None:
    """A pixel size that the user gave to the biopsy's main image."""
    loaded = biopsy.main.loaded
    if not (loaded and loaded.stored and loaded.chosen and loaded.chosen.spacing_mm):
        return None

    def size(spacing_mm: tuple[float, ...]) -> str:
        return " x ".join(f"{step:g}" for step in spacing_mm) + " mm"

    given, header = loaded.chosen.spacing_mm, loaded.stored.grid.spacing_mm
    text = f"The voxel size, {size(given)}, was given by the user"
    if header is None:
        return text
    axes = 2 if isinstance(loaded.image, Frame) or biopsy.main.sweep else 3
    return f"{text} and overrides the file's {size(header[:axes])}"


def gland_of(biopsy: Biopsy[Case]) -> GlandSize:
    stated, _ = _agreed(biopsy, Topic.VOLUME, [core.gland_ml for core in biopsy.cores.values()])
    entered = bool(biopsy.said.latest(WHOLE, Topic.VOLUME))
    return replace(
        _measured(biopsy.main, _reported_outline(biopsy)), stated_ml=stated, entered=entered
    )


def _reported_outline(biopsy: Biopsy[Case]) -> Outline | None:
    """A model's outline that came after the sign-off gives no figure until a reader takes it up."""
    case, signature = biopsy.main, biopsy.signature
    outline = case.outline
    came_later = (
        signature and biopsy.lead is biopsy and signatures.had_no_outline(str(signature.value))
    )
    return None if came_later and outline is case.results.outline else outline


def _measured(case: Case, outline: Outline | None) -> GlandSize:
    if (volume := case.volume) is None:
        return GlandSize()
    calipers = case.diameters if outline or case.field(markup.DIAMETERS) else [None] * 3
    accepted = outline and outline.mask.review is Review.ACCEPTED
    return GlandSize(
        outline.volume_ml if outline else None,
        "accepted" if accepted else "unreviewed" if outline else case.no_outline,
        outline.mask.made_by if outline else None,
        tuple(
            markup.length_mm(volume, *ends) if (ends := calipers[axis]) else None
            for axis in diameters.axes(volume)
        ),
        volume.orientation.planes_known,
        bool(case.field(markup.DIAMETERS)),
        probe_radius_mm=volume.grid.probe_radius_mm,
        cut_off=bool(outline) and case.cut_off,
    )


def _agreed(
    biopsy: Biopsy[Case], topic: Topic, listed: list[float | None]
) -> tuple[float | None, bool]:
    """The reader's value or else the table's, and whether the table's rows disagree."""
    if (said := biopsy.said.value(WHOLE, topic)) is not None:
        return (None if said == "" else float(said)), False
    values = {value for value in listed if value is not None}
    return (values.pop(), False) if len(values) == 1 else (None, bool(values))


def _row(biopsy: Biopsy[Case], number: int, core: Core, tracked: set[str]) -> CoreFindings:
    hidden, frame = biopsy.hides(core.key), biopsy.frames.get(core.key)
    if hidden:
        core = replace(
            core, grade=None, cancer_length_mm=None, involvement_percent=None, original=None
        )
    scored = frame.results.scored if frame and not hidden else None
    score = scored.score if frame and scored and not frame.results.score_is_old else None
    return CoreFindings(
        number,
        core,
        hidden,
        bool(core.track_lps) or core.key in tracked,
        _pri_mus(biopsy, core.key),
        _note(biopsy, core.key, hidden),
        score.cancer_probability if score and not score.card.warning else None,
        score.card if score else None,
        outdated=bool(scored and not score),
        refused=bool(frame and frame.results.refusal),
        shows_relevancy=bool(score and score.shows_relevancy),
    )


def _pri_mus(biopsy: Biopsy[Case], core_key: str) -> tuple[PriMus, ...]:
    said = biopsy.said
    return tuple(
        PriMus(int(each.value or 0), each.author, said.blind_score(each))
        for each in said.standing(Topic.PRI_MUS)
        if each.core_key == core_key and not biopsy.hides(core_key)
    )


def note_is_hidden(biopsy: Biopsy[Case], core_key: str, hidden: bool) -> bool:
    """Whether blinded reading hides a note, as it does unless this reader wrote it blind."""
    note = biopsy.said.latest(core_key, Topic.NOTE)
    return bool(hidden and note and not (note.blind and note.author == biopsy.blind_reader))


def _note(biopsy: Biopsy[Case], core_key: str, hidden: bool) -> str:
    shown = not note_is_hidden(biopsy, core_key, hidden)
    return str(biopsy.said.value(core_key, Topic.NOTE) or "") if shown else ""


def _problems(biopsy: Biopsy[Case]) -> tuple[str, ...]:
    """Sentences about unusable or doubtful files. A report must not hold their paths."""
    unread = sum(bool(case.load_error) for case in biopsy.cases)
    loaded = biopsy.main.loaded
    lines = [f"Left out: {count_of(unread, 'image')} that could not be read"] if unread else []
    if loaded and loaded.problems:
        lines.append("A file of this case has changed or could not be used")
    if doubt := history.identity_doubt(biopsy):
        lines.append(doubt)
    return tuple(lines)
