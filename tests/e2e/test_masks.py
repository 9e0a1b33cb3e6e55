"""Changes that reach only part of a picture: `mask`, `flood`, and an edit's part of a view."""

import json

import cv2
import numpy as np
import pytest

from daemon import assert_problem, from_npy, to_npy
from stored import Stored, apply_patch, noise


@pytest.fixture
def group(request, daemon):
    name = "".join(letter for letter in request.node.name if letter.isalnum())[-64:]
    yield name
    daemon.delete(f"/v1/images/{name}")


def send(daemon, image, ops, executor="auto", **parts):
    files = {name: to_npy(array) for name, array in {"image": image, **parts}.items()}
    params = {"ops": ops, "format": "npy", "executor": executor}
    return daemon.post("/v1/process", params=params, files=files)


def run(*args, **parts):
    response = send(*args, **parts)
    assert response.status_code == 200, response.text
    return from_npy(response.content)


def as_rgba(array):
    """From 0 to 1, with straight alpha."""
    unit = np.atleast_3d(array) / (1 if array.dtype.kind == "f" else np.iinfo(array.dtype).max)
    if unit.shape[2] % 2:
        unit = np.dstack([unit, np.ones(unit.shape[:2])])
    return unit if unit.shape[2] == 4 else unit[..., [0, 0, 0, 1]]


def premultiplied(array):
    unit = as_rgba(array)
    return np.dstack([unit[..., :3] * unit[..., 3:], unit[..., 3]])


def weights(mask, height, width):
    unit, placed = as_rgba(mask)[:height, :width], np.zeros((height, width))
    placed[: len(unit), : unit.shape[1]] = unit[..., :3] @ [0.2126, 0.7152, 0.0722] * unit[..., 3]
    return placed[..., None]


def with_mask(call):
    return f"{call[:-1]},mask=mask)" if call.endswith(")") else f"{call}(mask=mask)"


def test_every_operation_is_mixed_by_a_mask_or_says_why_not(daemon, executor):
    picture, mask = noise(160, 240, 4), noise(170, 200, 4, seed=1)
    mixed = set()
    for op in daemon.get("/v1/ops").json()["ops"]:
        call, name = op["example"], op["name"]
        if name in ("blend", "fill"):
            continue
        parts = {"logo": noise(20, 30, 4)} if "logo" in call else {}
        answer = send(daemon, picture, with_mask(call), executor, mask=mask, **parts)
        assert ("mask" in [param["name"] for param in op["params"]]) != op["ends_chain"]
        if op["ends_chain"]:
            assert_problem(answer, 400, "bad_parameter", name, "ends a chain")
            continue
        alone = send(daemon, picture, call, executor, **parts)
        if alone.status_code != 200:
            assert answer.status_code == alone.status_code, call
            continue
        whole = from_npy(alone.content)
        if whole.shape[:2] != picture.shape[:2]:
            size = f"240 x 160 becomes {whole.shape[1]} x {whole.shape[0]}"
            assert_problem(answer, 400, "bad_parameter", name, "mask", size)
            continue
        weight = weights(mask, 160, 240)
        expected = premultiplied(picture) * (1 - weight) + premultiplied(whole) * weight
        assert np.abs(premultiplied(from_npy(answer.content)) - expected).max() < 1.01 / 255, call
        mixed.add(name)
    assert mixed >= {"invert", "gaussian", "grayscale", "flip", "circle", "dabs", "stroke", "flood"}
    assert mixed >= {"median", "morphology", "threshold", "levels", "normalize"}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_black_and_white_in_a_mask_choose_exactly(daemon, executor, dtype, channels):
    scale = {np.uint8: 1, np.uint16: 251, np.float32: 1 / 200}[dtype]
    picture = (noise(37, 300, channels).astype(float) * scale).astype(dtype)
    chosen = noise(37, 300, 1, seed=2) > 127
    for call in "invert", "blur(radius=2)":
        whole = np.atleast_3d(daemon.run(picture, call))
        masked = run(daemon, picture, with_mask(call), executor, mask=chosen * np.uint8(255))
        assert np.array_equal(np.atleast_3d(masked), np.where(chosen, whole, picture))


