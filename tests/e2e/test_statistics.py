"""stats, levels and the thresholds that look at the picture, against numpy and OpenCV."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from daemon import Daemon, assert_problem, to_npy
from samples import (
    KINDS,
    TYPES,
    assert_within,
    from_unit,
    full_scale,
    noise,
    scene,
    split_alpha,
    to_unit,
    with_channels,
)

every_kind = pytest.mark.parametrize(("dtype", "channels"), KINDS)
# A file may not hold an infinity, but this makes one of a large sample.
DOUBLE = "convolve(kernel=2)"


def dim(dtype, channels, width=301, height=150, seed=1):
    """Bell-shaped noise in a small part of the range, which differs from channel to channel."""
    random = np.random.default_rng(seed)
    means = random.uniform(0.15, 0.25, channels)
    return from_unit(random.normal(means, 0.03, (height, width, channels)), dtype)


def stats(daemon, image, chain="stats", **options):
    answer = daemon.post("/v1/process", params={"ops": chain} | options, data=to_npy(image))
    assert answer.status_code == 200, answer.text
    return answer.json()


def assert_summary(found, samples):
    samples = samples[np.isfinite(samples)].astype(np.float64)
    assert np.float32(found["min"]) == samples.min() and np.float32(found["max"]) == samples.max()
    assert found["mean"] == pytest.approx(samples.mean(), rel=1e-8, abs=1e-7 * samples.std())
    assert found["std"] == pytest.approx(samples.std(), rel=1e-6, abs=0)
    assert sum(found["histogram"]) == samples.size


@every_kind
@pytest.mark.parametrize("bins", [256, 7, 4096])
def test_stats(daemon, executor, dtype, channels, bins):
    image = noise(dtype, channels, 301, 150)
    found = stats(daemon, image, f"stats(bins={bins})", executor=executor)
    assert (found["width"], found["height"]) == (301, 150)
    assert found["range"] == [0, full_scale(dtype) + (dtype != np.float32)]
    for channel, samples in zip(found["channels"], np.moveaxis(image, 2, 0), strict=True):
        assert_summary(channel, samples)
        ideal, _ = np.histogram(samples.astype(np.float64), bins, found["range"])
        assert channel["histogram"] == ideal.tolist()


def test_stats_of_floats_holds_at_any_scale(daemon, executor):
    bell = np.random.default_rng(1).normal(0, 1, (140, 90))
    spike = np.where(bell == bell.max(), 1e6, bell * 0.01)
    for samples in [bell, bell * 1e-41, bell * 1e37, bell + 1e6, spike, np.full_like(bell, 0.1)]:
        image = samples.astype(np.float32)
        found = stats(daemon, image, executor=executor)
        assert_summary(found["channels"][0], image)
        assert list(np.float32(found["range"])) == [min(image.min(), 0), max(image.max(), 1)]


def test_stats_counts_floats_that_span_more_than_the_largest(daemon, executor):
    image = np.float32([np.linspace(-3e38, 3e38, 12)])
    found = stats(daemon, image, "stats(bins=4)", executor=executor)
    assert found["channels"][0]["histogram"] == [3, 3, 3, 3]


def test_stats_leaves_out_what_is_not_finite(daemon, executor):
    image = noise(np.float32, 3)
    image[::3, ::2, 0] = 3e38
    image[5, :2, 1] = [3e38, -3e38]
    image[..., 2] = 3e38
    red, green, blue = stats(daemon, image, f"{DOUBLE},stats(bins=2)", executor=executor)[
        "channels"
    ]
    image = daemon.run(image, DOUBLE)
    assert np.isinf(image[..., 2]).all()
    assert_summary(red, image[..., 0])
    assert_summary(green, image[..., 1])
    assert blue == {"min": None, "max": None, "mean": None, "std": None, "histogram": [0, 0]}


def test_a_large_flat_picture_has_no_deviation(daemon, executor):
    image = np.full((1, 1), 65535, np.uint16)
    chain = "resize(width=2001,height=1501,fit=fill,filter=nearest),stats(bins=1)"
    assert stats(daemon, image, chain, executor=executor)["channels"] == [
        {"min": 65535, "max": 65535, "mean": 65535, "std": 0, "histogram": [2001 * 1501]}
    ]


@pytest.mark.parametrize("first", ["invert", "convert(type=u16)", "levels,convert(type=f32)"])
def test_stats_describes_the_result_of_the_chain(daemon, executor, first):
    found = stats(daemon, scene(), f"{first},stats", executor=executor)
    assert found == stats(daemon, daemon.run(scene(), first))


def test_stats_ends_a_chain(daemon):
    answer = daemon.post("/v1/process", params={"ops": "stats,invert"}, data=to_npy(scene()))
    assert answer.status_code == 400 and "stats" in answer.json()["detail"]


def stretched(image, clip):
    color, alpha = split_alpha(to_unit(image))
    counted = color[alpha[..., 0] > 0] if alpha.size else color
    samples = np.sort(counted[np.isfinite(counted)])
    dropped = int(clip * samples.size)
    low, high = samples[dropped], samples[-1 - dropped]
    return np.dstack([np.clip((color - low) / (high - low), 0, 1), alpha])


@every_kind
@pytest.mark.parametrize("clip", [0, 0.005, 0.3])
def test_levels(daemon, executor, dtype, channels, clip):
    image = dim(dtype, channels)
    result = daemon.run(image, f"levels(clip={clip})", executor=executor)
    assert result.dtype == dtype
    assert_within(to_unit(result), stretched(image, clip), dtype, 0.501)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", [2, 4])
def test_levels_passes_over_transparent_pixels(daemon, executor, dtype, channels):
    image = dim(dtype, channels)
    image[:, :77] = 0
    result = daemon.run(image, "levels", executor=executor)
    assert_within(to_unit(result), stretched(image, 0.005), dtype)


def test_levels_of_floats_is_not_misled_by_wild_samples(daemon, executor):
    image = dim(np.float32, 1) * 4000 - 900
    image[0, :5, 0] = [3e38, 3e38, -3e38, -1e38, 1e30]
    result = daemon.run(image, f"{DOUBLE},levels", executor=executor)
    assert_within(to_unit(result), stretched(daemon.run(image, DOUBLE), 0.005), np.float32)


@pytest.mark.parametrize("scale", [1e-44, 1e-40, 1e-35, 1e35, 3e38])
def test_levels_of_floats_holds_at_any_scale(daemon, executor, scale):
    image = np.float32([np.linspace(-scale, scale, 12)])
    result = daemon.run(image, "levels(clip=0)", executor=executor)
    assert_within(to_unit(result), stretched(image, 0), np.float32)


@pytest.mark.parametrize("dtype", TYPES)
def test_levels_keeps_a_flat_or_invisible_picture(daemon, dtype):
    invisible = noise(dtype, 4)
    invisible[..., 3] = 0
    for image in [from_unit(np.full((9, 9, 3), 0.3), dtype), invisible]:
        np.testing.assert_array_equal(daemon.run(image, "levels"), image)


@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 4), (np.uint8, 5), (np.float32, 300)])
def test_channels_of_data(daemon, executor, dtype, channels):
    image = dim(dtype, channels, 21, 13)
    image[:, :5, -1] = 0
    options = {"alpha": False, "executor": executor}
    found = stats(daemon, image, **options)
    for channel, samples in zip(found["channels"], np.moveaxis(image, 2, 0), strict=True):
        assert_summary(channel, samples)
    result = daemon.run(image, "levels", **options).reshape(13, -1)
    assert_within(to_unit(result), stretched(image.reshape(13, -1), 0.005), dtype)


def test_levels_of_an_animation_follows_its_first_frame(daemon):
    first = dim(np.uint8, 3, 30, 20)
    frames, file = [Image.fromarray(first), Image.fromarray(first + 9)], io.BytesIO()
    frames[0].save(file, "WEBP", save_all=True, append_images=frames[1:], lossless=True)
    answer = daemon.post("/v1/levels?clip=0&frames=all&lossless=true", data=file.getvalue())
    result = Image.open(io.BytesIO(answer.content))
    result.seek(1)
    ideal = np.clip((first + 9.0 - first.min()) / np.ptp(first), 0, 1)
    assert_within(to_unit(np.asarray(result.convert("RGB"))), ideal, np.uint8)


def page(seed, dtype=np.uint8, width=240, height=160):
    grey = to_unit(scene(width, height, seed))[..., 1]
    return from_unit(grey + np.random.default_rng(seed).normal(0, 0.002, grey.shape), dtype)


@pytest.mark.parametrize("dtype", TYPES[:2])
def test_otsu(daemon, executor, dtype):
    flat = [np.full((5, 5), level, dtype) for level in (0, 9)]
    for image in [page(seed, dtype) for seed in range(6)] + flat:
        _, ideal = cv2.threshold(image, 0, full_scale(dtype), cv2.THRESH_OTSU)
        result = daemon.run(image, "threshold(method=otsu)", executor=executor)
        np.testing.assert_array_equal(result, ideal)


def test_otsu_of_floats_takes_their_own_range(daemon, executor):
    image = page(1)
    _, ideal = cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)
    floats = image.astype(np.float32) * 7 - 1000
    result = daemon.run(floats, "threshold(method=otsu)", executor=executor)
    np.testing.assert_array_equal(result, ideal)


@pytest.mark.parametrize(("low", "step"), [(1000, 1 / 256), (-290, 1 / 1024), (0.5, 2**-24)])
def test_otsu_of_floats_in_a_narrow_range(daemon, executor, low, step):
    for image in [page(1), np.uint8([[0, 0, 1, 1]])]:
        _, ideal = cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)
        floats = np.float32(low + step * image.astype(float))
        result = daemon.run(floats, "threshold(method=otsu)", executor=executor)
        np.testing.assert_array_equal(result, ideal)


@pytest.mark.parametrize(("radius", "levels"), [(1, 0), (5, 10), (15, 5.1), (40, -3), (255, 2)])
def test_adaptive(daemon, executor, radius, levels):
    chain = f"threshold(method=adaptive,radius={radius},offset={levels / 255:.6f})"
    for image in [page(radius), page(radius, width=3, height=1)]:
        ideal = cv2.adaptiveThreshold(
            image, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 2 * radius + 1, levels
        )
        np.testing.assert_array_equal(daemon.run(image, chain, executor=executor), ideal)


@pytest.mark.parametrize("dtype", TYPES[1:])
def test_adaptive_of_deep_samples(daemon, executor, dtype):
    image = page(1, dtype)
    grey = to_unit(image)[..., 0]
    above = grey - cv2.blur(grey, (31, 31), borderType=cv2.BORDER_REPLICATE) + 0.02
    result = to_unit(daemon.run(image, "threshold(method=adaptive)", executor=executor))[..., 0]
    clear = np.abs(above) > 2e-5
    np.testing.assert_array_equal(result[clear], above[clear] > 0)


@pytest.mark.parametrize("method", ["otsu", "adaptive"])
@pytest.mark.parametrize("dtype", TYPES)
def test_thresholds_take_the_luma_of_what_is_visible(daemon, executor, method, dtype):
    chain = f"threshold(method={method})"
    image = from_unit(np.dstack([to_unit(scene()), np.ones((160, 240))]), dtype)
    image[:, :100, 3] = 0
    result = daemon.run(image, chain, executor=executor)
    np.testing.assert_array_equal(result[..., 1], image[..., 3])
    image[:, :100] = 0
    hidden = daemon.run(image, f"grayscale,{chain}", executor=executor)
    np.testing.assert_array_equal(with_channels(hidden)[:, 100:], result[:, 100:])


def test_adaptive_takes_the_largest_picture_that_is_allowed():
    with Daemon("--executors", "openmp", "--max-pixels", 240 * 160) as daemon:
        assert daemon.run(page(1), "threshold(method=adaptive)").shape == (160, 240)


def test_adaptive_says_how_long_a_side_may_be(daemon):
    chain = "threshold(method=adaptive,radius=10)"
    assert daemon.run(np.zeros((2, 65515), np.uint8), chain).shape == (2, 65515)
    too_wide = to_npy(np.zeros((2, 65516), np.uint8))
    answer = daemon.post("/v1/process", params={"ops": chain}, data=too_wide)
    assert answer.status_code == 413
    assert "65516 x 2; with a radius of 10, the limit is 65515" in answer.json()["detail"]


@pytest.mark.parametrize("chain", ["stats(bins=0)", "levels(clip=0.5)", "threshold(method=mean)"])
def test_bad_parameters_are_refused(daemon, chain):
    answer = daemon.post("/v1/process", params={"ops": chain}, data=to_npy(scene()))
    assert_problem(answer, 400, "bad_parameter")
