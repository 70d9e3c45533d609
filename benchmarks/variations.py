"""Gland models on simulated volumes that each have one of the clinics' variations.

python -m benchmarks.variations [MODEL ...]
Every row scans the same side-fire patients, from a seed that training did not use.
"""

import sys

import numpy as np

from trusviewer import api
from trusviewer.domain.errors import NoGlandError
from trusviewer.inference.model import DEFAULT_GLAND_MODEL
from trusviewer.metrics.agreement import dice
from trusviewer.simulate import cohort
from trusviewer.simulate.variations import Variation
from trusviewer.simulate.volumes import SimulatedVolume, Site

SEED, VOLUMES = 2, 16


def dice_and_volume_error(made: SimulatedVolume, model: str) -> tuple[float, float]:
    """A refusal counts as an empty outline."""
    truth = made.mask.inside_zyx
    try:
        found = api.segment(made.volume, model=model).inside_zyx
    except NoGlandError:
        return 0, -1
    return dice(found, truth) or 0, found.sum() / truth.sum() - 1


if __name__ == "__main__":
    models = sys.argv[1:] or [DEFAULT_GLAND_MODEL]
    print(f"| Mean Dice and volume error | {' | '.join(models)} |\n|---|{'---|' * len(models)}")
    for variation in (None, *Variation):
        site = Site(end_fire=False, variations=frozenset(filter(None, [variation])))
        volumes = [cohort.volume(SEED, number, site)[1] for number in range(VOLUMES)]
        means = (np.mean([dice_and_volume_error(v, m) for v in volumes], axis=0) for m in models)
        cells = " | ".join(f"{overlap:.3f}, {error:+.0%}" for overlap, error in means)
        print(f"| {variation.value if variation else 'No variation'} | {cells} |", flush=True)
