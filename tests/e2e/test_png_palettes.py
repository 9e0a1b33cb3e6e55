"""Smaller PNG files: `colors`, palettes and low depths that lose nothing, and `effort=max`."""

import io
import json

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from convert import convert
from daemon import assert_problem, to_npy
from handmade import display_p3, grey_profile, load, noise, photo, png, read_png, save
from parts import parts_of

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6


def depth_and_type(file):
    return file[24], file[25]


def written(daemon, samples, **options):
    return convert(daemon, to_npy(samples), "png", **options)


def as_rgba(samples):
    return np.asarray(Image.fromarray(samples).convert("RGBA"))


def count_colors(pixels):
    return len(np.unique(np.ascontiguousarray(pixels).view(np.uint32)))


def of_few_colors(count, channels, height=23, width=37):
    colors = noise(count, 4, seed=count)[:, :channels]
    colors[:, 0] = np.random.default_rng(1).permutation(256)[:count]
    return colors[np.arange(height * width).reshape(height, width) * 7 % count].squeeze()


def blurred_error(actual, wanted):
    """What the eye sees of the difference from a step back, over black and over white."""

    def seen(pixels):
        color, alpha = pixels[..., :3].astype(np.float32), pixels[..., 3:] / np.float32(255)
        return np.hstack([color * alpha, color * alpha + 255 * (1 - alpha)])

    return np.sqrt(np.mean(cv2.GaussianBlur(seen(actual) - seen(wanted), (0, 0), 1.5) ** 2))


@pytest.mark.parametrize(("colors", "bits"), [(2, 1), (3, 2), (16, 4), (17, 8), (256, 8)])
def test_colors_look_closer_than_pillows(daemon, colors, bits):
    picture = photo(150, 131)
    file = written(daemon, np.asarray(picture), colors=colors)
    pixels, wanted = load(file, "RGBA"), np.asarray(picture.convert("RGBA"))
    assert depth_and_type(file) == (bits, PALETTE) and b"tRNS" not in file
    assert count_colors(pixels) == colors
    pillows = np.asarray(picture.quantize(palette=picture.quantize(colors)).convert("RGBA"))
    assert blurred_error(pixels, wanted) < blurred_error(pillows, wanted)


def test_a_gradient_is_dithered_without_seams(daemon):
    ramp = np.tile(np.arange(256, dtype=np.uint8).repeat(2), (300, 1))
    pixels = load(written(daemon, ramp, colors=4), "L")
    assert len(np.unique(pixels)) == 4
    inside = slice(80, -80)  # The palette cannot mix the ends.
    assert np.abs(pixels.mean(axis=0) - ramp[0])[inside].max() < 12  # 32 without dithering.
    assert np.ptp(pixels[4:, inside].mean(axis=1)) < 8


@pytest.mark.parametrize("colors", [2, 3, 40, 256])
def test_opaque_and_transparent_stay_so(daemon, colors):
    picture = np.array(photo(140, 90, "RGBA"))
    picture[..., 3] = np.clip(np.arange(90) * 6 - 120, 0, 255)
    pixels = load(written(daemon, picture, colors=colors), "RGBA")
    assert count_colors(pixels) <= colors
    for alpha in (0, 255):
        assert (pixels[picture[..., 3] == alpha, 3] == alpha).all()
    if colors >= 40:
        pillows = np.asarray(Image.fromarray(picture).quantize(colors).convert("RGBA"))
        assert blurred_error(pixels, picture) < blurred_error(pillows, picture)


def test_a_flat_background_keeps_its_color(daemon):
    picture = np.full((200, 200, 3), (250, 251, 253), np.uint8)
    picture[50:150, 50:150] = photo(100, 100)
    pixels = load(written(daemon, picture, colors=16), "RGB").copy()
    pixels[50:150, 50:150] = picture[50:150, 50:150]
    assert_array_equal(pixels, picture)


def test_hidden_colors_take_one_entry(daemon):
    picture = noise(40, 40, 4)
    picture[..., 3] = 0
    assert not load(written(daemon, picture, colors=2), "RGBA").any()
    picture[:9, :9], picture[20:, 20:] = (9, 200, 31, 255), (70, 80, 90, 100)
    pixels = load(written(daemon, picture, colors=3), "RGBA")
    assert_array_equal(pixels, picture * (picture[..., 3:] > 0))


def test_noise_of_every_color_and_alpha(daemon):
    picture = noise(300, 400, 4)
    pixels = load(written(daemon, picture, colors=256), "RGBA")
    assert count_colors(pixels) > 250 and blurred_error(pixels, picture) < 3


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_colors_leave_few_enough_alone(daemon, channels, dtype):
    samples = of_few_colors(11, channels)
    scaled = samples * {np.uint8: 1, np.uint16: 257.0, np.float32: 1 / 255}[dtype]
    file = written(daemon, scaled.astype(dtype), colors=11)
    assert depth_and_type(file) == (4, PALETTE)
    assert_array_equal(load(file, "RGBA"), as_rgba(samples))


