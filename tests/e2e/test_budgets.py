"""Resident memory stays within the settings `memory` and `store-memory`, and a small allowance."""

import itertools
import random

import numpy as np
import pytest

from daemon import Daemon, from_npy
from handmade import noise, png
from stored import Stored, together
from usage import MIB, peak_resident_bytes, resident_bytes
from wire import connect, head

pytestmark = pytest.mark.slow


def host(*args):
    return Daemon("--executors", "openmp", *args)


@pytest.mark.parametrize(
    ("channels", "color_type", "dtype"), [(3, 2, np.uint8), (4, 6, np.uint8), (2, 4, np.uint16)]
)
def test_a_smaller_result_fits_wherever_a_larger_one_does(channels, color_type, dtype):
    """The picture has 6 megapixels, and as floats would take twice the whole budget or more."""
    color = noise(1, 1, channels, dtype) | 64
    picture = np.broadcast_to(color, (2000, 3000, channels))
    file = png(picture, 8 * picture.itemsize, color_type)
    draw = random.Random(channels)
    filters = itertools.cycle(["lanczos3", "bicubic", "lanczos3", "bilinear", "box", "nearest"])
    sizes = [(side, side * 2 // 3 + 1) for side in (draw.randint(2**i, 2**i * 2) for i in range(8))]
    sizes += [(1, 1), (3000, draw.randint(1, 40)), (draw.randint(1, 40), 2000)]
    budget = picture.nbytes + 20 * MIB
    with host("--threads", 2, "--memory", budget) as daemon:
        at_rest = resident_bytes(daemon)
        for (width, height), kind in zip(sizes, filters):
            ops = draw.choice(["", "flip,"])
            ops += f"resize(width={width},height={height},fit=fill,filter={kind})"
            response = daemon.post("/v1/process", params={"ops": ops, "format": "npy"}, data=file)
            assert response.status_code == 200, f"{ops}: {response.text}"
            result = from_npy(response.content)
            assert result.shape == (height, width, channels)
            assert abs(result.astype(int) - color).max() <= 1
        assert peak_resident_bytes(daemon) - at_rest <= budget


def test_undo_copies_take_no_more_than_they_are_counted_for():
    def fill_store(client):
        with connect(daemon) as connection:
            for start in itertools.count(0, 50):
                for n in range(start, start + 50):
                    connection.sendall(head("PUT", f"/v1/images/g/{client}-{n}?from=image"))
                answers = b""
                while answers.count(b"HTTP/1.1 ") < 50:
                    piece = connection.recv(MIB)
                    assert piece
                    answers += piece
                if b"HTTP/1.1 507" in answers:
                    return

    with host("--store-memory", "12M") as daemon:
        Stored(daemon, "g").put(noise(100, 100, 3))
        at_rest = resident_bytes(daemon)
        together(*[lambda client=client: fill_store(client) for client in range(4)])
        assert daemon.metric("rasterd_store_images") > 5000
        assert peak_resident_bytes(daemon) - at_rest <= 12 * MIB
