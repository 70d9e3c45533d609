"""Makes DICOM segmentations as other programs write them."""

from copy import deepcopy

import highdicom
import numpy as np
from pydicom import uid
from pydicom.sr.codedict import codes

from tests.formats.dicom import dicom_files as files

BLANK = dict.fromkeys(
    ("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"), ""
)
PROSTATE = ("Prostate", codes.SCT.Prostate)
PICTURES = np.random.default_rng(0).integers(40, 256, (6, 21, 29), np.uint8)
"""A frame has an odd number of pixels, so that a SEG's frames start within a byte."""


def cine(pictures=PICTURES, **fields):
    rows, columns = pictures.shape[1:3]
    regions = [files.region((0, 0, columns - 1, rows - 1), 0.05, 0.04)]
    defaults = {"SequenceOfUltrasoundRegions": regions, "FrameTime": 40, **BLANK}
    return files.ultrasound(pictures, **defaults | fields)


def still(number=0, **fields):
    dataset = cine(PICTURES[number][None], SOPClassUID=uid.UltrasoundImageStorage, **fields)
    del dataset.NumberOfFrames
    return dataset


def on_frames(*times, count=6):
    """A different box on each of these frames."""
    planes = np.zeros((count, *PICTURES.shape[1:]), bool)
    for time in times:
        planes[time, 3 + time : 12, 5 : 12 + time] = True
    return planes


def segmentation(sources, labels, segments=(PROSTATE,), kind="BINARY"):
    """`labels` has a plane for each source picture, and `segments` are (label, code) pairs."""
    described = [
        highdicom.seg.SegmentDescription(number, name, codes.SCT.Tissue, code, "MANUAL")
        for number, (name, code) in enumerate(segments, 1)
    ]
    identity = (uid.generate_uid(), 1, uid.generate_uid(), 1, "m", "m", "1", "1")
    planes = np.asarray(labels, np.uint8)
    if "FrameOfReferenceUID" in sources[0]:
        return highdicom.seg.Segmentation(sources, planes, kind, described, *identity)
    # highdicom writes one picture at a time when it has no place, so its files are joined here.
    pictures = [(each, n) for each in sources for n in range(each.get("NumberOfFrames", 1))]
    groups, frames = [], []
    for (source, index), plane in zip(pictures, planes, strict=True):
        if plane.any():
            one = deepcopy(source)
            one.SOPClassUID, one.NumberOfFrames = uid.UltrasoundImageStorage, 1
            seg = highdicom.seg.Segmentation([one], plane[None], kind, described, *identity)
            for group in seg.PerFrameFunctionalGroupsSequence:
                if "NumberOfFrames" in source:
                    (drawn_on,) = group.DerivationImageSequence[0].SourceImageSequence
                    drawn_on.ReferencedFrameNumber = index + 1
                groups.append(group)
            frames += list(seg.pixel_array.reshape(-1, *plane.shape))
    seg.PerFrameFunctionalGroupsSequence, seg.NumberOfFrames = groups, len(groups)
    stored = np.packbits(frames, bitorder="little") if kind == "BINARY" else np.array(frames)
    seg.PixelData = stored.tobytes()
    return seg
