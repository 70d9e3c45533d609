"""Stores readers' work as their windows would."""

from datetime import UTC, datetime

import numpy as np

from trusviewer.domain.readers import EVERYONE
from trusviewer.domain.statements import PERSONAL, Statement
from trusviewer.session.loading.records import restore
from trusviewer.study import markup
from trusviewer.study.study import Study

GLAND = markup.key(markup.GLAND)


def scan_named(study, name):
    (scan,) = (each for each in study.scans() if each.entry.name == name)
    return scan


def annotate(path, name, reader, boxes=None, review="accepted", **fields):
    """`boxes` gives a layer's whole mask as one [z, y, x] box. A bare box is the gland's."""
    study = Study(path, reader)
    restored = restore(study, scan := scan_named(study, name))
    annotations = restored.annotations
    for layer, box in (
        boxes if isinstance(boxes, dict) else {GLAND: boxes} if boxes else {}
    ).items():
        inside = np.zeros(annotations.shape_zyx, bool)
        inside[box] = True
        annotations.paint(layer, inside)
        if layer == GLAND:
            annotations.set(layer, {"origin": "Drawn here"})
    for key, value in (fields | {markup.REVIEW: review}).items():
        annotations.set(key, value)
    assert annotations.finish("Annotate", reader.strip() or "root")
    study.save(scan.id, restored.record, annotations.history)


def voxels(path, name, reader):
    """How many voxels the gland has in a reader's view. None if it has no outline."""
    study = Study(path, reader)
    restored = restore(study, scan_named(study, name))
    gland = markup.gland(restored.annotations, restored.loaded.image)
    return gland and int(gland.inside_zyx.sum())


def say(path, name, reader, core, topic, value):
    study, time = Study(path, reader), datetime.now(UTC).isoformat()
    own = reader if topic in PERSONAL else EVERYONE
    said = Statement(core, topic, value, reader.strip() or "root", time, reader=own)
    study.state(scan_named(study, name).biopsy_key, None, [said])


def slab(columns):
    """Of a clinic's volume: 4 x 4 voxels in each of so many columns."""
    return np.s_[1:5, 1:5, :columns]
