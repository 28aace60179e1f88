"""A second command into the same folder: what it redoes, adds, keeps and refuses."""

import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lumenseg.batch.folder import OutputFolder, open_folder


@pytest.fixture
def done(study):
    study.add("a.bmp")
    study.add("b.bmp")
    assert study.run().status == 0
    return study


def rewritten(study, before, pattern="masks/**/*"):
    return sorted(name for name, identity in study.written(pattern).items() if before.get(name) != identity)


def test_a_rerun_does_only_what_is_missing(done):
    table, before = done.rows(), done.written()
    (done.photos / "a.bmp").touch()
    assert "2 already done" in done.run().out
    (done.out / "overlays/b.jpg").unlink()
    (done.out / "measurements.csv").unlink()
    done.run()
    assert rewritten(done, before) == ["masks/b.png"] and (done.out / "overlays/b.jpg").exists()
    assert done.rows() == table


def test_a_changed_input_is_redone_even_with_its_old_size_and_date(done):
    table, before, old = done.rows(), done.written(), (done.photos / "a.bmp").stat()
    os.utime(done.add("a.bmp"), ns=(old.st_atime_ns, old.st_mtime_ns))
    done.run()
    assert rewritten(done, before) == ["masks/a.png"]
    assert done.rows()["a.bmp"] != table["a.bmp"] and done.rows()["b.bmp"] == table["b.bmp"]


def test_an_input_that_breaks_loses_its_mask_and_one_that_is_mended_or_removed_its_error(done):
    done.add("a.bmp", b"broken")
    done.add("c.bmp", b"broken")
    assert done.run().status == 1
    assert list(done.written()) == ["masks/b.png"]
    done.add("a.bmp")
    (done.photos / "c.bmp").unlink()
    assert done.run().status == 0
    assert {name: row["status"] for name, row in done.rows().items()} == {"a.bmp": "ok", "b.bmp": "ok"}


@pytest.mark.parametrize(("options", "model"), [([], "other"), (["--spacing-um", "30"], None), (["--segments"], None)])
def test_a_changed_model_or_setting_gives_what_a_fresh_folder_would(done, options, model):
    before = done.written()
    done.run(done.photos, *options, model=model)
    done.run(done.photos, *options, model=model, out=done.root / "fresh")
    assert rewritten(done, before) == ["masks/a.png", "masks/b.png"]
    assert done.rows() == done.rows(done.root / "fresh")


def test_rows_of_two_models_or_commands_are_never_mixed(done):
    before = done.written("*")
    ended = done.run(done.photos / "a.bmp", model="other")
    assert ended.status == 2 and "another model" in ended.err and "b.bmp" in ended.err
    ended = done.run(command="polyps")
    assert ended.status == 2 and "lumenseg vessels" in ended.err
    assert done.written("*") == before


def test_a_second_command_adds_to_the_table(done):
    table, before = done.rows(), done.written()
    done.run(done.add("c.bmp", folder=done.root / "later"))
    done.run(done.add("a.bmp", folder=done.root / "south"))
    assert list(done.rows()) == ["a.bmp", "b.bmp", "c.bmp", "south/a.bmp"]
    assert done.rows()["a.bmp"] == table["a.bmp"]
    assert rewritten(done, before) == ["masks/c.png", "masks/south/a.png"]


def correct(study, stem):
    mask = study.mask(stem).copy()
    mask[:200] = 0
    Image.fromarray(mask).save(study.out / f"masks/{stem}.png")
    return mask


def test_a_corrected_mask_is_kept_and_measured_under_any_model(done):
    density, mask = float(done.rows()["a.bmp"]["vessel_density"]), correct(done, "a")
    for model in ("vessels", "other"):
        assert done.run(model=model).status == 0
        row = done.rows()["a.bmp"]
        np.testing.assert_array_equal(done.mask("a"), mask)
        assert (row["status"], row["mask_source"]) == ("ok", "corrected")
        assert 0.2 * density < float(row["vessel_density"]) < 0.8 * density
    assert "2 already done" in done.run(model="other").out

    (done.out / "masks/a.png").unlink()
    done.run()
    assert float(done.rows()["a.bmp"]["vessel_density"]) == density


def test_a_class_is_corrected_as_the_main_mask_is_and_masks_derived_from_it_follow(study):
    def read(folder):
        return np.asarray(Image.open(study.out / folder / "b.png")) > 0

    def run(model="classes"):
        assert study.run(model=model).status == 0
        return study.rows()["b.png"]

    source = study.add("b.png")
    first, arteries, veins = run(), read("arteries"), read("veins")
    for top in (200, 100):
        drawn = arteries & (np.arange(400) >= top)[:, None]
        study.add("arteries/b.png", drawn.astype(np.uint8), study.out)
        row = run()
        assert row["mask_source"] == "corrected" and float(row["vessel_density"]) < float(first["vessel_density"])
        assert (read("masks") == drawn | veins).all() and (read("as-measured/arteries") == drawn).all()
    (study.out / "arteries/b.png").unlink()
    assert run() == first and not (study.out / "as-measured").exists()

    study.add("masks/b.png", drawn, study.out)
    run()
    assert (read("veins") == veins & drawn).all()
    (study.out / "masks/b.png").unlink()
    assert run() == first and (read("veins") == veins).all()

    source.rename(source.with_name("a.png"))
    study.run(model="classes")
    study.add("classes/lesion/a.png", drawn, study.out)
    source.with_name("a.png").rename(source)
    assert run()["mask_source"] == "corrected" and (read("classes/lesion") == drawn).all()
    row = run("vessels")
    assert row["mask_source"] == "model" and "classes/lesion/b.png was changed" in row["reason"]


