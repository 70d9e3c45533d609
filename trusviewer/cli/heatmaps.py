"""What `classify` does with a whole-frame model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from trusviewer import api
from trusviewer.cli.inputs import check_free
from trusviewer.cli.output import Result
from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Volume
from trusviewer.formats.reading import Content
from trusviewer.formats.sources import Entry, Source
from trusviewer.formats.value_maps import write_map
from trusviewer.formats.writing import VOLUME_ENDINGS, check_name, write
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.heatmap import HEATMAP, NEEDS_CLINICAL
from trusviewer.session.prediction.frame_files import gland_of, in_its_data_set

_NO_NEEDLE = "a sweep has no needle to score"


def map_paths(
    entries: Sequence[Entry], out: Path, overwrite: bool, gland: Path | None
) -> dict[Entry, Path]:
    """Where each frame's map goes: to `out`, or for several frames into that folder."""
    is_file = bool(out.suffix) and not out.is_dir()
    if is_file:
        if len(entries) > 1:
            raise TrusError(f"{out}: with several frames, --heatmap is a folder")
        check_name(out, VOLUME_ENDINGS)
    # A core's id may come from a file's contents, so it may not lead out of the folder.
    paths = {each: out if is_file else out / Path(f"{each.name}.nrrd").name for each in entries}
    for name, count in Counter(path.name.lower() for path in paths.values()).items():
        if count > 1:
            raise TrusError(f"{count} frames would share the output {name}; classify them apart")
    inputs = [source for each in entries for source in (each.source, each.outline) if source]
    for path in paths.values():
        check_free(path, overwrite, [*inputs, Source(gland)] if gland else inputs)
    return paths


@dataclass(frozen=True)
class MapJob:
    model: Model
    named: Sequence[Path]
    """The paths on the command line. A frame among them was not found with its folder's files."""
    outputs: Mapping[Entry, Path]
    gland: Path | None
    given: Clinical
    time_index: int
    device: str | None

    def run(self, entry: Entry, image: Content, progress: Progress) -> tuple[float | None, Result]:
        """One frame's score, and what else there is to report. A saved map needs no score."""
        output, time = self.outputs.get(entry), self.time_index
        if entry.source and entry.source.path in self.named:
            entry = in_its_data_set(entry.source, HEATMAP.card(self.model), self.given)
        clinical = self.given.completed_by(entry.clinical)
        covariates = HEATMAP.card(self.model).sizes.covariates
        if lacking := clinical.lacking(covariates):
            options = " and ".join(f"--{name}" for name in covariates if clinical.lacking([name]))
            said = f"not scored: {self.model.card.name} {NEEDS_CLINICAL} {lacking}"
            raise TrusError(
                "; ".join(filter(None, (said, entry.clinical_conflict, f"give {options}")))
            )
        if isinstance(image, Volume) and image.sweep:
            return None, self._of_sweep(image, clinical, output, progress)
        heatmap = api.heatmap(
            image, self.model, **asdict(clinical), time_index=time, device=self.device
        )
        assert isinstance(image, Frame)
        gland = gland_of(image, Source(self.gland) if self.gland else entry.outline, time)
        value, why_not = None, None
        try:
            value = heatmap.score(image.needle_region, gland).cancer_probability
        except TrusError as error:
            if output is None:
                raise TrusError(f"{error}; --heatmap OUT writes its map all the same") from error
            why_not = str(error)
        if output:
            write_map(output, heatmap.value_map(), image)
        return value, _details(output, heatmap.clinical, gland is not None, why_not)

    def _of_sweep(
        self, sweep: Volume, clinical: Clinical, output: Path | None, progress: Progress
    ) -> Result:
        if output is None or self.gland:
            raise TrusError(f"{_NO_NEEDLE}; --heatmap OUT, without --gland, writes its map")
        values = api.sweep_heatmap(
            sweep, self.model, **asdict(clinical), device=self.device, progress=progress
        )
        write(output, values)
        used = clinical.only(HEATMAP.card(self.model).sizes.covariates)
        return _details(output, used, False, _NO_NEEDLE)


def _details(output: Path | None, used: Clinical, within: bool, why_not: str | None) -> Result:
    return {
        "rois": [],
        "heatmap": output and str(output),
        "within_gland": within,
        "not_scored": why_not,
        **asdict(used),
    }
