from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json, Overwrite, Spacing
from trusviewer.cli.output import show


def labels(
    image: Annotated[Path, typer.Argument(help="A volume, frame, cine or sweep.")],
    files: Annotated[
        list[Path], typer.Argument(help="Its labels: .seg.nrrd, DICOM SEG, masks or surfaces.")
    ],
    gland: Annotated[
        Path | None,
        typer.Option(help="Its gland, for sides and sectors. Default: one among the labels."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="Write them all, with the gland: .seg.nrrd or .dcm."),
    ] = None,
    spacing: Spacing = None,
    keep_identity: Annotated[
        bool,
        typer.Option(
            "--keep-identity", help="Keep typed names in --out, and name the patient in a SEG."
        ),
    ] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure lesions and other labels on an image, or gather them in one segmentation."""
    from trusviewer.cli.inputs import check_free, read_input
    from trusviewer.domain.errors import about
    from trusviewer.domain.label import hex_of
    from trusviewer.formats.sources import Source
    from trusviewer.report import lesion_records as words
    from trusviewer.session.exporting.label_export import write_labels
    from trusviewer.session.labels.labelled_image import LabelledImage
    from trusviewer.session.loading.inputs import one_source

    source = one_source(image, None)
    if out:
        check_free(out, overwrite, [source, *(Source(each) for each in (*files, gland) if each)])
    with about(image):
        labelled = LabelledImage.read(read_input(source, spacing), files, gland)
    records, lines = [], []
    for label, found in labelled.measure():
        record = words.lesion_record(found, keep_identity=True, core_numbers={})
        about_it = {"kind": label.kind, "code": label.code or None, "colour": hex_of(label.colour)}
        records.append({k: v for k, v in record.items() if k not in _OF_A_STUDY} | about_it)
        longest = found.longest_mm and f"longest {found.longest_mm:.1f} mm"
        place = label.is_lesion and words.place_in_words(found).lower()
        facts = words.size_in_words(found), longest, place, found.score
        lines.append(f"{found.name}: {'; '.join(str(each) for each in facts if each)}")
    written = []
    if out:
        parts = labelled.image, source, labelled.gland, labelled.regions
        written = [str(each) for each in write_labels(out, *parts, keep_identity)]
        lines.append(f"Wrote {out}" + (", beside a copy of its image" if written[1:] else ""))
    show({"labels": records, "written": written}, as_json, lambda _: "\n".join(lines))


_OF_A_STUDY = ("cores", "frame_of_core", "drawn")
