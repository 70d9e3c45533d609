import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog

from tests.evaluation import cohorts
from tests.gui.conftest import Button
from tests.gui.researcher import Researcher
from trusviewer.domain.pathology import Grade
from trusviewer.domain.volume import Volume
from trusviewer.figures.figure import Label, Picture
from trusviewer.formats.discovery.search import discover
from trusviewer.formats.reading import read
from trusviewer.formats.writing import write
from trusviewer.gui.widgets import theme
from trusviewer.inference.library import user_folder
from trusviewer.inference.patients import fingerprint

CORES = cohorts.tabled_cores()
SCORES = cohorts.noisy_scores(CORES)
TRUTH = np.array([core.grade.significant for core in CORES])


def words_on(view):
    return [item.text for item in view.board.items if isinstance(item, Label)]


def pictures_on(view):
    return [item.pixels for item in view.board.items if isinstance(item, Picture)]


@pytest.fixture
def me(user):
    return Researcher(user)


@pytest.fixture
def tabled(tmp_path):
    return cohorts.tabled_cohort(tmp_path, CORES), cohorts.write_scores(
        tmp_path / "scores.csv", CORES, SCORES
    )


@pytest.fixture
def framed(tmp_path, simulated_cores):
    cores = cohorts.cores_of(simulated_cores)[:6]
    table = cohorts.write_scores(tmp_path / "scores.csv", cores, [0.1, 0.9, 0.2, 0.8, 0.3, 0.7])
    return cohorts.framed_cohort(tmp_path, simulated_cores, cores), table


def test_a_fault_planted_at_one_centre_is_found_in_two_clicks(
    me, tmp_path, simulated_cores, file_dialog
):
    """That centre's pathology was entered the wrong way round."""
    cores = cohorts.cores_of(simulated_cores)
    cores = [*cores[:12], *cores[20:32]]
    faulty = cores[4].centre
    cores = [
        replace(
            core,
            grade=Grade.parse("Benign" if core.grade.significant else "4+4"),
            involvement_percent=None,
        )
        if core.centre == faulty
        else core
        for core in cores
    ]
    file_dialog(cohorts.framed_cohort(tmp_path, simulated_cores, cores))
    me.click(me.space.sources.buttons["cohort"])
    assert "Simulated data" in me.space.headline.cautions.text()

    (plot,) = me.tab("Breakdown").plots
    _, end, low, high = max(plot.canvas.chart.bars[1].boxes, key=lambda box: box[1])
    me.click_chart(plot, end / 2, (low + high) / 2)
    assert me.listed("Centre") == [faulty] * 8
    assert me.listed("Outcome")[0].startswith("False")
    assert me.open_case == me.listed()[0]
    assert {"Benign ROI probability", "Cancer ROI probability", "Simulated"} < set(
        words_on(me.space.case.core)
    )
    first = pictures_on(me.space.case.core)[0]
    me.user.press("PgDown")
    me.wait()
    assert me.open_case == me.listed()[1]
    assert not np.array_equal(pictures_on(me.space.case.core)[0], first)

    errors = me.listed()[: sum(outcome.startswith("False") for outcome in me.listed("Outcome"))]
    me.click_board(me.tab("Errors").view, 2)
    assert (me.listed(), me.open_case) == (errors, errors[2])
    me.tick(me.space.case.pinned)
    figure = me.tab("Examples")
    assert [words for words in words_on(figure.view) if "Patient" in words] == [
        f"Patient A, no. {me.listed('No.')[2]}"
    ]
    file_dialog(tmp_path / "figure.png", "PNG")
    me.click(figure.save)
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")

    me.click(me.space.table.buttons["all"])
    me.sort("Relevancy outside")
    shares = [int(text[:-1]) for text in me.listed("Relevancy outside")]
    assert shares == sorted(shares, reverse=True)
    assert shares[0] > shares[-1]

    canvas = me.tab("Features").plots[0].canvas
    x, across, down = me.analysis.embedding.points[:, 0], canvas.chart.x, canvas.chart.y
    ranked = np.sort(x)
    cut = ranked[(gap := np.diff(ranked).argmax()) : gap + 2].mean()
    corners = [
        canvas.to_screen(*at)
        for at in (
            (cut, down.low),
            (across.high, down.low),
            (across.high, down.high),
            (cut, down.high),
        )
    ]
    me.user.mouse(canvas, QEvent.Type.MouseButtonPress, corners[0], Button.LeftButton)
    for corner in corners[1:]:
        me.user.mouse(canvas, QEvent.Type.MouseMove, corner, held=Button.LeftButton)
    me.user.mouse(canvas, QEvent.Type.MouseButtonRelease, corners[-1], Button.LeftButton)
    assert sorted(map(int, me.listed("No."))) == (np.flatnonzero(x > cut) + 1).tolist()


