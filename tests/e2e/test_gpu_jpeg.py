"""JPEG coding on a CUDA device behaves as on the CPU. Skipped without such a device."""

import io
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, JpegImagePlugin

from daemon import assert_problem, from_npy, to_npy

END_MARKER = b"\xff\xd9"
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def picture(width, height, channels=3, seed=0):
    """Soft colours with sharp edges and grain."""
    random = np.random.default_rng(seed)
    patches = random.integers(0, 256, (height // 24 + 2, width // 24 + 2, 3), np.uint8)
    soft = cv2.resize(patches, (width, height), interpolation=cv2.INTER_CUBIC)
    sharp = cv2.resize(patches[::-1], (width, height), interpolation=cv2.INTER_NEAREST)
    pixels = (0.7 * soft + 0.25 * sharp + random.integers(0, 8, soft.shape)).astype(np.uint8)
    return pixels if channels == 3 else pixels[..., 0]


def to_jpeg(pixels, mode=None, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def opened(file):
    return Image.open(io.BytesIO(file))


def assert_close(pixels, reference, least_psnr):
    reference = np.asarray(reference)
    assert pixels.shape == reference.shape
    assert cv2.PSNR(pixels, reference) >= least_psnr


class Card:
    def __init__(self, daemon):
        self.daemon = daemon

    def post(self, file, **options):
        return self.daemon.post("/v1/process", params={"executor": "cuda"} | options, data=file)

    def process(self, file, *, decodes, encodes=0, **options):
        """The answer's body, once it is sure that the device did that much of the coding."""
        before = self.counts()
        response = self.post(file, **options)
        assert response.status_code == 200, response.text
        assert list(self.counts() - before) == [decodes, encodes]
        return response.content

    def pixels(self, file, decodes=1, **options):
        return from_npy(self.process(file, decodes=decodes, format="npy", **options))

    def counts(self):
        names = ["rasterd_gpu_jpeg_decodes_total", "rasterd_gpu_jpeg_encodes_total"]
        return np.array([self.daemon.metric(name) for name in names])


@pytest.fixture(scope="module")
def card(daemon):
    if not any(device["executor"] == "cuda" for device in daemon.devices()):
        pytest.skip("no cuda device")
    if "nvjpeg" in daemon.log().lower() and "leaves JPEG coding to the CPU" in daemon.log():
        pytest.skip("no nvJPEG")
    return Card(daemon)


@pytest.mark.parametrize("size", [(1601, 1067), (1023, 769), (17000, 64)])
@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (3, {"subsampling": "4:2:0"}),
        (3, {"subsampling": "4:2:2", "optimize": True}),
        (3, {"subsampling": "4:4:4", "quality": 100}),
        (3, {"restart_marker_blocks": 7}),
        (1, {}),
    ],
)
def test_decoding_is_within_55_db_of_libjpeg(card, size, channels, options):
    file = to_jpeg(picture(*size, channels), **options)
    assert_close(card.pixels(file), opened(file), 55)


def test_photos_keep_the_bounds_at_full_size_and_as_thumbnails(card, images):
    photos = sorted((images / "photos").glob("*.jpg"))
    assert photos
    for file in (path.read_bytes() for path in photos):
        assert_close(card.pixels(file), card.pixels(file, decodes=0, exact="true"), 55)
        exact = card.pixels(file, decodes=0, exact="true", ops="resize(width=512)")
        assert_close(card.pixels(file, ops="resize(width=512)"), exact, 45)


def test_every_kind_of_file_is_answered_as_on_the_cpu(card, images):
    for path in sorted((images / "jpeg").iterdir()):
        exact = card.post(path.read_bytes(), format="npy", executor="openmp", exact="true")
        answer = card.post(path.read_bytes(), format="npy")
        assert answer.status_code == exact.status_code, path.name
        if exact.ok:
            assert_close(from_npy(answer.content), from_npy(exact.content), 55)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(card, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = to_jpeg(picture(1201, 803), exif=exif)
    assert_close(card.pixels(file), ImageOps.exif_transpose(opened(file)), 55)


@pytest.mark.parametrize("options", [{"progressive": True}, {"mode": "CMYK"}, {"keep_rgb": True}])
def test_the_cpu_decodes_other_kinds(card, options):
    file = to_jpeg(picture(1200, 800), **options)
    exact = card.pixels(file, decodes=0, executor="openmp", exact="true")
    assert np.array_equal(card.pixels(file, decodes=0), exact)


def test_a_second_picture_after_the_first_is_ignored(card):
    first = to_jpeg(picture(1200, 800))
    assert_close(card.pixels(first + to_jpeg(picture(1200, 800, seed=1))), opened(first), 55)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("quality", [1, 50, 85, 100])
def test_encoding_is_as_good_and_as_small_as_on_the_cpu(card, channels, quality):
    pixels = picture(1601, 1067, channels)
    options = {"format": "jpeg", "quality": quality, "ops": "invert"}
    ours = card.process(to_npy(pixels), decodes=0, encodes=1, **options)
    cpu = card.process(to_npy(pixels), decodes=0, exact="true", **options)
    assert_close(255 - pixels, opened(ours), cv2.PSNR(255 - pixels, np.asarray(opened(cpu))) - 0.5)
    assert len(ours) <= 1.05 * len(cpu)
    assert JpegImagePlugin.get_sampling(opened(ours)) == JpegImagePlugin.get_sampling(opened(cpu))


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (2000, 1), (17, 9), (65500, 2)])
def test_any_shape_is_encoded(card, size):
    pixels = np.full((size[1], size[0], 3), (200, 90, 30), np.uint8)
    answer = card.post(to_npy(pixels), format="jpeg", ops="invert")
    assert_close(255 - pixels, opened(answer.content), 40)


