"""invert, blur, gaussian, sharpen, convolve and pool, against numpy and OpenCV."""

import math

import cv2
import numpy as np
import pytest

from daemon import assert_problem, to_npy
from samples import (
    KINDS,
    TYPES,
    assert_within,
    correlate,
    full_scale,
    has_alpha,
    noise,
    premultiplied,
    split_alpha,
    to_unit,
    with_channels,
)

every_kind = pytest.mark.parametrize(("dtype", "channels"), KINDS)
THIN = [(1, 1), (1, 9), (9, 1), (2, 3)]


def window_sums(values, radius):
    """Over the part of each window that lies inside the image."""
    for axis in (0, 1):
        size = values.shape[axis]
        running = np.insert(np.cumsum(values, axis), 0, 0, axis)
        at = np.arange(size)
        values = running.take(np.minimum(at + radius + 1, size), axis) - running.take(
            np.maximum(at - radius, 0), axis
        )
    return values


def gaussian(values, sigma):
    side = 2 * math.ceil(3 * sigma) + 1
    return with_channels(
        cv2.GaussianBlur(values, (side, side), sigma, borderType=cv2.BORDER_REFLECT_101)
    )


@every_kind
def test_invert(daemon, executor, dtype, channels):
    image = noise(dtype, channels)
    expected = image.copy()
    colors = channels - has_alpha(image)
    expected[..., :colors] = dtype(full_scale(dtype)) - image[..., :colors]
    result = daemon.run(image, "invert", executor=executor)
    np.testing.assert_array_equal(with_channels(result), expected, strict=True)


@every_kind
def test_blur(daemon, executor, dtype, channels):
    cases = [(53, 38, r) for r in (1, 2, 15)] + [(300, 290, r) for r in (62, 63, 90, 91, 255)]
    for width, height, radius in cases + [(w, h, r) for w, h in THIN for r in (1, 4)]:
        image = noise(dtype, channels, width, height)
        result = with_channels(daemon.run(image, f"blur(radius={radius})", executor=executor))
        counts = window_sums(np.ones((height, width, 1), np.int64), radius)
        if dtype == np.float32 or has_alpha(image):
            assert_within(
                premultiplied(result), window_sums(premultiplied(image), radius) / counts, dtype
            )
        else:
            sums = window_sums(image.astype(np.int64), radius)
            np.testing.assert_array_equal(result, (2 * sums + counts) // (2 * counts))


@pytest.mark.parametrize(("dtype", "channels"), KINDS[:8])
def test_blur_of_full_scale_does_not_overflow(daemon, executor, dtype, channels):
    white = np.full((520, 520, channels), full_scale(dtype), dtype)
    for radius in (90, 91, 255):
        assert (daemon.run(white, f"blur(radius={radius})", executor=executor) == white.max()).all()


def test_blur_equals_opencv_away_from_the_edge(daemon, executor):
    image = noise(np.uint8, 3, 90, 70)
    for radius in (1, 15):
        inner = (slice(radius, -radius),) * 2
        result = daemon.run(image, f"blur(radius={radius})", executor=executor)
        np.testing.assert_array_equal(result[inner], cv2.blur(image, (2 * radius + 1,) * 2)[inner])


@every_kind
def test_gaussian(daemon, executor, dtype, channels):
    cases = [(53, 38, sigma) for sigma in (0.1, 0.5, 1, 3, 10, 30, 100)]
    for width, height, sigma in cases + [(w, h, 2) for w, h in THIN]:
        image = noise(dtype, channels, width, height)
        result = daemon.run(image, f"gaussian(sigma={sigma})", executor=executor)
        assert result.dtype == dtype
        assert_within(premultiplied(result), gaussian(premultiplied(image), sigma), dtype)


@pytest.mark.parametrize("sigma", [3, 10, 25, 45, 85])
def test_gaussian_holds_its_tolerance_on_hard_edges(daemon, sigma):
    image = np.kron(noise(np.uint8, 1, 9, 7)[..., 0] > 127, np.full((60, 60), 255)).astype(np.uint8)
    result = daemon.run(image, f"gaussian(sigma={sigma})")
    assert_within(to_unit(result), gaussian(to_unit(image), sigma), np.uint8)


@every_kind
def test_sharpen(daemon, executor, dtype, channels):
    image = noise(dtype, channels)
    color, alpha = split_alpha(to_unit(image))
    blurred, blurred_alpha = split_alpha(gaussian(premultiplied(image), 1.5))
    if alpha.size:
        blurred = blurred / blurred_alpha
    result = daemon.run(image, "sharpen(sigma=1.5,amount=2)", executor=executor)
    assert_within(
        to_unit(result), np.dstack([color + 2 * (color - blurred), alpha]), dtype, levels=3
    )


@every_kind
def test_convolve(daemon, executor, dtype, channels):
    random = np.random.default_rng(2)
    for rows, columns, (width, height) in [
        (3, 3, (53, 38)),
        (1, 5, (53, 38)),
        (15, 15, (40, 20)),
        (5, 3, (1, 2)),
    ]:
        image = noise(dtype, channels, width, height)
        kernel = np.round(random.uniform(-1, 2, (rows, columns)) / (rows * columns), 6)
        shape = "" if rows == columns else f",width={columns}"
        chain = f"convolve(kernel={','.join(map(str, kernel.flat))}{shape},scale=1.5,offset=0.1)"
        color, alpha = split_alpha(to_unit(image))
        ideal = correlate(color, kernel) * 1.5 + 0.1
        if min(width, height) > 15:
            by_opencv = cv2.filter2D(np.ascontiguousarray(color), -1, kernel * 1.5, delta=0.1)
            np.testing.assert_allclose(with_channels(by_opencv), ideal, atol=1e-9)
        assert_within(
            to_unit(daemon.run(image, chain, executor=executor)), np.dstack([ideal, alpha]), dtype
        )


def pool(image, width, height, step_x, step_y, mode):
    def reduce(window):
        if mode != "mean":
            return getattr(window, mode)((0, 1))
        count = window.shape[0] * window.shape[1]
        if image.dtype == np.float32:
            return window.sum((0, 1), np.float64) / count
        return (2 * window.sum((0, 1), np.int64) + count) // (2 * count)

    return np.array(
        [
            [reduce(image[y : y + height, x : x + width]) for x in range(0, image.shape[1], step_x)]
            for y in range(0, image.shape[0], step_y)
        ]
    )


@every_kind
@pytest.mark.parametrize("mode", ["max", "min", "mean"])
def test_pool(daemon, executor, dtype, channels, mode):
    image = noise(dtype, channels, 23, 15)
    if dtype == np.float32:
        image -= 2  # All negative, so that a maximum that starts from 0 shows.
    for arguments, window in {
        "size=2": (2, 2, 2, 2),
        "size=3,stride=1": (3, 3, 1, 1),
        "width=5,height=2": (5, 2, 5, 2),
        "size=2,stride=7": (2, 2, 7, 7),
        "size=9,stride=2": (9, 9, 2, 2),
        "size=255": (255, 255, 255, 255),
    }.items():
        result = with_channels(
            daemon.run(image, f"pool({arguments},mode={mode})", executor=executor)
        )
        inexact = dtype == np.float32 and mode == "mean"
        assert result.dtype == dtype
        np.testing.assert_allclose(result, pool(image, *window, mode), rtol=0, atol=1e-5 * inexact)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "chain",
    [
        "blur(radius=3)",
        "gaussian(sigma=2)",
        "sharpen",
        "resize(scale=0.3)",
        "resize(scale=1.7)",
        "rotate(angle=20)",
        "affine(matrix=1,0.2,0.5,0,1,0.5,filter=bicubic)",
    ],
)
def test_invisible_colour_never_bleeds(daemon, executor, dtype, chain):
    image = np.zeros((60, 60, 4), dtype)
    image[20:40, 20:40] = full_scale(dtype)
    result = to_unit(daemon.run(image, chain, executor=executor))
    visible = result[..., 3] > 0
    assert visible.any()
    assert result[visible][:, :3].min() > 0.9999
    if chain != "sharpen":  # It keeps alpha, where the others average it.
        assert (result[result[..., 3] == 0] == 0).all()


