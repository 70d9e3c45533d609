import random
import re
from collections import Counter

import pytest
from PySide6.QtCore import QByteArray, QPoint, QRect, QSettings, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.gui.tools.test_needles import small_frames
from tests.phantoms import noise_volume
from trusviewer.formats.writing import write
from trusviewer.gui.shell.help import ShortcutSheet
from trusviewer.gui.shell.recent import MOST_KEPT
from trusviewer.session.settings import Settings, settings_path
from trusviewer.study.study import Study

pytestmark = pytest.mark.usefixtures("no_3d")


@pytest.fixture
def start(new_user):
    def resumed():
        user = new_user()
        user.window.resume()
        user.wait()
        return user

    return resumed


def stored():
    return QSettings(str(settings_path().with_name("window.ini")), QSettings.Format.IniFormat)


def listed(user):
    return [button.text().partition(", in ")[0] for button in user.window.welcome.studies]


def test_the_next_window_has_the_same_size_and_panels(start, tmp_path):
    write(tmp_path / "v.nrrd", noise_volume())
    first = start()
    first.window.setGeometry(40, 60, 1200, 650)
    first.open(tmp_path / "v.nrrd")
    columns = first.window.panels.columns
    before, handle = columns.sizes(), columns.handle(1)
    first.drag(handle, QPoint(1, 100), QPoint(-59, 100))
    chosen, size = columns.sizes(), first.window.size()
    assert chosen[0] == before[0] - 60
    assert first.window.close()

    second = start()
    second.open(tmp_path / "v.nrrd")
    assert (second.window.size(), second.window.panels.columns.sizes()) == (size, chosen)
    second.menu("reset_layout")
    assert second.window.panels.columns.sizes() == before


def test_a_window_comes_back_from_a_screen_that_has_gone(start):
    first = start()
    first.window.setGeometry(QRect(9000, -5000, 800, 600))
    first.window.close()
    window = start().window
    assert window.screen().geometry().contains(window.geometry().center())


def test_a_damaged_layout_leaves_a_usable_window(start):
    user, chance = start(), random.Random(1)
    user.window.close()
    good = {key: stored().value(key).data() for key in ("geometry", "columns", "lists")}
    user = start()
    before = user.window.size(), user.window.panels.columns.sizes()
    for values in (
        {key: QByteArray(value[:9]) for key, value in good.items()},
        {key: QByteArray(chance.randbytes(len(value))) for key, value in good.items()},
        dict.fromkeys([*good, "recent_studies"], "words"),
        dict.fromkeys([*good, "recent_studies"], QPoint(1, 2)),
    ):
        store = stored()
        for key, value in values.items():
            store.setValue(key, value)
        store.sync()
        user.window.resume()
        assert (user.window.size(), user.window.panels.columns.sizes()) == before
        assert listed(user) == []
    settings_path().with_name("window.ini").write_bytes(chance.randbytes(999))
    assert start().window.isVisible()


def test_recent_studies_reopen_newest_first_and_can_be_cleared(start, tmp_path):
    write(tmp_path / "v.nrrd", noise_volume())
    odd = Study.create(tmp_path / "R&D, <b>é.trus").path
    first = start()
    assert not first.window.recent.isEnabled()
    first.open(tmp_path / "v.nrrd")
    first.open(odd)

    user = start()
    assert listed(user)[0] == "R&&D, <b>é.trus"
    user.click(user.window.welcome.studies[1])
    user.wait()
    assert (user.session.study.path, user.case.title) == (Study.default().path, "v")
    assert not user.window.welcome.isVisible()
    user.window.recent.popup(user.window.geometry().center())
    user.choose(user.window.recent, "R&&D")
    user.wait()
    assert user.session.study.path == odd

    for number in range(MOST_KEPT):
        user.open(Study.create(tmp_path / f"{number}.trus").path)
    assert listed(user) == [f"{number}.trus" for number in reversed(range(MOST_KEPT))]
    user.window.recent.popup(user.window.geometry().center())
    user.choose(user.window.recent, "Clear")
    assert listed(user) == listed(start()) == []
    assert ".trus" not in settings_path().with_name("window.ini").read_text()


def test_a_vanished_study_is_named_and_is_not_made_anew(start, tmp_path):
    start().open(path := Study.create(tmp_path / "gone.trus").path)
    path.unlink()
    user = start()
    user.click(user.window.welcome.studies[0])
    user.wait()
    (line,) = user.window.banner.lines
    assert line.startswith(f"{path}: this study is no longer there")
    assert (path.exists(), listed(user)) == (False, ["gone.trus"])


def test_a_window_that_was_not_resumed_remembers_nothing(user, tmp_path):
    user.open(Study.create(tmp_path / "s.trus").path)
    user.window.close()
    assert stored().allKeys() == []


def test_the_sheet_lists_every_key_and_can_be_searched(user):
    user.press("F1")
    sheet = user.window.findChild(ShortcutSheet)

    def rows():
        found = sheet.tree.findItems("", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive)
        return [(row.text(0), row.text(1)) for row in found if row.parent()]

    keys = Counter(key for _, names in rows() for key in names.split(" or "))
    actions = user.window.commands.by_name.values()
    assert {keys[key.toString()] for action in actions for key in action.shortcuts()} == {1}
    assert ("PRI-MUS: 3", "Alt+3") in rows()
    QTest.keyClicks(sheet.search, "REDO")
    assert rows() == [("Redo", "Ctrl+Shift+Z or Ctrl+Y")]
    sheet.close()


def test_no_two_entries_of_a_menu_share_a_letter(user):
    for menu in [user.window.menuBar(), *user.window.commands.menus.values()]:
        letters = re.findall("&(.)", " ".join(each.text() for each in menu.actions()).lower())
        assert [letter for letter, count in Counter(letters).items() if count > 1] == [], [
            each.text() for each in menu.actions()
        ]


def test_going_to_the_next_unreviewed_changes_no_review(user, tmp_path):
    small_frames(tmp_path, 3)
    first = user.open(tmp_path)
    for keys in ("F", "F", "PgUp", "PgUp", "Shift+PgDown"):
        user.press(keys)
        user.wait()
    assert (user.case, first.review) == (user.session.cases[2], "flagged")


def test_the_window_has_its_icon(user):
    picture = user.window.windowIcon().pixmap(64).toImage()
    assert picture.pixelColor(32, 16).name() == "#3574b8"
    assert QApplication.desktopFileName() == "trusviewer"


def test_the_first_releases_settings_open():
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text('{"format_version": 1, "device": "cpu", "author": "Zoë"}', "utf-8")
    assert (Settings.load().device, Settings.load().author_name) == ("cpu", "Zoë")
