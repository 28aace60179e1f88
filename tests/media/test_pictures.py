"""Files as people save them give the pixels of a clean copy, and damaged ones give an error."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps, ImageSequence

from lumenseg.errors import InputError
from lumenseg.media.kind import Kind, kind_of
from lumenseg.media.reader import as_picture, read_picture


@pytest.fixture(scope="module")
def rgb(fundus):
    return np.ascontiguousarray(fundus[60:640:4, ::4])


def saved(picture, format, **options):
    file = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(file, format, **options)
    return file.getvalue()


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **{"photometric": "rgb", **options})
    return file.getvalue()


def pages(*written, **options):
    """A TIFF of several (pixels, options) pairs."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **options) as writer:
        for values, each in written:
            writer.write(values, **each)
    return file.getvalue()


def with_opencv(suffix, values):
    return cv2.imencode(suffix, values[..., ::-1])[1].tobytes()


def deepened(rgb, white):
    return np.rint(rgb * (white / 255)).astype(np.uint16)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


EXACT = {
    "png": lambda rgb: saved(rgb, "PNG"),
    "tiff": lambda rgb: saved(rgb, "TIFF"),
    "tiff lzw": lambda rgb: saved(rgb, "TIFF", compression="tiff_lzw"),
    "tiff planar": lambda rgb: tiff(np.moveaxis(rgb, -1, 0), planarconfig="separate"),
    "tiff tagged grey": lambda rgb: tiff(rgb, photometric="minisblack", planarconfig="contig"),
    "tiff cmyk": lambda rgb: saved(Image.fromarray(rgb).convert("CMYK"), "TIFF"),
    "tiff with preview": lambda rgb: saved(rgb, "TIFF", save_all=True, append_images=[Image.new("RGB", (8, 8))]),
    "tiff preview first": lambda rgb: pages((rgb[::3, ::3], {"subfiletype": 1}), (rgb, {})),
    "tiff unmarked preview first": lambda rgb: pages((rgb[::2, ::2], {}), (rgb, {}), bigtiff=True),
    "tiff 16 below its preview": lambda rgb: pages(
        (rgb[::3, ::3], {"subfiletype": 1, "subifds": 1}), (deepened(rgb, 65535), {}), byteorder=">"
    ),
    "tiff mask first": lambda rgb: pages((rgb[..., 0] > 0, {"subfiletype": 4, "photometric": 4}), (rgb, {})),
    "tiff extra channel": lambda rgb: tiff(np.dstack([rgb, rgb[..., 0] % 2]), extrasamples=[0]),
    "tiff 16 extra channel": lambda rgb: tiff(np.dstack([deepened(rgb, 65535), rgb[..., 0] % 2]), extrasamples=[0]),
    "tiff float": lambda rgb: tiff((rgb / 255).astype(np.float32)),
    "bmp": lambda rgb: saved(rgb, "BMP"),
    "ppm": lambda rgb: saved(rgb, "PPM"),
    "webp": lambda rgb: saved(rgb, "WEBP", lossless=True, method=0),
    "alpha": lambda rgb: saved(np.dstack([rgb, np.full(rgb.shape[:2], 200, np.uint8)]), "PNG"),
    "unused alpha": lambda rgb: saved(np.dstack([rgb, np.zeros(rgb.shape[:2], np.uint8)]), "PNG"),
    "png 16": lambda rgb: with_opencv(".png", deepened(rgb, 65535)),
    "png 16 shifted": lambda rgb: with_opencv(".png", rgb.astype(np.uint16) << 8),
    "png 12 in 16": lambda rgb: with_opencv(".png", deepened(rgb, 4095)),
    "png 12 in 16 shifted": lambda rgb: with_opencv(".png", rgb.astype(np.uint16) << 4),
    "png 8 in 16": lambda rgb: with_opencv(".png", rgb.astype(np.uint16)),
    "ppm 16": lambda rgb: with_opencv(".ppm", deepened(rgb, 65535)),
    "tiff 16": lambda rgb: tiff(deepened(rgb, 65535), byteorder=">"),
    "tiff 16 lzw": lambda rgb: with_opencv(".tif", deepened(rgb, 65535)),
    "tiff 14 in 16 planar": lambda rgb: tiff(np.moveaxis(deepened(rgb, 16383), -1, 0), planarconfig="separate"),
    "tiff 12 in 16": lambda rgb: tiff(deepened(rgb, 4095), compression="zlib"),
}
LOSSY = {
    "jpeg": lambda rgb: saved(rgb, "JPEG", quality=95),
    "jpeg progressive": lambda rgb: saved(rgb, "JPEG", quality=95, progressive=True),
    "jpeg cmyk": lambda rgb: saved(Image.fromarray(rgb).convert("CMYK"), "JPEG", quality=95),
    "jpeg with a second view": lambda rgb: saved(
        rgb, "MPO", quality=95, save_all=True, append_images=[Image.fromarray(~rgb)]
    ),
    "webp lossy": lambda rgb: saved(rgb, "WEBP", quality=95),
}
INDEXED = {
    "palette": lambda rgb: saved(Image.fromarray(rgb).quantize(256), "PNG"),
    "gif": lambda rgb: saved(rgb, "GIF"),
}
KINDS = EXACT | LOSSY | INDEXED


