"""Several outputs from one input, as a form and as a ZIP."""

import io
import json
import zipfile

import numpy as np
import pytest
from jsonschema import Draft202012Validator
from PIL import Image

from daemon import Daemon, assert_problem, from_npy, to_npy
from parts import assert_same_answer, encoded, files_of, parts_of, unzipped
from samples import psnr, scene
from stored import Stored, noise

PIXELS = noise(96, 128)
PHOTO = encoded(PIXELS, "JPEG")
SET = [
    {"name": "small", "ops": "resize(width=20)"},
    {"name": "Medium-2", "ops": "resize(width=60),sharpen", "format": "webp", "quality": 40},
    {"name": "whole", "format": "png"},
    {"name": "exact", "ops": "flip", "format": "webp", "lossless": True},
    {"name": "padded", "ops": "pad(left=5,color=transparent)", "background": "ff0000"},
    {"name": "floats", "ops": "convert(type=f32),crop(x=3,y=4,width=9,height=7)", "format": "npy"},
    {"name": "corners", "ops": "harris(max_corners=9)"},
    {"name": "facts", "ops": "resize(width=33),info"},
    {"name": "color", "ops": "pick(x=5,y=6)"},
]
EXTENSIONS = ["jpg", "webp", "png", "webp", "jpg", "npy", "json", "json", "json"]


def post(daemon, outputs, body=PHOTO, **options):
    text = outputs if isinstance(outputs, str) else json.dumps(outputs)
    return daemon.post("/v1/process", params={"outputs": text} | options, data=body)


def alone(output, ops="", **options):
    """The options of a request for just that output."""
    own = {name: value for name, value in output.items() if name not in ("name", "ops")}
    return options | own | {"ops": ",".join(filter(None, [ops, output.get("ops")]))}


@pytest.mark.parametrize(
    "ops", ["", "gaussian(sigma=1),invert", "resize(width=70),rotate(angle=90)"]
)
def test_each_part_is_the_same_request_alone(daemon, executor, ops):
    options = {"ops": ops, "executor": executor, "exact": True, "quality": 70}
    response = post(daemon, SET, **options)
    parts = parts_of(response)
    assert response.headers["Rasterd-Executor"] == executor
    assert list(parts) == [output["name"] for output in SET]
    for output, extension, part in zip(SET, EXTENSIONS, parts.values(), strict=True):
        assert part.filename == f"{output['name']}.{extension}"
        single = daemon.post("/v1/process", params=alone(output, **options), data=PHOTO)
        assert_same_answer(part, single)


def test_random_sets_are_the_same_requests_alone(daemon, executor):
    steps = ["invert", "blur(radius=2)", "resize(width=41)", "crop(x=2,y=1,width=20,height=12)"]
    steps += ["grayscale", "convert(type=u16)", "pad(top=3)", "flip", "adjust(contrast=1.2)"]
    random, body = np.random.default_rng(12), to_npy(noise(40, 50, 4))

    def chain():
        return ",".join(random.choice(steps, random.integers(3), replace=False))

    for _ in range(8):
        options = {"ops": chain(), "executor": executor, "exact": True}
        outputs = [{"name": str(n), "ops": chain()} for n in range(random.integers(1, 5))]
        parts = parts_of(post(daemon, outputs, body, **options))
        for output in outputs:
            single = daemon.post("/v1/process", params=alone(output, **options), data=body)
            assert_same_answer(parts[output["name"]], single)


def test_outputs_go_on_from_the_shared_chain(daemon, executor):
    outputs = [{"name": "a"}, {"name": "b", "ops": [{"op": "crop", "width": 9, "height": 5}]}]
    parts = parts_of(post(daemon, outputs, to_npy(PIXELS), ops="invert", executor=executor))
    assert np.array_equal(from_npy(parts["a"].content), 255 - PIXELS)
    assert np.array_equal(from_npy(parts["b"].content), 255 - PIXELS[:5, :9])


@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
@pytest.mark.parametrize("widths", [(800, 180, 150), (250, 90, 80)])
def test_small_outputs_of_a_jpeg_stay_near_the_exact_ones(daemon, executor, orientation, widths):
    """They start from a halved copy, whose odd last row and column may come first once turned."""
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture = Image.fromarray(scene(301, 251)).resize((1203, 1001), Image.Resampling.BICUBIC)
    file = encoded(np.asarray(picture), "JPEG", quality=92, exif=exif)
    outputs = [{"name": f"w{width}", "ops": f"resize(width={width})"} for width in widths]
    quick = parts_of(post(daemon, outputs, file, format="npy", executor=executor))
    exact = parts_of(post(daemon, outputs, file, format="npy", exact=True))
    for name, part in quick.items():
        assert psnr(from_npy(part.content), from_npy(exact[name].content)) >= 45
    assert quick[f"w{widths[-1]}"].content != exact[f"w{widths[-1]}"].content


