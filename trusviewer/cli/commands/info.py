from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from trusviewer.cli.options import Json, Segments, Spacing
from trusviewer.cli.output import Result, as_lines, mention
from trusviewer.cli.sweep_options import Angles, ProbeAt, ProbeRadius, Step, Voxel, sweep_choices
from trusviewer.domain.progress import Progress


def info(
    paths: Annotated[list[Path], typer.Argument(help="Files or folders.")],
    spacing: Spacing = None,
    segment: Segments = None,
    angles: Angles = None,
    step: Step = None,
    probe_radius: ProbeRadius = None,
    probe_at: ProbeAt = None,
    voxel: Voxel = None,
    as_json: Json = False,
) -> None:
    """Say what a file is, and where its millimetres come from."""
    from trusviewer.cli.inputs import for_each
    from trusviewer.domain.volume import Mask
    from trusviewer.formats.description import describe, describe_cohort
    from trusviewer.formats.discovery.search import Found, discover
    from trusviewer.formats.discovery.sweep_files import as_stacks
    from trusviewer.formats.masks.gland import with_segments
    from trusviewer.formats.sources import Entry, Source, stem
    from trusviewer.session.loading.inputs import look_with
    from trusviewer.study.schema import is_study
    from trusviewer.study.study import Study

    sweep = sweep_choices(angles, step, probe_radius, probe_at, voxel)
    entries, problems = [], []
    cohorts: dict[Path, list[Entry]] = defaultdict(list)
    for path in paths:
        found = Found(sources=[Source(path)]) if is_study(path) else discover([path])
        problems += found.problems
        mention(found.passed_over)
        own = [Entry(stem(source.path), source) for source in found.sources]
        entries += as_stacks(found.entries) if sweep.declared and found.entries else own
        for entry in found.entries:
            if entry.source and entry.source.member:
                cohorts[entry.source.path].append(entry)

    def work(entry: Entry, source: Source, progress: Progress) -> Result:
        if is_study(source.path):
            return {"kind": "study", **Study(source.path).summary()}
        members = cohorts[source.path]
        if len(members) > 1:
            return describe_cohort(members)
        content = look_with((members and members[0].source) or source, spacing, sweep)
        return describe(
            with_segments(content, segment or ()) if isinstance(content, Mask) else content
        )

    gap = "\n" if len(entries) > 1 else ""
    entries = [entry for entry in entries if entry.source]
    for_each(entries, problems, work, as_json, lambda result: as_lines(result) + gap)
