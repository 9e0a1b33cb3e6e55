"""A short stroke with every packaged MyPaint brush, beside libmypaint's own surface."""

import colorsys
import json
from pathlib import Path

import numpy as np
import pytest

from daemon import BINARY, Daemon
from painting import centres, mypaint, run, wet

FOLDERS = [BINARY.parent / "../share/brushes", Path("/usr/share/mypaint-data/2.0/brushes")]
COLOR = [0.75, 0.25, 0.125]
SIDE = 256
# These smudge from far enough to reach past the canvas, where libmypaint's surface is transparent
# and rasterd does not sample. With room around them they must agree like any other.
REACH_THE_EDGE = {"Dieterle/Splash", "ramon/Knife"}


@pytest.fixture(scope="module")
def folder():
    return next(filter(Path.is_dir, FOLDERS), None) or pytest.skip("no MyPaint brushes installed")


@pytest.fixture(scope="module")
def painter(folder):
    with Daemon("--executors", "openmp", "--brush-dir", folder) as daemon:
        yield daemon


def scene(side):
    """Colour and alpha both vary, so that smudging and erasing show."""
    x, y = centres((side, side))
    alpha = np.clip(1.2 + np.sin(x / 17), 0, 1)
    return np.dstack([x / side, 0.5 + 0.5 * np.sin(y / 9), y / side, alpha]).astype(np.float32)


def events(side):
    t = np.linspace(0, 1, 12)
    x, y = side / 2 - 30 + 60 * t, side / 2 + 14 * np.sin(5 * t)
    pressure, seconds = 0.4 + 0.6 * np.sin(3 * t), np.where(t == 0, 10, 1 / 32)
    return np.transpose([x, y, pressure, seconds]).astype(np.float32).tolist()


def levels_from_libmypaint(painter, folder, name, side=SIDE):
    canvas, call = scene(side), {"op": "stroke", "points": events(side), "brush": name}
    result, again = (run(painter, canvas, call | {"color": COLOR}) for _ in range(2))
    assert result.tobytes() == again.tobytes(), f"{name} does not repeat"
    assert not np.array_equal(result, canvas), f"{name} paints nothing"

    brush = json.loads((folder / f"{name}.myb").read_text())
    for setting, value in zip(("color_h", "color_s", "color_v"), colorsys.rgb_to_hsv(*COLOR)):
        brush["settings"][setting] = {"base_value": value, "inputs": {}}
    return 255 * abs(wet(result) - mypaint(wet(canvas), events(side), brush)).max()


@pytest.mark.parametrize("name", ["classic/pen", "classic/charcoal", "classic/smudge"])
def test_a_well_known_brush_agrees_with_libmypaint(painter, folder, name):
    assert levels_from_libmypaint(painter, folder, name) <= 2


@pytest.mark.slow
def test_every_brush_repeats_and_agrees_with_libmypaint(painter, folder):
    names = painter.get("/v1/brushes").json()["brushes"]
    assert len(names) == len(list(folder.rglob("*.myb"))) > 100
    levels = {name: levels_from_libmypaint(painter, folder, name) for name in names}
    outside = {name for name in names if levels[name] > 2}
    print(f"{len(names)} brushes; worst within 2: {max(v for v in levels.values() if v <= 2):.2f}")
    assert outside <= REACH_THE_EDGE
    for name in outside:
        assert levels_from_libmypaint(painter, folder, name, 3 * SIDE) <= 2
