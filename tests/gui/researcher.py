"""Works the Analyse and Train workspaces with the mouse, and reads what they show."""

from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from trusviewer.evaluation.predictors import Predictor


def train_page(user):
    tabs = user.window.workspaces.tabs
    user.click(tabs, tabs.tabRect(tabs.count() - 1).center())
    user.wait()
    return user.window.workspaces.currentWidget()


def start_job(user, form, recipe, changes):
    form.recipe.setCurrentText(recipe)
    form.everything.setChecked(True)
    for key, _, text in (change.partition("=") for change in changes):
        form.form.fields[key].selectAll()
        QTest.keyClicks(form.form.fields[key], text)
    form.everything.setChecked(False)
    user.click(form.start)
    user.wait()


def choose_job(user, page, name):
    (row,) = [row for row, job in enumerate(page.jobs.listed) if job.run.path.name == name]
    user.click(page.queue, page.queue.visualItemRect(page.queue.topLevelItem(row)).center())
    assert page.job.run.path.name == name


class Researcher:
    def __init__(self, user):
        self.user, tabs = user, user.window.workspaces.tabs
        user.click(tabs, tabs.tabRect(1).center())
        self.space = user.window.workspaces.currentWidget()
        self.analysis, self.selection = self.space.analysis, self.space.analysis.selection

    def analyse(self, folder, *predictions):
        self.analysis.analyse(folder, [Predictor(path) for path in predictions])
        self.wait()

    def wait(self):
        self.user.wait()

    def click(self, widget, at=None):
        self.user.click(widget, at)
        self.wait()

    def tick(self, box):
        self.click(box, QPoint(7, box.height() // 2))

    def choose(self, box, words):
        (index,) = [n for n in range(box.count()) if box.itemText(n).startswith(words)]
        box.setCurrentIndex(index)
        box.activated.emit(index)
        self.wait()

    def tab(self, name):
        bar, page = self.space.tabs.tabBar(), self.space.pages[name]
        self.click(bar, bar.tabRect(self.space.tabs.indexOf(page)).center())
        assert page.isVisible()
        return page

    def click_chart(self, plot, x, y):
        self.click(plot.canvas, plot.canvas.to_screen(x, y))

    def click_board(self, view, number):
        (left, top, width, height), _ = view.board.picks[number]
        self.click(view, view.to_screen((left + width / 2, top + height / 2)))

    def sort(self, title):
        header = self.space.table.view.horizontalHeader()
        place = [column.title for column in self.space.table.cells.columns].index(title)
        self.click(header, QPoint(header.sectionViewportPosition(place) + 15, 8))

    def listed(self, title="Case"):
        cells = self.space.table.cells
        place = [column.title for column in cells.columns].index(title)
        return [cells.index(row, place).data() for row in range(cells.rowCount())]

    @property
    def open_case(self):
        return self.space.case.title.text().partition(": ")[2]
