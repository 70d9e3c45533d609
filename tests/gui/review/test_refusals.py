from dataclasses import replace

import pytest

from tests.biopsies import table
from trusviewer.domain.needle import Needle
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.gui.dialogs.models_dialog import ModelsDialog
from trusviewer.session import wording
from trusviewer.session.view.display import Tool

pytestmark = pytest.mark.usefixtures("no_3d")


def refused(user, path, *others, **changes):
    """Open the frame with these changes and classify it. Returns the buttons on offer."""
    write(path, replace(read(path), **changes))
    user.open(path, *others)
    user.menu("run")
    buttons = user.window.findings.advice.buttons.values()
    return {button.text(): button for button in buttons if button.isVisible()}


def test_a_real_core_reads_not_scored_and_its_buttons_lead_to_models_and_training(user, rf_path):
    cores = table(rf_path.with_name("t.csv"), ["P1,core,LBL,3+4"], "patient_id,core_id,site,grade")
    buttons = refused(user, rf_path, cores, simulated=False)
    assert wording.worklist_row(user.case)[1] == "not scored"
    assert user.window.cores.topLevelItem(0).text(6) == "not scored"
    assert list(buttons) == ["Train a model on your cores…", "Choose another model…"]

    user.click(buttons["Choose another model…"])
    user.window.findChild(ModelsDialog).close()
    user.click(buttons["Train a model on your cores…"])
    form = user.window.workspaces.currentWidget().new_job
    assert (form.recipe.currentText(), form.from_study.isChecked()) == ("trusformer-compact", True)


def test_a_needle_too_small_to_score_can_be_drawn_again_from_the_refusal(user, rf_path):
    (button,) = refused(user, rf_path, needle=Needle((1, 1), (2, 2), 4)).values()
    user.click(button)
    assert user.session.display.tool is Tool.NEEDLE
    user.stroke(user.window.frame_view.panes[0], (10, 22), (30, 12))
    user.menu("run")
    assert user.case.shown_score
    assert not user.window.findings.advice.isVisible()
