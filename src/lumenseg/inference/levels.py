"""Logits as bytes. A level is a sixteenth of a logit, so masks are made without a float at full resolution."""

from typing import Protocol

import cv2
import numpy as np

_STEPS_PER_LOGIT, _MIDDLE = 16.0, 127.5
PROBABILITY_OF_LEVEL = (1 / (1 + np.exp((_MIDDLE - np.arange(256)) / _STEPS_PER_LOGIT))).astype(np.float32)
PROBABILITY_OF_LEVEL[0] = 0  # also what lies outside the field of view
MAX_CONFIDENCE = 0.9996  # the highest level's probability, rounded down: no picture reaches more


class Logits(Protocol):
    """A network's answer: for each channel's number, float32, size × size. An array of them all is one."""

    def __getitem__(self, channel: int, /) -> np.ndarray: ...


def to_levels(logits: np.ndarray) -> np.ndarray:
    """Float32 logits → uint8 indices into `PROBABILITY_OF_LEVEL`, of the same shape."""
    return cv2.addWeighted(logits, _STEPS_PER_LOGIT, logits, 0, _MIDDLE, dtype=cv2.CV_8U)


def lowest_level(probability: float) -> int:
    """The first level that reaches this probability."""
    return max(1, int(np.searchsorted(PROBABILITY_OF_LEVEL, np.float32(probability))))
