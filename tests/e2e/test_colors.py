"""Named colour spaces, HDR, colours written in hex, and inks without a profile."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from convert import convert, decode
from handmade import display_p3, grey_profile, load, noise, save, scanner_profile, through_lcms
from modern_tools import avifdec, avifenc, cjxl
from samples import to_unit

RED = (0xE5, 0x39, 0x35)
# From linear light to linear sRGB, as ITU-R BT.2407 and SMPTE's Display P3 have them.
TO_SRGB = {
    1: np.eye(3),
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}


def srgb_signal(light):
    light = np.clip(light, 0, 1)
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def pq_signal(light):
    """Light is 1 at the white of paper, in this and the next."""
    power = (light * 203 / 10000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg_signal(light):
    scene = np.minimum(light * 0.26496, 1)
    high = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)


SIGNALS = {4: lambda light: light ** (1 / 2.2), 8: np.abs, 13: srgb_signal}
SIGNALS |= {16: pq_signal, 18: hlg_signal}


def avif_of_light(light, primaries, transfer):
    signal = np.round(SIGNALS[transfer](light) * 65535).astype(np.uint16)
    return avifenc(signal, "--lossless", "--depth", 12, "--cicp", f"{primaries}/{transfer}/0")


@pytest.mark.parametrize(
    ("primaries", "transfer"), [(1, 8), (1, 4), (12, 13), (9, 13), (9, 16), (12, 16), (9, 18)]
)
def test_middle_tones_keep_their_colour(daemon, executor, primaries, transfer):
    wanted = 0.02 + noise(8, 8, 3) / 255 * 0.45
    data = avif_of_light(wanted @ np.linalg.inv(TO_SRGB[primaries]).T, primaries, transfer)
    shown = decode(daemon, data, ops="srgb", executor=executor)
    assert_allclose(to_unit(shown), srgb_signal(wanted), atol=1 / 255)
    assert_array_equal(shown, decode(daemon, data, ops="srgb", executor="openmp"))


@pytest.mark.parametrize("transfer", [16, 18])
def test_highlights_are_squeezed_and_not_cut(daemon, transfer):
    light = np.repeat([[[0], [0.5], [1], [1.5], [2.5], [3.5], [20]]], 3, 2)
    shown = 255 * to_unit(decode(daemon, avif_of_light(light, 9, transfer), ops="srgb"))[0, :, 1]
    assert (np.diff(shown) > 0.5).all()
    assert shown[0] == 0
    assert 220 < shown[2] < 235
    assert shown[-1] > 254.5


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_is_tone_mapped_only_for_formats_that_cannot_name_it(daemon, transfer):
    data = avif_of_light(np.full((16, 16, 3), (0.9, 0.4, 0.1)), 9, transfer)
    stored, shown = avifdec(data), to_unit(decode(daemon, data, ops="srgb"))
    assert_array_equal(decode(daemon, data), stored)
    for name in ("jpeg", "webp", "tiff"):
        answer = convert(daemon, data, name, quality=100)
        assert "icc_profile" not in Image.open(io.BytesIO(answer)).info
        assert_allclose(to_unit(load(answer)), shown, atol=3 / 255)
    for name in ("avif", "jxl", "png"):
        answer = convert(daemon, data, name, quality=100)
        assert_allclose(to_unit(decode(daemon, answer)), to_unit(stored), atol=0.01)
        assert_allclose(to_unit(decode(daemon, answer, ops="srgb")), shown, atol=0.03)
    assert b"nclx\0\x09\0" + bytes([transfer]) in convert(daemon, data, "avif")


@pytest.mark.parametrize("distance", [0, 0.1])
@pytest.mark.parametrize(
    ("name", "primaries", "transfer"),
    [
        ("DCI_Rel_SRG", 12, 13),
        ("202_Rel_PeQ", 9, 16),
        ("202_Rel_HLG", 9, 18),
        ("SRG_Rel_Lin", 1, 8),
    ],
)
def test_the_named_colour_spaces_of_jxl(daemon, name, primaries, transfer, distance):
    wanted = np.full((16, 16, 3), (0.4, 0.2, 0.05))
    signal = SIGNALS[transfer](wanted @ np.linalg.inv(TO_SRGB[primaries]).T)
    ppm = b"P6 16 16 65535\n" + np.round(signal * 65535).astype(">u2").tobytes()
    options = f"--distance={distance}", "-x", f"color_space=RGB_D65_{name}"
    shown = decode(daemon, cjxl(ppm, *options, name="in.ppm"), ops="srgb")
    assert_allclose(to_unit(shown), srgb_signal(wanted), atol=2 / 255)


PAINTS = [
    "pad(size=4,color={})",
    "fill(color={})",
    "flatten(color={})",
    "rotate(angle=45,color={})",
    "affine(matrix=1,0,9,0,1,9,color={})",
    "circle(x=0,y=0,radius=6,color={})",
    "gradient(x0=0,y0=0,x1=9,y1=9,from={0},to={0})",
    "stroke(points=0,0,9,0,radius=5,color={})",
    'dabs(dabs=[[9,9,1,"black"],[0,0,9,"{}",1,1]])',
]


def clear_picture(mode, profile):
    return save(Image.new(mode, (16, 16)), "PNG", icc_profile=profile)


@pytest.mark.parametrize("paint", PAINTS)
def test_a_colour_in_hex_is_srgb(daemon, paint):
    for mode, profile, color in (
        ("RGBA", display_p3(), RED),
        ("LA", grey_profile(), RED),
        ("LA", grey_profile(), (0x60,) * 3),
    ):
        ops = paint.format(bytes(color).hex())
        answer = Image.open(
            io.BytesIO(convert(daemon, clear_picture(mode, profile), "png", ops=ops))
        )
        plain = answer.convert("RGB" if color == RED else "L")
        kept = answer.info.get("icc_profile")
        assert bool(kept) == (mode == "RGBA" or color != RED)
        assert_allclose(
            (through_lcms(plain, kept) if kept else np.asarray(plain))[0, 0], color, atol=1
        )


def test_the_background_is_srgb_too(daemon):
    data = clear_picture("RGBA", display_p3())
    answer = Image.open(io.BytesIO(convert(daemon, data, "jpeg", background="e53935")))
    assert_allclose(through_lcms(answer, display_p3())[0, 0], RED, atol=3)


def test_a_colour_as_a_list_is_in_the_pictures_own_values(daemon):
    data = clear_picture("RGBA", display_p3())
    assert list(decode(daemon, data, ops="fill(color=[1,0.2,0])")[0, 0]) == [255, 51, 0, 255]


def test_a_profile_that_converts_only_one_way_takes_a_colour_as_it_is(daemon):
    data = clear_picture("RGB", scanner_profile())
    assert tuple(decode(daemon, data, ops="fill(color=e53935)")[0, 0]) == RED


@pytest.mark.parametrize("color", [RED, (255, 255, 255)])
def test_a_colour_on_hdr_comes_out_of_tone_mapping_as_written(daemon, color):
    data = avif_of_light(np.zeros((8, 8, 3)), 9, 16)
    shown = decode(daemon, data, ops=f"pad(size=1,color={bytes(color).hex()}),srgb")
    assert_allclose(255 * to_unit(shown)[0, 0], color, atol=1)


def test_inks_without_a_profile_look_as_a_press_prints_them(daemon, images):
    swop = Image.open(images / "jpeg/pizza_cmyk_icc_swop.jpg").info["icc_profile"]
    patches = save(Image.frombytes("CMYK", (30, 30), noise(30, 30, 4).tobytes()), "TIFF")
    for data in (patches, (images / "jpeg/cmyk_no_icc.jpg").read_bytes()):
        errors = np.abs(
            decode(daemon, data).astype(int) - through_lcms(Image.open(io.BytesIO(data)), swop)
        )
        assert errors.mean() < 8
        assert np.percentile(errors, 99) < 25
