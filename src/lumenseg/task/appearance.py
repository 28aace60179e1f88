"""A few numbers that say how a field of view looks, taken from a small copy of it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from lumenseg.framing.field import Field

_SIDE = 256
_INNER = 0.78  # of the field's width: the rim is dark or flared even in a good picture
_DIM = 12  # grey levels added before the logarithm, or noise in the shadows would pass for detail
_VESSEL_WIDE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_RANKS = (0.5, 0.9, 0.99)
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + _DIM)


@dataclass(frozen=True, eq=False)
class Appearance:
    """The inner part of a field of view, at one scale whatever the camera.

    Attributes:
        channels: red, green and blue, each uint8 and at most 256 × 256.
        inner: indices into a flattened channel: an even sample of the pixels that lie well inside the field.
    """

    channels: tuple[np.ndarray, ...]
    inner: np.ndarray

    @classmethod
    def of(cls, rgb: np.ndarray, field: Field) -> Appearance:
        """`rgb` is uint8, height × width × 3."""
        left, top, right, bottom = field.box
        scale = _SIDE / field.diameter
        width, height = (max(16, round(side * scale)) for side in (right - left, bottom - top))
        # Four interpolated samples to a pixel average the noise well enough, and cost the same for any size of picture.
        doubled = cv2.resize(rgb[top:bottom, left:right], (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
        small = cv2.resize(doubled, (width, height), interpolation=cv2.INTER_AREA)
        return cls(tuple(cv2.split(small)), _inner(width, height))

    @cached_property
    def pixels(self) -> np.ndarray:
        """Uint8, 3 × pixels: the inner sample's red, green and blue."""
        return np.stack([channel.take(self.inner) for channel in self.channels])

    @cached_property
    def colour(self) -> np.ndarray:
        """The median red, green and blue, 0 to 255."""
        return np.array([_ranks(values)[0] for values in self.pixels], float)

    @cached_property
    def brightness(self) -> np.ndarray:
        """The brightest channel's level, 0 to 255, in the shadows and in the lights: its 2nd and 95th percentiles."""
        levels = np.cumsum(np.bincount(self.pixels.max(axis=0)))
        return np.searchsorted(levels, levels[-1] * np.array([0.02, 0.95]))

    @property
    def reddish(self) -> bool:
        """False for grey and red-free pictures, and for narrow-band light."""
        return bool(self.colour[0] > 1.1 * self.colour[1])

    @cached_property
    def sharpness(self) -> float:
        """Green's contrast at the width of a vessel, over its contrast at four times that. Blur lowers it."""
        fine, coarse = (_ranks(np.abs(band))[1] for band in self._green_bands[::2])
        return float(fine / (coarse + 1e-3))

    @cached_property
    def dark_lines(self) -> np.ndarray:
        """The contrast in green of what is thin and dark, such as vessels and print: median, 90th, 99th percentile."""
        return _ranks(self._detail(self.channels[1], dark=True))

    def texture(self) -> np.ndarray:
        """Logarithms of the contrast of lines, glints and folds, each at three ranks, then of light to shadow.

        A retina has thin lines that are dark in green and faint in red, on a smooth ground. Wet mucosa has white
        glints, and folds that shade every channel alike. Red and blue are left out unless the picture is `reddish`.
        """
        red, green, blue = self.channels
        maps = [self._detail(green, dark=False), *self._green_bands]
        if self.reddish:
            red_bands = self._bands(red)
            maps += [self._detail(red, dark=True), *red_bands]
            maps += [reds - greens for reds, greens in zip(red_bands, self._green_bands, strict=True)]
            maps.append(
                cv2.morphologyEx(blue, cv2.MORPH_TOPHAT, _VESSEL_WIDE).take(self.inner)
                / np.float32(self.colour[0] + _DIM)
            )
        contrasts = np.concatenate([self.dark_lines, *(_ranks(np.abs(values)) for values in maps)])
        shadows, lights = self.brightness + _DIM
        return np.log(np.append(contrasts + 0.002, lights / shadows))

    @cached_property
    def _green_bands(self) -> list[np.ndarray]:
        return self._bands(self.channels[1])

    def _detail(self, channel: np.ndarray, *, dark: bool) -> np.ndarray:
        """At `inner`: the contrast of what is narrower than a large vessel, and dark or else bright."""
        # The logarithm keeps the order of levels, so the morphology can run on bytes.
        ground = cv2.morphologyEx(channel, cv2.MORPH_CLOSE if dark else cv2.MORPH_OPEN, _VESSEL_WIDE)
        return cv2.GaussianBlur(cv2.absdiff(_log(channel), _log(ground)), (3, 3), 0).take(self.inner)

    def _bands(self, channel: np.ndarray) -> list[np.ndarray]:
        """At `inner`: signed contrast in three octaves, finest first."""
        levels = [cv2.GaussianBlur(_log(channel), (3, 3), 0)]
        for side in (3, 7, 13):  # a box twice is close to a Gaussian, and faster
            levels.append(cv2.blur(cv2.blur(levels[-1], (side, side)), (side, side)))
        return list(-np.diff([level.take(self.inner) for level in levels], axis=0))


@lru_cache(maxsize=32)
def _inner(width: int, height: int) -> np.ndarray:
    oval = ((width / 2, height / 2), (_INNER * width, _INNER * height), 0)
    inside = cv2.ellipse(np.zeros((height, width), np.uint8), oval, (1,), cv2.FILLED)
    return np.flatnonzero(inside.view(bool))[::3].copy()


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.sort(values.astype(np.float32, copy=False))[[int(rank * len(values)) for rank in _RANKS]]


def _log(channel: np.ndarray) -> np.ndarray:
    """Float32. Differences of it are contrasts, which do not depend on exposure."""
    return cv2.LUT(channel, _LOGARITHMS)
