#!/usr/bin/env python3
"""Writes docs/operations.md and its pictures, from what a running daemon says and does.

scripts/make_operations_page.py [--url http://localhost:8080] [--docs docs]
"""

import argparse
import io
import json
import struct
from pathlib import Path
from typing import Any

import requests
from PIL import Image, ImageCms, ImageOps

ROOT = Path(__file__).resolve().parents[1]
PICTURES = "images/operations"
INTRODUCTION = """\
# Operations

<!-- Made by scripts/make_operations_page.py from the operation table. Do not edit. -->

Post a picture to `/v1/NAME` with the parameters in the query, or join calls into a chain for
`/v1/process?ops=`, as [api.md](api.md) describes. Every operation takes 1 to 4 channels of `u8`,
`u16` or `f32`, and gives the same bytes on every executor. [formulas.md](formulas.md) and
[painting.md](painting.md) say exactly what each computes. Each example shows before and after.

Any operation that keeps the size also takes a [`mask`](painting.md#masks), unless it ends a chain.
"""

Json = dict[str, Any]


def as_png(image: Image.Image, profile: bytes | None = None) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", icc_profile=profile)
    return file.getvalue()


def wide_gamut_profile() -> bytes:
    """sRGB's profile with the primaries of Rec. 2020, adapted to D50."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.6735, 0.2790, -0.0019),
        b"gXYZ": (0.1657, 0.6753, 0.0300),
        b"bXYZ": (0.1250, 0.0456, 0.7968),
    }
    for tag, xyz in primaries.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


def bounds(param: Json) -> str:
    if param.get("choices"):
        return ", ".join(f"`{choice}`" for choice in param["choices"])
    if param.get("min") is None:
        return str(param["type"])
    kind = "odd" if param.get("odd") else param["type"]
    return f"{kind}, {param['min']:.7g} to {param['max']:.7g}"


def default(param: Json) -> str:
    value = param.get("default")
    if value is None:
        return "required" if param.get("required") else ""
    if isinstance(value, float):
        return f"`{value:.7g}`"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def table(params: list[Json], prefix: str = "") -> list[str]:
    rows = []
    for param in params:
        name = prefix + param["name"]
        rows.append(f"| `{name}` | {default(param)} | {bounds(param)} | {param['help']} |")
        rows += table(param.get("fields") or [], f"{name}[].")
    return rows


class Page:
    def __init__(self, url: str, docs: Path) -> None:
        self.url = url
        self.docs = docs
        self.logo = Image.open(ROOT / "api/web/logo.png")
        self.sample = Image.open(ROOT / "api/web/sample.jpg").reduce(4)

    def picture(self, name: str, image: Image.Image) -> str:
        image.save(self.docs / PICTURES / f"{name}.webp", quality=90)
        return f"![{name}]({PICTURES}/{name}.webp)"

    def example(self, op: Json) -> str:
        """A few operations would show nothing on the plain sample, so they get another."""
        name = op["name"]
        others = {
            "flatten": self.logo,
            "trim": ImageOps.expand(self.sample.reduce(2), 40, "silver"),
        }
        before = others.get(name, self.sample)
        files = {"image": as_png(before, wide_gamut_profile() if name == "srgb" else None)}
        if "logo" in op["example"]:
            files["logo"] = as_png(self.logo)
        answer = requests.post(
            f"{self.url}/v1/process?format=png", data={"ops": op["example"]}, files=files
        )
        answer.raise_for_status()
        shown = self.picture(f"before-{name}" if name in others else "before", before)
        if answer.headers["Content-Type"].startswith("application/json"):
            return f"{shown} `{answer.text.strip()}`"
        return f"{shown} {self.picture(name, Image.open(io.BytesIO(answer.content)))}"

    def section(self, op: Json) -> str:
        lines = [f"## {op['name']}", "", op["help"] + " It ends a chain." * op["ends_chain"], ""]
        has_own_mask = op["name"] in ("blend", "fill")
        params = [param for param in op["params"] if has_own_mask or param["name"] != "mask"]
        if params:
            lines += ["| Parameter | Default | Takes | Meaning |", "| --- | --- | --- | --- |"]
            lines += [*table(params), ""]
        return "\n".join([*lines, f"`{op['example']}`", "", self.example(op), ""])

    def write(self) -> None:
        ops = requests.get(f"{self.url}/v1/ops").json()["ops"]
        (self.docs / PICTURES).mkdir(parents=True, exist_ok=True)
        for old in (self.docs / PICTURES).glob("*.webp"):
            old.unlink()
        contents = " · ".join(f"[{op['name']}](#{op['name']})" for op in ops) + "\n"
        text = "\n".join([INTRODUCTION, contents, *map(self.section, ops)])
        (self.docs / "operations.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://localhost:8080")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs")
    arguments = parser.parse_args()
    Page(arguments.url, arguments.docs).write()
