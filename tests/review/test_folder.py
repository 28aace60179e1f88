"""Decisions in an output folder: its tables, its report, undoing, and running the command again."""

import re
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import pytest

from lumenseg.batch import review as review_module
from lumenseg.batch.folder import open_folder
from lumenseg.batch.review import Choice, Review
from lumenseg.errors import InputError, UsageError
from lumenseg.media.pictures.masks import encode_mask
from tests.lettering import lettered
from tests.review.folders import Folder
from tests.video.scenes import play
from tests.web.serving import encode


def redo(folder, output):
    """Run the command again, so that it has to make an input's outputs anew from the input itself."""
    (folder.out / output).unlink()
    assert folder.run().summary.done.total() == 1


def test_edits_are_measured_without_the_photograph_as_they_are_with_it(photographs):
    photographs.run(segments=True, spacing_um=25.0)
    before, away = photographs.row("a.png"), photographs.inputs.rename(photographs.inputs.with_name("away"))
    photographs.decide("a.png", "swap vessel", *photographs.on_artery("a"))
    photographs.decide("a.png", "move", 170, 240)
    edited, segments = photographs.row("a.png"), photographs.table("segments/a.csv")
    assert edited["review"] == "swapped artery and vein on 1 vessel; moved the disc"
    assert (edited["mask_source"], edited["vessel_density"]) == ("corrected", before["vessel_density"])
    assert (float(edited["disc_x_px"]), float(edited["disc_y_px"])) == pytest.approx((170, 240), abs=1)
    for column in ("artery_calibre_mean_um", "vein_calibre_mean_px", "vein_length_zone_c_px"):
        assert "" != edited[column] != before[column] != ""
    methods = photographs.report()["methods"]
    assert "swapped artery and vein on 1 vessel in 1 picture and moved the disc in 1 picture;" in methods
    assert "outside lumenseg" not in methods

    away.rename(photographs.inputs)
    assert photographs.run(segments=True, spacing_um=25.0).summary.up_to_date == 3
    (photographs.out / "overlays/a.jpg").unlink()
    assert photographs.run(segments=True, spacing_um=25.0).summary.up_to_date == 2
    assert (photographs.row("a.png"), photographs.table("segments/a.csv")) == (edited, segments)

    for _ in range(2):
        photographs.decide("a.png", "undo")
    assert photographs.row("a.png") == before
    assert not (photographs.out / "as-measured").exists()


def test_an_excluded_photograph_has_no_numbers_wherever_it_moves_until_that_is_undone(photographs):
    before = photographs.run().row("dark.png")
    checks = re.search(r"automatic checks flagged [1-3], and 0", photographs.report()["methods"])[0]
    photographs.decide("dark.png", "exclude")
    (photographs.inputs / "dark.png").rename(photographs.inputs / "dim.png")
    photographs.run(model={"digest": "another" * 8})
    row = photographs.row("dim.png")
    assert (row["status"], row["review"], row["vessel_density"]) == ("excluded", "excluded", "")
    assert row["reason"] == f"excluded in review; {before['reason']}"
    assert checks in photographs.report()["methods"]
    assert "reviewed 1 input in lumenseg, and excluded 1 input;" in photographs.report()["methods"]
    photographs.decide("dim.png", "undo")
    assert photographs.row("dim.png") == before | {"file": "dim.png", "mask": "masks/dim.png"}


def test_excluding_one_copy_clears_the_other(photographs):
    shutil.copy(photographs.inputs / "a.png", photographs.inputs / "copy.png")
    assert "a copy" in photographs.run().row("a.png")["reason"]
    photographs.decide("copy.png", "exclude")
    assert "a copy" not in photographs.row("a.png")["reason"]


