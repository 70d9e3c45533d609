import pickle

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy import io

from tests.phantoms import rf_samples
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import MICRO_SPACING_MM
from trusviewer.domain.geometry import SpacingSource
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.masks.gland import MaskChoice
from trusviewer.formats.reading import read, read_outline
from trusviewer.rf.iq import STANDARD_FOCI_MM, Acquisition, iq_to_rf

IN_PHASE, QUADRATURE = np.random.default_rng(0).integers(-30000, 30000, (2, 1256, 12, 2), np.int16)
SETTINGS = {
    "Samples": 1256,
    "Lines": 4,
    "Focal-Zones-Count": 3,
    "Depth": 30,
    "Depth-Offset": 2,
    "Width": 46.08,
    "RX-Frequency": 17500000,
    "Quad-2X": "true",
    "Display-Range": "na",
}
TABLE = ",center,patient_id,core_specifier,grade\n0,UVA,1,UVA-0001_LAL,GS8\n1,UVA,1,UVA-0001_RBM,Benign\n"


def expected(time):
    return iq_to_rf(
        IN_PHASE[..., time], QUADRATURE[..., time], Acquisition(foci_mm=STANDARD_FOCI_MM)
    )


def settings_file(path, **changes):
    fields = {name: value for name, value in (SETTINGS | changes).items() if value is not None}
    if path.suffix == ".vxml":
        each = "".join(
            f'<parameter name="{k}"><settings value="{v}"/></parameter>' for k, v in fields.items()
        )
        group = f'<groups><group name="B-Mode"><parameters>{each}</parameters></group></groups>'
        text = f"<settings><roots><root>{group}</root></roots></settings>"
    else:
        each = "".join(f'<parameter name="B-Mode/{k}" value="{v}"/>' for k, v in fields.items())
        text = f'<systemParameters><parameter name="Mode-Name" value="B-Mode"/>{each}</systemParameters>'
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def export(folder, **changes):
    data = b"h" * 40
    for time in range(2):
        data += b"f" * 56
        for line in range(12):
            pairs = np.c_[QUADRATURE[:, line, time], IN_PHASE[:, line, time]]
            data += b"line" + pairs.astype("<i2").tobytes()
    settings_file(folder / "scan.iq.xml", **changes)
    (folder / "scan.iq.bmode").write_bytes(data)
    return folder / "scan.iq.bmode"


def matlab(path, version, **variables):
    path.parent.mkdir(parents=True, exist_ok=True)
    if version == "5":
        io.savemat(path, variables, do_compression=True)
    else:
        with h5py.File(path, "w", userblock_size=512) as file:
            for name, value in variables.items():
                if isinstance(value, dict):
                    file.create_group(name).update({k: np.atleast_2d(v) for k, v in value.items()})
                else:
                    file[name] = value.T
    return path


def test_either_file_of_an_export_opens_as_calibrated_rf(tmp_path):
    export(tmp_path)
    assert len(discover([tmp_path]).entries) == 1
    for path in tmp_path.iterdir():
        frame = read(path)
        assert (frame.shape, len(frame.pixels), frame.is_rf) == ((2504, 4), 2, True)
        assert frame.spacing_mm == pytest.approx((46.08 / 4, 28 / 2504))
        assert np.array_equal(frame.pixels[1], expected(1))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"Lines": 5}, "whole number of frames"),
        ({"Width": None}, "Width is missing"),
        ({"Depth": "na"}, "Depth is 'na'"),
        ({"Samples": 10**9}, "limits"),
        ({"Focal-Zones-Pos1": 1e308}, "Pos1 is"),
    ],
)
def test_a_bad_export_names_its_fault(tmp_path, changes, reason):
    with pytest.raises(TrusError, match=reason):
        read(export(tmp_path, **changes))


def test_an_export_needs_both_files(tmp_path):
    path = export(tmp_path)
    (tmp_path / "scan.iq.xml").unlink()
    with pytest.raises(TrusError, match=r"needs scan\.iq\.xml"):
        read(path)


def test_a_depth_that_the_sampling_rate_belies_is_no_calibration(tmp_path):
    assert read(export(tmp_path, Depth=60)).spacing_source is SpacingSource.CONTRADICTORY


@pytest.mark.parametrize(("version", "ending"), [("5", ".iq.xml"), ("7.3", ".vxml")])
def test_the_trials_folders_give_rf_with_its_core(tmp_path, version, ending):
    name = "GS7/UVA-0001_LAL_GS7"
    matlab(tmp_path / f"{name}.mat", version, I=IN_PHASE, Q=QUADRATURE)
    settings_file(tmp_path / f"VXMLs/{name}{ending}")
    clinical = {"PSA": 6.5, "PrimaryGrade": 4, "SecondaryGrade": 3, "PctCancer": 40, "Age": []}
    matlab(tmp_path / f"Metadata/{name}.mat", version, metadata=clinical)
    (entry,) = discover([tmp_path]).entries
    core, frame = entry.core, read(entry.source)
    assert (core.patient, core.site, core.grade.group, core.involvement_percent) == (
        "UVA-0001",
        "LAL",
        3,
        40,
    )
    assert frame.spacing_source is SpacingSource.SCANNER
    assert np.array_equal(frame.pixels[1], expected(1))


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_matlab_without_settings_assumes_no_depth(tmp_path, version):
    rf = rf_samples((300, 20))
    frame = read(matlab(tmp_path / "rf.mat", version, RF=rf))
    assert np.array_equal(frame.pixels[0], rf)
    zones = np.ones((40, 1536))
    stitched = read(matlab(tmp_path / "iq.mat", version, I=zones, Q=zones))
    assert (stitched.shape, stitched.spacing_mm, frame.spacing_mm) == ((72, 512), None, None)
    with pytest.raises(TrusError, match="no arrays named I and Q"):
        read(matlab(tmp_path / "other.mat", version, picture=rf))