@pytest.mark.parametrize("padding", [0, 150_000])
def test_the_profile_is_carried_and_other_metadata_is_not(card, padding):
    size = len(PROFILE) + padding
    profile = size.to_bytes(4, "big") + PROFILE[4:] + bytes(padding)
    file = to_jpeg(picture(1200, 800), icc_profile=profile, comment="a secret")
    answer = card.process(file, decodes=1, encodes=1, ops="invert")
    assert opened(answer).info["icc_profile"] == profile
    assert b"a secret" not in answer
    assert_close(255 - np.asarray(opened(file)), opened(answer), 33)


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}])
def test_missing_data_is_an_error_and_never_an_earlier_picture(card, options):
    file = to_jpeg(picture(1600, 1200), **options)
    card.pixels(file)
    for cut in (700, len(file) // 2, len(file) - 200):
        for damaged in (file[:cut], file[:cut] + END_MARKER, file[:cut] + file[cut + 9000 :]):
            assert_problem(card.post(damaged), 422, "damaged_image")


def test_damaged_files_fare_as_on_the_cpu_and_spare_those_beside_them(card):
    random = np.random.default_rng(5)
    files = []
    for seed in range(96):
        pixels = picture(640 + seed, 480, 3 if seed % 5 else 1, seed)
        file = bytearray(to_jpeg(pixels, restart_marker_rows=seed % 3))
        if seed % 2:
            at = random.integers(700, len(file) - 40)
            file[at : at + seed // 3] = b"\xff\x00" if seed % 4 == 1 else b""
        files.append(bytes(file))
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda file: card.post(file, format="npy"), files))
    for number, (file, answer) in enumerate(zip(files, answers)):
        exact = card.post(file, format="npy", executor="openmp", exact="true")
        assert answer.status_code == exact.status_code
        if exact.ok:
            # Damage can leave valid codes whose values overflow, and decoders clamp those unalike.
            least_psnr = 20 if number % 2 else 55
            assert_close(from_npy(answer.content), from_npy(exact.content), least_psnr)
    assert all(answer.ok for answer in answers[::2])
    assert not all(answer.ok for answer in answers[1::2])


@pytest.mark.parametrize("chain", ["gaussian(sigma=3)", "resize(width=200)", "harris"])
def test_exact_gives_the_same_body_as_the_cpu(card, chain):
    file = to_jpeg(picture(1200, 800))
    options = {"ops": chain, "exact": "true", "decodes": 0}
    assert card.process(file, **options) == card.process(file, executor="openmp", **options)


def test_harris_repeats_itself(card):
    file = to_jpeg(picture(1600, 1200))
    answers = {card.process(file, decodes=1, ops="harris(threshold=0.1)") for _ in range(20)}
    assert len(answers) == 1
    assert b'"corners":[{' in answers.pop()
