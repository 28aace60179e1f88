"""A vessel tree's calibre, from the photograph where there is one."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lumenseg.task.definition import Segmented
from lumenseg.vessels.calibre.fit import fit_widths
from lumenseg.vessels.calibre.profiles import Stretches
from lumenseg.vessels.classes import BOTH, Classes
from lumenseg.vessels.columns import ARTERY
from lumenseg.vessels.tracing.tree import Tree

_WIDEST = 1.5  # times the mask's width; a wider fit has found a shadow or a haemorrhage


class Calibres(NamedTuple):
    """The fitted calibres of one tree.

    Attributes:
        at_sections: in the input's pixels, one for each of the tree's sections; NaN where it is not known.
        readings: the photograph's profiles, from which they can be fitted again. Empty where only masks were given.
    """

    at_sections: np.ndarray
    readings: Mapping[str, np.ndarray]


def measure_calibres(segmented: Segmented, tree: Tree, fov: np.ndarray, classes: Classes) -> Calibres:
    """`fov` is bool, height × width."""
    unknown = np.full(len(tree.centre.sections), np.nan)
    readings = segmented.readings or {}
    if not len(unknown) or (segmented.result is None and not readings):
        return Calibres(unknown, readings)
    stretches = Stretches.of(tree)
    if not readings:
        profiles, grain = stretches.read(segmented.picture.rgb)
        readings = {"profiles": profiles, "grain": grain, "places": stretches.middles}
    if not np.array_equal(readings.get("places", ()), stretches.middles):  # they were read along other vessels
        return Calibres(unknown, readings)

    names, guesses = classes.names[tree.centre.lines.owner[stretches.middles]], stretches.mask_widths
    widths = fit_widths(
        readings["profiles"], readings["grain"], stretches.offsets, stretches.room(fov), guesses, names == ARTERY
    )
    widths[widths > _WIDEST * guesses + 2] = np.nan
    # Two vessels that touch are not one band. Their mask is scaled as the fits scale that of other wide vessels.
    pairs = names == BOTH
    ratios = (widths / guesses)[~pairs & (guesses >= np.percentile(guesses, 75)) & ~np.isnan(widths)]
    widths[pairs] = guesses[pairs] * np.median(ratios) if len(ratios) else np.nan
    return Calibres(np.repeat(widths / tree.canvas.scale, stretches.counts), readings)
