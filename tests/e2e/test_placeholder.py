"""placeholder, against the reference encoders of BlurHash and ThumbHash."""

import base64
import inspect
import io
import json
from zipfile import ZipFile

import blurhash
import numpy as np
import pytest
import thumbhash
from PIL import Image

from daemon import to_npy
from samples import KINDS, from_unit, noise, scene, to_unit


def placeholder(daemon, file, **options):
    answer = daemon.post("/v1/placeholder", params=options, data=file)
    assert answer.status_code == 200, answer.text
    return answer.json()


def reference_thumbhash(rgba):
    """The package's encoder lacks a pair of brackets, and so fails on any picture with alpha."""
    source = inspect.getsource(thumbhash.rgba_to_thumb_hash)
    scope = dict(vars(thumbhash))
    exec(source.replace("else 1.0, [], 1.0", "else (1.0, [], 1.0)"), scope)
    height, width = rgba.shape[:2]
    return bytes(scope["rgba_to_thumb_hash"](width, height, rgba.ravel().tolist()))


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_a_small_picture_gets_the_hashes_of_the_references(daemon, executor, dtype, channels):
    width, height = [(31, 20), (9, 28), (22, 22), (100, 7)][channels - 1]
    planes = np.dstack([scene(width, height, channels), scene(width, height, 9)[..., 0]])
    image = planes[..., [[0], [0, 3], [0, 1, 2], [0, 1, 2, 3]][channels - 1]]
    rgba = Image.fromarray(image.squeeze()).convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", rgba.size, "white"), rgba).convert("RGB")

    found = placeholder(daemon, to_npy(from_unit(to_unit(image), dtype)), executor=executor)
    assert list(found) == ["width", "height", "color", "blurhash", "thumbhash"]
    assert (found["width"], found["height"]) == (width, height)
    assert found["blurhash"] == blurhash.encode(np.asarray(on_white), 4, 3)
    assert base64.b64decode(found["thumbhash"], validate=True) == reference_thumbhash(
        np.asarray(rgba)
    )


def test_a_large_turned_jpeg_is_described_upright_and_at_full_size(daemon, executor):
    upright = Image.fromarray(scene()).resize((2403, 1601))
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x112] = 6
    upright.rotate(90, expand=True).save(file, "JPEG", exif=exif)
    found = placeholder(daemon, file.getvalue(), executor=executor)
    assert (found["width"], found["height"]) == upright.size

    ideal = blurhash.encode(np.asarray(upright.resize((100, 67), Image.BOX)), 4, 3)
    shown = [np.array(blurhash.decode(text, 12, 8)) for text in (found["blurhash"], ideal)]
    assert np.abs(shown[0] - shown[1]).mean() < 2


def test_the_colour_is_the_dominant_one_and_not_the_mean(daemon):
    random = np.random.default_rng(1)
    image = np.full((100, 100, 4), 255, np.uint8)
    # The noise spreads the commonest colour over both sides of multiples of 16.
    image[:30, :, :3] = random.normal((32, 96, 208), 3, (30, 100, 3)).round()
    image[30:50, :, :3] = (250, 10, 10)
    image[65:] = (0, 255, 0, 0)
    assert placeholder(daemon, to_npy(image))["color"] == "#2060d0"


@pytest.mark.parametrize("color", ["000000", "ffffff", "0f10f0", "7f8081"])
def test_one_colour_is_answered_exactly(daemon, color):
    image = np.full((130, 250, 3), list(bytes.fromhex(color)), np.uint8)
    assert placeholder(daemon, to_npy(image))["color"] == "#" + color


def test_a_transparent_picture_has_a_placeholder(daemon):
    image = noise(np.uint8, 4) * np.array([1, 1, 1, 0], np.uint8)
    found = placeholder(daemon, to_npy(image))
    assert base64.b64decode(found["thumbhash"]) == reference_thumbhash(image)


def test_a_placeholder_is_one_of_several_outputs(daemon):
    file = io.BytesIO()
    Image.fromarray(scene()).resize((2403, 1601)).save(file, "JPEG")
    outputs = [{"name": f"w{width}", "ops": f"resize(width={width})"} for width in (90, 1200)]
    outputs.append({"name": "blur", "ops": "placeholder"})
    params = {"outputs": json.dumps(outputs), "archive": "zip"}
    answer = daemon.post("/v1/process", params=params, data=file.getvalue())
    found = json.loads(ZipFile(io.BytesIO(answer.content)).read("blur.json"))
    assert (found["width"], found["height"]) == (2403, 1601)
