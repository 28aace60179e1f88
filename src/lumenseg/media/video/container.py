"""Decode containers with PyAV: files, RTSP streams and cameras.

FFmpeg's own messages hold the address, password included, so only their reason is passed on.
"""

import errno
import io
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer

from lumenseg.errors import InputError
from lumenseg.media.video.conversion import Converter
from lumenseg.media.video.frames import MAX_FRAME_PIXELS, NOMINAL_FPS, Clock, TimedFrame, check_frame

CONNECT_TIMEOUT_S = 10.0
SILENCE_TIMEOUT_S = 5.0
CAMERA_DRIVER = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")

_NOT_RECORDINGS = {
    *("concat", "dash", "hls", "image2", "imf", "rtp", "rtsp", "sap", "sdp", "vobsub"),  # name other files or addresses
    *("adf", "bin", "idf", "tty", "xbin"),  # draw text as video
    *("fits", "ico", "txd"),  # hold several stills
}
# A file is read through one open handle. With no protocol allowed, no format can open anything else.
_FILE_OPTIONS = {
    "format_whitelist": ",".join(sorted(av.formats_available - _NOT_RECORDINGS)),
    "protocol_whitelist": "none",
}
_QUICK_LOOK = {"formatprobesize": "131072", "fpsprobesize": "0"}
_QUICK_LOOK_PACKETS = 300
_BARE_STREAMS = ("h264", "hevc", "mpegvideo")
_STATE_THEIR_DURATION = ("mov", "matroska", "asf", "mxf", "flv")  # For the others, FFmpeg estimates it.
# macOS opens a camera only at a rate that the camera lists, and FFmpeg's default of 29.97 is seldom among them.
_CAMERA_RATES = {"avfoundation": ("30", "60", "25", "50", "30000/1001", "60000/1001", "24", "15")}
_CAMERA_POLL_S = 0.002
_LIVE_OPTIONS = {"analyzeduration": "200000", "fpsprobesize": "0"}  # Frames go stale while FFmpeg studies them.
_CUT_TOLERANCE_S = 0.25
_TS_PACKET_BYTES = (188, 192, 204)


def open_nameless(path: Path) -> BinaryIO:
    """Open a file for FFmpeg, which would otherwise guess its format from the name."""
    file = io.FileIO(path)
    file.name = "input"
    return io.BufferedReader(file)


def has_moving_picture(path: Path, *, starts_as_jpeg: bool) -> bool:
    """Whether FFmpeg decodes at least two frames from the start of the file, and from that file alone."""
    try:
        with open_nameless(path) as file, _open(file, str, options=_FILE_OPTIONS | _QUICK_LOOK) as container:
            if container.format.name == "mjpeg" and not starts_as_jpeg:  # the pictures in a PDF or an archive
                return False
            frames = itertools.islice(_Decoder(container, _video_stream(container)).decode(), _QUICK_LOOK_PACKETS)
            return len(list(itertools.islice(filter(None, frames), 2))) == 2
    except InputError, OSError:
        return False


def decode_file(
    file: BinaryIO, expect: Callable[[int], None] | None = None, bare_step_s: float | None = None
) -> Iterator[TimedFrame]:
    """Yield every frame, then raise InputError if the file is cut short.

    `expect` is told about how many frames will come. `bare_step_s` times a stream that has no container.
    """
    unreadable = "not a self-contained recording, or one that was cut off before its index was written"
    with _open(file, lambda _: unreadable, options=_FILE_OPTIONS) as container:
        stream = _video_stream(container)
        declared_s = _declared_duration(container, stream)
        if expect and (count := stream.frames or round((container.duration or 0) / av.time_base / _step(stream))):
            expect(count)
        decoder = _Decoder(container, stream, bare_step_s if container.format.name in _BARE_STREAMS else None)
        yield from decoder
        early = decoder.reached_s < declared_s - max(_CUT_TOLERANCE_S, 2 * _step(stream))
        mid_packet = container.format.name == "mpegts" and all(
            (container.size or 0) % size for size in _TS_PACKET_BYTES
        )
        if decoder.error or decoder.last_packet_torn or early or mid_packet:
            raise InputError("the file is cut short" + (f" of its stated {declared_s:.1f} s" if declared_s else ""))


