import gc

import pytest

from tests.biopsies import patient
from tests.limits import files_up_to
from tests.phantoms import noise_volume, oblique_grid, rf_samples
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource
from trusviewer.formats.writing import write
from trusviewer.study.study import Study


@pytest.fixture
def study(cli, tmp_path):
    folder = patient(tmp_path / "in")
    write(tmp_path / "v.nrrd", noise_volume(oblique_grid((60, 50, 12))))
    write(
        tmp_path / "rf.nrrd",
        Frame(rf_samples((400, 60))[None], (0.2, 0.025), SpacingSource.HEADER, True),
    )
    assert cli("study", "add", tmp_path / "s.trus", folder).status == 0
    return tmp_path / "s.trus"


@pytest.mark.parametrize(
    "command",
    [
        *(f"convert v.nrrd out/a.{end}" for end in ("nii", "nii.gz", "nrrd", "mha")),
        *(f"convert rf.nrrd out/a.{end}" for end in ("nrrd", "mha", "png")),
        *(f"convert in/P7_mask.nrrd out/a.{end}" for end in ("seg.nrrd", "stl", "ply")),
        *(f"report s.trus --patient P7 -o out/a.{end}" for end in ("pdf", "xlsx", "csv")),
    ],
)
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_write_that_is_cut_short_is_refused_and_the_old_file_stays(
    cli, study, monkeypatch, command
):
    monkeypatch.chdir(study.parent)
    assert cli(*command.split()).status == 0
    (path,) = (study.parent / "out").iterdir()
    old = path.read_bytes()
    for room in (len(old) // 2, len(old) - 30):  # The end is written only as the file is closed.
        with files_up_to(room):
            outcome = cli(*command.split(), "--overwrite")
        if path.suffix == ".xlsx":
            gc.collect()  # Openpyxl leaves half-written sheets open.
        assert outcome.status == 1
        assert outcome.err.splitlines()[-1].startswith(f"trusviewer: out/{path.name}: ")
        assert (list(path.parent.iterdir()), path.read_bytes() == old) == ([path], True)


def test_a_study_that_cannot_grow_keeps_what_it_had(cli, study, tmp_path):
    before = Study(study).scans()
    with files_up_to(3000):
        outcome = cli("study", "add", study, tmp_path / "v.nrrd")
    assert "cannot be written" in outcome.refusal()
    assert "disk" in outcome.refusal()
    assert Study(study).scans() == before
    assert cli("study", "add", study, tmp_path / "v.nrrd", "--json").json["added"] == 1
