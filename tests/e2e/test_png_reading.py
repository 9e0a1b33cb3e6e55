"""PNG's filters, and the ways in which its compressed data can be cut up or go wrong."""

import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from convert import decode
from daemon import assert_problem
from handmade import load, noise, png_chunk, png_of_chunks, read_png

CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
PALETTE = png_chunk(b"PLTE", noise(256, 3).tobytes())


def random_lines(width, height, bits, color):
    """Any bytes are valid residuals. Small ones leave the ties that Paeth's rule must break."""
    lines = noise(height, 1 + -(-width * CHANNELS[color] * bits // 8), seed=width)
    lines[: height // 2] = lines[: height // 2] % 5 - 2
    lines[:, 0] = (np.arange(height) * 7 // 3 + width) % 5
    return lines.tobytes()


def data_chunks(stream, size=1 << 30):
    return b"".join(png_chunk(b"IDAT", stream[i : i + size]) for i in range(0, len(stream), size))


@pytest.mark.parametrize(
    ("color", "bits"),
    [(color, bits) for color in (0, 3) for bits in (1, 2, 4, 8)]
    + [(0, 16)]
    + [(color, bits) for color in (2, 4, 6) for bits in (8, 16)],
)
def test_every_filter_at_every_pixel_size(daemon, color, bits):
    palette = png_chunk(b"PLTE", noise(2**bits, 3).tobytes()) if color == 3 else b""
    for width in (1, 2, 16, 37, 290 if bits < 8 else 50):
        stream = zlib.compress(random_lines(width, 35, bits, color))
        data = png_of_chunks((width, 35), bits, color, palette + data_chunks(stream))
        assert_array_equal(decode(daemon, data), read_png(data), f"{width} wide")


@pytest.mark.parametrize(("color", "mode"), [(2, "RGB"), (3, "RGB"), (6, "RGBA")])
@pytest.mark.parametrize(("level", "chunk_size"), [(0, 8192), (1, 333), (6, 1 << 30)])
def test_large_files(daemon, color, mode, level, chunk_size):
    size = (1203, 701) if color == 3 else (501, 433)
    stream = zlib.compress(random_lines(*size, 8, color), level)
    data = png_of_chunks(size, 8, color, PALETTE + data_chunks(stream, chunk_size))
    assert_array_equal(decode(daemon, data), load(data, mode))


def test_an_index_past_the_palette_is_opaque_black(daemon):
    chunks = png_chunk(b"PLTE", b"abcdef") + png_chunk(b"tRNS", b"\7")
    data = png_of_chunks((3, 1), 8, 3, chunks + data_chunks(zlib.compress(b"\0\0\1\2")))
    assert decode(daemon, data).tobytes() == b"abc\7def\xff\0\0\0\xff"


LINES = random_lines(40, 30, 8, 2)
STREAM = zlib.compress(LINES)
EMPTY = png_chunk(b"IDAT", b"")
UNUSUAL = {
    "a byte to a chunk": data_chunks(STREAM, 1),
    "empty chunks": EMPTY + data_chunks(STREAM[:99]) + EMPTY + data_chunks(STREAM[99:]) + EMPTY,
    "a small window": data_chunks(zlib.compress(LINES, wbits=9)),
    "bytes after the stream": data_chunks(STREAM + b"surplus"),
    "a damaged chunk after the stream": data_chunks(STREAM) + EMPTY[:-1] + b"?",
    "rows after the last": data_chunks(zlib.compress(LINES * 2)),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_data_is_read(daemon, name):
    plain = png_of_chunks((40, 30), 8, 2, data_chunks(STREAM))
    assert_array_equal(decode(daemon, png_of_chunks((40, 30), 8, 2, UNUSUAL[name])), load(plain))


DAMAGED = {
    "bad adaptive filter": data_chunks(zlib.compress(LINES[:121] + b"\5" + LINES[122:])),
    "incorrect data check": data_chunks(STREAM[:-1] + bytes([STREAM[-1] ^ 1])),
    "incorrect header check": data_chunks(b"\x78\x02" + STREAM[2:]),
    "invalid window size": data_chunks(b"\x88\x1c" + STREAM[2:]),
    "CRC error": data_chunks(STREAM[:99])[:-4] + b"oops" + data_chunks(STREAM[99:]),
    "Not enough image data": (
        data_chunks(STREAM[:99]) + png_chunk(b"tEXt", b"a\0b") + data_chunks(STREAM[99:])
    ),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damaged_data_is_refused(daemon, cause):
    response = daemon.post("/v1/process", data=png_of_chunks((40, 30), 8, 2, DAMAGED[cause]))
    assert_problem(response, 422, "damaged_image", cause)
