"""What the encoder's features say about a frame: which polyp a region shows, and whether the frame shows a colon.

Raw features are dominated by what all polyps share. They tell polyps apart only once they are whitened, and a whitening
fits one set of weights. benchmarks/fit_embedding.py fits it for the shipped model; other models have no embeddings.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from lumenseg.store.model import WEIGHTS, StoredModel

FIT_PATH = Path(__file__).with_suffix(".npz")

_SURROUNDINGS_MAY_ADD = 0.15


@dataclass(frozen=True, eq=False)
class EncoderFit:
    """Linear maps of pooled features. Each pair has the region first, then the whole field.

    Attributes:
        mean: a pair of vectors as `pool` gives them, over the training polyps.
        whitening: a pair of square matrices.
        colon: a logistic regression on the whole field's features: a weight for each channel, then the bias.
    """

    mean: np.ndarray
    whitening: np.ndarray
    colon: np.ndarray

    def embed(self, pooled: np.ndarray) -> np.ndarray:
        """The result of `pool` → an embedding: two unit vectors, for the region and for its surroundings."""
        return _unit(((pooled - self.mean)[:, None] @ self.whitening)[:, 0])

    def colon_score(self, features: np.ndarray) -> float:
        """The log-odds that these features (channels × rows × columns) show a colon, and no retina or page."""
        return float(features.mean(axis=(1, 2)) @ self.colon[:-1] + self.colon[-1])


def fit_for(model: StoredModel) -> EncoderFit | None:
    """None unless the model has the weights that the fit was made for."""
    digest, fit = _stored_fit()
    return fit if model.files.get(WEIGHTS) == digest else None


def pool(features: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """Channels × rows × columns → 2 × (2 channels): every channel's mean, and then every channel's standard deviation.

    The first row is weighted by `cover` (rows × columns), and the second is over the whole field.
    """
    flat = features.reshape(len(features), -1)
    weights = np.stack([cover.ravel() / cover.sum(), np.full(cover.size, 1 / cover.size)], dtype=np.float32)
    means, squares = weights @ flat.T, weights @ np.square(flat).T
    return np.hstack([means, np.sqrt(np.maximum(squares - np.square(means), 0))])


def similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """-1..1 for embeddings or sums of them; leading axes broadcast. The mean of the two vectors' cosines.

    Two polyps that lie side by side share their surroundings, so those can raise the region's own cosine only a little.
    """
    region, surroundings = np.moveaxis((_unit(first) * _unit(second)).sum(axis=-1), -1, 0)
    return np.minimum((region + surroundings) / 2, region + _SURROUNDINGS_MAY_ADD)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


@cache
def _stored_fit() -> tuple[str, EncoderFit]:
    with np.load(FIT_PATH) as arrays:
        return str(arrays["weights_digest"]), EncoderFit(arrays["mean"], arrays["whitening"], arrays["colon"])
