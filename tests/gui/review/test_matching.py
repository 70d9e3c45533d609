"""Needles that were drawn before their table came are matched with its cores."""

import pytest

from tests import biopsies
from tests.gui.review.test_drawn_cores import draw, opened
from trusviewer.domain.statements import Topic
from trusviewer.gui.dialogs.match_dialog import MatchDialog

pytestmark = pytest.mark.usefixtures("no_3d")


def test_matched_needles_bring_their_entries_and_each_core_counts_once(new_user, tmp_path, cli):
    case = opened(user := new_user(), tmp_path)
    for x in (-13, -47, -37):
        draw(user, x, 12)
    said = {("Needle 1", Topic.SITE): "LBL", ("Needle 1", Topic.GRADE): "3+3"}
    said |= {("Needle 2", Topic.PRI_MUS): 4, ("Needle 2", Topic.NOTE): "firm"}
    user.session.reader.say(case.biopsy, said)
    user.wait()
    study, ends = user.session.study.path, [track.tip_xyz for track in case.tracks]
    rows = "P7,RBL,Benign", "P7,LBL,4+4"
    table = biopsies.table(tmp_path / "data/cores.csv", rows, "patient_id,site,grade")
    assert cli("study", "add", study, table, "--pair", "suggested").status == 0

    case = (user := new_user()).open(study)
    user.menu("sign")
    assert (len(case.biopsy.cores), case.biopsy.signature) == (2, None)
    user.menu("match_cores")
    dialog = user.window.findChild(MatchDialog)
    first, second, third = dialog.choices.values()
    assert (first.currentText()[:6], second.currentText()) == ("Core 2", "Decide later")
    second.setCurrentIndex(first.currentIndex())
    user.click(dialog.confirm)
    assert dialog.problem.text() == "Two needles cannot be one core"
    second.setCurrentIndex(2)
    third.setCurrentText("A core that the table lacks")
    user.click(dialog.confirm)
    user.wait()

    (biopsy,) = cli("report", study, "--json", "--keep-identity").json["biopsies"]
    cores = [(c["pathology"], c["pri_mus"], c["note"]) for c in biopsy["core_table"]]
    assert cores == [("Benign", 4, "firm"), ("4+4", None, None), ("Pending", None, None)]
    assert "Core 2: a reader entered the grade 3+3, but the table now says" in biopsy["conflicts"]
    tips = {track.name: track.tip_xyz for track in case.tracks}
    assert [tips[key] for key in case.biopsy.cores] == [ends[1], ends[0], ends[2]]

    user.window.activateWindow()
    user.menu("undo")
    assert [track.name for track in case.tracks] == ["Needle 1", "Needle 2", "Needle 3"]
    assert (len(case.biopsy.cores), len(case.biopsy.said.unmatched())) == (2, 3)
