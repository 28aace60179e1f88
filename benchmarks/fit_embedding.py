"""Fit the whitening and the colon classifier in src/lumenseg/polyps/embedding.npz to the shipped polyp model.

Usage: python benchmarks/fit_embedding.py DATA

It reads the training stills and training clips of DATA, and prints how well polyps are counted in sequences that the
whitening was not fitted to. Run it again whenever the shipped weights change.
"""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from sequences import STILLS_FPS, Frame, read_clips, read_sequences, shuffled, tracked, true_features
from sklearn.linear_model import LogisticRegression

import lumenseg
from lumenseg.analysis.labelled import guess_task
from lumenseg.datasets.discover import find_samples
from lumenseg.datasets.sample import by_dataset
from lumenseg.evaluation.clips.scores import score_clips
from lumenseg.media.pictures.masks import read_mask, to_grey
from lumenseg.media.reader import read_picture
from lumenseg.polyps.embedding import FIT_PATH, EncoderFit, pool
from lumenseg.store.model import WEIGHTS
from lumenseg.store.outputs import Outputs

VIEWS = 4  # of each picture: itself, then turned, zoomed, blurred and lit at random
EVERY = 3  # of the colonoscopy stills, for the whitening
EACH_SET = 60  # pictures, for the classifier
DRAWN = 0.4  # pages and red-outs, for each of those that shows a colon
# The whitening plays down four kinds of variation, the first being that between random views of one still. Beside it:
WITHIN_SEQUENCES = 2  # between the frames of one polyp
BETWEEN_POLYPS = 0.5
BETWEEN_SOURCES = 0.3  # of the sequences from the stills, which would make one endoscope's polyps all look alike
FOLDS = 5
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


def whitening(stills: list[np.ndarray], sequences: list[np.ndarray]) -> np.ndarray:
    """Each polyp has an array of views × features. The first view of a still is the picture itself."""
    originals = np.array([each[0] for each in stills])
    offsets = np.array([each.mean(axis=0) for each in sequences]) - originals.mean(axis=0)
    covariance = (
        sum(np.cov(each.T) for each in stills) / len(stills)
        + WITHIN_SEQUENCES * sum(np.cov(each.T) for each in sequences) / len(sequences)
        + BETWEEN_POLYPS * np.cov(originals.T)
        + BETWEEN_SOURCES * offsets.T @ offsets / len(offsets)
    )
    spread = originals.std(axis=0)
    variances, axes = np.linalg.eigh(covariance / np.outer(spread, spread))
    return axes / np.sqrt(variances + RIDGE) / spread[:, None]


def fitted(stills: list[np.ndarray], sequences: list[list[Frame]], colon: np.ndarray) -> EncoderFit:
    seen = [true_features(frames) for frames in sequences]
    pair = [whitening([each[:, part] for each in stills], [each[:, part] for each in seen]) for part in (0, 1)]
    return EncoderFit(np.mean([each[0] for each in stills], axis=0), np.array(pair, np.float32), colon)


def cross_validate(stills: list[np.ndarray], clinic: list[list[Frame]], clips: list[list[Frame]]) -> None:
    """Leave out every pair of folds in turn, so that any two polyps meet in a recording that the fit has not seen."""
    recordings = defaultdict(list)
    for seed, folds in enumerate(itertools.combinations(range(FOLDS), 2)):
        kept = [each for source in (clinic, clips) for index, each in enumerate(source) if index % FOLDS not in folds]
        fit, order = fitted(stills, kept, np.empty(0)), np.random.default_rng(seed)
        for name, source, pieces, fps in (
            ("CVC-ClinicDB", clinic, 2, STILLS_FPS),
            ("clips", clips, 2, 25),
            ("clips", clips, 4, 25),
        ):
            left_out = [each for index, each in enumerate(source) if index % FOLDS in folds]
            for gap_s in (0, 1, 3):
                recordings[name, pieces].append(tracked(shuffled(left_out, pieces, gap_s * fps, order), fps, fit))
    for (name, pieces), each in recordings.items():
        scores = score_clips(each)
        counts = (f"{key} {scores[key]:.3g}" for key in ("polyps", "polyps_found", "findings_per_polyp", "wrong_joins"))
        print(f"{name} in {pieces} pieces, {len(each)} recordings: {', '.join(counts)}")


def classifier(colons: np.ndarray, others: np.ndarray) -> np.ndarray:
    features = np.concatenate([colons, others])
    mean, spread = features.mean(axis=0), features.std(axis=0)
    is_colon = np.arange(len(features)) < len(colons)
    model = LogisticRegression(C=0.3, class_weight="balanced", max_iter=1000).fit((features - mean) / spread, is_colon)
    weights = model.coef_[0] / spread
    return np.append(weights, model.intercept_[0] - weights @ mean)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with colonoscopy stills and clips, and fundus photographs")
    data = parser.parse_args().data
    segmenter = lumenseg.load("polyps", threads=1, precision="f32")
    polyps, colons, others = [], [], []
    found = find_samples(data, outputs=Outputs(("disc", "artery"), attributes=("gradable",)))
    datasets = by_dataset(each for each in found if each.split == "train")
    for name, samples in datasets.items():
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
    colon = classifier(*(np.split(np.array(each)[:, 1], 2, axis=1)[0] for each in (colons, others)))  # on the means

    default = lumenseg.load("polyps", threads=1)
    clinic, clips = read_sequences(datasets["CVC-ClinicDB"], default), read_clips(data, default)
    cross_validate(polyps, clinic, clips)
    fit = fitted(polyps, clinic + clips, colon.astype(np.float32))
    np.savez(FIT_PATH, weights_digest=segmenter.model.files[WEIGHTS], **vars(fit))
    print(f"{len(polyps)} polyps; {len(colons)} views of a colon and {len(others)} of something else")


if __name__ == "__main__":
    main()
