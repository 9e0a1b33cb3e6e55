"""dabs and pick, against the formulas in float64 and against libmypaint's own surface."""

import numpy as np
import pytest

from daemon import Daemon, assert_problem
from painting import (
    blank,
    centres,
    mypaint_dabs,
    paint_dabs,
    repeated,
    round_coverage,
    run,
    send,
    straight,
    wet,
)
from samples import KINDS, LUMA, TYPES, assert_within, noise

EFFECTS = [
    {},
    {"erase": 1},
    {"erase": 0.4},
    {"lock_alpha": 1},
    {"colorize": 1},
    {"erase": 1, "lock_alpha": 0.5},
    {"erase": 0.3, "lock_alpha": 0.4, "colorize": 0.5},
]


def random_dab(random, width, height, radii=(0.2, 30)):
    return {
        "x": random.uniform(-3, width + 3),
        "y": random.uniform(-3, height + 3),
        "radius": np.exp(random.uniform(*np.log(radii))),
        "color": random.random(3).tolist(),
        "opacity": random.uniform(0.2, 1),
        "hardness": random.uniform(0.05, 0.95),
        "aspect": max(1, random.uniform(-2, 5)),
        "angle": random.uniform(-360, 360),
    }


def random_dabs(count, width, height, seed=1, **options):
    random = np.random.default_rng(seed)
    return [random_dab(random, width, height, **options) for _ in range(count)]


def paint(daemon, canvas, dabs, parts=None, executor="auto", **call):
    return run(daemon, canvas, {"op": "dabs", "dabs": dabs} | call, parts, executor=executor)


def ramp_coverage(dab, shape):
    """Of RAMP, whose ink is linear, so that every reduction of it samples alike."""
    x, y = centres(shape)
    cos, sin = np.cos(np.radians(dab["angle"])), np.sin(np.radians(dab["angle"]))
    along = (x - dab["x"]) * cos + (y - dab["y"]) * sin
    across = (y - dab["y"]) * cos - (x - dab["x"]) * sin
    length, width = dab["radius"], dab["radius"] / 2 / dab["aspect"]
    inside = np.clip(length + 0.5 - abs(along), 0, 1) * np.clip(width + 0.5 - abs(across), 0, 1)
    return inside * np.clip(0.5 + 0.5 * along / length, 0, 1)


RAMP = np.tile(1 - (np.arange(256) + 0.5) / 256, (128, 1)).astype(np.float32)


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_dabs_follow_the_formulas(daemon, executor, dtype, channels):
    canvas = noise(dtype, channels, 150, 70)
    dabs = [dab | EFFECTS[i % len(EFFECTS)] for i, dab in enumerate(random_dabs(70, 150, 70))]
    result = paint(daemon, canvas, dabs, executor=executor)
    assert result.dtype == dtype
    assert_within(wet(result), paint_dabs(wet(canvas), dabs), dtype)


@pytest.mark.parametrize("mode", ["normal", "locked", "isolate"])
@pytest.mark.parametrize("tip", ["round", "micro", "picture"])
@pytest.mark.parametrize("textured", [False, True])
def test_tips_textures_and_modes_combine(daemon, mode, tip, textured):
    canvas, paper = noise(np.float32, 4, 80, 40), noise(np.uint8, 3, 23, 7, seed=5)
    parts = ({"tip": RAMP} if tip == "picture" else {}) | ({"texture": paper} if textured else {})
    call = {name: name for name in parts} | {"paint": mode, "texture_strength": 0.6}
    grain = textured * 0.6 * repeated(straight(paper)[..., :3] @ LUMA, canvas.shape)
    radii = {"round": (3, 30), "micro": (0.2, 3), "picture": (16, 30)}[tip]
    coverage = ramp_coverage if tip == "picture" else round_coverage
    for seed, effect in enumerate(EFFECTS):
        dabs = [dab | effect for dab in random_dabs(8, 80, 40, seed, radii=radii)]
        error = wet(paint(daemon, canvas, dabs, parts, **call))
        error -= paint_dabs(wet(canvas), dabs, mode, grain, coverage)
        # The ramp ends half a texel early.
        assert abs(error).max() < (0.02 if tip == "picture" else 1e-5)
        assert abs(error).mean() < 1e-4


