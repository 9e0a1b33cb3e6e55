"""Animations made patch by patch, and a model of how a browser shows them."""

import io
import struct
import zlib
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageSequence

from handmade import photo, png_chunk, png_of_chunks, save

KEEP, CLEAR, RESTORE = range(3)


class Patch(NamedTuple):
    pixels: np.ndarray  # RGB or RGBA
    x: int = 0
    y: int = 0
    disposal: int = KEEP
    blends: bool = True
    milliseconds: int = 50


def with_alpha(pixels):
    opaque = np.full_like(pixels[..., :1], np.iinfo(pixels.dtype).max)
    return pixels if pixels.shape[2] == 4 else np.dstack([pixels, opaque])


def visible(pixels):
    """RGBA, without the colours that lie under transparent pixels."""
    pixels = with_alpha(np.asarray(pixels))
    return pixels * (pixels[..., 3:] > 0)


def over(top, under):
    full = np.iinfo(top.dtype).max
    a, b = top[..., 3:] / full, under[..., 3:] / full * (1 - top[..., 3:] / full)
    color = (top[..., :3] * a + under[..., :3] * b) / np.maximum(a + b, 1e-12)
    return np.round(np.dstack([color, (a + b) * full])).astype(top.dtype)


def composed(size, patches):
    canvas, frames = np.zeros((size[1], size[0], 4), patches[0].pixels.dtype), []
    for patch in patches:
        before, pixels = canvas.copy(), with_alpha(patch.pixels)
        part = canvas[patch.y :, patch.x :][: pixels.shape[0], : pixels.shape[1]]
        pixels = pixels[: part.shape[0], : part.shape[1]]
        part[:] = over(pixels, part) if patch.blends else pixels
        frames.append(visible(canvas))
        if patch.disposal == CLEAR:
            part[:] = 0
        elif patch.disposal == RESTORE:
            canvas = before
    return frames


def gif_frame(patch, *, interlaced=False):
    """With a table of its own. A clear code before every 250 pixels keeps each code at 9 bits."""
    pixels = with_alpha(patch.pixels)
    colors, indices = np.unique(visible(pixels).reshape(-1, 4), axis=0, return_inverse=True)
    indices = indices.reshape(pixels.shape[:2])
    if interlaced:
        indices = np.vstack([indices[0::8], indices[4::8], indices[2::4], indices[1::2]])
    codes = np.append(np.insert(indices.ravel(), range(0, indices.size, 250), 256), 257)
    bits = (codes[:, None] >> np.arange(9) & 1).astype(np.uint8)
    data = np.packbits(bits, bitorder="little").tobytes()
    blocks = b"".join(
        bytes([len(data[at : at + 255])]) + data[at : at + 255] for at in range(0, len(data), 255)
    )
    flags = (patch.disposal + 1) << 2 | int(colors[0, 3] == 0)
    control = struct.pack("<4BHBB", 0x21, 0xF9, 4, flags, patch.milliseconds // 10, 0, 0)
    place = struct.pack(
        "<B4HB", 0x2C, patch.x, patch.y, *pixels.shape[1::-1], 0x87 | interlaced << 6
    )
    return control + place + colors[:, :3].tobytes().ljust(768, b"\0") + b"\x08" + blocks + b"\0"


def gif(size, patches, plays=0, **options):
    head = b"GIF89a" + struct.pack("<HHBBB", *size, 0, 0, 0)
    if plays != 1:
        head += b"\x21\xff\x0bNETSCAPE2.0" + struct.pack("<BBHB", 3, 1, max(plays - 1, 0), 0)
    return head + b"".join(gif_frame(patch, **options) for patch in patches) + b";"


def deflated(pixels):
    rows = pixels.astype(pixels.dtype.newbyteorder(">"))
    return zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))


