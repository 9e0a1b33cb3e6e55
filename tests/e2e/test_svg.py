"""SVG: drawn as rsvg-convert draws it, at the size that is wanted, from nothing but the file."""

import base64
import io
import json
import shutil
import socket
import subprocess

import numpy as np
import pytest
from PIL import Image

from daemon import Daemon, assert_problem, from_npy
from parts import parts_of


def svg(body, root='width="40" height="30"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {root}>{body}</svg>'.encode()


def picture_file(kind):
    file = io.BytesIO()
    Image.linear_gradient("L").resize((16, 16)).convert("RGB").save(file, kind)
    return file.getvalue()


def embedded(kind):
    data = base64.b64encode(picture_file(kind)).decode()
    return f'<image width="30" height="30" href="data:image/{kind};base64,{data}"/>'


SHAPES = '<circle cx="20" cy="15" r="11" fill="#c30"/><path d="M0 0L40 9 9 30z" opacity=".5"/>'
DRAWINGS = {
    "shapes": SHAPES,
    "filter": '<filter id="f"><feGaussianBlur stdDeviation="2"/></filter>'
    f'<g filter="url(#f)">{SHAPES}</g>',
    "text": '<text y="20" font-size="16" font-family="sans-serif">Tea</text>',
    "other fonts": '<text y="20" font-family="serif" font-weight="bold">Ж'
    '<tspan font-family="monospace">é</tspan></text>',
    "png": embedded("png"),
    "jpeg": embedded("jpeg"),
}


def reference(file, *options):
    program = shutil.which("rsvg-convert") or pytest.skip("rsvg-convert is not installed")
    made = subprocess.run(
        [program, *map(str, options)], input=file, capture_output=True, check=True
    )
    return np.asarray(Image.open(io.BytesIO(made.stdout)).convert("RGBA"))


def draw(daemon, file, ops="", **options):
    response = daemon.post("/v1/process", params={"ops": ops, "format": "npy"} | options, data=file)
    assert response.status_code == 200, response.text
    return from_npy(response.content)


def assert_same(got, wanted):
    assert got.shape == wanted.shape
    assert wanted[..., 3].any()
    assert np.abs(got.astype(int) - wanted).max() <= 1


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_drawing_is_that_of_rsvg_convert(daemon, name):
    file = svg(DRAWINGS[name])
    assert_same(draw(daemon, file), reference(file))


@pytest.mark.parametrize(
    ("ops", "width", "height"),
    [
        ("resize(width=400)", 400, 300),
        ("resize(scale=3)", 120, 90),
        ("resize(width=20,height=20)", 20, 15),
        ("resize(width=80,height=90,fit=fill)", 80, 90),
        ("resize(width=400,enlarge=false)", 40, 30),
    ],
)
def test_it_is_drawn_at_the_size_of_the_first_resize(daemon, ops, width, height):
    file = svg(SHAPES)
    wanted = reference(file, "-w", width, "-h", height)
    assert_same(draw(daemon, file, ops), wanted)
    assert_same(draw(daemon, file, ops, exact="true"), wanted)


def test_max_pixels_counts_the_drawing_and_not_the_stated_size(daemon):
    file = svg('<circle cx="20000" cy="15000" r="9000"/>', 'viewBox="0 0 40000 30000"')
    assert_same(draw(daemon, file, "resize(width=80)"), reference(file, "-w", 80))
    small = {"name": "small", "ops": "resize(width=80)"}
    for options in (
        {"ops": "invert,resize(width=80)"},
        {"ops": "resize(scale=0.9)"},
        {"ops": "resize(width=80),blend(source=image)"},
        {"outputs": json.dumps([small, {"name": "whole"}])},
    ):
        response = daemon.post("/v1/process", params=options, files={"image": file})
        assert_problem(response, 413, "too_large", "40000 x 30000", "max-pixels")


def test_cover_cuts_from_a_drawing_and_a_second_resize_still_scales(daemon):
    file = svg(SHAPES)
    cover = draw(daemon, file, "resize(width=120,height=120,fit=cover)")
    assert_same(cover, reference(file, "-w", 160)[:, 20:140])
    assert draw(daemon, file, "resize(scale=2),resize(scale=2)").shape == (120, 160, 4)


def test_each_output_has_a_drawing_of_its_own_size(daemon):
    file = svg(SHAPES)
    chains = ["resize(width=16)", "resize(scale=8)", "invert", "resize(width=320)"]
    outputs = [{"name": f"o{i}", "ops": ops} for i, ops in enumerate(chains)]
    files = {"image": file, "outputs": (None, json.dumps(outputs))}
    response = daemon.post("/v1/process", params={"format": "npy"}, files=files)
    assert response.status_code == 200, response.text
    for part, ops in zip(parts_of(response).values(), chains, strict=True):
        np.testing.assert_array_equal(from_npy(part.content), draw(daemon, file, ops))


@pytest.mark.parametrize(
    ("root", "width", "height"),
    [
        ('width="1in" height="12.7mm"', 96, 48),
        ('viewBox="5 5 24 12"', 24, 12),
        ('width="100%" height="100%" viewBox="0 0 24 12"', 24, 12),
        ('width="48" viewBox="0 0 24 12"', 48, 24),
        ('height="6" viewBox="0 0 24 12"', 12, 6),
        ('width="10.2" height="7"', 11, 7),
        ("", 9, 8),
    ],
)
def test_its_own_size(daemon, root, width, height):
    file = svg('<rect x="2" y="2" width="7" height="6"/>', root)
    info = daemon.post("/v1/info", data=file).json()
    assert (info["format"], info["width"], info["height"]) == ("svg", width, height)


@pytest.mark.parametrize(
    "prolog",
    [
        '\ufeff<?xml version="1.0"?>\n<!-- <html> -->\n',
        '<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd" [\n<!ENTITY a "<g>]">\n]>\n',
    ],
)
def test_a_prolog_is_skipped_and_the_answer_is_png(daemon, prolog):
    response = daemon.post("/v1/invert", data=prolog.encode() + svg(SHAPES))
    assert response.headers["Content-Type"] == "image/png", response.text


@pytest.mark.parametrize("sandbox", [[], ["--sandbox", "none"]])
def test_nothing_outside_the_file_is_loaded(tmp_path, sandbox):
    (tmp_path / "a.png").write_bytes(picture_file("png"))
    (tmp_path / "a.svg").write_bytes(svg('<rect id="r" width="9" height="9"/>'))
    (tmp_path / "a.css").write_text("rect {visibility: visible !important}")
    (tmp_path / "a.txt").write_text("secret")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        Daemon("--executors", "openmp", *sandbox, cwd=tmp_path) as daemon,
    ):
        listener.setblocking(False)
        web = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        for base in ("", f"{tmp_path}/", f"file://{tmp_path}/", web):
            body = f"""<style>@import url("{base}a.css");</style>
                <rect width="9" height="9" visibility="hidden"/>
                <image width="9" height="9" href="{base}a.png"/><use href="{base}a.svg#r"/>
                <text y="20"><include xmlns="http://www.w3.org/2001/XInclude" parse="text"
                  href="{base}a.txt"><fallback/></include></text>"""
            assert not draw(daemon, svg(body)).any()
            entity = f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{base}a.txt">]>'.encode()
            file = entity + svg('<text y="20">&e;</text>')
            response = daemon.post("/v1/process?format=npy", data=file)
            assert response.status_code == 422 or not from_npy(response.content).any()
        with pytest.raises(BlockingIOError):
            listener.accept()


