"""Chromium shows the AVIF that rasterd writes, in the right colours."""

import base64

import numpy as np
from numpy.testing import assert_allclose
from PIL import Image

from convert import convert, decode
from daemon import to_npy
from handmade import display_p3, noise, photo, save
from samples import psnr, to_unit
from tab import pixels
from test_webp import DRAW


def test_every_layout_and_a_profile(server, site, visit):
    page = visit(f"http://localhost:{site}/").page

    def shown(file):
        drawn = page.evaluate(DRAW.replace("webp", "avif"), base64.b64encode(file).decode())
        return pixels(base64.b64decode(drawn.partition(",")[2]))

    color = np.asarray(photo())
    for picture in (color, color[:1, :1], color[..., 1], color.astype(np.uint16) * 257):
        for options in ({"quality": 85}, {"quality": 95}, {"lossless": True}):
            file = convert(server, to_npy(picture), "avif", **options)
            assert psnr(shown(file)[..., :3], decode(server, file)) > 38

    cutout = noise(40, 50, 4)
    cutout[..., 3] = 255 * (cutout[..., 3] > 100)
    file = convert(server, to_npy(cutout), "avif", lossless=True)
    assert_allclose(shown(file), cutout * (cutout[..., 3:] > 0))

    wide = save(Image.new("RGB", (16, 16), (200, 90, 60)), "PNG", icc_profile=display_p3())
    seen = shown(convert(server, wide, "avif"))[..., :3]
    assert_allclose(to_unit(seen), to_unit(decode(server, wide, ops="srgb")), atol=3 / 255)
