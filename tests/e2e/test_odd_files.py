"""Files that are unusual, untidy or cut off, and the options that say how to read them."""

import io
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps

from convert import convert, decode
from daemon import assert_problem, from_npy, to_npy
from handmade import (
    bmp,
    bmp_rows,
    exif,
    load,
    noise,
    pack_bits,
    photo,
    png,
    png_chunk,
    png_of_chunks,
    save,
    tiff,
)


def send(daemon, data, **options):
    return daemon.post("/v1/process", params={"format": "npy"} | options, data=data)


def read(daemon, data, **options):
    """The samples, and the warnings."""
    response = send(daemon, data, **options)
    assert response.status_code == 200, response.text
    load_samples = load if "format" in options else from_npy
    return load_samples(response.content), response.headers.get("Rasterd-Warning")


def assert_reads(daemon, data, expected, warning=None, **options):
    samples, found = read(daemon, data, **options)
    assert_array_equal(samples, expected)
    assert found == warning


def text_chunk(kind, keyword, text):
    head = {b"tEXt": b"\0", b"zTXt": b"\0\0", b"iTXt": b"\0\1\0en\0\0"}[kind]
    return png_chunk(kind, keyword + head + (text if kind == b"tEXt" else zlib.compress(text)))


def raw_profile(kind, name, data):
    text = f"\n{name}\n{len(data):8}\n{data.hex(chr(10), -36)}\n"
    return text_chunk(kind, f"Raw profile type {name}".encode(), text.encode())


def adobe_rgb_tags(space, index=None, primaries=None):
    tags = Image.Exif()
    tags[0x8769] = {0xA001: space} | ({0xA005: {1: index}} if index else {})
    if primaries:
        tags[0x13F] = primaries
    return tags.tobytes()


ADOBE_PRIMARIES = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
GREEN, GREEN_IN_SRGB = np.full((8, 8, 3), (61, 160, 80), np.uint8), (0, 161, 73)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("naming", [(0xFFFF, "R03"), (2,), (0xFFFF, None, ADOBE_PRIMARIES)])
def test_adobe_rgb_named_in_exif(daemon, kind, naming):
    data = save(GREEN, kind, exif=adobe_rgb_tags(*naming), quality=100, lossless=True)
    assert_allclose(decode(daemon, data, ops="srgb")[0, 0].astype(int), GREEN_IN_SRGB, atol=1)
    for first, second in (("flip", "srgb"), ("srgb", "srgb")):
        answer = convert(daemon, data, "png", ops=first, metadata="all")
        assert_allclose(decode(daemon, answer, ops=second)[0, 0].astype(int), GREEN_IN_SRGB, atol=1)


@pytest.mark.parametrize("naming", [(1, "R98"), (0xFFFF,), (0xFFFF, "R98")])
def test_other_exif_is_srgb(daemon, naming):
    assert_reads(daemon, save(GREEN, "PNG", exif=adobe_rgb_tags(*naming)), GREEN, ops="srgb")


def fixed(kind, *values):
    return png_chunk(kind, struct.pack(f">{len(values)}I", *(round(v * 1e5) for v in values)))


LINEAR = fixed(b"gAMA", 1)
COLOR_CHUNKS = {
    "gAMA": (LINEAR, (134, 208, 152)),
    "cICP": (png_chunk(b"cICP", bytes([1, 8, 0, 1])), (134, 208, 152)),
    "cHRM": (
        fixed(b"gAMA", 256 / 563) + fixed(b"cHRM", 0.3127, 0.329, *ADOBE_PRIMARIES),
        GREEN_IN_SRGB,
    ),
    "gamma 2.2": (fixed(b"gAMA", 1 / 2.2), GREEN[0, 0]),
    "sRGB wins": (LINEAR + png_chunk(b"sRGB", b"\0"), GREEN[0, 0]),
    "cICP wins": (LINEAR + png_chunk(b"cICP", bytes([1, 13, 0, 1])), GREEN[0, 0]),
    "gamma 0": (fixed(b"gAMA", 0), GREEN[0, 0]),
}


