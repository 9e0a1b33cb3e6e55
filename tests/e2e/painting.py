"""Compositing and painting in float64, and the outside programs that they are compared with."""

import ctypes
import ctypes.util
import json
import subprocess

import numpy as np
import pytest

from daemon import BINARY, PATIENCE, from_npy, to_npy
from samples import LUMA, to_unit

W3C_LUM = np.array([0.30, 0.59, 0.11])
MYPAINT_FULL = 1 << 15
DAB_DEFAULTS = {
    "color": [0, 0, 0],
    "opacity": 1,
    "hardness": 0.8,
    "aspect": 1,
    "angle": 0,
    "erase": 0,
    "lock_alpha": 0,
    "colorize": 0,
}


def send(daemon, array, ops, parts=None, **options):
    """`ops` is one operation as a dict, or a list of them; `parts` are arrays or bytes by name."""
    parts = {"image": array} | (parts or {})
    files = {
        name: part if isinstance(part, bytes) else to_npy(part) for name, part in parts.items()
    }
    files["ops"] = json.dumps(ops if isinstance(ops, list) else [ops])
    return daemon.post("/v1/process", params={"format": "npy"} | options, files=files)


def run(daemon, array, ops, parts=None, **options):
    response = send(daemon, array, ops, parts, **options)
    assert response.status_code == 200, response.text
    return from_npy(response.content)


def blank(width, height, dtype=np.float32):
    return np.zeros((height, width, 4), dtype)


def straight(array):
    """Any picture as float64 RGBA."""
    values = to_unit(array)
    count = values.shape[2]
    color = values[..., :3] if count > 2 else values[..., [0, 0, 0]]
    return np.dstack([color, values[..., -1] if count % 2 == 0 else np.ones(values.shape[:2])])


def weighted(rgba):
    return np.dstack([rgba[..., :3] * rgba[..., 3:], rgba[..., 3]])


def wet(array):
    """Any picture as premultiplied float64 RGBA."""
    return weighted(straight(array))


def ratio(part, whole):
    return part / np.where(whole == 0, 1, whole)


def centres(shape):
    return np.meshgrid(np.arange(shape[1]) + 0.5, np.arange(shape[0]) + 0.5)


def repeated(values, shape):
    rows, columns = np.arange(shape[0]) % values.shape[0], np.arange(shape[1]) % values.shape[1]
    return values[rows][:, columns]


def set_lum(color, lum, weights=W3C_LUM):
    lum = lum[..., None]
    color = color + lum - (color @ weights)[..., None]
    least, most = color.min(-1, keepdims=True), color.max(-1, keepdims=True)
    color = np.where(least < 0, lum + ratio((color - lum) * lum, lum - least), color)
    return np.where(most > 1, lum + ratio((color - lum) * (1 - lum), most - lum), color)


def set_sat(color, model):
    above = color - color.min(-1, keepdims=True)
    return ratio(above, above.max(-1, keepdims=True)) * np.ptp(model, axis=-1)[..., None]


def hard_light(b, s):
    return np.where(s <= 0.5, 2 * s * b, 1 - 2 * (1 - s) * (1 - b))


def soft_light(b, s):
    lifted = np.where(b <= 0.25, ((16 * b - 12) * b + 4) * b, np.sqrt(b))
    return np.where(s <= 0.5, b - (1 - 2 * s) * b * (1 - b), b + (2 * s - 1) * (lifted - b))


def dodge(b, s):
    return np.where(b == 0, 0, np.where(s == 1, 1, np.minimum(1, ratio(b, 1 - s))))


