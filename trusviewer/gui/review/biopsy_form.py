"""What a reader enters: of the selected core, of the gland, and of the case."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QLabel, QToolButton, QWidget

from trusviewer.domain.core import Core
from trusviewer.domain.statements import WHOLE, Topic
from trusviewer.gui.review.fields import LineField, NotesField
from trusviewer.gui.widgets.controls import button_for, fill_column, row_of
from trusviewer.gui.widgets.theme import Text
from trusviewer.report import words
from trusviewer.report.biopsy_summary import BiopsySummary, CoreFindings
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.editing import diameters, outlines
from trusviewer.session.review import summary
from trusviewer.session.session import Session


def _quiet(text: str) -> QLabel:
    label = QLabel(text)
    label.setProperty("role", "quiet")
    return label


def _to_run(biopsy: Biopsy[Case]) -> str:
    """What the models have yet to do for the biopsy, as a button's label."""

    def waits(case: Case) -> bool:
        return bool(case.entry.source) and not (
            case.busy or case.results.refusal or case.load_error
        )

    main = biopsy.main
    steps = {
        "segment": main.volume and waits(main) and not main.outline and main.no_outline == "none",
        "classify": any(waits(case) and not case.results.scored for case in biopsy.frames.values()),
    }
    return " and ".join(step for step, wanted in steps.items() if wanted).capitalize()


