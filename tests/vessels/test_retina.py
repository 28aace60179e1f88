"""A drawn retina: straight arteries and veins of known widths, which leave a round disc by turns."""

import json
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lumenseg.framing.field import Field
from lumenseg.inference.result import Point
from lumenseg.media.pictures.picture import Picture
from lumenseg.task.definition import Segmented, Settings
from lumenseg.vessels.calibre.equivalents import knudtson
from lumenseg.vessels.columns import COLUMNS
from lumenseg.vessels.measure import measure_vessels
from lumenseg.vessels.task import VESSELS

SIDE, DIAMETER, CENTRE = 640, 90, 300 + 320j
WIDTHS = {"artery": [4, 5, 6, 7, 8, 6.5, 3], "vein": [11, 6, 9, 7, 10, 8, 5]}
START, END = 0.8 * DIAMETER, 3 * DIAMETER


def circle(centre, radius):
    rows, columns = np.mgrid[:SIDE, :SIDE]
    return np.abs(columns + 1j * rows - centre) <= radius


@pytest.fixture(scope="module")
def retina(draw, photograph):
    vessels = {
        kind: [
            (CENTRE + np.linspace(START, END, 800) * np.exp(2j * np.pi * (number + turn) / 7), width)
            for number, width in enumerate(widths)
        ]
        for (kind, widths), turn in zip(WIDTHS.items(), (0.1, 0.6), strict=True)
    }
    masks = {kind: draw(SIDE, *((line, width + 2) for line, width in each)) for kind, each in vessels.items()}
    depths = {"artery": 0.25, "vein": 0.4}
    rgb = photograph(SIDE, [(*each, depths[kind], 0.2) for kind in vessels for each in vessels[kind]], blur=1)
    return Segmented(
        Picture(rgb),
        Field.from_mask(circle(SIDE / 2 * (1 + 1j), 310)),
        masks["artery"] | masks["vein"],
        masks | {"disc": circle(CENTRE, DIAMETER / 2)},
        result=SimpleNamespace(),
        points={"fovea": Point(520, 330, 0.9)},
        attributes={"left_eye": 0.99, "gradable": 0.8},
    )


def measure(segmented, spacing_um=None, **masks):
    masks = {name: mask for name, mask in (segmented.masks | masks).items() if mask is not None}
    return VESSELS.measure(replace(segmented, masks=masks), Settings(spacing_um))


def cut(segmented, keep):
    """The same retina with only the rows and columns `keep` in view."""
    fov = np.zeros((SIDE, SIDE), bool)
    fov[keep] = segmented.field.mask()[keep]
    masks = {name: mask & fov for name, mask in segmented.masks.items()}
    return replace(segmented, field=Field.from_mask(fov), mask=segmented.mask & fov, masks=masks)


def test_equivalents_come_from_the_photograph_in_three_units(retina):
    measured = measure(retina, spacing_um=20)
    row = measured.values
    crae, crve = (knudtson(widths, kind) for kind, widths in WIDTHS.items())
    for zone in ("", "_zone_c"):
        assert (row[f"crae{zone}_px"], row[f"crve{zone}_px"]) == pytest.approx((crae, crve), rel=0.02)
        assert row[f"avr{zone}"] == pytest.approx(crae / crve, rel=0.02)
    assert (row["crae_um"], row["crae_dd"]) == pytest.approx((20 * crae, crae / DIAMETER), rel=0.02)
    assert (row["artery_count_zone_b"], row["vein_count_zone_c"], row["zone_b_coverage"]) == (7, 7, 1)
    assert (row["calibre_source"], row["empty_reason"], measured.flags) == ("photograph", None, [])
    assert [name for name in row if row[name] is None] == ["branching_angle_mean_deg", "empty_reason"]
    assert list(row) == [column.name for column in VESSELS.columns]