def test_a_mask_that_was_changed_outside_is_never_overwritten_or_measured_from_old_readings(photographs):
    photographs.decide("a.png", "move", 170, 240)
    theirs = encode_mask(np.roll(photographs.mask("disc/a.png"), 9, axis=0))
    (photographs.out / "disc/a.png").write_bytes(theirs)
    for choice in (("undo",), ("swap vessel", *photographs.on_artery("a"))):
        with pytest.raises(InputError, match="run the command on its picture again"):
            photographs.decide("a.png", *choice)
    assert "review" not in photographs.run().row("a.png")
    photographs.decide("a.png", "move", 200, 200)
    assert "1 picture were edited outside lumenseg" in photographs.report()["methods"]
    photographs.decide("a.png", "undo")
    assert (photographs.out / "disc/a.png").read_bytes() == theirs


def test_an_earlier_models_mask_does_not_come_back_as_this_ones(photographs):
    photographs.decide("a.png", "swap vessel", *photographs.on_artery("a"))
    other = {"digest": "another" * 8, "threshold": 0.8}
    photographs.run(model=other)
    assert photographs.decide("a.png", "undo")["status"] == "flagged"
    assert photographs.run(model=other).summary.done.total() == 1
    assert not (photographs.mask("arteries/a.png") > photographs.mask("masks/a.png")).any()


def test_decisions_on_findings_reach_every_table_and_survive_a_new_run(recording):
    def files():
        return {path.name: path.read_bytes() for path in (recording.out / "clip").glob("*.csv")}

    before, table = files(), recording.table()
    assert recording.findings() == dict.fromkeys((1, 2, 3), ("", 1))
    recording.decide("clip.mp4", "join findings", findings=[3, 1])
    assert recording.findings() == {1: ("", 2), 2: ("", 1)}
    recording.decide("clip.mp4", "split finding", findings=[1], start_s=10)
    recording.decide("clip.mp4", "accept finding", findings=[1])
    recording.decide("clip.mp4", "reject finding", findings=[4])
    for _ in range(2):
        assert recording.findings() == {1: ("accepted", 1), 2: ("", 1)}
        assert [row["finding"] for row in recording.table("clip/rejected.csv")] == ["4"]
        assert len(play(recording.out / "clip/highlights.mp4")[0]) < 12
        assert recording.row("clip.mp4")["findings"] == "2"
        assert "accepted 1 finding, rejected 1 finding, joined 1 finding to" in recording.report()["methods"]
        shown = recording.report()["inputs"][0]["recording"]["findings"]
        assert [(each["track"], each["review"]) for each in shown] == [(1, "accepted"), (2, ""), (4, "rejected")]
        redo(recording, "clip/poster.jpg")
    for _ in range(4):
        recording.decide("clip.mp4", "undo")
    assert (files(), recording.table()) == (before, table)


def test_a_decision_about_findings_that_are_gone_flags_its_recording(recording):
    recording.decide("clip.mp4", "reject finding", findings=[1])
    assert "1 of the decisions no longer apply" in recording.run(min_confidence=0.9996).row("clip.mp4")["reason"]
    assert recording.run().findings().keys() == {2, 3}


