"""Groups a study's pictures by scanner layout, to show what an export holds. For worker threads."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Review, Volume
from trusviewer.export import approvals
from trusviewer.export.approvals import Approval
from trusviewer.export.deidentify import Examined, examine
from trusviewer.export.scan_area import AreaDoubt, Concern
from trusviewer.formats.reading import DICOM, reader_of
from trusviewer.session.exporting.study_export import picture_name, pictures_of
from trusviewer.session.loading.records import restore
from trusviewer.study import markup
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


@dataclass(frozen=True)
class PreviewPicture:
    """One picture of an export. It holds no pixels, so that a large study fits in memory."""

    scan: Scan
    name: str
    concern: Concern | None
    whole: bool
    """Whether the export keeps the whole picture, because nothing was found to blank."""


@dataclass
class LayoutGroup:
    name: str
    scanner: str
    shape: tuple[int, ...]
    """The number of rows and of columns in the layout's pictures."""
    approval: Approval | None
    pictures: list[PreviewPicture] = field(default_factory=list)

    def doubt_of(self, picture: PreviewPicture) -> AreaDoubt | None:
        return (self.approval or Approval()).open_doubt(picture.concern)

    @property
    def held_back(self) -> list[PreviewPicture]:
        return [picture for picture in self.pictures if self.doubt_of(picture)]

    @property
    def state(self) -> str:
        if self.held_back:
            return "held back"
        if self.approval:
            return "approved"
        return "whole" if all(picture.whole for picture in self.pictures) else "automatic"

    def approve(self, approval: Approval) -> None:
        """Store an approval for this layout, marking its pictures' concerns as seen."""
        approval = approval.having_seen(picture.concern for picture in self.pictures)
        approvals.remember(self.name, approval)
        self.approval = approval

    def forget(self) -> None:
        approvals.forget(self.name)
        self.approval = None


_ORDER = ("held back", "automatic", "approved", "whole")


def layouts_of(study: Study, progress: Progress = unwatched) -> list[LayoutGroup]:
    """Group the readable pictures by layout, with the layouts that most need a look first."""
    groups: dict[str, LayoutGroup] = {}
    scans = [scan for scan in study.scans() if scan.entry.source]
    for number, scan in enumerate(scans):
        progress(number / len(scans))
        for name, examined in _readable(study, scan):
            layout, found = examined.layout, examined.found
            if layout not in groups:
                approval = approvals.recall(layout)
                groups[layout] = LayoutGroup(layout, examined.scanner, found.inside.shape, approval)
            groups[layout].pictures.append(
                PreviewPicture(scan, name, found.concern, bool(found.kept.all()))
            )
    for group in groups.values():
        group.pictures.sort(key=lambda picture: picture.concern is None)
    return sorted(groups.values(), key=lambda group: _ORDER.index(group.state))


def _readable(study: Study, scan: Scan) -> Iterator[tuple[str, Examined]]:
    with suppress(TrusError):
        yield from examined_pictures(study, scan)


def examined_pictures(study: Study, scan: Scan) -> Iterator[tuple[str, Examined]]:
    """Each picture that an export writes of a scan, by its name there."""
    restored, source = restore(study.as_reader(None), scan), scan.entry.source
    image, annotations = restored.loaded.image, restored.annotations
    if image is None or annotations is None or source is None:
        return
    with about(source.path):
        named: dict[str, Volume | Frame] = {
            picture_name(scan, time): each for time, each in pictures_of(image, annotations).items()
        }
        cine = isinstance(image, Frame) and len(image.pixels) > 1
        accepted = markup.review_of(annotations.history) is Review.ACCEPTED
        if cine and accepted and reader_of(source.files[0]) == DICOM:
            named[f"{scan.export_name}-cine"] = image  # All of it goes with its DICOM SEG.
        for name, picture in named.items():
            if examined := examine(picture):
                yield name, examined


def look_at(study: Study, picture: PreviewPicture) -> Examined:
    for name, examined in examined_pictures(study, picture.scan):
        if name == picture.name:
            return examined
    raise TrusError(f"{picture.name} has changed; preview the export again")
