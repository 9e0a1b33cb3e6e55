"""Inputs of any size for the whole-job benchmarks, and the check of their answers."""

import io
import json
import math
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from jobs_daemon import Daemon, Request
from jobs_wrk import Check

# Two JPEG encodings of nearly the same pixels differ far less than this; a wrong picture far more.
LEAST_PSNR = 35
LEAST_SHARED_CORNERS = 0.9


def tiled(photo: Path, width: int, height: int, file_format: str) -> bytes:
    """The photo, repeated or cut to that size, so that every size has the same detail."""
    pixels = decode(photo.read_bytes())
    repeats = (math.ceil(height / pixels.shape[0]), math.ceil(width / pixels.shape[1]), 1)
    pixels = np.tile(pixels, repeats)[:height, :width]
    if file_format == "jpeg":
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
    file = io.BytesIO()
    np.save(file, pixels)
    return file.getvalue()


def decode(file: bytes) -> cv2.typing.MatLike:
    pixels = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise ValueError("not a picture that OpenCV reads")
    return pixels


def corners(answer: bytes) -> set[tuple[int, int]]:
    return {(corner["x"], corner["y"]) for corner in json.loads(answer)["corners"]}


def check_for(daemon: Daemon, request: Request) -> Check:
    """Holds an answer to the exact route's on the CPU, but for what JPEG coding may change."""
    exact = daemon.post(request.having(executor="openmp", exact="true")).body
    if exact.startswith(b"\x93NUMPY"):
        return lambda answer: answer == exact
    if exact.startswith(b"{"):
        wanted = corners(exact)
        return lambda answer: (
            len(corners(answer) & wanted) >= LEAST_SHARED_CORNERS * len(corners(answer) | wanted)
        )
    reference = decode(exact)

    @cache
    def is_close(answer: bytes) -> bool:
        pixels = decode(answer)
        return pixels.shape == reference.shape and cv2.PSNR(pixels, reference) >= LEAST_PSNR

    return lambda answer: answer == exact or is_close(answer)
