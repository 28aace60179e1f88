"""How the vessel columns were measured, in sentences for a paper."""

from collections.abc import Collection

from lumenseg.vessels.columns import CALIBRE, EQUIVALENTS, KINDS, LENGTH, ZONES, named_zone
from lumenseg.vessels.tracing.canvas import WORKING_DIAMETER

_MASK = (
    f"Each mask was resampled so that its field of view was {WORKING_DIAMETER} pixels wide, thinned (Guo and Hall, "
    "1989) and pruned of spurs, and its centre lines were smoothed. Widths were measured across the centre lines at "
    "the mask's own resolution, away from junctions. Vessel density is the share of the field of view that is vessel. "
    "Tortuosity was pooled over the segments between junctions as arc length over chord length, as mean absolute "
    "curvature, and as tortuosity density (after Grisan et al., 2008, with turns winsorised at each picture's 95th "
    "percentile). Fractal dimension was estimated by box counting, and a bifurcation's branching angle is the smallest "
    "angle between its three arms."
)
_CALIBRE = (
    "Calibre was measured on the photograph: each cross-section of the green channel was fitted with a dark band that "
    "has a central light reflex, under a Gaussian blur that was estimated for each photograph."
)
_KINDS = (
    "Each segment was counted as artery or vein by the class that covered more of its centre line, or shared between "
    "the two where they ran side by side."
)
_NO_KINDS = "Arteries and veins were not told apart."
_ANATOMY = (
    "Where the vessel model did not give them, the optic disc, the fovea and the quality score came from a second "
    "model, “anatomy”, which ships with lumenseg."
)
_EQUIVALENTS = (
    "Central retinal artery and vein equivalents (CRAE, CRVE) and their ratio (AVR) were computed from {source} by the "
    "formulas of Knudtson et al. (2003), from up to six of the widest vessels of each class on each of a series of "
    "circles round the optic disc, and averaged over the circles, in zone B (0.5 to 1 disc "
    "diameter from the disc's margin) and zone C (0.5 to 2). A vessel that left the field before a circle was counted "
    "with its last visible calibre, and one that was marked partly as each class was divided between them. They were "
    "left out where the edge of the field hid the temporal arcades."
)


def describe(filled: Collection[str]) -> str:
    """`filled` names the columns that hold a value for any picture of a batch."""
    on_photograph = CALIBRE.name() in filled
    sentences = [_MASK]
    if on_photograph:
        sentences.append(_CALIBRE)
    sentences.append(_KINDS if any(LENGTH.name(kind) in filled for kind in KINDS) else _NO_KINDS)
    if "quality" in filled:  # which only a model gives
        sentences.append(_ANATOMY)
    if any(EQUIVALENTS[kind].name(None, named_zone(zone)) in filled for kind in KINDS for zone in ZONES):
        source = "these calibres" if on_photograph else "the masks' widths, not from photographs,"
        sentences.append(_EQUIVALENTS.format(source=source))
    return " ".join(sentences)
