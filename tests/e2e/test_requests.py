"""Routes, options, forms and answers: how a request becomes a job, and its result a response."""

import email
import io
import json
import re
import uuid

import numpy as np
import pytest
from PIL import Image

from daemon import Daemon, assert_problem, from_npy, to_npy
from wire import PIXELS, SMALL, ask, head, post

INVERTED = 255 - PIXELS
FLIPPED_AND_INVERTED = INVERTED[:, ::-1]


def pixels_of(response):
    assert response.status_code == 200, response.text
    return from_npy(response.content)


def form(*parts, newline=b"\r\n"):
    """A multipart body with the boundary B, from (Content-Disposition attributes, value) pairs."""
    body = b""
    for attributes, value in parts:
        lines = [b"--B", b"content-disposition: form-data; " + attributes, b"", value, b""]
        body += newline.join(lines)
    return body + b"--B--"


@pytest.fixture
def image(daemon):
    """The path of a stored copy of PIXELS, in a group of its own."""
    group = f"/v1/images/{uuid.uuid4().hex}"
    assert daemon.put(f"{group}/a", data=SMALL).status_code == 201
    yield f"{group}/a"
    daemon.delete(group)


def test_an_image_comes_with_its_headers(daemon):
    wide = np.zeros((3, 5, 2), np.uint16)
    response = daemon.post("/v1/invert?executor=OpenMP&format=PNG", data=to_npy(wide))
    expected = {"Width": "5", "Height": "3", "Channels": "2", "Type": "u16", "Executor": "openmp"}
    assert {name: response.headers[f"Rasterd-{name}"] for name in expected} == expected
    assert response.headers["Rasterd-Device"] == "openmp:0"
    assert response.headers["Content-Type"] == "image/png"
    stages = re.findall(r"(\w+);dur=\d+\.\d+", response.headers["Server-Timing"])
    assert stages == ["queue", "decode", "upload", "compute", "download", "encode"]


@pytest.mark.parametrize(
    ("sent", "kept"),
    [("trace-1.a_B", True), ("a b", False), ('"><x>', False), ("é", False), ("x" * 129, False)],
)
def test_only_a_harmless_request_id_is_kept(daemon, sent, kept):
    answered = daemon.get("/nowhere", headers={"X-Request-Id": sent}).headers["X-Request-Id"]
    assert answered == sent if kept else re.fullmatch("[0-9a-f]{16}", answered)


@pytest.mark.parametrize(
    "chain",
    [
        "flip(axis=x),invert",
        " FLIP ( Axis = 'X' ) ,\r\n invert() \r\n",
        '[{"op":"flip","axis":"x"},{"op":"invert"}]',
        '\ufeff[\r\n {"Op": "Flip ", "AXIS": "x"}, \r\n {"op": "invert"}\r\n]  \r\n',
    ],
)
def test_a_chain_means_the_same_wherever_and_however_it_is_sent(daemon, chain):
    for request in (
        {"params": {"ops": chain}, "data": SMALL},
        {"data": {"ops": chain}, "files": {"image": SMALL}},
        {"files": {"ops": ("chain.json", chain), "any-name": SMALL}},
    ):
        assert (pixels_of(daemon.post("/v1/process", **request)) == FLIPPED_AND_INVERTED).all()


@pytest.mark.parametrize(
    ("saved", "words"), [('[{"op":"invert"}]'.encode("utf-16"), "UTF-16"), (b"\r\n", "empty")]
)
def test_a_chain_file_that_was_saved_wrongly_is_refused_by_name(daemon, saved, words):
    response = daemon.post("/v1/process", files={"image": SMALL, "ops": saved})
    assert_problem(response, 400, "bad_request", words)


def test_a_list_may_be_repeated_joined_or_json(daemon):
    shift = [1, 0, 1, 0, 1, 0]
    for request in (
        {"params": {"matrix": shift}, "data": SMALL},
        {"params": {"matrix": "1,0,1,0,1,0", "_": [1, 2]}, "data": SMALL},
        {"params": {"matrix": json.dumps(shift)}, "data": SMALL},
        {"data": {"matrix": shift}, "files": {"image": SMALL}},
        {"files": {"image": SMALL, "matrix": json.dumps(shift)}},
    ):
        moved = pixels_of(daemon.post("/v1/affine?filter=nearest&color=black", **request))
        assert (moved[:, 1:] == PIXELS[:, :-1]).all()


def test_bare_samples_go_in_and_out(daemon):
    samples = PIXELS.astype("<u2")
    query = "input_shape=4X4x3&input_type=U16&format=raw"
    response = daemon.post(f"/v1/flip?axis=y&{query}", data=samples.tobytes())
    assert response.content == samples[::-1].tobytes()


