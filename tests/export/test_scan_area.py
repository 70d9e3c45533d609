"""The scan area of invented screens: no text is in it, and all the tissue is."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.export.screens import NAME, YELLOW, Screen, rectangle, sector, speckle
from tests.phantoms import noise_volume, oblique_grid, rf_samples
from trusviewer import api
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, SpacingSource
from trusviewer.domain.screen import ScreenLayout
from trusviewer.domain.volume import Volume
from trusviewer.export.deidentify import HeldBackError, scan_area_only
from trusviewer.export.filters import largest

SHAPE = (360, 480)
ROWS, COLUMNS = np.indices(SHAPE)
LINEAR, EVERYWHERE = rectangle(SHAPE, (150, 60, 420, 320)), np.ones(SHAPE, bool)


def frame(*pictures, regions=()):
    return Frame(np.stack(pictures), None, SpacingSource.MISSING, layout=ScreenLayout("", regions))


def banner(screen):
    return screen.write((8, 6)).write((330, 6), "12/03/2024 10:41")


def scanned(gain=1.0):
    return Screen().scan(values=speckle(SHAPE) * gain)


def full_width():
    return Screen().scan(EVERYWHERE)


def assert_only_tissue(screen, before, after):
    """Tissue within a few pixels of a letter may go with it."""
    assert (after.shape, after.dtype) == (before.shape, before.dtype)
    assert not after[screen.ink].any()
    tissue = screen.tissue & ~largest(screen.ink, 13, 25)
    assert (after[tissue] == before[tissue]).mean() > 0.998


SCREENS = {
    "banner on black": lambda: banner(scanned()),
    "grey bar that touches the tissue": lambda: banner(
        Screen().scan(LINEAR).bar((0, 0, 479, 59), 110)
    ),
    "dark text on a light bar": lambda: scanned().bar((0, 0, 479, 30), 220).write((8, 6), colour=0),
    "white on pure blue": lambda: banner(scanned().bar((0, 0, 479, 30), (0, 0, 255))),
    "shaded bar": lambda: banner(scanned().bar((0, 0, 479, 40), (30 + COLUMNS / 5)[..., None])),
    "side panel": lambda: (
        Screen().scan(LINEAR).bar((0, 0, 140, 359), (50, 60, 90)).write((8, 90), "ZEBEDEE", 13)
    ),
    "dim text": lambda: scanned().write((8, 6), colour=45),
    "large text": lambda: scanned().write((4, 2), "ZEBEDEE Q", 44, face="DejaVuSans-Bold"),
    "small text": lambda: scanned().write((8, 6), size=8),
    "two letters": lambda: scanned().write((8, 6), "Wu", 24),
    "touching from above": lambda: Screen().scan(LINEAR).write((170, 46), colour=YELLOW),
    "small print that touches": lambda: (
        Screen()
        .scan(LINEAR, speckle(SHAPE, grain=0))
        .write((170, 319), size=9, face="DejaVuSansMono")
    ),
    "touching from the side": lambda: Screen().scan(LINEAR).write((85, 150), "ZEBEDEE"),
    "touching a sector's side": lambda: scanned().write((66, 140), "ZEBEDEE", smooth=False),
    "in the probe's hollow": lambda: (
        Screen().scan(sector(SHAPE, (240, 70), (70, 230), 85)).write((205, 90), "ZEBEDEE")
    ),
    "between two pictures": lambda: (
        Screen().scan(LINEAR & (abs(COLUMNS - 285) > 45)).write((252, 150), "ZEBEDEE")
    ),
    "far field that fades out": lambda: banner(scanned(np.exp(-(ROWS - 90).clip(0) / 50))),
    "shadow": lambda: banner(scanned((abs(COLUMNS - 230) > 30) | (ROWS < 110))),
    "cyst": lambda: banner(scanned(np.hypot(COLUMNS - 240, ROWS - 200) > 60)),
    "echoes beyond a full bladder": lambda: banner(scanned(abs(ROWS - 230) > 55)),
    "white noise": lambda: banner(Screen().scan(values=speckle(SHAPE, grain=0))),
    "very dim": lambda: banner(scanned(0.06)),
    "grey ground": lambda: banner(Screen(ground=40).scan()),
    "white ground": lambda: Screen(ground=255).scan().write((8, 6), colour=0),
    "soft name alone": lambda: scanned().write((8, 6), "LI, Wei", 12).soften(),
    "soft name just under the scan": lambda: (
        Screen().scan(LINEAR).write((250, 326), "John Smith", 11).soften(1.5)
    ),
    "soft large text": lambda: (
        Screen().scan(LINEAR).write((60, 10), size=24, face="DejaVuSans-Bold").soften(1.5)
    ),
    "short name on a bar": lambda: (
        full_width().bar((0, 0, 479, 29), 220).write((8, 8), "Li", 11, colour=0)
    ),
    "soft name on a blue bar": lambda: (
        full_width().bar((0, 0, 479, 29), (20, 40, 120)).write((8, 8), "LI, Wei", 11).soften()
    ),
    "soft name on a bar shaded across": lambda: (
        full_width()
        .bar((0, 0, 479, 29), (60 + COLUMNS / 5)[..., None])
        .write((8, 8), "LI, Wei", 11)
        .soften()
    ),
    "black text on a bar shaded down": lambda: (
        Screen()
        .scan(ROWS >= 70)
        .bar((0, 0, 479, 67), (200 - 1.5 * ROWS)[..., None])
        .write((10, 51), size=16, colour=0, face="DejaVuSans-Bold")
    ),
    "a short number that touches": lambda: Screen().scan(LINEAR).write((250, 51), "40417", 7),
}


@pytest.mark.parametrize("name", SCREENS)
def test_only_the_scan_area_of_a_screen_is_kept(name):
    screen = SCREENS[name]()
    for quality in (None, 85):
        before = screen.pixels(quality)
        if quality:  # Compression moves faint echoes about; those that stay faint are not judged.
            screen.tissue &= screen.rgb[..., 0] >= 2
        assert_only_tissue(screen, before, scan_area_only(frame(before)).pixels[0])


@pytest.mark.parametrize(
    "stored",
    [
        lambda grey: grey.astype(np.uint16) * 16,
        lambda grey: np.where(grey == 255, 65535, grey.astype(np.uint16) * 16).astype(np.uint16),
        lambda grey: grey.astype(np.float32) / 255,
    ],
)
def test_pixels_of_any_type(stored):
    screen = banner(scanned(0.8))
    before = stored(screen.pixels())
    assert_only_tissue(screen, before, scan_area_only(frame(before)).pixels[0])


def test_regions_bound_the_area_and_text_inside_them_goes_too():
    screen = scanned().write((20, 60), "ZEBEDEE")
    before = screen.pixels()
    before[:40, 150:330] = speckle((40, 180))  # Speckled as tissue is, but outside the regions.
    after = scan_area_only(frame(before, regions=((0, 50, 479, 359),))).pixels[0]
    assert_only_tissue(screen, before, after)
    assert not after[:50].any()


def test_regions_that_cut_the_tissue_are_not_trusted():
    with pytest.raises(HeldBackError, match="outside the regions"):
        scan_area_only(frame(banner(scanned()).pixels(), regions=((0, 40, 239, 179),)))


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"size": 10, "smooth": False},
        {"size": 30, "text": "Zebedee Q"},
        {"colour": (200, 0, 0)},
        {"colour": 0, "face": "DejaVuSans-Bold"},
        {"text": "19470312", "face": "DejaVuSansMono"},
    ],
)
@pytest.mark.parametrize("at", [(3, 2), (140, 200)])
def test_text_over_a_picture_that_is_all_tissue_holds_it_back(style, at):
    pixels = Screen().scan(EVERYWHERE).write(at, **style).pixels()
    for turned in (pixels, pixels.swapaxes(0, 1), pixels[::-1]):
        with pytest.raises(HeldBackError, match="text over the tissue"):
            scan_area_only(frame(turned))


def test_a_picture_is_held_back_if_tissue_might_be_blanked():
    screen = banner(Screen().scan(LINEAR))
    for top in (60, 150, 240):
        screen.scan(rectangle(SHAPE, (10, top, 74, top + 49)))
    with pytest.raises(HeldBackError, match="may be tissue"):
        scan_area_only(frame(screen.pixels()))


def test_a_page_of_text_is_held_back():
    with pytest.raises(HeldBackError, match="no scan area"):
        scan_area_only(frame(banner(Screen()).write((40, 100), "Gland 42 mL").pixels()))


def test_a_soft_name_is_held_back_where_it_might_be_an_echo_or_has_no_scan():
    two_scans = Screen().scan(LINEAR & (abs(COLUMNS - 285) > 55))
    for screen, cause in ((two_scans, "may be tissue"), (Screen(), "no scan area")):
        with pytest.raises(HeldBackError, match=cause):
            scan_area_only(frame(screen.write((255, 150), "John Smith", 11).soften(1.5).pixels()))


def test_a_stack_of_screens_loses_a_soft_name():
    screens = [Screen().scan(values=speckle(SHAPE, seed)) for seed in range(4)]
    before = np.stack([each.write((8, 6), "LI, Wei", 12).soften().pixels() for each in screens])
    after = scan_area_only(Volume(before, Grid(before.shape[::-1], (0.5, 0.5, 0.5)))).voxels_zyx
    for number, screen in enumerate(screens):
        assert_only_tissue(screen, before[number], after[number])


def test_a_cine_loses_text_that_only_one_of_its_frames_shows():
    screens = [Screen().scan(values=speckle(SHAPE, seed)) for seed in range(6)]
    screens[1].write((8, 6))
    before = [each.pixels() for each in screens]
    after = scan_area_only(frame(*before)).pixels
    for time, screen in enumerate(screens):
        assert_only_tissue(screen, before[time], after[time])


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 0, 2), (2, 1, 0)])
def test_a_stack_of_screens_is_blanked_on_every_slice_whatever_its_axes(order):
    screens = [
        Screen().scan(sector(SHAPE, (240, 10), (60, 320 - 9 * n)), speckle(SHAPE, n))
        for n in range(5)
    ]
    before = np.stack([banner(each).pixels() for each in screens])
    voxels = before.transpose(order)
    volume = scan_area_only(Volume(voxels, Grid(voxels.shape[::-1], (0.5, 0.5, 0.5))))
    after = volume.voxels_zyx.transpose(np.argsort(order))
    for number, screen in enumerate(screens):
        assert_only_tissue(screen, before[number], after[number])


def test_what_is_no_screen_goes_out_whole(simulated_volumes):
    blocks = np.kron(np.arange(12, dtype=np.uint8).reshape(3, 4) * 20, np.ones((40, 40), np.uint8))
    images = [
        *(frame(Screen().scan(EVERYWHERE, speckle(SHAPE, 0, g)).pixels()) for g in (0, 1, (1, 3))),
        frame(scanned().pixels()),
        frame(Screen().scan(EVERYWHERE, speckle(SHAPE) * np.exp(-ROWS / 50)).pixels()),
        frame(full_width().scan(ROWS > 280, 14 + speckle(SHAPE, 1, 2, mean=4)).pixels()),
        frame(blocks),
        frame(np.zeros((1, 7), np.uint8)),
        frame(np.full((40, 40), -3.0, np.float32)),
        Frame(rf_samples((300, 64))[None], None, SpacingSource.MISSING, is_rf=True),
        noise_volume(oblique_grid((90, 70, 50))),
        *map(api.open, sorted((simulated_volumes / "images").iterdir())),
    ]
    for image in images:
        assert scan_area_only(image) is image


@given(
    st.tuples(st.integers(1, 3), st.integers(1, 70), st.integers(1, 90)),
    st.sampled_from([np.uint8, np.int16, np.float32]),
    st.booleans(),
)
def test_any_corner_of_a_screen_is_blanked_or_held_back(shape, dtype, as_volume):
    """Small and thin pictures break no filter, and a pixel that stays is never altered."""
    count, rows, columns = shape
    picture = Screen().scan(LINEAR).write((150, 48)).pixels()[44:, 146:][:rows, :columns]
    before = np.stack([picture] * count).astype(dtype)
    image = Volume(before, Grid(shape[::-1], (1, 1, 1))) if as_volume else frame(*before)
    with suppress(HeldBackError):
        image = scan_area_only(image)
        after = image.voxels_zyx[0] if as_volume else image.pixels[0]
        assert ((after == before[0]) | (after == 0)).all()


@pytest.mark.real_data
def test_real_pictures_and_volumes_of_tissue_go_out_whole(real_data):
    patterns = ("micro-frames/frames/*", "breast-frames/frames/*", "trus-volumes/images/*")
    paths = [path for pattern in patterns for path in real_data.glob(pattern)]
    assert len(paths) == 196
    for path in paths:
        image = api.open(path)
        assert scan_area_only(image) is image, path.name


@pytest.mark.real_data
def test_a_name_over_real_tissue_is_held_back(real_data):
    for path in sorted(real_data.glob("*-frames/frames/*"))[::12]:
        tissue = api.open(path).pixels[0]
        screen = Screen(tissue.shape).scan(np.ones(tissue.shape, bool), tissue)
        with pytest.raises(HeldBackError):
            scan_area_only(frame(screen.write((60, 80), NAME, 12).pixels()))


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "text", "tissue"),
    [
        ("JPGLosslessP14SV1_1s_1f_8b", [(0, 0, 340, 245), (820, 0, 1023, 100)], (300, 330, 800, 640)),
        ("OBXXXX1A", [(0, 0, 799, 60), (0, 60, 310, 110), (130, 465, 200, 525)], (370, 70, 550, 270)),
        ("OBXXXX1A_rle_2frame", [(0, 0, 799, 60), (0, 60, 310, 110)], (370, 70, 550, 270)),
        ("US1_J2KR", [(0, 0, 639, 102), (0, 345, 639, 479)], (62, 110, 574, 335)),
        ("US1_UNCR", [(0, 0, 639, 102), (0, 345, 639, 479)], (62, 110, 574, 335)),
        ("color-px", [], (0, 0, 255, 119)),
        ("examples_ybr_color", [(0, 0, 45, 40), (298, 0, 319, 145), (280, 195, 319, 210), (0, 226, 319, 239)], (125, 70, 215, 190)),
    ],
)  # fmt: skip
def test_real_screens_lose_their_text_and_keep_their_tissue(real_data, name, text, tissue):
    image = api.open(real_data / "dicom" / f"{name}.dcm")
    for time in {0, len(image.pixels) - 1}:
        before, after = image.pixels[time], scan_area_only(image).pixels[time]
        for box in text:
            assert not after[rectangle(image.shape, box)].any()
        inside = rectangle(image.shape, tissue)
        assert np.array_equal(after[inside], before[inside])
