"""Nothing is clipped at 1366 x 768, or at 200% on 1920 x 1080."""

import pytest
from PySide6.QtCore import QSize
from PySide6.QtGui import QScreen
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QLabel,
    QMenuBar,
    QScrollArea,
    QToolButton,
    QWidget,
)

from tests.evaluation import cohorts
from tests.gui.researcher import Researcher, train_page
from tests.gui.viewer.test_planes import GRID
from tests.phantoms import noise_volume
from trusviewer.formats.writing import write
from trusviewer.gui.widgets.theme import OneLine
from trusviewer.session.view.display import Tool

pytestmark = pytest.mark.usefixtures("no_3d")
SCREENS = pytest.mark.parametrize("size", [QSize(1366, 690), QSize(960, 470)], ids=["1366", "200%"])
"""What a maximised window has of each, less its title bar and the system's task bar."""


def clipped(window):
    """What is cut off, or can be seen only by scrolling sideways."""
    found = []
    for widget in filter(QWidget.isVisible, window.findChildren(QWidget)):
        parent, metrics = widget.parentWidget(), widget.fontMetrics()
        if isinstance(widget, QScrollArea) and widget.horizontalScrollBar().maximum():
            found.append(f"{type(widget.widget()).__name__} scrolls sideways")
        if isinstance(parent, QMenuBar) and isinstance(widget, QToolButton):
            found.append("the menus overflow")
        if not isinstance(widget, QAbstractButton | QLabel) or isinstance(widget, OneLine):
            continue
        text = widget.text()
        if isinstance(widget, QLabel) and widget.wordWrap():
            fits = not text or widget.heightForWidth(widget.width()) <= widget.height()
        elif isinstance(widget, QLabel):
            fits = widget.sizeHint().width() <= widget.width()
        elif isinstance(widget, QToolButton) and not widget.toolButtonStyle().value:
            fits = widget.icon().isNull() or widget.width() >= widget.iconSize().width()
        else:
            plain = text.replace("&", "").splitlines() or [""]
            fits = max(map(metrics.horizontalAdvance, plain)) <= widget.width()
        if not (fits and parent.rect().contains(widget.geometry())):
            found.append(text or widget.toolTip())
    return found


def check(user, size):
    user.wait()
    user.wait()
    assert clipped(user.window) == []
    assert user.window.size() == size


@SCREENS
def test_review_fits(user, size, tmp_path, simulated_cores):
    window = user.window
    window.resize(size)
    check(user, size)
    write(tmp_path / "v.nrrd", noise_volume(GRID))
    for path in (tmp_path / "v.nrrd", simulated_cores):
        user.open(path)
        user.session.report_error("A problem that takes more than a line to tell of. " * 2)
        for tab in range(window.panel.tabs.count()):
            window.panel.tabs.setCurrentIndex(tab)
            check(user, size)
        for tool in (Tool.NEEDLE, Tool.BRUSH, Tool.VIEW):
            user.click(window.toolbar.buttons[tool])
            check(user, size)
        assert window.views.width() > size.width() / 2
    user.press("Ctrl+F")
    check(user, size)
    assert window.worklist.search.hasFocus()
    assert window.worklist.isVisible()
    assert window.views.width() > size.width() / 2


@SCREENS
def test_analyse_and_train_fit(user, size, tmp_path):
    user.window.resize(size)
    me, cores = Researcher(user), cohorts.tabled_cores()
    check(user, size)
    scores = cohorts.write_scores(tmp_path / "a.csv", cores, cohorts.noisy_scores(cores))
    me.analyse(cohorts.tabled_cohort(tmp_path, cores), scores)
    for tab in range(me.space.tabs.count()):
        if me.space.tabs.isTabVisible(tab):
            me.space.tabs.setCurrentIndex(tab)
            check(user, size)
    train_page(user)
    check(user, size)


def test_dialogs_fit_the_smaller_screen(user, tmp_path, monkeypatch):
    monkeypatch.setattr(QScreen, "availableSize", lambda _: QSize(960, 500))
    write(tmp_path / "v.nrrd", noise_volume(GRID))
    user.open(tmp_path / "v.nrrd")
    for name in ("model", "imports", "move", "calibrate", "details", "author", "preview_export"):
        user.menu(name)
        (dialog,) = [
            w for w in QApplication.topLevelWidgets() if isinstance(w, QDialog) and w.isVisible()
        ]
        assert (name, clipped(dialog)) == (name, [])
        assert (name, dialog.size()) == (name, dialog.size().boundedTo(QSize(960, 470)))
        dialog.close()
        user.activate()


def test_the_layer_list_fills_the_image_tab_only_where_it_fits(user, tmp_path):
    write(tmp_path / "v.nrrd", noise_volume(GRID))
    user.open(tmp_path / "v.nrrd")
    layers = user.window.panel.layers
    assert user.window.findings.isVisible()
    assert layers.isVisible()
    user.window.resize(960, 470)
    user.until(lambda: not layers.isVisible())
    user.click(user.window.toolbar.buttons["layers"])
    assert layers.isVisible()