def test_a_large_table_waits_for_a_pause_and_is_never_found_out_of_date(photographs, monkeypatch):
    monkeypatch.setattr(review_module, "_MOST_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(review_module, "_PAUSE_S", 600)
    with closing(Review(photographs.out)) as review:
        first = review.describe_batch()["inputs"][0]
        assert review.decide(first["id"], first["revision"], Choice("exclude"))["status"] == "excluded"
        assert not (photographs.out / "measurements.csv").exists()
        Review(photographs.out)  # as after a kill
        assert photographs.row("a.png")["status"] == "excluded"


def test_a_stale_tab_or_a_running_command_is_told_so(photographs):
    with photographs.served() as (_, http):
        first = http.get("/api/batch").json()["inputs"][0]

        def exclude():
            return http.post(
                f"/api/inputs/{first['id']}/decisions", json={"kind": "exclude", "revision": first["revision"]}
            )

        with open_folder(photographs.out):
            busy = exclude()
        assert (busy.status_code, exclude().status_code, (stale := exclude()).status_code) == (409, 200, 409)
    assert "another lumenseg command" in busy.json()["detail"]
    assert "reload the page" in stale.json()["detail"]


def test_no_mask_is_edited_in_a_table_that_another_release_measured(photographs, monkeypatch):
    before = photographs.row("a.png")
    monkeypatch.setattr("lumenseg.batch.mask_review.installed_version", lambda: "99.0")
    with pytest.raises(InputError, match="run the command on all pictures again"):
        photographs.decide("a.png", "move", 170, 240)
    assert photographs.row("a.png") == before
    assert photographs.decide("a.png", "exclude")["status"] == "excluded"


def test_only_the_folders_outputs_can_be_reached(photographs):
    (photographs.out / "cohort.csv").write_text("name\nDoe\n")
    (photographs.out / "masks/link.png").symlink_to(photographs.inputs / "a.png")
    with photographs.served() as (_, http):
        for path in ("measurements.csv", "masks/a.png", "unmarked/a.jpg"):
            assert http.get(f"/files/{path}").content == (photographs.out / path).read_bytes()
        outside = ("..%2Finputs%2Fa.png", f"{photographs.inputs}/a.png", "masks/link.png", "masks/%00.png")
        for path in ("cohort.csv", "masks/..%2Fcohort.csv", ".lumenseg/ledger.sqlite", *outside):
            assert http.get(f"/files/{path}").status_code == 404, path
        assert http.get("/api/info").status_code == 404
        assert http.get("/api/batch", headers={"Origin": "http://other.invalid"}).status_code == 403


def test_the_command_needs_an_output_folder_and_its_printed_token(photographs):
    with pytest.raises(UsageError, match="is no output folder"):
        Review(photographs.inputs)
    command = [sys.executable, "-m", "lumenseg", "serve", photographs.out, "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        httpx.Client(trust_env=False, timeout=60) as http,
    ):
        try:
            address = httpx.URL(process.stdout.readline().split()[-1])
            assert http.get(address.copy_with(query=None)).status_code == 401
            assert "dark.png" in http.get(address, follow_redirects=True).text
        finally:
            process.terminate()
    assert process.returncode == 0


def test_a_folder_of_release_0_3_0_opens_and_takes_verdicts(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "batch/format-1.zip", tmp_path)
    folder = Folder(tmp_path, "polyps")
    before = folder.row("ward/b.png")
    assert folder.decide("c.png", "exclude")["status"] == "excluded"
    assert before.items() <= folder.row("ward/b.png").items()
    [shown] = (each["recording"] for each in folder.report()["inputs"] if "recording" in each)
    assert len(shown["findings"]) == int(folder.row("exam.mp4")["findings"])
    with pytest.raises(InputError, match="run the command on its recording again"):
        folder.decide("exam.mp4", "reject finding", findings=[1])


def test_the_findings_of_a_live_source_can_be_reviewed_too(recording):
    with open_folder(recording.out) as folder:  # as a live source leaves it: the ledger lists none of its files
        [record] = folder.ledger.records()
        folder.ledger.after_writing({}, removed=map(record.path, record.files))
        folder.ledger.update(replace(record, files=[]))
    recording.decide("clip.mp4", "reject finding", findings=[2])
    assert recording.findings().keys() == {1, 3}
    recording.decide("clip.mp4", "undo")
    assert recording.findings().keys() == {1, 2, 3}


def test_undoing_gives_back_the_row_of_a_red_free_photograph_with_print_on_it(photographs, fundus):
    red_free = lettered(fundus[..., [1, 1, 1]], size=34, at=(400, 520))
    (photographs.inputs / "red-free.png").write_bytes(encode(red_free))
    before = photographs.run().row("red-free.png")
    assert "red-free" in before["reason"] + before["empty_reason"]
    photographs.decide("red-free.png", "move", 300, 300)
    assert photographs.row("red-free.png")["artery_density"] == ""  # the disc says nothing about arteries
    assert photographs.run().row("red-free.png")["artery_density"] == ""
    photographs.decide("red-free.png", "swap vessel", *photographs.on_artery("red-free"))
    assert photographs.row("red-free.png")["artery_density"]
    photographs.decide("red-free.png", "undo")
    photographs.decide("red-free.png", "undo")
    assert photographs.row("red-free.png") == before
