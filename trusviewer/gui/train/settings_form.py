"""A recipe's settings as a form."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from trusviewer.inference.card import CoreCard
from trusviewer.inference.model import Model
from trusviewer.jobs.request import SUGGESTED_ENCODER
from trusviewer.jobs.settings import MODEL_SETTINGS, RULES, Setting, Settings, as_text

_USUAL = (
    *(
        "teacher",
        "method",
        "distillation",
        "old_data",
        "backbone",
        "psa",
        "age",
        "epochs",
        "pretrain_epochs",
    ),
    *("batch_size", "learning_rate", "slices", "min_involvement", "test_share", "folds", "repeats"),
)


class SettingsForm(QWidget):
    def __init__(self, settings: Settings, everything: bool) -> None:
        super().__init__()
        self._defaults, self._form = settings, QFormLayout(self)
        self._form.setContentsMargins(0, 0, 6, 0)
        self.fields: dict[str, QCheckBox | QComboBox | QLineEdit] = {}
        for key in dict.fromkeys([*(key for key in _USUAL if key in settings), *settings]):
            field = self.fields[key] = (
                _encoder_field()
                if key == "backbone" and "frozen_encoder" in settings
                else _field(key, settings[key])
            )
            self._form.addRow(RULES[key].name, field)
            for widget in (field, self._form.labelForField(field)):
                widget.setToolTip(f"{RULES[key].meaning}\nOn the command line: {key}")
        self.show_everything(everything)

    def show_everything(self, everything: bool) -> None:
        """A setting that has been changed is never hidden."""
        changed = {change.partition("=")[0] for change in self.changes()}
        for key, field in self.fields.items():
            self._form.setRowVisible(field, everything or key in _USUAL or key in changed)

    def in_own_words(self, refusal: str) -> str:
        """A refusal of a setting's value, with the form's name for it in place of its key."""
        key, must, rest = refusal.partition(" must be ")
        return RULES[key].name + must + rest if key in self.fields else refusal

    def changes(self) -> list[str]:
        """The changed settings as `KEY=VALUE` texts, which are checked as `--set` is."""
        texts = {key: _text(field) for key, field in self.fields.items()}
        return [
            f"{key}={text}" for key, text in texts.items() if text != as_text(self._defaults[key])
        ]


class _ModelMenu(QComboBox):
    def __init__(self, chosen: str, for_cores: bool) -> None:
        super().__init__(minimumContentsLength=8)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._for_cores = for_cores
        if for_cores:
            self.addItem("None", "")
        self._add_new_models()
        self.setCurrentIndex(self.findData(chosen))

    def showPopup(self) -> None:
        """List the models of jobs that have finished since the form was made."""
        self._add_new_models()
        super().showPopup()

    def _add_new_models(self) -> None:
        for model in Model.listed([]):
            fits = isinstance(model.card, CoreCard) == self._for_cores
            if fits and self.findData(model.handle) < 0:
                self.addItem(model.card.name, model.handle)


def _encoder_field() -> QComboBox:
    """Any name or folder may be typed, and the list offers the suggested one."""
    menu = QComboBox(editable=True, minimumContentsLength=8)
    menu.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    menu.setLineEdit(QLineEdit(placeholderText="None"))
    menu.addItem(SUGGESTED_ENCODER)
    menu.setItemData(0, "It is fetched from the internet (47 MB)", Qt.ItemDataRole.ToolTipRole)
    menu.setCurrentIndex(-1)
    return menu


def _field(key: str, value: Setting) -> QCheckBox | QComboBox | QLineEdit:
    if isinstance(value, bool):
        box = QCheckBox()
        box.setChecked(value)
        return box
    if key in MODEL_SETTINGS:
        return _ModelMenu(str(value), for_cores=key == "backbone")
    if not RULES[key].choices:
        return QLineEdit(as_text(value))
    menu = QComboBox()
    for choice in RULES[key].choices:
        menu.addItem(choice, choice)
    menu.setCurrentText(str(value))
    return menu


def _text(field: QCheckBox | QComboBox | QLineEdit) -> str:
    if isinstance(field, QCheckBox):
        return as_text(field.isChecked())
    if isinstance(field, QComboBox):
        return field.currentText().strip() if field.isEditable() else str(field.currentData())
    return field.text().strip()
