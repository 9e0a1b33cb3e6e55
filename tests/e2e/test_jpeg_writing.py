"""JPEG's options, against libjpeg-turbo through Pillow and against SSIMULACRA2."""

import io
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw, ImageFont
from PIL.JpegImagePlugin import get_sampling
from ssimulacra2 import compute_ssimulacra2

from convert import convert, decode
from daemon import Daemon, assert_problem, to_npy
from handmade import display_p3, load, noise, photo, save
from parts import parts_of

PILLOWS = {"444": 0, "420": 2}


def write(daemon, samples, **options):
    return convert(daemon, to_npy(samples), "jpeg", **options)


def opened(data):
    return Image.open(io.BytesIO(data))


def is_progressive(data):
    return bool(opened(data).info.get("progressive"))


def scenery(height, width, seed=0):
    """Detail at every scale, with less of it the finer it is, as in a photo."""
    random = np.random.default_rng(seed)
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 0.005
    spectra = np.fft.rfft2(random.normal(size=(3, height, width))) / frequency**1.6
    layers = np.fft.irfft2(spectra, (height, width))
    light, *tints = layers / layers.std()
    rgb = np.dstack([light + 0.3 * tints[0], light, light + 0.3 * tints[1]])
    return np.clip(128 + 45 * rgb, 0, 255).astype(np.uint8)


def test_any_picture_has_libjpegs_pixels_in_no_more_than_its_optimised_bytes(daemon):
    random = np.random.default_rng(1)
    photo_like = scenery(70, 300)
    for seed in range(120):
        height, width, quality = (int(n) for n in random.integers(1, (70, 300, 101)))
        subsampling = random.choice(list(PILLOWS))
        samples = noise(height, width, 3, seed=seed) if seed % 2 else photo_like[:height, :width]
        samples = samples if seed % 5 else samples[..., 0]
        ours = write(daemon, samples, quality=quality, subsampling=subsampling)
        theirs = save(
            samples, "JPEG", quality=quality, subsampling=PILLOWS[subsampling], optimize=True
        )
        assert_array_equal(load(ours), load(theirs))
        # Equally short codes differ in how many bytes of all ones they make, and each is stuffed.
        assert len(ours) - ours.count(b"\xff\0") <= len(theirs) - theirs.count(b"\xff\0")


@pytest.mark.parametrize("subsampling", PILLOWS)
def test_a_blank_picture_takes_two_bits_a_block(daemon, subsampling):
    white = np.full((1024, 1040, 3), 255, np.uint8)
    data = write(daemon, white, subsampling=subsampling)
    blocks = white.size // (64 if subsampling == "444" else 128)
    assert len(data) < blocks / 4 + 400
    assert_array_equal(load(data), white)
    assert_array_equal(decode(daemon, data), white)


@pytest.mark.parametrize(("quality", "subsampling"), [(89, "420"), (90, "444")])
def test_colour_is_whole_from_quality_90(daemon, quality, subsampling):
    assert get_sampling(opened(write(daemon, photo(), quality=quality))) == PILLOWS[subsampling]


def test_red_text_stays_sharp_at_quality_100(daemon):
    page = Image.new("RGB", (120, 30), "navy")
    ImageDraw.Draw(page).text((3, 5), "Red text", "red", ImageFont.load_default(16))
    assert np.abs(load(write(daemon, page, quality=100)).astype(int) - page).max() <= 4


@pytest.mark.parametrize("quality", [50, 80, 92])
def test_the_web_tune_looks_as_good_in_fewer_bytes(daemon, quality):
    samples = scenery(256, 256)
    files = [write(daemon, samples, quality=quality, tune=tune) for tune in ("standard", "web")]
    original = save(samples, "PPM")
    scores = [compute_ssimulacra2(io.BytesIO(original), io.BytesIO(file)) for file in files]
    assert len(files[1]) < 0.95 * len(files[0])
    assert scores[1] > scores[0] - 2


def test_the_web_tunes_size_rises_with_the_quality(daemon):
    samples = scenery(96, 128)
    sizes = [len(write(daemon, samples, quality=q, tune="web")) for q in (1, *range(10, 101, 5))]
    assert sizes == sorted(set(sizes))
    assert sizes[-1] == len(write(daemon, samples, quality=100))


@pytest.mark.parametrize("shape", [(1, 1, 3), (45, 67), (45, 67, 3), (1001, 1050, 3)])
@pytest.mark.parametrize("options", [{}, {"tune": "web", "quality": 95}])
def test_a_progressive_file_has_the_baseline_ones_pixels(daemon, shape, options):
    samples = photo(*shape[:2], "RGB" if len(shape) == 3 else "L")
    baseline, data = (write(daemon, samples, progressive=p, **options) for p in ("false", "true"))
    assert is_progressive(data) and not is_progressive(baseline)
    assert_array_equal(load(data), load(baseline))
    assert_array_equal(decode(daemon, data), load(baseline))


@pytest.mark.parametrize("padding", [0, 150_000])
def test_a_progressive_file_keeps_the_profile(daemon, padding):
    profile = display_p3(padding)
    data = convert(daemon, save(photo(), "PNG", icc_profile=profile), "jpeg", progressive="true")
    assert opened(data).info["icc_profile"] == profile


@pytest.mark.parametrize(("side", "progressive_is_smaller"), [(8, False), (500, True)])
def test_the_most_effort_takes_the_smallest_form_that_is_allowed(
    daemon, side, progressive_is_smaller
):
    samples = scenery(side, side)
    baseline, progressive = (write(daemon, samples, progressive=p) for p in ("false", "true"))
    most = write(daemon, samples, effort="max")
    assert len(most) <= min(len(baseline), len(progressive))
    assert is_progressive(most) == progressive_is_smaller
    assert_array_equal(load(most), load(baseline))
    assert write(daemon, samples, effort="max", progressive="false") == baseline
    assert is_progressive(write(daemon, samples, effort="max", progressive="true"))


def test_an_output_has_its_own_options_or_else_the_requests(daemon):
    shared = {"format": "jpeg", "tune": "web", "progressive": "true"}
    own = [{}, {"progressive": False, "subsampling": 444}, {"tune": "standard", "effort": "max"}]
    outputs = json.dumps([{"name": f"n{i}"} | options for i, options in enumerate(own)])
    data = to_npy(photo())
    response = daemon.post("/v1/process", params=shared | {"outputs": outputs}, data=data)
    for part, options in zip(parts_of(response).values(), own, strict=True):
        assert (
            part.content == daemon.post("/v1/process", params=shared | options, data=data).content
        )


def test_the_bytes_do_not_depend_on_the_thread_count():
    samples = photo(1100, 1300)
    answers = []
    for threads in (1, 5):
        with Daemon("--executors", "openmp", "--threads", threads) as daemon:
            answers.append(write(daemon, samples, tune="web", subsampling="444"))
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("subsampling=422", "444"),
        ("tune=eye", "web"),
        ("effort=9", "max"),
        ("progressive=2", "true"),
    ],
)
def test_a_wrong_value_is_refused_with_the_right_ones(daemon, query, hint):
    response = daemon.post(f"/v1/process?format=jpeg&{query}", data=to_npy(photo()))
    assert_problem(response, 400, "bad_parameter", hint)
