"""Harris corners, against the formulas in float64."""

import email
import json

import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from daemon import assert_problem, from_npy, to_npy
from samples import KINDS, correlate, from_unit, luma, noise, scene, to_unit


def response_of(image, smoothing=5, window=5, k=0.04):
    taps = np.arange(smoothing) - smoothing // 2
    bell = np.exp(-0.5 * (taps / ((smoothing - 1) / 4)) ** 2) if smoothing > 1 else np.ones(1)
    bell /= bell.sum()
    smooth = correlate(correlate(luma(image), bell[None]), bell[:, None])
    slope = np.array([[-1, 0, 1]])
    dx, dy = correlate(smooth, slope), correlate(smooth, slope.T)
    ones = np.ones((1, window))
    a, b, c = (correlate(correlate(p, ones), ones.T) for p in (dx * dx, dy * dy, dx * dy))
    return a * b - c * c - k * (a + b) ** 2


def corners_of(response, threshold=0.5, min_response=0, suppression=9):
    radius = suppression // 2
    padded = np.pad(response, radius, constant_values=-np.inf)
    windows = sliding_window_view(padded, (suppression, suppression)).reshape(*response.shape, -1)
    first_greatest = windows.argmax(2) == suppression**2 // 2
    strong = (response > min_response) & (response >= np.float32(threshold) * response.max())
    found = np.argwhere(first_greatest & strong)
    return [(x, y) for _, y, x in sorted((-response[y, x], y, x) for y, x in found)]


def harris(daemon, image, **params):
    answer = daemon.post("/v1/harris", params=params, data=to_npy(image))
    assert answer.status_code == 200, answer.text
    return answer


def places(answer):
    return [(corner["x"], corner["y"]) for corner in answer["corners"]]


def assert_response_holds(daemon, executor, image, **params):
    result = from_npy(harris(daemon, image, executor=executor, output="response", **params).content)
    ideal = response_of(image, **params)
    assert (result.dtype, result.shape) == (np.float32, ideal.shape)
    assert np.abs(result - ideal).max() <= np.abs(ideal).max() / 1000 + 1e-7


def grid():
    image = np.full((200, 200), 255, np.uint8)
    image[10::20] = image[:, 10::20] = 0
    return image


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_response(daemon, executor, dtype, channels):
    assert_response_holds(daemon, executor, noise(dtype, channels, 420, 70))


@pytest.mark.parametrize(
    ("smoothing", "window"), [(1, 1), (1, 3), (3, 7), (5, 5), (31, 5), (31, 31)]
)
def test_response_at_every_border(daemon, executor, smoothing, window):
    for width, height in [(1, 1), (1, 9), (9, 1), (2, 2), (3, 5), (40, 35)]:
        image = noise(np.uint8, 3, width, height)
        assert_response_holds(daemon, executor, image, smoothing=smoothing, window=window, k=0.06)


def test_response_of_dim_and_defocused_pictures(daemon, executor):
    unit = to_unit(scene())
    for picture in (unit * 0.08, cv2.GaussianBlur(unit, (0, 0), 6), 0.9 + unit * 0.1):
        for dtype in (np.uint8, np.uint16):
            assert_response_holds(daemon, executor, from_unit(picture, dtype))


def test_a_grid_gives_its_crossings(daemon, executor):
    answer = harris(daemon, grid(), executor=executor).json()
    crossings = [(x, y) for y in range(10, 200, 20) for x in range(10, 200, 20)]
    assert places(answer) == crossings
    assert answer["max_response"] == pytest.approx(1.18730, abs=1e-5)
    assert (answer["width"], answer["height"], answer["count"], answer["truncated"]) == (
        200,
        200,
        100,
        False,
    )


def test_a_checkerboard_junction_gives_one_corner_and_a_flat_picture_none(daemon, executor):
    board = np.kron([[0, 255], [255, 0]], np.ones((20, 20))).astype(np.uint8)
    assert harris(daemon, board, executor=executor).json()["count"] == 1
    flat = harris(daemon, np.full((30, 30, 3), 99, np.uint8), executor=executor).json()
    assert (flat["corners"], flat["max_response"]) == ([], 0)


