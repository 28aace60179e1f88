"""Binary masks, read however their makers encoded them and written in one way."""

import struct
from pathlib import Path

import cv2
import numpy as np
from isal import isal_zlib

from lumenseg.errors import InputError
from lumenseg.media.dicom_signature import looks_like_dicom
from lumenseg.media.pictures.decode import Decoded, decode, read_bytes
from lumenseg.media.pictures.picture import with_square_pixels

_FEW_LEVELS = 8
_NEAR_BLACK, _HALF, _NEAR_WHITE = 32, 127, 192
_AROUND_HALF = (56, 104, 152, 200)  # the edges of three bands of levels
_JPEG_BLOCK = 16  # pixels: how far JPEG's ringing spreads from an edge
_MAX_JPEG_NUMBER = 3  # 0 and 1 come back from JPEG as levels up to this
_NEGLIGIBLE = 0.01  # of the foreground


def read_mask(source: Path | bytes, *, refuse_photograph: bool = False, refuse_doubtful: bool = True) -> np.ndarray:
    """Bool H × W: every pixel that is marked, with any number or colour, on a dark or transparent ground.

    A soft picture (JPEG noise, smooth edges, a map of probabilities) is cut at half of its range. Where that would
    drop marked pixels, InputError names the values. Turn `refuse_doubtful` off for predictions, which may be faint.
    """
    data = read_bytes(source)
    if looks_like_dicom(data):
        raise InputError("a DICOM file, which is not read as a mask; export the mask as PNG")
    decoded = decode(data)
    values = _brightness(decoded)
    if decoded.white_is_zero and np.median([*values[[0, -1]].flat, *values[:, [0, -1]].flat]) > _HALF:
        values = values.max() - values  # as ImageJ and tifffile save masks: the marks are stored high and shown black
    levels = np.flatnonzero(np.bincount(values.ravel())) if values.dtype == np.uint8 else np.unique(values)
    classes = not decoded.lossy and 0 <= levels[0] < _NEAR_BLACK and _holds_classes(values, levels)
    if refuse_photograph and not classes and len(levels) > _FEW_LEVELS and _mostly_mid_tones(decoded):
        raise InputError("a photograph, not a mask")
    mask, doubt = _foreground(values, levels, classes=classes, lossy=decoded.lossy)
    unmarked = decoded.values[~mask] if levels[0] >= _NEAR_BLACK and not decoded.lossy else np.zeros(1)
    if np.ptp(decoded.values, axis=(0, 1)).any() if mask.all() else np.ptp(unmarked, axis=0).max() > _NEAR_BLACK:
        doubt = "it has no dark ground"
    doubt = decoded.hidden or doubt
    if doubt and refuse_doubtful:
        listed = ", ".join(f"{level:g}" for level in levels[:_FEW_LEVELS])
        rest = f" and {len(levels) - _FEW_LEVELS} more up to {levels[-1]:g}" if len(levels) > _FEW_LEVELS else ""
        raise InputError(f"it holds the values {listed}{rest}: {doubt}; save it as a PNG of 0 and 255")
    return with_square_pixels(mask.view(np.uint8), decoded.pixel_aspect, cv2.INTER_NEAREST_EXACT).view(bool)


def _brightness(decoded: Decoded) -> np.ndarray:
    """H × W: each pixel's brightest channel (as grey, pure red would be dark), or its opacity if there is one ink."""
    values, alpha = decoded.values, decoded.alpha
    if values.ndim == 3:
        values = np.maximum(np.maximum(values[..., 0], values[..., 1]), values[..., 2])
    if values.dtype.kind == "f" and 0 <= values.min() <= values.max() <= 1:
        values = np.ceil(values * 255 - 0.5).astype(np.uint8)  # 0.5 itself stays under the cut
    if alpha is None or not alpha.any():
        return values
    inks = values[alpha > 0]
    one_ink, soft = inks.min() == inks.max(), np.ptp(alpha[alpha > 0]) > 0
    a_class = not inks.any() and not alpha.all() and np.ptp(values[alpha == 0]) > 0  # the fourth of four channels
    if one_ink and np.ptp(alpha) and not a_class and (soft or inks[0] == 0 or values.min() == values.max()):
        return alpha
    if a_class or (inks.size < values.size / 2 and np.mean(inks == 0) > _NEGLIGIBLE):
        raise InputError("it has black (0) and other marks on a transparent ground; save it as a PNG of 0 and 255")
    return np.where(alpha > 0, values, 0)


