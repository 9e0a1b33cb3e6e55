"""How names are read: escapes in JSON keys, letter case, and what an unknown name suggests."""

import json
import random
import re

import numpy as np
import pytest

from daemon import Daemon, assert_problem, command, from_npy, to_npy
from stored import Stored, noise
from wire import SMALL


def with_escaped_keys(value, share):
    """JSON text in which that share of the keys' letters is written as escapes."""
    draw = random.Random(1).random

    def escape(key):
        return "".join(f"\\u{ord(c):04x}" if draw() < share else c for c in key[0])

    return re.sub(r'\w+(?=": )', escape, json.dumps(value))


@pytest.mark.parametrize("share", [0.2, 1])
def test_keys_may_have_escapes_anywhere(daemon, share):
    radius = {"base_value": 1, "inputs": {"pressure": [[0, 0], [1, 1]]}}
    brush = {"version": 3, "settings": {"radius_logarithmic": radius}}
    edit = {
        "ops": [
            {"op": "blur", "radius": 2},
            {"op": "dabs", "dabs": [{"x": 9, "y": 9, "radius": 6, "color": "ff0000"}]},
            {"op": "stroke", "points": [2, 20, 30, 25], "brush": brush},
            {"op": "blend", "source": {"image": "logo", "ops": [{"op": "invert"}]}},
        ],
        "view": {"image": "image", "ops": {"op": "threshold", "level": 0.3}},
    }
    image, results = Stored(daemon, "escapes"), []
    Stored(daemon, "escapes", "logo").put(noise(5, 5))
    for text in json.dumps(edit), with_escaped_keys(edit, share):
        image.put(noise(32, 32))
        answer = image.send("POST", text, format="npy")
        assert answer.status_code == 200, answer.text
        results.append((answer.content, image.view()))
    assert results[0][0] == results[1][0]
    assert np.array_equal(results[0][1], results[1][1])
    daemon.delete("/v1/images/escapes")


@pytest.mark.parametrize(
    ("members", "words"),
    [
        (r'"radius":2,"r\u0061dius":3', "radius is given more than once"),
        (r'"\u006fp":"blur"', "op is given more than once"),
        (r'"r\u0061dios":2', 'unknown parameter "radios"'),
        (r'"radius\u0000":2', "unknown parameter"),
        (r'"radius\q":2', "unknown parameter"),
        ('"' + r"\u0061" * 65 + '":2', "unknown parameter"),
    ],
)
def test_an_escape_hides_no_wrong_key(daemon, members, words):
    answer = daemon.post("/v1/process", params={"ops": f'{{"op":"blur",{members}}}'}, data=SMALL)
    assert_problem(answer, 400, "bad_parameter", words)


def suggestion(text):
    assert "unknown" in text, text
    found = re.search(r'the nearest (?:in \S+ )?is "(.*?)"', text)
    return found and found[1]


@pytest.mark.parametrize(
    ("target", "meant"),
    [
        ("thumbnail", "resize"),
        ("Negate", "invert"),
        ("greyscale", "grayscale"),
        ("gaussian_blur", "gaussian"),
        ("corp", "crop"),
        ("mediate", "median"),
        ("erode", "morphology"),
        ("meadow", None),
        ("sepia", None),
        ("filter", None),
        ("x" * 200, None),
        ("resize?w=9", "width"),
        ("resize?heigth=9", "height"),
        ("resize?q=9", "quality"),
        ("resize?device=cuda", "executor"),
        ("rotate?degrees=9", "angle"),
        ("blur?degrees=9", None),
        ("blur?progression=1", "progressive"),
        ("blur?projection=1", None),
        ("crop?z=1", None),
        ("process?ops=gaussian(radius=2)", "sigma"),
        ("process?=1", None),
    ],
)
def test_only_a_near_name_or_a_synonym_is_suggested(daemon, target, meant):
    answer = daemon.post(f"/v1/{target}", data=SMALL)
    assert answer.status_code == 400
    assert suggestion(answer.json()["detail"]) == meant


