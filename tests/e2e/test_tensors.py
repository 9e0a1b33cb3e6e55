"""normalize, the layouts and types of arrays, and PyTorch's pooling, against numpy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from convert import convert, decode
from daemon import assert_problem, from_npy, to_npy
from parts import encoded
from samples import KINDS, TYPES, from_unit, full_scale, noise, to_unit

MEAN, STD = (0.485, 0.456, 0.406, 0.5), (0.229, 0.224, 0.225, 4)


def listed(numbers):
    return ",".join(map(str, numbers))


def post(daemon, array, **options):
    return daemon.post("/v1/process", params=options, data=to_npy(array))


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_normalize(daemon, executor, dtype, channels):
    image, mean, std = noise(dtype, channels), MEAN[:channels], STD[:channels]
    chain = f"normalize(mean={listed(mean)},std={listed(std)})"
    result = daemon.run(image, chain, executor=executor)
    assert result.dtype == np.float32
    assert_allclose(to_unit(result), (to_unit(image) - mean) / std, atol=1e-6)
    assert_array_equal(result, daemon.run(image, chain, executor="openmp"))


@pytest.mark.parametrize("mean", ["0.5", "0.5,0.5,0.5"])
def test_normalize_keeps_alpha_that_has_no_number(daemon, mean):
    image = noise(np.uint8, 4)
    wanted = (to_unit(image) - [0.5, 0.5, 0.5, 0]) / [2, 2, 2, 1]
    assert_allclose(daemon.run(image, f"normalize(mean={mean},std=2)"), wanted, atol=1e-6)


def test_normalize_answers_npy_by_default(daemon):
    image = noise(np.uint8, 3)
    response = daemon.post("/v1/normalize?mean=1", data=encoded(image, "PNG"))
    assert_allclose(from_npy(response.content), to_unit(image) - 1, atol=1e-6)


@pytest.mark.parametrize(
    ("channels", "arguments", "words"),
    [
        (3, "mean=1,2", "2 numbers"),
        (1, "std=1,2,3", "convert(channels=3)"),
        (3, "std=1,0,1", "std"),
    ],
)
def test_normalize_refuses(daemon, channels, arguments, words):
    response = post(daemon, noise(np.uint8, channels), ops=f"normalize({arguments})")
    assert_problem(response, 400, "bad_parameter", words)


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_channels_first_are_written_and_read(daemon, dtype, channels):
    image = noise(dtype, channels)
    planes = np.ascontiguousarray(image.transpose(2, 0, 1))
    assert convert(daemon, to_npy(image), "npy", layout="chw") == to_npy(planes)
    assert convert(daemon, to_npy(image), "raw", layout="chw") == planes.tobytes()
    bare = {
        "input_shape": f"53x38x{channels}",
        "input_type": ["u8", "u16", "f32"][TYPES.index(dtype)],
    }
    for data, options in [
        (to_npy(planes), {}),
        (to_npy(np.asfortranarray(planes)), {}),
        (planes.tobytes(), bare),
    ]:
        assert convert(daemon, data, "raw", input_layout="chw", **options) == image.tobytes()


def test_two_axes_are_rows_and_columns_in_any_layout(daemon):
    image = noise(np.uint8, 1)[..., 0]
    assert_array_equal(decode(daemon, to_npy(image), input_layout="chw"), image)


def test_the_wrong_layout_is_named(daemon):
    image = np.zeros((3, 8, 8), np.uint8)
    assert_problem(post(daemon, image), 415, "unsupported_format", "input_layout=chw")
    response = post(daemon, image.T, input_layout="chw")
    assert_problem(response, 415, "unsupported_format", "input_layout=hwc")


def floats_around_every_half():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = halves + np.diff(halves, append=np.float32(65536)) / 2
    sizes = np.stack(
        [halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), halves * 1e9]
    )
    return np.stack([sizes, -sizes, sizes * 1e-9], axis=2).astype(np.float32)


@pytest.mark.parametrize("layout", ["hwc", "chw"])
def test_halves_are_rounded_as_numpy_does(daemon, executor, layout):
    floats = floats_around_every_half()
    with np.errstate(over="ignore"):
        wanted = floats.astype(np.float16)
    wanted = np.ascontiguousarray(wanted.transpose(2, 0, 1) if layout == "chw" else wanted)
    options = {"dtype": "f16", "layout": layout, "executor": executor}
    response = post(daemon, floats, **options)
    assert response.headers["Rasterd-Type"] == "f16"
    assert response.content == to_npy(wanted)
    files = {"image": to_npy(floats)}
    response = daemon.post("/v1/batch?stack=true", params=options, files=files)
    assert response.content == to_npy(wanted[None])


@pytest.mark.parametrize("dtype", TYPES)
def test_dtype_keeps_full_scale(daemon, dtype):
    image = noise(dtype, 3)
    for name, wanted in zip(["u8", "u16", "f32", "f16"], [*TYPES, np.float16], strict=True):
        result = decode(daemon, to_npy(image), dtype=name)
        assert result.dtype == wanted
        scale = 1 if name == "f16" else full_scale(wanted)
        step = {"f32": 1e-7, "f16": 2**-12}.get(name, 0.51 / scale)
        assert_allclose(result.astype(float) / scale, to_unit(image), atol=step * 1.01)


@pytest.mark.parametrize("option", [{"layout": "chw"}, {"dtype": "f16"}])
@pytest.mark.parametrize("name", ["png", "tiff", "rgba8"])
def test_other_formats_ignore_them_and_say_so(daemon, option, name):
    image = noise(np.uint8, 4)
    response = post(daemon, image, format=name, **option)
    assert response.headers["Rasterd-Warning"] == "option-ignored"
    assert response.content == post(daemon, image, format=name).content


def pooled(image, size, stride, padding, partial, mode):
    def windows(length):
        end = length if partial else length + padding - size + 1
        return [slice(max(start, 0), start + size) for start in range(-padding, end, stride)]

    reduce = getattr(np, mode)
    rows, columns = windows(image.shape[0]), windows(image.shape[1])
    values = [[reduce(image[y, x].astype(float), (0, 1)) for x in columns] for y in rows]
    return np.array(values) if image.dtype == np.float32 else np.floor(np.array(values) + 0.5)


def test_pool_with_padding_and_whole_windows(daemon, executor):
    random = np.random.default_rng(16)
    for turn in range(60):
        size = int(random.choice([1, 2, 2, 3, 5, 8]))
        stride, padding = int(random.choice([1, 2, 2, size, 9])), int(random.integers(size))
        partial, mode = bool(turn % 2), random.choice(["max", "min", "mean"])
        shape = (*random.integers(8, 22, 2), random.choice([1, 2, 3, 4, 7]))
        image = from_unit(random.uniform(-1 if turn % 3 == 2 else 0, 1, shape), TYPES[turn % 3])
        chain = f"pool(size={size},stride={stride},padding={padding},partial={partial},mode={mode})"
        result = np.atleast_3d(daemon.run(image, chain, executor=executor, alpha=False))
        wanted = pooled(image, size, stride, padding, partial, mode)
        assert result.shape == wanted.shape, chain
        assert_allclose(result, wanted, atol=1e-6, err_msg=chain)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [("size=3,padding=3", "padding"), ("size=40,partial=false", "38 pixels")],
)
def test_pool_refuses_empty_windows(daemon, arguments, words):
    response = post(daemon, noise(np.uint8, 1), ops=f"pool({arguments})")
    assert_problem(response, 400, "bad_parameter", words)
