"""How steady the artery and vein columns are, as Markdown tables. Only `test` rows are read.

    python benchmarks/repeatability.py DATA [--model vessels]

RIDB has five photographs of each of ten eyes. Blur and halving are applied to the first of each eye, and to the test
pictures of HRF and GAVE. RET-TORT has an expert's ranking of the tortuosity of 30 arteries and 30 veins.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.stats import spearmanr

import lumenseg
from lumenseg.analysis.picture import analyse_masks
from lumenseg.inference.segmenter import Segmenter
from lumenseg.media.reader import as_picture
from lumenseg.media.tables import read_table
from lumenseg.task.definition import Settings
from lumenseg.vessels.columns import KINDS, TABLE_COLUMNS
from lumenseg.vessels.shape import tortuosities
from lumenseg.vessels.tracing.centre_lines import BEND_SIGMA
from lumenseg.vessels.tracing.curves import Curves

BLUR = 0.003  # a Gaussian's σ, in field diameters
NOT_MEASURES = ("_um", "_x_px", "_y_px", "_coverage", "eye", "_source", "_reason")
COLUMNS = [column.name for column in TABLE_COLUMNS if not column.name.endswith(NOT_MEASURES)]
FROM_MASKS = ["crae_px", "crve_px", "avr"]
LABELS = [f"`{name}`" for name in COLUMNS] + [f"`{name}`, from masks" for name in FROM_MASKS]
IN_PIXELS = np.array([name.endswith("_px") for name in COLUMNS + FROM_MASKS])


def measured(rgb: np.ndarray, segmenter: Segmenter) -> tuple[np.ndarray, float]:
    """A value or NaN for each of `LABELS`, and the field's diameter."""
    analysis = lumenseg.analyse(rgb, segmenter)
    found = analysis.segmented
    of_masks = analyse_masks(analysis.task, found.mask, found.field.mask(), Settings(), analysis.class_masks)
    values = [analysis.row[name] for name in COLUMNS] + [of_masks.row[name] for name in FROM_MASKS]
    return np.array(values, float), found.field.diameter


def agreement_within_eyes(values: np.ndarray, eyes: np.ndarray) -> tuple[float, float]:
    """The one-way ICC, for groups of unequal size, and the root mean square of each eye's coefficient of variation."""
    known = ~np.isnan(values)
    groups = [group for eye in set(eyes) if len(group := values[known & (eyes == eye)]) > 1]
    if len(groups) < 2:
        return np.nan, np.nan
    sizes, means = np.array([len(group) for group in groups]), np.array([group.mean() for group in groups])
    variances = np.array([group.var(ddof=1) for group in groups])
    within = np.average(variances, weights=sizes - 1)
    between = (sizes * (means - np.average(means, weights=sizes)) ** 2).sum() / (len(groups) - 1)
    size = (sizes.sum() - (sizes**2).sum() / sizes.sum()) / (len(groups) - 1)
    icc = (between - within) / (between + (size - 1) * within)
    return icc, np.sqrt(np.average(variances / means**2, weights=sizes - 1))


def change(altered: np.ndarray, original: np.ndarray) -> str:
    """The median change of a picture's value, with its sign and then without."""
    changes = 100 * (altered / original - 1)
    return f"{np.nanmedian(changes):+.1f}% ({np.nanmedian(np.abs(changes)):.1f}%)"


def print_table(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"{title}\n\n| {' | '.join(headings)} |\n|---{'|--:' * (len(headings) - 1)}|")
    print(*(f"| {' | '.join(row)} |" for row in rows), "", sep="\n")


def print_repeatability(data: Path, segmenter: Segmenter) -> None:
    repeats, eyes, trios = [], [], []
    for row in read_table(data / "anatomy.csv"):
        if row["split"] != "test" or row["dataset"] not in ("RIDB", "HRF", "GAVE"):
            continue
        rgb = as_picture(data / row["image"]).rgb
        values, diameter = measured(rgb, segmenter)
        if row["group"] not in eyes:
            blurred = cv2.GaussianBlur(rgb, (0, 0), BLUR * diameter)
            half = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            trios.append([values, measured(blurred, segmenter)[0], measured(half, segmenter)[0] * (1 + IN_PIXELS)])
        if row["dataset"] == "RIDB":
            repeats.append(values)
            eyes.append(row["group"])

    rows = []
    for label, values, (plain, soft, small) in zip(LABELS, np.transpose(repeats), np.transpose(trios), strict=True):
        icc, variation = agreement_within_eyes(values, np.array(eyes))
        filled = f"{np.mean(~np.isnan(values)):.0%}"
        rows.append([label, filled, f"{icc:.2f}", f"{variation:.1%}", change(soft, plain), change(small, plain)])
    title = f"On {len(repeats)} photographs of {len(set(eyes))} eyes; then {len(trios)} photographs, altered:"
    print_table(title, ["Column", "Filled", "ICC", "CV", "Blurred", "Halved"], rows)


def print_tortuosity(data: Path) -> None:
    """The expert's points are joined by a cubic spline, and their pixels taken as working pixels."""
    points = read_table(data / "retina" / "RET-TORT.csv")
    correlations: dict[str, list[str]] = {}
    for kind in KINDS:
        paths: dict[tuple[str, str], list[complex]] = {}
        for row in points:
            if row["kind"] == kind:
                paths.setdefault((row["vessel"], row["rank"]), []).append(complex(float(row["x"]), float(row["y"])))
        lines = Curves.through([spline(np.array(path)) for path in paths.values()])
        ranks = [float(rank) for _, rank in paths]
        for feature, values in tortuosities(lines, lines.smoothed(BEND_SIGMA))[1].items():
            correlations.setdefault(f"`{feature.name()}`", []).append(f"{spearmanr(values, ranks).statistic:.3f}")
    rows = [[name, *cells] for name, cells in correlations.items()]
    print_table("Spearman's correlation with RET-TORT's expert:", ["Column", "Arteries", "Veins"], rows)


def spline(points: np.ndarray) -> np.ndarray:
    """Complex points, about a pixel apart, on the natural cubic spline through `points`."""
    along, distinct = np.unique(np.cumsum(np.abs(np.diff(points, prepend=points[0]))), return_index=True)
    return CubicSpline(along, points[distinct], bc_type="natural")(np.linspace(0, along[-1], round(along[-1])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="vessels")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    if arguments.threads:
        cv2.setNumThreads(arguments.threads)
    print_repeatability(arguments.data, lumenseg.load(arguments.model, threads=arguments.threads))
    print_tortuosity(arguments.data)


if __name__ == "__main__":
    main()
