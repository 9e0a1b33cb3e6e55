"""perspective, against cv2.warpPerspective."""

import cv2
import numpy as np
import pytest

from daemon import assert_problem, to_npy
from samples import KINDS, from_unit, noise, premultiplied, psnr, scene, to_unit

FLAGS = {"bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC, "nearest": cv2.INTER_NEAREST}
TILT = np.array([[0.9, -0.2, 25.3], [0.1, 1.1, -19.6], [-0.001, 0.0015, 1]])
# The horizon of the first crosses the picture, and that of the second the result.
STEEP = [
    np.array([[1, 2.1, -170], [0, 2, -130], [0.001, 0.021, -1.03]]),
    np.array([[1.01, 1.2, 0], [0, 1.03, 0], [0.001, 0.011, 0.2]]),
]


def listed(numbers):
    return ",".join(repr(float(number)) for number in np.ravel(numbers))


def by_opencv(values, matrix, size, flag=cv2.INTER_LINEAR, outside=1):
    """OpenCV puts pixel centres at whole numbers, and is coarse with two channels at once."""
    shift = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    moved = np.linalg.inv(shift) @ matrix @ shift
    planes = np.moveaxis(np.float32(values), 2, 0)
    return np.dstack(
        [
            cv2.warpPerspective(plane, moved, size, flags=flag, borderValue=outside)
            for plane in planes
        ]
    )


def picture(dtype, channels):
    return from_unit(np.dstack([to_unit(scene()), to_unit(scene(seed=2))])[..., :channels], dtype)


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
@pytest.mark.parametrize("name", FLAGS)
def test_a_matrix(daemon, executor, dtype, channels, name):
    image = picture(dtype, channels)
    chain = f"perspective(matrix={listed(TILT)},width=250,filter={name},color=white)"
    result = premultiplied(daemon.run(image, chain, executor=executor))
    ideal = by_opencv(premultiplied(image), TILT, (250, 160), FLAGS[name])
    error = np.abs(np.clip(result, 0, 1) - np.clip(ideal, 0, 1))
    if name == "nearest":  # A point between two pixels may go either way.
        assert (error > 1e-6).mean() < 1e-3
    elif name == "bilinear":
        assert error.max() <= (1 / 255 if dtype == np.uint8 else 2e-4)
    else:
        assert psnr(np.float32(error), np.float32(0 * error)) >= 45


@pytest.mark.parametrize("matrix", STEEP)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_both_sides_of_the_horizon_are_drawn_at_any_scale_of_the_matrix(
    daemon, executor, matrix, channels
):
    image = picture(np.uint8, channels)
    ideal = by_opencv(premultiplied(image), matrix, (240, 160))
    assert (ideal != 1).mean() > 0.1
    for scale in 1, -1e-6, 1e6:
        chain = f"perspective(matrix={listed(matrix * scale)},color=white)"
        assert (
            np.abs(premultiplied(daemon.run(image, chain, executor=executor)) - ideal).max()
            <= 1 / 255
        )


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 3, 0, 1], [1, 0, 3, 2]])
def test_four_points_become_the_corners(daemon, executor, channels, order):
    image = picture(np.uint8, channels)
    points = np.float32([(30.5, 12), (250, -9), (201, 150.25), (8, 131)])[order]
    matrix = cv2.getPerspectiveTransform(points, np.float32([(0, 0), (131, 0), (131, 77), (0, 77)]))
    result = daemon.run(
        image, f"perspective(from={listed(points)},width=131,height=77)", executor=executor
    )
    source = (
        premultiplied(image)
        if channels % 2 == 0
        else np.dstack([to_unit(image), np.ones((160, 240))])
    )
    ideal = by_opencv(source, matrix, (131, 77), outside=0)
    assert np.abs(premultiplied(result) - ideal).max() <= 1 / 255


@pytest.mark.parametrize("seed", range(25))
def test_any_part_of_any_map_reads_all_that_it_needs(daemon, executor, seed):
    """Only what the part needs of the inverted picture is ever made."""
    rng = np.random.default_rng(seed)
    image = noise(np.uint8, rng.choice([1, 3, 4]), 150, 100, seed)
    spread = np.array([[0.3, 0.3, 30], [0.3, 0.3, 30], [0.01, 0.01, 0.5]])
    matrix = np.eye(3) + rng.normal(0, spread)
    chain = f"invert,perspective(matrix={listed(matrix)},filter={rng.choice(list(FLAGS))})"
    x, y, width, height = rng.integers([0, 0, 1, 1], [75, 50, 75, 50])
    part = daemon.run(
        image, f"{chain},crop(x={x},y={y},width={width},height={height})", executor=executor
    )
    np.testing.assert_array_equal(
        part, daemon.run(image, chain, executor="openmp")[y : y + height, x : x + width]
    )


def test_an_upright_rectangle_is_an_exact_crop_and_says_so(daemon):
    image = noise(np.uint16, 3)
    chain = "perspective(from=5,7,35,7,35,27,5,27,width=30,height=20,color=black)"
    np.testing.assert_array_equal(daemon.run(image, chain), image[7:27, 5:35])
    for ops, header in (chain, "1,1,-5,-7"), (f"perspective(matrix={listed(TILT)}),flip", None):
        answer = daemon.post("/v1/process", params={"ops": ops}, data=to_npy(image))
        assert (answer.status_code, answer.headers.get("Rasterd-Transform")) == (200, header)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("width=9", ["matrix or from"]),
        ("matrix=1,from=1", ["not both"]),
        ("matrix=1,0,0,0,1,0", ["9 numbers", "not 6"]),
        ("from=0,0,9,0,9,9", ["8 numbers", "not 6"]),
        ("matrix=0,0,0,0,0,0,0,0,0", ["no inverse"]),
        ("matrix=0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9", ["no inverse"]),
        ("from=0,0,9,0,0,9,9,9", ["convex", "top left"]),
        ("from=0,0,9,0,3,3,0,9", ["convex"]),
        ("from=0,0,0.1,0.3,0.3,0.9,-9,9", ["in a line"]),
        ("from=1,1,1,1,1,1,1,1", ["convex"]),
    ],
)
def test_bad_arguments_are_named(daemon, arguments, words):
    answer = daemon.post(
        "/v1/process", params={"ops": f"perspective({arguments})"}, data=to_npy(noise(np.uint8, 3))
    )
    assert_problem(answer, 400, "bad_parameter", "perspective", *words)
