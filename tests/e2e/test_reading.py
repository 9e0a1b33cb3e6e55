"""Every ordinary kind of file decodes to the right samples."""

import io
import struct

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from convert import decode
from daemon import assert_problem, from_npy, to_npy
from handmade import (
    bmp,
    bmp_rows,
    gif,
    load,
    noise,
    pack_bits,
    photo,
    png,
    png_chunk,
    read_png,
    save,
    tiff,
)

PALETTE = noise(256, 3, seed=1)


def assert_decodes(daemon, data, expected, levels=0):
    actual = decode(daemon, data)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert_allclose(actual.astype(float), expected, rtol=0, atol=levels)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    "options",
    [
        {"subsampling": 0},
        {"subsampling": 1},
        {},
        {"progressive": True},
        {"keep_rgb": True},
        {"restart_marker_blocks": 3},
    ],
    ids=str,
)
def test_jpeg_is_libjpeg_turbos_own_result(daemon, mode, options):
    data = save(photo(mode=mode), "JPEG", **options)
    assert_decodes(daemon, data, load(data))


def test_phone_jpegs(daemon):
    data = save(photo(), "JPEG")
    tables, scan = data.index(b"\xff\xdb"), data.index(b"\xff\xda")
    for odd in (
        data[:tables] + b"\0\0stray" + data[tables:],
        data[:scan] + b"\xff\xff\xff" + data[scan:],
        data[:-2] + b"stray" * 5 + data[-2:],
        data + save(photo(9, 9), "JPEG"),
        data + b"\0\0\0\x18ftypmp42",
        data[:-2],
    ):
        assert_decodes(daemon, odd, load(data))
        assert_allclose(decode(daemon, odd, exact="false").astype(int), load(data), atol=4)


def test_motion_jpeg_frame_without_huffman_tables(daemon):
    data = save(photo(), "JPEG")
    bare = data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :]
    assert_decodes(daemon, bare, load(data))


@pytest.mark.parametrize(
    ("color", "channels", "bits"),
    [(0, 1, bits) for bits in (1, 2, 4, 8, 16)]
    + [(3, 1, bits) for bits in (1, 2, 4, 8)]
    + [(color, channels, bits) for color, channels in ((2, 3), (4, 2), (6, 4)) for bits in (8, 16)],
)
def test_png(daemon, color, channels, bits):
    samples = noise(7, 13, channels, np.uint16) >> (16 - bits)
    chunks = png_chunk(b"gAMA", struct.pack(">I", 100000))
    key = np.atleast_1d(samples[2, 3]).astype(">u2").tobytes()
    if color == 3:
        chunks += png_chunk(b"PLTE", PALETTE[: 2**bits].tobytes())
        key = b"\x40"
    for transparency in [b""] if color & 4 else [b"", png_chunk(b"tRNS", key)]:
        data = png(samples, bits, color, chunks + transparency)
        assert_decodes(daemon, data, read_png(data))


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize("frames", [1, 3])
def test_webp(daemon, mode, lossless, frames):
    image = photo(mode=mode)
    more = [image.rotate(90 * turn) for turn in range(1, frames)]
    data = save(image, "WEBP", lossless=lossless, save_all=True, append_images=more)
    assert_decodes(daemon, data, load(data, mode))


def test_webp_whose_first_frame_is_smaller_than_its_canvas(daemon):
    first = Image.new("RGBA", (40, 30))
    first.paste(photo(8, 10), (12, 6))
    more = [photo(30, 40, "RGBA")]
    data = save(first, "WEBP", lossless=True, save_all=True, append_images=more)
    assert_decodes(daemon, data, np.asarray(first))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "layout",
    [{}, {"tile": (16, 32)}, {"planar": True}, {"tile": (16, 16), "planar": True}],
    ids=str,
)
def test_tiff_layouts(daemon, order, layout):
    for dtype in (np.uint8, np.uint16, np.float32):
        for channels in (1, 2, 3, 4):
            samples = noise(37, 21, channels, dtype)
            alpha = {} if channels % 2 else {338: [2]}
            data = tiff(samples, 2 if channels > 2 else 1, order=order, tags=alpha, **layout)
            assert_decodes(daemon, data, samples)


