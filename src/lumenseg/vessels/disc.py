"""The optic disc as a circle, and what the field of view shows of the zones round it.

Points are complex (x + iy), in the input's own pixels.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lumenseg.framing.field import Field
from lumenseg.vessels.columns import ZONE_B, ZONE_C, Zone

_SMALLEST = 0.05  # of the field's diameter; a disc is about 0.13 of a 45° field
_MIN_MARGIN_SEEN = 0.5
_CIRCLES = 20  # across a zone
_BEARINGS = np.arange(-179, 180, 2)  # degrees from the direction of the fovea
_ARCADES = (np.abs(_BEARINGS) > 30) & (np.abs(_BEARINGS) < 100)  # where the main vessels cross the zones


class ZoneView(NamedTuple):
    """
    Attributes:
        coverage: the share of the zone's area that lies in the field of view.
        radii: of the circles across the zone on which both arcades are in view; none if those are under half.
    """

    coverage: float
    radii: np.ndarray


@dataclass(frozen=True)
class Disc:
    """`unevenness` is the standard deviation of its margin's distance from the centre, as a share of the radius."""

    centre: complex
    diameter: float
    unevenness: float = 0.0

    def distances(self, points: np.ndarray) -> np.ndarray:
        """From the centre, in disc diameters, as are all radii here."""
        return np.abs(points - self.centre) / self.diameter

    def zone_names(self, points: np.ndarray) -> np.ndarray:
        """Text: the smallest zone that holds each point. Zone A lies between the disc and zone B."""
        limits = (0.5, ZONE_B.inner, ZONE_B.outer, ZONE_C.outer)
        return np.array(["disc", "A", "B", "C", "outside"])[np.searchsorted(limits, self.distances(points))]

    def view(self, zone: Zone, fov: np.ndarray, temporal: complex) -> ZoneView:
        """`fov` is bool, height × width. `temporal` points from the disc towards the fovea's side."""
        radii = zone.inner + (zone.outer - zone.inner) * (np.arange(_CIRCLES) + 0.5) / _CIRCLES
        directions = np.exp(1j * (np.angle(temporal) + np.radians(_BEARINGS)))
        seen = is_inside(fov, self.centre + self.diameter * radii[:, None] * directions)
        whole = seen[:, _ARCADES].all(axis=1)
        return ZoneView(float(np.average(seen.mean(axis=1), weights=radii)), radii[whole & (whole.mean() >= 0.5)])


def is_inside(fov: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Bool: whether each point lies on a true pixel of `fov`."""
    rows, columns = np.rint(points.imag).astype(int), np.rint(points.real).astype(int)
    height, width = fov.shape
    in_picture = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    return in_picture & fov.take(rows * width + columns, mode="clip")


def find_disc(mask: np.ndarray, field: Field) -> Disc | None:
    """The circle of the same area as the largest region of a bool mask; None if there is none of a disc's size.

    Where the rim cuts the region, the circle is fitted to the rest of its margin, if that is at least half of it.
    """
    contours, _ = cv2.findContours(np.ascontiguousarray(mask).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=cv2.contourArea, default=None)
    if contour is None or cv2.contourArea(contour) < np.pi / 4 * (_SMALLEST * field.diameter) ** 2:
        return None
    margin = contour[:: len(contour) // 100 + 1, 0].astype(float)
    depths = np.array([cv2.pointPolygonTest(field.outline, point, True) for point in margin.tolist()])
    seen = depths > 1.5 + 0.003 * field.diameter
    if seen.mean() < _MIN_MARGIN_SEEN:
        return None
    if seen.all():
        moments = cv2.moments(contour)
        x, y, radius = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"], np.sqrt(moments["m00"] / np.pi)
    else:
        points = margin[seen]
        terms = np.column_stack([2 * points, np.ones(len(points))])
        x, y, constant = np.linalg.lstsq(terms, (points**2).sum(axis=1), rcond=None)[0]
        radius = np.sqrt(constant + x**2 + y**2)
    diameter = 2 * float(radius) + 0.9  # a contour runs through the centres of the outermost pixels
    return Disc(complex(x, y), diameter, float(np.hypot(*(margin[seen] - (x, y)).T).std() / radius))