def test_each_layer_overall_and_in_zone_c(retina):
    row = measure(retina).values
    ring = circle(CENTRE, 2.5 * DIAMETER) & ~circle(CENTRE, DIAMETER)
    for kind, widths in WIDTHS.items():
        alone = measure_vessels(retina.masks[kind], retina.field.mask()).summary
        assert row[f"{kind}_density"] == alone["vessel_density"]
        assert row[f"{kind}_fractal_dimension"] == pytest.approx(alone["fractal_dimension"], abs=0.03)
        assert row[f"{kind}_density_zone_c"] == pytest.approx(retina.masks[kind][ring].mean(), rel=0.01)
        assert row[f"{kind}_length_px"] == pytest.approx(7 * (END - START), rel=0.01)
        assert row[f"{kind}_length_zone_c_px"] == pytest.approx(7 * 1.5 * DIAMETER, rel=0.01)
        assert row[f"{kind}_width_mean_zone_c_px"] == pytest.approx(np.mean(widths) + 2, abs=0.2)
        assert row[f"{kind}_calibre_mean_px"] == pytest.approx(np.mean(widths), abs=0.2)
        assert row[f"{kind}_tortuosity_arc_chord_zone_c"] == pytest.approx(1, abs=0.003)


def test_the_vessel_masks_columns_are_those_of_measure_vessels(retina):
    row = measure(retina, 20).values
    expected = measure_vessels(retina.mask, retina.field.mask(), 20).summary
    assert {column.name: row[column.name] for column in COLUMNS} == expected


def test_landmarks_and_circles(retina):
    measured = measure(retina)
    names = ("disc_x_px", "disc_y_px", "disc_diameter_px", "fovea_x_px", "fovea_y_px", "quality")
    assert [measured.values[name] for name in names] == pytest.approx([300, 320, DIAMETER, 520, 330, 0.8], abs=0.3)
    assert [each.radius for each in measured.circles[:3]] == pytest.approx([90, 135, 225], abs=1)
    assert measured.circles[3][:2] == (520, 330)
    for unseen in (Point(520, 330, 0.2), Point(5, 5, 0.9)):
        assert measure(replace(retina, points={"fovea": unseen})).values["fovea_x_px"] is None


def test_segments_have_their_class_zone_and_calibre(retina):
    rows = measure(retina).parts()
    assert all(tuple(row) == VESSELS.segment_columns and row["zone"] == "C" for row in rows)
    for kind, widths in WIDTHS.items():
        calibres = sorted(row["calibre_mean_px"] for row in rows if row["class"] == kind)
        assert calibres == pytest.approx(sorted(widths), abs=0.3)


def test_masks_alone_give_equivalents_from_their_widths_and_say_so(retina):
    row = measure(replace(retina, result=None)).values
    assert row["crve_px"] == pytest.approx(knudtson(np.add(WIDTHS["vein"], 2), "vein"), rel=0.02)
    assert (row["calibre_source"], row["vein_calibre_mean_px"]) == ("mask", None)
    assert "not from photographs" in VESSELS.methods([name for name in row if row[name] is not None])


def test_the_methods_follow_what_was_measured(retina):
    whole, plain = (
        VESSELS.methods([name for name, value in measured.values.items() if value is not None])
        for measured in (measure(retina), measure(retina, artery=None, vein=None))
    )
    assert "Knudtson" in whole and "light reflex" in whole and "not told apart" not in whole
    assert "Knudtson" not in plain and "not told apart" in plain
    assert "“anatomy”" in whole and "“anatomy”" not in VESSELS.methods({"vessel_density"})


def test_readings_stand_in_for_the_photograph(retina):
    swapped = {"artery": retina.masks["vein"], "vein": retina.masks["artery"], "disc": circle(CENTRE + 9, 48)}
    blank = Picture(np.zeros_like(retina.picture.rgb))
    again = replace(retina, picture=blank, result=None, readings=measure(retina).readings)
    assert measure(again, **swapped).values == measure(retina, **swapped).values


