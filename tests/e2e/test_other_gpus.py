"""Lesser devices and drivers, and two devices at once, as tests/shim makes them of PoCL."""

import io

import numpy as np
import pytest
from PIL import Image

from daemon import assert_problem, from_npy, to_npy, wait_until
from shim import QUEUE_IS_GONE, ShimmedDaemon, broken
from stored import Stored, noise, together

PIXELS = noise(70, 90)


def send(server, chain, pixels=PIXELS, **options):
    return server.post("/v1/process", params={"ops": chain} | options, data=to_npy(pixels))


def device(server, name="opencl:0"):
    return next(device for device in server.devices() if device["id"] == name)


@pytest.fixture(autouse=True)
def needs_pocl(needs_shim_and_device, daemon):
    platforms = {each["platform"] for each in daemon.devices() if each["executor"] == "opencl"}
    if platforms != {"Portable Computing Language"}:
        pytest.skip("PoCL is not the only OpenCL platform")


@pytest.fixture(scope="module")
def shared_laptop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laptop")
    for name, value in {"plain_floats": 1, "integrated": 1, "local_memory": 32768}.items():
        (folder / name).write_text(str(value))
    with ShimmedDaemon(folder, "--memory", "128M", "--threads", 2) as running:
        yield running


@pytest.fixture
def laptop(needs_pocl, request):
    """Integrated graphics, with no more than OpenCL promises."""
    return request.getfixturevalue("shared_laptop")


def test_a_device_says_what_it_takes(laptop):
    takes = {device["id"]: device["takes"] for device in laptop.devices()}
    assert (takes["openmp:0"], takes["opencl:0"]) == ("all", "integers")
    assert device(laptop)["state"] == "ready" and device(laptop)["codes_jpeg"]


@pytest.mark.parametrize(
    "chain", ["resize(width=31)", "gaussian,flip", "invert,blur", "adjust(gamma=2)", "median"]
)
def test_plain_floats_serve_jobs_in_integers(laptop, chain):
    wanted = laptop.run(PIXELS, chain, executor="openmp")
    assert np.array_equal(laptop.run(PIXELS, chain, executor="opencl"), wanted)


def test_plain_floats_serve_jpeg_thumbnails(laptop):
    file = io.BytesIO()
    Image.fromarray(PIXELS).save(file, "jpeg")
    decodes = laptop.metric("rasterd_gpu_jpeg_decodes_total")
    gpu, cpu = (
        laptop.post(f"/v1/resize?width=60&executor={executor}", data=file.getvalue())
        for executor in ("opencl", "openmp")
    )
    assert gpu.ok and gpu.content == cpu.content
    assert laptop.metric("rasterd_gpu_jpeg_decodes_total") == decodes + 1


@pytest.mark.parametrize(
    ("chain", "pixels"),
    [("gaussian", noise(70, 90, 4)), ("invert", PIXELS.astype("f4")), ("trim", PIXELS)],
)
def test_plain_floats_refuse_other_jobs(laptop, chain, pixels):
    launches = laptop.traced("launch")
    refusal = send(laptop, chain, pixels, executor="opencl")
    assert_problem(refusal, 503, "executor_unavailable", "opencl:0", "integers", "executor=auto")
    assert laptop.traced("launch") == launches


def test_auto_gives_plain_floats_only_what_they_take(laptop):
    def executor(last):
        response = send(laptop, "blur,invert," * 20 + last, noise(600, 600))
        assert response.ok, response.text
        return response.headers["Rasterd-Executor"]

    wait_until(lambda: executor("invert") == "opencl", "a job on the GPU")
    assert executor("grayscale") == "openmp"


def test_shared_memory_counts_in_the_budget(laptop):
    chain = "resize(width=4000,height=4000,filter=nearest,enlarge=true),flip,flip(axis=y),invert"
    assert_problem(send(laptop, chain, executor="opencl"), 413, "too_large", "memory")
    assert send(laptop, chain, executor="openmp").ok


def test_shared_memory_holds_no_copies_of_stored_images(laptop):
    image = Stored(laptop, "g")
    image.put(PIXELS)
    for _ in range(2):
        before = laptop.traced("upload")
        assert np.array_equal(image.view(ops="invert", executor="opencl"), 255 - PIXELS)
        assert laptop.traced("upload") - before >= PIXELS.size


def test_a_slow_gpu_gets_its_work_in_parts(laptop, tmp_path):
    pixels = noise(1000, 1000)

    def launches(server):
        before = server.traced("launch")
        assert np.array_equal(server.run(pixels, "invert", executor="opencl"), 255 - pixels)
        return server.traced("launch") - before

    with broken(tmp_path, "slow", 1), ShimmedDaemon(tmp_path, "--timeout", "10m") as slow:
        assert launches(slow) > launches(laptop) == 1


def test_a_device_with_too_little_local_memory_does_not_open(tmp_path):
    with broken(tmp_path, "local_memory", 16384), ShimmedDaemon(tmp_path) as server:
        assert device(server)["state"] == "failed"
        assert "16384 bytes of local memory" in device(server)["why"]


def test_two_devices_share_jobs_and_one_can_be_lost(tmp_path):
    two = {"POCL_DEVICES": "pthread pthread"}
    with ShimmedDaemon(tmp_path, executors="opencl", env=two) as server:
        if len(server.devices()) != 3:
            pytest.skip("this PoCL does not make two devices")

        def crowd():
            responses = together(*[lambda: send(server, "invert")] * 8)
            assert all(np.array_equal(from_npy(r.content), 255 - PIXELS) for r in responses)
            return {response.headers["Rasterd-Device"] for response in responses}

        wait_until(lambda: crowd() == {"opencl:0", "opencl:1"}, "both devices to get jobs")
        with broken(tmp_path, "wait", QUEUE_IS_GONE):
            assert_problem(send(server, "invert", executor="opencl:0"), 503, "executor_unavailable")
        assert device(server)["state"] == "lost"
        assert crowd() == {"opencl:1"}
        assert server.get("/ready").ok


def first_start(folder, **options):
    """A daemon that finds no record of an earlier start."""
    return ShimmedDaemon(folder, env={"XDG_CACHE_HOME": folder / "cache"}, **options)


def test_a_driver_that_crashes_while_it_builds_costs_only_its_device(tmp_path):
    with broken(tmp_path, "build", "crash"), first_start(tmp_path) as server:
        refusal = send(server, "invert", executor="opencl")
        assert_problem(refusal, 503, "executor_unavailable", "driver crashed (Segmentation fault)")
        assert np.array_equal(server.run(PIXELS, "invert"), 255 - PIXELS)
    assert not list(tmp_path.glob("cache/rasterd/*"))


def test_a_driver_that_hangs_while_it_builds_holds_up_neither_jobs_nor_the_stop(tmp_path):
    (tmp_path / "trace").touch()
    with broken(tmp_path, "build", "hang"), first_start(tmp_path, ready=False) as server:
        wait_until(lambda: server.traced("fault"), "the build")
        assert np.array_equal(server.run(PIXELS, "invert"), 255 - PIXELS)
        assert server.stop() == 0
        assert "a call has not returned" not in server.log()
