"""rasterd's own lossy WebP, against libwebp's through Pillow; and the same bytes from a GPU."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms

from convert import convert
from daemon import to_npy
from handmade import load, noise, photo, save
from samples import psnr, scene
from shim import ShimmedDaemon, needs_shim

MOST_MODE_BYTES = 512 * 1024
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def write(daemon, samples, **options):
    return convert(daemon, to_npy(samples), "webp", **options)


def libwebp_size_at(picture, least_psnr):
    """With its default method, at the lowest quality that reaches that."""
    files = (save(picture, "WEBP", quality=quality) for quality in range(1, 101, 3))
    return len(next(file for file in files if psnr(load(file), picture) >= least_psnr))


@pytest.mark.parametrize("quality", [10, 50, 80])
@pytest.mark.parametrize("picture", [scene(), np.asarray(photo(112, 144))], ids=["calm", "busy"])
def test_files_are_no_larger_than_libwebps_at_the_same_error(daemon, picture, quality):
    file = write(daemon, picture, quality=quality)
    reached = psnr(load(file), picture)
    assert reached > psnr(load(save(picture, "WEBP", quality=quality)), picture) - 0.5
    assert len(file) < 1.03 * libwebp_size_at(picture, reached)


def test_flat_colours_keep_their_value(daemon):
    for color in [(0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255), (90, 90, 90)]:
        picture = np.full((21, 35, 3), color, np.uint8)
        assert np.abs(load(write(daemon, picture, quality=100)).astype(int) - color).max() <= 1


def test_colours_under_transparent_pixels_cost_nothing(daemon):
    cutout = np.array(photo(90, 120, "RGBA"))
    hidden = np.hypot(*np.ogrid[-45:45, -60:60]) > 40
    cutout[..., 3] = 255 * ~hidden
    cluttered = cutout.copy()
    cluttered[hidden, :3] = noise(90, 120, 3)[hidden]
    file = write(daemon, cluttered, quality=95)
    assert file == write(daemon, cutout, quality=95)
    assert_array_equal(load(file)[..., 3], cutout[..., 3])
    ours, theirs = (
        psnr(load(each)[~hidden, :3], cutout[~hidden, :3])
        for each in (file, save(cutout, "WEBP", quality=95))
    )
    assert ours > theirs - 0.3


def test_opaque_alpha_is_left_out(daemon):
    picture = photo(45, 67)
    assert write(daemon, picture.convert("RGBA")) == write(daemon, picture)


@pytest.mark.slow
def test_a_picture_whose_best_modes_would_overflow_their_partition(daemon):
    tile = noise(512, 512)
    mode_bytes = int.from_bytes(write(daemon, tile, quality=100)[20:23], "little") >> 5
    assert 64 * mode_bytes > 1.03 * MOST_MODE_BYTES
    picture = np.tile(tile, (8, 8))
    assert psnr(load(write(daemon, picture, quality=100), "L"), picture) > 40


@pytest.fixture(scope="module", params=["opencl", "cuda"])
def card(request, daemon, tmp_path_factory):
    """A daemon with a GPU, or with an OpenCL CPU that passes for one, and that executor."""
    devices = [device for device in daemon.devices() if device["executor"] == request.param]
    if not devices:
        pytest.skip(f"no {request.param} device")
    if any(device["type"] == "gpu" for device in devices):
        yield daemon, request.param
        return
    needs_shim()
    with ShimmedDaemon(tmp_path_factory.mktemp("shim")) as disguised:
        yield disguised, request.param


def test_a_gpu_writes_the_cpus_bytes_for_many_requests_at_once(card):
    daemon, executor = card
    files = [
        save(photo(33 + 17 * i, 150 - 13 * i, ("RGB", "RGBA")[i % 2]), "PNG", icc_profile=PROFILE)
        for i in range(8)
    ]

    def write_on(name, clients):
        with ThreadPoolExecutor(clients) as pool:
            options = {"ops": "flip", "executor": name, "exact": "false"}
            return list(pool.map(lambda file: convert(daemon, file, "webp", **options), files))

    before = daemon.metric("rasterd_gpu_webp_encodes_total")
    # One at a time first: PoCL 3 aborts if a kernel gets its widest grid yet while it is running.
    answers = write_on(executor, 1)
    assert answers == write_on(executor, len(files)) == write_on("openmp", len(files))
    convert(daemon, files[0], "webp", ops="flip", executor=executor, exact="false", lossless="true")
    assert daemon.metric("rasterd_gpu_webp_encodes_total") == before + 2 * len(files)
    assert all(Image.open(io.BytesIO(file)).info["icc_profile"] == PROFILE for file in answers)
