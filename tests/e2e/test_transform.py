"""Rasterd-Transform, checked by looking for a marker where the header says that it went."""

import io
import json
import random

import numpy as np
import pytest
from PIL import Image, ImageOps

from daemon import Daemon, to_npy
from parts import encoded, parts_of

HEADER = "Rasterd-Transform"
SIZE, MARKER = (403, 301), (221.3, 138.6)


def marked(size=SIZE, marker=MARKER, sigma=9):
    """Black, with a soft spot."""
    y, x = np.indices(size[::-1]) + 0.5
    spot = np.exp(-((x - marker[0]) ** 2 + (y - marker[1]) ** 2) / (2 * sigma**2))
    return np.round(255 * spot).astype(np.uint8)


def find_marker(image):
    weights = np.maximum(np.asarray(image.convert("L"), float) - 4, 0)
    return [np.average(axis + 0.5, weights=weights) for axis in np.indices(weights.shape)[::-1]]


def numbers(headers):
    return tuple(float(number) for number in headers[HEADER].split(","))


def assert_leads_to_marker(answer, marker=MARKER):
    sx, sy, dx, dy = numbers(answer.headers)
    expected = [sx * marker[0] + dx, sy * marker[1] + dy]
    assert find_marker(Image.open(io.BytesIO(answer.content))) == pytest.approx(expected, abs=0.1)


def process(daemon, file, ops, **options):
    answer = daemon.post("/v1/process", params={"ops": ops, "format": "png", **options}, data=file)
    assert answer.status_code == 200, answer.text
    return answer


def random_call(rng):
    """None of them, three times over, cuts the marker or makes it too small to find."""
    n = rng.randint
    box = f"width={n(260, 400)},height={n(240, 320)}"
    fit = rng.choice(["contain", "cover", "fill", "outside", "pad,color=black,gravity=southeast"])
    return rng.choice(
        [
            f"resize({box},fit={fit})",
            f"resize(scale={rng.uniform(0.7, 1.3)},filter=bicubic)",
            f"crop(x={n(0, 9)},y={n(0, 9)})",
            f"pad(left={n(0, 9)},top={n(0, 9)},right={n(0, 9)},color=black)",
            f"flip(axis={rng.choice('xy')})",
            "rotate(angle=180)",
            f"rotate(angle=90),crop(x={n(0, 9)}),rotate(angle={rng.choice([90, 270])})",
            "rotate(angle=20,color=black),rotate(angle=-20,color=black)",
            f"pool(width={n(1, 4)},height={n(1, 4)},stride={n(1, 2)},mode=mean)",
            f"affine(matrix=0.9,0,{rng.uniform(-9, 9)},0,1.1,{rng.uniform(-9, 9)},color=black)",
            "pixelate(size=3)",
            "convert(type=f32),blur(radius=2),convert(type=u8)",
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_the_marker_is_where_the_header_says(daemon, seed):
    rng = random.Random(seed)
    chain = ",".join(random_call(rng) for _ in range(rng.randint(1, 3)))
    chain += rng.choice(["", ",trim(threshold=0)"])
    assert_leads_to_marker(process(daemon, to_npy(marked()), chain))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_input_is_upright_and_at_full_size_when_it_is_shrunk_on_load(daemon, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = encoded(marked((1001, 803), (470.2, 380.7), 40), "JPEG", exif=exif, quality=95)
    marker = find_marker(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
    assert process(daemon, file, "info").headers[HEADER] == "1,1,0,0"
    assert process(daemon, file, "placeholder").headers[HEADER] == "1,1,0,0"
    for ops in "resize(width=90)", "resize(width=80,height=50,fit=cover),flip":
        answer = process(daemon, file, ops, executor="openmp")
        assert_leads_to_marker(answer, marker)
        assert numbers(answer.headers) == numbers(process(daemon, file, ops, exact=True).headers)


@pytest.mark.parametrize("shared", ["", "crop(x=31,y=7),flip"])
def test_each_output_of_each_input_has_its_own(daemon, shared):
    markers = [(470.2, 380.7), (300, 420.5)]
    files = [
        encoded(marked((width, 803), marker, 40), "JPEG", quality=95)
        for width, marker in zip([1001, 700], markers, strict=True)
    ]
    outputs = [{"name": f"w{width}", "ops": f"resize(width={width})"} for width in (600, 90, 70)]
    answer = daemon.post(
        "/v1/batch",
        data={"ops": shared, "outputs": json.dumps(outputs), "format": "png"},
        files=[("image", file) for file in files],
    )
    assert HEADER not in answer.headers
    assert len(parts_of(answer)) == 6
    for name, part in parts_of(answer).items():
        assert_leads_to_marker(part, markers[int(name[0])])


def test_a_stack_has_one_if_all_of_its_inputs_agree(daemon):
    def stack(*sizes):
        params = {"ops": "resize(width=20,height=20,fit=pad,color=black)", "stack": True}
        files = [("image", to_npy(marked(size))) for size in sizes]
        answer = daemon.post("/v1/batch", params=params, files=files)
        assert answer.status_code == 200, answer.text
        return answer.headers.get(HEADER)

    assert stack((80, 40), (80, 40)) == "0.25,0.25,0,5"
    assert stack((80, 40), (80, 40), (40, 80)) is None


def test_no_other_operation_moves_the_picture(daemon):
    """That includes those that answer JSON, whose places are in the picture that reached them."""
    moving = {"resize", "crop", "pad", "trim", "flip", "rotate", "affine", "perspective", "pool"}
    file = to_npy(marked())
    for op in daemon.get("/v1/ops").json()["ops"]:
        if op["name"] in moving:
            continue
        files = {"image": file} | (
            {"logo": to_npy(marked((9, 9)))} if "logo" in op["example"] else {}
        )
        answer = daemon.post(
            "/v1/process", data={"ops": f"crop(x=3,y=4),{op['example']}"}, files=files
        )
        if answer.status_code != 400 or op["name"] != "text":  # A build may lack it.
            assert answer.headers.get(HEADER) == "1,1,-3,-4", (op["name"], answer.text[:200])
    for output in "corners", "both", "response":
        assert (
            process(daemon, file, f"flip,harris(output={output})").headers[HEADER] == "-1,1,403,0"
        )


@pytest.mark.parametrize(
    "ops", ["rotate(angle=90)", "rotate(angle=1),crop(x=1)", "affine(matrix=1,0.1,0,0,1,0)"]
)
def test_a_turn_or_a_shear_has_none(daemon, ops):
    assert HEADER not in process(daemon, to_npy(marked()), ops).headers


def test_a_drawing_is_measured_by_the_size_that_it_states(daemon):
    svg = b"""<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30">
        <rect width="40" height="30"/><circle cx="23" cy="11" r="3" fill="white"/></svg>"""
    for ops in "resize(width=333)", "resize(width=100,height=200,fit=cover)":
        assert_leads_to_marker(process(daemon, svg, ops), (23, 11))


def test_a_picture_by_url_with_oblong_pixels_tells_other_origins(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(marked(), "PNG", dpi=(200, 100)))
    origin = "http://localhost:3000"
    with Daemon(
        "--executors", "openmp", "--sources", f"s={tmp_path}", "--cors-origins", origin
    ) as daemon:
        answer = daemon.get("/img/s/a.png?w=200&format=png", headers={"Origin": origin})
    assert HEADER in answer.headers["Access-Control-Expose-Headers"].split(", ")
    assert numbers(answer.headers)[1] == pytest.approx(1, abs=0.01)
    assert_leads_to_marker(answer)
