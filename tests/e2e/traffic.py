"""Seeded requests of every kind, good and bad, with pictures that are large for a small budget."""

import dataclasses
import functools
import io
import json
import re
import zipfile
from urllib.parse import urlencode

import numpy as np
import urllib3
from PIL import Image

import animations
import handmade
from daemon import to_npy
from handmade import noise, photo, save
from wire import head

FORMATS = ["jpeg", "png", "webp", "tiff", "npy", "raw", "rgba8"]
SMUDGE = '{"version":3,"settings":{"smudge":{"base_value":0.7}}}'


@dataclasses.dataclass(frozen=True)
class Request:
    method: str
    target: str
    body: bytes = dataclasses.field(default=b"", repr=False)
    headers: tuple = ()

    @property
    def is_stateless(self):
        return not self.target.startswith("/v1/images")

    @property
    def changes_nothing(self):
        return self.is_stateless or self.method == "GET"

    def head(self):
        return head(self.method, self.target, *self.headers, length=len(self.body))


def request(method, path, body=b"", parts=(), **options):
    """`parts` are pairs of a name and bytes for a file, or text."""
    headers = ()
    if parts:
        fields = [(n, (n, part) if isinstance(part, bytes) else part) for n, part in parts]
        body, kind = urllib3.encode_multipart_formdata(fields, "an-unlikely-boundary")
        headers = (f"Content-Type: {kind}",)
    return Request(method, f"{path}?{urlencode(options)}", body, headers)


def contents_of(response):
    """By name, what must be equal in two right answers: not boundaries, times or revisions."""
    kind = response.headers.get("Content-Type", "")
    if kind.startswith("multipart/"):
        boundary = b"--" + kind.partition("boundary=")[2].strip('"').encode()
        parts = (part.split(b"\r\n\r\n", 1) for part in response.content.split(boundary)[1:-1])
        return {re.search(rb' name="(.*?)"', headers)[1].decode(): data for headers, data in parts}
    if kind == "application/zip":
        archive = zipfile.ZipFile(io.BytesIO(response.content))
        return {name: archive.read(name) for name in archive.namelist()}
    if "json" in kind:
        return {"": re.sub(rb'"revision":"[^"]*"', b"", response.content)}
    return {"": response.content}


@functools.cache
def files():
    """Of every format that is read. Most are small, and decode to many megabytes."""
    large, rgba = photo(150, 200).resize((2000, 1500), Image.NEAREST), photo(700, 900, "RGBA")
    medium, flat = photo(700, 900), Image.new("RGBA", (2400, 2000), "#3080c0a0")
    deep = np.tile(noise(8, 1000, 3, np.uint16), (100, 1, 1))
    return [
        save(large, "JPEG", exif=b"Exif\0\0" + handmade.exif(6)),
        save(large, "JPEG", progressive=True, subsampling=0),
        save(medium.convert("CMYK"), "JPEG"),
        save(medium, "JPEG", icc_profile=handmade.display_p3()),
        save(flat, "PNG", compress_level=1),
        save(medium.quantize(64, Image.FASTOCTREE), "PNG", compress_level=1),
        handmade.png(deep, 16, 2),
        save(rgba, "WEBP", method=0),
        save(flat, "WEBP", lossless=True, method=0, quality=0),
        save(large, "TIFF", compression="tiff_lzw", strip_size=1 << 30),
        save(medium.convert("YCbCr"), "TIFF", compression="jpeg"),
        save(large.convert("L"), "GIF"),
        save(medium, "BMP"),
        save(flat, "TGA", rle=True),
        save(medium, "PPM"),
        to_npy(noise(700, 900, 4)),
        to_npy(noise(800, 800, 2, np.float32)),
    ]


def zigzag(draw, side, count):
    return ",".join(f"{draw.randrange(side)},{draw.randrange(side)}" for _ in range(count))


def costly_call(draw):
    """One that takes far more memory than its text suggests."""
    return draw.choice(
        [
            f"stroke(radius={draw.choice([0.5, 2])},points={zigzag(draw, 700, 150)})",
            f"stroke(radius=30,brush={SMUDGE},points={zigzag(draw, 700, 3)})",
            f"stroke(radius=20,tip=logo,texture=logo,points={zigzag(draw, 700, 5)})",
            f"resize(width={draw.randint(1, 60)})",
            f"resize(width={draw.randint(1500, 3000)},filter=nearest)",
            "pad(size=400),convert(type=f32)",
            "blur(radius=80),sharpen",
            "harris(suppression=1,threshold=0,max_corners=100000,output=both)",
            "pad(size=30000)",
        ]
    )


def answer_options(draw):
    options = {"format": draw.choice(FORMATS), "quality": draw.choice([30, 85, 100])}
    if draw.random() < 0.2:
        options["priority"] = "high"
    if draw.random() < 0.3:
        options |= {"exact": "true", "lossless": "true"}
    return options


