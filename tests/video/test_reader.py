import io
import socket
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lumenseg.errors import InputError
from lumenseg.media.kind import Kind, kind_of
from lumenseg.media.pictures.overlay import shrink
from lumenseg.media.video import conversion
from lumenseg.media.video import frames as video_frames
from lumenseg.media.video.frames import Clock
from lumenseg.media.video.reader import VideoReader
from lumenseg.media.video.sources import is_live, source_label

from .scenes import HEIGHT, WIDTH, difference, passing_polyp, record, screen, yellow

FRAMES = passing_polyp(12, range(12))
UNEVEN = [0, 0.04, 0.05, 0.2, 0.21, 0.9, 1.0, 1.02, 3.5, 3.54, 3.6, 3.64]


def read_until_error(path):
    frames = []
    with pytest.raises(InputError) as caught:
        frames.extend(VideoReader(path))
    return frames, str(caught.value)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *[(f"a.{suffix}", "libx264") for suffix in ("mp4", "mkv", "avi", "mov", "ts", "m2ts")],
        *[("a.avi", "mjpeg"), ("a.avi", "mpeg4"), ("a.ts", "mpeg2video"), ("a.mpg", "mpeg2video")],
    ],
)
def test_every_container_gives_every_frame_in_order(tmp_path, name, codec):
    path = record(tmp_path / name, FRAMES, codec=codec)
    frames = list(VideoReader(path))
    assert kind_of(path) is Kind.RECORDING and not is_live(path)
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(12) / 25, abs=1e-3)
    assert [np.nonzero(yellow(frame.rgb))[1].mean() for frame in frames] == pytest.approx(range(200, 236, 3), abs=1)
    assert not any(frame.damaged for frame in frames)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
@pytest.mark.parametrize("name", ["no extension", "wrong.png", "pipe:0 é,%d.MP4"])
def test_a_recording_is_known_by_its_content(tmp_path, monkeypatch, suffix, name):
    monkeypatch.chdir(tmp_path)
    path = record(tmp_path / f"a.{suffix}", FRAMES[:3]).rename(name)
    assert kind_of(path) is Kind.RECORDING
    assert len(list(VideoReader(path))) == 3


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = record(tmp_path / "a.avi", FRAMES, prepare=lambda container, _: container.metadata.update(title="M#ller"))
    assert b"M#ller" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"M#ller", "Müller".encode("latin-1")))
    assert len(list(VideoReader(path))) == len(FRAMES)


def test_pictures_and_folders_are_not_video(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), FRAMES[0])
    (tmp_path / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(200))
    (tmp_path / "folder.mp4").mkdir()
    (tmp_path / "a.png").with_name("misnamed.mp4").write_bytes((tmp_path / "a.png").read_bytes())
    assert not any(
        kind_of(path) is Kind.RECORDING for path in [*tmp_path.iterdir(), tmp_path / "absent.png", "C:/eye.png"]
    )


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_variable_frame_rate_keeps_its_times(tmp_path, suffix):
    path = record(tmp_path / f"a.{suffix}", FRAMES, times=UNEVEN)
    assert [frame.time_s for frame in VideoReader(path)] == pytest.approx(UNEVEN, abs=1e-3)


def test_joined_recordings_run_on_in_time(tmp_path):
    path = record(tmp_path / "a.ts", FRAMES * 2)
    path.write_bytes(path.read_bytes() * 2)
    assert [frame.time_s for frame in VideoReader(path)] == pytest.approx(np.arange(48) / 25, abs=1e-3)


