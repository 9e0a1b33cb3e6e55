"""stroke: the plain brush, MyPaint brushes, pieces, and what must not get past the limits."""

import json
from itertools import pairwise

import numpy as np
import pytest

from daemon import Daemon, assert_problem, to_npy
from painting import blank, centres, run, send, straight
from samples import TYPES, noise
from stored import Stored, apply_patch

RED = [0.75, 0.25, 0.125]


def brush(**settings):
    """Each setting is a base value, or one and its curves."""
    pairs = {name: s if isinstance(s, tuple) else (s, {}) for name, s in settings.items()}
    return {
        "version": 3,
        "settings": {name: {"base_value": v, "inputs": i} for name, (v, i) in pairs.items()},
    }


SCATTER = brush(radius_logarithmic=1.5, offset_by_random=1.5, radius_by_random=0.4, opaque=0.3)
SMUDGE = brush(radius_logarithmic=2, smudge=0.8, offset_by_random=0.3, dabs_per_actual_radius=3)
SETTINGS = {
    "plain": {"radius": 7, "opacity": 0.6},
    "faint": {"radius": 9, "opacity": 0.002, "hardness": 0.4, "paint": "normal"},
    "eraser": {"radius": 7, "opacity": 0.6, "erase": 1},
    "locked": {"radius": 7, "paint": "locked"},
    "stamped": {"radius": 11, "tip": "tip", "texture": "paper", "texture_strength": 0.4},
    "scatter": {"brush": SCATTER},
    "smudge": {"brush": SMUDGE},
    "isolated smudge": {"brush": SMUDGE, "paint": "isolate", "texture": "paper"},
}
PARTS = {"tip": noise(np.uint8, 1, 31, 17), "paper": noise(np.uint8, 3, 19, 23)}


def loop(count=40):
    """A figure of eight that crosses itself and leaves a canvas of 200 x 140."""
    t = np.linspace(0, 7, count)
    pressure, seconds = 0.65 + 0.35 * np.sin(3 * t), np.full(count, 0.02)
    return np.transpose(
        [100 + 105 * np.cos(t), 70 + 55 * np.sin(2 * t), pressure, seconds]
    ).tolist()


def stroke(points, **call):
    return {"op": "stroke", "points": points} | call


def parts_of(call):
    return {name: part for name, part in PARTS.items() if name in call.values()}


def edit(image, *ops, **options):
    parts = {name: to_npy(part) for name, part in parts_of(ops[0]).items()}
    files = parts | {"ops": json.dumps(ops)}
    return image.daemon.post(image.path, files=files, params={"format": "npy"} | options)


def pieces(points, first, cuts):
    ends = [0, *cuts, len(points)]
    for piece, (start, end) in enumerate(pairwise(ends)):
        yield stroke(
            points[start:end], piece=piece, more=piece < len(cuts), **({} if piece else first)
        )


@pytest.fixture
def image(daemon):
    stored = Stored(daemon, "strokes")
    yield stored
    stored.send("DELETE")


@pytest.mark.parametrize("radius", [1, 4, 25])
def test_the_plain_brush_is_solid_with_an_antialiased_edge(daemon, radius):
    result = run(daemon, blank(160, 100), stroke([30.2, 35, 125, 61.7], radius=radius, color=RED))
    x, y = centres(result.shape)
    t = np.clip(((x - 30.2) * 94.8 + (y - 35) * 26.7) / (94.8**2 + 26.7**2), 0, 1)
    beyond, alpha = np.hypot(x - 30.2 - 94.8 * t, y - 35 - 26.7 * t) - radius, result[..., 3]
    assert (alpha[beyond < -0.6] == 1).all() and (alpha[beyond > 0.5] == 0).all()
    assert 0.3 < np.median(alpha[abs(beyond) < 0.2]) < 0.9
    assert abs(result[alpha > 0][:, :3] - RED).max() < 1e-6


def test_pressure_scales_the_plain_brush_and_a_tap_makes_a_dot(daemon):
    for points, radius in ([[20, 20]], 4), ([[20, 20, 0.5]], 2), ([[20, 20, 0]], 0):
        area = run(daemon, blank(40, 40), stroke(points))[..., 3].sum()
        assert area == pytest.approx(np.pi * radius**2, rel=0.1)
    assert run(daemon, blank(40, 40), stroke([[20, 20, 0], [20, 20, 1]]))[20, 22, 3] == 1


@pytest.mark.parametrize(
    "settings", [{}, {"hardness": 0.3}, {"brush": SCATTER, "paint": "isolate"}]
)
def test_an_isolated_stroke_never_passes_its_opacity(daemon, settings):
    call = stroke(loop() * 3, radius=12, opacity=0.4, **settings)
    assert run(daemon, blank(200, 140), call)[..., 3].max() == np.float32(0.4)
    assert run(daemon, blank(200, 140), call | {"paint": "normal"})[..., 3].max() > 0.6
    erased = run(daemon, np.ones((140, 200, 3), np.float32), call | {"erase": 1})
    assert erased[..., 3].min() == pytest.approx(0.6, abs=1e-6)


