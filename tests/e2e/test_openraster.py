"""OpenRaster in and out, against pyora."""

import io
import itertools
import struct
import zipfile
from json import dumps

import numpy as np
import pyora
import pytest
from PIL import Image

from daemon import Daemon, assert_problem, from_npy
from handmade import display_p3
from store_files import kill, lasting
from stored import Stored, noise

WIDTH, HEIGHT = 90, 70
MODES = [
    *("src-over", "multiply", "screen", "overlay", "darken", "lighten", "color-dodge"),
    *("color-burn", "hard-light", "soft-light", "difference", "color", "luminosity", "hue"),
    *("saturation", "dst-in", "dst-out", "src-atop", "dst-atop"),
]
numbers = itertools.count()


@pytest.fixture
def group(daemon):
    name = f"ora{next(numbers)}"
    yield name
    daemon.delete(f"/v1/images/{name}")


def paint(seed, width=WIDTH, height=HEIGHT, least_alpha=0):
    pixels = noise(height, width, 4, seed)
    pixels[..., 3] = np.maximum(pixels[..., 3], least_alpha)
    return Image.fromarray(pixels)


def saved(project):
    file = io.BytesIO()
    project.save(file)
    return file.getvalue()


def sample_project():
    project = pyora.Project.new(WIDTH, HEIGHT, xres=300, yres=300)
    project.add_layer(paint(0, least_alpha=255), "Paper")
    project.add_layer(paint(1, 50, 90), '[ink] <"é"> & 墨', offsets=(-7, 12), opacity=0.75)
    project.add_layer(paint(2), "Sketch", opacity=0.5, visible=False, composite_op="svg:hue")
    project.add_group("Sky", opacity=0.8, composite_op="svg:multiply")
    project.add_layer(paint(3, 60, 30), "Sky/Clouds", offsets=(40, 5))
    project.add_group("Sky/Birds")
    project.add_layer(paint(4, 20, 20), "Sky/Birds/Gull", offsets=(30, 10))
    project.add_group("Spare", visible=False)
    project.add_layer(paint(5, 9, 9), "Spare/Old")
    project.add_group("Empty")
    project.add_layer(paint(6), "Light", opacity=0.3, composite_op="svg:screen")
    return project


def outline(group):
    """All that pyora knows of a group's members."""
    return [
        (
            (item.name, item.opacity, item.visible, item.composite_op),
            outline(item)
            if item.type == pyora.TYPE_GROUP
            else (item.offsets, np.asarray(item.get_image_data(raw=True)).tobytes()),
        )
        for item in group.children
    ]


def put(daemon, group, file, warning=None):
    response = daemon.put(f"/v1/images/{group}", data=file)
    assert response.status_code in (200, 201), response.text
    assert response.headers.get("Rasterd-Warning") == warning
    return response.json()


def write(daemon, group, stack, warning=None, **options):
    response = daemon.post(f"/v1/images/{group}", json=stack, params={"format": "ora"} | options)
    assert response.status_code == 200, response.text
    assert response.headers["Content-Type"] == "image/openraster"
    assert response.headers.get("Rasterd-Warning") == warning
    return response.content


def view(daemon, group, stack, **options):
    return Stored(daemon, group, stack["image"]).view(ops=dumps(stack["ops"]), **options)


def flattened(daemon, file):
    response = daemon.post("/v1/process?format=npy", data=file)
    assert response.status_code == 200, response.text
    return from_npy(response.content)


def rendered(file):
    return np.asarray(pyora.Renderer(pyora.Project.load(io.BytesIO(file))).render())


def distance(a, b):
    """In 8-bit levels, between two RGBA pictures as they look."""
    a, b = (x / np.iinfo(x.dtype).max for x in (a, b))
    return 255 * max(
        np.abs(a[..., :3] * a[..., 3:] - b[..., :3] * b[..., 3:]).max(),
        np.abs(a[..., 3] - b[..., 3]).max(),
    )


