import pytest

from trusviewer.domain.orientation import Orientation

FOUND = Orientation("??P", along_probe=1)


def test_an_axis_along_the_probe_is_placed_but_has_no_letter():
    assert (FOUND.planes_known, FOUND.known_axes) == (True, 1)
    assert FOUND.arrangement() == [(0, False), (2, False), (1, False)]
    assert {FOUND.letter(axis, end) for axis in (0, 1) for end in (False, True)} == {"?"}


@pytest.mark.parametrize(
    ("axis", "letter", "expected"),
    [
        (0, "L", Orientation("L?P", 1)),
        (1, "I", Orientation("?IP")),
        (0, "S", Orientation("S?P")),
        (1, "L", Orientation("?LP")),
    ],
)
def test_naming_a_side_keeps_the_probe_axis_unless_it_settles_or_denies_it(axis, letter, expected):
    assert FOUND.naming(axis, True, letter) == expected


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("???", FOUND),
        ("R??", Orientation("R?P", 1)),
        ("?I?", Orientation("?IP")),
        ("LSP", Orientation("LSP")),
        *((letters, None) for letters in ("??A", "S??", "?L?", "P??", "LPS")),
    ],
)
def test_joining_keeps_what_each_knows_and_refuses_a_contradiction(letters, expected):
    assert Orientation(letters).joined(FOUND) == expected