@pytest.mark.parametrize("name", SETTINGS)
def test_pieces_give_the_whole_and_their_patches_the_picture(daemon, executor, image, name):
    first = SETTINGS[name] | {"color": RED}
    for dtype, channels in (np.uint8, 4), (np.uint16, 1), (np.float32, 4):
        canvas = noise(dtype, channels, 200, 140)
        whole = run(daemon, canvas, stroke(loop(), **first), parts_of(first), executor="openmp")
        image.put(canvas)
        client = canvas.copy() if canvas.shape == whole.shape else np.zeros_like(whole)
        for piece in pieces(loop(), first, [1, 2, 9, 9, 25, 40]):
            apply_patch(client, edit(image, piece, executor=executor))
            assert np.array_equal(client, image.view())
        assert client.tobytes() == whole.tobytes()
        assert not np.array_equal(straight(whole), straight(canvas))


@pytest.fixture(scope="module")
def few_dabs():
    with Daemon("--executors", "openmp", "--max-dabs", 20_000) as running:
        yield running


@pytest.mark.parametrize("name", ["plain", "scatter", "smudge"])
def test_a_piece_that_failed_can_be_sent_again(few_dabs, name):
    canvas, first = noise(np.uint8, 4, 200, 140), SETTINGS[name]
    image = Stored(few_dabs, name)
    image.put(canvas)
    for piece in pieces(loop(), first, [10, 20, 30]):
        before = image.state()
        # This one fails only once the brush has gone past the points.
        too_long = piece | {"points": piece["points"] + [[1e5, 0], [-1e5, 0]] * 9}
        assert edit(image, piece, {"op": "crop", "x": 999}).status_code == 400
        assert piece["piece"] != 2 or edit(image, too_long).status_code == 413
        assert image.state() == before
        assert edit(image, piece).status_code == 200
    assert np.array_equal(image.view(), run(few_dabs, canvas, stroke(loop(), **first)))


@pytest.mark.parametrize("name", ["scatter", "smudge"])
def test_a_piece_that_was_painted_but_not_stored_can_be_sent_again(daemon, name):
    canvas, first = noise(np.uint8, 4, 200, 140), SETTINGS[name]
    with Daemon("--executors", "openmp", "--store-memory", "8M") as small:
        image = Stored(small, "strokes")
        image.put(canvas)
        for piece in pieces(loop(), first, [10, 20, 30]):
            grown = edit(image, piece, {"op": "pad", "right": 1500, "bottom": 1500})
            assert_problem(grown, 507, "store_full")
            assert edit(image, piece).status_code == 200
        assert np.array_equal(image.view(), run(daemon, canvas, stroke(loop(), **first)))


def test_pieces_may_share_a_chain_and_follow_other_operations(daemon, image):
    canvas, fill = noise(np.uint8, 4, 200, 140), {"op": "fill", "color": "00ff0040"}
    image.put(canvas)
    first, second, third = pieces(loop(), {"brush": SMUDGE}, [12, 30])
    assert edit(image, fill, first, second).status_code == 200
    assert edit(image, third, fill).status_code == 200
    whole = run(daemon, canvas, [fill, stroke(loop(), brush=SMUDGE), fill])
    assert np.array_equal(image.view(), whole)


def test_a_piece_out_of_turn_changes_nothing(daemon, image):
    opening, dot = stroke([5, 5], more=True), {"op": "circle", "x": 1, "y": 1, "radius": 1}

    def assert_refused(piece, *words):
        before = image.state()
        assert_problem(edit(image, stroke([30, 30], piece=piece)), 409, "stroke_conflict", *words)
        assert image.state() == before

    image.put(width=40, height=40)
    assert_refused(1, "no open stroke")
    edit(image, opening)
    assert_refused(2, "expects piece 1")
    assert edit(image, stroke([9, 9], piece=1)).status_code == 200
    assert_refused(2, "no open stroke")
    for edits in [[opening], [dot]], [[opening, dot]], [[opening], [stroke([-90, -90])]]:
        for ops in edits:
            assert edit(image, *ops).status_code in (200, 204)
        assert_refused(1, "no open stroke")
    assert_problem(send(daemon, blank(9, 9), stroke([1, 1], piece=1)), 409, "stroke_conflict")
    assert_problem(send(daemon, blank(9, 9), opening), 400, "bad_parameter", "stored image")
    assert_problem(send(daemon, blank(9, 9), stroke([])), 400, "bad_parameter", "points")


def test_a_piece_answers_only_its_own_rectangle_and_outlives_its_assets(daemon, image):
    tip = Stored(daemon, "strokes", "square")
    tip.put(np.zeros((4, 4), np.uint8))
    image.put(width=8192, height=8192)
    edit(image, stroke([7000, 7700, 8000, 8000], more=True, tip="square"))
    tip.send("DELETE")
    changed = image.edit("stroke(piece=1,points=8040,8000)")["changed"]
    assert changed["x"] > 7990 and changed["width"] < 55 and changed["height"] < 12
    assert image.view(ops="crop(x=8043,y=8003,width=1,height=1)")[0, 0, 3] == 1


