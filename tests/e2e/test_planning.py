"""A request is planned once, and its memory follows what it really does."""

import contextlib
import io

import numpy as np
import pytest
from PIL import Image

from daemon import Daemon, assert_problem, from_npy, to_npy, wait_until
from stored import LONG_CHAIN, Stored, noise, process_status, together
from wire import connect, head

MIB = 1 << 20


def host(*args):
    return Daemon("--executors", "openmp", *args)


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG")
    return file.getvalue()


def growth(daemon, at_rest):
    return (process_status(daemon, "VmHWM") - at_rest) * 1024


def test_each_operation_is_planned_once(daemon, executor):
    def planned_by(method, path, **options):
        before = daemon.metric("rasterd_operations_planned_total")
        options["params"]["executor"] = executor
        answer = daemon.request(method, path, **options)
        assert answer.status_code == 200, answer.text
        return daemon.metric("rasterd_operations_planned_total") - before

    thumbnail = {"ops": "resize(width=64),sharpen"}
    assert planned_by("POST", "/v1/process", params=thumbnail, data=jpeg(noise(900, 900))) == 2
    image = Stored(daemon, f"once-{executor}")
    image.put(width=200, height=200)
    view = '{"image":"image","ops":"invert"}'
    for piece in "more=true", "piece=1":
        params = {"ops": f"stroke(points=9,9,90,90,{piece})", "view": view, "format": "png"}
        assert planned_by("POST", image.path, params=params) == 2
    files = {"image": to_npy(noise(50, 50)), "tip": to_npy(noise(9, 9))}
    params = {"ops": "invert,dabs(dabs=20,20,9,tip=tip),blur"}
    assert planned_by("POST", "/v1/process", params=params, files=files) == 3
    outputs = '[{"name":"a","ops":"blur"},{"name":"b","ops":"flip,harris"}]'
    files = [("image", to_npy(noise(50, 50)))] * 3
    params = {"ops": "invert", "outputs": outputs}
    assert planned_by("POST", "/v1/batch", params=params, files=files) == 3 * 4


def test_a_thumbnail_needs_memory_for_the_size_that_is_decoded():
    """The picture would take 108 MB at full size."""
    file = jpeg(np.full((6000, 6000, 3), 90, np.uint8))
    with host("--memory", "24M", "--threads", "2") as daemon:
        for width in 128, 64, 32, 8, 1:
            answer = daemon.post(f"/v1/resize?width={width}&format=npy", data=file)
            assert answer.status_code == 200, answer.text
            assert np.array_equal(from_npy(answer.content), np.full((width, width, 3), 90))


@pytest.mark.parametrize("more", ["false", "true"])
def test_a_thin_stroke_needs_memory_for_the_tiles_that_it_touches(executor, more):
    """Its bounding box is a gigabyte."""
    with Daemon("--executors", executor, "--memory", "160M") as daemon:
        image = Stored(daemon, "g")
        image.put(width=8192, height=8192)
        answer = image.edit(f"stroke(points=0,0,8192,8192,radius=2,color=ff0000,more={more})")
        assert answer["changed"] == {"x": 0, "y": 0, "width": 8192, "height": 8192}
        for at in 0, 4000, 8000:
            part = image.view(ops=f"crop(x={at},y={at},width=192,height=192)")
            assert (part[np.arange(192), np.arange(192)] == [1, 0, 0, 1]).all()
            y, x = np.mgrid[:192, :192]
            assert not part[abs(x - y) > 4].any()


def test_sparse_edits_give_the_pixels_of_a_stateless_job(daemon, executor):
    pixels, image = noise(2400, 2400, 4), Stored(daemon, f"sparse-{executor}")
    ops = (
        "stroke(points=0,0,2400,2400,9,2300,radius=5),circle(x=2000,y=90,radius=30,color=ff000080)"
    )
    image.put(pixels)
    image.edit(ops, executor=executor)
    assert np.array_equal(image.view(), daemon.run(pixels, ops, executor="openmp"))
    image.send("DELETE")


@pytest.mark.slow
def test_large_plans_are_built_inside_the_budget():
    with host("--memory", "64M", "--threads", 16) as daemon:
        image = Stored(daemon, "g")
        image.put(width=2000, height=100, type="u8")
        at_rest = process_status(daemon, "VmRSS")

        def view(count):
            points = ",".join(f"{i % 2 * 2000},{i / 6}" for i in range(count))
            return image.send("GET", ops=f"stroke(radius=2,points={points})", format="raw")

        for answer in together(*[lambda: view(600)] * 16):
            assert_problem(answer, 413, "too_large", "setting: memory")
        answers = together(*[lambda: view(60)] * 16)
        assert {(answer.status_code, answer.content) for answer in answers} == {
            (200, view(60).content)
        }
        assert growth(daemon, at_rest) <= 96 * MIB


def test_a_replaced_revision_that_a_view_still_reads_is_counted():
    pixels = noise(1536, 2040, 4)  # It all but fills its buffer.
    with host("--store-memory", "16M", "--threads", 1, "--timeout", "24h") as daemon:
        image = Stored(daemon, "g")
        image.put(pixels)
        with contextlib.closing(connect(daemon)) as view:
            view.sendall(head("GET", f"{image.path}?ops={LONG_CHAIN}"))
            wait_until(lambda: daemon.metric("rasterd_jobs_running") == 1, "the view")
            held = daemon.metric("rasterd_memory_reserved_bytes")
            image.edit("invert", priority="high")
            overdraft = 2 * pixels.size - 16 * MIB
            wait_until(
                lambda: (
                    0 <= daemon.metric("rasterd_memory_reserved_bytes") - held - overdraft < MIB
                ),
                "the old revision to be counted",
            )
        wait_until(lambda: daemon.metric("rasterd_memory_reserved_bytes") == 0, "all to be freed")
