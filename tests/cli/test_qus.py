import numpy as np
import pytest
import SimpleITK as sitk
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import hilbert

from tests.formats.rf.test_micro_ultrasound import export
from tests.rf.scatterers import SHAPE, SPACING_MM, frame_of, scan
from trusviewer import api
from trusviewer.domain.needle import Needle


def written(path, values, depth_first=False):
    """As another program writes it."""
    image = sitk.GetImageFromArray(values.T if depth_first else values)
    image.SetSpacing(SPACING_MM[::-1] if depth_first else SPACING_MM)
    image.SetOrigin((3, 4))
    sitk.WriteImage(image, path)
    return path


@pytest.mark.parametrize(("ending", "depth_first"), [("mha", True), ("nrrd", False)])
def test_a_map_is_written_on_its_frames_grid(tmp_path, cli, ending, depth_first):
    rf, inside = scan(), np.zeros(SHAPE, np.uint8)
    rf[:, 96:] *= 10
    inside[:, 20:60] = 1
    frame, phantom, region = (
        written(tmp_path / f"{name}.{ending}", values, depth_first)
        for name, values in (("frame", rf * 2), ("phantom", scan(1)), ("region", inside))
    )
    out = tmp_path / f"map.{ending}"
    command = "qus", frame, "-o", out, "--parameter", "midband-fit", "--reference", phantom
    result = cli(*command, "--region", region, "--json").json
    assert result["region_mean"] == pytest.approx(6, abs=0.3)
    assert result["median"] == api.qus(frame, "midband-fit", phantom).median
    assert (result["units"], result["needle_mean"]) == ("dB", None)
    assert result["sampling_rate_mhz"] == pytest.approx(60, rel=1e-5)
    source, saved = sitk.ReadImage(frame), sitk.ReadImage(out)
    for fact in ("GetSize", "GetSpacing", "GetOrigin"):
        assert getattr(saved, fact)()[:2] == pytest.approx(getattr(source, fact)())
    values = sitk.GetArrayFromImage(saved).squeeze()
    values = values.T if depth_first else values
    assert np.nanmedian(values[:, 108:]) == pytest.approx(26, abs=1)
    assert np.isnan(values[0]).all()
    np.testing.assert_array_equal(api.open(out).pixels[0], values)
    assert "--overwrite" in cli(*command).refusal()
    assert "is an input" in cli("qus", frame, "-o", phantom, *command[4:], "--overwrite").refusal()


def test_scatterers_from_a_table_with_their_mean_in_the_needle(tmp_path, cli):
    frame, phantom, table = (tmp_path / name for name in ("f.nrrd", "p.nrrd", "bsc.csv"))
    api.save(frame, frame_of(scan(0, 40), needle=Needle((2, 3), (10, 7), 2)))
    api.save(phantom, frame_of(scan(1)))
    table.write_text("Frequency (MHz);Backscatter (per cm sr)\n1;1,0E-08\n30;0,0081\n")
    command = "qus", frame, "-o", tmp_path / "map.nii.gz", "--reference", phantom
    command += "--parameter", "scatterer-diameter", "--phantom-backscatter", table
    assert "--attenuation" in cli(*command).refusal()
    command += "--attenuation", 0.5, "--phantom-attenuation", 0.5, "--overwrite"
    assert cli(*command, "--json").json["needle_mean"] == pytest.approx(40, rel=0.04)
    assert "from the sample spacing at 1540 m/s" in cli(*command).out
    assert "two numbers" in cli(*command, "--band", "10").refusal()
    table.write_text("frequency_mhz,backscatter_per_cm_sr\n1,1e-8\n10,1e-4\n")
    assert "given from 1 to 10 MHz" in cli(*command).refusal()


def test_the_scanners_sampling_rate_outlasts_conversion(tmp_path, cli):
    export(tmp_path)
    (settings,) = tmp_path.glob("*.iq.xml")
    known = api.open(settings).rf_settings
    assert cli("convert", settings, tmp_path / "rf.nrrd").status == 0
    frame = api.open(tmp_path / "rf.nrrd")
    assert frame.rf_settings == known
    assert known.sampling_mhz == pytest.approx(1.54 / 2 / frame.spacing_mm[1], rel=0.1)


@pytest.mark.real_data
def test_real_liver_has_the_m_of_a_plain_loop_and_no_slope_against_itself(tmp_path, cli, real_data):
    rf = real_data / "rf/MouseLiverRF.mha"
    power = abs(hilbert(api.open(rf).pixels[0], axis=0)) ** 2
    windows = sliding_window_view(power, (156, 32))[::39, ::8]
    plain = np.median(windows.mean(axis=(2, 3)) ** 2 / windows.var(axis=(2, 3)))
    median = cli("qus", rf, "-o", tmp_path / "m.mha", "--json").json["median"]
    assert median == pytest.approx(plain, abs=0.02)
    command = "qus", rf, "-o", tmp_path / "s.mha", "--parameter", "slope", "--reference", rf
    result = cli(*command, "--json").json
    assert result["sampling_rate_mhz"] == pytest.approx(60, abs=0.1)
    assert result["median"] == pytest.approx(0, abs=0.1)