@pytest.mark.parametrize("kind", EXACT)
def test_lossless_copies_give_the_same_pixels(rgb, kind):
    np.testing.assert_array_equal(read_picture(EXACT[kind](rgb)).rgb, rgb)


@pytest.mark.parametrize("kind", LOSSY)
def test_lossy_copies_give_nearly_the_same_pixels(rgb, kind):
    assert cv2.absdiff(read_picture(LOSSY[kind](rgb)).rgb, rgb).mean() < 2.5


@pytest.mark.parametrize("kind", INDEXED)
def test_an_indexed_picture_gives_the_colours_of_its_palette(rgb, kind):
    stored = Image.open(io.BytesIO(data := INDEXED[kind](rgb)))
    colours = np.reshape(stored.getpalette(), (-1, 3))[np.asarray(stored)]
    np.testing.assert_array_equal(read_picture(data).rgb, colours)


@pytest.mark.parametrize("kind", KINDS)
def test_the_content_decides_whatever_the_name(rgb, kind, tmp_path):
    data = KINDS[kind](rgb)
    for name in ("œil, gauche.JPG", "export.dat", "IM0001"):
        (tmp_path / name).write_bytes(data)
        assert kind_of(tmp_path / name) is Kind.PICTURE
        np.testing.assert_array_equal(read_picture(tmp_path / name).rgb, read_picture(data).rgb)


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"tiff with preview", "jpeg with a second view"}))
@given(share=st.floats(0, 0.95))
def test_a_truncated_file_is_an_error(rgb, kind, share):
    data = KINDS[kind](np.ascontiguousarray(rgb[40:100, 40:100]))
    with pytest.raises(InputError):
        read_picture(data[: int(share * len(data))])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(0, 1000))
def test_damage_raises_nothing_but_an_input_error(rgb, kind, seed):
    data = np.frombuffer(KINDS[kind](np.ascontiguousarray(rgb[40:64, 40:64])), np.uint8).copy()
    random = np.random.default_rng(seed)
    data[random.integers(0, 200, 2)] = random.integers(0, 256, 2)
    try:
        picture = read_picture(data.tobytes())
    except InputError:
        return
    assert picture.rgb.dtype == np.uint8 and picture.rgb.shape[2] == 3


