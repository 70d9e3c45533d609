"""Timing, and the rows that the speed benchmark prints."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import ndimage

from trusviewer.bundled import child_environment
from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.writing import write
from trusviewer.simulate.volumes import Site, simulate_volume

SMALL, LARGE = (118, 88, 81), (448, 448, 290)


def timed(work: Callable[[], object], repeats: int = 5, warm_ups: int = 1) -> list[float]:
    seconds = []
    for _ in range(warm_ups + repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return seconds[warm_ups:]


def spread(seconds: list[float]) -> str:
    """The median, then the middle half's range."""
    middle = statistics.median(seconds)
    scale, unit = (1, "s") if middle >= 1 else (1000, "ms")
    low, high = np.percentile(seconds, [25, 75]) * scale
    return f"{middle * scale:.3g} {unit}" + f" ({low:.3g} to {high:.3g})" * (len(seconds) > 1)


def row(work: str, ours: list[float], peer: list[float] | None = None, remark: str = "") -> None:
    ratio = f"{statistics.median(peer) / statistics.median(ours):.1f}x" if peer else ""
    cells = [work, spread(ours), spread(peer) if peer else "", ratio, remark]
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(title: str, peer: str) -> None:
    print(f"\n| {title} | TRUS Viewer | {peer} | Ratio | |\n|---|---|---|---|---|", flush=True)


def command(*arguments: object, statuses: tuple[int, ...] = (0,)) -> str:
    """Run `trusviewer`, and return its peak memory in words."""
    words = [sys.executable, "-P", "-m", "trusviewer", *map(str, arguments)]
    child = subprocess.Popen(words, env=child_environment(), stdout=subprocess.DEVNULL)
    peak_kb = 0
    while child.poll() is None:  # A child's own count starts from its parent's peak.
        status = Path(f"/proc/{child.pid}/status").read_text()
        peak_kb = max([peak_kb, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.02)
    if child.returncode not in statuses:
        raise RuntimeError(f"trusviewer {arguments[0]} failed")
    return f"peak {peak_kb / 2**20:.2f} GB"


def volume_files(folder: Path, size_xyz: tuple[int, int, int]) -> tuple[Path, Path]:
    """A simulated scan and its mask at that size, with speckle in every voxel."""
    name = "x".join(map(str, size_xyz)) + ".nii.gz"
    paths = folder / "images" / name, folder / "masks" / name
    if not paths[0].exists():
        rng = np.random.default_rng(3)
        made = simulate_volume(rng, 0.8, Site(end_fire=False))
        zoom = np.divide(size_xyz[::-1], made.volume.voxels_zyx.shape)
        voxels, inside = (
            ndimage.zoom(each, zoom, order=0, grid_mode=True, mode="nearest")
            for each in (
                made.volume.voxels_zyx - made.volume.voxels_zyx.min(),
                made.mask.inside_zyx,
            )
        )
        speckle = rng.integers(0, 16, voxels.shape, np.uint8) * (voxels > 0)
        x, y, z = (0.8 / zoom[::-1]).tolist()
        grid = Grid(size_xyz, (x, y, z), made.volume.grid.origin_lps)
        write(paths[0], Volume(voxels.clip(max=240) + speckle, grid, simulated=True))
        write(paths[1], Mask(inside, grid, simulated=True))
    return paths