@pytest.mark.parametrize(
    ("mode", "compression", "result"),
    [("RGB", name, "RGB") for name in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg")]
    + [("1", "group3", "L"), ("1", "group4", "L"), ("P", "tiff_lzw", "RGB"), ("PA", None, "RGBA")]
    + [("YCbCr", "jpeg", "RGB"), ("L", "jpeg", "L")],
)
def test_tiff_as_editors_and_scanners_save_it(daemon, mode, compression, result):
    image = photo(mode="P").convert(mode) if mode == "PA" else photo(mode=mode)
    more = [image.rotate(180)]
    data = save(image, "TIFF", compression=compression, save_all=True, append_images=more)
    assert_decodes(daemon, data, load(data, result))


def test_tiff_with_sloppy_tags(daemon):
    grey = noise(4, 5)
    assert_decodes(daemon, tiff(grey, 1, tags={274: [0], 296: [0], 305: [1], 65000: [1]}), grey)


def test_big_tiff(daemon):
    assert_decodes(daemon, save(photo(), "TIFF", big_tiff=True), np.asarray(photo()))


def test_tiff_in_ycbcr(daemon):
    data = tiff(np.asarray(photo(mode="YCbCr")), 6, tags={530: [1, 1]})
    assert_decodes(daemon, data, np.asarray(photo()), levels=3)


@pytest.mark.parametrize("bits", [1, 2, 4, 12])
def test_tiff_with_few_bits(daemon, bits):
    samples = noise(9, 11, 1, np.uint16) >> (16 - bits)
    dtype = np.uint8 if bits <= 8 else np.uint16
    light = np.round(samples / (2**bits - 1) * np.iinfo(dtype).max).astype(dtype)
    assert_decodes(daemon, tiff(samples, 1, bits=bits), light)
    assert_decodes(daemon, tiff(samples, 0, bits=bits), ~light)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.uint32, np.float16, np.float64])
def test_tiff_of_other_numbers_keeps_their_values(daemon, dtype):
    samples = (noise(9, 11).astype(int) - (0 if dtype == np.uint32 else 128)).astype(dtype)
    assert_decodes(daemon, tiff(samples, 1, order=">"), samples.astype(np.float32))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "kind, words, values",
    [
        (1, [1, 0x123456, 0xFFFFFF], [1, 0x123456, 0xFFFFFF]),
        (2, [0x7FFFFF, 0x800000, 0xFFFFFE], [2**23 - 1, -(2**23), -2]),
        (3, [0x3F0000, 0xC08001, 0x000001], [1, -3 - 2**-15, 2**-78]),
    ],
)
def test_tiff_of_24_bits(daemon, order, kind, words, values):
    stored = [int.from_bytes(word.to_bytes(3, "little")) for word in words]
    data = tiff([stored if order == "<" else words], 1, order=order, bits=24, tags={339: [kind]})
    assert_decodes(daemon, data, np.array([values], np.float32))


def test_tiff_extra_samples(daemon):
    rgba = noise(9, 11, 4)
    assert_decodes(daemon, tiff(rgba, 2), rgba)  # As OpenCV writes alpha: without a word.
    assert_decodes(daemon, tiff(rgba, 2, tags={338: [0]}), rgba[..., :3])
    premultiplied = np.array([[[50, 0, 100, 100], [0, 0, 0, 0], [1, 2, 3, 255]]], np.uint8)
    straight = np.array([[[128, 0, 255, 100], [0, 0, 0, 0], [1, 2, 3, 255]]], np.uint8)
    assert_decodes(daemon, tiff(premultiplied, 2, tags={338: [1]}), straight)


@pytest.mark.parametrize(("mode", "result"), [("1", "L"), ("L", "L"), ("P", "RGB"), ("RGB", "RGB")])
def test_bmp(daemon, mode, result):
    image = photo(mode=mode)
    assert_decodes(daemon, save(image, "BMP"), np.asarray(image.convert(result)))


