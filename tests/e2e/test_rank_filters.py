"""median and morphology, against OpenCV and numpy."""

import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from daemon import assert_problem, to_npy
from samples import KINDS, noise, scene, with_channels

RADII = range(1, 8)
MODES = {
    "erode": cv2.MORPH_ERODE,
    "dilate": cv2.MORPH_DILATE,
    "open": cv2.MORPH_OPEN,
    "close": cv2.MORPH_CLOSE,
}
SHAPES = {"square": cv2.MORPH_RECT, "disc": cv2.MORPH_ELLIPSE}
every_kind = pytest.mark.parametrize(("dtype", "channels"), KINDS)


def signed_noise(dtype, channels, width=53, height=38):
    image = noise(dtype, channels, width, height)
    return image * 6 - 3 if dtype == np.float32 else image


def median(image, radius):
    side = 2 * radius + 1
    padded = np.pad(image, [(radius, radius), (radius, radius), (0, 0)], "edge")
    windows = sliding_window_view(padded, (side, side), (0, 1)).reshape(*image.shape, -1)
    return np.sort(windows)[..., side * side // 2]


def morphology(image, mode, radius, shape):
    window = cv2.getStructuringElement(SHAPES[shape], (2 * radius + 1,) * 2)
    return with_channels(cv2.morphologyEx(image, MODES[mode], window))


@pytest.mark.parametrize("radius", RADII)
def test_median_is_opencvs(daemon, executor, radius):
    image = scene(1100, 45)
    result = daemon.run(image, f"median(radius={radius})", executor=executor)
    np.testing.assert_array_equal(result, cv2.medianBlur(image, 2 * radius + 1))


@every_kind
def test_median_of_every_kind(daemon, executor, dtype, channels):
    for radius, size in [(1, (53, 38)), (2, (53, 38)), (3, (21, 35)), (7, (17, 6)), (5, (1, 2))]:
        image = signed_noise(dtype, channels, *size)
        result = daemon.run(image, f"median(radius={radius})", executor=executor)
        np.testing.assert_array_equal(with_channels(result), median(image, radius), strict=True)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("radius", RADII)
def test_morphology_is_opencvs(daemon, executor, radius, shape):
    image = scene(1700, 45)
    for mode in MODES:
        chain = f"morphology(mode={mode},radius={radius},shape={shape})"
        result = daemon.run(image, chain, executor=executor)
        np.testing.assert_array_equal(result, morphology(image, mode, radius, shape), mode)


@every_kind
def test_morphology_of_every_kind(daemon, executor, dtype, channels):
    for mode, radius, shape, size in [
        ("erode", 1, "square", (53, 38)),
        ("dilate", 1, "disc", (53, 38)),
        ("open", 2, "disc", (53, 38)),
        ("close", 6, "square", (3, 2)),
    ]:
        image = signed_noise(dtype, channels, *size)
        chain = f"morphology(mode={mode},radius={radius},shape={shape})"
        result = with_channels(daemon.run(image, chain, executor=executor))
        np.testing.assert_array_equal(result, morphology(image, mode, radius, shape), strict=True)


@pytest.mark.parametrize("chain", ["median(radius=8)", "morphology", "morphology(mode=thin)"])
def test_bad_parameters_are_refused(daemon, chain):
    answer = daemon.post("/v1/process", params={"ops": chain}, data=to_npy(scene()))
    assert_problem(answer, 400, "bad_parameter")


@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 5), (np.uint16, 70), (np.float32, 6)])
def test_channels_of_data(daemon, executor, dtype, channels):
    image = signed_noise(dtype, channels, 70, 9)
    for chain, ideal in [
        ("median", median(image, 1)),
        ("median(radius=6)", median(image, 6)),
        ("morphology(mode=open,radius=3,shape=disc)", morphology(image, "open", 3, "disc")),
    ]:
        result = daemon.run(image, chain, alpha=False, executor=executor)
        np.testing.assert_array_equal(result, ideal, chain)
