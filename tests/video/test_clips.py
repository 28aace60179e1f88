import json

import pytest

from lumenseg.datasets.clips import find_clips
from lumenseg.errors import UsageError
from lumenseg.evaluation.clips.evaluate import evaluate_clips
from lumenseg.evaluation.clips.scores import ClipFrame, score_clips
from lumenseg.media.pictures.masks import encode_mask

from .scenes import YellowSegmenter, record, rows, screen, yellow


def clip(labels, true="", false="", findings=None):
    """Frames at 10 a second. Each string has a character a frame: a dot for nothing, else a track's id.

    A label is "#", or a letter that names its polyp. Each track is its own finding unless `findings` says otherwise.
    """
    findings = findings or {int(id): int(id) for id in (true + false).replace(".", "")}

    def ids(text, index):
        return frozenset(map(int, text[index : index + 1].strip(".")))

    return [
        ClipFrame(
            index / 10, label != ".", ids(true, index), ids(false, index), findings, polyp=label.strip(".#") or None
        )
        for index, label in enumerate(labels)
    ]


def label(folder, name, frames, masks):
    (folder / f"{name}_masks").mkdir(parents=True)
    for index, rgb in enumerate(masks, start=1):
        (folder / f"{name}_masks/case7_{index}.png").write_bytes(encode_mask(yellow(rgb)))
    return record(folder / f"{name}.mp4", frames)


def test_false_alarms_are_counted_by_how_long_they_last():
    false = "1." + "11111." + "2" * 9 + "3" * 10 + "." * 13 + "4" * 20
    scores = score_clips([clip("." * 60, false=false)])
    assert scores["false_alarms_per_minute"] == pytest.approx({"0": 50, "0.5": 40, "1": 20, "2": 10})
    assert (scores["findings"], scores["false_findings"]) == (4, 4)
    assert (scores["frame_sensitivity"], scores["note"]) == (None, "no frame has a labelled polyp")


def test_each_appearance_has_its_own_time_to_detection():
    labels = "..###..###" + "." * 12 + "####" + "." * 12 + "##"
    true = "........1." + "." * 12 + "..22"
    scores = score_clips([clip(labels, true)])
    assert (scores["appearances"], scores["appearances_detected"]) == (3, 2)
    assert scores["time_to_first_detection_s"] == pytest.approx((0.6 + 0.2) / 2)
    assert scores["frame_sensitivity"] == pytest.approx(3 / 12)


def test_findings_are_scored_as_a_count_of_the_polyps():
    """Polyp a is listed twice, c is hidden in b's finding, d is only a flicker, and one finding is false."""
    scores = score_clips([clip("aaaabbccdd..", "11223344.5..", "..........6.", {1: 1, 2: 2, 3: 3, 4: 3, 6: 4})])
    counts = ("polyps", "polyps_found", "findings", "wrong_joins", "false_findings")
    assert [scores[name] for name in counts] == [4, 3, 4, 1, 1]
    assert (scores["findings_per_polyp"], scores["polyp_free_frames_marked"]) == (4 / 3, 0.5)
    unnamed = score_clips([clip("##", "11"), clip("##")])
    assert [unnamed[name] for name in counts] == [2, 1, 1, None, 0]


def test_a_table_names_the_polyps_of_a_clip(tmp_path):
    frames = [screen((200, 100))] * 12
    label(tmp_path, "a", frames, frames)

    def scored(*lines):
        (tmp_path / "a_polyps.csv").write_text("\n".join(["polyp,first_frame,last_frame", *lines]))
        return evaluate_clips(find_clips(tmp_path), YellowSegmenter())

    assert scored("x,0,5", "y,6,11")["wrong_joins"] == 1
    assert scored("x,0,5", "x,6,11")["wrong_joins"] == 0
    for lines, cause in [(["x,0,5"], "frame 6"), (["x,0,12"], "from 0 to 11"), (["x,0,6", "y,6,11"], "already shows")]:
        with pytest.raises(UsageError, match=cause):
            scored(*lines)


def test_a_miss_has_no_time_to_detection():
    scores = score_clips([clip("###")])
    assert (scores["frame_sensitivity"], scores["time_to_first_detection_s"]) == (0, None)
    assert scores["note"] == "no labelled polyp was detected"


def test_labelled_clips_are_scored_end_to_end(tmp_path):
    """The label starts 5 frames before the polyp shows, and for 15 frames a second mark lies off the label."""
    polyp, both = screen((200, 100)), screen((200, 100), (330, 100))
    label(tmp_path / "ward", "a", [screen()] * 10 + [both] * 15, [screen()] * 5 + [polyp] * 20)
    label(tmp_path, "b", [polyp] * 5, [polyp] * 5)
    scores = evaluate_clips(find_clips(tmp_path), YellowSegmenter(), tmp_path / "out")
    assert [each["clip"] for each in scores["clips"]] == ["b.mp4", "ward/a.mp4"]
    assert scores["clips"][1]["time_to_first_detection_s"] == pytest.approx(0.2)
    assert scores["frame_sensitivity"] == pytest.approx(20 / 25)
    assert scores["false_alarms_per_minute"] == pytest.approx({"0": 50, "0.5": 50, "1": 0, "2": 0})
    assert float(rows(tmp_path / "out/clips.csv")[1]["false_alarms_per_minute_0.5s"]) == pytest.approx(60)
    json.dumps(scores, allow_nan=False)


def test_one_clip_can_be_named_and_other_data_holds_none(tmp_path):
    video = label(tmp_path, "a", [screen()], [screen()])
    label(tmp_path, "b", [screen()], [screen()])
    (tmp_path / "pictures/train_masks").mkdir(parents=True)
    assert [each.video for each in find_clips(video)] == [video]
    assert find_clips(tmp_path / "pictures") == find_clips(tmp_path / "absent/splits.csv") == []


@pytest.mark.parametrize(
    ("masks", "cause"),
    [([screen()] * 2, "more frames than"), ([screen()] * 4, "3 frames but 4"), ([screen()[:100]] * 3, "384 × 100")],
)
def test_masks_that_do_not_fit_stop_the_run(tmp_path, masks, cause):
    label(tmp_path, "a", [screen()] * 3, masks)
    with pytest.raises(UsageError, match=cause):
        evaluate_clips(find_clips(tmp_path), YellowSegmenter())


def test_a_gap_in_the_masks_stops_the_run(tmp_path):
    label(tmp_path, "a", [screen()] * 3, [screen()] * 4)
    (tmp_path / "a_masks/case7_2.png").unlink()
    with pytest.raises(UsageError, match="no mask numbered 2"):
        find_clips(tmp_path)


def test_the_public_clips_are_found(shared_data):
    clips = find_clips(shared_data / "polyp/video")
    assert {each.name: len(each.masks) for each in clips}.items() >= {("seq2.mp4", 63), ("seq6.mp4", 91)}
