from dataclasses import replace

import numpy as np
import pytest

from tests.rf.scatterers import RATE_MHZ, SHAPE, SPACING_MM, frame_of, scan
from trusviewer import api
from trusviewer.api import QusOptions, TrusError
from trusviewer.domain.rf_settings import RfSettings
from trusviewer.rf.qus import spectra
from trusviewer.rf.qus.windows import Windows

PHANTOM = frame_of(scan(1), scan(2))
NOISE = np.random.default_rng(0).standard_normal(SHAPE)
LOSSLESS = {"attenuation_db_cm_mhz": 0, "phantom_attenuation_db_cm_mhz": 0}
RAYLEIGH = QusOptions(phantom_diameter_um=0, **LOSSLESS)


def test_a_window_matches_the_definitions_applied_to_its_samples():
    from scipy.signal import get_window, hilbert

    rf, windows = scan(), Windows((39, 8))
    part = slice(3 * 39, 7 * 39), slice(5 * 8, 9 * 8)
    power = abs(hilbert(rf, axis=0))[part] ** 2
    assert windows.nakagami_m(rf)[3, 5] == pytest.approx(power.mean() ** 2 / power.var(), rel=0.01)
    tapered = rf[part] * get_window("hann", 156)[:, None]
    expected = (abs(np.fft.rfft(tapered, axis=0)) ** 2).mean(axis=1)
    np.testing.assert_allclose(windows.spectra(rf)[3, 5], expected, rtol=0.01)


def test_the_gaussian_model_is_inverted_exactly():
    k = np.linspace(40, 90, 20)
    curve = 10 * np.log10(4 / 9 * k**4 * 0.02**6 * 1000 * np.exp(-0.827 * k**2 * 0.02**2))
    np.testing.assert_allclose(spectra.gaussian_backscatter_db(k, 40, 30), curve)
    assert spectra.gaussian_scatterers(k, curve) == pytest.approx((40, 30))
    assert np.isnan(spectra.gaussian_scatterers(k, 50 * np.log10(k))).all()


def test_nakagami_m_is_one_in_speckle_lower_in_sparse_echoes_and_follows_rice():
    speckle = scan()
    assert api.qus(frame_of(speckle)).median == pytest.approx(1, abs=0.03)
    assert api.qus(frame_of(scan(chance=0.02))).median < 0.3
    # A coherent echo of K times the speckle's power gives m = (K + 1)^2 / (2K + 1).
    tone = np.sqrt(2 * 3) * speckle.std() * np.cos(np.pi / 2 * np.arange(SHAPE[0]))[:, None]
    assert api.qus(frame_of(speckle + tone)).median == pytest.approx(16 / 7, rel=0.04)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_nakagami_m_needs_no_calibration_and_no_particular_gain(scale):
    found = api.qus(frame_of(scan() * scale, spacing_mm=None))
    assert found.median == pytest.approx(1, abs=0.03)
    assert found.basis.window_mm is None


def test_a_known_line_is_recovered():
    frame = frame_of(scan(response=lambda mhz: 10 ** ((12 - 0.5 * mhz) / 20)))
    slope, intercept, midband = (
        api.qus(frame, name, PHANTOM) for name in ("slope", "intercept", "midband-fit")
    )
    assert slope.basis.sampling_rate_mhz == pytest.approx(RATE_MHZ)
    assert slope.median == pytest.approx(-0.5, abs=0.03)
    assert intercept.median == pytest.approx(12, abs=0.5)
    assert midband.median == pytest.approx(12 - 0.5 * np.mean(midband.basis.band_mhz), abs=0.2)
    narrow = api.qus(frame, "midband-fit", PHANTOM, QusOptions(band_mhz=(12, 16)))
    assert narrow.median == pytest.approx(5, abs=0.25)


@pytest.mark.parametrize("diameter", [25, 40, 55])
def test_scatterers_are_recovered_through_unequal_attenuation(diameter):
    def level(diameter_um, concentration_db):
        return 60 * np.log10(diameter_um / 20) + concentration_db

    frame = frame_of(scan(3, diameter, level(diameter, 24), attenuation=0.6))
    phantom = frame_of(*(scan(seed, 20, level(20, 30), attenuation=0.3) for seed in (4, 5)))
    losses = {"attenuation_db_cm_mhz": 0.6, "phantom_attenuation_db_cm_mhz": 0.3}
    mhz = np.arange(2, 29.0)
    k = 2 * np.pi * mhz / 1.54
    per_cm = 10 * 4 / 9 * k**4 * 0.01**6 * 1000 * np.exp(-0.827 * (k * 0.01) ** 2)
    for options in (
        QusOptions(phantom_diameter_um=20, phantom_concentration_db=30, **losses),
        QusOptions(phantom_backscatter=tuple(zip(mhz, per_cm, strict=True)), **losses),
    ):
        size = api.qus(frame, "scatterer-diameter", phantom, options)
        assert size.median == pytest.approx(diameter, rel=0.04)
        amount = api.qus(frame, "acoustic-concentration", phantom, options)
        assert amount.median == pytest.approx(24, abs=1)