@pytest.mark.parametrize("name", COLOR_CHUNKS)
def test_a_png_names_its_color_space(daemon, name):
    chunks, expected = COLOR_CHUNKS[name]
    data = png(GREEN, 8, 2, chunks)
    carried = convert(daemon, data, "tiff")
    assert_array_equal(load(carried), GREEN)
    for file in (data, carried):
        assert_allclose(decode(daemon, file, ops="srgb")[0, 0].astype(int), expected, atol=1)


def test_linear_grey_and_hdr_png(daemon):
    assert_reads(daemon, png(np.full((2, 2), 128), 8, 0, LINEAR), 188, ops="srgb")
    pq = png_chunk(b"cICP", bytes([9, 16, 0, 1]))
    answer = convert(daemon, png(GREEN, 8, 2, pq), "png")
    assert pq in answer
    assert_array_equal(load(answer), GREEN)


XMP = b"XML:com.adobe.xmp"
TURNING_CHUNKS = {
    "tEXt": raw_profile(b"tEXt", "exif", b"Exif\0\0" + exif(6)),
    "zTXt": raw_profile(b"zTXt", "exif", exif(6, ">")),
    "iTXt": raw_profile(b"iTXt", "exif", exif(6)),
    "bare": text_chunk(b"tEXt", b"exif", b"Exif\0\0" + exif(6)),
    "XMP attribute": text_chunk(b"iTXt", XMP, b'<a tiff:Orientation="6"/>'),
    "XMP element": text_chunk(b"iTXt", XMP, b"<tiff:Orientation>6</tiff:Orientation>"),
    "EXIF wins": png_chunk(b"eXIf", exif(6)) + text_chunk(b"iTXt", XMP, b'tiff:Orientation="3"'),
}


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("name", TURNING_CHUNKS)
def test_a_png_is_upright_as_pillow_has_it(daemon, name, place):
    data = png(noise(3, 5, 3), 8, 2, **{place: TURNING_CHUNKS[name]})
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert upright.shape == (5, 3, 3)
    assert_reads(daemon, data, upright)


@pytest.mark.parametrize("dtype", [np.int16, np.int32])
@pytest.mark.parametrize("make", [to_npy, lambda samples: tiff(samples, 1)], ids=["npy", "tiff"])
def test_integers_keep_their_values(daemon, make, dtype):
    heights = np.arange(-10, 32758, dtype=dtype).reshape(128, 256)
    assert_reads(daemon, make(heights), heights)
    assert_reads(daemon, make(heights), heights.clip(0), "clipped", format="png")
    assert_reads(daemon, make(heights + 10), heights[:, ::-1] + 10, format="png", ops="flip")
    stretched, warning = read(daemon, make(heights), format="png", ops="convert(range=-10,32757)")
    assert (stretched.min(), stretched.max(), warning) == (0, 65535, None)


def test_floats_past_white_are_clipped(daemon):
    samples = np.array([[0, 1], [1, 0]], np.float32)
    assert_reads(daemon, to_npy(samples), 65535 * samples, format="png")
    assert_reads(daemon, to_npy(2 * samples), 65535 * samples, "clipped", format="png")


def test_nodata(daemon):
    samples = noise(9, 7, 3, np.float32)
    samples[1, 2, 0], samples[8, 6, 2], samples[0, 0, 1] = np.nan, np.inf, -np.inf
    filled = np.where(np.isfinite(samples), samples, -9999)
    for data, options in (
        (to_npy(samples), {}),
        (to_npy(samples.astype(">f8")), {}),
        (tiff(samples, 2), {}),
        (samples.tobytes(), {"input_shape": "7x9x3", "input_type": "f32"}),
    ):
        assert_reads(daemon, data, filled, nodata=-9999, **options)
        assert_problem(send(daemon, data, **options), 422, "damaged_image", "nodata=")
    assert_problem(send(daemon, to_npy(samples), nodata="nan"), 400, "bad_parameter", "nodata")


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("count", [2, 3, 4, 40])
def test_bands(daemon, count, planar):
    bands = noise(7, 6, count, np.uint16)
    data = tiff(bands, 1, planar=planar, tags={338: [0] * (count - 1)})
    assert_reads(daemon, data, bands[..., 0], "bands-dropped")
    assert_reads(daemon, data, bands, alpha=False)
    assert not daemon.post("/v1/info?alpha=false", data=data).json()["has_alpha"]