def test_outputs_that_read_no_pixels_need_no_halved_copy(daemon, executor):
    outputs = [{"name": str(width), "ops": f"resize(width={width}),info"} for width in (128, 8, 4)]
    parts = parts_of(post(daemon, outputs, executor=executor))
    facts = [json.loads(part.content) for part in parts.values()]
    assert [(fact["format"], fact["height"]) for fact in facts] == [("jpeg", n) for n in (96, 6, 3)]


def test_a_view_has_outputs_too(daemon, executor):
    image = Stored(daemon, f"outputs-{executor}")
    revision = image.put(PIXELS)["revision"]
    options = {"ops": "invert", "executor": executor, "exact": True, "format": "jpeg"}
    response = image.send("GET", outputs=json.dumps(SET), **options)
    assert response.headers["Rasterd-Revision"] == revision
    for output, part in zip(SET, parts_of(response).values(), strict=True):
        assert_same_answer(part, image.send("GET", **alone(output, **options)))
    known = {"If-None-Match": response.headers["ETag"]}
    assert image.send("GET", headers=known, outputs=json.dumps(SET), **options).status_code == 304
    assert (
        image.send("GET", headers=known, outputs=json.dumps(SET[1:]), **options).status_code == 200
    )


def test_a_views_etag_covers_the_images_that_its_outputs_name(daemon):
    paper, layer = Stored(daemon, "outputs-etag"), Stored(daemon, "outputs-etag", "layer")
    paper.put(PIXELS)
    layer.put(noise(8, 8))
    outputs = json.dumps([{"name": "a"}, {"name": "b", "ops": "blend(source=layer)"}])
    known = {"If-None-Match": paper.send("GET", outputs=outputs).headers["ETag"]}
    layer.edit("invert")
    assert paper.send("GET", headers=known, outputs=outputs).status_code == 200


def test_a_zip_has_the_same_files_and_equal_results_give_equal_bodies(daemon, executor):
    form, archive = (post(daemon, SET, exact=True, archive=kind) for kind in ("none", "zip"))
    assert unzipped(archive) == files_of(parts_of(form))
    for entry in zipfile.ZipFile(io.BytesIO(archive.content)).infolist():
        assert (entry.date_time, entry.compress_type) == ((1980, 1, 1, 0, 0, 0), zipfile.ZIP_STORED)
    for kind, first in [("none", form), ("zip", archive)]:
        assert (
            post(daemon, SET, exact=True, archive=kind, executor=executor).content == first.content
        )


def test_a_zip_needs_no_outputs(daemon):
    plain, archive = (
        daemon.post("/v1/process", params={"exact": True, "archive": kind}, data=PHOTO)
        for kind in ("none", "zip")
    )
    assert unzipped(archive) == [("result.jpg", plain.content)]


def test_corners_and_their_image_are_two_files(daemon, executor):
    output = {"name": "marked", "ops": "harris(output=both,max_corners=20)", "format": "png"}
    options = {"executor": executor, "exact": True}
    parts = parts_of(post(daemon, [output, {"name": "last"}], **options))
    both = parts_of(daemon.post("/v1/process", params=alone(output, **options), data=PHOTO))
    assert [part.filename for part in parts.values()] == [
        "marked.png",
        "marked.corners.json",
        "last.jpg",
    ]
    assert parts["marked"].content == both["image"].content
    assert json.loads(parts["marked.corners"].content) == json.loads(both["corners"].content)


def test_a_file_may_hold_every_boundary_that_was_chosen_before(daemon):
    samples = b"x"
    for _ in range(20):
        shape = f"{len(samples)}x1x1"
        outputs = [{"name": "a", "ops": "invert"}, {"name": "b"}]
        response = post(daemon, outputs, samples, input_shape=shape, format="raw")
        assert parts_of(response)["b"].content == samples
        boundary = response.headers["Content-Type"].partition("boundary=")[2].encode()
        assert boundary not in samples
        samples += b"\r\n--" + boundary + b"\r\n"


