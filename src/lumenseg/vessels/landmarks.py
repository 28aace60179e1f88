"""Where the disc and the fovea are, and which eye it is."""

from dataclasses import dataclass

import numpy as np

from lumenseg.task.columns import Row
from lumenseg.task.definition import Segmented
from lumenseg.vessels.columns import DISC_DIAMETER
from lumenseg.vessels.disc import Disc, find_disc, is_inside

_SURE_OF_EYE = 0.9
_MAX_UNEVENNESS = 0.14  # that of an ellipse half as long again as it is wide


@dataclass(frozen=True)
class Landmarks:
    """Points are complex (x + iy), in the input's own pixels. Each is None where it is not in the picture.

    Attributes:
        temporal: points from the disc to the fovea or, without one, sideways to the middle of the field.
    """

    disc: Disc | None
    fovea: complex | None
    temporal: complex

    @classmethod
    def of(cls, segmented: Segmented, fov: np.ndarray) -> Landmarks:
        disc = find_disc(segmented.masks["disc"], segmented.field) if "disc" in segmented.masks else None
        point = segmented.points.get("fovea")
        fovea = complex(point.x, point.y) if point and point.probability >= 0.5 else None
        if fovea is not None and not is_inside(fov, np.array(fovea)):
            fovea = None
        if disc is None:
            return cls(None, fovea, 1)
        left, _, right, _ = segmented.field.box
        return cls(disc, fovea, (left + right) / 2 - disc.centre.real if fovea is None else fovea - disc.centre)

    def flag(self) -> str | None:
        doubtful = self.disc and self.disc.unevenness > _MAX_UNEVENNESS
        return "the optic disc's outline is irregular, so the zones may be misplaced" if doubtful else None

    def values(self) -> Row:
        values: Row = {DISC_DIAMETER.name(): self.disc.diameter if self.disc else None}
        for name, point in (("disc", self.disc.centre if self.disc else None), ("fovea", self.fovea)):
            if point is not None:
                values |= {f"{name}_x_px": round(point.real, 1), f"{name}_y_px": round(point.imag, 1)}
        return values


def which_eye(segmented: Segmented) -> tuple[str | None, str | None]:
    """The eye, "left" or "right", by the DICOM file or else the model; and a flag if the model is sure of the other."""
    stated, left = segmented.picture.laterality, segmented.attributes.get("left_eye")
    if left is None:
        return stated, None
    seen = "left" if left > 0.5 else "right"
    if stated and stated != seen and max(left, 1 - left) > _SURE_OF_EYE:
        return stated, f"its DICOM file says {stated} eye, but it looks like a {seen} eye"
    return stated or seen, None
