"""grayscale, threshold, adjust, flatten and convert, against numpy."""

import numpy as np
import pytest

from daemon import assert_problem, to_npy
from samples import (
    KINDS,
    TYPES,
    assert_within,
    from_unit,
    full_scale,
    luma,
    noise,
    split_alpha,
    to_unit,
    with_channels,
)

every_kind = pytest.mark.parametrize(("dtype", "channels"), KINDS)
TYPE_NAMES = dict(zip(["u8", "u16", "f32"], TYPES, strict=True))


@every_kind
def test_grayscale(daemon, executor, dtype, channels):
    image = noise(dtype, channels)
    ideal = np.dstack([luma(image), split_alpha(to_unit(image))[1]])
    assert_within(to_unit(daemon.run(image, "grayscale", executor=executor)), ideal, dtype)


@every_kind
def test_threshold(daemon, executor, dtype, channels):
    image = noise(dtype, channels)
    result = to_unit(daemon.run(image, "threshold(level=0.37)", executor=executor))
    clear = np.abs(luma(image) - 0.37) > 1e-6
    ideal = np.dstack([luma(image) >= 0.37, split_alpha(to_unit(image))[1]])
    np.testing.assert_array_equal(result[clear], ideal[clear])


@pytest.mark.parametrize("dtype", TYPES[:2])
def test_a_grey_exactly_at_the_level_is_white(daemon, dtype):
    full = full_scale(dtype)
    greys = np.arange(full + 1, dtype=dtype).reshape(-1, 256, 1).repeat(3, 2)
    for level in [0, 0.2, 0.4, 0.6, 1, 3 / 255, 127 / 255, 127 / 255 + 1e-12, 254 / 255]:
        result = daemon.run(greys, f"threshold(level={level!r})")
        np.testing.assert_array_equal(result == full, greys[..., 0] / full >= level)


def adjust(color, brightness=1, contrast=1, saturation=1, gamma=1):
    color = np.clip(color * brightness, 0, 1)
    color = np.clip((color - 0.5) * contrast + 0.5, 0, 1)
    if color.shape[2] == 3:
        grey = (color @ [0.213, 0.715, 0.072])[..., None]
        color = np.clip(grey + saturation * (color - grey), 0, 1)
    return color ** (1 / gamma)


@every_kind
def test_adjust(daemon, executor, dtype, channels):
    image = noise(dtype, channels)
    color, alpha = split_alpha(to_unit(image))
    for arguments in [
        {"brightness": 1.3},
        {"contrast": 1.7},
        {"saturation": 0},
        {"gamma": 2.2},
        {"gamma": 0.05},
        {"gamma": 40},
        {"brightness": 1.2, "contrast": 0.8, "saturation": 1.9, "gamma": 0.7},
    ]:
        chain = f"adjust({','.join(f'{name}={value}' for name, value in arguments.items())})"
        result = daemon.run(image, chain, executor=executor)
        assert_within(to_unit(result), np.dstack([adjust(color, **arguments), alpha]), dtype)


@every_kind
def test_flatten(daemon, executor, dtype, channels):
    image = noise(dtype, channels)
    color, alpha = split_alpha(to_unit(image))
    for chain, under in [("flatten", 1), ("flatten(color=ff3300)", np.array([1, 0.2, 0]))]:
        ideal = color * alpha + under * (1 - alpha) if alpha.size else color
        assert_within(to_unit(daemon.run(image, chain, executor=executor)), ideal, dtype)


@every_kind
def test_convert(daemon, executor, dtype, channels):
    image = noise(dtype, channels)
    color, alpha = split_alpha(to_unit(image))
    alpha = alpha if alpha.size else np.ones_like(color[..., :1])
    rgb = np.broadcast_to(color, (*color.shape[:2], 3))
    layouts = {1: [luma(image)], 2: [luma(image), alpha], 3: [rgb], 4: [rgb, alpha]}
    for name, to_type in TYPE_NAMES.items():
        for count, planes in layouts.items():
            result = daemon.run(image, f"convert(type={name},channels={count})", executor=executor)
            assert result.dtype == to_type
            assert_within(to_unit(result), np.dstack(planes), to_type, levels=0.501)


def test_changes_of_depth_round_every_level_correctly(daemon, executor):
    deep = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    shallow = deep[:1].astype(np.uint8)
    np.testing.assert_array_equal(
        daemon.run(shallow, "convert(type=u16)", executor=executor), deep[:1] * 257
    )
    np.testing.assert_array_equal(
        daemon.run(deep, "convert(type=u8)", executor=executor), from_unit(deep / 65535, np.uint8)
    )
    np.testing.assert_array_equal(
        daemon.run(deep, "convert(type=f32),convert(type=u16)", executor=executor), deep
    )


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        (np.uint8, 40, 200),
        (np.uint16, 60000, 60010),
        (np.uint16, 4095, 0),
        (np.float32, -1000, 3000),
    ],
)
def test_convert_stretches_a_range(daemon, executor, dtype, low, high):
    ends = np.linspace(low - (high - low) / 5, high + (high - low) / 5, 400)
    image = (
        (ends if dtype == np.float32 else np.clip(ends, 0, full_scale(dtype)))
        .astype(dtype)
        .reshape(10, 10, 4)
    )
    result = daemon.run(image, f"convert(type=u16,range={low},{high})", executor=executor)
    assert_within(to_unit(result), (image.astype(float) - low) / (high - low), np.uint16)


@every_kind
def test_a_chain_equals_its_steps_sent_apart(daemon, executor, dtype, channels):
    calls = [
        "invert",
        "adjust(gamma=1.8)",
        "adjust(contrast=1.5,saturation=0.4)",
        "grayscale",
        "threshold(level=0.3)",
        "flatten(color=336699)",
        "convert(type=u8)",
        "convert(type=u16,channels=4)",
        "convert(type=f32,channels=3)",
        "gaussian(sigma=1.2)",
        "convolve(kernel=0,-1,0,-1,5,-1,0,-1,0)",
        "pad(size=1)",
        "resize(scale=0.9)",
        "blur",
    ]
    random = np.random.default_rng([channels, np.dtype(dtype).itemsize])
    for _ in range(3):
        chain = list(random.choice(calls, 5))
        image = apart = noise(dtype, channels, 31, 19)
        for call in chain:
            apart = daemon.run(apart, call, executor=executor)
        together = daemon.run(image, ",".join(chain), executor=executor)
        np.testing.assert_array_equal(
            with_channels(together), with_channels(apart), str(chain), strict=True
        )


@pytest.mark.parametrize(
    ("chain", "words"), [("convert(range=5)", ["2 numbers"]), ("convert(range=5,5)", ["different"])]
)
def test_bad_ranges_are_named(daemon, chain, words):
    response = daemon.post("/v1/process", params={"ops": chain}, data=to_npy(noise(np.uint8, 3)))
    assert_problem(response, 400, "bad_parameter", "range", *words)