def test_the_list_may_be_a_text_part_or_a_file(daemon):
    text, logo = json.dumps([{"name": "a", "ops": "blend(source=logo)"}]), noise(96, 128, seed=1)
    for part in [(None, text), ("set.json", "\ufeff" + text)]:
        files = {"outputs": part, "image": to_npy(PIXELS), "logo": to_npy(logo)}
        [answer] = parts_of(daemon.post("/v1/process", files=files)).values()
        assert np.array_equal(from_npy(answer.content), logo)


@pytest.mark.parametrize("name", ["outputs", "archive", "stack"])
def test_a_file_with_the_name_of_an_option_stays_an_image(daemon, name):
    logo = noise(96, 128, seed=1)
    files, ops = {"image": to_npy(PIXELS), name: to_npy(logo)}, f"blend(source={name})"
    named = daemon.post("/v1/process", params={"ops": ops}, files=files)
    assert np.array_equal(from_npy(named.content), logo)
    outputs = json.dumps([{"name": "a", "ops": ops}])
    [in_output] = parts_of(
        daemon.post("/v1/process", params={"outputs": outputs}, files=files)
    ).values()
    assert in_output.content == named.content
    as_input = daemon.post("/v1/process", files={name: to_npy(logo)})
    assert as_input.content == named.content


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        ("", ["JSON list"]),
        ([], ["1 to 64"]),
        ({"name": "a"}, ["JSON list"]),
        (["invert"], ["outputs[0]", "object"]),
        ([{"name": "a"}, {"ops": "invert"}], ["outputs[1]", "name is required"]),
        *[
            ([{"name": name}], ["name must be"])
            for name in ["", "../a", "a.b", 'a"b', "a\r\nb", "é"]
        ],
        ([{"name": "a" * 65}], ["1 to 64"]),
        ([{"name": "a"}, {"name": "A"}], ["outputs[1]", "more than once"]),
        ('[{"name":"a","name":"b"}]', ["name is given more than once"]),
        ('[{"name":"a","quality":1,"quality":2}]', ["quality is given more than once"]),
        ([{"name": "low", "quality": 0}], ["low", "quality must be"]),
        ([{"name": "odd", "format": "gif87"}], ["odd", "format must be"]),
        ([{"name": "a", "qualty": 3}], ["qualty", '"quality"']),
        ([{"name": "a", "executor": "openmp"}], ["executor", "whole request"]),
        ([{"name": "a"}, {"name": "soft", "ops": "blur(radius=0)"}], ["soft", "radius"]),
        ([{"name": "a"}, {"name": "far", "ops": "crop(x=999,width=1,height=1)"}], ["far", "crop"]),
    ],
)
def test_a_wrong_list_is_refused_and_the_error_names_the_output(daemon, outputs, words):
    assert_problem(post(daemon, outputs), 400, "bad_parameter", *words)


def test_what_does_not_go_with_outputs(daemon):
    one = json.dumps([{"name": "a"}])
    assert_problem(post(daemon, one[:-1]), 400, "bad_request", "outputs")
    assert_problem(post(daemon, one, ops="invert,info"), 400, "bad_parameter", "info ends a chain")
    assert_problem(post(daemon, one, archive="tar"), 400, "bad_parameter", "archive", "zip")
    assert_problem(post(daemon, one, stack=True), 400, "bad_parameter", "/v1/batch")
    for method, path in [("POST", "/v1/invert"), ("PUT", "/v1/images/outputs/a")]:
        response = daemon.request(method, path, params={"outputs": one}, data=PHOTO)
        assert_problem(response, 400, "bad_parameter", "outputs applies only to")


def test_the_limits_on_outputs_and_on_the_operations_of_each():
    outputs = [{"name": f"n{n}", "ops": "invert,flip"} for n in range(65)]
    with Daemon("--executors", "openmp", "--max-ops", "3") as small:
        assert len(parts_of(post(small, outputs[:64], ops="invert"))) == 64
        assert_problem(post(small, outputs), 413, "too_large", "64 outputs")
        assert_problem(
            post(small, outputs[:1], ops="invert,flip"), 413, "too_large", "n0", "max-ops"
        )


def test_the_openapi_document_describes_the_list(daemon):
    document = daemon.get("/openapi.json").json()
    schema = Draft202012Validator({"$ref": "#/components/schemas/Outputs", **document})
    schema.validate(SET)
    for wrong in [
        [],
        [{"name": "a.b"}],
        [{"name": "a", "quality": 0}],
        [{"name": "a", "exact": 1}],
    ]:
        assert not schema.is_valid(wrong)
