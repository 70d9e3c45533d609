import pytest

from trusviewer.domain.core import Core, MapKind, map_for, parse_site
from trusviewer.domain.findings import Findings, ellipsoid_ml
from trusviewer.domain.pathology import Grade
from trusviewer.report import words
from trusviewer.report.biopsy_summary import Basis, CoreFindings, GlandSize
from trusviewer.report.core_map import core_map


def findings(*cores):
    pairs = [each.partition(":")[::2] for each in cores]
    return Findings([Core("", "", "", site, Grade.parse(g) if g else None) for site, g in pairs])


@pytest.mark.parametrize(
    ("cores", "count", "highest", "side"),
    [
        (["LBL:3+3", "RAM:Benign"], "1 of 2", "1 (3+3)", "Left"),
        (["LBL:3+4", "RAM:GS7"], "2 of 2", "2 or 3", "Both sides"),
        (["RBL:4+3", "RAM:GS7"], "2 of 2", "3 (4+3)", "Right"),
        (
            ["LBL:3+3", "Target:Cancer"],
            "2 of 2",
            "1 (3+3); 1 ungraded",
            "Left, and 1 with no side given",
        ),
        (["Target:Cancer"], "1 of 1", "Cancer, ungraded", "Not given"),
        (["right anterior:5+4"], "1 of 1", "5 (5+4)", "Right"),
        (["LBL:Benign", "RAM:"], "0 of 2, 1 pending", "None so far", ""),
        (["LBL:Benign"], "0 of 1", "No cancer", ""),
        (["LBL:"], "1 pending", "Pending", ""),
    ],
)
def test_nothing_is_guessed(cores, count, highest, side):
    found = findings(*cores)
    assert (str(found.overall), words.highest(found), found.side) == (count, highest, side)


def test_the_ellipsoid_and_which_volume_counts():
    assert ellipsoid_ml([50, 35, 40]) == pytest.approx(36.65, abs=0.005)
    outline = {"planimetric_ml": 30, "diameters_mm": (50, 35, 40)}
    assert GlandSize(**outline, outline="unreviewed").used == (Basis.UNREVIEWED, 30)
    assert GlandSize(**outline, outline="unreviewed", stated_ml=41).used == (Basis.TABLE, 41)
    assert (
        GlandSize(**outline, outline="unreviewed", stated_ml=41, measured=True).used[0]
        is Basis.CALIPERS
    )
    assert GlandSize(**outline, outline="accepted", stated_ml=41, measured=True).used == (
        Basis.ACCEPTED,
        30,
    )
    assert GlandSize(**outline, outline="accepted", stated_ml=41, entered=True).used == (
        Basis.ENTERED,
        41,
    )
    assert GlandSize(diameters_mm=(50, 35, None), measured=True).used is None


def test_a_score_is_not_rounded_across_its_threshold():
    assert [words.probability(p, 0.5) for p in (0.4996, 0.5, 0.31)] == ["0.499", "0.50", "0.31"]


def test_a_side_that_only_position_gives_is_marked():
    def side(*placed):
        sites = ["RBL", *["Target"] * len(placed)]
        cores = [Core(str(n), "", "", site, Grade.parse("3+4")) for n, site in enumerate(sites)]
        sides = {str(n): where for n, where in enumerate(placed, 1) if where}
        return Findings(cores, sides).side, Findings(cores[1:], sides).side

    assert side("Left") == ("Both sides (left by position)", "Left by position")
    assert side("Right", "Midline", "") == (
        "Right, and 1 near the midline, and 1 with no side given",
        "Right by position, and 1 near the midline, and 1 with no side given",
    )
    assert side("Midline")[1] == "1 near the midline"


def test_a_target_keeps_its_side_and_stands_apart_on_the_map():
    sites = (
        "Right apex target",
        "Left target",
        "Target",
        "Right base bladder",
        "Right apex non-target",
        "LAM",
    )
    cores = [Core(site, "", "", parse_site(site), Grade.parse("3+4")) for site in sites]
    assert Findings(cores[:1]).side == "Right"
    spots = core_map([CoreFindings(number, core) for number, core in enumerate(cores, 1)]).spots
    right, left, plain, other, apex, left_apex = (spots[site] for site in sites)
    assert apex[1] < right[1] == left[1] < plain[1] < other[1]
    assert right[0] < apex[0] < left_apex[0] < left[0]


def test_transperineal_labels_choose_the_sectors_and_are_systematic():
    sites = ("Right anterior", "R ant 2", "Right mid", "Lt posterolateral", "Left anterior target")
    cores = [Core(site, "", "", parse_site(site), Grade.parse("Benign")) for site in sites]
    assert (map_for(cores), map_for(cores[2:3])) == (MapKind.TRANSPERINEAL, MapKind.TWELVE_CORE)
    assert str(Findings(cores).systematic) == "0 of 4"
    rows = [CoreFindings(number, core) for number, core in enumerate(cores, 1)]
    spots = core_map(rows, None, MapKind.TRANSPERINEAL).spots
    front, front_too, mid, back, target = (spots[site] for site in sites)
    assert front[1] == front_too[1] < mid[1] < back[1] < target[1]
    assert max(front_too[0], mid[0]) < 154 < min(back[0], target[0])