def outputs(draw):
    return json.dumps(
        [
            {"name": f"o{i}", "ops": f"resize(width={draw.randint(8, 700)})", "format": kind}
            for i, kind in enumerate(draw.sample(FORMATS, 4))
        ]
    )


def stateless_requests(draw, examples):
    """Every operation and every file at least once."""
    logo = save(photo(300, 300, "RGBA"), "PNG", compress_level=1)

    def process(file, ops, **options):
        parts = [("image", file), ("ops", ops), *[("logo", logo)] * ("logo" in ops)]
        return request("POST", "/v1/process", parts=parts, **answer_options(draw) | options)

    def batch(count, ops, **options):
        parts = [("image", draw.choice(files()[:6])) for _ in range(count)]
        return request("POST", "/v1/batch", parts=parts, ops=ops, **options)

    def damaged(file):
        at = draw.randrange(len(file) // 2, len(file))
        return draw.choice([file[:at], file[:at] + draw.randbytes(16) + file[at + 16 :]])

    shuffled = draw.sample(files(), len(files()))
    tensor = "resize(width=224,height=224,fit=cover),convert(type=f32,channels=3)"
    return [
        *(process(shuffled[i % len(shuffled)], ops) for i, ops in enumerate(examples)),
        *(process(draw.choice(files()), costly_call(draw)) for _ in range(8)),
        *(process(damaged(file), "invert") for file in shuffled[:4]),
        process(files()[0], "blur(radius=0)"),
        process(files()[0], f"stroke(radius=0.1,points={zigzag(draw, 90_000, 100)})"),
        process(bytes(4 << 20), "invert"),
        request("POST", "/v1/flip", bytes(12 << 20), input_shape="2048x2048x3", format="raw"),
        process(shuffled[0], "flip", outputs=outputs(draw)),
        process(shuffled[1], "invert", outputs=outputs(draw), archive="zip"),
        batch(12, "resize(width=900)", format="npy"),
        batch(3, "invert", outputs=outputs(draw)),
        batch(12, tensor, stack="true"),
    ]


def painting_session(draw, group):
    """Requests on a group that no other client uses."""
    layer, ink = f"/v1/images/{group}/layer", f"/v1/images/{group}/ink"
    view = {"image": "layer", "ops": "blend(source=ink)"}

    def piece(settings, **options):
        ops = f"stroke(points={zigzag(draw, 700, 3)},{settings})"
        body = json.dumps({"ops": ops} | ({"view": view} if options else {})).encode()
        return request("POST", ink, body, **options)

    return [
        request("PUT", layer, draw.choice(files())),
        request("PUT", ink, width=draw.choice([700, 4000]), height=700),
        piece("radius=12,more=true"),
        request("PUT", f"/v1/images/{group}/undo", **{"from": "ink"}),
        piece("piece=1,more=true", format="rgba8", priority="high"),
        piece("piece=2"),
        request("POST", layer, ops=draw.choice(["invert", "circle(x=400,y=300,radius=290)"])),
        request("GET", layer, ops="blend(source=ink)", **answer_options(draw)),
        request("GET", layer, outputs=outputs(draw)),
        request("PUT", ink, **{"from": "undo"}),
        request("GET", ink, ops="resize(width=50)", format="npy"),
        request("DELETE", f"/v1/images/{group}"),
    ]


def crowds():
    """Small requests whose memory lies outside the pixels, each to be sent by many at once."""
    small, tiny = save(photo(100, 100, "RGBA"), "PNG"), photo(20, 20)
    flat = save(Image.new("RGBA", (1400, 1400), "#30405080"), "WEBP", lossless=True, method=0)
    copies = json.dumps([{"name": f"o{i}", "ops": "invert", "format": "raw"} for i in range(6)])
    grow = "resize(width=900,filter=nearest)"

    def process(file, ops, **options):
        return request("POST", "/v1/process", parts=[("image", file), ("ops", ops)], **options)

    return {
        "weights": process(
            to_npy(noise(1, 60_000)),
            "resize(width=65535,height=1,fit=fill),resize(width=9,height=1,fit=fill)",
        ),
        "profiles": process(save(tiny, "PNG", icc_profile=handmade.display_p3(7_900_000)), "flip"),
        "corners": process(
            to_npy(noise(400, 400)), "harris(suppression=1,threshold=0,max_corners=1000000)"
        ),
        "long chains": process(small, f"dabs(dabs={','.join(['1,1,1'] * 100_000)})"),
        "lossless webp": process(small, grow, format="webp", lossless="true"),
        "animations": process(
            animations.of_frames(animations.gif, animations.moving_square(4, transparent=True)),
            "resize(width=700),pad(size=1)",
            frames="all",
            outputs='[{"name":"a"},{"name":"b","format":"webp"}]',
        ),
        "archives": process(small, grow, outputs=copies, archive="zip"),
        "stacks": request("POST", "/v1/batch", parts=[("image", flat)] * 2, stack="true"),
    }
