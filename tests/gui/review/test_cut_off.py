from dataclasses import replace

from tests import biopsies
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.session.review.reporting import Report


def half_a_gland(folder):
    biopsies.patient(folder)
    grid = replace(biopsies.SCRAMBLED, size_xyz=(60, 90, 30))
    volume, mask = read(folder / "P7.nrrd"), read(folder / "P7_mask.nrrd")
    write(folder / "P7.nrrd", replace(volume, voxels_zyx=volume.voxels_zyx[:30], grid=grid))
    write(folder / "P7_mask.nrrd", replace(mask, inside_zyx=mask.inside_zyx[:30], grid=grid))
    return folder


def test_a_cut_off_gland_is_at_least_its_volume_and_gives_no_density(user, no_3d, tmp_path):
    (folder := tmp_path / "P7").mkdir()
    case = user.open(half_a_gland(folder))
    form, size = user.window.panel.form, f"at least {case.outline.volume_ml:.1f} mL"
    assert form.planimetric.text() == f"{size}, unreviewed"
    assert form.ellipsoid.text().startswith("at least")
    user.menu("accept_here")
    assert form.density.text() == "None: the gland is cut off"

    report = Report(user.session.study)
    for name in ("report.pdf", "report.csv"):
        report.write(tmp_path / name, report.biopsies)
    page, *_ = biopsies.pages(tmp_path / "report.pdf")
    assert size in page
    assert "The gland runs out of the scan" in page
    row = biopsies.records(tmp_path / "report.csv")[0]
    assert (row["cut_off"].lower(), row["psa_density"]) == ("true", "")

    user.type(form.volume, "40")
    assert form.density.text() == "0.150 ng/mL/mL, by the entered volume"
