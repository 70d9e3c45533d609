"""A quarter turn or a mirroring of a pane's picture. It changes nothing but what is on screen."""

from dataclasses import dataclass

Way = tuple[int, int]
"""A direction on the screen, as steps to the right and down."""
EDGES: dict[str, Way] = {"left": (-1, 0), "right": (1, 0), "top": (0, -1), "bottom": (0, 1)}


@dataclass(frozen=True)
class Turn:
    """Where the picture's rightward and downward directions come to point."""

    right: Way = (1, 0)
    down: Way = (0, 1)

    def of(self, way: Way) -> Way:
        x, y = way
        return x * self.right[0] + y * self.down[0], x * self.right[1] + y * self.down[1]

    def then(self, other: "Turn") -> "Turn":
        return Turn(other.of(self.right), other.of(self.down))

    def edge(self, name: str) -> str:
        """The edge of the pane to which it takes an edge of the picture."""
        return next(other for other, way in EDGES.items() if way == self.of(EDGES[name]))

    @property
    def sideways(self) -> bool:
        return self.right[0] == 0

    @property
    def in_words(self) -> str:
        return _WORDS.get(self, "Rotated and flipped")


UPRIGHT = Turn()
CLOCKWISE, ANTICLOCKWISE = Turn((0, 1), (-1, 0)), Turn((0, -1), (1, 0))
FLIP_ACROSS, FLIP_DOWN = Turn(right=(-1, 0)), Turn(down=(0, -1))
SCANNER_SAGITTAL = Turn((0, 1), (1, 0))
"""From a radiologist's sagittal plane to a scanner's: the probe below, the base on the left."""
_WORDS = {
    UPRIGHT: "",
    CLOCKWISE: "Rotated right",
    ANTICLOCKWISE: "Rotated left",
    CLOCKWISE.then(CLOCKWISE): "Rotated 180°",
    FLIP_ACROSS: "Flipped left to right",
    FLIP_DOWN: "Flipped upside down",
}