def doubling(make, levels):
    return "".join(make(level) for level in range(1, levels))


USES = doubling(lambda n: f'<g id="a{n}">' + f'<use href="#a{n - 1}"/>' * 10 + "</g>", 12)
ENTITIES = doubling(lambda n: f'<!ENTITY a{n} "' + f"&a{n - 1};" * 10 + '">', 12)
GREEDY = {
    "wide": (svg("", 'width="1e9" height="1"'), 413, "a side"),
    "many pixels": (svg("", 'width="30000" height="30000"'), 413, "max-pixels"),
    "many elements": (svg("<g/>" * 300_000), 413, "elements"),
    "deep": (svg("<g>" * 50_000 + "</g>" * 50_000), 422, "SVG"),
    "uses": (svg(f'<defs><g id="a0"/>{USES}</defs><use href="#a11"/>'), 413, "use elements"),
    "many copies": (
        svg('<g id="a">' + "<g/>" * 2000 + "</g>" + '<use href="#a"/>' * 2000),
        413,
        "use elements",
    ),
    "a chain of uses": (
        svg("".join(f'<use id="a{n}" href="#a{n + 1}"/>' for n in range(5000))),
        413,
        "use elements",
    ),
    "entities": (
        f'<!DOCTYPE svg [<!ENTITY a0 "ha">{ENTITIES}]>'.encode() + svg("<text>&a11;</text>"),
        422,
        "SVG",
    ),
    "no size": (svg("", 'width="0" height="5"'), 422, "no pixels"),
    "cut off": (svg(SHAPES)[:-20], 422, "damaged SVG"),
}


def test_a_use_of_itself_or_of_nothing_is_left_out(daemon):
    uses = '<g id="a"><use href="#a"/></g><use href="#b"/>'
    answers = [daemon.post("/v1/invert", data=svg(SHAPES + more)) for more in ("", uses)]
    assert answers[0].ok and answers[0].content == answers[1].content


@pytest.mark.parametrize("name", GREEDY)
def test_a_greedy_or_damaged_file_is_refused(daemon, name):
    file, status, words = GREEDY[name]
    code = "too_large" if status == 413 else "damaged_image"
    assert_problem(daemon.post("/v1/invert", data=file), status, code, words)
