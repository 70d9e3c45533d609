"""A study's cases as a cohort. `gather` runs on a worker thread."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Mask, Review, Volume
from trusviewer.evaluation.cache import content_key
from trusviewer.formats.discovery.search import Found
from trusviewer.formats.reading import read
from trusviewer.formats.sources import Entry, Source
from trusviewer.formats.writing import write
from trusviewer.session.exporting.annotation_export import cine_outline
from trusviewer.session.exporting.study_export import as_annotated
from trusviewer.session.loading.records import restore
from trusviewer.session.prediction.heatmaps import standing
from trusviewer.study import markup
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


@dataclass
class Gathered(Found):
    scan_ids: dict[Entry, int | None] = field(default_factory=dict)


@dataclass(frozen=True)
class StudyCohort:
    study: Study
    scan_ids: frozenset[int | None]
    glands_first: bool = False
    """Whether to take the glands, if the study has both accepted outlines and cores."""
    frames_first: bool = False
    """Whether to take the frames that have accepted outlines, whatever else the study has."""

    def __str__(self) -> str:
        return f"Cases of {self.study.path.name}"

    @property
    def _final(self) -> Study:
        """The truth is each image's final reading, whoever the window's reader is."""
        return self.study.as_reader(None)

    def gather(self, scratch: Path, progress: Progress) -> Gathered:
        """List the study's cases. Only what a person changed is written, into `scratch`."""
        scans = [s for s in self._final.scans() if s.id in self.scan_ids and not s.superseded]
        unsettled = [f"{s.entry.name} is left out: {why}" for s in scans if (why := s.unsettled)]
        scans = [scan for scan in scans if not scan.unsettled]
        framed = [scan for scan in scans if scan.entry.core]
        accepted = [scan for scan in scans if scan.review is Review.ACCEPTED]
        outlined = [scan for scan in accepted if not scan.entry.core]
        changed, found = self.study.changed_scans(), Gathered(problems=unsettled)

        def take(chosen: list[Scan], on_frames: bool = False) -> None:
            for number, scan in enumerate(chosen):
                progress(number / len(chosen))
                try:
                    read_it = on_frames or scan.id in changed
                    entry = self._entry(scan, scratch, on_frames) if read_it else scan.entry
                except TrusError as error:
                    found.problems.append(str(error))
                    continue
                if entry:
                    entry = replace(entry, clinical=scan.clinical())
                    found.entries.append(entry)
                    found.scan_ids[entry] = scan.id

        if self.frames_first:
            take(accepted, on_frames=True)
        if not found.entries and (self.glands_first or not framed):
            take(outlined)
        if not found.entries:
            take(framed)
        if not (found.entries or self.frames_first):
            take(accepted, on_frames=True)
        if not found.entries:
            lack = "these cases have no accepted outline, and no frame with a core"
            raise TrusError(next(iter(found.problems), lack))
        return found

    def _entry(self, scan: Scan, scratch: Path, on_frames: bool) -> Entry | None:
        restored, entry = restore(self._final, scan), scan.entry
        image, annotations, record = restored.loaded.image, restored.annotations, restored.record
        if image is None or annotations is None or (source := entry.source) is None:
            return None
        version = record.digest, record.reader, record.all_revisions, record.choices
        name = content_key(self.study.path, scan.id, *version)

        def kept(content: Frame | Volume | Mask, ending: str) -> Source:
            """Write a scratch file only if it has changed, so that its cached result serves."""
            if not (path := scratch / f"{name}{ending}").exists():
                write(path, content)
            return Source(path)

        time = next(iter(markup.annotated_times(annotations)), 0)
        gland = markup.gland(annotations, image, time)
        if on_frames:
            gland = cine_outline(image, annotations) if isinstance(image, Frame) else None
            entry = replace(entry, core=None, cores=(), outline=None)
        if isinstance(image, Frame) and entry.core:
            entry = replace(entry, source=kept(as_annotated(image, annotations, time), ".nrrd"))
            if not standing(restored.loaded.outline, annotations):
                entry = replace(entry, outline=None)
        elif isinstance(image, Frame) != on_frames or gland is None:
            return None
        elif record.choices and getattr(read(source), "grid", None) != image.grid:
            entry = replace(entry, source=kept(image, ".nrrd"))  # Calibrated on another machine.
        # A core's needle is scored within the person's outline, accepted or not, as in Review.
        if gland and (entry.core or gland.review is Review.ACCEPTED):
            return replace(
                entry, outline=kept(gland, "-frames.nrrd" if on_frames else "-gland.nrrd")
            )
        return entry
