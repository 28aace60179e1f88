"""What a DICOM header says of its frames: how they are encoded and timed, and the shape of their pixels."""

import math
import warnings
from pathlib import Path

import pydicom
from pydicom import uid

from lumenseg.errors import InputError

_META_END = 144  # preamble, "DICM" and the element that gives the length of the rest of the meta information
_LONGEST_META = 1024
_EYE_CLASSES = "1.2.840.10008.5.1.4.1.1.77.1.5."  # how the UID of each class of ophthalmic image starts
_MAX_UNTIMED_PHOTOGRAPHS = 4

warnings.filterwarnings("ignore", module="pydicom")


def holds_recording(path: Path) -> bool:
    """As `is_recording`, from the file's header alone."""
    try:
        return is_recording(read_header(path)[0])
    except Exception:  # pydicom raises many kinds on a damaged header; the picture reader names the cause.
        return False


def is_recording(header: pydicom.Dataset) -> bool:
    """Whether the frames are video. Several frames of an eye, or a few untimed ones, are photographs instead."""
    modality, sop_class, frames = header.get("Modality") or "", header.get("SOPClassUID") or "", frame_count(header)
    if is_video_stream(header):
        return True
    if frames == 1 or modality == "SEG" or modality.startswith("OP") or sop_class.startswith(_EYE_CLASSES):
        return False
    endoscopic = modality == "ES" or sop_class == uid.VideoEndoscopicImageStorage
    return endoscopic or frames > _MAX_UNTIMED_PHOTOGRAPHS or timing(header)[1] is not None


def read_header(path: Path) -> tuple[pydicom.Dataset, int]:
    """Everything before the pixel data, and the position in the file of the pixel data's element."""
    with path.open("rb") as file:
        if deflated_from(file.read(_META_END + _LONGEST_META)):
            raise InputError("a deflated DICOM file cannot be read frame by frame; export it uncompressed")
        file.seek(0)
        return with_transfer_syntax(pydicom.dcmread(file, stop_before_pixels=True, force=True)), file.tell()


def deflated_from(data: bytes) -> int | None:
    """Where the deflated part starts, if the file has one. pydicom would inflate it whole before giving any tag."""
    start = 0 if data[128:132] == b"DICM" else 132  # how many bytes of preamble are missing
    end = _META_END - start + int.from_bytes(data[_META_END - start - 4 : _META_END - start], "little")
    return end if uid.DeflatedExplicitVRLittleEndian.encode() in data[: min(end, _META_END + _LONGEST_META)] else None


def with_transfer_syntax(dataset: pydicom.Dataset) -> pydicom.Dataset:
    """Fill in the transfer syntax of a file that has no meta information, from how its tags were encoded."""
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return dataset


def is_video_stream(header: pydicom.Dataset) -> bool:
    return header.file_meta.TransferSyntaxUID in uid.MPEGTransferSyntaxes


def frame_count(header: pydicom.Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


def functional_group(header: pydicom.Dataset, keyword: str) -> pydicom.Dataset:
    """The first frame's item of the sequence `keyword`; or else the header, where older classes keep the same tags."""
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        if header.get(groups) and (items := header[groups][0].get(keyword)):
            return items[0]
    return header


def numbers(header: pydicom.Dataset, keyword: str) -> list[float]:
    """An attribute's values; none if it is absent, unreadable or all zero, or if any is negative or undefined."""
    try:
        element = header[keyword]
        values = [float(value) for value in (element.value if element.VM > 1 else [element.value])]
    except KeyError, TypeError, ValueError:
        return []
    return values if all(0 <= value < math.inf for value in values) and any(values) else []


def timing(header: pydicom.Dataset) -> tuple[list[float], float | None]:
    """The seconds before each frame, where they are listed, and the usual time between frames."""
    increments = [ms / 1000 for ms in numbers(header, "FrameTimeVector")]
    steps = [
        *([sum(increments) / max(1, len(increments) - 1)] if increments else []),
        *(ms / 1000 for ms in numbers(header, "FrameTime")),
        *(1 / rate for rate in numbers(header, "CineRate") + numbers(header, "RecommendedDisplayFrameRate")),
    ]
    return increments, steps[0] if steps else None


def pixel_aspect(header: pydicom.Dataset) -> float:
    """A pixel's width over its height, from the first tag that shows pixels not to be square."""
    stated = [numbers(functional_group(header, "PixelMeasuresSequence"), "PixelSpacing")]
    stated += [numbers(header, key) for key in ("PixelAspectRatio", "ImagerPixelSpacing", "NominalScannedPixelSpacing")]
    aspects = (sides[1] / sides[0] for sides in stated if len(sides) == 2 and all(sides))
    return next((aspect for aspect in aspects if not math.isclose(aspect, 1, rel_tol=0.01)), 1.0)
