"""format=gif, as Pillow reads it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageFilter

from animations import Patch, apng, gif, moving_square, of_frames, played, visible
from convert import convert
from daemon import to_npy
from handmade import display_p3, load, noise, photo, save


def write(daemon, file, **options):
    return convert(daemon, file, "gif", executor="openmp", frames="all", **options)


def count_colors(frame):
    return len(np.unique(frame.reshape(-1, 4), axis=0))


def error_from_afar(got, wanted):
    got, wanted = (
        np.asarray(Image.fromarray(x[..., :3]).filter(ImageFilter.GaussianBlur(2)), int)
        for x in (got, wanted)
    )
    return abs(got - wanted).mean()


@pytest.mark.parametrize("count", [1, 2, 3, 17, 255, 256])
@pytest.mark.parametrize("size", [(1, 1), (1, 300), (130, 170)])
def test_few_colours_lose_nothing(daemon, count, size):
    picture = noise(count, 3, seed=count)[noise(*size, dtype=np.uint16) % count]
    assert_array_equal(load(write(daemon, to_npy(picture)), "RGB"), picture)


def test_grey_and_deep_pictures(daemon):
    grey = noise(30, 40)
    for picture in (grey, grey.astype(np.uint16) * 257, (grey / 255).astype(np.float32)):
        assert_array_equal(load(write(daemon, to_npy(picture)), "L"), grey)


@pytest.mark.parametrize("colors", [2, 16, 256])
def test_colors_counts_transparency_which_is_alpha_below_a_half(daemon, colors):
    picture = np.asarray(photo(60, 80, "RGBA"))
    (got,) = played(write(daemon, to_npy(picture), colors=colors)).frames
    assert_array_equal(got[..., 3], 255 * (picture[..., 3] >= 128))
    assert 0.9 * colors <= count_colors(got) <= colors


def test_a_photo_is_at_least_as_close_as_pillows(daemon):
    picture = np.asarray(photo(120, 160))
    ours, theirs = load(write(daemon, to_npy(picture)), "RGB"), load(save(picture, "GIF"), "RGB")
    assert error_from_afar(ours, picture) <= error_from_afar(theirs, picture)


def test_a_profile_is_converted_to_srgb(daemon):
    file = save(np.full((4, 4, 3), (200, 60, 40), np.uint8), "PNG", icc_profile=display_p3())
    wanted = load(convert(daemon, file, "png", ops="srgb"))
    assert abs(wanted[0, 0, 0] - 200) > 5
    assert_allclose(load(write(daemon, file), "RGB"), wanted, atol=1)


def test_frames_of_256_colours_each_lose_nothing(daemon):
    palette = np.dstack([np.arange(256, dtype=np.uint8), noise(1, 256), noise(1, 256, seed=1)])[0]
    frames = [palette[noise(70, 70, seed=seed)] for seed in range(3)]
    got = played(write(daemon, of_frames(gif, frames)))
    assert_array_equal(got.frames, list(map(visible, frames)))


@pytest.mark.parametrize("colors", [None, 32])
def test_what_stays_is_written_once_and_does_not_flicker(daemon, colors):
    ground = np.asarray(photo(96, 128))
    patches = [Patch(ground)] + [Patch(ground[:8, :8], 10 * i, 40) for i in range(10)]
    file = write(daemon, apng((128, 96), patches), colors=colors)
    assert len(file) < 1.5 * len(write(daemon, to_npy(ground), colors=colors))
    for frame in played(file).frames:
        assert_array_equal(frame[:40], played(file).frames[0][:40])


@pytest.mark.parametrize("transparent", [False, True])
def test_colors_holds_for_each_frame_and_follows_a_new_scene(daemon, transparent):
    scene = np.asarray(photo(48, 64, "RGBA")) | np.uint8([0, 0, 0, 255])
    tinted = [scene // np.uint8(by) for by in ([1, 9, 9, 1], [9, 9, 1, 1])]
    frames = [f if transparent else f[..., :3] for f in tinted]
    frames += moving_square(3, transparent=transparent)
    got = played(write(daemon, of_frames(apng, frames), colors=16)).frames
    for frame, wanted in zip(got, frames, strict=True):
        assert count_colors(frame) <= 16
        assert_array_equal(frame[..., 3], visible(wanted)[..., 3])
        assert error_from_afar(frame, wanted) < 8
