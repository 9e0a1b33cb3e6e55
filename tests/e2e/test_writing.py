"""What rasterd writes, other programs read; and nothing of the picture is lost on the way."""

import io

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw

from convert import convert, decode
from daemon import Daemon, assert_problem, to_npy
from handmade import load, noise, photo, png, png_chunk, read_png, save


def with_opencv(data):
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    return image if image.ndim == 2 else image[..., [2, 1, 0, 3][: image.shape[2]]]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_keeps_every_sample(daemon, dtype, channels):
    for height, width in ((1, 1), (1, 40), (40, 1), (13, 37)):
        samples = noise(height, width, channels, dtype)
        assert_array_equal(read_png(convert(daemon, to_npy(samples), "png")), samples, strict=True)


def test_png_of_many_bands_is_valid_to_libpng(daemon):
    page = Image.new("RGB", (900, 400), "white")
    ImageDraw.Draw(page).multiline_text(
        (5, 5), ("Text is best left unfiltered. " * 6 + "\n") * 18, "navy"
    )
    mixed = np.vstack([noise(200, 900, 3), page, photo(300, 900)])
    for samples in (mixed, mixed * np.uint16(251), noise(3, 65535, 4, np.uint16), noise(65535, 1)):
        data = convert(daemon, to_npy(samples), "png")
        assert_array_equal(with_opencv(data), samples)
    assert len(convert(daemon, save(page, "PNG"), "png")) < 1.5 * len(save(page, "PNG"))


def test_floats_are_clamped_into_png(daemon):
    data = convert(daemon, to_npy(np.array([[-1, 0.25, 2]], np.float32)), "png")
    assert read_png(data).tolist() == [[0, 16384, 65535]]


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    ("size", "quality"), [((1, 1), 85), ((45, 67), 1), ((45, 67), 100), ((1001, 1203), 85)]
)
def test_jpeg_holds_the_pixels_that_libjpeg_turbo_alone_would_write(daemon, mode, size, quality):
    image = photo(*size, mode)
    data = convert(daemon, to_npy(image), "jpg", quality=quality)
    subsampling = "4:4:4" if quality >= 90 else "4:2:0"
    reference = save(image, "JPEG", quality=quality, subsampling=subsampling)
    assert_array_equal(load(data), load(reference))


def test_jpeg_larger_than_its_pixels(daemon):
    samples = noise(300, 400)
    data = convert(daemon, to_npy(samples), "jpeg", quality=100)
    assert_array_equal(load(data), load(save(samples, "JPEG", quality=100)))


@pytest.mark.parametrize("channels", [3, 4])
def test_lossless_webp_keeps_every_sample(daemon, channels):
    samples = noise(40, 50, channels)
    assert_array_equal(load(convert(daemon, to_npy(samples), "webp", lossless="true")), samples)


def test_lossy_webp_follows_the_quality_and_keeps_alpha(daemon):
    samples = np.asarray(photo(90, 120, "RGBA"))
    files = [convert(daemon, to_npy(samples), "webp", quality=quality) for quality in (10, 95)]
    low, high = (np.abs(load(file).astype(int) - samples) for file in files)
    assert len(files[0]) < len(files[1])
    assert high.mean() < min(low.mean(), 5)
    assert not high[..., 3].any()


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("webp", "RGB", {"lossless": "true"}),
        ("webp", "RGBA", {"lossless": "true"}),
        ("webp", "RGB", {}),
        ("webp", "RGBA", {}),
        ("tiff", "RGB", {}),
    ],
)
def test_the_most_effort_gives_a_smaller_file_that_is_as_good(daemon, name, mode, options):
    samples = np.asarray(photo(150, 200, mode))
    normal, most = (
        convert(daemon, to_npy(samples), name, effort=effort, **options)
        for effort in ("normal", "max")
    )
    assert len(most) < len(normal)
    errors = [np.abs(load(file).astype(int) - samples).mean() for file in (normal, most)]
    assert errors[1] <= 1.1 * errors[0]


@pytest.mark.parametrize(("name", "side"), [("webp", 16383), ("jpeg", 65500)])
def test_a_side_too_long_for_the_format(daemon, name, side):
    assert load(convert(daemon, to_npy(noise(1, side)), name)).shape[1] == side
    response = daemon.post(f"/v1/process?format={name}", data=to_npy(noise(1, side + 1)))
    assert_problem(response, 413, "too_large", str(side))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_tiff_keeps_every_sample(daemon, dtype, channels):
    samples = noise(300, 301, channels, dtype)
    data = convert(daemon, to_npy(samples), "tiff")
    assert_array_equal(decode(daemon, data), samples, strict=True)
    if dtype == np.uint8:
        assert_array_equal(load(data), samples)
    elif channels != 2:  # Neither reference reads deep grey with alpha.
        assert_array_equal(with_opencv(data), samples)