def apng(size, patches, plays=0, default=None):
    """`default` is the picture for readers that know no APNG, which is not one of the frames."""
    chunks, number = png_chunk(b"acTL", struct.pack(">II", len(patches), plays)), 0
    if default is not None:
        chunks += png_chunk(b"IDAT", deflated(default))
    for patch in patches:
        place = (*patch.pixels.shape[1::-1], patch.x, patch.y)
        timing = (patch.milliseconds, 1000, patch.disposal, patch.blends)
        chunks += png_chunk(b"fcTL", struct.pack(">5I2H2B", number, *place, *timing))
        data = deflated(patch.pixels)
        if number == 0 and default is None:
            chunks += png_chunk(b"IDAT", data)
        else:
            for half in (data[:7], data[7:]):
                number += 1
                chunks += png_chunk(b"fdAT", struct.pack(">I", number) + half)
        number += 1
    first = patches[0].pixels
    return png_of_chunks(size, 8 * first.itemsize, {3: 2, 4: 6}[first.shape[2]], chunks)


def riff_chunk(kind, data):
    return kind + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)


def webp(size, patches, plays=0, *, lossless=True):
    def numbers(*values):
        return b"".join(int(value).to_bytes(3, "little") for value in values)

    chunks = riff_chunk(b"VP8X", b"\x12\0\0\0" + numbers(size[0] - 1, size[1] - 1))
    chunks += riff_chunk(b"ANIM", struct.pack("<IH", 0, plays))
    for patch in patches:
        still = save(patch.pixels, "WEBP", lossless=lossless, exact=True, method=0)
        height, width = patch.pixels.shape[:2]
        head = numbers(patch.x // 2, patch.y // 2, width - 1, height - 1, patch.milliseconds)
        flags = bytes([(patch.disposal == CLEAR) | (not patch.blends) << 1])
        chunks += riff_chunk(b"ANMF", head + flags + still[30 if still[12:16] == b"VP8X" else 12 :])
    return riff_chunk(b"RIFF", b"WEBP" + chunks)


class Played(NamedTuple):
    format: str
    frames: list
    milliseconds: list
    plays: int


def played(data):
    """By Pillow."""
    image = Image.open(io.BytesIO(data))
    loop = image.info.get("loop")
    if image.format == "GIF":
        loop = 1 if loop is None else loop and loop + 1
    frames, delays = [], []
    for frame in ImageSequence.Iterator(image):
        frames.append(visible(frame.convert("RGBA")))
        delays.append(frame.info.get("duration"))
    return Played(image.format, frames, delays, loop)


def moving_square(count=6, size=(64, 48), *, transparent=False):
    """Whole frames of few colours, in which a square crosses a ground that stays."""
    ground = np.asarray(photo(size[1], size[0]).quantize(40).convert("RGBA"))
    frames = []
    for i in range(count):
        frame = ground * np.uint8(not transparent)
        left = (5 + 7 * i) % (size[0] - 12)
        frame[10:22, left : left + 12] = (250, 10 * i % 256, 20, 255)
        frames.append(frame if transparent else frame[..., :3])
    return frames


def of_frames(make, frames, plays=0, delays=None):
    """`make` is gif, apng or webp."""
    delays = delays or [50] * len(frames)
    disposal = CLEAR if frames[0].shape[2] == 4 else KEEP
    patches = [Patch(f, 0, 0, disposal, make is gif, d) for f, d in zip(frames, delays)]
    return make(frames[0].shape[1::-1], patches, plays)


def random_patches(seed, make, *, soft=False, dtype=np.uint8):
    """Every disposal and blend mode that the format has. The first patch has alpha if any has."""
    random = np.random.default_rng(seed)
    size = tuple(int(side) for side in random.integers(3, 24, 2))
    full = np.iinfo(dtype).max
    colors = random.integers(0, full, (12, 4), dtype, endpoint=True)
    colors[:8, 3], colors[0, 3] = full, 0
    colors = colors if soft else colors[:8]
    patches = []
    for i in range(random.integers(2, 9)):
        x, y = (int(random.integers(side)) & ~int(make is webp) for side in size)
        width, height = random.integers(1, size[0] - x + 1), random.integers(1, size[1] - y + 1)
        if i == 0 or random.random() < 0.2:
            x, y, (width, height) = 0, 0, size
        pixels = colors[random.integers(0, len(colors), (height, width))]
        if i == 0 or make is gif:
            pixels[0, 0] = colors[0]
        disposal = random.choice([KEEP, CLEAR] + [RESTORE] * (make is not webp and i > 0))
        blends = make is gif or bool(random.integers(2))
        patches.append(Patch(pixels, x, y, int(disposal), blends, int(random.integers(2, 30)) * 10))
    return size, patches
