"""What a model says about one picture. Each mask and map is computed when it is first read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import cv2
import numpy as np

from lumenseg.framing.crop import Crop
from lumenseg.framing.field import Field
from lumenseg.inference.levels import PROBABILITY_OF_LEVEL, Logits, to_levels
from lumenseg.inference.operating_point import OperatingPoint, picture_confidence
from lumenseg.store.outputs import Outputs

_PEAK_DEPTH = 1.0  # logits under a point's peak that still count towards its place


class Point(NamedTuple):
    """A place in the picture's own pixels, and the probability that the point is in the picture at all."""

    x: float
    y: float
    probability: float


class ByClass(Mapping[str, np.ndarray]):
    """Class name → an array that is made only if it is read."""

    def __init__(self, classes: Sequence[str], make: Callable[[str], np.ndarray]) -> None:
        self._classes, self._make = classes, make

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._classes:
            raise KeyError(f"the model has no class {name!r}; it has {', '.join(self._classes)}")
        return self._make(name)

    def __contains__(self, name: object) -> bool:
        return name in self._classes

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)


class Result:
    """Arrays have the input's own height and width.

    Attributes:
        threshold, min_confidence: the operating point. Set either before reading a mask or a probability.
        main_classes: the classes that `mask`, `probability` and `confidence` describe together.
        crop: the mapping between the picture and the model's working square.
        features: the encoder's, float32, channels × rows × columns over the working square; None if it gives none.
    """

    def __init__(
        self,
        crop: Crop,
        logits: Logits,
        outputs: Outputs,
        point: OperatingPoint,
        main_classes: Sequence[str] | None = None,
        features: np.ndarray | None = None,
    ) -> None:
        """`logits` is float32, `outputs.channels` × size × size, in the crop's working square."""
        self.crop, self._outputs, self.features = crop, outputs, features
        self._logits = logits
        self._made: dict[tuple[str, str], np.ndarray] = {}
        self.threshold, self.min_confidence = point.threshold, point.min_confidence
        self.main_classes = main_classes or outputs.classes

    @property
    def field(self) -> Field:
        """The field of view. Outside it every mask is false and every probability zero."""
        return self.crop.field

    @property
    def operating_point(self) -> OperatingPoint:
        return OperatingPoint(self.threshold, self.min_confidence)

    @property
    def masks(self) -> Mapping[str, np.ndarray]:
        """Class → bool mask."""
        return self._by_class("mask", lambda name: self.operating_point.mask(self.squares[name], self.crop))

    @property
    def probabilities(self) -> Mapping[str, np.ndarray]:
        """Class → float32 in 0..1."""
        return self._by_class("probability", self._probability)

    @cached_property
    def mask(self) -> np.ndarray:
        """Bool: true on vessel or polyp, of any kind."""
        return reduce(np.logical_or, (self.masks[name] for name in self.main_classes))

    @cached_property
    def probability(self) -> np.ndarray:
        """Float32 in 0..1: that of vessel or polyp, of any kind."""
        return reduce(np.maximum, (self.probabilities[name] for name in self.main_classes))

    @cached_property
    def confidence(self) -> float:
        """0..1, for the whole picture: the probability at the mean of its highest logits."""
        return max(picture_confidence(self.squares[name]) for name in self.main_classes)

    @cached_property
    def points(self) -> dict[str, Point]:
        return {name: self._point(self.logits(name)) for name in self._outputs.points}

    @cached_property
    def attributes(self) -> dict[str, float]:
        """Attribute → the probability that it holds for the whole picture."""
        return {name: _sigmoid(self.logits(name).mean()) for name in self._outputs.attributes}

    def marked_up_to(self) -> np.ndarray:
        """Uint8 levels. Cut at any threshold's level, they give `mask` at that threshold."""
        squares = (self.operating_point.marked_up_to(self.squares[name]) for name in self.main_classes)
        return reduce(np.maximum, map(self.crop.restore, squares))

    @property
    def squares(self) -> Mapping[str, np.ndarray]:
        """Class → uint8 levels, in the working square of `crop`."""
        return self._by_class("square", self._square)

    def logits(self, name: str) -> np.ndarray:
        """Float32, in the working square of `crop`: the network's answer for one class, point or attribute."""
        return self._logits[self._outputs.channels.index(name)]

    def shifted(self, shifts: Mapping[str, np.ndarray]) -> Result:
        """A copy in which each of the `shifts` is added to the logits of its class."""
        logits = [self.logits(name) + shifts.get(name, 0) for name in self._outputs.channels]
        return Result(self.crop, logits, self._outputs, self.operating_point, self.main_classes, self.features)

    def _square(self, name: str) -> np.ndarray:
        levels, parent = to_levels(self.logits(name)), self._outputs.within.get(name)
        return cv2.min(levels, self.squares[parent]) if parent else levels

    def _probability(self, name: str) -> np.ndarray:
        point, square = self.operating_point, self.squares[name]
        kept = point.without_doubtful_regions(square) if point.passes(square) else square
        return cv2.LUT(self.crop.restore(kept), PROBABILITY_OF_LEVEL)

    def _point(self, logits: np.ndarray) -> Point:
        """The centre of the map's highest peak."""
        _, peak, _, (x, y) = cv2.minMaxLoc(logits)
        weights = np.maximum(logits - np.float32(peak - _PEAK_DEPTH), 0)
        _, peaks = cv2.connectedComponents((weights > 0).view(np.uint8))
        rows, columns = np.nonzero(peaks == peaks[y, x])
        centre = np.average([columns, rows], axis=1, weights=weights[rows, columns])
        x, y = self.crop.to_picture(centre).tolist()
        return Point(x, y, _sigmoid(peak))

    def _by_class(self, kind: str, make: Callable[[str], np.ndarray]) -> ByClass:
        """The arrays are kept here and the mapping is not, or it would hold the result in a cycle of references."""

        def kept(name: str) -> np.ndarray:
            if (kind, name) not in self._made:
                self._made[kind, name] = make(name)
            return self._made[kind, name]

        return ByClass(self._outputs.classes, kept)


def _sigmoid(logit: float) -> float:
    return float(0.5 + 0.5 * np.tanh(logit / 2))
