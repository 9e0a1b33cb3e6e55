"""alpha=false: every channel is data, and none weights another."""

import io

import numpy as np
import pytest
import pyvips
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, TiffImagePlugin

from convert import convert, decode
from daemon import assert_problem, from_npy, to_npy
from samples import TYPES, assert_within, correlate, noise, to_unit

CHAINS = [
    "resize(width=7)",
    "resize(width=40,height=30,fit=pad,filter=bicubic)",
    "resize(scale=1.7,filter=nearest)",
    "resize(scale=0.6,linear=true)",
    "gaussian(sigma=1.5)",
    "blur(radius=1)",
    "blur(radius=5)",
    "sharpen(amount=0.5)",
    "convolve(kernel=0,-1,0,1,1,0,0,0,0,offset=0.1)",
    "pool",
    "pool(size=7,stride=2,mode=mean)",
    "median(radius=2)",
    "morphology(mode=open,shape=disc)",
    "pixelate(size=3)",
    "crop(x=3,y=1,width=9),flip",
    "rotate(angle=90),rotate(angle=20)",
    "affine(matrix=1.2,0.3,-4,0.1,0.9,2,filter=nearest,color=606060)",
    "perspective(from=2,1,25,-2,19,12,-3,14,filter=bicubic)",
    "pad(left=2,top=1)",
    "pad(size=1,color=606060)",
    "invert",
    "adjust(contrast=1.4,gamma=2,saturation=2),invert",
    "convert(type=u16,range=0.2,200)",
    "normalize(mean=0.5,std=2)",
    "flatten",
]


def post(daemon, array, **options):
    return daemon.post("/v1/process", params={"alpha": False} | options, data=to_npy(array))


@pytest.mark.parametrize("chain", CHAINS)
def test_each_channel_fares_as_it_would_alone(daemon, executor, chain):
    for dtype, channels in [
        (np.uint8, 2),
        (np.uint8, 4),
        (np.uint8, 5),
        (np.uint16, 70),
        (np.float32, 6),
    ]:
        image = noise(dtype, channels, 21, 13)
        result = daemon.run(image, chain, alpha=False, executor=executor)
        assert result.shape[2] == channels
        assert_array_equal(result, daemon.run(image, chain, alpha=False, executor="openmp"))
        for c in (0, channels - 1):
            alone = daemon.run(image[..., c], chain, alpha=False, executor="openmp")
            assert alone.ndim == 2
            assert_within(to_unit(result[..., c]), to_unit(alone), result.dtype)


def test_every_operation_keeps_the_channels_or_says_why_not(daemon):
    image = noise(np.uint8, 9, 160, 120)
    for op in daemon.get("/v1/ops").json()["ops"]:
        if "logo" in op["example"]:
            continue
        response = post(daemon, image, ops=op["example"])
        if response.status_code != 200:
            assert_problem(response, 400, "bad_parameter", op["name"], "9 channels")
        elif response.headers["Content-Type"] != "application/json":
            assert from_npy(response.content).shape[2] == 9, op["name"]
    response = post(daemon, image, ops="crop(width=9,gravity=smart)")
    assert_problem(response, 400, "bad_parameter", "smart", "convert(channels=3)")
    response = post(daemon, image, ops="invert(mask=image)")
    assert_problem(response, 400, "bad_parameter", "mask", "9 channels")
    for call in ("blend(source=image)", "invert(mask=image)"):
        options = {"ops": f"convert(channels=3),{call}", "alpha": False}
        response = daemon.post("/v1/process", params=options, files={"image": to_npy(image)})
        assert_problem(response, 400, "bad_parameter", "'image' has 9 channels")


def test_a_flow_field_keeps_its_vectors(daemon, executor):
    flow = np.broadcast_to(np.float32([3, 0]), (40, 60, 2))
    result = daemon.run(flow, "resize(width=30),gaussian,blur", alpha=False, executor=executor)
    assert_allclose(result, flow[:20, :30], atol=1e-5)


