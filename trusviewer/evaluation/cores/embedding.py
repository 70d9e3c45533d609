"""Pooled core features in two dimensions."""

from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.evaluation.cores.cohort import CoreCohort
from trusviewer.metrics.resampling import Numbers

_NEIGHBOURS = 15


@dataclass(frozen=True, eq=False)
class Embedding:
    method: str
    which: int
    """The model whose features these are: the first that ran here."""
    points: Numbers
    """Each core's x and y. They are NaN for a core that has no features."""


def embed(cohort: CoreCohort) -> Embedding:
    """UMAP where it is installed and has its neighbours; else PCA. It is never told a label."""
    which = int(cohort.predictors[0].model is None and len(cohort.predictors) > 1)
    held, vectors = cohort.pooled(which)
    if len(vectors) < 3:
        raise TrusError("a feature map needs three cores that were scored by a model here")
    if find_spec("umap") and len(vectors) > _NEIGHBOURS:
        from umap import UMAP

        method, reducer = "UMAP", UMAP(_NEIGHBOURS, random_state=0, n_jobs=1)
    else:
        from sklearn.decomposition import PCA

        method, reducer = "PCA", PCA(2, random_state=0)
    points = np.full((len(cohort), 2), np.nan)
    points[held] = reducer.fit_transform(vectors)
    return Embedding(method, which, points)
