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
    """Each ROI's relevancy to the benign class. Not a probability."""
    cancer: NDArray[np.float32]
    card: CoreCard
    time_index: int

    @property
    def scale_top(self) -> float:
        """The top of the one colour scale that both classes share."""
        return float(max(self.benign.max(), self.cancer.max())) or 1.0