def decode_stream(address: str) -> Iterator[TimedFrame]:
    """Yield the frames of an RTSP stream until it ends; raise InputError if it is lost."""
    options = {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video", "protocol_whitelist": "tcp,udp,rtp"}
    return _decode_live(_open_live(address, "rtsp", options, "the stream"), "the stream")


def decode_camera(name: str) -> Iterator[TimedFrame]:
    """Yield the frames of a camera or capture card, given by its number or the system's name for it."""
    if CAMERA_DRIVER == "v4l2" and name.isdigit():
        name = f"/dev/video{name}"
    target = f"video={name}" if CAMERA_DRIVER == "dshow" else name
    for options in [{"framerate": rate} for rate in _CAMERA_RATES.get(CAMERA_DRIVER, ())] or [{}]:
        try:
            return _decode_live(_open_live(target, CAMERA_DRIVER, options, "the camera"), "the camera")
        except InputError as error:
            refusal = error
    raise refusal


def _open_live(target: str, driver: str, options: dict[str, str], noun: str) -> InputContainer:
    return _open(
        target,
        lambda reason: f"{noun} cannot be opened: {reason}",
        format=driver,
        options=options | _LIVE_OPTIONS,
        timeout=(CONNECT_TIMEOUT_S, SILENCE_TIMEOUT_S),
    )


def _decode_live(container: InputContainer, noun: str) -> Iterator[TimedFrame]:
    with container:
        decoder = _Decoder(container, _video_stream(container))
        yield from decoder
        if decoder.error:
            raise InputError(f"{noun} was lost: {decoder.error}")


def _open(target: str | BinaryIO, explain: Callable[[str], str], **settings: Any) -> InputContainer:
    settings["options"] = settings["options"] | {"max_pixels": str(MAX_FRAME_PIXELS)}
    try:
        return av.open(target, "r", **settings)
    except av.FFmpegError as error:
        reason = _reason(error)
    raise InputError(explain(reason))  # Out here, so that no traceback chains to FFmpeg's message.


def _reason(error: av.FFmpegError) -> str:
    return "no answer in time" if isinstance(error, av.ExitError | BlockingIOError) else str(error.strerror)


def _video_stream(container: InputContainer) -> av.VideoStream:
    streams = [each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise InputError("it holds no video")
    if not (streams := [each for each in streams if each.cctx is not None]):
        raise InputError("its video codec is not supported")
    stream = max(streams, key=lambda each: each.cctx.width * each.cctx.height)
    # More threads hold live frames back, and PyAV loses the frames in flight behind a damaged one at a file's end.
    stream.cctx.thread_count = 1
    stream.cctx.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
    return stream


def _step(stream: av.VideoStream) -> float:
    return 1 / float(stream.guessed_rate or stream.average_rate or NOMINAL_FPS)


def _declared_duration(container: InputContainer, stream: av.VideoStream) -> float:
    """The length that the header states, or 0. Of a cut AVI, FFmpeg reports only the part that is left."""
    if container.format.name == "avi":
        return float(stream.frames * (stream.time_base or 0))
    stated = container.format.name.split(",")[0] in _STATE_THEIR_DURATION
    return (container.duration or 0) / av.time_base if stated else 0.0


def _display_matrix(frame: av.VideoFrame) -> np.ndarray | None:
    turn = frame.side_data.get("DISPLAYMATRIX")
    return None if turn is None else np.frombuffer(bytes(turn), np.int32).reshape(3, 3)[:2, :2]


class _Decoder:
    """The frames of one stream. Afterwards, `reached_s` is how far the container went, and `error` why it stopped."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, fixed_step_s: float | None = None) -> None:
        self._container, self._stream, self._fixed_step_s = container, stream, fixed_step_s
        self.reached_s = 0.0
        self.last_packet_torn = False
        self.error: str | None = None

    def __iter__(self) -> Iterator[TimedFrame]:
        clock = Clock(self._fixed_step_s or _step(self._stream))
        aspect = float(self._stream.sample_aspect_ratio or 1)
        check_frame(self._stream.cctx.width, self._stream.cctx.height, aspect)
        previous, converter, undecoded = None, None, 0
        for frame in self.decode():
            if frame is None:
                undecoded += previous is not None  # Before the first key frame, there is nothing to lose.
                continue
            converter = converter or Converter(aspect, _display_matrix(frame))
            time_s = clock.time(self._stamp_s(frame))
            if previous and undecoded:
                for lost_s in np.linspace(previous.time_s, time_s, undecoded + 2)[1:-1].tolist():
                    yield TimedFrame.lost(lost_s, previous.shape)
            previous, undecoded = converter.timed(frame, time_s), 0
            yield previous
        if previous:
            yield from (TimedFrame.lost(clock.time(None), previous.shape) for _ in range(undecoded))

    def _stamp_s(self, frame: av.VideoFrame) -> float | None:
        # AVI stores decoding times only, and FFmpeg's guess at the others is wrong where there are B-frames.
        stamp = frame.dts if self._container.format.name == "avi" else frame.pts
        return None if stamp is None or self._fixed_step_s else float(stamp * (self._stream.time_base or 0))

    def decode(self) -> Iterator[av.VideoFrame | None]:
        """Yield frames in the order of display, and None for each packet that the decoder rejects."""
        for packet in self._packets():
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                yield None

    def _packets(self) -> Iterator[av.Packet | None]:
        """Yield the stream's packets, then None to drain the decoder. Sound counts towards `reached_s`."""
        try:
            for packet in self._demux():
                if not packet.size:
                    continue
                self.last_packet_torn = packet.is_corrupt
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    self.reached_s = max(self.reached_s, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream_index == self._stream.index:
                    yield packet
        except av.FFmpegError as error:
            self.error = _reason(error)
        yield None

    def _demux(self) -> Iterator[av.Packet]:
        """Yield every packet. Between its frames, a macOS camera answers "try again" in place of waiting."""
        heard_at = time.monotonic()
        while True:
            try:
                for packet in self._container.demux():
                    yield packet
                    heard_at = time.monotonic()
                return
            except av.FFmpegError as error:
                if error.errno != errno.EAGAIN or time.monotonic() - heard_at > SILENCE_TIMEOUT_S:
                    raise
                time.sleep(_CAMERA_POLL_S)
