"""Recordings inside DICOM: a compressed video stream, or a run of separate frames. Neither is read whole."""

import io
import itertools
import struct
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom.encaps import encapsulate, generate_frames, parse_basic_offsets, parse_fragments
from pydicom.pixels.utils import get_expected_length

from lumenseg.errors import InputError
from lumenseg.media.dicom.header import frame_count, is_video_stream, pixel_aspect, read_header, timing
from lumenseg.media.dicom.photographs import read_pixels
from lumenseg.media.video.frames import NOMINAL_FPS, Clock, TimedFrame, as_displayed, check_frame

_ITEM_HEADER = struct.Struct("<4xL")


class DicomVideo:
    """The frames of a DICOM file. pydicom's messages can quote tags, so none is passed on.

    Attributes:
        frame_count: as the header states it.
        timed: False if neither header nor stream gives a frame rate.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._header, element_at = read_header(path)
            self._pixels_at = element_at + (8 if self._header.original_encoding[0] else 12)  # past tag and length
            self._is_stream = is_video_stream(self._header)
            self.frame_count = frame_count(self._header)
            self._size = int(self._header.Columns), int(self._header.Rows)
            self._aspect = pixel_aspect(self._header)
            self._increments_s, step_s = timing(self._header)
        except InputError:
            raise
        except Exception:
            raise InputError("its DICOM header is damaged") from None
        self.timed = self._is_stream or step_s is not None
        self._step_s = step_s or 1 / NOMINAL_FPS

    def __iter__(self) -> Iterator[TimedFrame]:
        return self._stream_frames() if self._is_stream else self._separate_frames()

    def _stream_frames(self) -> Iterator[TimedFrame]:
        from lumenseg.media.video.container import decode_file

        with self._path.open("rb") as file:
            file.seek(self._pixels_at)
            try:
                fragments = _Fragments(file)
            except ValueError, struct.error:
                raise InputError("its DICOM video data is damaged or missing") from None
            yield from decode_file(io.BufferedReader(fragments), bare_step_s=self._step_s)
            if fragments.cut:
                raise InputError("the file is cut short")

    def _separate_frames(self) -> Iterator[TimedFrame]:
        check_frame(*self._size, self._aspect)
        clock, stamps = Clock(self._step_s), itertools.accumulate(self._increments_s)
        pictures = self._pictures()
        for index in range(self.frame_count):
            try:
                rgb = next(pictures)
            except InputError, MemoryError:
                raise
            except Exception:
                raise InputError(f"the file is cut short or damaged at frame {index} of {self.frame_count}") from None
            yield TimedFrame.of(clock.time(next(stamps, None)), as_displayed(rgb, pixel_aspect=self._aspect))

    def _pictures(self) -> Iterator[np.ndarray]:
        """RGB uint8, H × W × 3. Each frame is decoded as the still picture that it is."""
        still = pydicom.Dataset({element.tag: element for element in self._header.group_dataset(0x0028)})
        still.file_meta, still.NumberOfFrames = self._header.file_meta, 1
        with self._path.open("rb") as file:
            file.seek(self._pixels_at)
            if still.file_meta.TransferSyntaxUID.is_encapsulated:
                frames = (encapsulate([frame]) for frame in generate_frames(file, number_of_frames=self.frame_count))
            else:
                frames = (file.read(get_expected_length(still)) for _ in range(self.frame_count))
            for still.PixelData in frames:
                yield read_pixels(still)


class _Fragments(io.RawIOBase):
    """The fragments of encapsulated pixel data, read as the one file that they were cut from."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._position = file, 0
        parse_basic_offsets(file)
        items = parse_fragments(file)[1]
        self._offsets = [item + _ITEM_HEADER.size for item in items]
        self._starts = [0]
        file_size = file.seek(0, io.SEEK_END)
        self.cut = True  # unless the delimiter follows the last fragment
        for item, offset in zip(items, self._offsets, strict=True):
            file.seek(item)
            (length,) = _ITEM_HEADER.unpack(file.read(_ITEM_HEADER.size))
            self._starts.append(self._starts[-1] + min(length, file_size - offset))
            self.cut = offset + length >= file_size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._starts[-1])[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._position) - 1
        if index == len(self._offsets):
            return 0
        self._file.seek(self._offsets[index] + self._position - self._starts[index])
        data = self._file.read(min(len(buffer), self._starts[index + 1] - self._position))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
