"""Writes each reader's own reading of an image that several have finished, under pseudonyms."""

from dataclasses import replace
from pathlib import Path

from trusviewer.domain.frame import Frame
from trusviewer.domain.readers import CONSENSUS, EVERYONE
from trusviewer.formats.geometry.needles_out import write_needle_table
from trusviewer.formats.pseudonyms import ExportKey
from trusviewer.formats.writing import write
from trusviewer.session.exporting.annotation_export import needle_lines, needle_mask
from trusviewer.session.loading.images import Loaded
from trusviewer.session.readers.stored_reading import annotations_by
from trusviewer.study import markup, readings
from trusviewer.study.readings import Reading
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study

READINGS_FILE = "readings.csv"


def pseudonym_of(reading: Reading | None, key: ExportKey) -> str:
    """A consensus is its adjudicator's, and an unnamed reading is its last author's."""
    if reading is None or not reading.position:
        return ""
    return key.reader(reading.author if reading.reader in (EVERYONE, CONSENSUS) else reading.reader)


def write_readings(
    study: Study, scan: Scan, loaded: Loaded, fingerprint: str, key: ExportKey, folder: Path
) -> list[dict[str, object]]:
    """Write into a folder for each reader, below those of outlines and needles. Returns rows."""
    finished, image = [r for r in readings.independent(scan.readings) if r.finished], loaded.image
    if image is None or len(finished) + bool(readings.adjudicated(scan.readings)) < 2:
        return []
    rows: list[dict[str, object]] = []
    for reading in finished:
        annotations = annotations_by(study, scan, loaded, reading.reader)
        author, case = key.reader(reading.reader), scan.export_name
        for time in markup.annotated_times(annotations):
            name = f"{case}-{time}" if time else case
            needle = needle_mask(image, annotations, time) if isinstance(image, Frame) else None
            for place, mask in (
                (f"outlines/{author}/{name}-gland.nrrd", markup.gland(annotations, image, time)),
                (f"needles/{author}/{name}-needle.nrrd", needle),
            ):
                if mask:
                    write(folder / place, replace(mask, of_image=fingerprint))
        if lines := needle_lines(case, scan.entry, image, annotations):
            write_needle_table(folder / "needles" / author / f"{case}.csv", lines)
        rows.append({"case": case, "author": author, "review": reading.review})
    return rows
