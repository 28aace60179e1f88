"""From a picture to what a model says about it: read, crop to the field of view, run the network."""

import threading
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from lumenseg.errors import InputError
from lumenseg.framing.crop import Crop
from lumenseg.framing.field import Field, Framing, find_field
from lumenseg.inference.operating_point import OperatingPoint
from lumenseg.inference.result import Result
from lumenseg.media.reader import PictureLike, as_picture
from lumenseg.store.model import StoredModel


class Network(Protocol):
    """RGB uint8, size × size × 3 → float32 logits, channels × size × size.

    One that also has the method `with_features` fills `Result.features`.
    """

    precision: str
    threads: int

    def __call__(self, pixels: np.ndarray) -> np.ndarray: ...


class Segmenter:
    """A model that is ready to run, as `lumenseg.load` gives it. Threads may share one."""

    def __init__(
        self,
        model: StoredModel,
        network: Network,
        framing: Framing,
        main_classes: Sequence[str],
        load_companion: Callable[[], Segmenter] | None = None,
    ) -> None:
        self.model, self.network, self.framing, self.main_classes = model, network, framing, main_classes
        self.precision, self.threads = network.precision, network.threads
        self._load_companion, self._loading = load_companion, threading.Lock()
        self._companion: Segmenter | None = None

    @property
    def companion(self) -> Segmenter | None:
        """The model that an analysis runs beside this one, if any. It is loaded on first use: masks do not need it."""
        with self._loading:
            if self._load_companion and not self._companion:
                self._companion = self._load_companion()
            return self._companion

    def __call__(self, image: PictureLike, field: Field | None = None) -> Result:
        """Segment a picture file, a PIL image, or an RGB uint8 array, height × width × 3.

        The field of view is found automatically unless `field` gives it.
        """
        rgb, model = as_picture(image).rgb, self.model
        if field and field.shape != rgb.shape[:2]:
            raise InputError(f"the field of view is for a picture of {field.shape}, not {rgb.shape[:2]}")
        crop = Crop(field or find_field(rgb, self.framing), model.size, self.framing.stretch)
        point = OperatingPoint(model.threshold, model.min_confidence)
        pixels, with_features = crop.enter(rgb), getattr(self.network, "with_features", None)
        logits, features = with_features(pixels) if with_features else (self.network(pixels), None)
        return Result(crop, logits, model.outputs, point, self.main_classes, features)
