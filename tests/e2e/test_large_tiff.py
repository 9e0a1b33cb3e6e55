"""TIFF files of several megabytes, whose strips are decoded in place, or used where they lie."""

import re

import numpy as np
import pytest
import pyvips
from numpy.testing import assert_array_equal
from PIL import Image

from convert import convert, decode
from daemon import Daemon, assert_problem
from handmade import display_p3, load, noise, save, tiff

HEIGHT, WIDTH = 751, 2003
RGB = noise(HEIGHT, WIDTH, 3)
DESCRIPTION, XMP = 270, 700


@pytest.fixture(scope="module", params=["tiff", "none"])
def own(request):
    with Daemon("--executors", "openmp", "--sandbox", request.param) as daemon:
        yield daemon


def by_libvips(samples, **options):
    return pyvips.Image.new_from_array(samples).tiffsave_buffer(**options)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("options", [{}, {"tile": True}, {"tile_height": 512}], ids=str)
def test_compressed_strips_and_tiles(own, dtype, options):
    samples = noise(2 * HEIGHT, WIDTH, dtype=dtype)
    assert_array_equal(decode(own, by_libvips(samples, compression="packbits", **options)), samples)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("layout", [{}, {"planar": True}, {"tile": (256, 96)}], ids=str)
def test_uncompressed(own, dtype, order, layout):
    samples = noise(HEIGHT, WIDTH, 3, dtype)
    assert_array_equal(decode(own, tiff(samples, 2, order=order, **layout)), samples)


@pytest.mark.parametrize("compression", ["none", "packbits"])
def test_nan_in_the_last_row(own, compression):
    samples = noise(HEIGHT, WIDTH, dtype=np.float32)
    samples[-1, 7] = np.nan
    data = by_libvips(samples, compression=compression)
    assert_problem(own.post("/v1/flip", data=data), 422, "damaged_image", f"x=7, y={HEIGHT - 1}")
    assert_array_equal(decode(own, data, nodata=-1), np.nan_to_num(samples, nan=-1))


def test_damage_near_the_end(own):
    data = bytearray(by_libvips(RGB >> 4, compression="deflate", predictor="none"))
    data[-200_000:-190_000] = bytes(10_000)
    assert_problem(own.post("/v1/flip", data=data), 422, "damaged_image", "tiff")
    assert own.metric("rasterd_sandbox_workers_ended_total", reason="crashed") == 0


def test_uncompressed_and_cut_off(own):
    assert_problem(own.post("/v1/flip", data=tiff(RGB, 2)[:-1]), 422, "damaged_image")


def test_strips_in_another_order(own):
    grey = noise(10, 60_000, dtype=np.uint16)
    data = tiff(grey, 1, tags={273: [4096 + grey.nbytes // 2, 4096]})
    assert_array_equal(decode(own, data), np.roll(grey, 5, axis=0))


def test_bits_in_the_other_order(own):
    reverse = np.packbits(np.unpackbits(RGB), bitorder="little").reshape(RGB.shape)
    assert_array_equal(decode(own, tiff(reverse, 2, tags={266: [2]})), RGB)


@pytest.mark.parametrize("letters", [10, 500_000])
def test_a_profile_after_other_metadata(own, letters):
    data = save(RGB, "TIFF", icc_profile=display_p3(), tiffinfo={DESCRIPTION: "a" * letters})
    written = convert(own, data, "tiff")
    assert display_p3() in written
    assert_array_equal(load(written), RGB)


@pytest.mark.parametrize("sides", [(2000, 9, 9), (9, 2000, 9), (2000, 2000, 9)], ids=str)
def test_pages_of_all_sizes(own, sides):
    pages = [noise(side, side, seed=seed) for seed, side in enumerate(sides)]
    data = save(pages[0], "TIFF", save_all=True, append_images=[*map(Image.fromarray, pages[1:])])
    for number, page in enumerate(pages):
        assert_array_equal(decode(own, data, page=number), page)
    assert own.post("/v1/info", data=data).json()["frames"] == len(pages)


@pytest.mark.parametrize("own", ["tiff"], indirect=True)
def test_a_worker_reads_only_the_header_of_an_uncompressed_file(own):
    before = own.metric("rasterd_sandbox_calls_total")
    assert_array_equal(decode(own, save(RGB, "TIFF")), RGB)
    assert own.metric("rasterd_sandbox_calls_total") == before + 1


def test_a_first_look_at_the_ends_leaves_nothing_in_the_budget():
    data = save(RGB[:9, :9], "TIFF", tiffinfo={XMP: b"<a/>".ljust(8_000_000)})

    def needed_mib(sandbox):
        with Daemon("--executors", "openmp", "--memory", "64M", "--sandbox", sandbox) as daemon:
            response = daemon.post("/v1/flip?format=png&metadata=copyright", data=data)
            return float(re.search(r"needs ([\d.]+) MiB", response.text)[1])

    assert needed_mib("tiff") == pytest.approx(needed_mib("none"), abs=4)