@pytest.mark.parametrize("big", [False, True])
def test_pages(daemon, big):
    pages = [noise(4 + i, 9 - i, 3 if i % 2 else 1, seed=i) for i in range(5)]
    more = [Image.fromarray(page) for page in pages[1:]]
    data = save(pages[0], "TIFF", save_all=True, append_images=more, big_tiff=big)
    assert_reads(daemon, data, pages[0], "pages-dropped")
    for number, page in enumerate(pages):
        assert_reads(daemon, data, page, page=number)
    assert daemon.post("/v1/info?page=3", data=data).json()["frames"] == 5
    assert_problem(send(daemon, data, page=5), 400, "bad_parameter", "page", "5 frames or pages")
    assert_problem(send(daemon, save(pages[0], "JPEG"), page=1), 400, "bad_parameter", "page")


def test_pages_in_a_circle_count_once(daemon):
    data = bytearray(tiff(noise(3, 3), 1))
    struct.pack_into("<I", data, 10 + 12 * data[8], 8)
    assert daemon.post("/v1/info", data=bytes(data)).json()["frames"] == 1


def test_info(daemon):
    data = save(photo(mode="RGBA"), "PNG", exif=exif(8), dpi=(300, 300))
    expected = {"width": 45, "frames": 1, "has_alpha": True, "orientation": 8}
    expected["resolution"] = {"x": 300, "y": 300, "unit": "inch"}
    assert expected.items() <= daemon.post("/v1/info", data=data).json().items()


def test_lab(daemon):
    srgb, space = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    lab = ImageCms.profileToProfile(photo(), srgb, space, outputMode="LAB")
    lab.putpixel((0, 0), (255, 128, 128))
    expected = ImageCms.profileToProfile(
        lab, space, srgb, outputMode="RGB", flags=ImageCms.Flags.NOOPTIMIZE
    )
    signed = np.frombuffer(lab.tobytes(), np.uint8).reshape(45, 67, 3)
    deep = signed * np.array([257, 256, 256], np.uint16)
    offset = signed ^ np.array([0, 128, 128], np.uint8)
    for data, scale in (
        (save(lab, "TIFF"), 1),
        (tiff(offset, 9), 1),
        (tiff(deep, 8), 257),
        (tiff(offset * np.uint16(256), 9), 257),
    ):
        samples = decode(daemon, data) / scale
        assert_allclose(samples, expected, atol=1)
        assert_allclose(samples[0, 0], 255, atol=0.01)


def test_a_bmp_whose_alpha_is_all_zero_is_opaque(daemon):
    masks = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    pixels = np.full((2, 3, 4), (50, 100, 200, 0), np.uint8)
    opaque = decode(daemon, bmp(3, 2, 32, bmp_rows(pixels), compression=3, extra=masks))
    assert_array_equal(opaque, np.full((2, 3, 4), (200, 100, 50, 255)))
    pixels[1, 2, 3] = 1
    faint = decode(daemon, bmp(3, 2, 32, bmp_rows(pixels), compression=3, extra=masks))
    assert_array_equal(faint[..., 3], pixels[..., 3])


def test_a_bmp_of_ten_bits(daemon):
    levels = noise(3, 5, 3, np.uint16).astype(np.uint32) >> 6
    pixels = levels[..., 0] << 20 | levels[..., 1] << 10 | levels[..., 2]
    masks = struct.pack("<3I", 1023 << 20, 1023 << 10, 1023)
    data = bmp(5, 3, 32, bmp_rows(pixels), compression=3, palette=masks)
    assert_reads(daemon, data, np.round(levels * 65535 / 1023))


def test_a_tga_whose_palette_starts_late(daemon):
    palette, indices = noise(1, 4, 3)[0], noise(3, 5) % 4
    head = struct.pack("<xBBHHB4xHHBB", 1, 1, 100, 4, 24, 5, 3, 8, 0x20)
    data = head + palette[:, ::-1].tobytes() + (indices + 100).tobytes()
    assert_reads(daemon, data, palette[indices])


