"""Stored DICOM values to the picture that a viewer shows: palette, rescale, window and inversion (PS3.3 C.11)."""

import numpy as np
import pydicom
from pydicom.multival import MultiValue
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi

from lumenseg.media.dicom.header import functional_group
from lumenseg.media.pictures.picture import to_rgb8


def display_rgb(values: np.ndarray, dataset: pydicom.Dataset) -> np.ndarray:
    """One frame as pydicom decodes it (H × W, or RGB H × W × 3) → RGB uint8, H × W × 3."""
    interpretation = dataset.PhotometricInterpretation
    if interpretation == "PALETTE COLOR":
        return to_rgb8(apply_color_lut(values, dataset)[..., :3])
    bits = int(dataset.BitsStored) - int(dataset.get("PixelRepresentation") or 0)
    white = 2**bits - 1 if bits < 15 else None  # Sixteen stored bits often hold twelve, which only the values show.
    if values.ndim == 3:
        return to_rgb8(values, white)
    rescaled = _rescaled(values, functional_group(dataset, "PixelValueTransformationSequence"))
    windowed = _windowed(rescaled, functional_group(dataset, "FrameVOILUTSequence"), 2 ** int(dataset.BitsStored))
    if windowed is not None:
        rgb = to_rgb8(windowed, 1)
    elif rescaled is not values or values.min() < 0:
        rgb = to_rgb8((rescaled.astype(np.float32) - rescaled.min()), float(np.ptp(rescaled.astype(np.float32))))
    else:
        rgb = to_rgb8(values, white)
    return ~rgb if interpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE" else rgb


def _rescaled(values: np.ndarray, tags: pydicom.Dataset) -> np.ndarray:
    """`values` itself where the file states no change."""
    if tags.get("ModalityLUTSequence"):
        return apply_modality_lut(values, tags)
    slope, intercept = _first(tags, "RescaleSlope") or 1, _first(tags, "RescaleIntercept") or 0
    return values if (slope, intercept) == (1, 0) else values * np.float32(slope) + np.float32(intercept)


def _windowed(values: np.ndarray, tags: pydicom.Dataset, stored_levels: int) -> np.ndarray | None:
    """0 to 1 through the file's first table or window. One that spans all 16 bits is a default, and says nothing."""
    if table := tags.get("VOILUTSequence"):
        return apply_voi(np.rint(values).astype(np.int32), tags) / np.float32(2 ** table[0].LUTDescriptor[2] - 1)
    centre, width = _first(tags, "WindowCenter"), _first(tags, "WindowWidth")
    if centre is None or width is None or not width > 1 or width + 1 >= stored_levels >= 2**15:
        return None
    offsets, function = values.astype(np.float32) - centre, tags.get("VOILUTFunction")
    if function == "SIGMOID":
        return (1 + np.tanh(2 * offsets / width)) / 2
    return np.clip(0.5 + (offsets / width if function == "LINEAR_EXACT" else (offsets + 0.5) / (width - 1)), 0, 1)


def _first(tags: pydicom.Dataset, keyword: str) -> float | None:
    try:
        value = tags.get(keyword)
        return float(value[0] if isinstance(value, MultiValue) else value)
    except TypeError, ValueError:
        return None