@pytest.mark.parametrize(
    "rule",
    [
        {},
        {"threshold": 0.001},
        {"threshold": 0, "suppression": 1},
        {"threshold": 0, "suppression": 3, "min_response": 0.001},
        {"threshold": 0.01, "suppression": 31},
    ],
)
def test_corners_follow_from_the_response(daemon, executor, rule):
    for image in (scene(), np.tile(scene(20, 20), (4, 5, 1))):  # The second is full of ties.
        response = from_npy(harris(daemon, image, output="response").content)
        answer = harris(daemon, image, executor=executor, max_corners=100000, **rule).json()
        assert places(answer) == corners_of(response, **rule)
        assert [np.float32(c["response"]) for c in answer["corners"]] == [
            response[y, x] for x, y in places(answer)
        ]


def test_max_corners_keeps_the_strongest(daemon, executor):
    whole = harris(daemon, scene(), threshold=0.001).json()
    some = harris(daemon, scene(), threshold=0.001, max_corners=7, executor=executor).json()
    assert (some["corners"], some["count"], some["truncated"]) == (whole["corners"][:7], 7, True)
    assert not harris(daemon, scene(), threshold=0.001, max_corners=whole["count"]).json()[
        "truncated"
    ]


def test_overlay_marks_the_corners_and_nothing_else(daemon, executor):
    overlay = from_npy(harris(daemon, grid(), output="overlay", executor=executor).content)
    assert (overlay[10::20, 10::20] == (255, 0, 0)).all()
    far = np.abs(np.arange(200) % 20 - 10) > 4
    np.testing.assert_array_equal(overlay[far], grid()[far, :, None].repeat(3, 2))


def test_both_is_the_list_and_the_overlay(daemon, executor):
    answer = harris(daemon, grid(), output="both", executor=executor)
    message = email.message_from_bytes(
        f"Content-Type: {answer.headers['Content-Type']}\r\n\r\n".encode() + answer.content
    )
    parts = {
        part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
        for part in message.get_payload()
    }
    assert json.loads(parts["corners"]) == harris(daemon, grid()).json()
    assert parts["image"] == harris(daemon, grid(), output="overlay").content


def test_corners_are_in_the_image_that_reached_the_step(daemon):
    answer = daemon.post(
        "/v1/process",
        params={"ops": "crop(x=3,y=4,width=20,height=18),harris"},
        data=to_npy(grid()),
    ).json()
    assert (answer["width"], answer["height"], places(answer)) == (20, 18, [(7, 6)])


def test_bad_requests_are_named(daemon):
    assert_problem(
        daemon.post("/v1/harris?window=4", data=to_npy(grid())),
        400,
        "bad_parameter",
        "window",
        "odd",
    )


@pytest.mark.parametrize("options", [{}, {"window": 3}, {"subpixel": "true"}])
def test_a_response_that_overflows_is_refused(daemon, executor, options):
    square = np.pad(np.ones((20, 20), np.float32), 10)
    for image in [noise(np.float32, 1) * 1e30, *(square * s for s in (1e10, 1e11, 1e25, 3e38))]:
        params = options | {"executor": executor}
        response = daemon.post("/v1/harris", params=params, data=to_npy(image))
        assert_problem(response, 400, "bad_parameter", "overflows")
        assert response.json()["detail"].startswith("harris: the samples")


def test_thousands_of_equal_corners_come_in_reading_order(daemon, executor):
    board = np.tile(np.kron(np.eye(2, dtype=np.uint8) * 255, np.ones((6, 6), np.uint8)), (40, 40))
    params = {"suppression": 3, "max_corners": 3000, "executor": executor}
    found = daemon.post("/v1/harris", params=params, data=to_npy(board)).json()
    order = [(-corner["response"], corner["y"], corner["x"]) for corner in found["corners"]]
    assert found["truncated"] and len({response for response, *_ in order}) <= 2
    assert order == sorted(set(order))
