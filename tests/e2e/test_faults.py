"""Devices that fail or hang. tests/shim makes the OpenCL device a fast GPU, and breaks it."""

import itertools

import numpy as np
import pytest

from daemon import assert_problem, from_npy, to_npy, wait_until
from shim import OUT_OF_MEMORY, OUT_OF_RESOURCES, QUEUE_IS_GONE, ShimmedDaemon, broken
from stored import Stored, apply_patch, noise, together

pytestmark = pytest.mark.usefixtures("needs_shim_and_device")

# Heavy enough for `auto` to pick the GPU, with only the kernels of the known-answer test.
CHAIN = ",".join(["blur,invert"] * 20)
PIXELS = noise(600, 600)


class Rig(ShimmedDaemon):
    def __init__(self, folder, *args):
        super().__init__(folder, "--threads", 1, *args)

    def gpu(self):
        return next(device for device in self.devices() if device["id"] == "opencl:0")

    def send(self, pixels=PIXELS, **options):
        return self.post("/v1/process", params={"ops": CHAIN} | options, data=to_npy(pixels))

    def assert_right(self, response, pixels=PIXELS):
        assert response.status_code == 200, response.text
        assert np.array_equal(
            from_npy(response.content), self.run(pixels, CHAIN, executor="openmp")
        )

    def survive(self, pixels=PIXELS):
        """Sends `auto` jobs until one has met the fault. All must come out right."""
        fallbacks = self.metric("rasterd_fallbacks_total")
        for crowd in range(1, 6):
            for response in together(*[lambda: self.send(pixels)] * crowd):
                self.assert_right(response, pixels)
                assert response.headers["Rasterd-Executor"] == "openmp"
            if self.metric("rasterd_fallbacks_total") > fallbacks:
                return
        pytest.fail("no job went to the GPU")


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("shim")) as running:
        yield running


@pytest.fixture
def rig(needs_shim_and_device, request):
    """For faults that leave the device in service."""
    running = request.getfixturevalue("shared_rig")
    yield running
    assert running.send(noise(9, 9), executor="opencl").headers["Rasterd-Device"] == "opencl:0"


@pytest.mark.parametrize("status", [OUT_OF_MEMORY, OUT_OF_RESOURCES])
@pytest.mark.parametrize("stage", ["upload", "launch", "download", "wait"])
def test_a_failed_job_ends_on_the_cpu_unless_its_executor_was_named(rig, stage, status):
    with broken(rig.folder, stage, status):
        rig.survive()
    assert rig.send(noise(9, 9), executor="opencl").status_code == 200
    with broken(rig.folder, stage, status):
        assert_problem(rig.send(executor="opencl"), 503, "executor_unavailable", "opencl:0", "CL_")


@pytest.mark.parametrize("stage", ["upload", "launch", "download", "wait"])
def test_a_fault_in_the_jpeg_decoder_leaves_it_fit_for_the_next_file(rig, stage):
    file = rig.post("/v1/process?format=jpeg&executor=openmp", data=to_npy(noise(90, 70))).content

    def invert(executor):
        return rig.post(f"/v1/process?ops=invert&executor={executor}", data=file)

    decodes = rig.metric("rasterd_gpu_jpeg_decodes_total")
    with broken(rig.folder, stage, OUT_OF_RESOURCES):
        assert_problem(invert("opencl"), 503, "executor_unavailable", "opencl:0", "CL_")
    assert invert("opencl").content == invert("openmp").content
    assert rig.metric("rasterd_gpu_jpeg_decodes_total") == decodes + 1


def send_stack(rig, pictures, **options):
    files = [("image", to_npy(picture)) for picture in pictures]
    return rig.post("/v1/batch", params={"ops": CHAIN, "stack": True} | options, files=files)


def test_a_stack_leaves_the_device_in_one_download(rig):
    pictures = [noise(20, 30, seed=seed) for seed in range(40)]
    before = len(rig.trace("download"))
    stack = from_npy(send_stack(rig, pictures, ops="invert", executor="opencl").content)
    assert np.array_equal(255 - stack, pictures)
    assert rig.trace("download")[before:] == [stack.nbytes]


