"""The recipes for models' inputs, against torchvision's transforms as they work on Pillow."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from convert import decode
from parts import encoded
from samples import noise, scene

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CLIP = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
PLAIN = (0, 0, 0), (1, 1, 1)


def resized_and_cropped(picture, short, side, resample):
    long = int(short * max(picture.size) / min(picture.size))
    size = (short, long) if picture.width <= picture.height else (long, short)
    left, top = (round((length - side) / 2) for length in size)
    return picture.resize(size, resample).crop((left, top, left + side, top + side))


def imagenet(side=224):
    short = side * 256 // 224
    chain = f"resize(width={short},height={short},fit=outside,filter=bilinear)"
    chain += f",crop(width={side},height={side},gravity=center)"
    return (
        chain,
        IMAGENET,
        lambda picture: resized_and_cropped(picture, short, side, Image.BILINEAR),
    )


def clip(side=224):
    chain = f"resize(width={side},height={side},fit=outside,filter=bicubic)"
    chain += f",crop(width={side},height={side},gravity=center)"
    return chain, CLIP, lambda picture: resized_and_cropped(picture, side, side, Image.BICUBIC)


def yolo(side=640):
    chain = f"resize(width={side},height={side},fit=pad,filter=bilinear,color=727272)"
    grey = (114, 114, 114)
    return chain, PLAIN, lambda picture: ImageOps.pad(picture, (side, side), Image.BILINEAR, grey)


def assert_follows(daemon, recipe, data, **options):
    chain, (mean, std), transform = recipe
    chain += f",convert(channels=3),normalize(mean={list(mean)},std={list(std)})"
    tensor = decode(daemon, data, ops=chain, layout="chw", **options)
    picture = Image.open(io.BytesIO(data)).convert("RGB")
    wanted = np.asarray(transform(picture))
    levels = (tensor.transpose(1, 2, 0) * std + mean) * 255
    assert levels.shape == wanted.shape
    assert np.abs(levels - wanted).max() <= 1.001, picture.size


@pytest.mark.parametrize("recipe", [imagenet, clip, yolo])
def test_any_size_has_their_geometry(daemon, recipe):
    """In noise, a fraction of a pixel's shift is many levels. Multiples of 16 make many ties."""
    if recipe is clip:
        # Older versions clip the overshoot of a tall picture's axes in the other order.
        pytest.importorskip("PIL", minversion="13")
    random = np.random.default_rng(2)
    sizes = [*random.integers(8, 150, (70, 2)), *(random.integers(1, 10, (70, 2)) * [[4, 16]])]
    for turn, size in enumerate(sizes):
        width, height = size[:: 1 if turn % 2 else -1]
        data = encoded(noise(np.uint8, 3, width, height, seed=turn), "PNG")
        assert_follows(daemon, recipe(28), data)


@pytest.mark.parametrize("recipe", [imagenet, clip, yolo])
def test_photos_have_their_values(daemon, executor, recipe):
    for width, height in [(500, 375), (333, 500), (1600, 1203), (120, 97)]:
        photo = scene(width, height)
        photo[20:60, 40:90], photo[30:50, 50:80] = 0, 255
        for pixels in (photo, photo[..., 1]):
            assert_follows(daemon, recipe(), encoded(pixels, "JPEG"), executor=executor)


def test_the_references_are_torchvisions():
    transforms = pytest.importorskip("torchvision.transforms")
    for width, height in np.random.default_rng(3).integers(200, 700, (40, 2)):
        picture = Image.fromarray(noise(np.uint8, 3, width, height))
        for recipe, short, resample in [
            (imagenet, 256, Image.BILINEAR),
            (clip, 224, Image.BICUBIC),
        ]:
            steps = [transforms.Resize(short, resample), transforms.CenterCrop(224)]
            assert transforms.Compose(steps)(picture) == recipe()[2](picture)
