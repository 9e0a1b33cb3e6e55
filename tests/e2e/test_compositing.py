"""blend, fill, gradient and circle, against the W3C formulas in float64 and against cairo."""

import io

import numpy as np
import pytest
from PIL import Image, ImageCms

from daemon import assert_problem
from handmade import display_p3
from painting import (
    MODES,
    blank,
    cairo_composite,
    centres,
    composite,
    ratio,
    repeated,
    run,
    send,
    straight,
    wet,
)
from samples import KINDS, LUMA, TYPES, assert_within, noise

BLEND = {"op": "blend", "source": "top"}
ORANGE, BLUE = [1, 0.5, 0.1, 0.8], [0.1, 0.3, 0.9, 0.3]


def placed(values, shape, x, y):
    """On a canvas of zeros."""
    margin = 200
    canvas = np.zeros((shape[0] + 2 * margin, shape[1] + 2 * margin, values.shape[2]))
    canvas[margin + y :, margin + x :][: values.shape[0], : values.shape[1]] = values
    return canvas[margin:-margin, margin:-margin]


def solid(color, shape):
    return np.full((*shape[:2], 4), color, float)


def assert_shows(result, ideal):
    assert_within(wet(result), ideal, result.dtype)


@pytest.mark.parametrize("mode", MODES)
def test_a_mode_follows_the_formulas(daemon, executor, mode):
    for dtype in TYPES:
        backdrop, top = noise(dtype, 4), noise(dtype, 4, seed=2)
        backdrop[:5, :, 3] = 0
        result = run(daemon, backdrop, BLEND | {"mode": mode}, {"top": top}, executor=executor)
        assert result.dtype == dtype
        assert_shows(result, composite(mode, straight(backdrop), straight(top)))


@pytest.mark.parametrize("mode", MODES)
def test_a_mode_agrees_with_cairo(daemon, mode):
    given = [np.rint(wet(noise(np.uint8, 4, seed=seed)) * 255).astype(np.uint8) for seed in (1, 2)]
    given[0][:5] = 0
    backdrop, top = (
        np.dstack([ratio(image[..., :3], image[..., 3:]), image[..., 3] / 255]).astype(np.float32)
        for image in given
    )
    result = run(daemon, backdrop, BLEND | {"mode": mode}, {"top": top})
    assert abs(wet(result) * 255 - cairo_composite(mode, *given)).max() <= 2


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_any_kind_lies_on_any_other(daemon, dtype, channels):
    backdrop = noise(dtype, channels)
    for index, (top_type, top_channels) in enumerate(KINDS):
        top = noise(top_type, top_channels, 30, 20, seed=index)
        source = placed(straight(top), backdrop.shape, 33, -4) * [1, 1, 1, 0.75]
        for mode in MODES[index :: len(KINDS)] + ["normal"]:
            call = BLEND | {"mode": mode, "x": 33, "y": -4, "opacity": 0.75}
            result = run(daemon, backdrop, call, {"top": top})
            assert result.dtype == dtype
            assert_shows(result, composite(mode, straight(backdrop), source))


@pytest.mark.parametrize(
    ("call", "channels"),
    [
        ({"op": "fill", "color": "80808080"}, 1),
        ({"op": "fill", "color": "ff000080"}, 3),
        ({"op": "fill", "color": "white", "mode": "src"}, 1),
        ({"op": "fill", "color": "white", "mode": "src", "opacity": 0.5}, 2),
        ({"op": "fill", "color": "ff000080", "mode": "dst-out"}, 2),
        ({"op": "circle", "x": 5, "y": 5, "radius": 3, "color": "00ff00", "mode": "src"}, 3),
        ({"op": "gradient", "x0": 0, "y0": 0, "x1": 9, "y1": 0}, 1),
        ({"op": "gradient", "x0": 0, "y0": 0, "x1": 9, "y1": 0, "mode": "dst-in"}, 2),
    ],
)
def test_only_the_channels_that_are_needed_are_added(daemon, call, channels):
    assert np.atleast_3d(run(daemon, noise(np.uint8, 1), call)).shape[2] == channels


