"""What `demo`, `vessels` and `polyps` write, print and return."""

import json
import os
import pty
import subprocess
from contextlib import suppress

import cv2
import numpy as np
import pydicom
import pytest
from PIL import Image

import lumenseg
from lumenseg.analysis.picture import analyse
from lumenseg.batch import work
from lumenseg.cli import batch_display
from lumenseg.media.reader import read_picture
from lumenseg.store.model import open_model

from ..media.dicom_files import IDENTIFIERS, encoded, photograph
from ..video.scenes import NAME_AT, screen
from .study import COMMAND


def test_demo_segments_its_own_photograph_into_its_own_folder(study, monkeypatch):
    monkeypatch.chdir(study.root)
    ended = study.main("demo", "--model", study.models["vessels"])
    assert ended.status == 0 and "report.html" in ended.out
    assert study.rows(study.root / "lumenseg-demo")["retina.jpg"]["status"] == "ok"
    assert Image.open(study.root / "lumenseg-demo/masks/retina.png").size == (1411, 1411)


def test_a_photograph_gets_its_mask_overlay_row_report_and_record(study):
    path = study.add("visit 1/eye.png")
    assert study.run(study.photos, "--precision", "f32", "--threads", 1).status == 0

    segmenter = lumenseg.load(study.models["vessels"], precision="f32")
    np.testing.assert_array_equal(study.mask("visit 1/eye"), segmenter(path).mask * 255)
    assert Image.open(study.out / "overlays/visit 1/eye.jpg").size == (400, 400)
    row = study.rows()["visit 1/eye.png"]
    assert list(row)[:2] == ["file", "status"]
    assert (row["status"], row["mask"]) == ("ok", "masks/visit 1/eye.png")
    assert 380 < int(row["field_diameter_px"]) <= 400 and 0.02 < float(row["vessel_density"]) < 0.3
    expected = lumenseg.analyse(path, segmenter).row | {"file": "visit 1/eye.png"}
    assert [name for name in row if name not in expected] == ["mask"]
    assert {name: row[name] for name in expected} == {k: "" if v is None else str(v) for k, v in expected.items()}
    assert "visit 1/eye.png" in (study.out / "report.html").read_text()
    run = json.loads((study.out / "run.json").read_text())
    assert run["model"]["digest"] == open_model(study.models["vessels"]).digest
    assert run["settings"]["precision"] == "f32" and run["versions"]["numpy"] == np.__version__


def test_a_higher_threshold_gives_a_smaller_mask(study):
    data, segmenter = study.add("eye.png"), lumenseg.load(study.models["vessels"])
    usual, strict = analyse(data, segmenter), analyse(data, segmenter, threshold=0.9)
    assert 0 < strict.row["vessel_density"] < usual.row["vessel_density"]
    assert not (strict.result.mask & ~usual.result.mask).any()


def test_polyp_stills_get_count_area_box_and_confidence(study):
    study.add("two.png", screen((200, 100), (300, 120)))
    study.add("none.png", screen())
    assert study.run(command="polyps").status == 0
    two, none = study.rows()["two.png"], study.rows()["none.png"]
    assert two["polyps"] == "2" and int(two["area_px"]) == np.count_nonzero(study.mask("two"))
    assert int(two["box_right_px"]) - int(two["box_left_px"]) == pytest.approx(37, abs=3)
    assert float(two["confidence"]) > 0.8
    assert (none["polyps"], none["confidence"]) == ("0", "") and not study.mask("none").any()
    assert np.asarray(Image.open(study.out / "overlays/two.jpg"))[NAME_AT].max() < 8


def test_files_as_people_save_them_give_the_same_mask(study):
    eye, turned = study.eye()[20:380], Image.Exif()
    turned[0x0112] = 6
    study.add("clean.png", eye)
    study.add("Œil gauche, été.TIF", eye)
    study.add("really a bmp.jpg", eye, format="BMP")
    study.add("turned.png", np.rot90(eye), exif=turned)
    study.add("twelve.png", cv2.imencode(".png", eye[..., ::-1].astype(np.uint16) << 4)[1].tobytes())
    study.add("1.2.840.77", encoded(photograph(eye)))
    assert study.run().status == 0
    assert len(study.rows()) == 6
    for stem in ("Œil gauche, été", "really a bmp", "turned", "twelve", "1.2.840.77"):
        np.testing.assert_array_equal(study.mask(stem), study.mask("clean"))


