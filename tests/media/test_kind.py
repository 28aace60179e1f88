import os
import subprocess
import sys
import zipfile

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from lumenseg.media.kind import Kind, kind_of
from lumenseg.media.video.reader import VideoReader

FRAMES = [
    cv2.circle(np.full((576, 720, 3), (170, 70, 60), np.uint8), (100 + 60 * index, 200), 50, (240, 220, 90), -1)
    for index in range(5)
]


def record(path, format, codec, pix_fmt="yuv420p"):
    with av.open(str(path), "w", format=format) as container:
        stream = container.add_stream(codec, 25, width=720, height=576, pix_fmt=pix_fmt, bit_rate=4_000_000)
        stream.cctx.thread_count = 1
        for index, rgb in enumerate(FRAMES):
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("asf", ("asf", "wmv2")),
        ("vob.dat", ("vob", "mpeg2video")),
        ("mxf.png", ("mxf", "mpeg2video")),
        ("flv.txt", ("flv", "flv")),
        ("dv", ("dv", "dvvideo")),
        ("nut", ("nut", "ffv1")),
        ("y4m", ("yuv4mpegpipe", "rawvideo")),
        ("h264", ("h264", "libx264")),
        ("mpeg4", ("m4v", "mpeg4")),
        ("mpeg2", ("mpeg2video", "mpeg2video")),
        ("a.mjpeg", ("mjpeg", "mjpeg", "yuvj420p")),
        ("a.gif", ("gif", "gif", "rgb8")),
        ("a.png", ("apng", "apng", "rgb24")),
    ],
)
def test_whatever_ffmpeg_plays_is_a_recording_with_every_frame(tmp_path, name, encoding):
    path = record(tmp_path / name, *encoding)
    assert kind_of(path) is Kind.RECORDING
    frames = list(VideoReader(path))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(5) / 25, abs=1e-3)
    centres = [np.nonzero(frame.rgb[..., 1] > 150)[1].mean() * 720 / frame.rgb.shape[1] for frame in frames]
    assert centres == pytest.approx(range(100, 400, 60), abs=2)


def test_documents_lists_sound_and_other_stills_are_neither(tmp_path):
    record(tmp_path / "clip.ts", "mpegts", "mpeg2video").rename(tmp_path / ".clip.ts")
    stills = [Image.fromarray(rgb[::8, ::8]) for rgb in FRAMES]
    for name in ("notes.txt", "notes.nfo", "notes"):
        (tmp_path / name).write_text("dear \x1b[1mcolleague\n" * 500)
    (tmp_path / "wide.txt").write_text("dear colleague\n" * 500, "utf-16")
    (tmp_path / "list.ffconcat").write_bytes(b"ffconcat version 1.0\nfile .clip.ts\n#\x01\n")
    (tmp_path / "list.m3u8").write_bytes(b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\x01\n.clip.ts\n")
    (tmp_path / "noise.bin").write_bytes(np.random.default_rng(0).bytes(160_000))
    np.save(tmp_path / "array.npy", FRAMES[0])
    stills[0].save(tmp_path / "album.pdf", save_all=True, append_images=stills[1:] * 4)
    for suffix in ("ico", "pcx", "tga", "sgi"):
        stills[0].save(tmp_path / f"still.{suffix}")
    with zipfile.ZipFile(tmp_path / "slides.pptx", "w") as archive:
        for index, rgb in enumerate(FRAMES):
            archive.writestr(f"{index}.jpg", cv2.imencode(".jpg", rgb)[1].tobytes())
    for name in ("sound.wav", "sound.m4a"):
        with av.open(str(tmp_path / name), "w") as container:
            stream = container.add_stream(container.default_audio_codec, 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
            silence.sample_rate = 8000
            container.mux(stream.encode(silence) + stream.encode())
    (tmp_path / "folder.png").mkdir()
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.mp4")
    assert [path.name for path in tmp_path.iterdir() if kind_of(path) is not Kind.OTHER] == [".clip.ts"]


@pytest.mark.parametrize("content", [None, b"", bytes(5000), b"<html>404</html>"])
def test_an_unreadable_file_is_what_its_name_says(tmp_path, content):
    for name, kind in {"a.JPG": Kind.PICTURE, "a.heic": Kind.PICTURE, "a.wmv": Kind.RECORDING}.items():
        if content is not None:
            (tmp_path / name).write_bytes(content)
        assert kind_of(tmp_path / name) is kind


def test_photographs_and_their_sidecars_are_told_without_a_decoder(tmp_path):
    for name in ("a.jpg", "a.png", "a.tif", "a.gif"):
        Image.fromarray(FRAMES[0][::8, ::8]).save(tmp_path / name)
    (tmp_path / "a.json").write_text("{}")
    script = (
        "import sys, pathlib; from lumenseg.media.kind import kind_of;"
        "print(*(kind_of(path).value for path in sorted(pathlib.Path(sys.argv[1]).iterdir())),"
        "*{'av', 'PIL', 'numpy', 'pydicom'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed.split() == ["picture", "picture", "other", "picture", "picture"]
