"""Seeded test pictures, and the contract's tolerances for comparing a result with its ideal."""

from pathlib import Path

import cv2
import numpy as np
import pytest

TYPES = [np.uint8, np.uint16, np.float32]
KINDS = [(dtype, channels) for dtype in TYPES for channels in (1, 2, 3, 4)]
LUMA = np.array([0.2126, 0.7152, 0.0722])


def full_scale(dtype):
    return 1.0 if dtype == np.float32 else np.iinfo(dtype).max


def from_unit(values, dtype):
    if dtype == np.float32:
        return values.astype(dtype)
    return np.floor(np.clip(values, 0, 1) * full_scale(dtype) + 0.5).astype(dtype)


def with_channels(array):
    return array[..., None] if array.ndim == 2 else array


def to_unit(array):
    return with_channels(array).astype(np.float64) / full_scale(array.dtype)


def noise(dtype, channels, width=53, height=38, seed=1):
    """Noise that often reaches 0 and full scale, alpha included."""
    values = np.random.default_rng(seed).uniform(-0.2, 1.2, (height, width, channels))
    return from_unit(np.clip(values, 0, 1), dtype)


def scene(width=240, height=160, seed=1):
    """RGB u8 with a photograph's mix of smooth areas, edges and fine detail."""
    random = np.random.default_rng(seed)
    image = cv2.resize(
        random.uniform(0.2, 0.8, (5, 7, 3)), (width, height), interpolation=cv2.INTER_CUBIC
    )
    for _ in range(25):
        x, y = random.integers(0, width), random.integers(0, height)
        image[y : y + random.integers(5, 40), x : x + random.integers(5, 40)] = random.random(3)
    return from_unit(
        cv2.GaussianBlur(image + random.normal(0, 0.03, image.shape), (0, 0), 0.7), np.uint8
    )


def has_alpha(array):
    return with_channels(array).shape[2] in (2, 4)


def split_alpha(values):
    """Colour and alpha of a float image; without alpha, the second has no channels."""
    colors = values.shape[2] - has_alpha(values)
    return values[..., :colors], values[..., colors:]


def premultiplied(array):
    color, alpha = split_alpha(to_unit(array))
    return np.dstack([color * alpha, alpha]) if alpha.size else color


def luma(array):
    color, _ = split_alpha(to_unit(array))
    return color[..., 0] if color.shape[2] == 1 else color @ LUMA


def assert_within(values, ideal, dtype, levels=1.0):
    """Both are on a 0 to 1 scale; `levels` multiplies the tolerance of `dtype`."""
    dtype = np.dtype(dtype)
    tolerance = {"uint8": 1 / 255, "uint16": 1e-4, "float32": 1e-5}[dtype.name]
    ideal = with_channels(ideal if dtype == np.float32 else np.clip(ideal, 0, 1))
    assert values.shape == ideal.shape
    assert np.abs(values - ideal).max() <= levels * tolerance + 1e-12


def psnr(a, b):
    return 10 * np.log10(1 / max(np.mean((to_unit(a) - to_unit(b)) ** 2), 1e-20))


def mirrored(values, across, down):
    """Padded by reflection, without repeating the edge."""
    return np.pad(
        values, [(down, down), (across, across)] + [(0, 0)] * (values.ndim - 2), "reflect"
    )


def correlate(values, kernel):
    """In float64, with a mirrored border."""
    rows, columns = kernel.shape
    padded = mirrored(values, columns // 2, rows // 2)
    height, width = values.shape[:2]
    return sum(
        kernel[j, i] * padded[j : j + height, i : i + width]
        for j in range(rows)
        for i in range(columns)
    )


def chessboard_photos(side):
    """The paths of 13 photos of a board with 9 x 6 inner corners, by the left or right camera."""
    paths = sorted(Path("/usr/share/doc/opencv-doc/examples/data").glob(f"{side}[01][0-9].jpg"))
    if not paths:
        pytest.skip("opencv-doc's photos are not installed")
    return paths