def test_the_cache_layout_joins_by_id_and_uses_its_own_needle(tmp_path):
    needle, gland = np.zeros((28, 46)), np.zeros((50, 80), bool)
    needle[7:14], gland[:25] = 1, True
    np.save(tmp_path / "needle_mask.npy", needle)
    (tmp_path / "metadata.csv").write_text(TABLE)
    for core in ("UVA-0001_RBM", "UVA-0001_LAL"):
        (tmp_path / core).mkdir()
        for name, array in (("image", rf_samples()), ("bmode", needle), ("prostate_mask", gland)):
            np.save(tmp_path / core / name, array)
    found = discover([tmp_path])
    assert [(e.name, str(e.core.grade)) for e in found.entries] == [
        ("UVA-0001_LAL", "GG4"),
        ("UVA-0001_RBM", "Benign"),
    ]
    frame = read(found.entries[0].source)
    assert (frame.spacing_mm, frame.spacing_source) == (MICRO_SPACING_MM, SpacingSource.LAYOUT)
    assert np.flatnonzero(frame.needle_region.mask(frame.shape, frame.step)[:, 0])[
        [0, -1]
    ].tolist() == [626, 1251]
    assert (
        read_outline(found.entries[0].outline, frame).inside_zyx[0, :, 0].tolist()
        == [True] * 1252 + [False] * 1252
    )


@pytest.mark.parametrize("layout", ["{kind}/{core}", "{core}/{kind}"])
def test_an_hdf5_cohort_is_listed_without_reading_it(tmp_path, cli, layout):
    rf, path = rf_samples(), tmp_path / "data.h5"
    with h5py.File(path, "w") as file:
        file[layout.format(kind="rf", core="UVA-0001_LAL")] = np.dstack([rf, -rf])
        file[layout.format(kind="prostate_mask", core="UVA-0001_LAL")] = np.tri(8)
        file[layout.format(kind="needle_mask", core="UVA-0001_LAL")] = np.eye(8)
        file.create_dataset(
            layout.format(kind="bmode", core="UVA-0001_RBM"), (60000, 60000), "f8", chunks=True
        )
    (tmp_path / "metadata.csv").write_text("core_id,grade\nUVA-0001_RBM,Benign\nUVA-0001_LAL,GS9\n")
    cancer, absurd = discover([path]).entries
    frame = read(cancer.source)
    assert (cancer.core.grade.group, frame.spacing_mm, frame.needle.inside.sum()) == (
        5,
        MICRO_SPACING_MM,
        8,
    )
    assert np.array_equal(frame.pixels[1], -rf)
    gland = read_outline(cancer.outline, frame, MaskChoice(flip=False))
    assert gland.inside_zyx.mean() == pytest.approx(36 / 64, abs=0.01)
    with pytest.raises(TrusError, match="limits"):
        read(absurd.source)
    facts = cli("info", path, "--json").json
    assert (facts["kind"], facts["cores"], facts["patients"]) == ("cores", 2, 1)
    assert "--core" in cli("convert", path, tmp_path / "a.nrrd").refusal()
    assert cli("convert", path, tmp_path / "a.nrrd", "--core", "UVA-0001_LAL", "--json").json[
        "size"
    ] == [512, 2504, 2]


def test_links_out_of_an_hdf5_file_are_not_followed(tmp_path):
    matlab(tmp_path / "other.h5", "7.3", RF=rf_samples((300, 20)))
    with h5py.File(tmp_path / "a.mat", "w") as file:
        file["RF"] = h5py.ExternalLink("other.h5", "RF")
    with h5py.File(tmp_path / "b.mat", "w") as file:
        file.create_dataset("RF", (20, 20), "u1", external=[(tmp_path / "other.h5", 0, 400)])
    for name in ("a.mat", "b.mat"):
        with pytest.raises(TrusError, match="another file"):
            read(tmp_path / name)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}], [{}]], object))
    (tmp_path / "b.npy").write_bytes(pickle.dumps(np.ones((4, 4))))
    for path in tmp_path.iterdir():
        with pytest.raises(TrusError, match="pickled Python objects"):
            read(path)


def test_a_bare_array_is_recognised_and_uncalibrated(tmp_path, cli):
    noise = np.random.default_rng(0).integers(0, 256, (5, 6, 7), np.uint8)
    arrays = {"rf": rf_samples(), "frame": noise[0], "volume": noise, "mask": noise > 99}
    for kind, array in arrays.items():
        np.save(tmp_path / "a.npy", array)
        facts = cli("info", tmp_path / "a.npy", "--json").json
        assert (facts["kind"], facts["size"], facts["spacing_mm"]) == (
            kind,
            list(array.shape[::-1]),
            None,
        )


@pytest.mark.parametrize("ending", [".png", ".jpg", ".TIF"])
def test_dots_per_inch_are_no_calibration(tmp_path, ending):
    picture = np.add.outer(np.arange(30), 3 * np.arange(50)).astype(np.uint8)
    Image.fromarray(picture).save(path := tmp_path / f"a{ending}", dpi=(300, 300))
    frame = read(path)
    assert frame.spacing_mm is None
    assert abs(frame.pixels[0].astype(int) - picture).max() <= 3 * (ending == ".jpg")


def test_a_tiff_of_pages_is_a_cine(tmp_path):
    pages = [Image.fromarray(np.full((4, 5), 1000 * n, np.uint16)) for n in range(3)]
    pages[0].save(tmp_path / "a.tiff", save_all=True, append_images=pages[1:])
    assert [page[0, 0] for page in read(tmp_path / "a.tiff").pixels] == [0, 1000, 2000]
