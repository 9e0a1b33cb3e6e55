#!/usr/bin/env python3
"""Times rasterd's PNG decoder beside the system's libpng and zlib, one thread each.

The photo is saved by Pillow in several kinds. rasterd's time is `decode` of Server-Timing.
"""

import ctypes
import sys
import time
from pathlib import Path

from jobs_daemon import Daemon, Request, command_line, save, serving
from PIL import Image
from png_writing import screenshot
from web_files import saved

ROUNDS = 15
LIBPNG_FORMATS = {"L": 0, "LA": 1, "RGB": 2, "RGBA": 3}


class PngImage(ctypes.Structure):
    """png_image, of libpng's simplified interface."""

    _fields_ = (
        ("opaque", ctypes.c_void_p),
        ("version", ctypes.c_uint32),
        ("sides", ctypes.c_uint32 * 2),
        ("format", ctypes.c_uint32),
        ("rest", ctypes.c_uint8 * 76),
    )


def libpng_ms(file: bytes, mode: str, pixels: "ctypes.Array[ctypes.c_char]") -> float:
    libpng, image = ctypes.CDLL("libpng16.so.16"), PngImage(version=1)
    start = time.perf_counter()
    libpng.png_image_begin_read_from_memory(ctypes.byref(image), file, ctypes.c_size_t(len(file)))
    image.format = LIBPNG_FORMATS[mode]
    if not libpng.png_image_finish_read(ctypes.byref(image), None, pixels, 0, None):
        sys.exit("libpng refused the file")
    return (time.perf_counter() - start) * 1e3


def compare(daemon: Daemon, picture: Image.Image) -> tuple[float, float]:
    file = saved(picture, "PNG", icc_profile=None)
    mode = "RGB" if picture.mode == "P" else picture.mode
    pixels = ctypes.create_string_buffer(picture.width * picture.height * len(mode))
    ours = theirs = float("inf")
    for _ in range(ROUNDS):
        answer = daemon.post(Request(file, {"format": "raw"}))
        ours = min(ours, answer.stages_ms["decode"])
        theirs = min(theirs, libpng_ms(file, mode, pixels))
        if answer.body != pixels.raw:
            sys.exit("rasterd and libpng give different pixels")
    return ours, theirs


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photo", type=Path)
    args = parser.parse_args()
    photo = Image.open(args.photo).convert("RGB")
    pictures = {
        "RGB": photo,
        "RGBA": Image.merge(
            "RGBA", (*photo.split(), Image.radial_gradient("L").resize(photo.size))
        ),
        "grey": photo.convert("L"),
        "palette": photo.quantize(),
        "screenshot": Image.fromarray(screenshot()),
    }
    results = {}
    print(f"The best of {ROUNDS} rounds\n{'':12}{'ms':>8}{'libpng':>8}{'ratio':>7}")
    with serving(args.rasterd, args.executors or "openmp") as daemon:
        for name, picture in pictures.items():
            ours, theirs = compare(daemon, picture)
            results[name] = {"ms": ours, "libpng_ms": theirs}
            print(f"{name:12}{ours:8.1f}{theirs:8.1f}{theirs / ours:7.2f}")
    save(args.json, results)


if __name__ == "__main__":
    main()