def test_bare_samples(daemon):
    grey = noise(5, 7, 1, np.uint16)
    assert convert(daemon, to_npy(grey), "raw") == grey.astype("<u2").tobytes()
    assert (
        convert(daemon, to_npy(grey), "raw", ops="crop(x=1,y=2,width=3,height=2)")
        == grey[2:4, 1:4].tobytes()
    )
    level = np.round(grey / 257).astype(np.uint8)
    rgba = np.dstack([level, level, level, np.full_like(level, 255)])
    assert convert(daemon, to_npy(grey), "rgba8") == rgba.tobytes()


@pytest.mark.parametrize(
    ("kind", "answer"),
    [(kind, kind) for kind in ("JPEG", "PNG", "WEBP", "TIFF")]
    + [(kind, "PNG") for kind in ("BMP", "GIF", "TGA", "PPM")],
)
def test_the_default_is_the_inputs_format_if_it_is_written(daemon, kind, answer):
    response = daemon.post("/v1/invert", data=save(photo(), kind))
    assert Image.open(io.BytesIO(response.content)).format == answer
    assert response.headers["Content-Type"] == f"image/{answer.lower()}"


def test_the_bytes_do_not_depend_on_the_thread_count():
    data = save(photo(1100, 1300), "JPEG", restart_marker_rows=1)
    answers = []
    for threads in (1, 5):
        with Daemon("--executors", "openmp", "--threads", threads) as daemon:
            answers.append([convert(daemon, data, name) for name in ("jpeg", "png", "npy")])
    assert answers[0] == answers[1]


def test_a_transparent_png_becomes_a_jpeg_on_white(daemon):
    clear = np.zeros((16, 32, 4), np.uint8)
    clear[:, 16:] = 0, 0, 0, 128
    data = save(clear, "PNG")
    assert_allclose(load(convert(daemon, data, "jpeg"))[0, [0, -1]], [[255] * 3, [127] * 3], atol=1)
    assert_allclose(
        load(convert(daemon, data, "jpeg", background="ff0000"))[0, 0], [254, 1, 1], atol=1
    )


def test_deep_grey_stays_deep_grey(daemon):
    samples = noise(9, 11, 1, np.uint16)
    blurred = read_png(daemon.post("/v1/blur", data=png(samples, 16, 0)).content)
    assert_array_equal(blurred, daemon.run(samples, "blur"), strict=True)
    assert (blurred.dtype, blurred.ndim) == (np.uint16, 2)


@pytest.mark.parametrize("chain", ["grayscale", "resize(width=16)"])
def test_transparency_is_kept(daemon, chain):
    halves = np.repeat([[0, 1]], 16, axis=1).repeat(8, axis=0)
    for data in (
        png(halves, 1, 3, png_chunk(b"PLTE", b"abcdef") + png_chunk(b"tRNS", b"\0")),
        png(halves, 8, 0, png_chunk(b"tRNS", b"\0\0")),
        png(np.dstack([halves + 9, 255 * halves]), 8, 4),
    ):
        result = read_png(convert(daemon, data, "png", ops=chain))
        assert result.shape[2] in (2, 4)
        assert result[0, [0, -1], -1].tolist() == [0, 255]


@pytest.mark.parametrize(("kind", "options"), [("PNG", {}), ("TIFF", {"compression": "group4"})])
def test_a_shrunk_one_bit_scan_is_smooth_grey(daemon, kind, options):
    dither = Image.fromarray(np.indices((200, 200)).sum(axis=0) % 2 == 0)
    shrunk = decode(daemon, save(dither, kind, **options), ops="resize(width=37)")
    assert_allclose(shrunk, np.full((37, 37), 127.5), atol=3)


@pytest.mark.parametrize(
    "chain", ["blur(radius=3)", "gaussian(sigma=2)", "resize(width=11)", "rotate(angle=30)"]
)
def test_a_white_shape_on_transparent_black_gets_no_dark_fringe(daemon, chain):
    shape = np.zeros((40, 40, 4), np.uint8)
    shape[10:30, 10:30] = 255
    result = load(convert(daemon, save(shape, "PNG"), "png", ops=chain))
    alpha = result[..., 3]
    assert ((alpha > 0) & (alpha < 255)).any()
    assert result[alpha > 0][:, :3].min() >= 254


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_thin_strip_keeps_one_row(daemon, kind):
    response = daemon.post("/v1/resize?width=25", data=save(photo(4, 180), kind))
    assert load(response.content).shape == (1, 25, 3)
