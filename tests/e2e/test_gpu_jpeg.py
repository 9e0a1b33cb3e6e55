"""JPEG coding on a GPU gives the CPU's bytes. tests/shim has an OpenCL CPU pass for a GPU."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from daemon import assert_problem, from_npy, to_npy
from shim import ShimmedDaemon, needs_shim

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
    def __init__(self, daemon, executor):
        self.daemon, self.executor = daemon, executor

    def post(self, file, **options):
        options = {"executor": self.executor} | options
        return self.daemon.post("/v1/process", params=options, data=file)

    def on_cpu(self, file, **options):
        return self.post(file, executor="openmp", **options)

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


@pytest.fixture(scope="module", params=["opencl", "cuda"])
def card(request, daemon, tmp_path_factory):
    devices = [device for device in daemon.devices() if device["executor"] == request.param]
    if not devices:
        pytest.skip(f"no {request.param} device")
    if any(device["type"] == "gpu" for device in devices):
        yield Card(daemon, request.param)
        return
    needs_shim()
    with ShimmedDaemon(tmp_path_factory.mktemp("shim")) as disguised:
        yield Card(disguised, request.param)


@pytest.mark.parametrize("size", [(1601, 1067), (1023, 769), (17000, 64)])
@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (3, {"subsampling": "4:2:0"}),
        (3, {"subsampling": "4:2:2", "optimize": True}),
        (3, {"subsampling": "4:4:4", "quality": 100}),
        (3, {"restart_marker_blocks": 7}),
        (3, {"progressive": True}),
        (1, {}),
    ],
)
def test_decoding_gives_pillows_pixels(card, size, channels, options):
    file = to_jpeg(picture(*size, channels), **options)
    assert np.array_equal(card.pixels(file), opened(file))


@pytest.mark.parametrize("width", [400, 130, 40], ids=["half", "quarter", "eighth"])
@pytest.mark.parametrize(
    "options",
    [
        {"subsampling": "4:2:0"},
        {"subsampling": "4:2:2"},
        {"subsampling": "4:4:4"},
        {"progressive": True},
        {"mode": "L"},
    ],
)
def test_a_thumbnail_is_shrunk_on_load_as_on_the_cpu(card, options, width):
    file = to_jpeg(picture(1603, 1069), **options)
    request = {"ops": f"resize(width={width})", "format": "npy"}
    thumbnail = card.process(file, decodes=1, **request)
    assert thumbnail == card.on_cpu(file, **request).content
    assert thumbnail != card.on_cpu(file, exact="true", **request).content


def test_several_outputs_are_the_cpus(card):
    file = to_jpeg(picture(1603, 1069))
    outputs = json.dumps(
        [{"name": f"w{width}", "ops": f"resize(width={width})"} for width in (400, 130, 90)]
    )
    body = card.process(file, decodes=1, encodes=3, outputs=outputs)
    assert body == card.on_cpu(file, outputs=outputs).content


def test_a_still_with_all_frames_keeps_the_devices_codecs(card):
    card.process(to_jpeg(picture(200, 120)), decodes=1, encodes=1, frames="all", format="auto")


@pytest.mark.parametrize("progressive", [0, 1])
@pytest.mark.parametrize("sampling", ["440", "411"])
def test_so_it_does_with_rarer_sampling(card, sampling, progressive):
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
    options = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor, cv2.IMWRITE_JPEG_PROGRESSIVE, progressive]
    file = cv2.imencode(".jpg", picture(1023, 769), options)[1].tobytes()
    assert np.array_equal(card.pixels(file), opened(file))


@pytest.mark.parametrize(
    "name", ["flower_non_interleaved_420", "flower_progressive_420", "derived_progressive_411"]
)
def test_and_for_other_encoders_files_with_several_scans(card, images, name):
    file = (images / "jpeg" / f"{name}.jpg").read_bytes()
    assert np.array_equal(card.pixels(file), opened(file))


def test_photos_give_the_cpus_body(card, images):
    photos = sorted((images / "photos").glob("*.jpg"))
    assert photos
    for file in (path.read_bytes() for path in photos):
        for chain in ("invert", "resize(width=512)"):
            body = card.process(file, decodes=1, encodes=1, ops=chain)
            assert body == card.on_cpu(file, ops=chain).content


def test_every_kind_of_file_is_answered_as_on_the_cpu(card, images):
    for path in sorted((images / "jpeg").iterdir()):
        exact = card.on_cpu(path.read_bytes(), format="npy")
        answer = card.post(path.read_bytes(), format="npy")
        assert answer.status_code == exact.status_code, path.name
        if exact.ok:
            assert answer.content == exact.content, path.name


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(card, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = to_jpeg(picture(301, 203), exif=exif)
    assert np.array_equal(card.pixels(file), ImageOps.exif_transpose(opened(file)))


@pytest.mark.parametrize("options", [{"mode": "CMYK"}, {"keep_rgb": True}])
def test_the_cpu_decodes_other_kinds(card, options):
    file = to_jpeg(picture(1200, 800), **options)
    exact = card.pixels(file, decodes=0, executor="openmp", exact="true")
    assert np.array_equal(card.pixels(file, decodes=0), exact)


def test_a_stack_of_mixed_files_is_the_cpus(card):
    """Neighbours in the body share an upload, at any alignment, unless much lies between them."""
    files = [
        to_jpeg(
            picture(90 + 37 * seed, 400 - 7 * seed, seed=seed),
            comment=bytes(40_000 if seed % 11 == 5 else seed),
            progressive=seed % 13 == 7,
        )
        for seed in range(40)
    ]
    form = [("image", (f"{index}.jpg", file)) for index, file in enumerate(files)]
    options = {"ops": "resize(width=48,height=40,fit=cover),normalize", "stack": "true"}
    before = card.counts()
    ours, cpus = (
        card.daemon.post("/v1/batch", params=options | {"executor": executor}, files=form)
        for executor in (card.executor, "openmp")
    )
    assert from_npy(ours.content).shape == (40, 40, 48, 3)
    assert ours.content == cpus.content
    assert list(card.counts() - before) == [40, 0]


def test_a_page_that_is_mostly_blank_stays_on_the_device(card):
    pixels = np.full((3000, 4000, 3), 255, np.uint8)
    pixels[100:200, 100:300] = picture(200, 100)
    file = to_jpeg(pixels)
    assert np.array_equal(card.pixels(file), opened(file))


def test_a_second_picture_after_the_first_is_ignored(card):
    first = to_jpeg(picture(1200, 800))
    assert np.array_equal(card.pixels(first + to_jpeg(picture(1200, 800, seed=1))), opened(first))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("quality", [1, 50, 85, 100])
def test_encoding_gives_the_cpus_file_and_pillows_pixels(card, channels, quality):
    pixels = picture(1301, 867, channels)
    options = {"format": "jpeg", "quality": quality, "ops": "invert"}
    ours = card.process(to_npy(pixels), decodes=0, encodes=1, **options)
    assert ours == card.on_cpu(to_npy(pixels), **options).content
    subsampling = "4:4:4" if quality >= 90 else "4:2:0"
    reference = to_jpeg(255 - pixels, quality=quality, subsampling=subsampling)
    assert np.array_equal(opened(ours), opened(reference))


@pytest.mark.parametrize(
    ("options", "encodes"),
    [
        ({"tune": "web"}, 1),
        ({"tune": "web", "subsampling": "444"}, 1),
        ({"quality": 95, "subsampling": "420"}, 1),
        ({"progressive": "true"}, 0),
        ({"effort": "max"}, 0),
    ],
)
def test_the_options_of_writing_give_the_cpus_file(card, options, encodes):
    file = to_jpeg(picture(301, 203))
    ours = card.process(file, decodes=1, encodes=encodes, ops="invert", **options)
    assert ours == card.on_cpu(file, ops="invert", **options).content


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (2000, 1), (17, 9), (65500, 2)])
def test_any_shape_is_encoded(card, size):
    file = to_npy(picture(*size))
    ours = card.process(file, decodes=0, encodes=1, format="jpeg", ops="invert")
    assert ours == card.on_cpu(file, format="jpeg", ops="invert").content


@pytest.mark.parametrize("chain", ["crop(x=37,y=5,width=101,height=50)", "flip", "grayscale"])
def test_what_a_chain_leaves_is_encoded(card, chain):
    file = to_jpeg(picture(301, 203))
    assert (
        card.process(file, decodes=1, encodes=1, ops=chain) == card.on_cpu(file, ops=chain).content
    )


@pytest.mark.parametrize("padding", [0, 150_000])
def test_the_profile_is_carried_and_other_metadata_is_not(card, padding):
    size = len(PROFILE) + padding
    profile = size.to_bytes(4, "big") + PROFILE[4:] + bytes(padding)
    file = to_jpeg(picture(1200, 800), icc_profile=profile, comment="a secret")
    answer = card.process(file, decodes=1, encodes=1, ops="invert")
    assert opened(answer).info["icc_profile"] == profile
    assert b"a secret" not in answer
    assert_close(255 - np.asarray(opened(file)), opened(answer), 33)


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"progressive": True}])
def test_missing_data_is_an_error_and_never_an_earlier_picture(card, options):
    file = to_jpeg(picture(1600, 1200), **options)
    card.pixels(file)
    for cut in (700, len(file) // 2, len(file) - 200):
        for damaged in (file[:cut], file[:cut] + END_MARKER, file[:cut] + file[cut + 9000 :]):
            assert_problem(card.post(damaged), 422, "damaged_image")


@pytest.mark.parametrize("progressive", [False, True])
def test_damaged_files_fare_as_on_the_cpu_and_spare_those_beside_them(card, progressive):
    random = np.random.default_rng(5)
    files = []
    for seed in range(96):
        pixels = picture(320 + seed, 240, 3 if seed % 5 else 1, seed)
        file = bytearray(to_jpeg(pixels, restart_marker_rows=seed % 3, progressive=progressive))
        if seed % 2:
            at = random.integers(700, len(file) - 40)
            file[at : at + seed // 3] = b"\xff\x00" if seed % 4 == 1 else b""
        files.append(bytes(file))
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda file: card.post(file, format="npy"), files))
    for file, answer in zip(files, answers):
        exact = card.on_cpu(file, format="npy")
        assert answer.status_code == exact.status_code
        if exact.ok:
            assert answer.content == exact.content
        else:
            assert answer.json()["detail"] == exact.json()["detail"]
    assert all(answer.ok for answer in answers[::2])
    assert not all(answer.ok for answer in answers[1::2])


@pytest.mark.parametrize("chain", ["gaussian(sigma=3)", "resize(width=200)", "harris"])
def test_exact_gives_the_same_body_as_the_cpu(card, chain):
    file = to_jpeg(picture(1200, 800))
    options = {"ops": chain, "exact": "true", "decodes": 0}
    assert card.process(file, **options) == card.process(file, executor="openmp", **options)


def test_corners_are_the_cpus(card):
    file = to_jpeg(picture(800, 600))
    answer = card.process(file, decodes=1, ops="harris(threshold=0.1)")
    assert answer == card.on_cpu(file, ops="harris(threshold=0.1)").content
    assert b'"corners":[{' in answer
