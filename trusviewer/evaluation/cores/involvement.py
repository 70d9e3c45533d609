"""The TRUSformer paper's rule for which cancers to leave out."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

PAPERS_CUT_PERCENT = 40


def too_slight(percent: ArrayLike | None, cut: float = PAPERS_CUT_PERCENT) -> NDArray[np.bool_]:
    """Whether a cancer's involvement is `cut` or less. Unknown stays, and a cut of 0 keeps all."""
    return (np.asarray(percent, float) <= cut) & bool(cut)