def test_bmp_headers_and_masks(daemon):
    rgba = noise(5, 7, 4)
    rgb, bgr, bgra = rgba[..., :3], rgba[..., 2::-1], rgba[..., [2, 1, 0, 3]]
    masks = struct.pack("<4I", 0xFF, 0xFF00, 0xFF0000, 0xFF000000)
    assert_decodes(daemon, bmp(7, -5, 24, bmp_rows(bgr[::-1])), rgb)
    assert_decodes(daemon, bmp(7, 5, 24, bmp_rows(bgr), palette=bytes(1024)), rgb)
    assert_decodes(daemon, bmp(7, 5, 32, bmp_rows(bgra)), rgb)
    assert_decodes(daemon, bmp(7, 5, 32, bmp_rows(rgba), compression=3, palette=masks[:12]), rgb)
    for extra in (masks, masks + bytes(52), masks + bytes(68)):
        assert_decodes(daemon, bmp(7, 5, 32, bmp_rows(rgba), compression=3, extra=extra), rgba)
    fives = rgb.astype(np.uint16) >> 3
    words = (fives @ [1024, 32, 1]).astype("<u2")
    assert_decodes(daemon, bmp(7, 5, 16, bmp_rows(words)), (fives * 255 // 31).astype(np.uint8), 1)


def test_bmp_indices_past_the_palette_are_black(daemon):
    data = bmp(3, 1, 2, bmp_rows(pack_bits([[0, 1, 3]], 2)), palette=b"\1\2\3\0\4\5\6\0")
    assert_array_equal(decode(daemon, data), [[[3, 2, 1], [6, 5, 4], [0, 0, 0]]])


@pytest.mark.parametrize(
    ("bits", "commands"),
    [
        (8, "0201 0003 020304 00  0000  0002 0201 0205  0001"),
        (4, "0211 0003 2340       0000  0002 0201 0255  0001"),
    ],
)
def test_bmp_with_runs(daemon, bits, commands):
    palette = np.pad(PALETTE[:16, ::-1], [(0, 0), (0, 1)]).tobytes()
    data = bmp(5, 3, bits, bytes.fromhex(commands), compression=8 // bits, palette=palette)
    assert_decodes(daemon, data, PALETTE[[[0, 0, 5, 5, 0], [0] * 5, [1, 1, 2, 3, 4]]])


@pytest.mark.parametrize(
    "options", [{"interlace": False}, {"interlace": True}, {"transparency": 7}], ids=str
)
@pytest.mark.parametrize("colors", [2, 200])
def test_gif(daemon, options, colors):
    image = photo(150, 201).quantize(colors)
    data = save(image, "GIF", save_all=True, append_images=[image.rotate(180)], **options)
    assert_array_equal(load(save(decode(daemon, data), "PNG"), "RGBA"), load(data, "RGBA"))


def test_gif_that_goes_on_with_a_full_code_table(daemon):
    indices = noise(100, 120)
    assert_array_equal(load(gif(indices, PALETTE), "RGB"), PALETTE[indices])
    assert_decodes(daemon, gif(indices, PALETTE), PALETTE[indices])


def test_gif_whose_first_frame_is_smaller_than_its_screen(daemon):
    indices, expected = noise(3, 4), np.zeros((8, 9, 4), np.uint8)
    expected[1:4, 2:6] = np.dstack([PALETTE[indices], np.full((3, 4), 255)])
    assert_decodes(daemon, gif(indices, PALETTE, screen=(9, 8), corner=(2, 1)), expected)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize(
    "options", [{}, {"rle": True, "orientation": 1, "id_section": b"made by a test"}], ids=str
)
def test_tga(daemon, mode, options):
    image = photo(mode="RGBA").convert(mode) if "A" in mode else photo(mode=mode)
    expected = np.asarray(image.convert("RGB") if mode == "P" else image)
    assert_decodes(daemon, save(image, "TGA", **options), expected)


def test_tga_from_right_to_left_with_an_unused_fourth_byte(daemon):
    data = struct.pack("<2xB9xHHBB", 2, 2, 1, 32, 0x10) + b"\1\2\3\0\4\5\6\0"
    assert_array_equal(decode(daemon, data), [[[6, 5, 4, 255], [3, 2, 1, 255]]])


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"P1\n# a comment\n3 2\n010\n1 1 0", [[255, 0, 255], [0, 0, 255]]),
        (b"P2 3 1 15 0 5 15", [[0, 85, 255]]),
        (b"P2\r\n2 1\r\n1000\r\n0 1000\r\n", [[0, 65535]]),
        (b"P3\n1 1 # size\n255\n1 2 3\n", [[[1, 2, 3]]]),
        (b"P4\n9 1\n\x80\x80", [[0, *[255] * 7, 0]]),
        (b"P5\n2 1\n255\n\n ", [[10, 32]]),
        (b"P5\r\n2 1\r\n255\r\n\1\2", [[1, 2]]),
        (b"P5 1 1 65535\n\1\2", [[258]]),
        (b"P6\n1 1\n3\n\0\1\3", [[[0, 85, 255]]]),
        (
            b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\nab",
            [[[97, 98]]],
        ),
    ],
)
def test_pnm(daemon, data, expected):
    assert decode(daemon, data).tolist() == expected


