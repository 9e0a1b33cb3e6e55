"""round, pixelate, and blend's scale and tile, against cairo and numpy."""

import ctypes
import ctypes.util

import numpy as np
import pytest

from daemon import from_npy, to_npy
from samples import KINDS, assert_within, noise, premultiplied, scene, to_unit

every_kind = pytest.mark.parametrize(("dtype", "channels"), KINDS)


def cairo_rounded(width, height, radius):
    """The coverage of a rounded rectangle."""
    cairo = ctypes.CDLL(ctypes.util.find_library("cairo") or pytest.skip("cairo is not installed"))
    cairo.cairo_image_surface_create_for_data.restype = cairo.cairo_create.restype = ctypes.c_void_p
    pixels = np.zeros((height, width, 4), np.uint8)
    surface = ctypes.c_void_p(
        cairo.cairo_image_surface_create_for_data(pixels.ctypes, 0, width, height, 4 * width)
    )
    context = ctypes.c_void_p(cairo.cairo_create(surface))
    cairo.cairo_set_tolerance(context, ctypes.c_double(0.01))
    right, bottom = width - radius, height - radius
    for turn, (x, y) in enumerate(
        [(right, bottom), (radius, bottom), (radius, radius), (right, radius)]
    ):
        arc = (x, y, radius, turn * np.pi / 2, (turn + 1) * np.pi / 2)
        cairo.cairo_arc(context, *map(ctypes.c_double, arc))
    cairo.cairo_fill(context)
    cairo.cairo_destroy(context)
    cairo.cairo_surface_destroy(surface)
    return to_unit(pixels[..., 3])


@every_kind
def test_round_has_the_coverage_of_cairo(daemon, executor, dtype, channels):
    for width, height, given, radius in [
        (53, 38, "radius=11", 11),
        (53, 38, "radius=6.3", 6.3),
        (53, 38, "radius=500", 19),
        (53, 38, "radius=0", 0),
        (41, 41, "", 20.5),
    ]:
        image = noise(dtype, channels, width, height)
        result = daemon.run(image, f"round({given})", executor=executor)
        coverage = cairo_rounded(width, height, radius)
        alpha = to_unit(image)[..., -1:] if channels % 2 == 0 else 1
        error = to_unit(result)[..., -1:] - alpha * coverage
        assert np.abs(error).max() < 0.08 and abs(error.mean()) < 0.002
        shown = result[..., -1] > 0
        colors = result.shape[2] - 1
        assert np.array_equal(result[shown, :colors], image[shown, :colors])


@every_kind
@pytest.mark.parametrize("size", [1, 2, 7, 255, 290, 65535])
def test_pixelate_gives_cell_means(daemon, executor, dtype, channels, size):
    image = noise(dtype, channels, 301, 38)
    ideal = premultiplied(image)
    for y in range(0, 38 * (size > 1), size):
        for x in range(0, 301, size):
            cell = ideal[y : y + size, x : x + size]
            cell[:] = cell.mean((0, 1))
    result = daemon.run(image, f"pixelate(size={size})", executor=executor)
    assert_within(premultiplied(result), ideal, dtype)


def blend(daemon, executor, image, arguments, **others):
    answer = daemon.post(
        "/v1/process",
        params={"ops": f"blend({arguments})", "executor": executor},
        files={name: to_npy(array) for name, array in ({"image": image} | others).items()},
    )
    assert answer.status_code == 200, answer.text
    return from_npy(answer.content)


@every_kind
@pytest.mark.parametrize(
    ("place", "left", "top"),
    [
        ("x=0", 0, 0),
        ("x=-3,y=30", -3, 30),
        ("gravity=center", 20, 15),
        ("gravity=southeast", 40, 31),
    ],
)
def test_a_tiled_source_repeats_from_its_place(daemon, executor, dtype, channels, place, left, top):
    image, logo = noise(dtype, channels), noise(dtype, channels, 13, 7, seed=2)
    tiled = logo[(np.arange(38) - top) % 7][:, (np.arange(53) - left) % 13]
    over = premultiplied(tiled) * 0.5
    alpha = over[..., -1:] if channels % 2 == 0 else 0.5
    arguments = f"source=logo,tile=true,opacity=0.5,{place}"
    result = blend(daemon, executor, image, arguments, logo=logo)
    assert_within(premultiplied(result), over + (1 - alpha) * premultiplied(image), dtype)


@pytest.mark.parametrize("tile", ["false", "true"])
def test_source_and_mask_are_scaled_by_the_width_of_the_picture(daemon, executor, tile):
    given = {"logo": scene(100, 50, 2), "stencil": noise(np.uint8, 1, 100, 50)}
    small = {name: daemon.run(image, "resize(width=60)") for name, image in given.items()}
    weight, logo = to_unit(small["stencil"]), to_unit(small["logo"])
    if tile == "true":
        weight, logo = (np.tile(values, (6, 4, 1))[-160:] for values in (weight, logo))
    else:
        weight, logo = (np.pad(values, [(130, 0), (180, 0), (0, 0)]) for values in (weight, logo))
    arguments = f"source=logo,mask=stencil,scale=0.25,gravity=southeast,tile={tile}"
    result = blend(daemon, executor, scene(), arguments, **given)
    assert_within(to_unit(result), weight * logo + (1 - weight) * to_unit(scene()), np.uint8)