BLENDS = {
    "normal": lambda b, s: s,
    "multiply": lambda b, s: b * s,
    "screen": lambda b, s: b + s - b * s,
    "color-dodge": dodge,
    "color-burn": lambda b, s: 1 - dodge(1 - b, 1 - s),
    "overlay": lambda b, s: hard_light(s, b),
    "darken": np.minimum,
    "lighten": np.maximum,
    "hard-light": hard_light,
    "soft-light": soft_light,
    "difference": lambda b, s: abs(b - s),
    "exclusion": lambda b, s: b + s - 2 * b * s,
    "hue": lambda b, s: set_lum(set_sat(s, b), b @ W3C_LUM),
    "saturation": lambda b, s: set_lum(set_sat(b, s), b @ W3C_LUM),
    "color": lambda b, s: set_lum(s, b @ W3C_LUM),
    "luminosity": lambda b, s: set_lum(b, s @ W3C_LUM),
}
# The fractions of the source and of the backdrop, from their alphas.
PORTER_DUFF = {
    "src": lambda sa, ba: (1, 0),
    "dst-in": lambda sa, ba: (0, sa),
    "dst-out": lambda sa, ba: (0, 1 - sa),
    "src-atop": lambda sa, ba: (ba, 1 - sa),
    "dst-atop": lambda sa, ba: (1 - ba, sa),
}
MODES = [*BLENDS, *PORTER_DUFF]


def composite(mode, backdrop, source):
    """Straight RGBA in, premultiplied out."""
    sa, ba = source[..., 3:], backdrop[..., 3:]
    if mode in PORTER_DUFF:
        of_source, of_backdrop = PORTER_DUFF[mode](sa, ba)
        return of_source * weighted(source) + of_backdrop * weighted(backdrop)
    both = np.dstack([BLENDS[mode](backdrop[..., :3], source[..., :3]), np.ones(sa.shape)])
    return (1 - ba) * weighted(source) + (1 - sa) * weighted(backdrop) + sa * ba * both


CAIRO_OPERATORS = {
    "src": 1,
    "normal": 2,
    "src-atop": 5,
    "dst-in": 8,
    "dst-out": 9,
    "dst-atop": 10,
    "multiply": 14,
    "screen": 15,
    "overlay": 16,
    "darken": 17,
    "lighten": 18,
    "color-dodge": 19,
    "color-burn": 20,
    "hard-light": 21,
    "soft-light": 22,
    "difference": 23,
    "exclusion": 24,
    "hue": 25,
    "saturation": 26,
    "color": 27,
    "luminosity": 28,
}


def cairo_composite(mode, backdrop, source):
    """Premultiplied RGBA u8, in and out."""
    cairo = ctypes.CDLL(ctypes.util.find_library("cairo") or pytest.skip("cairo is not installed"))
    cairo.cairo_image_surface_create_for_data.restype = cairo.cairo_create.restype = ctypes.c_void_p
    height, width = backdrop.shape[:2]
    bgra = [np.ascontiguousarray(image[..., [2, 1, 0, 3]]) for image in (backdrop, source)]
    under, over = (
        ctypes.c_void_p(
            cairo.cairo_image_surface_create_for_data(image.ctypes, 0, width, height, 4 * width)
        )
        for image in bgra
    )
    context = ctypes.c_void_p(cairo.cairo_create(under))
    cairo.cairo_set_operator(context, CAIRO_OPERATORS[mode])
    cairo.cairo_set_source_surface(context, over, ctypes.c_double(0), ctypes.c_double(0))
    cairo.cairo_paint(context)
    cairo.cairo_destroy(context)
    cairo.cairo_surface_destroy(under)
    cairo.cairo_surface_destroy(over)
    return bgra[0][..., [2, 1, 0, 3]]