def test_a_map_lies_where_its_echoes_do():
    rf = scan()
    rf[400:, 64:] *= 10
    values = api.qus(frame_of(rf), "midband-fit", PHANTOM).on_frame(SHAPE)
    assert np.nanmedian(values[480:, 82:]) == pytest.approx(20, abs=0.5)
    assert np.nanmax(abs(values[:300])) < 2
    assert np.nanmax(abs(values[:, :44])) < 2


@pytest.mark.parametrize("parameter", ["nakagami-m", "slope"])
def test_padding_and_noise_are_blank(parameter):
    rf = scan()
    rf[:, :32] = 7
    rf[500:, 32:] = np.random.default_rng(9).standard_normal((300, 96)) * 0.01
    values = api.qus(frame_of(rf), parameter, PHANTOM).on_frame(SHAPE)
    assert np.isnan(values[:, :40]).all()
    assert np.isnan(values[600:]).all()
    assert np.isfinite(values[80:400, 48:112]).all()


def test_a_rising_curve_is_blank():
    rf = np.hstack([scan(3, 40)[:, :64], scan(response=lambda mhz: mhz / 15)[:, 64:]])
    values = api.qus(frame_of(rf), "scatterer-diameter", PHANTOM, RAYLEIGH).on_frame(SHAPE)
    assert np.isnan(values[:, 84:]).all()
    assert np.nanmedian(values[:, :44]) == pytest.approx(40, rel=0.05)


def test_the_sampling_rate_comes_from_the_user_then_the_scanner_then_the_spacing():
    def rate(options=None, **fields):
        frame, phantom = (frame_of(scan(seed), **fields) for seed in (0, 1))
        return api.qus(frame, "slope", phantom, options).basis.sampling_rate_mhz

    settings = RfSettings(63, 2, ())
    assert rate(QusOptions(sound_speed_m_s=1463)) == pytest.approx(57)
    assert rate(rf_settings=settings) == 63
    assert rate(QusOptions(sampling_rate_mhz=61), rf_settings=settings) == 61
    assert rate(QusOptions(sampling_rate_mhz=40), spacing_mm=None) == 40
    with pytest.raises(TrusError, match="does not fit samples"):
        rate(QusOptions(sampling_rate_mhz=40))
    with pytest.raises(TrusError, match="sampling rate is not known"):
        rate(spacing_mm=None)


@pytest.mark.parametrize(
    ("phantom", "why"),
    [
        (None, "needs a reference phantom"),
        (replace(PHANTOM, is_rf=False), "phantom is a B-mode"),
        (replace(PHANTOM, simulated=True), "phantom is simulated"),
        (replace(PHANTOM, spacing_mm=(0.1, SPACING_MM[1] * 1.01)), "other settings"),
        (replace(PHANTOM, spacing_mm=None), "no pixel size"),
        (frame_of(scan()[:700]), "other settings"),
        (frame_of(scan(carrier_mhz=3)), "other settings: its echoes peak"),
        (frame_of(np.zeros(SHAPE)), "phantom holds no signal"),
        (replace(frame_of(np.zeros(SHAPE)), is_rf=False), "phantom holds no signal"),
        (frame_of(NOISE), "phantom holds no echoes above the noise"),
    ],
)
def test_an_unfit_phantom_is_refused(phantom, why):
    with pytest.raises(TrusError, match=why):
        api.qus(frame_of(scan()), "slope", phantom)


def test_what_is_not_known_is_asked_for():
    frame = frame_of(scan())
    with pytest.raises(TrusError, match=r"--phantom-diameter.*--attenuation"):
        api.qus(frame, "scatterer-diameter", PHANTOM)
    with pytest.raises(TrusError, match="--phantom-concentration"):
        api.qus(frame, "acoustic-concentration", PHANTOM, RAYLEIGH)
    with pytest.raises(TrusError, match="both"):
        QusOptions(attenuation_db_cm_mhz=0.5)
    with pytest.raises(TrusError, match="B-mode"):
        api.qus(replace(frame, is_rf=False))
    with pytest.raises(TrusError, match="no signal"):
        api.qus(frame_of(np.zeros(SHAPE)))
    with pytest.raises(TrusError, match="choose nakagami-m"):
        api.qus(frame, "kurtosis")


@pytest.mark.parametrize("parameter", ["nakagami-m", "slope"])
def test_a_frame_of_noise_or_zeros_has_no_map(parameter):
    with pytest.raises(TrusError, match="above the noise"):
        api.qus(frame_of(NOISE), parameter, PHANTOM)
    with pytest.raises(TrusError, match="holds no signal"):
        api.qus(replace(frame_of(0 * NOISE), is_rf=False), parameter, PHANTOM)
