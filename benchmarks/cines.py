"""How fast a full-size micro-ultrasound cine is outlined: python -m benchmarks.cines"""

import statistics
from contextlib import closing
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from benchmarks.measure import heading, row, timed
from trusviewer import api
from trusviewer.child import WorkerProcess
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import unwatched
from trusviewer.inference.coarse import CPU
from trusviewer.inference.frame_outline import upright_logits
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.inference.weights import load_network
from trusviewer.nets.frame_unet import FrameUNet
from trusviewer.session.prediction.cine_outlining import outline_in_parts
from trusviewer.simulate import cohort

FRAMES, COLUMNS, ROWS, PADDING, PIXEL_MM = 48, 1372, 834, 128, 0.033586
PLAIN_FRAMES = 8


def scanner_cine() -> Frame:
    """Simulated frames that show a gland, enlarged and padded as an ExactVu exports them."""
    made = (cohort.frame(5, number) for number in range(40))
    frames = [frame for _, frame, mask in made if mask.inside_zyx.mean() > 0.3]
    enlarged = [Image.fromarray(each.pixels[0]).resize((COLUMNS, ROWS)) for each in frames]
    pixels = np.stack([np.asarray(enlarged[time % len(enlarged)]) for time in range(FRAMES)])
    padded = np.pad(pixels, ((0, 0), (PADDING, 0), (0, 0)))
    return replace(frames[0], pixels=padded, spacing_mm=(PIXEL_MM, PIXEL_MM))


@torch.inference_mode()
def plain(cine: Frame, model: Model) -> None:
    """The same network, with SciPy's resampling, and told where the probe and the padding are."""
    network = cast(FrameUNet, load_network(model, CPU))
    scale = PIXEL_MM / model.frame_outline_card.pixel_mm
    for time in range(PLAIN_FRAMES):
        picture = cine.pixels[time][: PADDING - 1 : -1].astype(np.float32) / 255
        small = ndimage.zoom(ndimage.uniform_filter(picture, round(1 / scale)), scale, order=1)
        logits = upright_logits(network, torch.from_numpy(small)).numpy()
        np.greater(ndimage.zoom(logits, np.divide(picture.shape, small.shape), order=1), 0)


def main() -> None:
    grey, model = scanner_cine(), FRAME.find_model()
    colour = replace(grey, pixels=np.repeat(np.asarray(grey.pixels)[..., None], 3, axis=3))
    peer = [each / PLAIN_FRAMES for each in timed(lambda: plain(grey, model), 3)]
    heading(f"One frame of a cine, {COLUMNS} x {ROWS + PADDING}", "SciPy round the same network")
    with closing(WorkerProcess("the model's process stopped")) as child:

        def in_window(cine: Frame) -> object:
            return outline_in_parts(cine, model, "cpu", child.call, unwatched, lambda _: None)

        for name, work in (
            ("`segment`, grey", lambda: api.segment(grey, device="cpu")),
            ("The window's process, grey", lambda: in_window(grey)),
            ("The window's process, RGB", lambda: in_window(colour)),
        ):
            seconds = [each / FRAMES for each in timed(work, 2)]
            row(
                name, seconds, peer, f"{1 / statistics.median(seconds):.0f} a second; the aim is 25"
            )


if __name__ == "__main__":
    main()