def round_coverage(dab, shape):
    r, h, aspect = dab["radius"], dab["hardness"], dab["aspect"]
    if r < 0.1 or h == 0:
        return np.zeros(shape[:2])
    cos, sin = np.cos(np.radians(dab["angle"])), np.sin(np.radians(dab["angle"]))
    x, y = centres(shape)
    ex, ey = dab["x"] - x, dab["y"] - y

    def square(a, b):
        return (a * cos + b * sin) ** 2 + aspect**2 * (b * cos - a * sin) ** 2

    q = square(ex, ey) / r**2
    if r < 3:
        outside, along = (abs(ex) >= 0.5) | (abs(ey) >= 0.5), ex * cos + ey * sin
        nx = outside * np.clip(along * cos, ex - 0.5, ex + 0.5)
        ny = outside * np.clip(along * sin, ey - 0.5, ey + 0.5)
        step = np.where(ex * sin - ey * cos - 2 * sin * cos < 0, -1, 1) / np.sqrt(np.pi)
        far = square(nx + step * sin, ny - step * cos)
        qn, qf = square(nx, ny) / r**2, far / r**2
        in_core = far < max(r - 1, 0) ** 2 / aspect
        q = np.where(qn > 1, qn, np.where(in_core, (qn + qf) / 2, 1 - ratio(1 - qn, 1 + qf - qn)))
    return np.where(q <= h, 1 - q * (1 / h - 1), np.where(q <= 1, ratio(h * (1 - q), 1 - h), 0))


def lay(canvas, color, weight, dab):
    """One dab's three steps on a premultiplied canvas. `color` may vary by pixel."""
    e, lock, colorize = 1 - dab["erase"], dab["lock_alpha"], dab["colorize"]
    color, ones = np.broadcast_to(color, (*weight.shape, 3)), np.ones(weight.shape)

    def tend(canvas, color, alpha, share):
        w = (weight * share)[..., None]
        return w * alpha * np.dstack([color, ones]) + (1 - w) * canvas

    canvas = tend(canvas, color, e, (1 - lock) * (1 - colorize))
    canvas = tend(canvas, color, canvas[..., 3:], lock * (1 - colorize) if e else 0)
    tint = set_lum(color, ratio(canvas[..., :3] @ LUMA, canvas[..., 3]), LUMA)
    return tend(canvas, tint, canvas[..., 3:], colorize)


def paint_dabs(canvas, dabs, paint="normal", grain=0, coverage=round_coverage):
    """On a premultiplied canvas. When isolating, the dabs must all have one effect."""
    alpha, color = np.zeros(canvas.shape[:2]), np.zeros(3)
    for dab in dabs:
        dab = DAB_DEFAULTS | dab | ({"lock_alpha": 1} if paint == "locked" else {})
        weight = np.clip(coverage(dab, canvas.shape) - grain, 0, 1) * dab["opacity"]
        if paint != "isolate":
            canvas = lay(canvas, dab["color"], weight, dab)
            continue
        grown = weight + alpha * (1 - weight)
        color = color + ratio(weight, grown)[..., None] * (dab["color"] - color)
        alpha = np.maximum(alpha, np.minimum(grown, dab["opacity"]))
    return lay(canvas, color, alpha, dab) if paint == "isolate" else canvas


def mypaint(canvas, records, brush=None):
    """libmypaint's own surface, premultiplied in and out; see bench/mypaint/surface.c."""
    program = BINARY.with_name("bench_mypaint")
    if not program.exists():
        pytest.skip(f"{program} is not built")
    height, width = canvas.shape[:2]
    answer = subprocess.run(
        [program, str(width), str(height), *([json.dumps(brush)] if brush else [])],
        input=np.rint(canvas * MYPAINT_FULL).astype("u2").tobytes() + np.float32(records).tobytes(),
        capture_output=True,
        timeout=PATIENCE,
        check=True,
    ).stdout
    return np.frombuffer(answer[-canvas.size * 2 :], "u2").reshape(canvas.shape) / MYPAINT_FULL


def mypaint_dabs(canvas, dabs):
    def record(d):
        shape = d["opacity"], d["hardness"], 1 - d["erase"], d["aspect"], d["angle"]
        return d["x"], d["y"], d["radius"], *d["color"], *shape, d["lock_alpha"], d["colorize"]

    return mypaint(canvas, [record(DAB_DEFAULTS | dab) for dab in dabs])
