"""The ellipse that most of a fundus photograph's outline lies on, whatever notch, label or glare is stuck to it."""

import cv2
import numpy as np

_POINTS = 120
_MIN_SHARE = 0.5
# 3 × trios: every third point, with two more that follow it at an eighth of the way round, and then at a third.
_TRIOS = (
    np.hstack([np.add.outer([0, gap, 2 * gap], range(0, _POINTS, 3)) for gap in (_POINTS // 8, _POINTS // 3)]) % _POINTS
)


def circles_through(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and radius for each three points, given as x + iy. Neither is finite for three in a line."""
    b, c = second - first, third - first
    with np.errstate(divide="ignore", invalid="ignore"):
        to_centre = (b * abs(c) ** 2 - c * abs(b) ** 2) / (b * c.conj() - c * b.conj())
        return first + to_centre, abs(to_centre)


def fit_rim(contour: np.ndarray) -> cv2.typing.RotatedRect | None:
    """`contour` is float32, points × (x, y), in order and a pixel apart. None if it is mostly not an ellipse."""
    if len(contour) < _POINTS:
        return None
    points = contour[np.linspace(0, len(contour) - 1, _POINTS).astype(int)]

    # Start from the circle through three of the points that passes near most of the others.
    z = points[:, 0] + 1j * points[:, 1].astype(float)
    centres, radii = circles_through(*z[_TRIOS])
    with np.errstate(invalid="ignore"):
        near = abs(abs(z - centres[:, None]) - radii[:, None]) < 3
    on_rim = near[near.sum(1).argmax()]

    ellipse = None
    for tolerance in (2, 1.5, 1):
        if on_rim.mean() < _MIN_SHARE / 2:
            return None
        (x, y), (width, height), angle = ellipse = cv2.fitEllipse(points[on_rim])
        if not 0.7 * height < width < height / 0.7:
            return None
        turned = (z - (x + 1j * y)) * np.exp(-1j * np.radians(angle))
        on_rim = abs(np.hypot(2 * turned.real / width, 2 * turned.imag / height) - 1) * width / 2 < tolerance
    return ellipse if on_rim.mean() >= _MIN_SHARE else None