def test_a_corrected_mask_whose_picture_is_not_named_flags_its_old_numbers(done):
    correct(done, "a")
    assert "not yet measured: 1" in done.run(done.photos / "b.bmp").err
    assert done.rows()["a.bmp"]["status"] == "flagged" and "edited after" in done.rows()["a.bmp"]["reason"]
    assert done.run_record()["stale"] == ["a.bmp"]
    done.run()
    assert done.run(done.photos / "b.bmp").err == ""
    assert (done.rows()["a.bmp"]["status"], done.rows()["a.bmp"]["mask_source"]) == ("ok", "corrected")


@pytest.mark.parametrize("model", ["vessels", "other"])
def test_a_renamed_input_is_counted_once_and_keeps_its_correction(done, model):
    mask = correct(done, "a")
    (done.photos / "left").mkdir()
    (done.photos / "a.bmp").rename(done.photos / "left/a.bmp")
    (done.photos / "b.bmp").rename(done.photos / "c.bmp")
    assert done.run(model=model).status == 0
    assert {name: (row["mask"], row["mask_source"]) for name, row in done.rows().items()} == {
        "c.bmp": ("masks/c.png", "model"),
        "left/a.bmp": ("masks/left/a.png", "corrected"),
    }
    np.testing.assert_array_equal(done.mask("left/a"), mask)
    assert not done.written("*/[ab].*")
    assert "2 already done" in done.run(model=model).out


def test_a_copy_or_a_deleted_input_is_no_rename(done):
    done.add("copy.bmp", (done.photos / "a.bmp").read_bytes())
    (done.photos / "b.bmp").unlink()
    done.run()
    assert list(done.rows()) == ["a.bmp", "b.bmp", "copy.bmp"]


def test_a_corrected_mask_is_not_measured_on_another_picture(done):
    mask = correct(done, "a")
    done.add("a.bmp")
    for _ in range(2):
        ended = done.run()
        assert ended.status == 1 and "changed since masks/a.png was corrected" in ended.err
        np.testing.assert_array_equal(done.mask("a"), mask)


def test_inputs_and_other_files_in_the_way_are_left_alone(study):
    theirs = study.add("overlays/a.jpg", b"a figure", study.out)
    source = study.add("masks/b.png", folder=study.out)
    data = source.read_bytes()
    assert study.run(study.add("a.png"), source).status == 0
    assert (theirs.read_bytes(), source.read_bytes()) == (b"a figure", data)
    assert [row["mask"] for row in study.rows().values()] == ["masks/a_png.png", "masks/b_png.png"]


def test_an_annotated_overlay_is_kept_and_the_row_says_so(done):
    theirs = done.add("overlays/a.jpg", b"with arrows", done.out)
    done.run(model="other")
    assert theirs.read_bytes() == b"with arrows"
    assert "overlays/a.jpg was changed" in done.rows()["a.bmp"]["reason"]


@pytest.mark.parametrize("name", ["measurements.csv", "report.html", "run.json"])
def test_a_summary_that_is_not_ours_stops_the_command(done, name):
    for out in (done.out, done.root / "theirs"):
        theirs = done.add(name, b"with my notes", out)
        ended = done.run(out=out)
        assert ended.status == 2 and name in ended.err
        assert theirs.read_bytes() == b"with my notes"


def test_only_one_command_writes_to_a_folder(done):
    with open_folder(done.out):
        ended = done.run()
    assert ended.status == 2 and "another lumenseg command" in ended.err


@pytest.mark.parametrize("room", range(8))
def test_after_a_full_disk_at_any_point_a_rerun_gives_the_same_table(done, monkeypatch, room):
    done.run(model="other", out=done.root / "fresh")
    write, left = Path.write_bytes, iter(range(room))

    def write_while_there_is_room(path, data):
        if next(left, None) is None:
            write(path, data[:10])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_while_there_is_room)
        ended = done.run(model="other")
    assert ended.status == 1 and "No space left" in ended.err and "Traceback" not in ended.err
    assert not (done.out / "report.html").exists(), "it would describe the old masks"
    for picture in done.out.glob("*/*.[jp][pn]g"):
        Image.open(picture).load()
    ended = done.run(model="other")
    assert ended.status == 0 and done.rows() == done.rows(done.root / "fresh")
    assert ("already done" in ended.out) == (room >= len(done.written("**/a.*")))


def test_a_mask_written_just_before_a_stop_is_not_taken_for_a_correction(done, monkeypatch):
    place = OutputFolder._place

    def place_and_stop(*arguments):
        place(*arguments)
        raise OSError(errno.EIO, "stopped")

    with monkeypatch.context() as patch:
        patch.setattr(OutputFolder, "_place", place_and_stop)
        assert done.run(model="other").status == 1
    assert done.run().status == 0
    assert {row["mask_source"] for row in done.rows().values()} == {"model"}


def test_a_study_keeps_the_precision_that_it_began_with_unless_another_is_named(study):
    def precision_after(*options):
        command = ("polyps", study.photos, "-o", study.out, *options)
        assert study.main(*command).status == 0
        return json.loads((study.out / "run.json").read_text())["settings"]["precision"]

    study.add("first.png")
    assert precision_after("--precision", "f32") == "f32"
    study.add("second.png")
    assert precision_after() == "f32"
    assert precision_after("--precision", "int8") == "int8"
    assert precision_after() == "int8"