def test_without_a_suggestion_the_error_says_where_the_names_are(daemon):
    assert_problem(daemon.post("/v1/sepia", data=SMALL), 400, "unknown_operation", "/v1/ops")
    answer = daemon.post("/v1/process?ops=sharpen(zest=1)", data=SMALL)
    assert_problem(answer, 400, "bad_parameter", "it takes sigma or amount")
    answer = daemon.post("/v1/blur?zest=1", data=SMALL)
    assert_problem(answer, 400, "bad_parameter", "radius", "/openapi.json")


def test_every_name_is_found_again_after_a_slip(daemon):
    draw = random.Random(1).randrange
    for name in (op["name"] for op in daemon.get("/v1/ops").json()["ops"]):
        at = draw(len(name))
        slipped = name[:at] + name[at] + name[at:]
        assert suggestion(daemon.post(f"/v1/{slipped}", data=SMALL).json()["detail"]) == name


@pytest.mark.parametrize(
    ("flag", "meant"),
    [("--port", "listen"), ("--max_body_size", "max-body"), ("--colour", None), ("--user", None)],
)
def test_suggestions_of_settings(flag, meant):
    assert suggestion(command("--check-config", flag, "1").stderr) == meant


def test_suggestions_of_brushes(tmp_path):
    (tmp_path / "classic").mkdir()
    (tmp_path / "classic" / "charcoal.myb").write_text('{"version": 3, "settings": {}}')
    with Daemon("--executors", "openmp", "--brush-dir", tmp_path) as daemon:
        for name in "charcoal", "charcol", "clasic/charcoal", "watercolour":
            detail = daemon.post(f"/v1/stroke?brush={name}", data=SMALL).json()["detail"]
            assert suggestion(detail) == ("classic/charcoal" if "char" in name else None)


def test_a_brush_of_the_very_name_wins(tmp_path):
    def spoilt(setting):
        """The error that this brush gives tells which was taken."""
        return json.dumps({"version": 3, "settings": {setting: 0}})

    (tmp_path / "pen.myb").write_text(spoilt("opaque"))
    (tmp_path / "Pen.myb").write_text(spoilt("smudge"))
    with Daemon("--executors", "openmp", "--brush-dir", tmp_path) as daemon:
        for name, part, taken in [
            ("pen", "PEN", "opaque"),
            ("Pen", "PEN", "smudge"),
            ("pen", "pen", "eraser"),
            ("pEn", "PEN", "eraser"),
        ]:
            files = {"image": SMALL, part: spoilt("eraser")}
            answer = daemon.post(f"/v1/stroke?brush={name}", files=files)
            assert_problem(answer, 400, "bad_parameter", taken)


def test_an_image_of_the_very_name_wins(tmp_path):
    part, stored, asset = (np.full((4, 4, 3), level, np.uint8) for level in (10, 20, 30))
    for name in "logo", "mark", "source":
        (tmp_path / f"{name}.npy").write_bytes(to_npy(asset))
    with Daemon("--executors", "openmp", "--asset-dir", tmp_path) as daemon:
        Stored(daemon, "g", "logo").put(stored)
        for target, part_name, wanted in [
            ("process?ops=blend(source=logo)", "logo", part),
            ("process?ops=blend(source=logo)", "LOGO", stored),
            ("process?ops=blend(source=LOGO)", "LOGO", part),
            ('process?ops=blend(source={"image":"logo"})', "Logo", stored),
            ("blend?source=mark", "MARK", asset),
            ("blend?source=other", "OTHER", part),
            ("blend?opacity=1", "Source", part),
        ]:
            files = {"image": SMALL, part_name: to_npy(part)}
            answer = daemon.post(f"/v1/{target}&group=g", files=files)
            assert answer.status_code == 200, answer.text
            assert np.array_equal(from_npy(answer.content), wanted), (target, part_name)
