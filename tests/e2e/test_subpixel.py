"""Subpixel corners, against drawn junctions of known place and against cv2.cornerSubPix."""

import json

import cv2
import numpy as np
import pytest

from daemon import assert_problem, from_npy, to_npy
from parts import encoded, parts_of
from samples import KINDS, chessboard_photos, from_unit, scene

CELL = 48
CRITERIA = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 100, 1e-4)


def harris(daemon, image, **params):
    answer = daemon.post("/v1/harris", params={"subpixel": True} | params, data=to_npy(image))
    assert answer.status_code == 200, answer.text
    return answer


def places(answer):
    return np.array([(c["x"], c["y"]) for c in answer.json()["corners"]], float).reshape(-1, 2)


def distances(some, others):
    return np.linalg.norm(some[:, None] - others[None], axis=2)


def nearest(found, wanted):
    return found[distances(wanted, found).argmin(1)]


def by_opencv(image, starts, half_window):
    window = (half_window, half_window)
    return cv2.cornerSubPix(
        image, np.array(starts, np.float32), window, (-1, -1), CRITERIA
    ).reshape(-1, 2)


def junction(rng, blur, kind="X", fineness=4):
    """Two edges at any angle near the middle of a cell, from -1 to 1, and where they meet."""
    place = CELL / 2 + rng.uniform(-0.5, 0.5, 2)
    y, x = (np.indices((CELL * fineness,) * 2, np.float32) + 0.5) / fineness - 0.5
    angles = rng.uniform(0, 2 * np.pi) + np.array([0, np.pi / 2 + rng.uniform(-0.5, 0.5)])
    u, v = (
        np.clip(((x - place[0]) * np.cos(a) + (y - place[1]) * np.sin(a)) * 2 * fineness, -1, 1)
        for a in angles
    )
    drawn = {"X": u * v, "L": (u + 1) * (v + 1) / 2 - 1, "T": (u + 1) * v / 2}[kind]
    blurred = cv2.GaussianBlur(np.float32(drawn), (0, 0), blur * fineness)
    return cv2.resize(blurred, (CELL, CELL), interpolation=cv2.INTER_AREA), place


@pytest.mark.parametrize("noise", [0, 4])
@pytest.mark.parametrize(
    ("kind", "blur"), [("X", 0.7), ("X", 1.5), ("X", 3), ("L", 0.7), ("L", 2), ("T", 1)]
)
def test_junctions_are_found_at_least_as_well_as_by_opencv(daemon, kind, blur, noise):
    """OpenCV starts from the true pixel, and has the better of its two usual windows."""
    rng = np.random.default_rng(1)
    cells, truth = zip(*(junction(rng, blur, kind) for _ in range(100)), strict=True)
    truth = np.array(truth) + [(CELL * i, 0) for i in range(len(cells))]
    unit = 0.5 + 0.35 * np.hstack(cells)
    image = from_unit(unit + rng.normal(0, noise / 255, unit.shape), np.uint8)
    ours = nearest(places(harris(daemon, image, threshold=1e-4)), truth)
    theirs = [by_opencv(image, truth.round(), half) for half in (5, 11)]
    errors = [np.linalg.norm(found - truth, axis=1).mean() for found in (ours, *theirs)]
    print(kind, blur, noise, np.round(errors, 4))
    assert errors[0] <= min(errors[1:])


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_calibration_is_at_least_as_good_as_with_opencv(daemon, side):
    paths = chessboard_photos(side)
    views = {"ours": [], 5: [], 7: [], 11: []}
    for path in paths:
        image = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
        rough = cv2.findChessboardCorners(image, (9, 6))[1].reshape(-1, 2)
        views["ours"].append(nearest(places(harris(daemon, image, threshold=0.01)), rough))
        for half in 5, 7, 11:
            views[half].append(by_opencv(image, rough, half))
    board = [np.float32([(x, y, 0) for y in range(6) for x in range(9)])] * len(paths)
    errors = {
        name: cv2.calibrateCamera(board, list(np.float32(found)), (640, 480), None, None)[0]
        for name, found in views.items()
    }
    print(errors)
    assert len(paths) == 13
    assert errors["ours"] == min(errors.values())


