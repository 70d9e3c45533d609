"""Invented scanner screens, each with the truth about where its tissue and its text are."""

import io
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

NAME = "ZEBEDEE, QUENTIN 19470312"
WHITE, YELLOW = (255, 255, 255), (255, 230, 40)


@cache
def font(size, face="DejaVuSans"):
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf", f"{face}.ttf"), size)


def speckle(shape, seed=0, grain=(0.8, 1.8), mean=90):
    """Rayleigh speckle, blurred more across the beam than along it. A grain of 0 is white noise."""
    parts = np.random.default_rng(seed).normal(size=(2, *shape))
    envelope = np.hypot(*(gaussian_filter(part, grain) for part in parts))
    return ((envelope / envelope.mean()) ** 0.7 * mean).clip(1, 255)


def sector(shape, apex, radii, half_angle_deg=38):
    """`apex` is a column and a row."""
    rows, columns = np.indices(shape)
    across, down = columns - apex[0], rows - apex[1]
    radius = np.hypot(across, down)
    within = abs(np.degrees(np.arctan2(across, down))) <= half_angle_deg
    return within & (radius >= radii[0]) & (radius <= radii[1])


def rectangle(shape, box):
    inside = np.zeros(shape, bool)
    inside[box[1] : box[3] + 1, box[0] : box[2] + 1] = True
    return inside


class Screen:
    def __init__(self, shape=(360, 480), ground=0):
        self.shape = shape
        self.rgb = np.full((*shape, 3), ground, float)
        self.tissue, self.ink = np.zeros(shape, bool), np.zeros(shape, bool)

    def scan(self, inside=None, values=None):
        inside = sector(self.shape, (240, 10), (60, 320)) if inside is None else inside
        values = speckle(self.shape) if values is None else values
        self.rgb[inside] = values[inside][:, None]
        self.tissue |= inside
        return self

    def bar(self, box, colour):
        inside = rectangle(self.shape, box)
        self.rgb[inside] = np.broadcast_to(colour, self.rgb.shape)[inside]
        self.tissue &= ~inside
        return self

    def write(self, at, text=NAME, size=14, colour=WHITE, face="DejaVuSans", smooth=True):
        layer = Image.new("L", self.shape[::-1])
        pen = ImageDraw.Draw(layer)
        pen.fontmode = "L" if smooth else "1"
        pen.text(at, text, 255, font(size, face))
        cover = np.asarray(layer)[..., None] / 255
        self.rgb += cover * (np.array(colour) - self.rgb)
        self.ink |= cover[..., 0] > 0.25
        return self

    def soften(self, sigma=1.2):
        """Blurs it, as a video capture does."""
        self.rgb = gaussian_filter(self.rgb, (sigma, sigma, 0))
        return self

    def pixels(self, jpeg_quality=None):
        """Grey if it has no colour."""
        rgb = self.rgb.round().astype(np.uint8)
        pixels = rgb if np.ptp(rgb, axis=2).any() else rgb[..., 0].copy()
        if jpeg_quality:
            Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG", quality=jpeg_quality)
            return np.asarray(Image.open(stream))
        return pixels
