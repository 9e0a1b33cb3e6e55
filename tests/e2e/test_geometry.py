"""resize, crop, pad, flip, affine and rotate, against Pillow, OpenCV and numpy."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from daemon import assert_problem, to_npy
from samples import (
    KINDS,
    assert_within,
    from_unit,
    full_scale,
    has_alpha,
    noise,
    premultiplied,
    psnr,
    scene,
    to_unit,
    with_channels,
)

every_kind = pytest.mark.parametrize(("dtype", "channels"), KINDS)
FILTERS = {
    "lanczos3": Image.LANCZOS,
    "bicubic": Image.BICUBIC,
    "bilinear": Image.BILINEAR,
    "box": Image.BOX,
}


def resize_floats(values, size, name):
    planes = [Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(values, 2, 0)]
    return np.dstack([np.asarray(plane.resize(size, FILTERS[name])) for plane in planes])


@every_kind
@pytest.mark.parametrize("name", FILTERS)
def test_resize_is_within_tolerance_of_pillow_in_float(daemon, executor, dtype, channels, name):
    image = noise(dtype, channels, 131, 76)
    for size in [(32, 19), (131, 30), (200, 76), (170, 99), (1, 1), (3, 300)]:
        chain = f"resize(width={size[0]},height={size[1]},fit=fill,filter={name})"
        result = premultiplied(daemon.run(image, chain, executor=executor))
        ideal = resize_floats(premultiplied(image), size, name)
        if has_alpha(image) and dtype != np.float32:
            # Where alpha overshoots, it is clamped after the colour has been divided by it.
            alpha = ideal[..., -1:]
            color = np.clip(ideal[..., :-1] / np.where(alpha > 0, alpha, 1), 0, 1)
            ideal = np.dstack([color * np.clip(alpha, 0, 1), alpha])
        assert_within(result, ideal, dtype)


@pytest.mark.parametrize("name", FILTERS)
def test_resize_matches_pillow_on_a_photo(daemon, executor, images, name):
    photo = Image.open(images / "photos/kodim08_houses.png").convert("RGB")
    for size in [(192, 128), (500, 333), (1000, 667)]:
        result = daemon.run(
            np.asarray(photo), f"resize(width={size[0]},filter={name})", executor=executor
        )
        assert psnr(result, np.asarray(photo.resize(size, FILTERS[name]))) >= 50


@every_kind
def test_resize_nearest(daemon, executor, dtype, channels):
    image = noise(dtype, channels, 54, 38)
    for width, height in [(27, 19), (9, 100), (163, 7)]:
        columns = (2 * np.arange(width) + 1) * 54 // (2 * width)
        rows = (2 * np.arange(height) + 1) * 38 // (2 * height)
        chain = f"resize(width={width},height={height},fit=fill,filter=nearest)"
        result = daemon.run(image, chain, executor=executor)
        np.testing.assert_array_equal(with_channels(result), image[rows][:, columns])


@pytest.mark.parametrize(
    ("size", "arguments", "expected"),
    [
        ((180, 4), "width=25", (25, 1)),
        ((200, 100), "height=25", (50, 25)),
        ((200, 100), "width=51", (51, 26)),
        ((200, 100), "scale=0.333", (67, 33)),
        ((200, 100), "width=50,height=50", (50, 25)),
        ((100, 200), "width=50,height=50", (25, 50)),
        ((200, 100), "width=50,height=50,fit=cover", (50, 50)),
        ((200, 100), "width=50,height=70,fit=fill", (50, 70)),
        ((200, 100), "width=400,enlarge=false", (200, 100)),
        ((200, 100), "width=150,height=150,fit=cover,enlarge=false", (150, 100)),
        ((200, 100), "width=400,height=50,fit=fill,enlarge=false", (200, 50)),
        ((1, 4097), "width=300,height=300,fit=cover", (300, 300)),
        ((4097, 1), "width=1,height=4097,fit=fill", (1, 4097)),
    ],
)
def test_resize_sizes(daemon, size, arguments, expected):
    result = daemon.run(np.full(size[::-1], 77, np.uint8), f"resize({arguments})")
    assert result.shape[::-1] == expected
    assert (result == 77).all()


def test_cover_crops_the_centre(daemon, executor):
    image = scene()
    for size in [(70, 70), (150, 40)]:
        result = daemon.run(
            image, f"resize(width={size[0]},height={size[1]},fit=cover)", executor=executor
        )
        assert (
            psnr(result, np.asarray(ImageOps.fit(Image.fromarray(image), size, Image.LANCZOS)))
            >= 50
        )
    unscaled = daemon.run(image, "resize(width=101,height=160,fit=cover)", executor=executor)
    np.testing.assert_array_equal(unscaled, image[:, 69:170])


@every_kind
def test_exact_moves(daemon, executor, dtype, channels):
    image = noise(dtype, channels, 131, 76)
    for chain, expected in {
        "crop(x=5,y=7,width=20,height=11)": image[7:18, 5:25],
        "crop(x=130,y=1)": image[1:, 130:],
        "flip": image[:, ::-1],
        "flip(axis=y)": image[::-1],
        "rotate(angle=90)": np.rot90(image, -1),
        "rotate(angle=180)": np.rot90(image, 2),
        "rotate(angle=-90)": np.rot90(image, 1),
        "rotate(angle=360)": image,
        "pad(size=2,left=5,color=white),crop(x=5,y=2,width=131,height=76)": image,
        "affine(matrix=1,0,0,0,1,0,color=black,filter=nearest)": image,
    }.items():
        result = daemon.run(image, chain, executor=executor)
        np.testing.assert_array_equal(with_channels(result), expected, strict=True)


@every_kind
def test_pad_adds_the_channels_that_its_colour_needs(daemon, executor, dtype, channels):
    image = noise(dtype, channels, 5, 4)
    color = image[..., : channels - has_alpha(image)]
    alpha = image[..., -1:] if has_alpha(image) else np.full((4, 5, 1), full_scale(dtype), dtype)
    rgb = np.broadcast_to(color, (4, 5, 3))
    for name, inside, border in [
        ("transparent", np.dstack([color, alpha]), [0] * (color.shape[2] + 1)),
        ("ff0000", np.dstack([rgb, alpha]) if has_alpha(image) else rgb, [1, 0, 0, 1]),
        ("white", image, [1] * channels),
    ]:
        expected = np.empty((8, 8, inside.shape[2]), dtype)
        expected[:] = from_unit(np.array(border[: inside.shape[2]], float), dtype)
        expected[1:5, 2:7] = inside
        result = daemon.run(image, f"pad(size=1,left=2,bottom=3,color={name})", executor=executor)
        np.testing.assert_array_equal(with_channels(result), expected, strict=True)


def warp_by_opencv(values, matrix, size, flag, outside):
    """OpenCV puts pixel centres at whole numbers."""
    moved = np.reshape(matrix, (2, 3)).astype(float)
    moved[:, 2] += moved[:, :2] @ [0.5, 0.5] - 0.5
    return with_channels(
        cv2.warpAffine(values.astype(np.float32), moved, size, flags=flag, borderValue=outside)
    )


@every_kind
@pytest.mark.parametrize(
    ("name", "flag"), [("bilinear", cv2.INTER_LINEAR), ("bicubic", cv2.INTER_CUBIC)]
)
def test_affine(daemon, executor, dtype, channels, name, flag):
    image = from_unit(np.dstack([to_unit(scene()), to_unit(scene(seed=2))])[..., :channels], dtype)
    for matrix in [(0.985, -0.174, 15.3, 0.174, 0.985, -19.6), (-1.5, 0.3, 300, 0.1, 0.7, 4)]:
        chain = f"affine(matrix={','.join(map(str, matrix))},width=250,filter={name},color=white)"
        result = premultiplied(daemon.run(image, chain, executor=executor))
        ideal = warp_by_opencv(premultiplied(image), matrix, (250, 160), flag, (1, 1, 1, 1))
        assert psnr(np.clip(result, 0, 1).astype(np.float32), np.clip(ideal, 0, 1)) >= 45


def test_affine_nearest_takes_the_pixel_under_each_centre(daemon, executor):
    image = noise(np.uint8, 3, 20, 10)
    chain = "affine(matrix=3,0,0,0,2,0,width=60,height=20,filter=nearest,color=black)"
    np.testing.assert_array_equal(
        daemon.run(image, chain, executor=executor), image.repeat(2, 0).repeat(3, 1)
    )


def test_rotate_turns_clockwise_about_the_centre_and_grows(daemon, executor):
    image = scene()
    result = daemon.run(image, "rotate(angle=30)", executor=executor)
    assert result.shape == (259, 288, 4)  # 240 sin + 160 cos = 258.6; 240 cos + 160 sin = 287.8
    turn = np.array([[3**0.5 / 2, -0.5], [0.5, 3**0.5 / 2]])
    matrix = np.column_stack([turn, [144, 129.5] - turn @ [120, 80]])
    opaque = np.dstack([to_unit(image), np.ones((160, 240))])
    ideal = warp_by_opencv(opaque, matrix, (288, 259), cv2.INTER_LINEAR, (0, 0, 0, 0))
    assert psnr(premultiplied(result).astype(np.float32), ideal) >= 45


@pytest.mark.parametrize(
    ("chain", "status", "words"),
    [
        ("resize", 400, ["resize", "width, height or scale"]),
        ("resize(scale=2,width=5)", 400, ["not both"]),
        ("resize(scale=5000)", 413, ["65535"]),
        ("resize(width=60000)", 413, ["max-pixels"]),
        ("crop(x=50,width=4)", 400, ["crop", "53 x 38"]),
        ("crop(y=38)", 400, ["past the edge"]),
        ("pad", 400, ["size"]),
        ("pad(size=65535)", 413, ["65535"]),
        ("affine(matrix=1,0,0)", 400, ["6 numbers"]),
        ("affine(matrix=1,2,0,2,4,0)", 400, ["no inverse"]),
        ("rotate", 400, ["angle"]),
    ],
)
def test_bad_arguments_are_named(daemon, chain, status, words):
    response = daemon.post("/v1/process", params={"ops": chain}, data=to_npy(noise(np.uint8, 3)))
    assert_problem(response, status, "bad_parameter" if status == 400 else "too_large", *words)