@given(st.lists(st.none() | st.floats(-100, 100), min_size=1))
def test_times_start_at_zero_and_increase_whatever_the_stamps(stamps):
    clock = Clock(0.04)
    times = [clock.time(stamp) for stamp in stamps]
    assert times[0] == 0
    assert (np.diff(times) > 0).all()


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_is_honoured(tmp_path, degrees, mirrored):
    upright = FRAMES[0]
    stored = np.ascontiguousarray(np.rot90(upright[:, ::-1] if mirrored else upright, -degrees // 90))
    path = record(
        tmp_path / "a.mp4", [stored] * 2, prepare=lambda _, stream: stream.set_display_rotation(degrees, hflip=mirrored)
    )
    assert max(difference(frame.rgb, upright) for frame in VideoReader(path)) < 3


def test_pixel_aspect_is_honoured(tmp_path):
    squeezed = cv2.resize(FRAMES[0], (WIDTH * 3 // 4, HEIGHT))
    (frame,) = VideoReader(record(tmp_path / "a.ts", [squeezed], options={"aspect": "4/3"}))
    assert difference(frame.rgb, FRAMES[0]) < 4


@pytest.mark.parametrize("flagged", [True, False])
def test_1080i_shows_one_moment_without_combing(tmp_path, monkeypatch, flagged):
    first = cv2.resize(screen((220, 100)), (1920, 1080))
    woven = first.copy()
    woven[1::2] = np.roll(first, 40, axis=1)[1::2]
    options = {"preset": "ultrafast", "x264-params": "colormatrix=bt470bg"}
    options |= {"flags": "+ildct+ilme"} if flagged else {}
    if flagged:
        for module in (video_frames, conversion):
            monkeypatch.setattr(module, "is_combed", lambda _: False)
    (frame,) = VideoReader(record(tmp_path / "a.ts", [woven], options=options))
    for ours, side in ((frame.rgb, None), (frame.reduced, 960)):
        grey = [cv2.cvtColor(shrink(rgb, side), cv2.COLOR_RGB2GRAY) for rgb in (ours, woven, first)]
        assert difference(grey[0], grey[2]) < difference(grey[1], grey[2]) / 4


@pytest.mark.parametrize(
    ("size", "tag", "stored_as"),
    [
        ((1280, 720), "undef", "ITU709"),
        ((720, 1280), "undef", "ITU709"),
        ((720, 576), "undef", "ITU601"),
        ((1280, 720), "bt470bg", "ITU601"),
        ((720, 576), "bt709", "ITU709"),
    ],
)
def test_colours_follow_the_tag_and_untagged_hd_is_bt_709(tmp_path, size, tag, stored_as):
    colour = np.array([200, 60, 50])
    red, blue = {"ITU709": (0.2126, 0.0722), "ITU601": (0.299, 0.114)}[stored_as]
    luma = colour @ (red, 1 - red - blue, blue)
    chroma = [(colour[2] - luma) / (2 - 2 * blue), (colour[0] - luma) / (2 - 2 * red)]
    levels = np.rint([16 + luma * 219 / 255, *(128 + each * 224 / 255 for each in chroma)]).astype(np.uint8)
    planes = np.repeat(levels, np.prod(size) // np.array([1, 4, 4])).reshape(-1, size[0])
    with av.open(str(tmp_path / "a.ts"), "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "ultrafast", "x264-params": f"colormatrix={tag}"})
        stream.cctx.width, stream.cctx.height = size
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")) + stream.encode())
    (frame,) = VideoReader(tmp_path / "a.ts")
    assert frame.rgb[50, 50].tolist() == pytest.approx(colour, abs=3)
    assert frame.reduced[50, 50].tolist() == pytest.approx(colour, abs=3)


@pytest.mark.parametrize(
    ("size", "pixels", "options", "degrees"),
    [
        ((1920, 1080), "yuv420p", {}, 0),
        ((1280, 720), "yuv422p", {}, 90),
        ((1001, 601), "yuv444p", {"x264-params": "colormatrix=smpte170m"}, 180),
        ((1280, 720), "yuvj420p", {}, 0),
        ((1280, 720), "yuv420p", {"color_range": "pc"}, 0),
        ((960, 720), "yuv420p", {"aspect": "4/3"}, 270),
        ((1280, 720), "yuv420p10le", {}, 0),
        ((1280, 720), "yuv420p", {"x264-params": "colormatrix=bt2020nc"}, 0),
    ],
)
def test_the_reduced_copy_of_a_frame_is_the_frame_reduced(tmp_path, size, pixels, options, degrees):
    def prepare(_, stream):
        stream.cctx.pix_fmt = pixels
        stream.set_display_rotation(degrees)

    options = options | {"preset": "ultrafast"}
    (frame,) = VideoReader(record(tmp_path / "a.mp4", [cv2.resize(FRAMES[0], size)], options=options, prepare=prepare))
    assert frame.shape == frame.rgb.shape[:2] and max(frame.reduced.shape) == 960
    assert difference(frame.reduced, shrink(frame.rgb, 960)) < 1.5


def test_real_progressive_frames_keep_all_their_lines(shared_data):
    path = shared_data / "polyp/video/seq2.mp4"
    with av.open(str(path)) as container:
        for ours, plain in zip(VideoReader(path), container.decode(video=0), strict=True):
            assert np.array_equal(ours.rgb, plain.to_ndarray(format="rgb24"))


@pytest.mark.parametrize(("name", "muxer"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})])
def test_a_cut_file_gives_its_frames_and_then_says_so(tmp_path, name, muxer):
    path = record(tmp_path / name, passing_polyp(50), options={"g": "1"}, muxer=muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, message = read_until_error(path)
    assert 20 <= len(frames) <= 26
    assert message == "the file is cut short of its stated 2.0 s"


@pytest.mark.parametrize(("name", "muxer"), [("a.mp4", {"movflags": "faststart"}), ("a.ts", {})])
def test_a_cut_in_the_last_frame_is_noticed(tmp_path, name, muxer):
    path = record(tmp_path / name, FRAMES, options={"g": "1"}, muxer=muxer)
    path.write_bytes(path.read_bytes()[:-1000])
    frames, message = read_until_error(path)
    assert [frame.damaged for frame in frames] == [False] * 11 + [True]
    assert "cut short" in message


def test_sound_that_outlasts_the_picture_is_no_cut(tmp_path):
    def add_sound(container, _):
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 24_000), np.int16), "s16", "mono")
        sound.sample_rate, sound.pts = 8000, 0
        container.mux(stream.encode(sound))

    assert len(list(VideoReader(record(tmp_path / "a.mkv", FRAMES, prepare=add_sound)))) == 12


@pytest.mark.parametrize("ruined", [slice(0, 64), slice(2000, 2600)])
@pytest.mark.parametrize("victim", [5, 10])
def test_a_damaged_frame_keeps_its_place_and_is_marked(tmp_path, ruined, victim):
    path = record(tmp_path / "a.mp4", FRAMES, options={"g": "1"})
    with av.open(str(path)) as container:
        at = [packet.pos for packet in container.demux()][victim]
    data = bytearray(path.read_bytes())
    data[at + ruined.start : at + ruined.stop] = b"\xff" * (ruined.stop - ruined.start)
    path.write_bytes(data)
    frames = list(VideoReader(path))
    assert [frame.damaged for frame in frames] == [index == victim for index in range(12)]
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(12) / 25)


def test_unreadable_files_name_their_cause(tmp_path):
    whole = record(tmp_path / "a.mp4", FRAMES).read_bytes()
    sound = io.BytesIO()
    with av.open(sound, "w", format="matroska") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        silence.sample_rate = 8000
        container.mux(stream.encode(silence))
    for content, cause in [
        (b"", "empty"),
        (b"notes", "not a self-contained recording"),
        (whole[: len(whole) // 2], "cut off before its index"),
        (sound.getvalue(), "no video"),
    ]:
        (tmp_path / "a.mp4").write_bytes(content)
        assert cause in read_until_error(tmp_path / "a.mp4")[1]
    assert "no such file" in read_until_error(tmp_path / "absent.mp4")[1]


def test_oversized_frames_are_refused_before_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr(video_frames, "MAX_FRAME_PIXELS", 1000)
    assert read_until_error(record(tmp_path / "a.mp4", FRAMES)) == (
        [],
        "its frames of 384 × 216 exceed the limit of 8192 × 4320 pixels",
    )


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:{port}/a.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile other.ts\n",
    ],
)
def test_a_playlist_opens_neither_the_network_nor_another_file(tmp_path, name, playlist):
    record(tmp_path / "other.ts", FRAMES[:2])
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        (tmp_path / name).write_text(playlist.format(port=server.getsockname()[1]))
        frames, message = read_until_error(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not frames
    assert "not a self-contained recording" in message


@pytest.mark.parametrize("kind", [str, Path])
@pytest.mark.parametrize(
    ("address", "label"),
    [
        ("rtsp://me:secret@cam.test:554/one", "rtsp://cam.test:554"),
        ("RTSP://me:sec@ret@cam.test/one", "rtsp://cam.test"),
        ("rtsp://cam.test/user=me&password=secret", "rtsp://cam.test"),
        ("rtsp://[::1]:8554/one?token=secret", "rtsp://[::1]:8554"),
        ("rtsp://me:12/secret@cam.test/one", "rtsp://stream"),
        ("rtsp://me:sec#ret@cam.test/one", "rtsp://stream"),
        ("rtsp://cam.test/one?password=a@secret", "rtsp://stream"),
        ("rtsp://me:secret", "rtsp://stream"),
        ("https://me:secret@cam.test/a.mp4", "https://cam.test"),
        ("camera:0", "camera:0"),
    ],
)
def test_a_label_holds_no_password(kind, address, label):
    assert is_live(kind(address)) and kind_of(kind(address)) is Kind.RECORDING
    assert source_label(kind(address)) == label