def board(square, blur=1.0, count=8):
    """With its inner corners."""
    y, x = np.indices((square * count,) * 2) // square
    steps = np.arange(1, count) * square - 0.5
    corners = np.array([(across, down) for down in steps for across in steps])
    return cv2.GaussianBlur((x + y) % 2 * 0.8 + 0.1, (0, 0), blur), corners


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_the_peaks_around_a_blurred_junction_become_one_corner(daemon, executor, dtype, channels):
    unit, corners = board(32, blur=2.5, count=3)
    image = from_unit(np.dstack([unit] * channels), dtype)
    options = {"suppression": 3, "executor": executor}
    assert harris(daemon, image, subpixel=False, **options).json()["count"] >= 4 * len(corners)
    found = places(harris(daemon, image, **options))
    assert len(found) == len(corners)
    np.testing.assert_allclose(nearest(found, corners), corners, atol=0.01)


@pytest.mark.parametrize("square", [7, 10, 14])
def test_the_next_corner_and_the_border_do_not_pull(daemon, square):
    unit, corners = board(square, blur=0.8)
    found = places(harris(daemon, np.float32(unit), suppression=5))
    np.testing.assert_allclose(nearest(found, corners), corners, atol=0.1)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_the_scale_of_the_samples_does_not_matter(daemon, scale):
    unit, corners = board(20, count=3)
    found = places(harris(daemon, np.float32(unit * scale)))
    np.testing.assert_allclose(nearest(found, corners), corners, atol=0.01)


def test_a_peak_on_a_straight_edge_stays_on_its_pixel(daemon):
    edge = np.tile(np.repeat(np.uint8([0, 200]), 20), (40, 1))
    rule = {"k": 0, "threshold": 0, "min_response": -1}
    whole = places(harris(daemon, edge, subpixel=False, **rule))
    assert len(whole)
    np.testing.assert_array_equal(places(harris(daemon, edge, **rule)), whole)
    assert harris(daemon, np.zeros((9, 9), np.uint8)).json()["corners"] == []


@pytest.mark.parametrize("suppression", [1, 9])
def test_the_list_is_merged_in_order_and_cut_afterwards(daemon, executor, suppression):
    rule = {"threshold": 0.003, "suppression": suppression}
    image = scene(120, 90)
    whole = harris(daemon, image, executor=executor, **rule)
    assert whole.content == harris(daemon, image, executor="openmp", **rule).content
    found, corners = places(whole), whole.json()["corners"]
    assert len(found) > 20
    assert (distances(found, found)[np.triu_indices(len(found), 1)] > 1 - 1e-5).all()
    assert (found >= -0.5).all() and (found <= (119.5, 89.5)).all()
    peaks = iter(harris(daemon, image, subpixel=False, **rule).json()["corners"])
    assert all(any(p["response"] == c["response"] for p in peaks) for c in corners)
    for limit in 20, len(found):
        some = harris(daemon, image, max_corners=limit, **rule).json()
        assert (some["corners"], some["truncated"]) == (corners[:limit], limit < len(found))


def test_marks_are_on_the_refined_corners(daemon, executor):
    y, x = np.indices((61, 61))
    unit = 0.5 + 0.4 * np.tanh((x - 30) / 3) * np.tanh((y - 30) / 3)
    parts = parts_of(harris(daemon, from_unit(unit, np.uint8), output="both", executor=executor))
    red = (from_npy(parts["image"].content) == (255, 0, 0)).all(2)
    assert red[30, 30] and np.argwhere(red).mean(0).tolist() == [30, 30]


def test_it_follows_other_operations_in_any_output(daemon, executor):
    unit, corners = board(20, count=3)
    outputs = '[{"name":"a","ops":"crop(x=3),harris(subpixel=true)"},{"name":"b","format":"npy"}]'
    params = {"ops": "crop(y=2),invert", "outputs": outputs, "executor": executor}
    parts = parts_of(daemon.post("/v1/process", params=params, data=to_npy(np.float32(unit))))
    found = np.array([(c["x"], c["y"]) for c in json.loads(parts["a"].content)["corners"]])
    np.testing.assert_allclose(nearest(found + np.array([3, 2]), corners), corners, atol=0.01)
    assert from_npy(parts["b"].content).shape == (58, 60)


def test_an_animation_gives_its_first_frame_s_list_but_takes_no_marks(daemon):
    frames = [from_unit(board(square, count=60 // square)[0], np.uint8) for square in (20, 15)]
    file = encoded(frames[0], "PNG", frames[1])
    url = "/v1/harris?subpixel=true&frames=all"
    assert daemon.post(url, data=file).json()["count"] == 4
    assert_problem(
        daemon.post(f"{url}&output=overlay", data=file), 400, "bad_parameter", "frames=first"
    )
