"""DICOM photographs: their pixels and spacing, and what a Segmentation needs to refer to them.

pydicom's errors and warnings can quote a tag's value, so none of their text is passed on.
"""

import io
import math
import zlib
from contextlib import suppress
from typing import Literal

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.multival import MultiValue
from pydicom.pixels import get_decoder, pixel_array

from lumenseg.errors import InputError
from lumenseg.media.dicom.display import display_rgb
from lumenseg.media.dicom.gdcm_child import decode_apart
from lumenseg.media.dicom.header import (
    deflated_from,
    frame_count,
    functional_group,
    is_recording,
    numbers,
    pixel_aspect,
    with_transfer_syntax,
)
from lumenseg.media.pictures.decode import MAX_FILE_BYTES
from lumenseg.media.pictures.jpeg import decode_jpeg
from lumenseg.media.pictures.picture import DicomReference, Picture, check_size, with_square_pixels

_REFERENCE_KEYWORDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
_IMAGE_KEYWORDS = ("PatientOrientation", "LossyImageCompressionMethod")
_PATIENT_KEYWORDS = (
    *("PatientName", "PatientID", "IssuerOfPatientID", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "StudyDescription", "ReferringPhysicianName"),
)
# Measured on the equipment, not on the retina.
_EQUIPMENT_SPACINGS = {"ImagerPixelSpacing": "sensor", "NominalScannedPixelSpacing": "scanner"}


def read_dicom(data: bytes) -> Picture:
    """Read a DICOM photograph, or the first of several in one file. Raises InputError with the cause."""
    try:
        _check_inflated_size(data)
        dataset = with_transfer_syntax(pydicom.dcmread(io.BytesIO(data), force=True))
        if is_recording(dataset):
            raise InputError("the DICOM file holds a recording, not a photograph")
        rgb = with_square_pixels(read_pixels(dataset), pixel_aspect(dataset))
        frames = frame_count(dataset)
        flags = (f"the file holds {frames} photographs: only the first was analysed",) if frames > 1 else ()
        return Picture(rgb, *_spacing(dataset), _reference(dataset), _laterality(dataset), flags)
    except InputError, MemoryError:
        raise
    except Exception:  # pydicom and its decoders raise many kinds
        raise InputError("the DICOM file is truncated or damaged, or has a compression that is not supported") from None


def _check_inflated_size(data: bytes) -> None:
    if start := deflated_from(data):
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        inflater.decompress(data[start:], MAX_FILE_BYTES)
        if inflater.unconsumed_tail:
            raise InputError(f"the file inflates past the limit of {MAX_FILE_BYTES // 10**6} MB")


def read_pixels(dataset: pydicom.Dataset) -> np.ndarray:
    """The first frame → RGB uint8, H × W × 3. Beside InputError, it raises whatever a decoder does on damage."""
    if "PixelData" not in dataset:
        raise InputError("the DICOM file holds no picture, or is truncated")
    if dataset.get("Modality") == "SEG":
        raise InputError("the file is a DICOM Segmentation, not a photograph")
    check_size(dataset.Columns, dataset.Rows)
    syntax, plugin = dataset.file_meta.TransferSyntaxUID, _plugin(dataset)
    if plugin == "gdcm":
        return display_rgb(decode_apart(dataset), dataset)
    if plugin == "pillow" and syntax in uid.JPEGTransferSyntaxes:
        frame = get_frame(dataset.PixelData, 0, number_of_frames=frame_count(dataset))
        if Image.open(io.BytesIO(frame), formats=("JPEG",)).size != (dataset.Columns, dataset.Rows):
            raise ValueError("the frame is not of the stated size")
        rgb = decode_jpeg(frame)  # pydicom would fill a damaged frame with grey
        if dataset.PhotometricInterpretation.startswith("YBR_FULL"):
            return rgb
    return display_rgb(pixel_array(dataset, index=0, decoding_plugin=plugin), dataset)


def _plugin(dataset: pydicom.Dataset) -> str:
    """The decoder to use. GDCM comes last, since it needs a process of its own."""
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        decoder = None
    if decoder is None or not decoder.is_available:
        name = syntax.name if syntax.is_valid else "unknown"
        raise InputError(f"its DICOM compression ({name}) is not supported; export it uncompressed")
    pillow_suffices = dataset.BitsStored == 8 or (
        syntax in uid.JPEG2000TransferSyntaxes and dataset.SamplesPerPixel == 1
    )
    preferred = ("pydicom", "pyjpegls", "pillow") if pillow_suffices else ("pydicom", "pyjpegls")
    return next((name for name in (*preferred, "gdcm") if name in decoder.available_plugins), "")


def _spacing(dataset: pydicom.Dataset) -> tuple[float | None, str | None]:
    """Micrometres a displayed pixel on the retina, or why the stated spacing is of no use (PS3.3 10.7.1.1)."""
    measures = functional_group(dataset, "PixelMeasuresSequence")
    if "PixelSpacing" not in measures or not measures.get_item("PixelSpacing").value:
        return None, None
    if len(sides := numbers(measures, "PixelSpacing")) != 2 or not all(sides):
        return None, "the DICOM pixel spacing is unreadable"
    equipment = functional_group(dataset, "FramePixelDataPropertiesSequence")
    for keyword, part in _EQUIPMENT_SPACINGS.items():
        repeated = numbers(equipment, keyword) or numbers(dataset, keyword)
        if len(repeated) == 2 and np.allclose(sides, repeated, rtol=0.02, atol=0):  # either may be rounded
            return None, f"the DICOM pixel spacing only repeats the {part}'s, so it is not measured on the retina"
    aspect = pixel_aspect(dataset)
    if not math.isclose(sides[1] / sides[0], aspect, rel_tol=0.011):
        return None, "the DICOM pixel spacing and pixel aspect ratio disagree"
    return round(1000 * (sum(sides) / 2 if aspect == 1 else min(sides)), 6), None


def _laterality(dataset: pydicom.Dataset) -> Literal["left", "right"] | None:
    """The image's own side, or else its series'."""
    frame = functional_group(dataset, "FrameAnatomySequence")
    side = str(dataset.get("ImageLaterality") or frame.get("FrameLaterality") or dataset.get("Laterality")).upper()
    return "left" if side in ("L", "OS") else "right" if side in ("R", "OD") else None


def _reference(dataset: pydicom.Dataset) -> DicomReference:
    study, series, sop_class, instance = (str(dataset.get(keyword) or "") for keyword in _REFERENCE_KEYWORDS)
    image_tags = _texts(dataset, _IMAGE_KEYWORDS)
    if ratios := numbers(dataset, "LossyImageCompressionRatio"):
        image_tags["LossyImageCompressionRatio"] = "\\".join(f"{ratio:g}" for ratio in ratios)
    if dataset.get("LossyImageCompression") == "01" or dataset.file_meta.TransferSyntaxUID == uid.JPEGBaseline8Bit:
        image_tags["LossyImageCompression"] = "01"
    if side := _laterality(dataset):
        image_tags["ImageLaterality"] = side[0].upper()
    shape, patient_tags = (dataset.Rows, dataset.Columns), _texts(dataset, _PATIENT_KEYWORDS)
    return DicomReference(study, series, sop_class, instance, shape, frame_count(dataset), image_tags, patient_tags)


def _texts(dataset: pydicom.Dataset, keywords: tuple[str, ...]) -> dict[str, str]:
    """The tags that hold a readable value, written as in the file."""
    texts = {}
    for keyword in keywords:
        with suppress(ValueError):
            if value := dataset.get(keyword):
                texts[keyword] = "\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value)
    return texts
