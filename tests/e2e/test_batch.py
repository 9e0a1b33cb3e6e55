"""Many inputs in one request."""

import functools
import io
import json
import threading
import zipfile

import numpy as np
import pytest
from PIL import Image

from daemon import Daemon, assert_problem, from_npy, to_npy
from parts import assert_same_answer, encoded, files_of, parts_of, unzipped
from shim import ShimmedDaemon, needs_shim
from stored import Stored, noise, together

MIXED = [
    encoded(noise(40, 60), "JPEG"),
    encoded(noise(33, 21, 4), "PNG"),
    to_npy(noise(8, 9, 1).astype(np.float32) / 255),
    encoded(noise(50, 30), "WEBP"),
]
BAD = [MIXED[0][:700], b"no picture", b""]


def post(daemon, inputs, others=None, **options):
    files = [("image", (f"file{n}.bin", file)) for n, file in enumerate(inputs)]
    return daemon.post("/v1/batch", params=options, files=files + list((others or {}).items()))


def stacked(response):
    assert response.status_code == 200, response.text
    assert response.headers["Content-Type"] == "application/x-npy"
    return from_npy(response.content)


def test_each_part_is_the_same_request_alone(daemon, executor):
    options = {"ops": "resize(width=16),invert", "executor": executor, "exact": True}
    response = post(daemon, MIXED, **options)
    parts = parts_of(response)
    assert response.headers["Rasterd-Executor"] == executor
    assert list(parts) == ["0", "1", "2", "3"]
    assert [part.filename for part in parts.values()] == ["0.jpg", "1.png", "2.npy", "3.webp"]
    for file, part in zip(MIXED, parts.values(), strict=True):
        assert_same_answer(part, daemon.post("/v1/process", params=options, data=file))
    assert post(daemon, MIXED, **options | {"executor": "openmp"}).content == response.content


def test_with_outputs_the_parts_have_both_names(daemon, executor):
    outputs = json.dumps([{"name": "s", "ops": "resize(width=5)"}, {"name": "i", "ops": "info"}])
    options = {"ops": "flip", "outputs": outputs, "executor": executor, "exact": True}
    parts = parts_of(post(daemon, [MIXED[0], BAD[1], MIXED[1]], **options))
    assert list(parts) == ["0.s", "0.i", "1", "2.s", "2.i"]
    for index, file in [(0, MIXED[0]), (2, MIXED[1])]:
        for name, part in parts_of(daemon.post("/v1/process", params=options, data=file)).items():
            found = parts[f"{index}.{name}"]
            assert (found.filename, found.content) == (f"{index}.{part.filename}", part.content)


def test_a_bad_input_fails_alone_in_a_form_and_in_a_zip(daemon, executor):
    inputs = [MIXED[0], *BAD, MIXED[2], MIXED[1]]
    options = {"ops": "crop(x=10,width=5,height=5)", "executor": executor, "exact": True}
    parts = parts_of(post(daemon, inputs, **options))
    for index, status in [(1, 422), (2, 415), (3, 400), (4, 400)]:
        part = parts[str(index)]
        assert part.filename == f"{index}.json"
        assert part.headers["Content-Type"] == "application/problem+json"
        assert json.loads(part.content)["status"] == status
    for index in (0, 5):
        single = daemon.post("/v1/process", params=options, data=inputs[index])
        assert_same_answer(parts[str(index)], single)
    assert unzipped(post(daemon, inputs, archive="zip", **options)) == files_of(parts)
    assert len(parts_of(post(daemon, BAD, **options))) == len(BAD)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((5, 7), np.uint8), ((5, 7, 3), np.uint16), ((1, 1, 4), np.float32)]
)
@pytest.mark.parametrize("count", [1, 6])
def test_a_stack_is_numpys(daemon, executor, shape, dtype, count):
    arrays = np.random.default_rng(count).integers(0, 256, (count, *shape)).astype(dtype)
    response = post(
        daemon, map(to_npy, arrays), ops="rotate(angle=180)", stack=True, executor=executor
    )
    assert response.content == to_npy(np.ascontiguousarray(arrays[:, ::-1, ::-1]))
    assert response.headers["Rasterd-Width"] == str(shape[1])


CROP = "crop(width=12,height=9,gravity=center)"
NORMALIZE = "normalize(mean=0.4,0.5,0.6,std=0.25)"


