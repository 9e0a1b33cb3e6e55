"""What needs a library that a build may lack. Each feature has a section of the record.

Lossy pixels, drawings and letters follow the library's version and the fonts, and are left out.
"""

import io
import json
import zipfile

from daemon import ROOT, from_npy, to_npy
from release import as_words, words
from release.pixels import picture, saved
from stored import Stored

SEEDS = ROOT / "tests/fuzz/seeds"
DRAWING = b'<svg xmlns="http://www.w3.org/2000/svg" width="20" height="10"><circle r="9"/></svg>'
STACK = """<image version="0.0.5" w="67" h="45"><stack>
  <stack name="Sky" opacity="0.5" isolation="isolate"><layer name="Ink" src="ink.png"/></stack>
  <layer name="Sketch" src="ink.png" visibility="hidden" opacity="0.25" composite-op="svg:hue"/>
  <layer name="Tint" src="ink.png" x="30" y="9" composite-op="svg:multiply"/>
  <layer name="Paper" src="paper.png"/>
</stack></image>"""


def _layered():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "image/openraster")
        archive.writestr("stack.xml", STACK)
        archive.writestr("paper.png", saved("u8x3", "PNG"))
        archive.writestr("ink.png", saved("u8x4", "PNG", (30, 20)))
    return file.getvalue()


FILES = {
    "heif": (SEEDS / "heif/grid.heic").read_bytes(),
    "avif": (SEEDS / "avif/grid.avif").read_bytes(),
    "jxl": (SEEDS / "jxl/frames.jxl").read_bytes(),
    "svg": DRAWING,
    "ora": _layered(),
}
FEATURES = [*FILES, "text"]


def _first_call(daemon, feature):
    if feature == "text":
        return daemon.post("/v1/text?text=Hello&executor=openmp", data=saved("u8x3", "PNG"))
    return daemon.post("/v1/process?executor=openmp", data=FILES[feature])


def why_absent(daemon, feature):
    """None, unless the daemon itself says that it lacks the means. Any other refusal is a loss."""
    response = _first_call(daemon, feature)
    detail = "" if response.ok else response.json()["detail"]
    return detail if "off on this server" in detail or "built without" in detail else None


def _written(daemon, name):
    path = f"/v1/process?format={name}&executor=openmp"
    yield f"{name} write", words.answer(daemon.post(path, data=to_npy(picture("u8x3"))))
    results = {}
    for kind in "u8x1", "u8x3":
        file = daemon.post(f"{path}&lossless=true", data=to_npy(picture(kind))).content
        results[kind] = from_npy(daemon.post("/v1/process?format=npy", data=file).content)
    yield f"{name} write lossless", as_words(results)


def _layers(daemon):
    response = daemon.put("/v1/images/layers?executor=openmp", data=FILES["ora"])
    stack = response.json()
    titles = (f"{each['name']}={each['title']}" for each in stack["layers"] + stack["groups"])
    yield "ora store", {*words.answer(response), *words.pairs(stack, "image"), *titles}
    results = {
        "stack": Stored(daemon, "layers", stack["image"]).view(ops=json.dumps(stack["ops"])),
        "flattened": from_npy(daemon.post("/v1/process?format=npy", data=FILES["ora"]).content),
    }
    daemon.delete("/v1/images/layers")
    yield "ora pixels", as_words(results)


def entries(daemon, feature):
    yield f"{feature} answer", words.answer(_first_call(daemon, feature))
    if feature in FILES:
        info = daemon.post("/v1/info", data=FILES[feature]).json()
        yield f"{feature} info", words.pairs(info, "format", "width", "height", "type", "frames")
    if feature in ("avif", "jxl"):
        yield from _written(daemon, feature)
    if feature == "ora":
        yield from _layers(daemon)