def test_encoding_options_reach_the_encoder(daemon):
    def convert(pixels, **options):
        return daemon.post("/v1/process", params=options, data=to_npy(pixels)).content

    noise = np.random.default_rng(1).integers(0, 256, (32, 32, 3), np.uint8)
    assert len(convert(noise, format="jpg", quality=5)) < len(convert(noise, format="jpeg"))
    webp = Image.open(io.BytesIO(convert(noise, format="webp", lossless=True)))
    assert (np.asarray(webp) == noise).all()
    clear = convert(np.zeros((8, 8, 4), np.uint8), format="jpeg", background="#0000ff")
    assert np.abs(np.asarray(Image.open(io.BytesIO(clear)), int) - [0, 0, 255]).max() <= 2


@pytest.mark.parametrize(
    ("target", "status", "code", "words"),
    [
        ("blur?radius=0", 400, "bad_parameter", "blur: radius must be 1 to 255, not 0"),
        ("blur?raduis=1", 400, "bad_parameter", 'nearest is "radius"'),
        ("blur?fromat=png", 400, "bad_parameter", 'nearest is "format"'),
        ("blur?radius=1&Radius=2", 400, "bad_parameter", "more than once"),
        ("blur?format=png&format=npy", 400, "bad_parameter", "more than once"),
        ("blur?radius=1%002", 400, "bad_parameter", "NUL"),
        ("blur?radius=%ff%0a", 400, "bad_parameter", "\ufffd"),
        ("blur?ops=invert", 400, "bad_parameter", "/v1/process"),
        ("blur?format=bmp", 400, "bad_parameter", "png"),
        ("blur?quality=101", 400, "bad_parameter", "1 to 100"),
        ("blur?executor=gpu", 400, "bad_parameter", "cuda"),
        ("blur?executor=cuda:99", 503, "executor_unavailable", "cuda:99"),
        ("blur?background=", 400, "bad_parameter", "#"),
        ("blur?group=a/b", 400, "bad_parameter", "1 to 64"),
        ("blur?input_type=u16", 400, "bad_parameter", "input_shape"),
        ("blur?input_shape=4x4x5", 400, "bad_parameter", "1920x1080x3"),
        ("blur?input_shape=70000x1x1", 413, "too_large", "input_shape"),
        ("blurr", 400, "unknown_operation", 'nearest is "blur"'),
        ("process?ops=invert,shapren", 400, "unknown_operation", 'nearest is "sharpen"'),
        ("process?ops=info,invert", 400, "bad_parameter", "ends a chain"),
        ("process?ops=resize(width=2,format=png)", 400, "bad_parameter", "outside the chain"),
        ('process?ops=[{"op":"flip","quality":9}]', 400, "bad_parameter", "outside the chain"),
        ("process?width=5", 400, "bad_parameter", "inside ops"),
        ("process?ops=" + "invert," * 65, 413, "too_large", "max-ops"),
        ("blur/more", 404, "not_found", "/v1/blur/more"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_why(daemon, target, status, code, words):
    assert_problem(ask(daemon, post(f"/v1/{target}")), status, code, words)


def test_a_wrong_method_is_told_the_right_ones(daemon):
    response = daemon.get("/v1/blur")
    assert_problem(response, 405, "method_not_allowed", "POST")
    assert response.headers["Allow"] == "POST, OPTIONS"
    assert_problem(daemon.post("/v1/ops"), 405, "method_not_allowed", "GET")
    assert_problem(daemon.get("/v1/nothing"), 404, "not_found")
    assert_problem(daemon.post("/v1/blur"), 400, "bad_request", "empty", "--data-binary @FILE")


@pytest.mark.parametrize("target", ["/v1/ops/", "/%761/%6Fps", "http://localhost/v1/ops?_=1"])
def test_a_path_may_be_spelt_in_several_ways(daemon, target):
    assert ask(daemon, head("GET", target)).json() == daemon.get("/v1/ops").json()


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("multipart/form-data; boundary=B; charset=utf-8", form((b'name="image"', SMALL))),
        ('Multipart/Form-Data;BOUNDARY="B"', form((b'filename="a;name=ops"; name=f', SMALL))),
        ("multipart/form-data; boundary=B", form((b"name=image", SMALL), newline=b"\n")),
        ("multipart/form-data; boundary=B", b"hello\r\n" + form((b"name=image", SMALL)) + b"bye"),
        (
            "multipart/form-data; boundary=B",
            form((b'name="mask"; filename=""', b""), (b'name="f"; filename="f"', SMALL)),
        ),
        ("image/jpeg", SMALL),
    ],
    ids=["charset", "quotes", "line feeds", "preamble", "empty file field", "wrong type"],
)
def test_forms_are_read_as_clients_write_them(daemon, content_type, body):
    response = daemon.post("/v1/invert", data=body, headers={"Content-Type": content_type})
    assert (pixels_of(response) == INVERTED).all()


def test_a_part_of_any_length_may_hold_what_looks_like_its_boundary(daemon):
    for padding in range(140):
        samples = b"x--B\r\n--Bx" + bytes(padding) + b"\r\n\r\n-"
        response = daemon.post(
            f"/v1/process?input_shape={len(samples)}x1&format=raw",
            data=form((b"name=image", samples)) + b"\r\nan epilogue" * 10,
            headers={"Content-Type": "multipart/form-data; boundary=B"},
        )
        assert response.content == samples


def test_a_bad_form_is_told_why(daemon):
    def send(body, content_type="multipart/form-data; boundary=B"):
        return daemon.post("/v1/invert", data=body, headers={"Content-Type": content_type})

    file = (b"name=image; filename=a", SMALL)
    whole = form(file)
    for length in [*range(3, 70, 5), *range(len(whole) - 9, len(whole))]:
        assert_problem(send(whole[:length]), 400, "bad_request", "cut off")
    assert_problem(send(whole, "multipart/form-data"), 400, "bad_request", "boundary")
    assert_problem(send(SMALL), 400, "bad_request", "boundary")
    assert_problem(send(form(file, file)), 400, "bad_request", "more than once")
    assert_problem(send(form((b"name=quality", b"5"))), 400, "bad_request", "no image")
    two = form((b"name=a; filename=a", SMALL), (b"name=b; filename=b", SMALL))
    assert_problem(send(two), 400, "bad_request", "several", "image=@FILE")
    unused = send(form(file, (b"name=logo; filename=b", SMALL)))
    assert unused.status_code == 400
    assert "logo" in unused.json()["detail"]


def test_corners_are_the_response_images_own_floats(daemon):
    noise = np.random.default_rng(2).integers(0, 256, (90, 120), np.uint8)
    found = daemon.post("/v1/harris?threshold=0", data=to_npy(noise)).json()
    response = daemon.run(noise, "harris(output=response)")
    assert found["count"] == len(found["corners"]) > 20
    assert np.float32(found["max_response"]) == response.max()
    for corner in found["corners"]:
        assert np.float32(corner["response"]) == response[corner["y"], corner["x"]]


def test_both_outputs_are_the_two_answers_in_one_form(daemon):
    def harris(output, pixels):
        return daemon.post(f"/v1/harris?output={output}", data=to_npy(pixels))

    pixels = np.zeros((40, 40, 3), np.uint8)
    pixels[15:30, 15:30] = 255
    usual = harris("both", pixels).headers["Content-Type"].partition("boundary=")[2].encode()
    # Dim enough to give no corner, so that the overlay keeps it.
    pixels.reshape(-1)[: len(usual) + 4] = list(b"\r\n--" + usual)
    both = harris("both", pixels)
    content_type = both.headers["Content-Type"]
    assert usual in both.content
    assert usual.decode() not in content_type
    message = email.message_from_bytes(f"Content-Type: {content_type}\n\n".encode() + both.content)
    parts = {
        part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
        for part in message.get_payload()
    }
    assert json.loads(parts["corners"]) == harris("corners", pixels).json()
    assert parts["image"] == harris("overlay", pixels).content


def test_an_edit_takes_its_chain_in_any_form(daemon, image):
    chain = [{"op": "invert"}]
    requests = [
        {"params": {"ops": "invert"}},
        {"json": chain},
        {"json": {"ops": chain}},
        {"data": json.dumps(chain), "headers": {"Content-Type": "multipart/form-data"}},
        {"data": "invert\n"},
        {"data": {"ops": "invert"}},
        {"files": {"ops": (None, "invert")}},
    ]
    for count, request in enumerate(requests, 1):
        response = daemon.post(image, **request)
        assert response.json()["changed"] == {"x": 0, "y": 0, "width": 4, "height": 4}, request
        assert response.json()["revision"] == response.headers["Rasterd-Revision"]
        now = pixels_of(daemon.get(image, params={"format": "npy"}))
        assert (now == (INVERTED if count % 2 else PIXELS)).all()


def test_an_edit_answers_pixels_or_nothing(daemon, image):
    body = {"ops": "invert", "view": {"image": "a", "ops": "invert"}}
    response = daemon.post(image, params={"format": "npy"}, json=body)
    assert (pixels_of(response) == PIXELS).all()
    assert (response.headers["Rasterd-X"], response.headers["Rasterd-Y"]) == ("0", "0")
    unchanged = daemon.post(image, params={"format": "npy"}, json=[])
    assert (unchanged.status_code, unchanged.content) == (204, b"")


def test_a_views_tag_covers_the_query_but_not_the_cache_buster(daemon, image):
    tag = daemon.get(image + "?ops=invert").headers["ETag"]
    assert daemon.get(image + "?ops=flip").headers["ETag"] != tag
    cached = daemon.get(image + "?ops=invert&_=7", headers={"If-None-Match": tag})
    assert (cached.status_code, cached.content, cached.headers["ETag"]) == (304, b"", tag)
    assert daemon.request("HEAD", image).headers["Rasterd-Width"] == "4"


@pytest.mark.parametrize(
    ("method", "query", "body", "words"),
    [
        ("PUT", "", b"", "empty"),
        ("PUT", "width=4", b"", "both width and height"),
        ("PUT", "width=4&height=4", SMALL, "one of"),
        ("PUT", "from=a&width=4&height=4", b"", "one of"),
        ("PUT", "type=u8", SMALL, "blank canvas"),
        ("PUT", "from=../a", b"", "1 to 64"),
        ("POST", "", b"", "needs a chain"),
        ("POST", "", SMALL, "PUT stores"),
        ("POST", "ops=invert", SMALL, "PUT stores"),
        ("POST", "ops=invert", b"[]", "twice"),
        ("GET", "group=other", b"", "one group"),
        ("GET", "", b"invert", "no body"),
        ("DELETE", "format=png", b"", "does not apply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_call_on_a_stored_image_changes_nothing(daemon, image, method, query, body, words):
    before = daemon.get(image).headers["Rasterd-Revision"]
    response = daemon.request(method, f"{image}?{query}", data=body)
    assert response.status_code == 400
    assert words in response.json()["detail"]
    assert daemon.get(image).headers["Rasterd-Revision"] == before


@pytest.mark.parametrize("path", ["a%2Fb/c", "a/b.png", "a/" + "x" * 65, "%2e%2e/b", "a%00/b"])
def test_stored_names_are_checked(daemon, path):
    assert_problem(ask(daemon, head("GET", f"/v1/images/{path}")), 400, "bad_parameter", "1 to 64")


def test_no_operation_has_a_parameter_named_like_an_option(daemon):
    paths = daemon.get("/openapi.json").json()["paths"]
    options = {p["$ref"].rpartition("/")[2] for p in paths["/v1/process"]["post"]["parameters"]}
    assert "quality" in options
    for op in daemon.get("/v1/ops").json()["ops"]:
        assert op["help"] and op["example"].startswith(op["name"])
        assert not options & {param["name"] for param in op["params"]}


def test_the_operation_list_has_typed_defaults(daemon):
    ops = {op["name"]: op for op in daemon.get("/v1/ops").json()["ops"]}
    params = {param["name"]: param for param in ops["harris"]["params"]}
    window = params["window"]
    assert [window[key] for key in ("type", "default", "min", "max")] == ["integer", 5, 1, 31]
    assert (params["k"]["default"], params["subpixel"]["default"]) == (0.04, False)
    assert params["output"]["default"] in params["output"]["choices"]


def test_brushes_are_read_from_their_folder(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "b.myb").write_text('\ufeff{"version": 3}\r\n')
    (tmp_path / "a.myb").write_text('{"version": 3}')
    (tmp_path / "old.myb").write_text("version 2\n")
    (tmp_path / "a_prev.png").write_text("")
    with Daemon("--executors", "openmp", "--brush-dir", f"{tmp_path}/") as d:
        assert d.get("/v1/brushes").json() == {"brushes": ["a", "set/b"]}
        assert "old.myb" in d.log()


def test_file_parts_are_images_that_operations_name(daemon):
    logo = to_npy(INVERTED)
    for target, files in [
        ("process?ops=blend(source=Logo)", {"logo": logo, "image": SMALL}),
        ("blend", {"image": SMALL, "source": logo}),
        ("process?ops=fill(color=black),blend(source=image),invert", {"image": SMALL}),
    ]:
        assert (pixels_of(daemon.post(f"/v1/{target}", files=files)) == INVERTED).all()


def test_a_stroke_is_the_same_however_its_points_and_brush_are_sent(daemon):
    paper = to_npy(np.full((32, 32, 3), 255, np.uint8))
    brush = json.dumps({"version": 3, "settings": {"hardness": {"base_value": 0.5, "inputs": {}}}})
    flat, pairs = [4, 4, 28, 20], ["[4,4]", "[28,20]"]
    sent = [
        ("stroke", {"points": flat, "brush": brush}, {"image": paper}),
        ("stroke", {"points": pairs}, {"photo": paper, "brush": brush}),
        ("process", {"ops": "stroke(points=4,4,28,20,brush=mine)"}, {"a": paper, "mine": brush}),
    ]
    first, *rest = (
        pixels_of(daemon.post(f"/v1/{route}", params=params, files=files))
        for route, params, files in sent
    )
    assert first.min() < 128
    assert all((other == first).all() for other in rest)
