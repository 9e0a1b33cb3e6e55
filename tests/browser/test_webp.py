"""Chromium reads the lossy WebP that rasterd writes, and sees what libwebp does."""

import base64

from numpy.testing import assert_array_equal

from convert import convert
from daemon import to_npy
from handmade import load, noise, photo
from tab import pixels

DRAW = """async (file) => {
    const image = new Image();
    image.src = `data:image/webp;base64,${file}`;
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), {
        width: image.naturalWidth,
        height: image.naturalHeight,
    });
    canvas.getContext("2d").drawImage(image, 0, 0);
    return canvas.toDataURL();
}"""


def test_every_quality_and_the_extreme_sizes(server, site, visit):
    cases = [(photo(quality, 101 - quality), quality) for quality in range(1, 101)]
    cases += [(noise(*size, 3), 80) for size in ((1, 1), (1, 16383), (16383, 1))]
    cutout = noise(40, 50, 4)
    cutout[..., 3] = 255 * (cutout[..., 3] > 100)
    page = visit(f"http://localhost:{site}/").page
    for picture, quality in [*cases, (cutout, 80)]:
        file = convert(server, to_npy(picture), "webp", quality=quality)
        shown = page.evaluate(DRAW, base64.b64encode(file).decode())
        wanted = load(file, "RGBA")
        assert_array_equal(
            pixels(base64.b64decode(shown.partition(",")[2])), wanted * (wanted[..., 3:] > 0)
        )
