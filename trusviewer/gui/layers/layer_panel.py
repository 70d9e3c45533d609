"""The Layers tab: what is drawn on the image, each with its visibility, colour and opacity."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPixmap, QShowEvent
from PySide6.QtWidgets import (
    QColorDialog,
    QHeaderView,
    QLabel,
    QSlider,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from trusviewer.gui.layers.label_form import LabelForm
from trusviewer.gui.widgets import theme
from trusviewer.gui.widgets.controls import button, button_for, fill_column, row_of, silenced
from trusviewer.session.case import Case
from trusviewer.session.labels import commands
from trusviewer.session.session import Session
from trusviewer.session.view import layer_list
from trusviewer.session.view.layer_list import Row

_LEAST_ROWS = 3


class LayerPanel(QWidget):
    def __init__(self, session: Session, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._session, self.rows = session, list[Row]()
        self._picked: tuple[Case | None, str, str] = None, "", ""
        """The case, the row that was last clicked, and the layer that the tools drew on then."""
        self.list = QTreeWidget(columnCount=2)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setAccessibleName("Layers")
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the keys with the image.
        self.list.setMinimumHeight(_LEAST_ROWS * (self.fontMetrics().height() + 4))
        self.list.setSizePolicy(*[self.list.sizePolicy().Policy.Ignored] * 2)
        header = self.list.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self._ticked = False
        self.list.itemChanged.connect(self._tick)
        self.list.itemPressed.connect(lambda: setattr(self, "_ticked", False))
        self.list.itemClicked.connect(lambda item: None if self._ticked else self._choose(item))
        self.list.itemActivated.connect(self._choose)

        self.colour = button("Colour…", self._ask_colour)
        self.opacity, self._opacity_label = QSlider(Qt.Orientation.Horizontal), QLabel()
        self.opacity.setRange(0, 100)
        self.opacity.setAccessibleName("Opacity")
        self.opacity.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.opacity.valueChanged.connect(self._set_opacity)
        self.form = LabelForm(session)
        self.new, self.delete = (
            button_for("New lesion", actions["new_lesion"]),
            button("Delete", self._delete),
        )
        files = (
            button_for("Load…", actions["load_labels"]),
            button_for("Export…", actions["export_labels"]),
        )
        for each in (self.new, self.delete, *files):
            each.setMinimumWidth(each.fontMetrics().horizontalAdvance(each.text()) + 14)
        looks = row_of(self.colour, self._opacity_label, self.opacity)
        parts = row_of(self.new, self.delete, *files), self.list, looks, self.form
        fill_column(self, *parts, margins=(4, 4, 4, 2), spacing=3, stretch=self.list)
        for signal in (
            session.worklist.selected,
            session.worklist.case_changed,
            session.display.events,
            session.reader.changed,
        ):
            signal.connect(self.refresh, max_args=0)

    @property
    def chosen(self) -> Row | None:
        """The row last clicked or, once the tools draw on something else, that one's."""
        if (case := self._session.current) is None:
            return None
        drawing = case.layer_to_draw(self._session.display.layer)
        by_key = {row.key: row for row in self.rows}
        picked = self._picked[1] if self._picked[::2] == (case, drawing) else ""
        ruler = (row for row in self.rows if row.ruler is not None and row.ruler == case.view.ruler)
        return next(ruler, None) or by_key.get(picked) or by_key.get(drawing)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        case = self._session.current
        if not self.isVisible():
            self.form.name.settle()
            return
        before, self.rows = (
            self.rows,
            layer_list.rows_of(case, self._session.display) if case else [],
        )
        row = self.chosen
        with silenced(self.list, self.opacity):
            while self.list.topLevelItemCount() > len(self.rows):
                self.list.takeTopLevelItem(len(self.rows))
            for index, each in enumerate(self.rows):
                item = self.list.topLevelItem(index) or QTreeWidgetItem(self.list)
                item.setCheckState(
                    0, Qt.CheckState.Checked if each.visible else Qt.CheckState.Unchecked
                )
                if before[index : index + 1] != [each]:
                    _show_row(item, each)
                if each is row and item is not self.list.currentItem():
                    self.list.setCurrentItem(item)
            if row is None:
                self.list.setCurrentIndex(self.list.rootIndex())
            self.opacity.setValue(round(100 * (row.opacity or 0)) if row else 0)
        self._opacity_label.setText(" Fill" if row and row.colour else " Opacity")
        self.opacity.setEnabled(bool(row and row.opacity is not None))
        self.colour.setEnabled(bool(row and row.colour))
        removable = (
            case and row and case.annotations and (row.ruler is not None or case.label(row.key))
        )
        self.delete.setEnabled(bool(removable))
        self.form.show_row(case, row)

    def _row(self, item: QTreeWidgetItem) -> Row:
        return self.rows[self.list.indexOfTopLevelItem(item)]

    def _tick(self, item: QTreeWidgetItem) -> None:
        self._ticked, visible = True, item.checkState(0) is Qt.CheckState.Checked
        if case := self._session.current:
            layer_list.set_visible(self._session, case, self._row(item).key, visible)

    def _choose(self, item: QTreeWidgetItem) -> None:
        if case := self._session.current:
            row = self._row(item)
            self.form.name.settle()
            layer_list.choose(self._session, case, row)
            self._picked = case, row.key, case.layer_to_draw(self._session.display.layer)
            self.refresh()

    def _set_opacity(self, percent: int) -> None:
        if row := self.chosen:
            layer_list.set_opacity(self._session, row, percent / 100)

    def _ask_colour(self) -> None:
        if (case := self._session.current) and (row := self.chosen) and row.colour:
            colour = QColorDialog.getColor(QColor(*row.colour), self, "Colour")
            if colour.isValid():
                rgb = colour.red(), colour.green(), colour.blue()
                layer_list.set_colour(self._session, case, row.key, rgb)

    def _delete(self) -> None:
        self.form.name.settle()
        if (case := self._session.current) and (row := self.chosen):
            if row.ruler is None:
                commands.delete(self._session, case, row.key)
            else:
                commands.delete_ruler(self._session, case, row.ruler)


def _show_row(item: QTreeWidgetItem, row: Row) -> None:
    swatch = QPixmap(12, 12)
    swatch.fill(QColor(*row.colour) if row.colour else Qt.GlobalColor.transparent)
    icon = QIcon(swatch)
    icon.addPixmap(swatch, QIcon.Mode.Selected)  # Or the selection would tint it.
    item.setIcon(0, icon)
    item.setText(0, row.name)
    item.setToolTip(0, theme.plain_tip(row.name))
    item.setText(1, row.size)
    item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
