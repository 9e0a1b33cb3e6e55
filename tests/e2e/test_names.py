"""How names are read: escapes in JSON keys, and what an unknown name suggests."""

import json
import random
import re

import numpy as np
import pytest

from daemon import assert_problem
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
