"""Picture files other than DICOM to arrays. The format is told from the content, never from the name."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from lumenseg.errors import InputError
from lumenseg.media.files import reading
from lumenseg.media.pictures.jpeg import decode_jpeg
from lumenseg.media.pictures.picture import MAX_PIXELS, check_size, white_level

MAX_FILE_BYTES = 512_000_000

# Naming the formats keeps Pillow from trying the others, one of which would start Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_SEVERAL = "the file holds several pictures; save each as a file of its own"
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_JPEG = (6, 7)  # the numbers of its two kinds of JPEG compression
# EXIF orientation → (swap the axes, then the step along rows and along columns).
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@dataclass(frozen=True)
class Decoded:
    """A file's pixels, turned as they are displayed."""

    values: np.ndarray
    """H × W (grey) or H × W × 3 (RGB), in the file's own type: uint8, uint16, int32 or float32."""
    alpha: np.ndarray | None
    """H × W, 0 where transparent; None for an opaque picture."""
    lossy: bool
    pixel_aspect: float = 1.0
    """A pixel's width over its height."""
    hidden: str | None = None
    """What the file stores that its displayed pixels do not show. In a label, that may be a class."""
    white_is_zero: bool = False


def read_bytes(source: Path | bytes) -> bytes:
    """The content of one input, with every failure as an InputError."""
    with nullcontext() if isinstance(source, bytes) else reading(source):
        size = len(source) if isinstance(source, bytes) else source.stat().st_size
        if size > MAX_FILE_BYTES:
            raise InputError(f"the file has {size // 10**6} MB; the limit for a picture is {MAX_FILE_BYTES // 10**6}")
        data = source if isinstance(source, bytes) else source.read_bytes()
    if not data:
        raise InputError("the file is empty")
    return data


def decode(data: bytes) -> Decoded:
    """Decode a whole picture or raise InputError: a damaged file never gives part of one."""
    with _naming_the_cause():
        if data.startswith(_TIFF_SIGNATURES):
            return _decode_tiff(data)
        with _open(data) as image:
            check_size(*image.size)
            if image.format != "MPO" and getattr(image, "is_animated", False):  # a camera's second JPEG is a preview
                raise InputError(_SEVERAL)
            values, alpha = _pixels(image, data)
            lossy = image.format in ("JPEG", "MPO", "WEBP") and data[12:16] != b"VP8L"
            return replace(_turned(values, alpha, _orientation(image), lossy=lossy), hidden=_black_indices(image))


def decode_image(image: Image.Image) -> Decoded:
    """A PIL image as `decode` gives its file. One that is loaded may have been edited, so its pixels count."""
    with _naming_the_cause():
        untouched = isinstance(image, ImageFile.ImageFile) and image.tile and image.fp and not image.decoderconfig
        if untouched and image.format in (*_FORMATS, "MPO") and image.tell() == 0:  # Pillow would drop deep colour
            # Of several pictures in a file, the caller has chosen this one.
            with suppress(InputError) if getattr(image, "is_animated", False) else nullcontext():
                image.fp.seek(0)  # type: ignore[attr-defined]
                return decode(image.fp.read())  # type: ignore[attr-defined]
        if not image.width * image.height:
            raise InputError("the image has no pixels")
        check_size(*image.size)
        values, alpha = _pillow_pixels(image)
        return _turned(values, alpha, _orientation(image), lossy=False)


@contextmanager
def _naming_the_cause() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise InputError("not a readable JPEG, PNG, TIFF, BMP, PPM, WebP, GIF or DICOM picture") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"the picture is past the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except InputError, MemoryError:
        raise
    except Exception as error:  # the decoders raise many kinds
        raise InputError(f"the file is truncated or damaged ({error})") from error


def _open(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data), formats=_FORMATS)


def _orientation(image: Image.Image) -> int:
    """Ask after loading: Pillow turns a TIFF itself while it loads, and then drops the tag."""
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _black_indices(image: Image.Image) -> str | None:
    """A palette that is shorter than the list of classes shows the last of them as black, like the ground."""
    if image.mode != "P" or image.has_transparency_data:
        return None
    palette = image.getpalette() or []
    black = [index for index in np.flatnonzero(image.histogram()) if not any(palette[3 * index : 3 * index + 3])]
    return f"its palette shows the indices {', '.join(map(str, black))} all as black" if len(black) > 1 else None


