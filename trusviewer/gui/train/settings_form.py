"""A recipe's settings as a form."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from trusviewer.inference.card import CoreCard, Model
from trusviewer.jobs.settings import MODEL_SETTINGS, RULES, Setting, Settings, as_text

_USUAL = (
    *("teacher", "method", "distillation", "old_data", "backbone", "epochs", "pretrain_epochs"),
    *("batch_size", "learning_rate", "slices", "min_involvement", "test_share", "folds", "repeats"),
)


class SettingsForm(QWidget):
    def __init__(self, settings: Settings, everything: bool) -> None:
        super().__init__()
        self._defaults, self._form = settings, QFormLayout(self)
        self._form.setContentsMargins(0, 0, 6, 0)
        self.fields: dict[str, QCheckBox | QComboBox | QLineEdit] = {}
        for key in dict.fromkeys([*(key for key in _USUAL if key in settings), *settings]):
            field = self.fields[key] = _field(key, settings[key])
            self._form.addRow(key, field)
            for widget in (field, self._form.labelForField(field)):
                widget.setToolTip(RULES[key].meaning)
        self.show_everything(everything)

    def show_everything(self, everything: bool) -> None:
        """A setting that has been changed is never hidden."""
        changed = {change.partition("=")[0] for change in self.changes()}
        for key, field in self.fields.items():
            self._form.setRowVisible(field, everything or key in _USUAL or key in changed)

    def changes(self) -> list[str]:
        """As `--set` takes them, so that the form and the command check them alike."""
        texts = {key: _text(field) for key, field in self.fields.items()}
        return [
            f"{key}={text}" for key, text in texts.items() if text != as_text(self._defaults[key])
        ]


def _field(key: str, value: Setting) -> QCheckBox | QComboBox | QLineEdit:
    if isinstance(value, bool):
        box = QCheckBox()
        box.setChecked(value)
        return box
    if not (RULES[key].choices or key in MODEL_SETTINGS):
        return QLineEdit(as_text(value))
    menu = QComboBox(minimumContentsLength=12)
    menu.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for choice in RULES[key].choices:
        menu.addItem(choice, choice)
    if key == "backbone":
        menu.addItem("None", "")
    for model in Model.listed([]) if key in MODEL_SETTINGS else ():
        if isinstance(model.card, CoreCard) == (key == "backbone"):
            menu.addItem(model.card.name, model.handle)
    menu.setCurrentIndex(menu.findData(value))
    return menu


def _text(field: QCheckBox | QComboBox | QLineEdit) -> str:
    if isinstance(field, QCheckBox):
        return as_text(field.isChecked())
    return str(field.currentData()) if isinstance(field, QComboBox) else field.text().strip()