@pytest.mark.tsan
@pytest.mark.parametrize(
    "options",
    [
        {"ops": f"resize(height=20),{CROP},{NORMALIZE}", "layout": "chw", "dtype": "f16"},
        {"ops": f"{CROP},{NORMALIZE}"},
        {"ops": f"{NORMALIZE},{CROP},flip", "layout": "chw"},
        {"ops": f"{CROP},pad(left=1,color=ff0000)", "dtype": "f16"},
        {"ops": f"trim,{CROP},grayscale", "layout": "chw", "dtype": "u16"},
    ],
)
def test_a_stack_holds_what_each_input_gives_alone(daemon, executor, options):
    """Four clients at once, so that each lane serves several stacks in turn."""
    files = [encoded(noise(30 + n, 50 - n, seed=n), ["JPEG", "PNG"][n % 2]) for n in range(4)]
    alone = {"format": "npy", "executor": "openmp", "exact": True}
    arrays = [
        from_npy(daemon.post("/v1/process", params=options | alone, data=file).content)
        for file in files
    ]

    def check(order):
        inputs = [files[n] for n in order]
        response = post(daemon, inputs, stack=True, executor=executor, exact=True, **options)
        assert response.content == to_npy(np.stack([arrays[n] for n in order]))

    orders = np.random.default_rng(0).integers(len(files), size=(4, 40))
    together(*[functools.partial(check, order) for order in orders])


def test_a_stack_of_inputs_that_take_unlike_steps(daemon, executor):
    """A device runs them side by side. The first skips a resize, and the others differ in size."""
    sizes = [(90, 120), (9, 700), (700, 9), (150, 200), (2100, 60)]
    files = [encoded(noise(*size, seed=n), "JPEG") for n, size in enumerate(sizes)]
    resizes = "resize(width=120,height=90,fit=fill),resize(width=70,height=50,fit=fill)"
    options = {"ops": resizes, "format": "npy", "executor": "openmp"}
    arrays = [from_npy(daemon.post("/v1/process", params=options, data=f).content) for f in files]
    response = post(daemon, files * 12, stack=True, **options | {"executor": executor})
    assert np.array_equal(stacked(response), arrays * 12)


def test_bare_samples_are_stacked(daemon):
    arrays = [noise(4, 6, seed=seed) for seed in range(3)]
    options = {"input_shape": "6x4x3", "stack": True, "format": "npy"}
    response = post(daemon, [array.tobytes() for array in arrays], **options)
    assert np.array_equal(stacked(response), arrays)
    assert "Rasterd-Warning" not in response.headers


def test_a_stack_fails_with_any_input_and_names_it(daemon, executor):
    def stack(odd):
        good = to_npy(noise(4, 6))
        return post(daemon, [good, good, odd, good], ops="invert", stack=True, executor=executor)

    assert_problem(stack(BAD[0]), 422, "damaged_image", "input 2", "file2.bin")
    for odd in [noise(6, 4), noise(4, 6, 4), noise(4, 6).astype(np.uint16)]:
        assert_problem(stack(to_npy(odd)), 400, "bad_parameter", "input 2", "file2.bin")


@pytest.mark.parametrize(
    "options",
    [
        {"format": "png"},
        {"archive": "zip"},
        {"outputs": '[{"name":"a"}]'},
        {"ops": "info"},
        {"ops": "harris(output=both)"},
    ],
)
def test_what_does_not_go_with_a_stack(daemon, options):
    assert_problem(post(daemon, MIXED[:1], stack=True, **options), 400, "bad_parameter", "stack")


def test_what_is_wrong_for_every_input_fails_the_request(daemon):
    assert_problem(daemon.post("/v1/batch", data=MIXED[0]), 400, "bad_request", '"image"')
    assert_problem(post(daemon, [], {"photo": MIXED[0]}), 400, "bad_request", '"image"')
    assert_problem(post(daemon, MIXED, ops="blur(radius=0)"), 400, "bad_parameter", "radius")
    assert_problem(post(daemon, MIXED, {"spare": MIXED[0]}), 400, "bad_request", "spare")
    assert_problem(daemon.get("/v1/batch"), 405, "method_not_allowed")
    twice = daemon.post("/v1/process", files=[("image", file) for file in MIXED])
    assert_problem(twice, 400, "bad_request", "/v1/batch")


def test_a_file_part_serves_every_input(daemon, executor):
    arrays, logo = np.stack([noise(20, 30, seed=seed) for seed in range(9)]), noise(4, 5, seed=99)
    options = {"ops": "blend(source=logo,x=2,y=3)", "stack": True, "executor": executor}
    response = post(daemon, map(to_npy, arrays), {"logo": encoded(logo, "PNG")}, **options)
    arrays[:, 3:7, 2:7] = logo
    assert np.array_equal(stacked(response), arrays)


def test_an_operation_may_name_the_input_itself(daemon, executor):
    arrays = np.stack([noise(6, 8, seed=seed) for seed in range(3)])
    options = {"ops": "invert,blend(source=image,x=4)", "stack": True, "executor": executor}
    expected = np.concatenate([255 - arrays[:, :, :4], arrays[:, :, :4]], axis=2)
    assert np.array_equal(stacked(post(daemon, map(to_npy, arrays), **options)), expected)