def test_gravity_sets_the_source_and_its_mask_against_an_edge(daemon):
    backdrop, top, mask = noise(np.uint8, 3), noise(np.uint8, 4, 11, 8), noise(np.uint16, 4, 15, 6)
    names = "northwest north northeast west center east southwest south southeast"
    for index, gravity in enumerate(names.split()):

        def place(image, index=index):
            across, down = 53 - image.shape[1], 38 - image.shape[0]
            x, y = [3, across // 2 + 3, across - 3], [-2, down // 2 - 2, down + 2]
            return placed(straight(image), backdrop.shape, x[index % 3], y[index // 3])

        source = place(top)
        source[..., 3] *= place(mask)[..., :3] @ LUMA * place(mask)[..., 3]
        call = BLEND | {"gravity": gravity, "x": 3, "y": -2, "mask": "mask"}
        result = run(daemon, backdrop, call, {"top": top, "mask": mask})
        assert_shows(result, composite("normal", straight(backdrop), source))


@pytest.mark.parametrize("dtype", TYPES)
def test_pixels_that_nothing_covers_keep_their_bits(daemon, executor, dtype):
    backdrop, top = noise(dtype, 4), noise(dtype, 4, 30, 20, seed=2)
    top[::2, :, 3] = 0
    kept = placed(straight(top), backdrop.shape, 7, 5)[..., 3] == 0
    for mode in "normal", "multiply", "hue", "dst-out", "src-atop":
        call = BLEND | {"mode": mode, "x": 7, "y": 5}
        result = run(daemon, backdrop, call, {"top": top}, executor=executor)
        assert result[kept].tobytes() == backdrop[kept].tobytes()
    away = run(daemon, backdrop, BLEND | {"x": -30}, {"top": top}, executor=executor)
    assert np.array_equal(away, backdrop)


def test_the_shortcut_for_bytes_gives_the_bytes_of_the_general_way(daemon):
    backdrop, top = noise(np.uint8, 4, 512, 256), noise(np.uint8, 4, 512, 256, seed=2)
    call, white = BLEND | {"opacity": 0.7}, np.full((256, 512), 255, np.uint8)
    masked = run(daemon, backdrop, call | {"mask": "mask"}, {"top": top, "mask": white})
    assert np.array_equal(run(daemon, backdrop, call, {"top": top}), masked)


def test_a_layer_group_is_flattened_before_it_is_laid_on(daemon):
    backdrop, top, inner = (noise(np.float32, 4, seed=seed) for seed in (1, 2, 3))
    ops = [{"op": "blend", "source": "inner", "mode": "screen"}, {"op": "flip"}]
    call = BLEND | {"mode": "multiply", "opacity": 0.5}
    apart = run(daemon, backdrop, call, {"top": run(daemon, top, ops, {"inner": inner})})
    group = call | {"source": {"image": "top", "ops": ops}}
    assert np.array_equal(run(daemon, backdrop, group, {"top": top, "inner": inner}), apart)


def test_a_source_is_converted_to_its_backdrops_profile(daemon):
    top, file = noise(np.uint8, 3), io.BytesIO()
    Image.new("RGB", (53, 38)).save(file, "png", icc_profile=display_p3())
    answer = send(daemon, file.getvalue(), BLEND, {"top": top}, format="png")
    result = Image.open(io.BytesIO(answer.content))
    ideal = ImageCms.profileToProfile(
        Image.fromarray(top), ImageCms.createProfile("sRGB"), io.BytesIO(display_p3())
    )
    assert result.info["icc_profile"] == display_p3()
    assert abs(np.asarray(result, int) - ideal).max() <= 2


@pytest.mark.parametrize("mode", MODES)
def test_fill_gradient_and_circle_in_every_mode(daemon, mode):
    backdrop, picture = noise(np.float32, 4), noise(np.uint8, 4, 17, 9, seed=2)
    under, (x, y) = straight(backdrop), centres(backdrop.shape)

    source = solid(ORANGE, backdrop.shape)
    source[..., 3] *= 0.5 * placed(wet(picture), backdrop.shape, 0, 0)[..., :3] @ LUMA
    call = {"op": "fill", "color": ORANGE, "opacity": 0.5, "mask": "mask", "mode": mode}
    assert_shows(run(daemon, backdrop, call, {"mask": picture}), composite(mode, under, source))

    t = np.clip(((x - 10.25) * 30 + (y - 30) * -12) / (30**2 + 12**2), 0, 1)[..., None]
    mixed = (1 - t) * wet(np.float32([[ORANGE]])) + t * wet(np.float32([[BLUE]]))
    source = np.dstack([mixed[..., :3] / mixed[..., 3:], mixed[..., 3]])
    call = {"op": "gradient", "x0": 10.25, "y0": 30, "x1": 40.25, "y1": 18, "mode": mode}
    result = run(daemon, backdrop, call | {"from": ORANGE, "to": BLUE})
    assert_shows(result, composite(mode, under, source))

    coverage = np.clip(15.3 + 0.5 - np.hypot(x - 40.6, y - 20), 0, 1)[..., None]
    source = repeated(straight(picture), backdrop.shape) * [1, 1, 1, 0.9]
    call = {"op": "circle", "x": 40.6, "y": 20, "radius": 15.3, "opacity": 0.9, "mode": mode}
    result = run(daemon, backdrop, call | {"pattern": "tile"}, {"tile": picture})
    assert_shows(result, coverage * composite(mode, under, source) + (1 - coverage) * wet(backdrop))
    assert np.array_equal(result[coverage[..., 0] == 0], backdrop[coverage[..., 0] == 0])


@pytest.mark.parametrize("radius", [0, 0.3, 1, 900.1, 99000.7])
def test_the_rim_of_a_disc_of_any_size_is_exact(daemon, radius):
    cx, cy = 20.3 - 0.6 * radius, 20.4 + 0.8 * radius
    result = run(daemon, blank(40, 40), {"op": "circle", "x": cx, "y": cy, "radius": radius})
    x, y = centres(result.shape)
    assert abs(result[..., 3] - np.clip(radius + 0.5 - np.hypot(x - cx, y - cy), 0, 1)).max() < 1e-5


def test_a_gradient_from_transparent_has_no_dark_middle(daemon):
    call = {"op": "gradient", "x0": 0, "y0": 0, "x1": 64, "y1": 0, "to": "ff8000"}
    result = run(daemon, blank(64, 2, np.uint8), call)
    assert (result[..., :3] == [255, 128, 0]).all()
    assert np.array_equal(result[0, :, 3], np.rint((np.arange(64) + 0.5) / 64 * 255))


def test_dither_breaks_bands_and_moves_t_by_less_than_a_level(daemon):
    call = {"op": "gradient", "x0": -5000, "y0": 0, "x1": 5000, "y1": 0}
    plain, dithered = (run(daemon, blank(99, 64), call | {"dither": on}) for on in (False, True))
    assert 0.4 / 255 < abs(dithered - plain).max() < 1 / 255
    levels = run(daemon, blank(99, 64, np.uint8), call | {"dither": True})[..., 3]
    assert abs(levels.mean(0) - plain[0, :, 3] * 255).max() < 0.1


def test_bad_calls_are_refused(daemon):
    same_ends = {"op": "gradient", "x0": 4, "y0": 5, "x1": 4, "y1": 5}
    assert_problem(send(daemon, blank(4, 4), same_ends), 400, "bad_parameter", "must differ")
    wrong_mode = {"op": "fill", "color": "black", "mode": "burn"}
    assert_problem(send(daemon, blank(4, 4), wrong_mode), 400, "bad_parameter", "color-burn")
    assert_problem(send(daemon, blank(4, 4), BLEND), 404, "not_found", "top")