def test_profiles_stay(daemon):
    file = convert(daemon, save(photo(), "PNG", icc_profile=display_p3()), "png", colors=9)
    assert Image.open(io.BytesIO(file)).info["icc_profile"] == display_p3()
    assert depth_and_type(file) == (4, PALETTE)
    for mode, kind in ("L", GREY), ("LA", GREY_ALPHA):
        grey = photo(mode="RGBA").convert(mode)
        file = convert(daemon, save(grey, "PNG", icc_profile=grey_profile()), "png", colors=9)
        assert Image.open(io.BytesIO(file)).info["icc_profile"] == grey_profile()
        pixels = load(file, "RGBA")
        assert depth_and_type(file) == (8, kind) and count_colors(pixels) == 9
        assert blurred_error(pixels, np.asarray(grey.convert("RGBA"))) < 10


@pytest.mark.parametrize("colors", ["0", "1", "257", "many"])
def test_colors_out_of_range(daemon, colors):
    response = daemon.post("/v1/process", params={"colors": colors}, data=save(photo(), "PNG"))
    assert_problem(response, 400, "bad_parameter", "colors")


def test_colors_in_outputs_and_where_they_do_nothing(daemon):
    outputs = [{"name": "few", "colors": 4}, {"name": "lossy", "colors": 4, "format": "jpeg"}]
    response = daemon.post(
        "/v1/process", params={"outputs": json.dumps(outputs)}, data=save(photo(), "PNG")
    )
    few, lossy = parts_of(response).values()
    assert depth_and_type(few.content) == (2, PALETTE) and "Rasterd-Warning" not in few.headers
    assert lossy.headers["Rasterd-Warning"] == "option-ignored"


@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize(("count", "bits"), [(1, 1), (2, 1), (4, 2), (5, 4), (17, 8), (256, 8)])
def test_most_effort_finds_a_palette(daemon, channels, count, bits):
    samples = of_few_colors(count, channels)
    assert depth_and_type(written(daemon, samples))[1] != PALETTE
    file = written(daemon, samples, effort="max")
    assert depth_and_type(file) == (bits, PALETTE)
    assert_array_equal(as_rgba(read_png(file)), as_rgba(samples))


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_grey_of_few_bits_keeps_its_depth(daemon, bits):
    data = png(noise(9, 29) >> (8 - bits), bits, GREY)
    file = convert(daemon, data, "png")
    assert depth_and_type(file) == (bits, GREY)
    assert_array_equal(read_png(file), read_png(data))


@pytest.mark.parametrize("kind", ["PNG", "GIF", "BMP", "TIFF", "TGA"])
def test_a_palette_in_gives_a_palette_out(daemon, kind):
    picture = photo(400, 800).quantize(200)
    data = save(picture, kind)
    file = convert(daemon, data, "png")
    assert depth_and_type(file) == (8, PALETTE)
    assert_array_equal(load(file, "RGB"), load(data, "RGB"))
    assert len(file) < 1.05 * len(save(picture, "PNG"))
    assert depth_and_type(convert(daemon, data, "png", ops="flip")) == (8, PALETTE)
    assert depth_and_type(convert(daemon, data, "png", ops="resize(width=99)")) == (8, RGB)


@pytest.mark.parametrize("kind", ["PPM", "TIFF", "BMP"])
def test_black_and_white_stays_one_bit(daemon, kind):
    data = save(photo(mode="1"), kind)
    file = convert(daemon, data, "png")
    assert depth_and_type(file) == (1, GREY)
    assert_array_equal(load(file, "L"), load(data, "L"))


def test_an_opaque_picture_keeps_its_alpha_channel(daemon):
    samples = as_rgba(of_few_colors(3, 3))
    assert_array_equal(read_png(written(daemon, samples, effort="max")), samples)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_most_effort_beats_zlib(daemon, channels):
    samples = np.asarray(photo(420, 390, "RGBA"))[..., :channels].squeeze()
    file = written(daemon, samples, effort="max")
    assert_array_equal(load(file), samples)
    assert len(file) < len(save(samples, "PNG", optimize=True)) < len(written(daemon, samples))


def test_most_effort_joins_bands_of_every_kind(daemon):
    """Each row of 16-bit samples is a band: some stored, and the others ending on any bit."""
    samples = noise(24, 11000, 3, np.uint16)
    for y in range(2, 24):
        samples[y, 10 * y :] = y
    file = written(daemon, samples, effort="max")
    pixels = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)
    assert_array_equal(pixels[..., ::-1], samples)