@pytest.mark.parametrize("extension", [".png", ".tiff", ".pam", ".bmp", ".webp"])
def test_files_from_opencv(daemon, extension):
    bgr = noise(9, 11, 4 if extension in (".png", ".tiff") else 3)
    rgb = bgr[..., [2, 1, 0, 3][: bgr.shape[2]]]
    data = cv2.imencode(extension, bgr)[1].tobytes()
    assert_decodes(daemon, data, bgr if extension == ".pam" else rgb)  # It swaps no PAM.


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
def test_npy_of_every_dtype(daemon, order, byte_order):
    kept = {"u1": "u1", "u2": "u2"}
    for code in ("u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"):
        values = noise(5, 7, 3).astype(int) - (0 if code[0] == "u" else 128)
        array = np.asarray(values / 7 if code[0] == "f" else values, byte_order + code, order)
        assert_decodes(daemon, to_npy(array), array.astype(kept.get(code, "f4")))


def test_npy_masks_shapes_and_versions(daemon):
    grey = noise(5, 7)
    assert_decodes(daemon, to_npy(grey > 100), (grey > 100) * np.uint8(255))
    assert_decodes(daemon, to_npy(grey[..., None]), grey)
    assert decode(daemon, to_npy(np.array([[-(2**24), 2**24]]))).tolist() == [[-(2**24), 2**24]]
    for version in ((2, 0), (3, 0)):
        file = io.BytesIO()
        np.lib.format.write_array(file, grey, version)
        assert_decodes(daemon, file.getvalue(), grey)


def test_npy_from_another_writer(daemon):
    floats = noise(2, 3, 1, np.float32)
    header = b'{"shape":(2L,3L),"fortran_order":False,"descr":"<f4"}'  # Leaves them unaligned.
    data = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + floats.tobytes()
    assert_decodes(daemon, data, floats)


@pytest.mark.parametrize(("name", "dtype"), [("u8", "u1"), ("u16", "u2"), ("f32", "f4")])
def test_bare_samples(daemon, name, dtype):
    samples = noise(5, 7, 3, np.dtype(dtype))
    options = {"input_shape": "7x5x3", "input_type": name}
    assert_array_equal(decode(daemon, samples.tobytes(), **options), samples)
    short = daemon.post("/v1/process", params=options, data=samples.tobytes()[1:])
    assert_problem(short, 400, "bad_parameter", str(samples.nbytes), str(samples.nbytes - 1))


def test_the_format_comes_from_the_bytes(daemon):
    data, path = save(photo(), "PNG"), "/v1/process?format=npy"
    for response in (
        daemon.post(path, data=data, headers={"Content-Type": "image/jpeg"}),
        daemon.post(path, data=data),
        daemon.post(path, data=iter([data[:3], data[3:100], data[100:]])),
        daemon.post(path, files={"image": ("photo.jpg", data, "image/jpeg")}),
    ):
        assert_array_equal(from_npy(response.content), photo())


@pytest.mark.parametrize(
    ("compression", "mode"),
    [
        ("raw", "RGBA"),
        ("tiff_lzw", "RGB"),
        ("tiff_adobe_deflate", "RGB"),
        ("packbits", "RGB"),
        ("jpeg", "YCbCr"),
        ("group4", "1"),
    ],
)
def test_tiff_of_one_large_strip(daemon, compression, mode):
    """Over 4 MiB, a strip is read row by row."""
    image = photo(1200, 1200, mode) if mode != "1" else photo(60, 60, "L").convert("1")
    image = image.resize((6000, 6000)) if mode == "1" else image
    data = save(image, "TIFF", compression=compression, strip_size=1 << 30)
    expected = load(data, {"1": "L", "YCbCr": "RGB"}.get(mode, mode))
    assert_array_equal(decode(daemon, data), expected)
