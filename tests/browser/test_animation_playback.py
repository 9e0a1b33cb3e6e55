"""Chromium plays the animations that rasterd writes as it plays their sources."""

import base64
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from animations import apng, gif, moving_square, of_frames, played, random_patches, webp
from convert import convert
from daemon import wait_until
from tab import pixels

DECODE = """async ([file, type]) => {
    const data = Uint8Array.from(atob(file), (letter) => letter.charCodeAt(0));
    const decoder = new ImageDecoder({ data, type });
    await decoder.tracks.ready;
    await decoder.completed;
    const { frameCount, repetitionCount } = decoder.tracks.selectedTrack;
    const frames = [], delays = [];
    for (let frameIndex = 0; frameIndex < frameCount; frameIndex++) {
        const { image } = await decoder.decode({ frameIndex });
        const canvas = new OffscreenCanvas(image.displayWidth, image.displayHeight);
        const context = canvas.getContext("2d");
        context.drawImage(image, 0, 0);
        frames.push(Array.from(context.getImageData(0, 0, canvas.width, canvas.height).data));
        delays.push(image.duration);
        image.close();
    }
    return JSON.stringify([frames, delays, String(repetitionCount)]);
}"""


def decoded(page, file):
    kind = {b"G": "gif", b"R": "webp", b"\x89": "png"}[file[:1]]
    return json.loads(page.evaluate(DECODE, [base64.b64encode(file).decode(), f"image/{kind}"]))


@pytest.mark.parametrize("make", [gif, apng, webp])
def test_frames_delays_and_repeats_stay(server, site, visit, make):
    page = visit(f"http://localhost:{site}/").page
    for seed in range(8):
        source = make(*random_patches(seed, make), plays=seed % 4)
        wanted = decoded(page, source)
        for name in ("gif", "webp"):
            file = convert(server, source, name, frames="all", lossless="true")
            assert decoded(page, file) == wanted, f"seed {seed}, {name}"


@pytest.mark.parametrize("transparent", [False, True])
def test_lossy_frames_are_libwebps(server, site, visit, transparent):
    source = of_frames(gif, moving_square(transparent=transparent))
    file = convert(server, source, "webp", frames="all")
    frames, *_ = decoded(visit(f"http://localhost:{site}/").page, file)
    assert_allclose(np.reshape(frames, (6, 48, 64, 4)), played(file).frames, atol=1)


@pytest.mark.parametrize("name", ["gif", "webp"])
def test_an_img_element_plays_to_the_last_frame(server, site, visit, name):
    frames = moving_square()
    file = convert(server, of_frames(apng, frames, plays=1), name, frames="all", lossless="true")
    page = visit(f"http://localhost:{site}/").page
    page.set_content(f'<img src="data:image/{name};base64,{base64.b64encode(file).decode()}">')

    def shows_last_frame():
        return np.array_equal(pixels(page.locator("img").screenshot())[..., :3], frames[-1])

    wait_until(shows_last_frame, "the last frame")