def test_an_artery_drawn_outside_the_vessel_mask_counts(retina):
    row = measure(replace(retina, mask=retina.masks["vein"])).values
    assert row["length_px"] == pytest.approx(row["vein_length_px"], 1e-3)
    assert row["crae_px"] == measure(retina).values["crae_px"]


def test_an_artery_and_a_vein_that_touch_share_one_segment(retina, draw):
    line = CENTRE + np.linspace(START, END, 800) * np.exp(0.2j * np.pi / 7)  # the first artery's, 6 wide in its mask
    beside = draw(SIDE, (line + 7.5j, 9))
    masks_only = replace(retina, result=None, mask=retina.mask | beside)
    measured = measure(masks_only, vein=retina.masks["vein"] | beside)
    assert [row["class"] for row in measured.parts()].count("both") == 1
    assert (measured.values["artery_count_zone_b"], measured.values["vein_count_zone_b"]) == (7, 8)
    assert measured.values["crae_px"] == pytest.approx(knudtson(np.add(WIDTHS["artery"], 2), "artery"), rel=0.02)
    assert measured.values["crve_px"] == pytest.approx(knudtson([*np.add(WIDTHS["vein"], 2), 9], "vein"), rel=0.02)


def test_a_zone_that_the_rim_cuts_on_the_nasal_side_keeps_its_values(retina):
    measured = measure(cut(retina, np.s_[:, 255:]))
    assert measured.values["zone_b_coverage"] == pytest.approx(0.63, abs=0.02)
    assert 3 <= measured.values["vein_count_zone_b"] < 7
    assert measured.values["avr"] and not measured.flags


def test_vessels_that_run_into_the_rim_before_the_zone_still_count(retina):
    whole, row = (measure(each).values for each in (retina, cut(retina, np.s_[:, 206:])))
    assert row["zone_b_coverage"] < 0.85 and (row["artery_count_zone_b"], row["vein_count_zone_b"]) == (7, 7)
    assert (row["crae_px"], row["crve_px"]) == pytest.approx((whole["crae_px"], whole["crve_px"]), rel=0.02)


def test_a_vessel_that_ends_inside_the_field_counts_no_further(retina):
    near = circle(CENTRE, 1.1 * DIAMETER)
    masks = {name: mask & near for name, mask in retina.masks.items()}
    assert measure(replace(retina, mask=retina.mask & near), **masks).values["vein_count_zone_b"] == 0


def test_a_vessel_passes_from_crve_to_crae_by_degrees_as_more_of_it_is_marked_as_artery(retina, draw):
    line = CENTRE + np.linspace(START, END, 800) * np.exp(1.2j * np.pi / 7)  # the widest vein's
    craes = []
    for share in (0.01, 0.45, 0.55, 1):
        part = draw(SIDE, (line[: int(800 * share)], 15)) & retina.mask
        row = measure(retina, artery=retina.masks["artery"] | part, vein=retina.masks["vein"] > part).values
        craes.append(row["crae_px"])
    ends = knudtson(WIDTHS["artery"], "artery"), knudtson([11, *WIDTHS["artery"]], "artery")
    assert (craes[0], craes[-1]) == pytest.approx(ends, rel=0.02)
    assert craes == sorted(craes) and craes[2] - craes[1] < (craes[-1] - craes[0]) / 4


def test_a_hidden_arcade_empties_its_zone_and_only_zone_b_raises_a_flag(retina):
    outer, both = (measure(cut(retina, np.s_[top:])) for top in (170, 240))
    assert outer.values["avr"] and outer.values["avr_zone_c"] is None and not outer.flags
    assert outer.values["empty_reason"] == "the rim hides an arcade's trunk in zone C"
    assert (both.values["crae_px"], both.values["crve_px"]) == (None, None)
    assert both.flags == ["no AVR: the rim hides an arcade's trunk in zone B"]