def test_filters_do_not_clamp_floats(daemon, executor):
    image = noise(np.float32, 3) * 200 - 100
    result = daemon.run(image, "gaussian", executor=executor)
    assert_within(to_unit(result) / 200, gaussian(to_unit(image), 1) / 200, np.float32)


@pytest.mark.parametrize(
    ("chain", "words"),
    [
        ("blur(radius=0)", ["blur", "radius", "1 to 255"]),
        ("gaussian(sigma=101)", ["sigma", "100"]),
        ("convolve(kernel=1,2,3)", ["convolve", "square", "width"]),
        ("convolve(kernel=1,2,3,4)", ["2 x 2", "odd"]),
        ("convolve(kernel=1,2,3,4,width=3)", ["4 numbers", "width 3"]),
        (f"convolve(kernel={','.join('1' * 17)},width=1)", ["1 x 17", "15"]),
        ("pool(mode=median)", ["mode", "mean"]),
    ],
)
def test_bad_arguments_are_named(daemon, chain, words):
    response = daemon.post("/v1/process", params={"ops": chain}, data=to_npy(noise(np.uint8, 3)))
    assert_problem(response, 400, "bad_parameter", *words)


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize(
    "chain",
    [f"gaussian(sigma={sigma})" for sigma in (0.5, 3, 42)]
    + [f"resize(scale={scale})" for scale in (0.03, 0.4, 2.3, "0.5,filter=box")],
)
def test_barely_visible_colors_are_as_exact_as_in_floats(daemon, executor, channels, chain):
    image = noise(np.uint8, channels, 301, 75)
    alpha = image[..., -1]
    alpha[:, :100] %= 3
    alpha[:, 100:200] = np.where(alpha[:, 100:200] == 255, 255, 0)
    expected = daemon.run(image, f"convert(type=f32),{chain},convert(type=u8)", executor=executor)
    expected = expected * (expected[..., -1:] > 0)
    assert (expected[..., -1] == 1).any()
    np.testing.assert_array_equal(daemon.run(image, chain, executor=executor), expected)