def test_4096_channels_are_pooled_filtered_and_resized(daemon, executor):
    planes = np.random.default_rng(1).normal(size=(4096, 6, 8)).astype(np.float32)
    image = planes.transpose(1, 2, 0)
    blocks = image.reshape(3, 2, 4, 2, -1)
    for chain, wanted in [
        ("pool", blocks.max((1, 3))),
        ("resize(scale=0.5,filter=box)", blocks.mean((1, 3))),
        ("convolve(kernel=1,2,-1,width=3)", correlate(image, np.array([[1, 2, -1]]))),
    ]:
        options = {"input_layout": "chw", "layout": "chw", "alpha": False, "executor": executor}
        result = daemon.run(planes, chain, **options)
        assert_allclose(result.transpose(1, 2, 0), wanted, atol=1e-5)


def test_each_band_is_normalized_by_its_own_numbers(daemon, executor):
    image, means = noise(np.uint16, 13), np.arange(13) / 16
    chain = f"normalize(mean={means.tolist()},std=0.5)"
    result = daemon.run(image, chain, alpha=False, executor=executor)
    assert_allclose(result, (to_unit(image) - means) * 2, atol=1e-6)


def test_convert_keeps_the_first_bands(daemon, executor):
    image = noise(np.uint8, 7)
    for count in (1, 2, 3, 4):
        result = daemon.run(image, f"convert(channels={count})", alpha=False, executor=executor)
        assert_array_equal(np.atleast_3d(result), image[..., :count])
    response = post(daemon, image[..., :2], ops="convert(channels=3)")
    assert_problem(response, 400, "bad_parameter", "2 channels")


def test_the_limits_on_channels(daemon):
    many = np.zeros((5, 5, 4097), np.uint8)
    assert_problem(post(daemon, many), 415, "unsupported_format", "4096")
    assert_problem(
        post(daemon, many[..., :5], alpha=True), 415, "unsupported_format", "alpha=false"
    )
    bare = noise(np.uint8, 12, 3, 2)
    assert_array_equal(decode(daemon, bare.tobytes(), input_shape="3x2x12", alpha=False), bare)
    response = daemon.post("/v1/process?input_shape=3x2x12", data=bare.tobytes())
    assert_problem(response, 400, "bad_parameter", "alpha=false")


@pytest.mark.parametrize("channels", [2, 4, 5, 300])
@pytest.mark.parametrize("dtype", TYPES)
def test_a_tiff_keeps_every_band(daemon, dtype, channels):
    image = noise(dtype, channels, 9, 7)
    data = convert(daemon, to_npy(image), "tiff", alpha=False)
    assert_array_equal(pyvips.Image.new_from_buffer(data, "").numpy(), image)
    tags, file = TiffImagePlugin.ImageFileDirectory_v2(data[:8]), io.BytesIO(data)
    file.seek(tags.next)
    tags.load(file)
    assert set(tags[TiffImagePlugin.EXTRASAMPLES]) == {0}, "an extra band is no alpha"
    assert_array_equal(decode(daemon, data, alpha=False, ops="flip(axis=y)"), image[::-1])


def test_picture_formats_take_up_to_four_bands(daemon):
    image = np.full((8, 8, 4), (200, 100, 50, 0), np.uint8)
    response = post(daemon, image, ops="blur", format="png")
    assert_array_equal(Image.open(io.BytesIO(response.content)), image)
    assert "Rasterd-Warning" not in response.headers
    response = post(daemon, image, format="jpeg")
    assert_allclose(Image.open(io.BytesIO(response.content)), image[..., :3], atol=2)
    assert response.headers["Rasterd-Warning"] == "bands-dropped"
    for name in ("png", "gif", "auto"):
        response = post(daemon, noise(np.uint8, 5), format=name)
        assert_problem(response, 400, "bad_parameter", "5 channels", "npy")


def test_a_stored_image_is_viewed_as_data(daemon):
    flow = np.broadcast_to(np.float32([3, 0]), (8, 8, 2))
    path = "/v1/images/bands/flow"
    assert daemon.put(path, data=to_npy(flow)).status_code == 201
    response = daemon.get(path, params={"ops": "resize(width=4)", "alpha": False, "format": "npy"})
    assert_allclose(from_npy(response.content), flow[:4, :4], atol=1e-5)
    daemon.delete(path)