def test_the_matrix_and_its_selection_follow_the_slider(me, tabled, cli, file_dialog):
    me.analyse(tabled[0])
    assert "it has no frame" in me.space.headline.census.text()
    file_dialog(tabled[1])
    me.choose(me.space.sources.choosers[0], "Scores from another tool")
    page, slider = me.tab("Scores"), me.space.headline.thresholds[0].slider
    me.click_board(page.confusion, 2)
    assert me.listed("Outcome") == ["False negative"] * (TRUTH & (SCORES < 0.5)).sum()
    assert me.listed("Score") == sorted(me.listed("Score"))
    middle = slider.rect().center()
    me.user.drag(slider, middle, middle + QPoint(slider.width() // 4, 0))
    threshold = me.space.headline.thresholds[0].box.value()
    assert 0.7 < threshold < 0.8
    assert len(me.listed()) == (TRUTH & (threshold > SCORES)).sum()

    me.tick(me.space.headline.papers_filter)
    result = cli(
        "evaluate",
        "cores",
        tabled[0],
        "--scores",
        tabled[1],
        "--threshold",
        threshold,
        "--papers-filter",
        "--json",
    ).json
    assert [int(words) for words in words_on(page.confusion) if words.isdigit()] == list(
        result["confusion"].values()
    )
    for label, (key, (low, high)) in zip(
        me.space.headline.values[0], result["intervals"].items(), strict=False
    ):
        assert f">{result[key]:.3f}<" in label.text()
        assert f">{low:.3f} to {high:.3f}<" in label.text()


def test_points_on_curves_select_their_cores(me, tabled):
    me.analyse(*tabled)
    roc, _, calibration = me.tab("Scores").plots
    picture = roc.canvas.viewport().grab().toImage()
    empty = roc.canvas.to_screen(0.8, 0.2) * picture.devicePixelRatio()
    assert picture.pixelColor(empty.toPoint()).getRgb()[:3] == theme.STAGE
    called = SCORES >= 0.5
    me.click_chart(roc, called[~TRUTH].mean(), called[TRUTH].mean())
    assert len(me.listed()) == called.sum()
    within = (SCORES > 0.3) & (SCORES <= 0.4)
    me.click_chart(calibration, SCORES[within].mean(), TRUTH[within].mean())
    assert sorted(map(float, me.listed("Score"))) == sorted(SCORES[within])
    me.tick(me.space.table.confine)
    assert f"Counted: {within.sum()} cores" in me.space.headline.census.text()


def test_one_class_and_no_class_are_said_on_every_tab(me, tabled):
    me.analyse(*tabled)
    for selection, words in (
        ("False positive", "One class only"),
        ("False negative", "No cores are left"),
    ):
        me.choose(me.space.table.showing, selection)
        me.analysis.set_rules(scope=me.selection.flags)
        for name in ("Breakdown", "Errors", "Features", "Examples", "Scores"):
            me.tab(name)
        assert words in me.space.headline.cautions.text()
        assert "undefined" in me.space.headline.values[0][0].text()


def test_where_two_models_disagree(me, tabled, tmp_path, file_dialog):
    other = cohorts.noisy_scores(CORES, 1)
    me.analyse(*tabled)
    file_dialog(cohorts.write_scores(tmp_path / "other.csv", CORES, other))
    me.choose(me.space.sources.choosers[1], "Scores from another tool")
    page = me.tab("Compare")
    assert "clustered McNemar: p" in page.lines.text()
    me.click(page.disagreeing)
    assert set(me.listed()) == {
        CORES[n].core_id for n in np.flatnonzero((SCORES >= 0.5) != (other >= 0.5))
    }
    me.click_board(me.tab("Scores").confusion, 5)
    assert me.listed("B: Score") == [
        f"{score:.3f}" for score in sorted(other[~TRUTH & (other >= 0.5)])[::-1]
    ]


def test_a_tag_follows_its_image_to_another_window(me, new_user, framed, monkeypatch):
    me.analyse(*framed)
    name = me.open_case
    me.choose(me.space.case.tag, "Needle misplaced")
    me.user.press("PgDown")
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("<b>gas</b>", True))
    me.user.press("Ctrl+Shift+T")
    me.wait()
    assert me.listed("Tag")[:3] == ["Needle misplaced", "<b>gas</b>", ""]
    key = fingerprint(read(framed[0] / "frames" / f"{name}.nrrd"))
    stored = user_folder("failure-tags") / f"{key}.json"
    assert json.loads(stored.read_text()) == {"format_version": 1, "cause": "Needle misplaced"}

    later = Researcher(new_user())
    later.analyse(framed[0].rename(framed[0].with_name("moved")), framed[1])
    later.choose(later.space.table.showing, "Tag: Needle")
    assert later.listed() == [name]
    stored.write_text('{"format_version": 2}')
    later.choose(later.space.case.tag, "Truth in doubt")
    assert "The tag is not saved" in later.space.banner.lines[0]
    assert (later.listed("Tag"), stored.read_text()) == (
        ["Needle misplaced"],
        '{"format_version": 2}',
    )


def test_a_selection_goes_to_review_in_its_order(me, framed):
    me.analyse(*framed)
    me.sort("Score")
    me.user.press("PgDown")
    order, walked = me.listed(), []
    keys = Counter(
        key.toString()
        for each in me.user.window.findChildren(QAction)
        if each.isEnabled()
        for key in each.shortcuts()
    )
    assert max(keys.values()) == 1
    me.click(me.space.table.buttons["review"])
    assert me.user.window.workspaces.name == "Review"
    for _ in order[1:]:
        walked.append(me.user.case.title)
        me.user.press("PgDown")
        me.wait()
    assert walked == order[1:]


def test_a_selection_goes_to_training(me, framed, tmp_path, file_dialog):
    me.analyse(*framed)
    me.choose(me.space.table.showing, "False positive")
    assert len(me.listed()) == 3
    file_dialog(framed[0])
    me.click(me.space.table.buttons["train"])
    assert "inside the cohort" in me.space.banner.lines[0]
    file_dialog(tmp_path)
    me.click(me.space.table.buttons["train"])
    assert me.user.window.workspaces.name == "Train"

    def facts(folder, names=None):
        entries = (each for each in discover([folder]).entries if not names or each.name in names)
        return {fingerprint(read(each.source)): (each.patient, each.core.grade) for each in entries}

    assert facts(tmp_path / "cases-1") == facts(framed[0], me.listed()) != {}


def test_a_cancelled_or_failed_run_leaves_no_old_numbers(me, framed, tmp_path):
    me.analyse(*framed)
    me.analysis.analyse(framed[0], [])
    assert not me.space.headline.isVisible()
    me.click(me.user.window.status.cancel)
    assert me.space.notice.text().startswith("Cancelled")
    me.analyse(tmp_path / "nowhere")
    assert "nowhere" in me.space.notice.text()
    assert not me.space.headline.isVisible()


def test_an_image_that_changed_is_not_shown_under_an_old_score(me, framed):
    me.analyse(*framed)
    path = framed[0] / "frames" / f"{me.listed()[3]}.nrrd"
    write(path, replace(frame := read(path), pixels=frame.pixels[0][None, ::-1]))
    view = me.space.table.view
    me.click(view, view.visualRect(view.model().index(3, 1)).center())
    assert "Changed since it was scored" in words_on(me.space.case.core)
    assert pictures_on(me.space.case.core) == []


def test_glands_from_the_worst_bar_to_the_worst_slice(me, tmp_path, file_dialog):
    truth = cohorts.block()
    cohorts.write_masks(tmp_path / "data" / "masks", dict.fromkeys("abc", truth))
    for n, name in enumerate("abc"):
        voxels = np.random.default_rng(n).integers(0, 255, truth.grid.shape_zyx, np.uint8)
        write(tmp_path / "data" / "images" / f"{name}.nii.gz", Volume(voxels, truth.grid))
    ours = cohorts.write_masks(tmp_path / "ours", {"a": truth, "b": cohorts.block(z=(3, 11))})
    other = cohorts.write_masks(tmp_path / "other", dict.fromkeys("abc", cohorts.block(z=(4, 9))))
    me.analyse(tmp_path / "data", ours, other)
    view = me.space.case.gland
    assert (me.listed(), me.listed("A: HD95, mm")) == (["c", "b", "a"], ["failed", "2.50", "0.00"])
    assert "No prediction: this is the truth" in words_on(view)

    me.click_chart(me.tab("Cases").plots[0], 1, 0.3)
    assert (me.listed(), me.open_case) == (["c", "b"], "b")
    assert {"A: Slice 10", "B: Slice 10", "Truth", "Prediction", "+3 mm, outside"} < set(
        words_on(view)
    )
    me.click(view.worst[1])
    assert {"A: Slice 4", "B: Slice 4"} < set(words_on(view))
    QTest.keyClick(view.slice, Qt.Key.Key_Right)
    assert "B: Slice 5" in words_on(view)

    def redness():
        """Of each model's surface: its reddest and its bluest pixel."""
        surfaces = [
            each.astype(int) for each in pictures_on(view) if each.ndim == 3 and each.shape[1] > 2
        ]
        return [
            ((each[..., 0] - each[..., 2]).max(), (each[..., 2] - each[..., 0]).max())
            for each in surfaces
        ]

    (too_long, _), (not_outside, _) = before = redness()
    assert too_long > 40 > not_outside
    me.user.drag(view, QPoint(100, 400), QPoint(100, 200))  # To look from the apex.
    assert redness()[1][1] > max(before[1][1], 20)

    me.click_chart(me.tab("Apex to base").plots[0], 3.2, 1)
    assert me.selection.pick.label.startswith("B: Dice, base")
    me.tab("Compare")
    file_dialog(tmp_path / "out")
    me.click(me.space.sources.buttons["save"])
    assert {"case-2.png", "thirds-hd95_mm.png", "comparison.png", "results.csv"} < {
        path.name for path in (tmp_path / "out").iterdir()
    }
