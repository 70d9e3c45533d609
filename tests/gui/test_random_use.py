import os
import random

import numpy as np
from PySide6.QtCore import QEvent, QPointF
from PySide6.QtWidgets import QApplication

from tests.biopsies import HEADINGS, table
from tests.formats.dicom_files import save, ultrasound
from tests.gui.conftest import Button
from tests.gui.test_needles import small_frames
from tests.phantoms import l_mask, noise_volume
from trusviewer.formats.writing import write
from trusviewer.session.records import restore

KEYS = "V N N B B E P M L [ ] Del G C I O K Return X F U PgDown PgUp Up Down Space R Z S H T Esc"
KEYS += " Ctrl+Z Ctrl+Z Ctrl+Y Ctrl+R Ctrl+J"
KEYS += " . . , W D D A J Shift+J Y F3 Ins Alt+2 Alt+0 Ctrl+B Ctrl+Return Ctrl+PgDown Ctrl+PgUp"


def test_random_use_raises_nothing_and_the_study_holds_what_was_on_screen(user, tmp_path):
    """TRUSVIEWER_ACTIONS makes it longer."""
    small_frames(tmp_path, 3)
    write(tmp_path / "v.nrrd", noise_volume())
    write(tmp_path / "v_mask.nrrd", l_mask())
    write(tmp_path / "only-a-mask.nrrd", l_mask())
    save(tmp_path / "cine.dcm", ultrasound(noise_volume().voxels_zyx, FrameTime=5))
    rows = ["v,one,LBL,3+4,-11,9,35,-9,19,44", "v,cine,RAM,Benign,,,,,,", "w,two,,,1,2,3,4,5,6"]
    table(
        tmp_path / "t.csv", rows, "patient_id,core_id,site,grade," + HEADINGS.partition("psa,")[2]
    )
    user.open(tmp_path)
    count = int(os.environ.get("TRUSVIEWER_ACTIONS", 700))
    chance, last_seen = random.Random(count), {}

    def somewhere(pane):
        return QPointF(
            chance.uniform(30, pane.width() - 30), chance.uniform(30, pane.height() - 30)
        )

    for _ in range(count):
        panes = [pane for pane in user.window.view.panes if pane.isVisible()]
        pane, roll = chance.choice(panes) if panes else None, chance.random()
        if pane is None or roll < 0.5:
            user.press(chance.choice(KEYS.split()))
        elif roll < 0.7:
            user.click(pane, somewhere(pane))
        elif roll < 0.9:
            user.drag(
                pane,
                somewhere(pane),
                somewhere(pane),
                chance.choice([Button.LeftButton] * 6 + [Button.RightButton]),
            )
        elif roll < 0.95:  # A press whose release comes late, or never.
            user.mouse(
                pane,
                QEvent.Type.MouseButtonPress,
                somewhere(pane),
                Button.LeftButton,
                Button.LeftButton,
            )
        else:
            user.wheel(pane, chance.choice([-2, 1]))
        QApplication.processEvents()
        last_seen |= {case: case.annotations for case in user.session.cases if case.annotations}

    assert user.window.close()
    assert not [line for line in user.window.banner.lines if "failed" in line]
    assert sum(len(seen.history.edits) for seen in last_seen.values()) > count / 20
    for biopsy in user.session.biopsies:
        assert user.session.study.statements(biopsy.key) == biopsy.said.log
    for case, seen in last_seen.items():
        stored = restore(user.session.study, case.scan).annotations
        assert {k: v for k, v in stored.fields.items() if v} == {
            k: v for k, v in seen.fields.items() if v
        }
        assert all(np.array_equal(stored.mask(key), seen.mask(key)) for key in seen.fields)
