"""The same jobs done by OpenCV and libvips, called in-process: one process on each core."""

import ctypes
import functools
import multiprocessing
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.pool import Pool

import cv2
import numpy as np
from jobs_wrk import CORES

THUMBNAIL_WIDTH = 512
QUALITY = 85

Work = Callable[[bytes], object]


@dataclass
class Peer:
    rate: float
    cpu_ms: float
    alone_ms: float


def read(file: bytes, mode: int = cv2.IMREAD_COLOR) -> cv2.typing.MatLike:
    pixels = cv2.imdecode(np.frombuffer(file, np.uint8), mode)
    assert pixels is not None
    return pixels


def write(pixels: cv2.typing.MatLike) -> object:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])


def opencv_thumbnail(file: bytes, width: int) -> object:
    """Shrinks on load as far as the picture's `width` allows."""
    modes = {
        8: cv2.IMREAD_REDUCED_COLOR_8,
        4: cv2.IMREAD_REDUCED_COLOR_4,
        2: cv2.IMREAD_REDUCED_COLOR_2,
    }
    mode = next((m for by, m in modes.items() if width >= by * THUMBNAIL_WIDTH), cv2.IMREAD_COLOR)
    pixels = read(file, mode)
    height = max(1, round(pixels.shape[0] * THUMBNAIL_WIDTH / pixels.shape[1]))
    return write(cv2.resize(pixels, (THUMBNAIL_WIDTH, height), interpolation=cv2.INTER_AREA))


def opencv_gaussian(file: bytes) -> object:
    return write(cv2.GaussianBlur(read(file), (19, 19), 3))


def opencv_harris(file: bytes) -> object:
    grey = cv2.GaussianBlur(cv2.cvtColor(read(file), cv2.COLOR_BGR2GRAY), (5, 5), 1)
    return cv2.goodFeaturesToTrack(grey, 10000, 0.1, 4, blockSize=5, useHarrisDetector=True, k=0.04)


@functools.cache
def libvips(path: str) -> ctypes.CDLL:
    vips = ctypes.CDLL(path)
    vips.vips_init(b"jobs")
    vips.vips_cache_set_max(0)  # Else it would recognise the repeated input.
    vips.vips_concurrency_set(1)
    return vips


def libvips_version(path: str) -> str | None:
    try:
        vips = ctypes.CDLL(path)
    except OSError:
        return None
    return ".".join(str(vips.vips_version(part)) for part in range(3))


def libvips_thumbnail(file: bytes, path: str) -> object:
    vips = libvips(path)
    image, jpeg, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t()
    any_height = (b"height", 10_000_000)
    if vips.vips_thumbnail_buffer(
        file, ctypes.c_size_t(len(file)), ctypes.byref(image), THUMBNAIL_WIDTH, *any_height, None
    ) or vips.vips_jpegsave_buffer(
        image, ctypes.byref(jpeg), ctypes.byref(size), b"Q", QUALITY, None
    ):
        raise ValueError("libvips could not make the thumbnail")
    vips.g_object_unref(image)
    vips.g_free(jpeg)
    return size.value


def repeat(work: Work, file: bytes, seconds: float) -> tuple[int, float, float]:
    """How often it did the work, and the time and CPU time that this took."""
    count, start, cpu_start = 0, time.perf_counter(), time.process_time()
    while not count or time.perf_counter() - start < seconds:
        work(file)
        count += 1
    return count, time.perf_counter() - start, time.process_time() - cpu_start


def start_workers() -> Pool:
    return multiprocessing.get_context("spawn").Pool(CORES, use_one_thread)


def use_one_thread() -> None:
    cv2.setNumThreads(1)


def measure(workers: Pool, work: Work, file: bytes, seconds: float) -> Peer:
    workers.starmap(repeat, [(work, file, 0.1)] * CORES, chunksize=1)
    runs = workers.starmap(repeat, [(work, file, seconds)] * CORES, chunksize=1)
    count, alone_seconds, _ = workers.apply(repeat, (work, file, seconds / 8))
    return Peer(
        rate=sum(done / took for done, took, _ in runs),
        cpu_ms=1e3 * sum(cpu for _, _, cpu in runs) / sum(done for done, _, _ in runs),
        alone_ms=1e3 * alone_seconds / count,
    )
