from itertools import pairwise

import numpy as np

from trusviewer.session.analysis.core_charts import _small_counts


def test_neighbouring_counts_are_a_bin_apart_and_never_level():
    rng = np.random.default_rng(0)
    for _ in range(200):
        notes = _small_counts([12] * 10, rng.choice([0, 0.05, 0.5, 0.95, 1], 10).tolist())
        assert len(notes) == 10
        for (x, y, _), (next_x, next_y, _) in pairwise(notes):
            assert next_x - x > 0.099
            assert abs(next_y - y) > 0.08
            assert 0 < y < 1