@pytest.mark.parametrize("filler", [b"", bytes(40_000)], ids=["cut", "zero-filled"])
def test_a_half_jpeg_with_an_end_marker_is_an_error(rgb, filler):
    data = saved(rgb, "JPEG")
    with pytest.raises(InputError, match="truncated or damaged"):
        read_picture(data[: len(data) // 2] + filler + b"\xff\xd9")


def zero_scan_fields(data):
    end = data.index(b"\xff\xda") + 14
    return data[: end - 3] + bytes(3) + data[end:]


@pytest.mark.parametrize(
    "quirk",
    [
        lambda data: data + b"maker's trailer",
        lambda data: data[:-2] + bytes(300) + data[-2:],
        lambda data: data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
        lambda data: data.replace(b"JFIF\0\x01", b"JFIF\0\x02"),
        zero_scan_fields,
    ],
)
def test_harmless_camera_quirks_are_read_but_hide_no_damage(rgb, quirk):
    data = saved(rgb, "JPEG")
    np.testing.assert_array_equal(read_picture(quirk(data)).rgb, read_picture(data).rgb)
    with pytest.raises(InputError):
        read_picture(quirk(data[: len(data) // 2] + b"\xff\xd9"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_exif_rotation_is_applied_once(rgb, format, orientation):
    upright = Image.fromarray(read_picture(saved(rgb, format)).rgb)
    upright.getexif()[0x0112] = orientation
    turned = read_picture(saved(rgb, format, exif=exif(orientation))).rgb
    np.testing.assert_array_equal(turned, np.asarray(ImageOps.exif_transpose(upright)))


def test_a_16_bit_tiff_is_turned_too(rgb):
    data = tiff(deepened(np.rot90(rgb), 65535), extratags=[(274, "H", 1, 6)])
    np.testing.assert_array_equal(read_picture(data).rgb, rgb)


def test_a_16_bit_lzw_tiff_is_turned_once(rgb):
    data = with_opencv(".tif", deepened(np.rot90(rgb), 65535))
    planar = struct.pack("<HHIH", 284, 3, 1, 1)  # this entry only repeats the default, so it makes room
    assert data.count(planar) == 1
    np.testing.assert_array_equal(read_picture(data.replace(planar, struct.pack("<HHIH", 274, 3, 1, 6))).rgb, rgb)


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize(("white", "dtype"), [(255, "u1"), (4095, "u2"), (65535, "u2"), (1, "f4"), (1, "f8")])
def test_a_tiff_whose_zero_is_white_is_not_a_negative(rgb, white, dtype, byteorder):
    green = rgb[..., 1]
    stored = (~green * (white / 255) + (white > 1) / 2).astype(dtype)
    read = read_picture(tiff(stored, photometric="miniswhite", byteorder=byteorder)).rgb
    np.testing.assert_array_equal(read, np.dstack([green] * 3))


@pytest.mark.parametrize("turned", [False, True])
def test_unequal_tiff_resolutions_give_square_pixels(rgb, turned):
    smooth = cv2.GaussianBlur(rgb[:144], (0, 0), 2)
    stored = cv2.resize(smooth, None, fx=1, fy=0.5, interpolation=cv2.INTER_AREA)
    data = tiff(stored, resolution=(300, 150), extratags=[(274, "H", 1, 8 if turned else 1)])
    assert cv2.absdiff(read_picture(data).rgb, np.rot90(smooth, turned)).mean() < 0.5


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"tiff tagged grey", "tiff float", "tiff mask first"}))
def test_a_pil_image_gives_what_its_file_gives(rgb, kind):
    data = KINDS[kind](rgb)
    np.testing.assert_array_equal(as_picture(Image.open(io.BytesIO(data))).rgb, read_picture(data).rgb)


@pytest.mark.parametrize("prepare", [lambda image: image.convert("RGB"), Image.Image.copy, ImageOps.exif_transpose])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_loaded_pil_image_is_turned_once(rgb, format, prepare):
    data = saved(rgb, format, exif=exif(6))
    np.testing.assert_array_equal(as_picture(prepare(Image.open(io.BytesIO(data)))).rgb, read_picture(data).rgb)


def test_what_a_caller_did_to_a_pil_image_counts(rgb):
    edited = Image.open(io.BytesIO(saved(rgb, "PNG")))
    edited.paste(0, (0, 0, 90, len(rgb)))
    assert not as_picture(edited).rgb[:, :90].any()
    stack = Image.open(io.BytesIO(pages((rgb, {}), (~rgb, {}))))
    np.testing.assert_array_equal([as_picture(page).rgb for page in ImageSequence.Iterator(stack)], [rgb, ~rgb])


def test_a_dark_16_bit_picture_stays_dark(rgb):
    np.testing.assert_array_equal(read_picture(with_opencv(".png", deepened(rgb // 8, 65535))).rgb, rgb // 8)


@pytest.mark.parametrize("deep", [False, True])
def test_red_free_grey_fills_all_three_channels(rgb, deep):
    green = rgb[..., 1]
    picture = read_picture(saved(deepened(green, 4095) if deep else green, "PNG"))
    np.testing.assert_array_equal(picture.rgb, np.dstack([green] * 3))


def test_what_is_transparent_is_black(rgb):
    alpha = np.full(rgb.shape[:2], 255, np.uint8)
    alpha[:, :90] = 0
    read = read_picture(saved(np.dstack([rgb, alpha]), "PNG")).rgb
    assert not read[:, :90].any()
    np.testing.assert_array_equal(read[:, 90:], rgb[:, 90:])


@pytest.mark.parametrize("side", [8001, 60_000])
def test_past_the_pixel_limit_only_the_header_is_read(rgb, side):
    data = saved(rgb, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(InputError, match="limit of 64 megapixels"):
        read_picture(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_causes_are_named(rgb, tmp_path):
    stack = saved(rgb, "TIFF", save_all=True, append_images=[Image.fromarray(rgb)])
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(600_000_000)
    for source, cause in [
        (b"", "empty"),
        (b"dear colleague", "not a readable JPEG"),
        (stack, "several pictures"),
        (pages((rgb[::3, ::3], {"subfiletype": 1}), (rgb, {}), (rgb[2:, 2:], {})), "several pictures"),
        (tiff(rgb, subfiletype=1), "only a preview"),
        (tmp_path / "absent.png", "No such file"),
        (tmp_path, "not a regular file"),
        (tmp_path / "huge.jpg", "limit for a picture"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_picture(source)


@pytest.mark.parametrize(("scale", "hot"), [(np.uint16(16), 65535), (np.float32(1 / 255), 1.02)])
def test_one_hot_pixel_does_not_darken_a_deep_picture(fundus, scale, hot):
    values, file = fundus * scale, io.BytesIO()
    values[300, 300] = hot
    tifffile.imwrite(file, values, photometric="rgb")
    assert np.count_nonzero(read_picture(file.getvalue()).rgb != fundus) <= 3