def _pixels(image: Image.Image, data: bytes) -> tuple[np.ndarray, np.ndarray | None]:
    if image.format in ("JPEG", "MPO"):
        rgb = decode_jpeg(data)
        if image.mode != "CMYK":
            return rgb, None
    if _has_deep_colour(image, data):
        return _split_alpha(_decode_with_opencv(data))
    return _pillow_pixels(image)


def _pillow_pixels(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    if image.mode.startswith("I") or image.mode == "F":
        values = np.array(image)
        return values.astype(values.dtype.newbyteorder("="), copy=False), None
    if image.has_transparency_data:
        rgba = np.asarray(image.convert("RGBA"))
        return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), None if rgba[..., 3].min() == 255 else rgba[..., 3]
    return np.array(image.convert("L" if image.mode in ("1", "L") else "RGB")), None


def _has_deep_colour(image: Image.Image, data: bytes) -> bool:
    """Whether a PNG or PPM has more than 8 bits in each colour, of which Pillow would keep only the top 8."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "PNG":
        return data[24] == 16
    return image.format == "PPM" and int(re.sub(rb"#.*", b" ", data[:4096]).split(maxsplit=4)[3]) > 255


def _decode_with_opencv(data: bytes) -> np.ndarray:
    """H × W × 3 (RGB) or 4 (RGBA), at the file's depth."""
    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values.ndim != 3:
        raise ValueError("its colours cannot be decoded")
    return cv2.cvtColor(values, cv2.COLOR_BGR2RGB if values.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def _decode_tiff(data: bytes) -> Decoded:
    """Pillow has the most codecs, but cannot hold deep colour, or colour tagged as grey as CVC-ClinicDB's is."""
    from lumenseg.media.pictures import tiff

    page, *others = tiff.full_size_pages(data)
    if others:
        raise InputError(_SEVERAL)
    check_size(page.imagewidth, page.imagelength)
    data, orientation = tiff.with_first_page(data, page), page.tags.valueof("Orientation", 1)
    aspect = tiff.pixel_aspect(page) ** (-1 if orientation in range(5, 9) else 1)
    values, grey = None, page.samplesperpixel < 3
    if grey or (np.max(page.bitspersample) <= 8 and page.photometric > 1) or page.photometric > 2:
        with suppress(UnidentifiedImageError), _open(data) as image:
            (values, alpha), orientation = _pillow_pixels(image), _orientation(image)
    if values is None:
        if (samples := tiff.read_samples(page)) is None:
            if page.planarconfig != 1 or page.photometric != 2:  # OpenCV has LZW, but misreads the other layouts
                raise InputError("this kind of TIFF is not supported with its compression; save it uncompressed")
            samples, orientation = _decode_with_opencv(data), 1  # it turns the picture itself
        values = np.ascontiguousarray(samples[..., 0] if grey else samples[..., :3])
        alpha = samples[..., -1] if samples.shape[2] in (2, 4) and tiff.has_alpha(page) else None
    if tiff.is_deep_negative(page):
        values = values.dtype.type(white_level(values)) - values
    decoded = _turned(values, alpha, orientation, lossy=page.compression in _TIFF_JPEG, pixel_aspect=aspect)
    unshown = page.photometric <= 2 and page.samplesperpixel > (1 if grey else 3) + tiff.has_alpha(page)
    hidden = f"only part of its {page.samplesperpixel} channels is shown" if unshown else None
    return replace(decoded, hidden=hidden, white_is_zero=page.photometric == 0)


def _split_alpha(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    return np.ascontiguousarray(values[..., :3]), values[..., 3] if values.shape[2] == 4 else None


def _turned(
    values: np.ndarray, alpha: np.ndarray | None, orientation: int, *, lossy: bool, pixel_aspect: float = 1.0
) -> Decoded:
    swap, rows, columns = _ORIENTATIONS.get(orientation, (False, 1, 1))

    def turn(pixels: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((pixels.swapaxes(0, 1) if swap else pixels)[::rows, ::columns])

    return Decoded(turn(values), None if alpha is None else turn(alpha), lossy, pixel_aspect)


# Pillow warns of sizes that check_size refuses, and of damaged metadata, which is never used.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")