class CoreForm(QWidget):
    def __init__(self, session: Session, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._session, reader = session, session.reader
        self.title, self.remark = Text(role="strong"), Text(role="quiet")
        self.fields = {
            Topic.GRADE: LineField(reader, "Pathology", "Type the grade"),
            Topic.LENGTH: LineField(reader, "Cancer length in mm"),
            Topic.INVOLVEMENT: LineField(reader, "Involvement in percent"),
            Topic.SITE: LineField(reader, "Site", "Site"),
            Topic.NOTE: LineField(reader, "Note on the core", "Note on the core"),
        }
        grade, length, involvement, site, note = self.fields.values()
        grade.setToolTip("As in 3+4 or Benign")
        for field in (length, involvement):
            field.setFixedWidth(42)
        self.scores = [QToolButton() for _ in range(5)]
        for score, button in enumerate(self.scores, 1):
            actions[f"pri_mus_{score}"].setIconText(str(score))
            actions[f"pri_mus_{score}"].setToolTip(f"PRI-MUS {score} (Alt+{score})")
            button.setDefaultAction(actions[f"pri_mus_{score}"])
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setFixedSize(34, 22)
        self._pathology = row_of(grade, length, _quiet("mm"), involvement, _quiet("%"))
        self._pri_mus, self._note = row_of(_quiet("PRI-MUS"), *self.scores), row_of(site, note)
        self.use_sites = button_for("Use the suggested sites", actions["use_sites"])
        parts = self.title, self._pathology, self._note, self.use_sites, self._pri_mus, self.remark
        fill_column(self, *parts, spacing=3)

    def show_row(
        self, biopsy: Biopsy[Case], sheet: BiopsySummary, row: CoreFindings | None
    ) -> None:
        for widget in (self._pathology, self._note):
            widget.setVisible(row is not None)
        self._pri_mus.setVisible(bool(row or not sheet.rows))
        self.use_sites.setVisible(any(each.suggested_site(sheet.map_kind) for each in sheet.rows))
        if row is None:
            self.title.say("")
            self.remark.say("Choose a core on the map or in the table" if sheet.rows else "")
            return
        core, model = row.core, words.score(row)
        is_core = core.key in biopsy.cores
        self.title.say(
            f"Core {row.number}  {core.site_in_words}"
            if is_core
            else "The new needle: an entry makes it a core"
        )
        texts = {
            Topic.GRADE: words.HIDDEN if row.hidden else str(core.grade or ""),
            Topic.LENGTH: words.number(core.cancer_length_mm),
            Topic.INVOLVEMENT: words.number(core.involvement_percent or None),
            Topic.SITE: core.site,
            Topic.NOTE: row.note,
        }
        for topic, field in self.fields.items():
            locked = row.hidden and topic is not Topic.SITE
            if topic is Topic.NOTE:
                locked = summary.note_is_hidden(biopsy, core.key, row.hidden)
            enter = partial(self._session.reader.enter, biopsy, core.key, topic)
            field.show_text((biopsy, core.key), texts[topic], None if locked else enter)
        suggested = row.suggested_site(sheet.map_kind)
        self.fields[Topic.SITE].setPlaceholderText(f"{suggested}?" if suggested else "Site")
        scores = words.pri_mus(row.pri_mus)
        remarks = [words.as_listed(row), words.position(row, sheet.map_kind)]
        if core.added and not (core.site or row.place) and biopsy.main.volume:
            remarks.append("Outline the gland for a suggested site")
        if not row.located and any(each.located for each in sheet.rows):
            remarks.append("No coordinates")
        if len(scores) > 1:
            remarks.append(f"PRI-MUS {scores}")
        if (card := row.card) and not card.warning:
            remarks.append(f"Model score {model}, threshold {card.threshold:g}: {card.credit}")
        self.remark.say(". ".join(filter(None, remarks)))


class BiopsyForm(QWidget):
    def __init__(self, session: Session, actions: dict[str, QAction]) -> None:
        super().__init__()
        self._session, reader = session, session.reader
        self.core = CoreForm(session, actions)
        self.planimetric, self.ellipsoid, self.density = Text(), Text(), Text()
        self.diameters = [LineField(reader, name, name) for name in diameters.NAMES]
        self.volume = LineField(reader, "Known volume in mL")
        self.psa = LineField(reader, "PSA in ng/mL")
        self.listed_psa = Text(role="warning")
        self.age = LineField(reader, "Age in years")
        self.age.setFixedWidth(36)
        self.notes, self._source = NotesField(reader), _quiet("")
        for field in (self.volume, self.psa):
            field.setFixedWidth(62)
        self.accept = button_for("Accept", actions["accept_here"])
        self.reject = button_for("Reject", actions["reject"])
        self.run = button_for("", actions["run_all"])
        self._axes, age = _quiet(""), _quiet("Age")
        age.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._lines: dict[str, tuple[QLabel, QWidget]] = {
            "run": (_quiet("Models"), self.run),
            "outline": (_quiet("Planimetric"), self.planimetric),
            "verdict": (_quiet("Outline"), row_of(self.accept, self.reject)),
            "ellipsoid": (_quiet("Ellipsoid"), self.ellipsoid),
            "diameters": (self._axes, row_of(*self.diameters)),
            "volume": (_quiet("Known volume"), row_of(self.volume, self._source)),
            "psa": (_quiet("PSA, ng/mL"), row_of(self.psa, age, self.age)),
            "listed psa": (_quiet(""), self.listed_psa),
            "density": (_quiet("PSA density"), self.density),
        }
        grid = QGridLayout()
        grid.setVerticalSpacing(3)
        grid.setColumnStretch(1, 1)
        for line, widgets in enumerate(self._lines.values()):
            for place, widget in enumerate(widgets):
                grid.addWidget(widget, line, place)
        fill_column(self, self.core, grid, self.notes, margins=(6, 6, 6, 4), stretch=self.notes)

    def show_sheet(self, biopsy: Biopsy[Case], sheet: BiopsySummary) -> None:
        session, gland, main = self._session, sheet.gland, biopsy.main
        row = sheet.row(session.reader.core_key)
        if needle := session.reader.new_needle:
            row = CoreFindings(len(sheet.rows) + 1, Core(needle, biopsy.patient), located=True)
        self.core.show_row(biopsy, sheet, row)
        self.planimetric.setText(words.planimetric(gland) or "No outline")
        doubtful = gland.outline == "unreviewed" or gland.cut_off
        self.planimetric.set_role("warning" if doubtful else "")
        self.ellipsoid.setText(words.ellipsoid(gland) or "Press D to measure")
        self.density.setText(words.density(sheet))
        self._axes.setText("W, H, L mm" if gland.named else "Calipers, mm")
        source = "entered" if gland.entered else "from the table"
        self._source.setText(f"mL, {source}" if gland.stated_ml else "mL")
        editable = main.annotations and main is session.current
        axes = diameters.axes(main.volume) if main.volume else range(3)
        for field, axis, length in zip(self.diameters, axes, gland.diameters_mm, strict=True):
            enter = partial(outlines.type_diameter, session, main, axis) if editable else None
            field.show_text(main, f"{length:.1f}" if length else "", enter)
        entry = partial(session.reader.enter, biopsy, WHOLE)
        stated = f"{gland.stated_ml:.2f}" if gland.stated_ml else ""
        self.volume.show_text(biopsy, stated, partial(entry, Topic.VOLUME))
        self.psa.show_text(biopsy, words.number(sheet.psa_ng_ml), partial(entry, Topic.PSA))
        self.age.show_text(biopsy, words.number(biopsy.age_years), partial(entry, Topic.AGE))
        locked = summary.note_is_hidden(biopsy, WHOLE, sheet.hidden)
        note = words.HIDDEN if locked else sheet.note
        self.notes.show_text(biopsy, note, None if locked else partial(entry, Topic.NOTE))
        measurable = bool(main.volume and (main.has_image or main.outline))
        shown = dict.fromkeys(("outline", "ellipsoid", "diameters"), measurable)
        shown["verdict"] = bool(editable and main.volume and main.outline)
        self.run.setText(to_run := _to_run(biopsy))
        shown["run"] = bool(to_run)
        self.listed_psa.setText(words.capital(listed_psa := words.overruled_psa(sheet)))
        shown["listed psa"] = bool(listed_psa)
        for name, widgets in self._lines.items():
            for widget in widgets:
                widget.setVisible(shown.get(name, True))
