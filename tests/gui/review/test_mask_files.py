"""What the window asks of a mask file, and what it will not record."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.formats.dicom.dicom_files import save
from tests.formats.dicom.seg_files import cine, on_frames, segmentation
from tests.formats.masks.test_masks import GLAND, VOLUME, corner_png, rf_frame
from tests.formats.masks.test_segments import ORGAN, slicer_file
from tests.phantoms import l_mask
from trusviewer.domain.volume import Review
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write
from trusviewer.study import markup

pytestmark = [pytest.mark.usefixtures("no_3d"), pytest.mark.filterwarnings("ignore::UserWarning")]


def said(user):
    return "\n".join(user.window.banner.lines)


def test_the_user_picks_the_gland_and_the_choice_lasts(new_user, tmp_path):
    write(tmp_path / "scan.nrrd", VOLUME)
    slicer_file(tmp_path / "scan.seg.nrrd", (ORGAN, "Segment_1", ""), (GLAND, "Segment_2", ""))
    user = new_user()
    box = user.window.findings.mask_file
    assert user.open(tmp_path).outline is None
    assert box.question.text() == "Which segment of the mask file is the gland?"
    box.segments.showPopup()
    entries = box.segments.view()
    second = entries.visualRect(entries.model().index(1, 0)).center()
    QTest.mouseClick(entries.viewport(), Qt.MouseButton.LeftButton, pos=second)
    user.wait()
    assert np.array_equal(user.case.outline.mask.inside_zyx, GLAND)
    assert (box.question.isVisible(), user.case.loaded.problems) == (False, ())

    user = new_user()
    box = user.window.findings.mask_file
    assert np.array_equal(user.open(tmp_path).outline.mask.inside_zyx, GLAND)
    box.join_menu.popup(box.mapToGlobal(box.rect().center()))
    user.choose(box.join_menu, "Segment_1")
    user.wait()
    assert np.array_equal(user.case.outline.mask.inside_zyx, GLAND | ORGAN)


def test_a_tumour_or_an_empty_mask_never_replaces_the_gland(user, tmp_path):
    write(tmp_path / "scan.nrrd", VOLUME)
    write(tmp_path / "scan_mask.nrrd", l_mask())
    user.open(tmp_path)
    for voxels, name, why in (
        (ORGAN, "Tumor", "none of its"),
        (ORGAN & GLAND, "Prostate", "empty"),
    ):
        user.open(slicer_file(tmp_path / f"{name}.seg.nrrd", (voxels, name, "")).path)
        assert why in user.window.banner.lines[0]
        assert np.array_equal(user.case.outline.mask.inside_zyx, GLAND)


def test_stretched_masks_are_shown_and_confirmed_once_for_their_folder(user, tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.nrrd", rf_frame())
        _, as_stored = corner_png(tmp_path / "masks" / f"{name}.png")
    case, box = user.open(tmp_path), user.window.findings.mask_file
    assert np.array_equal(case.outline.mask.inside_zyx[0], as_stored)
    user.press("Return")
    user.menu("flip")
    assert "may be upside down" in said(user)
    assert not case.annotations.history.edits

    user.click(box.flip_all)
    user.wait()
    assert not box.fits.isVisible()
    for each in user.session.cases:
        assert user.case is each
        user.press("Return")
        user.wait()
        assert each.review is Review.ACCEPTED
        assert np.array_equal(each.drawn.mask.inside_zyx[0], as_stored[::-1])


def test_accepting_a_cine_takes_the_frames_that_its_seg_names(user, tmp_path, file_dialog, cli):
    loop, planes = cine(), on_frames(1, 4)
    segmentation([loop], planes).save_as(tmp_path / "seg.dcm")
    case = user.open(save(tmp_path / "loop.dcm", loop), tmp_path / "seg.dcm")
    user.press("Return")
    assert (case.review, markup.annotated_times(case.annotations)) == (Review.ACCEPTED, [1, 4])
    for time in (1, 4):
        drawn = markup.gland(case.annotations, case.frame, time)
        assert np.array_equal(drawn.inside_zyx[0], planes[time])

    file_dialog(tmp_path / "out.dcm", "names the patient")
    user.menu("save")
    exported = cli("study", "export", user.session.study.path, tmp_path / "out", "--also", "dcm")
    assert (exported.status, exported.err) == (0, "")
    for path in ("out.dcm", f"out/outlines/{case.scan.export_name}-gland.dcm"):
        assert np.array_equal(read_outline(Source(tmp_path / path), case.frame).inside_zyx, planes)


def test_a_cines_seg_opens_alone_as_frames(user, tmp_path):
    segmentation([cine()], on_frames(1, 4)).save_as(tmp_path / "seg.dcm")
    case = user.open(tmp_path / "seg.dcm")
    assert (len(case.frame.pixels), case.outline.volume_ml) == (2, None)


def test_the_eraser_records_nothing_where_nothing_is_drawn(user, tmp_path):
    write(tmp_path / "scan.nrrd", VOLUME)
    case, pane = user.open(tmp_path / "scan.nrrd"), user.window.volume_view.panes[0]
    middle = pane.canvas.point(case.view.crosshair_xyz)
    user.press("E")
    user.click_at(pane, middle)
    assert (case.outline, case.annotations.history.edits) == (None, ())

    for tool in "BE":
        user.press(tool)
        user.click_at(pane, middle)
    user.press("A")
    assert "The outline is empty" in said(user)
    assert case.review is Review.UNREVIEWED


def test_the_eraser_records_nothing_on_a_bare_frame(user, tmp_path):
    Image.fromarray(read(save(tmp_path / "a.dcm", cine())).pixels[0]).save(tmp_path / "a.png")
    case, pane = user.open(tmp_path / "a.png"), user.window.frame_view.panes[0]
    user.press("E")
    for _ in ("needle", "gland"):
        user.stroke(pane, (5, 5), (20, 15))
        user.press("L")
    assert case.annotations.history.edits == ()


def test_delete_records_nothing_where_there_is_no_needle(user, tmp_path):
    case = user.open(save(tmp_path / "a.dcm", cine()))
    user.menu("delete")
    assert case.annotations.history.edits == ()