def test_a_jpeg_that_gives_its_height_last(daemon, executor):
    data = save(photo(), "JPEG", restart_marker_rows=1)
    at = data.index(b"\xff\xc0") + 5
    late = data[:at] + b"\0\0" + data[at + 2 : -2] + b"\xff\xdc\0\4" + data[at : at + 2] + data[-2:]
    assert_reads(daemon, late, load(data), executor=executor)


def test_a_tiff_with_blocks_left_out_or_too_long(daemon):
    samples = noise(10, 8)
    assert_reads(daemon, tiff(samples, 1, tags={279: [40, 4000]}), samples)
    sparse = tiff(samples, 1, tags={273: [4096, 0], 279: [40, 0]})
    assert_reads(daemon, sparse, np.vstack([samples[:5], 0 * samples[5:]]))
    packed = tiff(np.frombuffer(zlib.compress(samples), np.uint8)[None], 1)[4096:]
    fields = {256: [8], 257: [10], 259: [8], 278: [10], 279: [4000]}
    deflated = tiff(samples[:1], 1, tags=fields)[:4096] + packed
    assert_reads(daemon, deflated, samples)
    assert_problem(send(daemon, deflated[:-20]), 422, "damaged_image", "cut off")


def interlaced_png(samples):
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
    parts = [samples[y::down, x::across] for x, y, across, down in [*passes, (0, 1, 1, 2)]]
    lines = b"".join(b"\0" + row.tobytes() for part in parts for row in pack_bits(part, 8))
    data = png_of_chunks(samples.shape[1::-1], 8, 2, png_chunk(b"IDAT", zlib.compress(lines)))
    return data[:8] + png_chunk(b"IHDR", data[16:28] + b"\1") + data[33:]


def webp_that_ends_in_padding():
    files = (save(photo(height), "WEBP", lossless=True) for height in range(20, 60))
    return next(data for data in files if data[16] % 2)


PHOTO = photo(96, 128)
PNG, JPEG = save(PHOTO, "PNG"), save(PHOTO, "JPEG", quality=95)
PROGRESSIVE = save(PHOTO, "JPEG", progressive=True)
UNTIDY = {
    "png without IEND": (PNG, 12),
    "png in IEND": (PNG, 5),
    "png without CRC": (PNG, 16),
    "png without Adler": (PNG, 20),
    "interlaced png": (interlaced_png(np.asarray(PHOTO)), 20),
    "jpeg": (JPEG, 2),
    "progressive jpeg": (PROGRESSIVE, 2),
    "progressive jpeg in EOI": (PROGRESSIVE, 1),
    "progressive jpeg in a comment": (PROGRESSIVE[:-2] + b"\xff\xfe\0\x06text\xff\xd9", 4),
    "webp without padding": (webp_that_ends_in_padding(), 1),
    "webp in XMP": (save(PHOTO, "WEBP", xmp=b"<x></x>"), 4),
    "gif": (save(PHOTO, "GIF"), 1),
    "bmp without padding": (save(photo(), "BMP"), 3),
}


@pytest.mark.parametrize("name", UNTIDY)
def test_a_file_with_every_pixel_is_read(daemon, executor, name):
    data, missing = UNTIDY[name]
    assert_reads(daemon, data[:-missing], decode(daemon, data), executor=executor)


def test_a_file_that_was_never_finished_off_is_read(daemon):
    grey, packer = noise(4, 4), zlib.compressobj()
    lines = np.pad(grey, [(0, 0), (1, 0)]).tobytes()
    for stream in (
        packer.compress(lines) + packer.flush(zlib.Z_SYNC_FLUSH),
        zlib.compress(lines)[:-4],
    ):
        assert_reads(daemon, png_of_chunks((4, 4), 8, 0, png_chunk(b"IDAT", stream)), grey)
    assert_reads(daemon, PROGRESSIVE[:-2] + JPEG, load(PROGRESSIVE))
    for data in (webp_that_ends_in_padding(), save(PHOTO, "WEBP")):
        for error in (-4, -1, 4, 100):
            wrong = data[:4] + struct.pack("<I", len(data) - 8 + error) + data[8:] + bytes(4)
            assert_reads(daemon, wrong, load(data))


