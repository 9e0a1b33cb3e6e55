"""What is no image, or no whole one, gets an error that says so."""

import base64
import gzip
import io
import struct
from urllib.parse import urlencode

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from convert import convert, decode
from daemon import Daemon, assert_problem, from_npy, to_npy
from handmade import bmp, display_p3, exif, gif, noise, photo, png, png_chunk, save, tiff

JPEG, PNG = save(photo(), "JPEG"), save(photo(), "PNG")


def send(daemon, data, **options):
    return daemon.post("/v1/process", params={"format": "npy"} | options, data=data)


def with_frame(offset, replacement):
    """The JPEG, changed that far after the start of its frame marker."""
    at = JPEG.index(b"\xff\xc0") + offset
    return JPEG[:at] + replacement + JPEG[at + len(replacement) :]


def npz():
    file = io.BytesIO()
    np.savez(file, noise(3, 3))
    return file.getvalue()


UNREAD = {
    "MP4": b"\0\0\0\x18ftypisom\0\0\0\0isommp42" + bytes(40),
    "JPEG 2000": b"\xff\x4f\xff\x51" + bytes(40),
    "PDF": save(photo(), "PDF"),
    "ICO": save(photo(), "ICO"),
    "HTML": b"\n<!DOCTYPE html><html><body><svg/>404</body></html>",
    "XML": b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
    "JSON": b'{"image": "cat.jpg"}',
    "base64": base64.encodebytes(JPEG),
    "data URL": b"data:image/png;base64," + base64.b64encode(PNG),
    "fetches none": b"https://example.com/cat.jpg",
    "URL-encoded form": urlencode({"image": JPEG}).encode(),
    "gzip": gzip.compress(PNG, mtime=0),
    "NPZ": npz(),
    "read as text": JPEG.decode(errors="replace").encode(),
    "multipart": b'--x\r\nContent-Disposition: form-data; name="image"\r\n\r\n' + PNG,
    "input_shape": noise(20, 20).tobytes(),
    "12-bit JPEG": with_frame(1, b"\xc1\0\x11\x0c"),
    "lossless JPEG": with_frame(1, b"\xc3"),
    "CgBI": PNG[:8] + png_chunk(b"CgBI", bytes(4)) + PNG[8:],
    "raw file": tiff(noise(3, 3), 1, tags={50706: [1, 4, 0, 0]}),
    "compression 34712": tiff(noise(3, 3), 1, tags={259: [34712]}),
    "not grey, RGB": tiff(noise(3, 3, 3), 10),
    "2 samples": tiff(noise(3, 3, 2), 2),
    "wraps a JPEG": bmp(67, 45, 0, JPEG, compression=4),
    "dtype <c8": to_npy(np.zeros((2, 2), np.complex64)),
    "structured": to_npy(np.zeros((2, 2), "u1,u1")),
    "shape (5,)": to_npy(np.zeros(5)),
    "shape (1, 2, 2, 3)": to_npy(np.zeros((1, 2, 2, 3))),
    "transpose(1, 2, 0)": to_npy(np.zeros((3, 8, 8))),
}


@pytest.mark.parametrize("name", UNREAD)
def test_what_is_not_read_is_named(daemon, name):
    assert_problem(send(daemon, UNREAD[name]), 415, "unsupported_format", name)


@pytest.mark.parametrize(
    "name", ["in.jpg", "@in.jpg", "/home/me/My Photos/été.HEIC", "BMW.jpeg", "photo"]
)
def test_a_file_name_in_place_of_the_file(daemon, name):
    assert_problem(send(daemon, name.encode()), 415, "unsupported_format", "--data-binary @FILE")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "PPM", "TGA"])
def test_a_file_sent_with_curl_d(daemon, kind):
    data = save(photo(), kind)
    by_new_curl = data.translate(None, b"\0\r\n")
    by_old_curl = b"".join(line.split(b"\0")[0].split(b"\r")[0] for line in data.split(b"\n"))
    for body in (by_new_curl, by_old_curl):
        assert_problem(send(daemon, body), 415, "unsupported_format", "--data-binary @FILE")


def test_an_empty_body(daemon):
    assert_problem(send(daemon, b""), 400, "bad_request", "empty")


def test_decoders_can_be_turned_off():
    with Daemon("--executors", "openmp", "--formats", "jpeg,npy") as daemon:
        assert_problem(send(daemon, PNG), 415, "unsupported_format", "png", "formats")
        assert convert(daemon, JPEG, "png").startswith(b"\x89PNG")


HUGE = {
    "jpeg": with_frame(5, struct.pack(">HH", 60000, 60000)),
    "png": png(noise(1, 1), 8, 0, size=(2**31 - 1, 2)),
    "gif": gif(noise(1, 1), noise(256, 3), screen=(65535, 65535)),
    "bmp": bmp(2**31 - 1, -(2**31), 24, bytes(4)),
    "tga": struct.pack("<2xB9xHHBB", 10, 65535, 65535, 32, 8),
    "pnm": b"P5\n99999999999999999999999 1\n255\n\0",
    "npy": to_npy(noise(2, 2)).replace(b"(2, 2), }" + b" " * 20, b"(2, " + b"9" * 21 + b"), }"),
    "tiff": tiff(noise(1, 1), 1, tags={256: [2**31]}),
}


