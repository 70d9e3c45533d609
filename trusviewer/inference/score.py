"""The result of scoring a core. No torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trusviewer.inference.bags import Bag
from trusviewer.inference.card import CoreCard


@dataclass(frozen=True, eq=False)
class CoreScore:
    cancer_probability: float
    bag: Bag
    benign: NDArray[np.float32]
    """Each ROI's value for the benign class. The card's `map_name` says what that is."""
    cancer: NDArray[np.float32]
    card: CoreCard
    time_index: int
    pooled: NDArray[np.float32] | None = None
    """The vector from which the core was judged. A study does not store it."""

    @property
    def scale_top(self) -> float:
        """The top of the one colour scale that both classes share."""
        if self.card.roi_scale:
            return 1.0
        return float(max(self.benign.max(), self.cancer.max())) or 1.0