@pytest.mark.parametrize(
    ("stage", "order"),
    [
        ("launch", OUT_OF_MEMORY),
        ("wait", OUT_OF_MEMORY),
        ("wait", "hang"),
        ("download", OUT_OF_MEMORY),
        ("download", "hang"),
    ],
)
def test_a_stack_that_its_device_fails_is_made_on_the_cpu(rig, stage, order):
    pictures = [noise(300, 300, seed=seed) for seed in range(6)]
    wanted = send_stack(rig, pictures, executor="openmp").content
    faults = rig.traced("fault")

    def meets_the_fault():
        assert send_stack(rig, pictures).content == wanted
        return rig.traced("fault") > faults

    with broken(rig.folder, stage, order):
        wait_until(meets_the_fault, "a batch that goes to the GPU")
        if order != "hang":
            response = send_stack(rig, pictures, executor="opencl")
            assert_problem(response, 503, "executor_unavailable", "opencl:0", "CL_")
    wait_until(lambda: rig.metric("rasterd_memory_reserved_bytes") == 0, "the batch's end")


def test_a_stack_reads_part_of_a_stored_image_that_the_device_has_no_room_for(rig):
    pictures = [noise(20, 30, seed=seed) for seed in range(4)]
    options = {"ops": "blend(source=veil)", "group": "wall"}
    canvas = {"width": 1000, "height": 1000, "color": "ff000080"}
    assert rig.put("/v1/images/wall/veil", params=canvas).status_code == 201
    wanted = send_stack(rig, pictures, executor="openmp", **options)
    faults = rig.traced("fault")
    with broken(rig.folder, "largest_buffer", 1 << 20):
        assert send_stack(rig, pictures, executor="opencl", **options).content == wanted.content
    assert rig.traced("fault") > faults


def test_a_device_out_of_memory_stays_in_service(rig):
    with broken(rig.folder, "allocate", OUT_OF_MEMORY):
        for _ in range(4):
            rig.survive(noise(800, 800))
    assert rig.gpu()["state"] == "ready"


@pytest.mark.parametrize("stage", ["allocate", "upload", "launch", "download", "wait"])
def test_a_stalled_job_ends_on_the_cpu_and_the_device_returns(rig, stage):
    with broken(rig.folder, stage, "hang"):
        rig.survive(noise(900, 900) if stage == "allocate" else PIXELS)
        faults = rig.traced("fault")
        rig.assert_right(rig.send())
        assert rig.traced("fault") == faults
    wait_until(lambda: rig.metric("rasterd_memory_reserved_bytes") == 0, "the stalled job's end")


@pytest.mark.parametrize(
    "stage, order, words",
    [("build", -11, "CL_BUILD_PROGRAM_FAILURE"), ("launch", 0, "known-answer")],
)
def test_a_device_that_fails_at_start_never_serves(tmp_path, stage, order, words):
    with broken(tmp_path, stage, order), Rig(tmp_path) as rig:
        assert rig.gpu()["state"] == "failed"
        assert_problem(rig.send(executor="opencl"), 503, "executor_unavailable", words)
        rig.assert_right(rig.send())


def test_a_device_that_keeps_failing_is_retired(tmp_path):
    with Rig(tmp_path) as rig:
        with broken(tmp_path, "launch", OUT_OF_RESOURCES):
            for _ in range(3):
                assert rig.send(executor="opencl").status_code == 503
            wait_until(lambda: rig.gpu()["state"] == "lost", "the device's retirement")
        assert_problem(rig.send(executor="opencl"), 503, "executor_unavailable", "CL_OUT_OF_RES")
        rig.assert_right(rig.send())
        assert rig.get("/health").status_code == rig.get("/ready").status_code == 200


def test_stored_images_outlive_their_device(tmp_path):
    with Rig(tmp_path, "--require", "opencl") as rig:
        image = Stored(rig, "g")
        image.put(PIXELS)
        image.edit("invert", executor="opencl")
        before = image.state()
        with broken(tmp_path, "wait", QUEUE_IS_GONE):
            response = image.send("POST", ops="invert", executor="opencl")
            assert_problem(response, 503, "executor_unavailable")
        assert rig.gpu()["state"] == "lost"
        assert rig.get("/health").status_code == rig.get("/ready").status_code == 503
        assert image.state() == before
        image.edit(CHAIN)
        assert np.array_equal(image.view(), rig.run(255 - PIXELS, CHAIN))


def test_a_daemon_that_loses_what_it_requires_finishes_its_jobs_and_exits(tmp_path):
    with Rig(tmp_path, "--require", "opencl", "--exit-when-unfit", "--drain-delay", "5m") as rig:
        with broken(tmp_path, "wait", QUEUE_IS_GONE):
            rig.survive()
        wait_until(lambda: "draining" in rig.log(), "the daemon to drain")
        assert rig.stop() == 1  # The signal only ends the delay.
        assert "exit-when-unfit" in rig.log().splitlines()[-1]