@pytest.mark.parametrize("dtype", TYPES)
def test_smudging_drags_colour_and_leaves_an_opaque_picture_opaque(daemon, dtype):
    canvas = run(daemon, np.zeros((40, 120, 3), dtype), {"op": "fill", "color": "0000ff"})
    canvas[:, :30] = canvas[0, 0, ::-1]
    smudge = brush(radius_logarithmic=2.3, smudge=1, smudge_length=0.8)
    result = run(daemon, canvas, stroke([0, 20, 130, 20], brush=smudge))
    assert result.shape == canvas.shape
    assert straight(result)[20, 45, 0] > 0.2
    assert abs(straight(result)[..., :3].sum(-1) - 1).max() < 0.005


def test_parameters_override_a_brush_and_it_may_be_a_file(daemon):
    given = {"radius": 9, "opacity": 0.5, "hardness": 0.3, "erase": 0.25}
    same = brush(radius_logarithmic=np.log(9), opaque=0.5, hardness=0.3, eraser=0.25, color_v=1)
    file = {"pen": json.dumps(brush(radius_logarithmic=1, opaque=1)).encode()}
    result = run(daemon, blank(200, 140), stroke(loop(), brush="pen", **given), file)
    assert np.array_equal(result, run(daemon, blank(200, 140), stroke(loop(), brush=same)))
    assert result[..., 3].any() and not result[..., :3].any()


def test_a_long_pause_does_not_lift_the_brush(daemon):
    result = run(daemon, blank(60, 20), stroke([[5, 10], [9, 10], [55, 10, 1, 60]], brush=brush()))
    assert result[10, 10:50, 3].min() > 0.5


@pytest.mark.parametrize(
    ("bad", "word"),
    [
        ({}, "version"),
        ({"version": 2, "settings": {}}, "version"),
        ({"version": 3, "settings": []}, "settings"),
        ({"version": 3, "settings": {"opaque": 1}}, "base_value"),
        (brush(opaque="1"), "base_value"),
        (brush(radius_logarithmic=1e30), "radius_logarithmic"),
        (brush(dabs_per_second=-1), "dabs_per_second"),
        (brush(dabs_per_actual_radius=1e9), "dabs_per_actual_radius"),
        (brush(opaque=(1, [])), "inputs"),
        (brush(opaque=(1, {"pressure": 3})), "pressure"),
        (brush(opaque=(1, {"pressure": [[0, 0]]})), "2 to 64"),
        (brush(opaque=(1, {"pressure": [[i, 0] for i in range(65)]})), "2 to 64"),
        (brush(opaque=(1, {"pressure": [[1, 0], [0, 1]]})), "x falls"),
        (brush(opaque=(1, {"pressure": [[0, 0], [1]]})), "point 1"),
        (brush(opaque=(1, {"pressure": [0, 1]})), "point 0"),
        (brush(opaque=(1, {"pressure": [[0, None], [1, 1]]})), "point 0"),
        (brush(opaque=(1, {"pressure": [[0, 0], [1, 1e39]]})), "point 1"),
    ],
)
def test_a_malformed_brush_is_refused(daemon, bad, word):
    response = send(daemon, blank(9, 9), stroke([1, 1, 8, 8], brush=bad))
    assert_problem(response, 400, "bad_parameter", "brush", word)


def test_extreme_curves_do_no_harm(daemon):
    names = "radius_logarithmic offset_by_random smudge_radius_log elliptical_dab_ratio opaque"
    for name in [*names.split(), "anti_aliasing", "change_color_h", "offset_by_speed", "eraser"]:
        for y in -1e6, 1e6:
            wild = brush(smudge=0.5, **{name: (0, {"pressure": [[0, y], [1e-30, -y]]})})
            response = send(daemon, blank(9, 9), stroke([1, 1, 8, 8], brush=wild))
            assert response.status_code in (200, 413), response.text


def test_a_runaway_stroke_stops_at_max_dabs():
    # So far out, and so closely spaced, libmypaint's position never advances.
    stuck = {"radius_logarithmic": -2, "dabs_per_actual_radius": 200}
    never_draws = {"smudge": 1, "smudge_transparency": -0.5}
    points = [[99999, 99999], [99999, 99999], [99998, 99999]]
    with Daemon("--executors", "openmp", "--max-dabs", 5000) as daemon:
        for call in (
            stroke([0, 0, 1e5, 0]),
            stroke(points, brush=brush(**stuck)),
            stroke(points, brush=brush(**stuck, smudge=1)),
            stroke(points, brush=brush(**stuck, **never_draws)),
        ):
            assert_problem(send(daemon, blank(9, 9), call), 413, "too_large", "5000", "max-dabs")

        image = Stored(daemon, "strokes")
        image.put(width=9, height=9)
        assert edit(image, stroke([0, 0, 4000, 0], more=True)).status_code == 200
        assert_problem(edit(image, stroke([0, 0], piece=1)), 413, "too_large", "max-dabs")
        assert_problem(send(daemon, blank(9, 9), stroke([1e8, 0])), 400, "bad_parameter", "x")