def entries(file):
    with zipfile.ZipFile(io.BytesIO(file)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def without_merged(file):
    return zipped({name: data for name, data in entries(file).items() if "merged" not in name})


def as_png(image, **options):
    file = io.BytesIO()
    image.save(file, "PNG", **options)
    return file.getvalue()


def handmade(members, prolog="", size=(WIDTH, HEIGHT), **files):
    xml = f'{prolog}<image w="{size[0]}" h="{size[1]}"><stack>{members}</stack></image>'
    return zipped({"mimetype": "image/openraster", "stack.xml": xml, "a": as_png(paint(1))} | files)


def test_a_file_of_pyora_is_stored_as_layers_and_written_back(daemon, executor, group):
    file = saved(sample_project())
    stack = put(daemon, group, file)
    assert stack["layers"][:3] == [
        {"name": "layer1", "title": "Paper", "visible": True},
        {"name": "layer2", "title": '[ink] <"é"> & 墨', "visible": True},
        {"name": "layer3", "title": "Sketch", "visible": False, "opacity": 0.5, "mode": "hue"},
    ]
    assert [entry["title"] for entry in stack["groups"]] == ["Birds", "Sky", "Spare", "Empty"]
    assert np.array_equal(Stored(daemon, group, "layer2").view(), paint(1, 50, 90))
    shown = view(daemon, group, stack, executor=executor)
    assert distance(shown, rendered(file)) <= 2

    written = write(daemon, group, stack, executor=executor)
    ours, theirs = (pyora.Project.load(io.BytesIO(each)) for each in (written, file))
    assert outline(ours.root) == outline(theirs.root)
    assert ours.dimensions == (WIDTH, HEIGHT) and ours.ppi == ("300", "300")
    assert distance(shown, rendered(written)) <= 2
    assert np.array_equal(flattened(daemon, written), shown)
    assert written[30:54] == b"mimetypeimage/openraster"
    assert put(daemon, group, written) == stack


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_looks_the_same_to_both(daemon, group, mode):
    project = pyora.Project.new(WIDTH, HEIGHT)
    project.add_layer(paint(1, least_alpha=128), "under")
    over = np.array(paint(2, 70, 40))
    # In these two pyora departs from the W3C's formulas, which OpenRaster names. Its soft light
    # agrees only under dark colours, and its luma has other weights, which shows in vivid ones.
    if mode in ("soft-light", "color"):
        over[..., :3] //= 2
    over = Image.fromarray(over)
    project.add_layer(over, "over", offsets=(9, 20), opacity=0.8, composite_op=f"svg:{mode}")
    file = saved(project)
    stack = put(daemon, group, file)
    shown = view(daemon, group, stack)
    assert distance(shown, rendered(file)) <= 2
    assert distance(shown, rendered(write(daemon, group, stack))) <= 2
    assert np.array_equal(flattened(daemon, without_merged(file)), shown)


def test_as_an_input_it_is_its_flattened_picture(daemon):
    file = saved(sample_project())
    assert np.array_equal(flattened(daemon, file), rendered(file))
    assert distance(flattened(daemon, without_merged(file)), rendered(file)) <= 2
    info = daemon.post("/v1/info", data=file).json()
    assert (info["format"], info["width"], info["resolution"]["x"]) == ("ora", WIDTH, 300)
    assert daemon.post("/v1/invert", data=file).headers["Content-Type"] == "image/png"
    asked = daemon.post("/v1/invert?format=ora", data=file)
    assert_problem(asked, 400, "bad_parameter", "/v1/images/GROUP")


def test_a_stack_of_any_stored_images_is_written(daemon, group):
    Stored(daemon, group, "paper").put(noise(300, 600, 1))
    ink = Stored(daemon, group, "ink")
    ink.put(width=200, height=100)
    ink.edit("stroke(points=9,9,190,90,color=ff0000,radius=20,hardness=0.4)")
    Stored(daemon, group, "note").put(noise(8, 8))
    Stored(daemon, group, "spare").put(noise(5, 5))
    shown = [{"op": "blend", "source": "ink", "x": 30, "y": -5, "mode": "overlay"}]
    layers = [{"name": "ink", "title": "a\nb\x01"}, {"name": "note", "visible": False}]
    layers.append({"name": "spare", "visible": False})
    ops = [*shown, {"op": "blend", "source": "note"}]
    file = write(daemon, group, {"image": "paper", "ops": ops, "layers": layers})

    project = pyora.Project.load(io.BytesIO(file))
    listed = [(layer.name, layer.visible) for layer in project.iter_layers]
    assert listed == [("paper", True), ("a\nb ", True), ("note", False), ("spare", False)]
    expected = view(
        daemon, group, {"image": "paper", "ops": [*shown, {"op": "convert", "channels": 4}]}
    )
    assert distance(rendered(file), expected) <= 2
    assert np.array_equal(flattened(daemon, file), expected)
    assert Image.open(io.BytesIO(entries(file)["Thumbnails/thumbnail.png"])).size == (256, 128)
    assert put(daemon, group, file)["layers"][1]["title"] == "a\nb "
    assert Stored(daemon, group, "layer2").view().dtype == np.uint16


@pytest.mark.parametrize(
    ("step", "layers"),
    [
        ({"op": "blend", "source": "b", "gravity": "southeast", "scale": 0.3}, 4),
        ({"op": "blend", "source": "b", "mask": "a", "mode": "darken"}, 4),
        ({"op": "blend", "source": {"image": "b", "ops": "gaussian(sigma=2)"}, "x": 4}, 4),
        ({"op": "blend", "source": "b", "mode": "src"}, 2),
        ({"op": "invert"}, 2),
    ],
)
def test_what_a_layer_cannot_say_is_drawn_with_a_warning(daemon, group, step, layers):
    Stored(daemon, group, "a").put(np.asarray(paint(1, least_alpha=200)))
    Stored(daemon, group, "b").put(np.asarray(paint(2, 40, 30)))
    ops = [{"op": "blend", "source": "b"}, step, {"op": "blend", "source": "b", "x": 45}]
    stack = {"image": "a", "ops": ops}
    file = write(daemon, group, stack, "option-ignored")
    assert len(list(pyora.Project.load(io.BytesIO(file)).iter_layers)) == layers
    assert distance(rendered(file), view(daemon, group, stack)) <= 2


@pytest.mark.parametrize("visible", [True, False])
def test_a_listed_layer_in_the_mode_src_keeps_those_below_it(daemon, group, visible):
    under, over = np.asarray(paint(1, least_alpha=255)), np.asarray(paint(2, least_alpha=1))
    Stored(daemon, group, "under").put(under)
    Stored(daemon, group, "over").put(over)
    layers = [{"name": "over", "visible": visible}]
    stack = {"image": "under", "ops": "blend(source=over,mode=src)", "layers": layers}
    file = write(daemon, group, stack, "option-ignored")
    assert np.array_equal(flattened(daemon, file), over if visible else under)
    assert outline(pyora.Project.load(io.BytesIO(file)).root) == [
        (("over", 1, visible, "svg:src-over"), ((0, 0), over.tobytes())),
        (("under", 1, True, "svg:src-over"), ((0, 0), under.tobytes())),
    ]


def test_a_group_that_is_not_isolated_gives_way_only_if_that_shows(daemon, group):
    for mode, groups, warning in ("src-over", 1, None), ("multiply", 0, "option-ignored"):
        project = pyora.Project.new(WIDTH, HEIGHT)
        project.add_layer(paint(1, least_alpha=255), "under")
        project.add_group("open", isolated=False)
        project.add_layer(paint(2), "open/over", composite_op=f"svg:{mode}")
        stack = put(daemon, group, saved(project), warning)
        assert len(stack["groups"]) == groups
        assert distance(view(daemon, group, stack), rendered(saved(project))) <= 2


@pytest.mark.parametrize(
    ("member", "layers", "warning"),
    [
        ('<layer src="a" composite-op="krita:dissolve"/>', 2, "option-ignored"),
        (f'<layer src="a" name="{"é" * 600}"/>', 2, "option-ignored"),
        ('<filter name="blur"><params><layer src="a"/></params></filter>', 1, "incomplete"),
        ('<layer src="mimetype"/>', 1, "incomplete"),
    ],
    ids=["mode", "title", "filter", "not-png"],
)
def test_what_cannot_be_stored_gets_a_warning(daemon, group, member, layers, warning):
    stack = put(daemon, group, handmade(member + '<layer src="a"/>'), warning)
    assert len(stack["layers"]) == layers
    write(daemon, group, stack)


def huge_png():
    png = bytearray(as_png(paint(1, 1, 1)))
    struct.pack_into(">2I", png, 16, 15000, 15000)
    return bytes(png)


LAYER = '<layer src="a"/>'
ENTITIES = '<!DOCTYPE image [<!ENTITY a "aaaaaaaa"><!ENTITY b "&a;&a;&a;&a;">]>'
BAD_FILES = {
    "cut": (lambda: handmade(LAYER)[:-9], 422, "cut off"),
    "xml": (lambda: handmade("<stack>"), 422, "line 1 of stack.xml"),
    "number": (lambda: handmade('<layer src="a" opacity="nan"/>'), 422, "opacity"),
    "missing": (lambda: handmade('<layer src="../b" name="Ink"/>'), 422, "Ink"),
    "entities": (lambda: handmade(LAYER, ENTITIES), 422, "entities"),
    "layer": (lambda: handmade('<layer src="b"/>' + LAYER, b=as_png(paint(2))[:999]), 422, "PNG"),
    "canvas": (lambda: handmade(LAYER, size=(60000, 60000)), 413, "max-pixels"),
    "side": (lambda: handmade(LAYER, size=(0, 9)), 422, "from 1 to 65535"),
    "pixels": (lambda: handmade(LAYER * 2, a=huge_png()), 413, "in all"),
    "bomb": (lambda: handmade(LAYER * 40, a=as_png(paint(1)) + bytes(1 << 20)), 413, "unpack"),
    "text": (lambda: handmade(" " * (5 << 20)), 413, "4 MiB"),
    "layers": (lambda: handmade(LAYER * 1025), 413, "1024 layers"),
    "groups": (lambda: handmade("<stack>" * 9999 + "</stack>" * 9999), 413, "nest"),
    "elements": (lambda: handmade("<a>" * 9999 + "</a>" * 9999), 413, "nest"),
    "offset": (lambda: handmade('<layer src="a" x="1e9"/>'), 413, "origin"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_and_stores_nothing(daemon, group, name):
    make, status, cause = BAD_FILES[name]
    file, code = make(), "too_large" if status == 413 else "damaged_image"
    kept = Stored(daemon, group, "layer1")
    kept.put(noise(3, 3))
    before = kept.state()
    assert_problem(daemon.post("/v1/invert", data=file), status, code, cause)
    assert_problem(daemon.put(f"/v1/images/{group}", data=file), status, code, cause)
    assert len(daemon.get(f"/v1/images/{group}").json()["images"]) == 1 and kept.state() == before


def test_flattening_counts_each_pass_over_the_document(daemon, group):
    for member in '<stack isolation="isolate"/>', '<layer src="a" composite-op="svg:dst-in"/>':
        file = handmade(member * 30, size=(3000, 3000))
        assert_problem(daemon.post("/v1/invert", data=file), 413, "too_large", "in all")
        assert len(put(daemon, group, file)["ops"]) == 30


def test_the_profile_and_the_colour_key_of_a_layer_are_kept(daemon, group):
    profile = display_p3()
    layer = paint(1).convert("RGB")
    file = handmade(
        LAYER, a=as_png(layer, icc_profile=profile, transparency=layer.getpixel((0, 0)))
    )
    written = entries(write(daemon, group, put(daemon, group, file)))
    answer = daemon.post("/v1/process", data=file).content
    for png in answer, written["mergedimage.png"], written["data/layer1.png"]:
        picture = Image.open(io.BytesIO(png))
        assert picture.info["icc_profile"] == profile
        assert picture.getpixel((0, 0))[3] == 0
        assert picture.getpixel((1, 0)) == (*layer.getpixel((1, 0)), 255)


def test_a_stored_stack_fits_the_view_of_an_edit(daemon, group):
    def nested(depth):
        return handmade('<stack isolation="isolate">' * depth + LAYER + "</stack>" * depth)

    stack = put(daemon, group, nested(7))
    body = {"ops": "invert", "view": {"image": stack["image"], "ops": stack["ops"]}}
    assert Stored(daemon, group, "layer1").send("POST", json=body, format="npy").status_code == 200
    assert len(put(daemon, group, write(daemon, group, stack))["groups"]) == 7
    most = put(daemon, group, handmade(LAYER * 64))
    assert len(entries(write(daemon, group, most))) == 64 + 4
    for file, cause in (nested(8), "7 deep"), (handmade(LAYER * 65), "max-ops"):
        assert_problem(daemon.put(f"/v1/images/{group}", data=file), 413, "too_large", cause)
        assert flattened(daemon, file).shape == (HEIGHT, WIDTH, 4)


def test_wrong_requests_say_what_would_be_right(daemon, group):
    path, file = f"/v1/images/{group}", handmade(LAYER)
    assert daemon.put(path, files={"image": file}).status_code == 201
    assert daemon.put(path, data=file).status_code == 200
    assert_problem(daemon.put(path, data=as_png(paint(1))), 415, "unsupported_format", "/NAME")
    assert_problem(daemon.put(path + "?ops=invert", data=file), 400, "bad_parameter", "ops")
    only_new = daemon.put(path, data=file, headers={"If-None-Match": "*"})
    assert_problem(only_new, 412, "revision_mismatch", "no revision")
    assert_problem(daemon.post(path, data=file), 400, "bad_request", "PUT")
    assert_problem(daemon.post(path + "?format=png", json={}), 400, "bad_parameter", "ora")
    for stack, status, cause in (
        ({}, 400, "image is required"),
        ({"image": "canvas", "layer": []}, 400, "unknown member"),
        ({"image": "canvas", "ops": "info"}, 400, "ends a chain"),
        ({"image": "canvas", "layers": [{"name": "layer1"}]}, 400, "no blend"),
        ({"image": "canvas", "layers": [{"name": "canvas", "opacity": 2}]}, 400, "layers[0]"),
        ({"image": "absent"}, 404, "absent"),
        ({"image": "canvas", "ops": "blend(source=absent)"}, 404, "absent"),
    ):
        code = "not_found" if status == 404 else "bad_parameter"
        assert_problem(daemon.post(path, json=stack), status, code, cause)


def test_the_budgets_take_all_layers_or_none():
    large = as_png(paint(1, 2, 2).resize((1000, 1000), Image.NEAREST))
    with Daemon("--executors", "openmp", "--store-memory", "10M", "--memory", "128M") as small:
        for count, status, code in (3, 507, "store_full"), (50, 413, "too_large"):
            answer = small.put("/v1/images/g", data=handmade(LAYER * count, a=large))
            assert_problem(answer, status, code, "memory")
            assert small.get("/v1/images/g").json() == {"images": []}
        assert len(put(small, "g", handmade(LAYER * 2, a=large))["layers"]) == 2
        assert small.metric("rasterd_sandbox_calls_total") >= 3


def test_it_can_be_turned_off():
    with Daemon("--executors", "openmp", "--formats", "png") as plain:
        answer = plain.put("/v1/images/g", data=handmade(LAYER))
        assert_problem(answer, 415, "unsupported_format", "ora", "turned off")


def test_stored_layers_survive_a_kill(tmp_path):
    with lasting(tmp_path / "store") as first:
        stack = put(first, "g", saved(sample_project()))
        written = write(first, "g", stack)
        kill(first)
    with lasting(tmp_path / "store") as second:
        again = write(second, "g", stack)
    assert entries(again)["stack.xml"] == entries(written)["stack.xml"]
    assert np.array_equal(rendered(again), rendered(written))
