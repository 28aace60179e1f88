"""One reader for recordings and live sources: any of them in, timed RGB frames as displayed out."""

import threading
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from lumenseg.errors import InputError
from lumenseg.media.dicom_signature import SIGNATURE_BYTES, looks_like_dicom
from lumenseg.media.video.container import decode_camera, decode_file, decode_stream, open_nameless
from lumenseg.media.video.frames import TimedFrame
from lumenseg.media.video.read_ahead import read_ahead
from lumenseg.media.video.sources import camera_name, is_live, rtsp_address


class VideoReader:
    """The frames of a file, `rtsp://` address or `camera:N`, decoded on a thread of their own.

    A file waits for its reader. A live source does not: it hands over its newest frame, which lists those dropped.
    Iterating raises InputError, with the cause but not the name, after the last frame that could be read.

    Attributes:
        expected_frames: about how many frames there are, once the source is open and if it says.
        timed: False if the source states no frame rate, so that times are nominal.
        ended: the source came to its own end, and every frame was handed over.
    """

    def __init__(self, source: Path | str, cancel: threading.Event | None = None) -> None:
        self._source, self._cancel = source, cancel
        self.live = is_live(source)
        self.expected_frames: int | None = None
        self.timed = True
        self.ended = False

    def __iter__(self) -> Generator[TimedFrame]:
        overtake = _drop if self.live else None
        self.ended = yield from read_ahead(self._decode(), cancel=self._cancel, overtake=overtake)

    def _decode(self) -> Iterator[TimedFrame]:
        frame = None
        try:
            for frame in self._open():
                yield frame
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from error
        if frame is None:
            raise InputError("no frame of it can be decoded")

    def _open(self) -> Iterator[TimedFrame]:
        if camera := camera_name(self._source):
            yield from decode_camera(camera)
        elif self.live:
            yield from decode_stream(rtsp_address(self._source))
        elif not (path := Path(self._source)).is_file() or path.stat().st_size == 0:
            raise InputError("the file is empty" if path.is_file() else "there is no such file")
        else:
            yield from self._open_file(path)

    def _open_file(self, path: Path) -> Iterator[TimedFrame]:
        with open_nameless(path) as file:
            if looks_like_dicom(file.read(SIGNATURE_BYTES)):
                from lumenseg.media.video.dicom import DicomVideo

                video = DicomVideo(path)
                self.expected_frames, self.timed = video.frame_count, video.timed
                yield from video
            else:
                file.seek(0)
                yield from decode_file(file, self._expect)

    def _expect(self, frames: int) -> None:
        self.expected_frames = frames


def _drop(stale: TimedFrame, newest: TimedFrame) -> TimedFrame:
    return replace(newest, dropped_s=(*stale.dropped_s, stale.time_s))