def test_an_abandoned_edit_is_applied_once(rig):
    image, fallbacks = Stored(rig, "abandoned"), rig.metric("rasterd_fallbacks_total")
    image.put(PIXELS)
    expected = PIXELS
    with broken(rig.folder, "wait", "hang"):
        for attempt in itertools.count():
            revision = image.edit(CHAIN)["revision"]
            expected = rig.run(expected, CHAIN, executor="openmp")
            if rig.metric("rasterd_fallbacks_total") > fallbacks:
                break
            assert attempt < 5, "no edit went to the GPU"
    wait_until(lambda: rig.metric("rasterd_memory_reserved_bytes") == 0, "the stalled job's end")
    assert image.state()[0] == revision and np.array_equal(image.view(), expected)


@pytest.mark.slow
def test_deadlines_hold_while_a_device_hangs_and_it_is_then_retired(tmp_path):
    (tmp_path / "trace").touch()
    with Rig(tmp_path, "--timeout", "3s") as rig:
        (tmp_path / "wait").write_text("hang")
        small = noise(9, 9)
        # More than there are lanes, so that some wait in line.
        for response in together(*[lambda: rig.send(small, executor="opencl")] * 14):
            assert_problem(response, 504, "timeout")
        rig.assert_right(rig.send())
        wait_until(lambda: rig.gpu()["state"] == "lost", "the device's retirement")
        assert_problem(rig.send(executor="opencl"), 503, "executor_unavailable", "hangs")
        assert rig.get("/health").status_code == 200
        assert rig.stop() == 0
        assert "a call has not returned" in rig.log()


@pytest.mark.slow
def test_a_driver_that_hangs_before_it_names_a_device_does_not_keep_the_cpu_unready(tmp_path):
    (tmp_path / "discover").write_text("hang")
    with Rig(tmp_path, "--timeout", "5s") as rig:
        small = noise(9, 9)
        assert_problem(rig.send(small, executor="opencl"), 503, "executor_unavailable", "hangs")
        rig.assert_right(rig.send(small), small)
        (tmp_path / "discover").unlink()
        wait_until(lambda: rig.send(small, executor="opencl").ok, "the late device")


def test_stored_pixels_stay_on_the_device(rig):
    image, pixels = Stored(rig, "resident"), noise(500, 700, 4)
    image.put(pixels)

    def uploaded_by(action):
        before = rig.traced("upload")
        action()
        return rig.traced("upload") - before

    def view():
        assert np.array_equal(image.view(ops="invert,flip", executor="opencl"), reference())

    def reference():
        return image.view(ops="invert,flip", executor="openmp")

    def edit(ops, executor):
        return lambda: apply_patch(
            pixels, image.send("POST", ops=ops, format="npy", executor=executor)
        )

    tables = 8192
    assert uploaded_by(view) >= pixels.size
    assert uploaded_by(view) < tables
    for ops in "circle(x=300,y=200,radius=70,color=ff000080)", "invert":
        assert uploaded_by(edit(ops, "opencl")) < tables
        assert uploaded_by(view) < tables
    assert uploaded_by(edit("circle(x=64,y=64,radius=9)", "openmp")) == 0
    assert 128 * 128 * 4 <= uploaded_by(view) < 128 * 128 * 4 + tables
    assert np.array_equal(image.view(), pixels)


@pytest.mark.parametrize("stage", ["upload", "copy", "download"])
def test_a_failed_edit_leaves_no_trace_on_the_device(rig, stage):
    image, pixels = Stored(rig, "trace", stage), noise(200, 200)
    image.put(pixels)
    if stage != "upload":
        image.view(ops="invert", executor="opencl")
    with broken(rig.folder, stage, OUT_OF_RESOURCES):
        response = image.send("POST", ops="circle(x=90,y=90,radius=50)", executor="opencl")
        assert_problem(response, 503, "executor_unavailable")
    assert np.array_equal(image.view(ops="invert", executor="opencl"), 255 - pixels)


def test_views_on_the_device_tear_nothing_among_edits(rig):
    image = Stored(rig, "racing")
    image.put(width=200, height=140, type="u8", color="black")

    def edit():
        for level in range(1, 40):
            ops = f"circle(x=100,y=70,radius=68,color={level:06x})"
            image.edit(ops, executor="opencl" if level % 3 else "openmp")

    def view():
        levels = []
        for _ in range(30):
            disc = 255 - image.view(ops="invert", executor="opencl")[25:115, 55:145, 2]
            assert disc.min() == disc.max()
            levels.append(disc[0, 0])
        assert levels == sorted(levels)

    together(edit, view, view, view)
    assert image.view(ops="invert", executor="opencl")[70, 100, 2] == 255 - 39