def test_a_mask_may_be_a_group_and_a_part_of_its_name(daemon):
    picture, white = noise(40, 50), np.full((10, 20), 255, np.uint8)
    expected = picture.copy()
    expected[7:17, 5:25] ^= 255
    placed = {"image": "white", "ops": "pad(left=5,top=7)"}
    ops = json.dumps({"op": "invert", "mask": placed})
    assert np.array_equal(run(daemon, picture, ops, white=white), expected)

    files = {"image": to_npy(picture), "mask": to_npy(np.pad(white, ((7, 0), (5, 0))))}
    assert np.array_equal(from_npy(daemon.post("/v1/invert", files=files).content), expected)
    twice = send(daemon, picture, "invert(mask=mask,mask=mask)", mask=white)
    assert_problem(twice, 400, "bad_parameter", "mask", "more than once")
    assert_problem(send(daemon, picture, "invert(mask=absent)"), 404, "not_found", "absent")


def test_a_part_called_mask_that_serves_another_parameter_masks_nothing(daemon):
    picture, pattern = noise(40, 50), noise(9, 9, seed=1)
    files = {"image": to_npy(picture), "mask": to_npy(pattern)}
    answer = daemon.post("/v1/circle?x=20&y=20&radius=15&pattern=mask", files=files)
    expected = run(daemon, picture, "circle(x=20,y=20,radius=15,pattern=other)", other=pattern)
    assert np.array_equal(from_npy(answer.content), expected)


@pytest.mark.parametrize("brush", [{"opacity": 0.6}, {"erase": 1}, {"paint": "normal"}])
def test_the_pieces_of_a_stroke_keep_the_mask_of_the_first(daemon, executor, group, brush):
    points = [[20, 20], [150, 90], [150, 20], [20, 90], [90, 10], [90, 130]]
    first = {"op": "stroke", "radius": 14, "hardness": 0.5, "color": "ff4000", **brush}
    layer, mask = Stored(daemon, group), Stored(daemon, group, "mask")
    for picture in noise(140, 200, 1), (noise(140, 200, 4) / 255).astype(np.float32):
        layer.put(picture)
        mask.put(noise(100, 140, 2, seed=3))
        whole = layer.view(ops=json.dumps(first | {"points": points, "mask": "mask"}))
        client = layer.view(ops=f"convert(channels={whole.shape[2]})").copy()
        pieces = [first | {"mask": "mask"}] + [{"op": "stroke", "piece": n} for n in range(1, 6)]
        for number, piece in enumerate(pieces):
            body = {"ops": [piece | {"points": [points[number]], "more": number < 5}]}
            apply_patch(client, layer.send("POST", json=body, format="npy", executor=executor))
            mask.send("DELETE")
        assert whole.tobytes() == layer.view().tobytes() == client.tobytes()


def test_an_edit_changes_only_the_rectangle_of_its_mask(daemon, group):
    layer = Stored(daemon, group)
    layer.put(noise(300, 400))
    Stored(daemon, group, "mask").put(width=30, height=20, color="white")
    for call in "invert", "grayscale":
        changed = layer.edit(with_mask(call))["changed"]
        assert changed == {"x": 0, "y": 0, "width": 30, "height": 20}


def blotches(seed, channels):
    """Winding areas, across several of the bands that a fill reads."""
    smooth = cv2.GaussianBlur(noise(200, 150, channels, seed), (0, 0), 2)
    return cv2.normalize(smooth, None, 0, 255, cv2.NORM_MINMAX)


@pytest.mark.parametrize("channels", [1, 3])
def test_flood_agrees_with_opencv(daemon, executor, channels):
    random, sizes = np.random.default_rng(channels), []
    for seed in range(12):
        picture = blotches(seed, channels)
        x, y, levels = (int(random.integers(limit)) for limit in (150, 200, 70))
        expected, spread = picture.copy(), (levels,) * channels
        flags = 4 | cv2.FLOODFILL_FIXED_RANGE
        sizes.append(
            cv2.floodFill(expected, None, (x, y), (9,) * channels, spread, spread, flags)[0]
        )
        call = f"flood(x={x},y={y},color=090909,tolerance={levels / 255})"
        assert np.array_equal(daemon.run(picture, call, executor=executor), expected), call
        deep = daemon.run(picture * np.uint16(257), call, executor=executor)
        assert np.array_equal(deep, expected * np.uint16(257)), call
    assert min(sizes) < 1000 < 15000 < max(sizes)