@pytest.mark.tsan
def test_a_batch_sees_one_snapshot_of_the_stored_images(daemon, executor):
    layer, done = Stored(daemon, f"batch-{executor}", "layer"), threading.Event()
    layer.put(np.zeros((8, 8), np.uint8))

    def change():
        level = 0
        while not done.is_set():
            level += 1
            layer.put(np.full((8, 8), level % 256, np.uint8), priority="high")

    def read():
        options = {"ops": "blend(source=layer)", "group": f"batch-{executor}", "executor": executor}
        seen = set()
        try:
            while len(seen) < 3:
                batch = stacked(post(daemon, [to_npy(noise(8, 8, 1))] * 100, stack=True, **options))
                [level] = np.unique(batch)
                seen.add(level)
        finally:
            done.set()

    together(change, read)


def test_the_limits_on_inputs_and_other_files(daemon):
    pixels = np.random.default_rng(0).integers(0, 256, (1025, 1, 2), np.uint8)
    inputs, options = list(map(to_npy, pixels)), {"ops": "invert", "executor": "openmp"}
    parts = parts_of(post(daemon, inputs[:1024], **options))
    assert list(parts) == list(map(str, range(1024)))
    assert np.array_equal([from_npy(part.content) for part in parts.values()], 255 - pixels[:1024])
    assert_problem(post(daemon, inputs, **options), 413, "too_large", "1024")
    others = {f"f{n}": inputs[0] for n in range(257)}
    assert_problem(post(daemon, inputs[:1], others), 413, "too_large", "256")


@pytest.mark.parametrize("count", [7, 200])
def test_many_parts_after_a_request_line_that_nearly_fills_the_connections_memory(daemon, count):
    options = {"input_shape": "1x1x1", "format": "raw", "executor": "openmp", "_": "x" * 126_000}
    inputs = [bytes([n]) for n in range(count)]
    assert [part.content for part in parts_of(post(daemon, inputs, **options)).values()] == inputs


@pytest.mark.slow
def test_a_zip_of_more_files_than_its_plain_directory_can_count(daemon):
    outputs = json.dumps([{"name": f"n{n}"} for n in range(64)])
    options = {"outputs": outputs, "archive": "zip", "input_shape": "2x1x1", "format": "raw"}
    inputs = [n.to_bytes(2, "big") for n in range(1024)]
    response = post(daemon, inputs, executor="openmp", **options)
    assert response.status_code == 200, response.text
    assert b"PK\6\6" in response.content[-100:]
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    assert len(archive.namelist()) == 65536
    assert archive.read("1023.n63.raw") == inputs[1023]


def test_a_batch_larger_than_memory_goes_through_in_pieces():
    """Decoded, the pictures are 300 MB."""
    levels = [40 * (n % 5) for n in range(100)]
    files = {
        level: encoded(np.full((1000, 1000, 3), level, np.uint8), "JPEG") for level in set(levels)
    }
    inputs = [files[level] for level in levels]
    with Daemon("--executors", "openmp", "--memory", "64M", "--timeout", "3m") as small:
        batch = stacked(post(small, inputs, ops="resize(width=8)", stack=True, exact=True))
        assert batch.shape == (100, 8, 8, 3)
        assert np.array_equal(batch.min((1, 2, 3)), levels)
        assert np.array_equal(batch.max((1, 2, 3)), levels)
        # The answer, though, must fit.
        assert_problem(post(small, inputs, stack=True), 413, "too_large", "memory")


@pytest.mark.slow
def test_a_batch_that_fills_the_memory_by_itself_is_not_told_to_try_again():
    outputs = json.dumps([{"name": f"n{n}", "format": "jpeg"} for n in range(64)])
    with Daemon("--executors", "openmp", "--memory", "64M", "--timeout", "3m") as small:
        response = post(small, [to_npy(noise(2, 2))] * 1024, outputs=outputs)
        assert_problem(response, 413, "too_large", "memory")


def test_a_batch_of_jpegs_is_decoded_by_the_device(daemon, tmp_path):
    if not any(device["executor"] == "opencl" for device in daemon.devices()):
        pytest.skip("no opencl device")
    needs_shim()
    inputs = [encoded(noise(768, 1024, seed=seed) // 8, "JPEG") for seed in range(5)]
    with ShimmedDaemon(tmp_path) as card:
        batch = stacked(post(card, inputs, ops="invert", stack=True, executor="opencl"))
        assert card.metric("rasterd_gpu_jpeg_decodes_total") == len(inputs)
    assert np.array_equal(255 - batch, [Image.open(io.BytesIO(file)) for file in inputs])
