"""The result of scoring a core. No torch."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from trusviewer.inference.bags import Bag
from trusviewer.inference.card import CoreCard


@dataclass(frozen=True, eq=False)
class CoreScore:
    cancer_probability: float
    bag: Bag
    benign: NDArray[np.float32]
    """Each ROI's value for the benign class. `map_name` says what that is."""
    cancer: NDArray[np.float32]
    card: CoreCard
    time_index: int
    pooled: NDArray[np.float32] | None = None
    """The vector from which the core was judged. A study does not store it."""
    relevancy: NDArray[np.float32] | None = None
    """TRUSformer's relevancy as in its paper, as [class, ROI]: benign, then cancer."""
    shows_relevancy: bool = False
    """Whether `benign` and `cancer` hold that relevancy, and not the card's usual map."""

    @cached_property
    def as_relevancy(self) -> "CoreScore":
        """The same score with relevancy as its maps, if it has any."""
        if self.relevancy is None:
            return self
        benign, cancer = self.relevancy
        return replace(self, benign=benign, cancer=cancer, shows_relevancy=True)

    @property
    def map_name(self) -> str:
        return "relevancy" if self.shows_relevancy else self.card.map_name

    @property
    def shows_probabilities(self) -> bool:
        """Whether the maps run from 0 to 1, and so compare between cores."""
        return self.card.has_class_maps and not self.shows_relevancy

    @property
    def scale_top(self) -> float:
        """The top of the one colour scale that both classes share."""
        if self.shows_probabilities:
            return 1.0
        return float(max(self.benign.max(), self.cancer.max())) or 1.0
