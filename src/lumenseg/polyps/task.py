"""Polyps in colonoscopy pictures and video."""

from lumenseg.framing.field import Framing
from lumenseg.media.dicom.segments import ABNORMALITY, Segment
from lumenseg.polyps.findings import SAME, SOON_S
from lumenseg.polyps.quality import assess, reconsider, shows_colon
from lumenseg.polyps.regions import COLUMNS, find_regions, summarise_regions, with_scores
from lumenseg.polyps.tracks import CONFIRM_S, PATIENCE_S
from lumenseg.task.definition import Measured, Segmented, Settings, Task


def _measure(segmented: Segmented, settings: Settings) -> Measured:
    regions = find_regions(segmented.mask) if segmented.mask.any() else []
    if segmented.result and not segmented.corrected:  # a person's mask has no probabilities
        regions = [with_scores(region, segmented.result) for region in regions]
    return Measured(summarise_regions(regions), parts=lambda: regions)


POLYPS = Task(
    name="polyps",
    title="Colon polyps",
    main_class="polyp",
    kinds=(),
    # A lumen is far darker than a retina's rim, so the field's edge lies at a small step.
    framing=Framing(thumbnail_side=128, steps=(0.035,), round_rim=False, panels=True, stretch=True),
    assess=assess,
    reconsider=lambda quality, segmented, model: (
        reconsider(quality, segmented.result, model) if quality.wrong_kind and segmented.result else quality
    ),
    recognises=shows_colon,
    measure=_measure,
    columns=COLUMNS,
    key_columns=("polyps", "area_px", "confidence"),
    segment_columns=(),
    methods=lambda columns: (
        "In still pictures each connected region of the mask was counted as one polyp. Its confidence was its "
        "highest probability, or the picture's confidence if that was lower."
    ),
    outline=True,
    segments={"polyp": Segment("Polyps", ABNORMALITY, ("68496003", "SCT", "Polyp of colon"))},
    metrics=("hd95_px",),
    may_be_empty=True,
    recordings=True,
    traces_print=False,
    datasets=r".*(?:kvasir|clinicdb|colondb|bkai|polyp).*|etis(?:larib)?|cvc\d+",
    thin=False,
    recording_methods=(
        f"In recordings each region continued the nearest track that it resembled, and a track ended after "
        f"{PATIENCE_S:g} s without a region. A track in view for {CONFIRM_S:g} s and two frames joined an earlier "
        f"finding if they were never in view together and the similarity of their whitened encoder features reached "
        f"{SAME:g}; otherwise it started a new finding. With a model or device "
        f"other than the default, it joined only a finding seen at about the same place within {SOON_S:g} s."
    ),
)
