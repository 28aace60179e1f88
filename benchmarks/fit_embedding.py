"""Fit the whitening and the colon classifier in src/lumenseg/polyps/embedding.npz to the shipped polyp model.

Usage: python benchmarks/fit_embedding.py DATA

It reads the training stills of DATA. No clip is used, and CVC-ClinicDB only for the classifier, so that the clips and
its sequences can check the whitening.
Run it again whenever the shipped weights change.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

import lumenseg
from lumenseg.analysis.labelled import guess_task
from lumenseg.datasets.discover import find_samples
from lumenseg.datasets.sample import by_dataset
from lumenseg.media.pictures.masks import read_mask, to_grey
from lumenseg.media.reader import read_picture
from lumenseg.polyps.embedding import FIT_PATH, pool
from lumenseg.store.model import WEIGHTS
from lumenseg.store.outputs import Outputs

VIEWS = 4  # of each picture: itself, then turned, zoomed, blurred and lit at random
EVERY = 3  # of the colonoscopy stills, for the whitening
EACH_SET = 60  # pictures, for the classifier
DRAWN = 0.4  # pages and red-outs, for each of those that shows a colon
BETWEEN_POLYPS = 2  # the weight of the variation between polyps, beside that between views of one
RIDGE = 0.03

random = np.random.default_rng(0)


def views(segmenter: lumenseg.Segmenter, rgb: np.ndarray, mask: np.ndarray | None) -> Iterator[np.ndarray]:
    """The pooled features of each view in which the mask can be seen. Without a mask, views are disguised."""
    crop = segmenter(rgb).crop
    inside = crop.enter(np.ones(rgb.shape[:2], np.uint8))
    square, label = crop.enter(rgb), inside * 255 if mask is None else crop.enter(to_grey(mask))
    for view in range(VIEWS):
        pixels, cover = square, label
        if view:
            centre = crop.size * random.uniform(0.38, 0.62, 2)
            move = cv2.getRotationMatrix2D(tuple(centre), random.uniform(-90, 90), random.uniform(1, 1.6))
            pixels, cover = (
                cv2.warpAffine(a, move, label.shape, borderMode=cv2.BORDER_REFLECT) for a in (square, label)
            )
            pixels = cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.2, 1.3))
            pixels = cv2.convertScaleAbs(pixels, alpha=random.uniform(0.75, 1.2)) * inside[..., None]
        if mask is None and view:
            pixels = disguised(pixels)
        if (cover := cover * inside).mean() > 0.5:
            features = segmenter.network.with_features(pixels)[1]
            yield pool(features, cv2.resize(cover.astype("f4"), features.shape[1:], interpolation=cv2.INTER_AREA))


def disguised(square: np.ndarray) -> np.ndarray:
    """In a round field and, half of the time, orange: neither may pass for the sign of a retina."""
    side = len(square)
    disc = cv2.circle(
        np.zeros_like(square), (side // 2, side // 2), round(side * random.uniform(0.5, 0.7)), (1, 1, 1), -1
    )
    gains = (1, random.uniform(0.6, 1.1), random.uniform(0.25, 1)) if random.random() < 0.5 else (1, 1, 1)
    return cv2.transform(square * disc, np.diag(gains).astype(float))


def page(photograph: np.ndarray) -> np.ndarray:
    """Lines of print on paper; every other page also holds the photograph, as an endoscopy report does."""
    width, height = random.integers(500, 1000, 2).tolist()
    paper = np.full((height, width, 3), random.integers(170, 240) + random.integers(0, 16, 3), np.uint8)
    size = random.uniform(0.4, 1.2)
    for top in range(50, height, round(size * random.uniform(35, 120))):
        text = "".join(random.choice(list("abcdeghilmnorstu ABDEMNR 0123456789  __"), random.integers(8, 70)))
        cv2.putText(paper, text, (30, top), int(random.integers(4)), size, (25, 25, 25), int(random.integers(1, 3)))
    if random.random() < 0.5:
        side = round(min(width, height) * random.uniform(0.2, 0.65))
        left, top = random.integers(0, (width - side, height - side))
        paper[top : top + side, left : left + side] = cv2.resize(photograph, (side, side))
    return paper


def red_out(frame: np.ndarray) -> np.ndarray:
    """The frame as it would be with mucosa against the lens: a red glow with the sensor's grain."""
    frame = cv2.resize(frame, (400, 320))
    glow = cv2.GaussianBlur(frame[..., 0].astype("f4"), (0, 0), random.uniform(6, 25))
    colour = random.uniform(150, 255) * np.array([1, random.uniform(0.1, 0.5), random.uniform(0.05, 0.3)])
    rgb = (glow / glow.max())[..., None] ** random.random() * colour + random.normal(
        0, random.uniform(0, 5), frame.shape
    )
    return rgb.clip(0, 255).astype(np.uint8) * (frame.max(axis=2, keepdims=True) > 15)


def whitening(polyps: list[np.ndarray]) -> np.ndarray:
    """`polyps` has views × channels for each. What varies between views of one polyp, or among all, counts for less."""
    originals = np.array([each[0] for each in polyps])
    spread = originals.std(axis=0)
    within = np.mean([np.cov((each / spread).T) for each in polyps], axis=0)
    variances, axes = np.linalg.eigh(within + BETWEEN_POLYPS * np.cov((originals / spread).T))
    return axes / np.sqrt(variances + RIDGE) / spread[:, None]


def classifier(colons: np.ndarray, others: np.ndarray) -> np.ndarray:
    features = np.concatenate([colons, others])
    mean, spread = features.mean(axis=0), features.std(axis=0)
    is_colon = np.arange(len(features)) < len(colons)
    fitted = LogisticRegression(C=0.3, class_weight="balanced", max_iter=1000).fit((features - mean) / spread, is_colon)
    weights = fitted.coef_[0] / spread
    return np.append(weights, fitted.intercept_[0] - weights @ mean)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with colonoscopy stills and fundus photographs")
    segmenter = lumenseg.load("polyps", threads=1, precision="f32")
    polyps, colons, others = [], [], []
    found = find_samples(parser.parse_args().data, outputs=Outputs(("disc", "artery"), attributes=("gradable",)))
    for name, samples in by_dataset(each for each in found if each.split == "train").items():
        is_colon = guess_task(samples) == "polyps"
        for index in random.permutation(len(samples))[:EACH_SET]:
            rgb = read_picture(samples[index].image).rgb
            (colons if is_colon else others).extend(views(segmenter, rgb, None))
            if is_colon and random.random() < DRAWN:
                others += views(segmenter, page(rgb), None)
                colons += views(segmenter, red_out(rgb), None)
        if is_colon and name != "CVC-ClinicDB":
            for sample in (each for each in samples[::EVERY] if each.mask):
                seen = list(views(segmenter, read_picture(sample.image).rgb, read_mask(sample.mask)))
                if len(seen) > 2:
                    polyps.append(np.array(seen))
                    colons.append(seen[0])
    np.savez(
        FIT_PATH,
        weights_digest=segmenter.model.files[WEIGHTS],
        mean=np.mean([each[0] for each in polyps], axis=0),
        whitening=np.array([whitening([each[:, part] for each in polyps]) for part in (0, 1)], np.float32),
        colon=classifier(np.array(colons)[:, 1], np.array(others)[:, 1]).astype(np.float32),
    )
    print(f"{len(polyps)} polyps; {len(colons)} views of a colon and {len(others)} of something else")


if __name__ == "__main__":
    main()