def test_flood_replaces_and_takes_all_transparent_pixels_as_alike(daemon, group):
    picture = noise(90, 120, 4)
    picture[..., 3] = 255
    picture[20:80, 30:50, 3] = picture[80:, 50:, 3] = 0
    layer, expected = Stored(daemon, group), picture.copy()
    expected[20:80, 30:50] = [255, 0, 0, 128]
    layer.put(picture)
    changed = layer.edit("flood(x=31,y=70,color=ff000080)")["changed"]
    assert changed == {"x": 30, "y": 20, "width": 20, "height": 60}
    assert np.array_equal(layer.view(), expected)

    erased = daemon.run(expected[..., :3], "flood(x=31,y=70,color=transparent)")
    assert np.array_equal(erased[..., 3] == 0, expected[..., 3] == 128)
    outside = layer.send("POST", ops="flood(x=120,y=0,color=black)")
    assert_problem(outside, 400, "bad_parameter", "outside", "120 x 90")


def test_flood_finds_its_area_in_a_source(daemon, executor):
    picture, lines = noise(60, 80), np.zeros((60, 80), np.uint8)
    lines[:, 30] = 255
    expected, call = picture.copy(), "flood(x=70,y=5,color=white,source=lines)"
    expected[:, 31:] = 255
    assert np.array_equal(run(daemon, picture, call, executor, lines=lines), expected)
    smaller = send(daemon, picture, call, lines=lines[1:])
    assert_problem(smaller, 400, "bad_parameter", "80 x 60", "80 x 59")


VIEWS = {
    "reduced": "resize(scale=0.23)",
    "averaged": "crop(x=50,y=30,width=600),resize(width=77,height=50,fit=fill,filter=box)",
    "sampled": "resize(width=100,filter=nearest)",
    "enlarged": "crop(x=100,y=100,width=300,height=200),resize(scale=1.7,filter=bicubic)",
    "slanted": "median,perspective(from=60,20,650,70,690,480,10,400,width=200,height=150)",
    "turned": "rotate(angle=90),gaussian(sigma=2),pool(size=4)",
}


@pytest.mark.parametrize("name", VIEWS)
def test_an_edit_answers_the_part_of_the_view_that_shows_it(daemon, executor, group, name):
    random = np.random.default_rng(5)
    paper, layer = Stored(daemon, group, "paper"), Stored(daemon, group, "layer")
    paper.put(noise(500, 700))
    layer.put(width=760, height=450, type="u8")
    ops = f"blend(source=layer,x=-40,y=25,mode=multiply),{VIEWS[name]}"
    screen, shares = paper.view(ops=ops, executor=executor).copy(), []
    for _ in range(12):
        edit = f"circle(x={random.uniform(0, 760)},y={random.uniform(0, 450)},radius=19)"
        body = {"ops": edit, "view": {"image": "paper", "ops": ops}}
        answer = layer.send("POST", json=body, format="npy", executor=executor)
        apply_patch(screen, answer)
        assert np.array_equal(screen, paper.view(ops=ops, executor=executor)), edit
        shares.append(len(answer.content) / screen.nbytes)
    assert 0 < max(shares) < 0.06


def test_a_view_changes_wholly_if_it_looks_at_the_pixels_or_the_image_is_reshaped(daemon, group):
    paper, layer = Stored(daemon, group, "paper"), Stored(daemon, group, "layer")
    paper.put(width=200, height=100, color="white", type="u8")
    layer.put(width=200, height=100, type="u8")
    for edit, ops in (
        ("stroke(points=90,-9,90,109)", "blend(source=layer),flood(x=0,y=0,color=ff0000)"),
        ("crop(width=20,height=20)", "blend(source=layer)"),
    ):
        screen = paper.view(ops=ops).copy()
        body = {"ops": edit, "view": {"image": "paper", "ops": ops}}
        apply_patch(screen, layer.send("POST", json=body, format="npy"))
        assert np.array_equal(screen, paper.view(ops=ops)), edit

    aside = {"ops": "invert", "view": {"image": "paper", "ops": "blend(source=layer),crop(x=20)"}}
    assert layer.send("POST", json=aside, format="npy").status_code == 204