def test_single_dabs_agree_with_libmypaint(daemon):
    # A dab to each 64 x 64 cell, on pixel corners, edges and middles too.
    random, dabs = np.random.default_rng(3), []
    for cell in range(256):
        dab = random_dab(random, 0, 0, (0.6 if cell % 2 else 0.1, 27)) | EFFECTS[cell % 7]
        if cell % 2:
            dab |= {"x": cell // 2 % 2 / 2, "y": cell // 4 % 2 / 2}
        dab["x"] = float(np.float32(dab["x"] + 32 + cell % 16 * 64))
        dab["y"] = float(np.float32(dab["y"] + 32 + cell // 16 * 64))
        dabs.append(dab)
    canvas = noise(np.uint8, 4, 1024, 1024) / np.float32(255)
    result = wet(paint(daemon, canvas, dabs))
    assert abs(result - mypaint_dabs(wet(canvas), dabs)).max() <= 1 / 255
    assert abs(result - wet(canvas)).max() > 0.5


@pytest.mark.parametrize("radius", [0.1, 0.3, 0.5, 1, 2.9])
def test_a_micro_dab_never_falls_between_samples(daemon, radius):
    offsets = np.arange(8) / 8
    dabs = [
        [8 * i + 4 + dx, 8 * j + 4 + dy, radius]
        for i, dx in enumerate(offsets)
        for j, dy in enumerate(offsets)
    ]
    alpha = paint(daemon, blank(64, 64), dabs)[..., 3]
    assert alpha.reshape(8, 8, 8, 8).sum((1, 3)).min() > radius**2


def test_a_hard_dab_takes_in_the_pixels_exactly_on_its_edge(daemon):
    dab = {"x": 10.5, "y": 10.5, "radius": 5, "hardness": 1}
    x, y = centres((21, 21))
    inside = np.hypot(x - 10.5, y - 10.5) <= 5
    assert np.array_equal(paint(daemon, blank(21, 21), [dab])[..., 3], inside)


def test_a_tip_at_its_own_size_prints_itself_and_a_small_one_its_mean(daemon):
    tip = noise(np.uint8, 4, 20, 12)
    ink = (1 - straight(tip)[..., :3] @ LUMA) * straight(tip)[..., 3]
    for angle, x, y, ideal in (0, 6, 10, ink), (90, 10, 6, np.rot90(ink, -1)):
        dab = {"x": 16, "y": 16, "radius": 10, "angle": angle}
        alpha = paint(daemon, blank(32, 32), [dab], {"tip": tip}, tip="tip")[..., 3]
        assert abs(alpha - np.pad(ideal, ((y, y), (x, x)))).max() < 1e-5

    stripes = np.tile(np.uint8([0, 255]), (301, 1250))
    alpha = paint(daemon, blank(32, 32), [[16, 16.5, 9]], {"tip": stripes}, tip="tip")[..., 3]
    assert abs(alpha[16, 7:25] - 0.5).max() < 0.01


@pytest.mark.parametrize("dtype", TYPES)
def test_thousands_of_faint_dabs_keep_their_colour(daemon, dtype):
    dabs = [[16, 16, 12, "d94f17", 0.0005]] * 6000
    result = straight(paint(daemon, blank(32, 32, dtype), dabs))
    assert result[16, 16, 3] == pytest.approx(1 - 0.9995**6000, abs=0.002)
    colors = result[result[..., 3] > 0][:, :3]
    assert abs(colors * 255 - [0xD9, 0x4F, 0x17]).max() < 0.05


@pytest.mark.parametrize("dtype", TYPES)
def test_pixels_that_get_no_paint_keep_their_bits(daemon, executor, dtype):
    canvas, dabs = noise(dtype, 4), random_dabs(5, 53, 38, radii=(3, 12))
    kept = paint_dabs(np.zeros(canvas.shape), dabs)[..., 3] == 0
    for mode in "normal", "locked", "isolate":
        result = paint(daemon, canvas, dabs, executor=executor, paint=mode)
        assert result[kept].tobytes() == canvas[kept].tobytes()
    nothing = [[9, 9, 0.09], [9, 9, 5, "black", 1, 0], [9, 9, 5, "transparent"], [-900, 9, 50]]
    for dabs in nothing, []:
        assert np.array_equal(paint(daemon, canvas, dabs, executor=executor), canvas)


def test_isolated_dabs_of_another_effect_start_another_layer(daemon):
    canvas, first = noise(np.float32, 4), random_dabs(4, 53, 38, radii=(9, 20))
    second = [dab | {"erase": 1} for dab in random_dabs(4, 53, 38, 2, radii=(9, 20))]
    ideal = paint_dabs(paint_dabs(wet(canvas), first, "isolate"), second, "isolate")
    assert abs(wet(paint(daemon, canvas, first + second, paint="isolate")) - ideal).max() < 1e-5
    call = {"op": "dabs", "dabs": (first + second) * 33, "paint": "isolate"}
    assert_problem(send(daemon, canvas, call), 400, "bad_parameter", "more than 64")


def test_so_many_large_dabs_that_the_bins_grow_stay_in_order(daemon):
    dabs = "[999,0,1e3,[0,0,0],0.5,1],[999,0,1e3,[1,0,0],0.5,1]"
    result = daemon.run(blank(1990, 1), f"dabs(dabs=[{','.join([dabs] * 77_000)}])")
    assert abs(result - [2 / 3, 0, 0, 1]).max() < 1e-5


@pytest.mark.parametrize("mode", ["normal", "isolate"])
def test_more_dabs_on_one_spot_than_a_device_takes_at_once(daemon, executor, mode):
    """Each is so faint that the first still show at the end."""
    canvas, texture = noise(np.uint16, 4, 150, 70), noise(np.uint8, 1, 9, 7)
    spot = [[20 + i % 5, 40 - i % 3, 4, [i // 7000 / 2, 1, 0], 1e-4] for i in range(21_000)]
    call = {"op": "dabs", "dabs": [[60, 30, 50, "ff0000", 0.5], *spot], "paint": mode}
    call |= {"texture": "grain", "texture_strength": 0.2}
    result, on_cpu = (
        run(daemon, canvas, call, {"grain": texture}, executor=name)
        for name in (executor, "openmp")
    )
    assert np.array_equal(result, on_cpu)
    call["dabs"] = call["dabs"][:17_000]
    assert not np.array_equal(result, run(daemon, canvas, call, {"grain": texture}))


def test_max_dabs_holds_for_the_whole_chain():
    call = {"op": "dabs", "dabs": [[1, 1, 1]] * 6}
    with Daemon("--executors", "openmp", "--max-dabs", 11) as daemon:
        assert run(daemon, blank(4, 4), call).any()
        assert_problem(send(daemon, blank(4, 4), [call, call]), 413, "too_large", "11", "max-dabs")


def pick(daemon, canvas, x, y, radius, **options):
    response = send(daemon, canvas, {"op": "pick", "x": x, "y": y, "radius": radius}, **options)
    assert response.status_code == 200, response.text
    return np.array(response.json()["color"])


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_pick_is_the_weighted_mean(daemon, executor, dtype, channels):
    canvas = noise(dtype, channels)
    x, y = centres(canvas.shape)
    for cx, cy, radius in (20.3, 11.8, 6.5), (-2, 37, 9), (7, 7, 1), (26, 19, 1000):
        weights = np.maximum(0, 1 - ((x - cx) ** 2 + (y - cy) ** 2) / radius**2)
        total = (wet(canvas) * weights[..., None]).sum((0, 1))
        ideal = [*total[:3] / total[3], total[3] / weights.sum()]
        assert abs(pick(daemon, canvas, cx, cy, radius, executor=executor) - ideal).max() < 1e-6


def test_pick_at_its_limits(daemon):
    canvas = noise(np.uint8, 3)
    assert abs(pick(daemon, canvas, 7, 9, 0.2) - straight(canvas)[9, 7]).max() < 1e-6
    assert not pick(daemon, np.full((4, 4, 4), [9, 9, 9, 0], np.uint8), 2, 2, 2).any()
    outside = send(daemon, canvas, {"op": "pick", "x": 60, "y": 3})
    assert_problem(outside, 400, "bad_parameter", "outside", "53 x 38")
