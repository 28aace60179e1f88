from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from lumenseg.datasets.discover import find_samples
from lumenseg.datasets.sample import Sample
from lumenseg.datasets.splits import check_samples, cut_validation, describe, select_split
from lumenseg.errors import UsageError


def made(rows):
    return [Sample(dataset, split, str(group), Path(f"{n}.png")) for n, (dataset, split, group) in enumerate(rows)]


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["train", "test", None]), st.integers(0, 6))),
    st.floats(0.01, 0.99),
    st.integers(0, 9),
)
def test_the_cut_keeps_groups_whole_test_out_and_data_sets_independent(rows, share, seed):
    samples = made(rows)
    train, validation = cut_validation(samples, share, seed)
    assert sorted(train + validation, key=samples.index) == [sample for sample in samples if sample.split != "test"]
    for dataset in "ab":
        kept, held = ({s.group for s in side if s.dataset == dataset} for side in (train, validation))
        assert not kept & held
        assert bool(kept and held) == (len(kept | held) > 1)
        alone = cut_validation([sample for sample in samples[::-1] if sample.dataset == dataset], share, seed)[1]
        assert {sample.group for sample in alone} == held


def test_the_cut_never_changes_as_trained_models_depend_on_it():
    samples = made(("DRIVE", "train", group) for group in range(21, 41))
    assert [sample.group for sample in cut_validation(samples, 0.2, 0)[1]] == ["24", "31", "36", "39"]
    assert cut_validation(samples, 0.2, 1) != cut_validation(samples, 0.2, 0)


def test_a_given_validation_split_is_kept():
    samples = made([("a", "train", 1), ("a", "train", 2), ("a", "validation", 3), ("a", "test", 4)])
    assert cut_validation(samples, 0.9, 0) == (samples[:2], [samples[2]])


def test_the_split_that_is_scored():
    samples = made([("a", "train", 1), ("a", "test", 2), ("b", None, 3), ("c", "train", 4), ("d", "validation", 5)])
    assert select_split(samples) == [samples[1], samples[2], samples[4]]
    assert select_split(samples, "Training") == [samples[0], samples[3]]
    assert select_split(samples, "all") == samples
    assert select_split(samples[:1]) == samples[:1]
    with pytest.raises(UsageError, match="no pictures in the split 'test'; it offers: all, train"):
        select_split(samples[:1], "test")
    with pytest.raises(UsageError, match="'tset'"):
        select_split(samples, "tset")


@pytest.mark.parametrize("held", ["test", "val"])
def test_identical_pixels_on_both_sides_stop_the_run_whatever_the_format(tree, held):
    root = tree(["train/images/a.png", f"{held}/images/b.bmp"], ["train/masks/a.png", f"{held}/masks/b.png"])
    assert len(set(check_samples(find_samples(root)).values())) == 2
    Image.open(root / "train/images/a.png").save(root / held / "images/b.bmp")
    with pytest.raises(UsageError, match=r"identical pixels.*a\.png and .*b\.bmp"):
        check_samples(find_samples(root))


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("masks/a.png", (24, 32), r"size mismatch: .*masks/a\.png is 24×32, but .*a\.jpg is 32×24"),
        ("fov/a.png", (8, 8), r"size mismatch: .*fov/a\.png"),
        ("fov/a.png", (32, 24), r"fov/a\.png: the field-of-view mask is empty"),
        ("images/a.jpg", None, r"a\.jpg: "),
    ],
)
def test_a_bad_file_stops_the_run_with_its_name(tree, name, size, message):
    root = tree(["images/a.jpg"], ["masks/a.png", "fov/a.png"])
    if size:
        Image.new("L", size).save(root / name)
    else:
        (root / name).write_bytes((root / name).read_bytes()[:700])
    with pytest.raises(UsageError, match=message):
        check_samples(find_samples(root))


def test_the_printout_gives_the_pairing_and_the_split(tree):
    names = ["train/{}/p1_a.png", "train/{}/p2_a.png", "test/{}/p1_b.png"]
    root = tree([name.format("images") for name in names], [name.format("masks") for name in names])
    text = describe(find_samples(root, group_pattern=r"p\d"))
    assert "3 pictures in 2 groups; 1 test, 2 train" in text
    assert "images/p1_b.png + masks/p1_b.png" in text
    assert "1 group on both sides of the split" in text


def test_swapped_folders_stop_the_run(tree):
    with pytest.raises(UsageError, match=r"a\.jpg: a photograph, not a mask"):
        check_samples(find_samples(tree(["masks/a.jpg"], ["images/a.png"])))


def test_inverted_masks_stop_the_run_but_one_such_mask_does_not(tree):
    samples = find_samples(tree([f"images/{n}.jpg" for n in "abc"], [f"masks/{n}.png" for n in "abc"]))
    ImageOps.invert(Image.open(samples[0].mask)).save(samples[0].mask)
    assert len(check_samples(samples)) == 3
    ImageOps.invert(Image.open(samples[1].mask)).save(samples[1].mask)
    with pytest.raises(UsageError, match=r"inverted masks: .*a\.png"):
        check_samples(samples)


def test_a_set_without_masks_may_give_up_a_larger_share():
    samples = [
        Sample(name, "train", str(index), Path(f"{name}{index}.png"), mask)
        for name, mask in (("polyps", Path("mask.png")), ("healthy", None))
        for index in range(10)
    ]
    assert [sample.dataset for sample in cut_validation(samples, 0.1, 0, 0.3)[1]] == ["polyps"] + ["healthy"] * 3
