"""AVIF and JPEG XL, in and out, against the formats' own tools and Pillow."""

import io
import random
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps, ImageSequence

import samples
from convert import convert, decode
from daemon import Daemon, assert_problem, to_npy
from handmade import (
    display_p3,
    exif,
    grey_profile,
    load,
    noise,
    photo,
    press_profile,
    save,
    scanner_profile,
    through_lcms,
)
from modern_tools import avifdec, avifenc, cjxl, djxl, jxl_of_inks, run_tool
from samples import psnr, to_unit

FORMATS = ["avif", "jxl"]
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Label="a tree"/>
</rdf:RDF></x:xmpmeta>"""


def picture(channels=3, dtype=np.uint8, height=45, width=67):
    color = np.asarray(photo(height, width))
    alpha = np.add.outer(np.arange(height), np.arange(width) * 6).clip(0, 255).astype(np.uint8)
    planes = [color if channels > 2 else color[..., 1]] + [alpha] * (1 - channels % 2)
    return samples.from_unit(np.dstack(planes) / 255, dtype).squeeze()


def as_color(array):
    """Some decoders give grey as RGB."""
    array = to_unit(array).astype(np.float32)
    return array[..., [0, 0, 0, 1][: array.shape[2] + 2]] if array.shape[2] < 3 else array


def outside_decoder(name):
    return avifdec if name == "avif" else djxl


def info(daemon, data):
    response = daemon.post("/v1/info", data=data)
    assert response.status_code == 200, response.text
    return response.json()


def post(daemon, data, **options):
    return daemon.post("/v1/process", params=options, data=data)


@pytest.mark.parametrize("depth", [8, 10, 12])
@pytest.mark.parametrize(("yuv", "channels"), [(420, 3), (422, 4), (444, 4), (400, 1), (400, 2)])
def test_avif_of_every_layout(daemon, depth, yuv, channels):
    scale = "limited" if yuv == 422 else "full"
    data = avifenc(picture(channels), "--depth", depth, "--yuv", yuv, "--range", scale)
    actual = decode(daemon, data)
    assert actual.dtype == (np.uint8 if depth == 8 else np.uint16)
    assert actual.shape == picture(channels).shape
    assert_allclose(as_color(actual), as_color(avifdec(data)), atol=2.01 / 255)
    assert psnr(actual, picture(channels)) > 25


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirror", [None, 0, 1])
def test_avif_is_cropped_then_turned_then_mirrored(daemon, turns, mirror):
    options = ["--crop", "3,5,40,21", "--irot", turns] + ["--imir", mirror] * (mirror is not None)
    expected = np.rot90(picture(4)[5:26, 3:43], turns)
    expected = expected if mirror is None else np.flip(expected, mirror)
    assert_array_equal(decode(daemon, avifenc(picture(4), "--lossless", *options)), expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_orientation_is_applied_once(daemon, orientation):
    tagged = {"exif": b"Exif\0\0" + exif(orientation), "quality": 95}
    jpeg = save(photo(), "JPEG", subsampling=0, **tagged)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(jpeg))))
    for data in (save(photo(), "AVIF", **tagged), cjxl(jpeg, name="in.jpg")):
        assert psnr(decode(daemon, data), upright) > 28


def test_avif_grid_and_premultiplied_alpha(daemon):
    large = picture(4, height=192, width=256)
    assert_array_equal(decode(daemon, avifenc(large, "--lossless", "--grid", "4x3")), large)
    data = avifenc(picture(4), "--premultiply", "--yuv", 444, "--min", 0, "--max", 0)
    solid = picture(4)[..., 3] > 100
    assert_allclose(decode(daemon, data)[solid].astype(int), picture(4)[solid], atol=5)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_jxl_of_every_layout(daemon, channels, dtype):
    original = picture(channels, dtype)
    assert_array_equal(decode(daemon, cjxl(original, "--distance=0")), original, strict=True)
    lossy = cjxl(original, "--distance=1")
    assert_allclose(to_unit(decode(daemon, lossy)), to_unit(djxl(lossy)), atol=1.01 / 255)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("alphas", [0, 1])
def test_jxl_in_cmyk(daemon, dtype, alphas):
    stored = np.dstack([noise(3, 300, 4), photo(3, 300, "L")])[..., : 4 + alphas]
    inks = Image.frombytes("CMYK", (300, 3), stored[..., :4].tobytes())
    data = jxl_of_inks(samples.from_unit(stored / 255, dtype), press_profile())
    assert "Rasterd-Warning" not in post(daemon, data).headers
    result = decode(daemon, data)
    assert result.dtype == dtype
    expected = np.dstack([through_lcms(inks, press_profile()), stored[..., 4:]])
    assert_allclose(255 * to_unit(result), expected, atol=3)


def test_public_files(daemon, images):
    paths = [*images.glob("*/*.avif"), *images.glob("*/*.jxl")]
    assert len(paths) >= 7
    for path in paths:
        data = path.read_bytes()
        if path.suffix == ".jxl":
            expected = djxl(data)
        else:
            expected = np.asarray(ImageOps.exif_transpose(Image.open(path)))
        actual = to_unit(decode(daemon, data))
        assert_allclose(actual, to_unit(expected), atol=2.01 / 255, err_msg=path.name)


def animation(name):
    """Four frames of a tenth to four tenths of a second, and their pixels."""
    frames = [np.roll(picture(), 9 * index, 1) for index in range(4)]
    first, *rest = map(Image.fromarray, frames)
    timing = {"save_all": True, "append_images": rest, "duration": [100, 200, 300, 400]}
    if name == "avif":
        return save(first, "AVIF", quality=95, subsampling="4:4:4", speed=9, **timing), frames
    return cjxl(save(first, "PNG", **timing), "--distance=0"), frames


@pytest.mark.parametrize("name", FORMATS)
def test_a_page_of_an_animation(daemon, name):
    data, frames = animation(name)
    assert info(daemon, data)["frames"] == 4
    assert "frames-dropped" in post(daemon, data).headers["Rasterd-Warning"]
    for page, frame in enumerate(frames):
        assert psnr(decode(daemon, data, page=page), frame) > 35
    assert_problem(post(daemon, data, page=4), 400, "bad_parameter", "4 frames")


@pytest.mark.parametrize("name", FORMATS)
def test_all_frames_keep_their_delays(daemon, name):
    data, frames = animation(name)
    answer = Image.open(io.BytesIO(convert(daemon, data, "webp", frames="all", lossless=True)))
    assert answer.n_frames == 4
    assert answer.info["loop"] == 0
    for index, frame in enumerate(ImageSequence.Iterator(answer)):
        assert psnr(np.asarray(frame.convert("RGB")), frames[index]) > 35
        assert frame.info["duration"] == 100 * (index + 1)


@pytest.mark.parametrize(("repeats", "tracks_length", "plays"), [(0, 1, 1), (1, 3, 3)])
def test_an_avif_plays_as_often_as_its_edit_list_says(daemon, repeats, tracks_length, plays):
    data = bytearray(animation("avif")[0])
    edits, track = data.index(b"elst") + 4, data.index(b"tkhd") + 4
    assert data[edits] == data[track] == 1  # The version with 64-bit times.
    data[edits + 3] = repeats
    (once,) = struct.unpack_from(">Q", data, edits + 8)
    struct.pack_into(">Q", data, track + 28, tracks_length * once)
    answer = convert(daemon, bytes(data), "webp", frames="all")
    assert Image.open(io.BytesIO(answer)).info["loop"] == plays


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_what_is_written_is_read_by_the_formats_tool(daemon, name, channels, dtype):
    original = picture(channels, dtype)
    response = post(daemon, to_npy(original), format=name, quality=95)
    assert response.headers["Content-Type"] == f"image/{name}"
    seen = outside_decoder(name)(response.content)
    assert psnr(as_color(seen), as_color(original)) > 30
    if channels % 2 == 0:
        assert_allclose(to_unit(seen)[..., -1], to_unit(original)[..., -1], atol=0.001)
    again = decode(daemon, response.content)
    assert (again.shape, again.dtype) == (original.shape, dtype)


@pytest.mark.parametrize("name", FORMATS)
def test_lossless_loses_nothing_at_any_size(daemon, name):
    chance = random.Random(14)
    sizes = [(1, 1), (1, 300), (300, 1)] + [chance.choices(range(2, 90), k=2) for _ in range(9)]
    for index, (height, width) in enumerate(sizes):
        original = noise(height, width, 1 + index % 4, seed=index)
        effort = "max" if index % 3 == 2 else "normal"
        data = convert(daemon, to_npy(original), name, lossless=True, effort=effort)
        assert_allclose(as_color(outside_decoder(name)(data)), as_color(original), atol=1e-6)


@pytest.mark.parametrize(("name", "side"), [("avif", 16384), ("jxl", 65535)])
def test_the_thinnest_pictures_fit_their_memory(daemon, name, side):
    """Encoders pad them to many times their size."""
    for shape in ((1, side, 3), (side, 1, 3)):
        data = convert(daemon, to_npy(np.full(shape, 99, np.uint8)), name)
        assert_allclose(decode(daemon, data).astype(int), np.full(shape, 99), atol=2)


def test_lossless_in_more_than_8_bits(daemon):
    for original in (noise(9, 7, 4, np.uint16), samples.noise(np.float32, 3) * 9 - 2):
        data = convert(daemon, to_npy(original), "jxl", lossless=True)
        assert_array_equal(decode(daemon, data), original, strict=True)
    for bits in (10, 12, 16):
        levels = noise(9, 7, 4, np.uint16) >> (16 - bits)
        original = np.round(levels / (2**bits - 1) * 65535).astype(np.uint16)
        response = post(daemon, to_npy(original), format="avif", lossless=True)
        assert ("Rasterd-Warning" in response.headers) == (bits == 16)
        actual = decode(daemon, response.content).astype(int)
        assert_allclose(actual, original, atol=9 if bits == 16 else 0)


@pytest.mark.parametrize("name", FORMATS)
def test_a_lossless_input_stays_so_unless_a_quality_is_given(daemon, name):
    data = avifenc(picture(), "--lossless") if name == "avif" else cjxl(picture(), "--distance=0")
    assert_array_equal(decode(daemon, post(daemon, data).content), picture())
    assert len(post(daemon, data, quality=80).content) < len(data) / 2


@pytest.mark.parametrize("name", FORMATS)
def test_more_quality_gives_more_bytes_and_fewer_errors(daemon, name):
    original = picture(height=96, width=128)
    files = [convert(daemon, to_npy(original), name, quality=q) for q in (1, 30, 60, 85, 100)]
    sizes = [len(file) for file in files]
    scores = [psnr(outside_decoder(name)(file), original) for file in files]
    assert sizes == sorted(set(sizes))
    assert scores == sorted(scores)


def test_flat_graphics_beside_a_photo_do_not_swell_an_avif(daemon):
    """They make libaom take the whole picture for a screenshot."""
    photograph = picture(height=192, width=256)
    y, x = np.indices((64, 256))
    bars = np.dstack([np.where((x + y // 16) % 16 < 5, 30, 255).astype(np.uint8)] * 3)
    parts = photograph, bars, np.vstack([photograph, bars])
    *apart, together = (len(convert(daemon, to_npy(part), "avif", quality=80)) for part in parts)
    assert together < 1.1 * sum(apart)


def test_avif_subsampling(daemon):
    def is_subsampled(**options):
        data = convert(daemon, to_npy(picture()), "avif", **options)
        return bool(data[data.index(b"av1C") + 6] & 0b1100)

    assert is_subsampled(quality=89)
    assert is_subsampled(quality=90, subsampling=420)
    assert not is_subsampled(quality=90)
    assert not is_subsampled(quality=50, subsampling=444)


@pytest.mark.parametrize("name", FORMATS)
def test_the_options_that_apply_raise_no_warning(daemon, name):
    def warning(**options):
        response = post(daemon, to_npy(picture()), format=name, **options)
        return response.headers.get("Rasterd-Warning")

    assert not warning(quality=50, effort="max")
    assert not warning(lossless=True)
    assert bool(warning(subsampling=444)) == (name == "jxl")
    assert warning(tune="web") == "option-ignored"


@pytest.mark.parametrize("name", FORMATS)
def test_the_bytes_do_not_depend_on_the_threads(name):
    data = to_npy(picture(4, height=300, width=520))
    files = set()
    for threads in (1, 2, 5):
        with Daemon("--executors", "openmp", "--threads", threads) as daemon:
            files.add(convert(daemon, data, name))
    assert len(files) == 1


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize(
    ("mode", "profile"), [("RGB", display_p3), ("L", grey_profile), ("RGB", scanner_profile)]
)
def test_a_profile_is_carried_through(daemon, name, lossless, mode, profile):
    """The green lies outside sRGB, where a careless decoder would clip it."""
    image = Image.new("RGB", (32, 24), (20, 230, 40)).convert(mode)
    source = save(image, "PNG", icc_profile=profile())
    data = convert(daemon, source, name, **({"lossless": True} if lossless else {"quality": 98}))
    shown, wanted = (decode(daemon, file, ops="srgb").astype(int) for file in (data, source))
    assert_allclose(shown, wanted, atol=6)
    if profile is not scanner_profile:
        assert_allclose(decode(daemon, data).astype(int), np.asarray(image), atol=3)
    if name == "avif":
        assert Image.open(io.BytesIO(data)).info["icc_profile"] == profile()


@pytest.mark.parametrize("name", FORMATS)
def test_metadata_goes_in_and_out_on_request(daemon, name):
    tags = Image.Exif()
    tags[0x8298] = "A. Person"
    jpeg = save(photo(), "JPEG", exif=tags, xmp=XMP, dpi=(300, 300))
    assert b"A. Person" not in convert(daemon, jpeg, name)
    written = convert(daemon, jpeg, name, metadata="all")
    listing = run_tool("exiftool", f"in.{name}", written, "out.xmp", "-tagsFromFile")
    assert b"A. Person" in listing
    made = save(photo(), "AVIF", exif=tags, xmp=XMP) if name == "avif" else cjxl(jpeg, name="a.jpg")
    for data in (written, made):
        back = Image.open(io.BytesIO(convert(daemon, data, "jpeg", metadata="all")))
        assert back.getexif()[0x8298] == "A. Person"
        assert b"a tree" in back.info["xmp"]
    assert Image.open(io.BytesIO(convert(daemon, written, "jpeg"))).info["dpi"] == (300, 300)


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_file_gives_a_picture_or_a_clear_refusal(daemon, name):
    data = convert(daemon, to_npy(picture(4)), name)
    assert_array_equal(decode(daemon, data + b"\0 stray bytes"), decode(daemon, data))
    for length in (len(data) // 2, len(data) - 20):
        assert_problem(post(daemon, data[:length]), 422, "damaged_image", "cut off")
    chance = random.Random(7)
    for _ in range(40):
        damaged = bytearray(data)
        damaged[chance.randrange(min(len(data), 500))] = chance.randrange(256)
        assert post(daemon, bytes(damaged), format="npy").status_code in (200, 413, 415, 422)


def with_field(data, box, offset, *values):
    data = bytearray(data)
    struct.pack_into(f">{len(values)}I", data, data.index(box) + 4 + offset, *values)
    return bytes(data)


def test_small_files_that_claim_huge_work_are_refused():
    still, sequence = avifenc(picture()), animation("avif")[0]
    endless = with_field(with_field(sequence, b"stsz", 4, 1, 10**9), b"stsc", 12, 10**9)
    with Daemon("--executors", "openmp", "--max-pixels", 10000) as daemon:
        for data, options, words in (
            (with_field(still, b"ispe", 4, 9000, 9000), {}, "9000 x 9000"),
            (with_field(still, b"ispe", 4, 60000, 60000), {}, "libavif's limit"),
            (with_field(still, b"iinf", 2, 60000), {}, "tiles"),
            (endless, {}, "frames"),
            (sequence, {"page": 3}, "max-pixels"),
            (cjxl(np.zeros((200, 200), np.uint8)), {}, "200 x 200"),
            (animation("jxl")[0], {"page": 3}, "max-pixels"),
        ):
            assert_problem(post(daemon, data, **options), 413, "too_large", words)
        assert load(convert(daemon, sequence, "png")).shape == picture().shape