@pytest.mark.parametrize("frames", [1, 3])
def test_an_extended_webp_with_a_wrong_length(daemon, frames):
    first, *more = (photo(20, 20, "RGBA").rotate(90 * turn) for turn in range(frames))
    data = save(first, "WEBP", save_all=True, append_images=more, exif=exif(3))
    assert data[12:16] == b"VP8X"
    last = decode(daemon, data, page=frames - 1)
    for length in (0, 22, *(len(data) - 8 + error for error in (-12, -8, -4, -1, 1, 4, 8))):
        wrong = data[:4] + struct.pack("<I", length) + data[8:]
        assert_array_equal(decode(daemon, wrong, page=frames - 1), last)


def test_frames_past_a_webps_end_are_ignored_and_missing_ones_are_noticed(daemon):
    data = save(PHOTO, "WEBP", save_all=True, append_images=[PHOTO.rotate(90)])
    last = data.rindex(b"ANMF")
    assert daemon.post("/v1/info", data=data + data[last:]).json()["frames"] == 2
    assert (
        daemon.post("/v1/process", data=data[:last]).headers["Rasterd-Warning"] == "frames-dropped"
    )
    assert "cut off" in daemon.post("/v1/process?page=1", data=data[:last]).json()["detail"]


def test_an_end_that_may_have_mattered_gets_a_warning(daemon):
    pixels = np.asarray(PHOTO)
    for data in (
        png(pixels, 8, 2, after=png_chunk(b"eXIf", exif(3)))[:-20],
        save(PHOTO, "WEBP", lossless=True, exif=exif(3))[:-9],
        save(PHOTO, "TIFF", compression="tiff_lzw", tiffinfo={315: "Ann Other"})[:-3],
    ):
        assert_reads(daemon, data, pixels, "incomplete")
    assert_reads(daemon, b"P2 2 1 255 7 12", [[7, 12]], "incomplete")


@pytest.mark.parametrize("end", [b"", b"\xff\xd9"])
@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_ends_in_its_last_block(daemon, executor, end, options):
    data = save(noise(96, 128, 3), "JPEG", subsampling=0, **options)
    samples, warning = read(daemon, data[:-12] + end, executor=executor)
    assert warning == "incomplete"
    differs = (samples != load(data)).any(axis=2)
    assert not differs[:-8].any() and not differs[:, :-8].any()
    response = send(daemon, data[:-300] + end, executor=executor)
    assert_problem(response, 422, "damaged_image", "cut off", "lenient=true")


CUT = {
    "jpeg": JPEG,
    "jpeg restarts": save(PHOTO, "JPEG", restart_marker_blocks=3),
    "jpeg progressive": PROGRESSIVE,
    "png": PNG,
    "png alpha": save(photo(96, 128, "RGBA"), "PNG"),
    "png interlaced": interlaced_png(np.asarray(PHOTO)),
}


@pytest.mark.parametrize("name", CUT)
def test_lenient_gives_what_is_there(daemon, name):
    data = CUT[name]
    whole = decode(daemon, data)
    assert_reads(daemon, data, whole, lenient=True)
    ends = {*range(len(data) // 2, len(data) - 200, len(data) // 16)}
    if name.startswith("jpeg"):
        markers = [at for at in range(min(ends), max(ends)) if data[at] == 0xFF and data[at + 1]]
        ends |= {at + step for at in markers[:4] for step in (0, 1, 2, 5)}
    for end in sorted(ends):
        assert_problem(send(daemon, data[:end]), 422, "damaged_image", "lenient=true")
        samples, warning = read(daemon, data[:end], lenient=True)
        assert warning == "incomplete"
        if "progressive" in name or "interlaced" in name:
            assert np.abs(samples - whole.astype(int)).mean() < 16
        else:
            assert_array_equal(samples[:14], whole[:14])
            assert_array_equal(samples[-1, -1], 0 if "alpha" in name else 128)


def test_a_lossless_webp_stays_lossless(daemon):
    lossless, lossy = save(PHOTO, "WEBP", lossless=True), save(PHOTO, "WEBP")
    assert_array_equal(load(daemon.post("/v1/process", data=lossless).content), PHOTO)
    for data, query in (
        (lossless, "quality=85"),
        (lossless, "lossless=false"),
        (lossy, ""),
        (PNG, "format=webp"),
    ):
        assert daemon.post(f"/v1/process?{query}", data=data).content[12:16] == b"VP8 "
