"""WebP decoding on a GPU gives the CPU's pixels, and leaves it the other kinds and the errors."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps

import test_gpu_jpeg
from daemon import from_npy
from test_gpu_jpeg import PROFILE, opened, picture

card = test_gpu_jpeg.card


def to_webp(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "WEBP", **options)
    return file.getvalue()


def answer(card, file, decodes, **options):
    before = card.daemon.metric("rasterd_gpu_webp_decodes_total")
    response = card.post(file, format="npy", **options)
    assert card.daemon.metric("rasterd_gpu_webp_decodes_total") == before + decodes
    exact = card.on_cpu(file, format="npy", **options)
    assert response.status_code == exact.status_code
    if exact.ok:
        assert response.content == exact.content
    else:
        assert response.json()["detail"] == exact.json()["detail"]
    return response


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_lossy_picture_has_pillows_pixels(card, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    options = {"exif": exif, "icc_profile": PROFILE} if orientation > 1 else {}
    file = to_webp(picture(641, 427), **options)
    pixels = from_npy(answer(card, file, 1).content)
    assert np.array_equal(pixels, ImageOps.exif_transpose(opened(file)))


def test_the_cpu_decodes_other_kinds(card):
    pixels = picture(120, 90)
    frames = {"save_all": True, "append_images": [Image.fromarray(255 - pixels)]}
    assert answer(card, to_webp(pixels, lossless=True), 0).ok
    assert answer(card, to_webp(np.dstack([pixels, pixels[..., 0]])), 0).ok
    assert answer(card, to_webp(pixels, **frames), 0, page=1).ok


def test_missing_data_is_the_cpus_error(card):
    file = to_webp(picture(320, 240))
    assert answer(card, file, 1).ok
    short = file[: len(file) // 4 * 2]
    sizes = [(len(short) - header).to_bytes(4, "little") for header in (8, 20)]
    for damaged in (short, b"RIFF" + sizes[0] + short[8:16] + sizes[1] + short[20:]):
        assert answer(card, damaged, 0).status_code == 422


def test_a_wrong_length_before_whole_chunks_does_no_harm(card):
    file = to_webp(picture(120, 90), icc_profile=PROFILE)
    assert answer(card, b"RIFF" + len(file).to_bytes(4, "little") + file[8:], 1).ok
