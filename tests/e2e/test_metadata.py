"""Orientation is applied, colour profiles are kept or converted, and the rest is dropped."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from convert import convert, decode
from handmade import (
    display_p3,
    exif,
    grey_profile,
    load,
    noise,
    photo,
    png,
    png_chunk,
    press_profile,
    save,
    scanner_profile,
    through_lcms,
    tiff,
)

UPRIGHT = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, -1),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90,
}
HOLDERS = ["jpeg", "png", "webp", "tiff"]


def opened(data):
    image = Image.open(io.BytesIO(data))
    image.load()
    return image


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("orientation", UPRIGHT)
def test_orientation_comes_before_a_crop(daemon, orientation, order):
    image, tags = photo(), exif(orientation, order)
    pixels = np.asarray(image)
    jpeg = save(image, "JPEG", exif=b"Exif\0\0" + tags)
    for data, stored in (
        (jpeg, load(jpeg)),
        (png(pixels, 8, 2, before=png_chunk(b"eXIf", tags)), pixels),
        (png(pixels, 8, 2, after=png_chunk(b"eXIf", tags)), pixels),
        (save(image, "WEBP", lossless=True, exif=tags), pixels),
        (tiff(pixels, 2, order=order, tags={274: [orientation]}), pixels),
    ):
        upright = UPRIGHT[orientation](stored)
        crop = decode(daemon, data, ops="crop(x=3,y=5,width=20,height=11)")
        assert_array_equal(crop, upright[5:16, 3:23])
        info = daemon.post("/v1/info", data=data).json()
        assert (info["height"], info["width"]) == upright.shape[:2]
        answer = opened(daemon.post("/v1/process", data=data).content)
        assert answer.size[::-1] == upright.shape[:2]
        assert 0x112 not in answer.getexif()


@pytest.mark.parametrize("orientation", UPRIGHT)
def test_a_thumbnail_shrunk_on_load_is_upright_and_in_place(daemon, orientation):
    small = photo(31, 41).resize((817, 611), Image.BICUBIC)  # Neither side divides by the scale.
    data = save(small, "JPEG", quality=95, exif=b"Exif\0\0" + exif(orientation))
    exact, quick = (
        decode(daemon, data, ops="resize(width=90)", exact=e) for e in ("true", "false")
    )
    assert_allclose(quick.astype(int), exact, atol=4)


@pytest.mark.parametrize("name", ["box", "nearest"])
def test_a_filter_with_hard_edges_gets_the_full_decode(daemon, name):
    data = save(photo(31, 41).resize((817, 611), Image.NEAREST), "JPEG")
    options = {"ops": f"resize(width=90,filter={name})", "executor": "openmp"}
    exact, quick = (decode(daemon, data, exact=e, **options) for e in ("true", "false"))
    assert_array_equal(quick, exact)


@pytest.mark.parametrize("tags", [exif(0), exif(9), exif(6)[:25], b"II*\0\xff\xff\xff\xff", b""])
def test_bad_exif_is_ignored(daemon, tags):
    data = save(photo(), "JPEG", exif=b"Exif\0\0" + tags)
    assert_array_equal(decode(daemon, data), load(save(photo(), "JPEG")))


@pytest.mark.parametrize("name", HOLDERS)
def test_other_metadata_is_dropped(daemon, name):
    tags = Image.Exif()
    tags[0x13B] = "secret"
    tags.get_ifd(0x8825)[0x12] = "secret"
    data = save(photo(), name, exif=tags.tobytes(), comment="secret", xmp=b"secret")
    assert b"secret" in data
    assert b"secret" not in daemon.post("/v1/process", data=data).content


@pytest.mark.parametrize("source", HOLDERS)
@pytest.mark.parametrize("target", HOLDERS)
def test_a_profile_is_carried_and_the_samples_untouched(daemon, source, target):
    profile = display_p3(padding=150_000)  # Three segments in a JPEG.
    data = save(photo(), source, icc_profile=profile)
    answer = convert(daemon, data, target, lossless="true", ops="flip")
    assert opened(answer).info["icc_profile"] == profile
    assert daemon.post("/v1/info", data=answer).json()["profile"] == "Display P3"
    flipped = load(data)[:, ::-1]
    assert_array_equal(
        load(answer), load(save(flipped, "JPEG", quality=85)) if target == "jpeg" else flipped
    )


def test_info_names_the_profile(daemon):
    data = save(photo(), "JPEG", icc_profile=display_p3())
    assert daemon.post("/v1/info", data=data).json()["profile"] == "Display P3"


@pytest.mark.parametrize(
    ("profile", "channels"),
    [(display_p3(), 3), (scanner_profile(), 3), (grey_profile(), 1)],
    ids=["matrix", "table", "grey"],
)
def test_srgb_agrees_with_lcms_and_drops_the_profile(daemon, executor, profile, channels):
    samples = noise(64, 64, channels)
    answer = convert(
        daemon, save(samples, "PNG", icc_profile=profile), "png", ops="srgb", executor=executor
    )
    expected = through_lcms(Image.fromarray(samples), profile)
    assert np.abs(expected - np.atleast_3d(samples)).max() > 20
    assert_allclose(load(answer, "RGB"), expected, atol=2)
    assert "icc_profile" not in opened(answer).info


def test_a_profile_that_no_longer_fits_is_converted(daemon):
    grey = save(noise(9, 11), "PNG", icc_profile=grey_profile())
    assert opened(convert(daemon, grey, "jpeg")).info["icc_profile"] == grey_profile()
    as_rgb = convert(daemon, grey, "webp", lossless="true")
    assert "icc_profile" not in opened(as_rgb).info
    assert_allclose(load(as_rgb), through_lcms(opened(grey), grey_profile()), atol=2)

    color = save(noise(9, 11, 3), "PNG", icc_profile=display_p3())
    as_grey = convert(daemon, color, "png", ops="grayscale")
    assert "icc_profile" not in opened(as_grey).info
    assert_allclose(load(as_grey).astype(int), decode(daemon, color, ops="srgb,grayscale"), atol=1)


@pytest.mark.parametrize(
    "profile", [b"junk" * 50, display_p3()[:300], grey_profile()], ids=["junk", "cut", "grey"]
)
def test_a_profile_that_cannot_be_right_is_ignored(daemon, profile):
    data = save(photo(), "JPEG", icc_profile=profile)
    answer = convert(daemon, data, "png", ops="srgb")
    assert_array_equal(load(answer), load(data))
    assert "icc_profile" not in opened(convert(daemon, data, "png")).info


INKS = np.array(
    [[[0, 0, 0, 0], [255, 0, 0, 0], [0, 255, 255, 0], [0, 0, 0, 255], [60, 0, 120, 30]]], np.uint8
)


def ink_file(kind, profile):
    """Each ink as a block of 8 x 8."""
    inks = INKS
    if kind == "ycck":  # Pillow inverts what it is given, and libjpeg inverts CMY to make YCC.
        ycc = np.asarray(Image.fromarray(INKS[..., :3]).convert("YCbCr"))
        inks = np.dstack([~ycc, INKS[..., 3]])
    image = Image.frombytes("CMYK", (5, 1), inks.tobytes()).resize((40, 8), Image.NEAREST)
    if kind == "tiff":
        return save(image, "TIFF", icc_profile=profile)
    data = bytearray(save(image, "JPEG", quality=100, subsampling=0, icc_profile=profile))
    data[data.index(b"Adobe") + 11] = 2 if kind == "ycck" else 0
    return bytes(data)


@pytest.mark.parametrize("kind", ["cmyk", "ycck", "tiff"])
def test_inks_without_a_profile(daemon, kind):
    """They look about as a SWOP press prints them."""
    expected = [[255, 255, 255], [0, 174, 239], [237, 28, 36], [35, 31, 32], [178, 201, 145]]
    assert_allclose(decode(daemon, ink_file(kind, None))[4, 4::8].astype(int), expected, atol=12)


@pytest.mark.parametrize("kind", ["cmyk", "ycck", "tiff"])
def test_inks_by_their_profile(daemon, kind):
    data = ink_file(kind, press_profile())
    answer = convert(daemon, data, "png")
    assert_allclose(load(answer), through_lcms(opened(data), press_profile()), atol=2)
    assert load(answer)[4, 4].min() >= 253
    assert "icc_profile" not in opened(answer).info