def test_each_bad_input_gets_one_line_and_an_empty_row_and_the_rest_are_done(study):
    data = study.add("good.jpg").read_bytes()
    study.add("cut.jpg", data[: len(data) // 2])
    study.add("empty.png", b"")
    study.add("phone.heic", b"\0\0\0\x18ftypheic")
    study.add("clip.mp4", b"\0\0\0\x18ftypmp42")
    ended = study.run(study.photos, study.root / "mistyped.jpg")
    causes = dict(line.split(": ", 1) for line in ended.err.splitlines())
    assert ended.status == 1 and len(causes) == 5
    assert "truncated" in causes["cut.jpg"] and "No such file" in causes["mistyped.jpg"]
    assert "lumenseg polyps" in causes["clip.mp4"]
    assert list(study.run_record()["unreachable"]) == ["mistyped.jpg"]
    rows = study.rows()
    assert rows.pop("good.jpg")["status"] == "ok" and list(study.written()) == ["masks/good.png"]
    for name, row in rows.items():
        assert [cell for cell in row.values() if cell] == [name, "error", causes[name]]


def test_a_fault_on_one_picture_does_not_end_the_batch(study, monkeypatch):
    odd = study.add("a.jpg").read_bytes()
    study.add("b.jpg")
    monkeypatch.setattr(work, "read_picture", lambda data: 1 / 0 if data == odd else read_picture(data))
    assert study.run().status == 1
    assert [row["status"] for row in study.rows().values()] == ["error", "ok"]


def test_a_flagged_picture_keeps_its_numbers_unless_it_is_of_the_wrong_kind(study):
    form = np.full((400, 400, 3), 245, np.uint8)
    for line in range(30, 400, 30):
        cv2.putText(form, "DOE, JANE 1947-03-12", (10, line), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 2)
    study.add("form.png", form)
    study.add("dark.png", study.eye() // 4)
    assert study.run().status == 0
    dark, wrong = study.rows()["dark.png"], study.rows()["form.png"]
    assert (dark["status"], wrong["status"]) == ("flagged", "flagged")
    assert "dark" in dark["reason"] and dark["vessel_density"]
    assert "not a fundus" in wrong["reason"] and wrong["vessel_density"] == wrong["length_px"] == ""
    assert study.mask("form").shape == (400, 400)
    shown = np.asarray(Image.open(study.out / "overlays/form.jpg"), int)
    assert np.abs(np.diff(shown, axis=1)).max() < 25, "the print can be read"


@pytest.mark.parametrize(
    ("options", "choices", "message"),
    [
        ([], {"model": "polyps"}, "is a model for polyps"),
        (["--precision", "f8"], {}, "no precision f8"),
        (["--keep-patient"], {}, "add --dicom-seg"),
        (["--min-confidence", "80"], {"command": "polyps"}, "from 0 to 0.9996"),
        (["--min-confidence", "0.9997"], {"command": "polyps"}, "from 0 to 0.9996"),
        (["--threads", "0"], {}, "--threads"),
        (["--spacing-um", "0.0065"], {}, "multiply by 1000"),
        (["--spacing-um", "nan"], {}, "implausible"),
    ],
)
def test_wrong_usage_exits_with_2_before_anything_is_written(study, options, choices, message):
    ended = study.run(study.add("eye.jpg"), *options, **choices)
    assert ended.status == 2 and message in ended.err
    assert not study.out.exists()


def test_no_input_found_is_an_error(study):
    study.add("notes.txt", b"none yet")
    for place in (study.photos, study.root / "absent"):
        ended = study.run(place)
        assert ended.status == 2 and "no input found" in ended.err
    assert not study.out.exists()


def test_a_name_stays_text(study):
    study.add("=HYPERLINK(1).jpg")
    study.add("<img src=x onerror=alert(1)>.jpg")
    study.add("\x1b[2J\n.jpg", b"broken")
    ended = study.run()
    assert "'=HYPERLINK(1).jpg" in study.rows()
    assert "<img src=x" not in (study.out / "report.html").read_text()
    assert ended.err.startswith("?[2J?.jpg: ")


def test_no_output_names_a_patient_or_a_folder_above_the_input(study):
    folder, tags = study.root / "Quarrington" / "scans", Image.Exif()
    tags[0x013B] = "Quarrington"
    source = photograph(study.eye())
    study.add("IM1", encoded(source), folder)
    study.add("IM2", encoded(photograph(study.eye(), SeriesInstanceUID=None)), folder)
    study.add("eye.jpg", None, folder, exif=tags)
    assert study.run(folder, "--dicom-seg", "--segments").status == 0

    assert list(study.written("dicom-seg/*")) == ["dicom-seg/IM1.dcm"]
    segmentation = pydicom.dcmread(study.out / "dicom-seg/IM1.dcm")
    referenced = {each.value for each in segmentation.iterall() if each.keyword == "ReferencedSOPInstanceUID"}
    assert referenced == {source.SOPInstanceUID}
    np.testing.assert_array_equal(segmentation.pixel_array[0] * 255, study.mask("IM1"))
    assert "no DICOM Segmentation" in study.rows()["IM2"]["reason"]
    everything = b"".join(file.read_bytes() for file in study.out.rglob("*") if file.is_file())
    assert [text for text in ("Quarrington", *IDENTIFIERS.values()) if text.encode() in everything] == []


def test_the_patient_is_kept_only_while_that_is_asked_for(study):
    study.add("IM1", encoded(photograph(study.eye())))
    for options in ([], ["--keep-patient"], []):
        assert "already done" not in study.run(study.photos, "--dicom-seg", *options).out
        assert (IDENTIFIERS["PatientID"].encode() in study.everything()) == bool(options)
        assert study.run_record()["settings"]["keep_patient"] == bool(options)


def test_a_log_shows_progress_with_time_left(study, monkeypatch):
    study.add("a.jpg")
    study.add("b.jpg")
    monkeypatch.setattr(batch_display, "_LOG_EVERY_S", 0)
    first, last = study.run().err.splitlines()
    assert first.startswith("1 of 2 inputs, 0:00:") and last == "2 of 2 inputs, 0:00:00 left"


def test_a_terminal_shows_a_bar_and_the_failures(study):
    study.add("[red]a.jpg", b"broken")
    study.add("b.jpg")
    ours, theirs = pty.openpty()
    process = subprocess.Popen(COMMAND + study.arguments(), stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
        while part := terminal.read(4096):
            shown += part
    assert process.wait() == 1
    assert b"2/2" in shown and b"left" in shown and b"[red]a.jpg: not a readable" in shown