def test_a_hole_over_an_arcade_is_not_blamed_on_the_rim(retina):
    (flag,) = measure(replace(retina, fov=retina.field.mask() & ~circle(CENTRE + 40 - 105j, 30))).flags
    assert flag.startswith("no AVR: covered print")


def test_a_disc_that_the_rim_cuts_keeps_its_size(retina):
    row = measure(cut(retina, np.s_[:, 275:])).values
    assert (row["disc_x_px"], row["disc_diameter_px"]) == pytest.approx((300, DIAMETER), abs=1)


@pytest.mark.parametrize("tint", [(1, 1, 1), (0.1, 1, 0.5)])
def test_a_red_free_photograph_has_no_artery_columns_until_its_masks_are_corrected(retina, tint):
    grey = replace(retina, picture=Picture((retina.picture.rgb[..., 1:2] * np.array(tint)).astype(np.uint8)))
    measured = measure(grey)
    assert [measured.values[name] for name in ("crae_px", "artery_density", "vein_length_px")] == [None] * 3
    assert measured.values["calibre_mean_px"] and "red-free" in measured.values["empty_reason"] and not measured.flags
    assert measure(replace(grey, corrected=frozenset({"disc", "mask"}))).values == measured.values
    corrected = measure(replace(grey, result=None, readings=measured.readings, corrected=frozenset({"vein"})))
    assert corrected.values["crae_px"] == measure(retina).values["crae_px"] and "red-free" in corrected.flags[0]


def test_a_misshapen_disc_is_flagged(retina):
    (flag,) = measure(retina, disc=retina.masks["disc"] & ~circle(CENTRE + 40, 35)).flags
    assert "irregular" in flag


def test_what_is_missing_is_named(retina):
    speck = measure(retina, disc=circle(CENTRE, 12))
    assert speck.flags == ["no AVR: no optic disc was found"]
    assert speck.values["disc_x_px"] is None and speck.values["artery_length_px"]
    not_given = measure(retina, disc=None, vein=None)
    assert (not_given.flags, not_given.values["empty_reason"]) == ([], "no vein mask; no disc mask")
    no_veins = measure(retina, vein=np.zeros((SIDE, SIDE), bool))
    assert no_veins.flags == ["no AVR: fewer than 3 veins in zone B"] and no_veins.values["crae_px"]


@pytest.mark.parametrize(
    ("stated", "left", "eye", "flagged"),
    [
        (None, 0.99, "left", False),
        (None, 0.3, "right", False),
        ("right", 0.99, "right", True),
        ("right", 0.6, "right", False),
    ],
)
def test_dicom_laterality_wins_and_a_clear_disagreement_is_flagged(retina, stated, left, eye, flagged):
    picture = replace(retina.picture, laterality=stated)
    measured = measure(replace(retina, picture=picture, attributes={"left_eye": left}))
    assert (measured.values["eye"], any("DICOM" in flag for flag in measured.flags)) == (eye, flagged)


@pytest.mark.filterwarnings("error")
@settings(max_examples=8)
@given(st.integers(0, 2**16), st.sampled_from([(1, 1), (2, 90), (70, 90)]), st.sampled_from([-9, 0, 0.1, 9]))
def test_any_masks_give_plain_finite_values(seed, shape, cut_at):
    random = np.random.default_rng(seed)
    mask, *others = (cv2.GaussianBlur(random.normal(size=shape), (0, 0), 3) > at for at in (cut_at, 0, cut_at, 0.1))
    masks = dict(zip(("artery", "vein", "disc"), others, strict=True))
    picture = Picture(random.integers(0, 256, (*shape, 3), np.uint8))
    measured = measure(Segmented(picture, Field.whole(shape), mask, masks, SimpleNamespace()), 10)
    json.dumps([measured.values, measured.parts(), measured.circles], allow_nan=False)
    assert measured.values["avr"] or measured.values["empty_reason"]