@pytest.mark.parametrize("name", HUGE)
def test_a_header_that_claims_a_huge_image(daemon, name):
    assert_problem(send(daemon, HUGE[name]), 413, "too_large", "max-pixels")


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_nan_and_infinity_are_placed(daemon, value, word):
    samples = noise(700, 500, 3, np.float32)
    samples[400, 5, 2] = samples[699, 0, 0] = value
    for response in (
        send(daemon, to_npy(samples)),
        send(daemon, to_npy(samples.astype(">f8", order="F"))),
        send(daemon, tiff(samples, 2)),
        send(daemon, samples.tobytes(), input_shape="500x700x3", input_type="f32"),
    ):
        assert_problem(response, 422, "damaged_image", word, "x=5, y=400, channel 2")


DAMAGED = {
    "2^24": to_npy(np.array([[0, 2**24 + 1]])),
    "too large for f32": to_npy(np.array([[1e300]])),
    "no pixels": to_npy(np.zeros((0, 4))),
    "above its header's maximum": b"P2 1 1 15 16\n",
    "number": b"P3 1 1 255 1 x 3\n",
    "lost data": JPEG[: len(JPEG) * 3 // 4] + b"\xff\xd9",
    "CRC": PNG[:-13] + bytes([PNG[-13] ^ 1]) + PNG[-12:],
    "image data": png(noise(3, 4), 8, 0, size=(4, 4)),
    "ends early": gif(noise(9, 9), noise(256, 3), missing=5),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damage_is_named(daemon, cause):
    assert_problem(send(daemon, DAMAGED[cause], exact="true"), 422, "damaged_image", cause)


def test_a_jpeg_that_lost_a_restart_interval(daemon):
    data = save(photo(), "JPEG", restart_marker_blocks=2)
    lossy = data[: data.index(b"\xff\xd1")] + data[data.index(b"\xff\xd2") :]
    assert_problem(send(daemon, lossy), 422, "damaged_image")


def test_a_jpeg_of_endless_scans(daemon):
    data = save(photo(), "JPEG", progressive=True)
    second_scan = data.index(b"\xff\xda", data.index(b"\xff\xda") + 2)
    scan = data[second_scan : data.index(b"\xff\xc4", second_scan)]
    endless = data[:second_scan] + scan * 600 + data[second_scan:]
    assert_problem(send(daemon, endless), 422, "damaged_image", "scans")


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_cut_in_half(daemon, executor, progressive):
    data = save(photo(600, 800), "JPEG", progressive=progressive)
    for chain in ("invert", "resize(width=50)"):
        response = send(daemon, data[: len(data) // 2], executor=executor, ops=chain)
        assert_problem(response, 422, "damaged_image", "cut off")


SMALL = photo(17, 19)
TURNED = b"Exif\0\0" + exif(3)
WHOLE = {
    "jpeg": save(SMALL, "JPEG"),
    "jpeg progressive": save(SMALL, "JPEG", progressive=True),
    "jpeg restarts": save(SMALL, "JPEG", restart_marker_blocks=1),
    "jpeg cmyk": save(SMALL.convert("CMYK"), "JPEG"),
    "png": save(SMALL, "PNG"),
    "webp": save(SMALL, "WEBP", exif=TURNED),
    "webp lossless": save(SMALL, "WEBP", lossless=True),
    "webp animated": save(SMALL, "WEBP", save_all=True, append_images=[SMALL.rotate(180)]),
    "tiff": save(SMALL, "TIFF"),
    "tiff palette": save(SMALL.convert("P"), "TIFF", compression="tiff_lzw"),
    "tiff jpeg": save(SMALL, "TIFF", compression="jpeg", icc_profile=display_p3()),
    "tiff tiles": tiff(np.asarray(SMALL), 2, tile=(16, 16)),
    "gif": save(SMALL, "GIF"),
    "bmp": save(SMALL, "BMP"),
    "bmp palette": save(SMALL.convert("P"), "BMP"),
    "bmp runs": bmp(
        4, 9, 8, b"\1\1\0\3\2\1\2\0\0\0" * 9 + b"\0\1", compression=1, palette=b"abcdefghijkl"
    ),
    "tga": save(SMALL, "TGA"),
    "tga runs": save(SMALL.convert("P"), "TGA", rle=True),
    "pnm": save(SMALL, "PPM"),
    "pnm text": b"P2\n3 2\n255\n1 22 133\n44 5 166\n",
    "npy": to_npy(SMALL),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_cut_off_file_gives_an_error_a_warning_or_the_whole_picture(daemon, name):
    data = WHOLE[name]
    whole = decode(daemon, data)
    ends = {*range(1, len(data), len(data) // 25 + 1), *range(max(1, len(data) - 30), len(data))}
    if name.startswith("jpeg"):
        ends |= {at for at, byte in enumerate(data) if at and byte == 0xFF and data[at + 1]}
    for end in sorted(ends):
        response = send(daemon, data[:end], exact="true")
        if response.status_code != 200:
            assert response.status_code in (415, 422), f"cut at {end}: {response.text}"
        elif "incomplete" in response.headers.get("Rasterd-Warning", ""):
            assert name.split()[0] == "tiff" or end >= len(data) - 50
        else:
            assert_array_equal(from_npy(response.content), whole, f"cut at {end} of {len(data)}")