def _foreground(values: np.ndarray, levels: np.ndarray, *, classes: bool, lossy: bool) -> tuple[np.ndarray, str | None]:
    """The marked pixels, and the reason to doubt them if there is one. `levels` are the distinct values, in order."""
    ground, peak = levels[0], levels[-1]
    if not (ground >= 0 and np.isfinite(peak)):
        return values > 0, "a negative or undefined value is neither ground nor mark"
    if len(levels) == 1:
        return (values == 1) | (values >= _NEAR_BLACK), None
    if lossy and ground == 0 and peak <= _MAX_JPEG_NUMBER:
        return values > 0, None if _is_broad(values > 0) else "lossy compression does not keep thin marks this faint"
    if classes:
        if ground > 0 and peak < _NEAR_BLACK:
            return values > ground, f"with no 0, {ground:g} may be the ground or a class"
        if peak >= _NEAR_WHITE and np.mean((values > ground) & (values < _NEAR_BLACK)) > 0.5:
            return values >= _NEAR_BLACK, "the nearly black part may be the ground or a class"
        return values > ground, None
    grey = values.astype(np.uint8) if peak <= 255 else (np.minimum(values, 65535) // 256).astype(np.uint8)
    mask = grey > _HALF
    if grey.max() < _NEAR_WHITE:
        return mask, "it is too faint to cut at half of its range"
    return mask, "a cut at half of its range would drop a darker class" if _has_darker_class(grey, mask) else None


def _holds_classes(values: np.ndarray, levels: np.ndarray) -> bool:
    """Whether each level is a class or a numbered object, as opposed to a step of a soft edge, of noise or of a map.

    A class fills areas or lines with one value. So do the contours of a smooth map, but they never meet the ground.
    """
    few = len(levels) <= _FEW_LEVELS
    if values.dtype.kind == "i" and levels[-1] == len(levels) - 1 != 255:  # objects numbered 1 to n, however small
        return True
    if few and (len(levels) <= 2 or levels[1] >= _NEAR_BLACK or levels[-1] < _NEAR_WHITE):
        return True
    padded = np.pad(values, 1, constant_values=levels[0])
    rows, columns = np.nonzero(values > levels[0])
    own = values[rows, columns]
    alike, on_ground = np.zeros(len(own), np.uint8), np.zeros(len(own), bool)
    for down, across in np.ndindex(3, 3):
        neighbour = padded[rows + down, columns + across]
        alike += neighbour == own
        on_ground |= neighbour == levels[0]
    level = np.searchsorted(levels[1:], own)
    pixels = np.bincount(level)
    solid = np.bincount(level, alike >= 3) > 0.75 * pixels  # itself and two neighbours, as along a thin line
    inner = (rows > 0) & (rows < values.shape[0] - 1) & (columns > 0) & (columns < values.shape[1] - 1)
    meets_ground = np.bincount(level, on_ground & inner) > 0
    return bool(np.mean(solid & (few | meets_ground)) > 0.5)


def _has_darker_class(grey: np.ndarray, mask: np.ndarray) -> bool:
    """Whether what lies under the cut, away from the foreground's soft edge, is a class of its own.

    The levels of a map of probabilities grow rarer towards the cut; a class makes a hump among them. In a picture of
    only two tones, the ground is flat beyond JPEG's ringing, so anything there is a class with a small number.
    """
    negligible = _NEGLIGIBLE * np.count_nonzero(mask)
    counts = np.bincount(grey[~_grown(mask, 2)], minlength=_HALF + 1)
    bands = counts[int(grey.min()) :]
    bands = np.add.reduceat(bands, np.arange(0, len(bands), 16)) if len(bands) else bands
    if (bands[1:] > 2 * np.minimum.accumulate(bands)[:-1] + negligible).any():
        return True
    below, around, above = np.histogram(grey, _AROUND_HALF)[0]
    if around > 1.5 * max(below, above) + negligible:  # a class of 128 lies on both sides of the cut
        return True
    two_tones = np.count_nonzero((grey > 96) & (grey < 160)) < negligible
    far = np.bincount(grey[~_grown(mask, _JPEG_BLOCK + 2)], minlength=1)
    return bool((two_tones or np.count_nonzero(far) <= _MAX_JPEG_NUMBER) and far.sum() - far.max() > negligible)


def _grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)).view(bool)


def _is_broad(mask: np.ndarray) -> bool:
    """Whether nearly all of the mask is wider than JPEG's blocks."""
    core = ~_grown(~mask, _JPEG_BLOCK // 2)
    return bool(_grown(core, _JPEG_BLOCK // 2).sum() > 0.85 * mask.sum())


def _mostly_mid_tones(decoded: Decoded) -> bool:
    """In any channel: a bright photograph may have none in red."""
    sample = np.atleast_3d(decoded.values[::5, ::5])
    shown = sample if decoded.alpha is None else sample * (decoded.alpha[::5, ::5, None] > 0)
    return bool(((shown > 0.2 * shown.max()) & (shown < 0.8 * shown.max())).mean((0, 1)).max() > 0.25)


def encode_mask(mask: np.ndarray) -> bytes:
    """Bool H × W → an 8-bit grey PNG of 0 and 255. The zlib inside Pillow and OpenCV takes four times as long."""
    height, width = mask.shape
    lines = np.zeros((height, 1 + width), np.uint8)  # each starts with its filter's number: 0 is none
    np.multiply(np.asarray(mask, bool).view(np.uint8), 255, out=lines[:, 1:])
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + isal_zlib.compress(lines.data, 1), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + isal_zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )


def to_grey(mask: np.ndarray) -> np.ndarray:
    """Bool H × W → uint8 H × W of 0 and 255."""
    return np.ascontiguousarray(mask, dtype=bool).view(np.uint8) * np.uint8(255)
