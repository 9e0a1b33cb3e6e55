"""What resize, crop and trim keep of a picture, against Pillow and libvips."""

import io

import cv2
import numpy as np
import pytest
import pyvips
from PIL import Image, ImageOps, ImageSequence

from daemon import assert_problem, from_npy, to_npy
from samples import (
    KINDS,
    assert_within,
    from_unit,
    noise,
    premultiplied,
    psnr,
    scene,
    to_unit,
    with_channels,
)

every_kind = pytest.mark.parametrize(("dtype", "channels"), KINDS)
COMPASS = {
    row + column or "center": (x, y)
    for y, row in [(0, "north"), (0.5, ""), (1, "south")]
    for x, column in [(0, "west"), (0.5, ""), (1, "east")]
}
SKIN, RED = (224, 172, 140), (220, 30, 40)


def as_jpeg(array, orientation=1, **options):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(array).save(file, "JPEG", exif=exif, **options)
    return file.getvalue()


def run_file(daemon, file, chain, **options):
    answer = daemon.post("/v1/process", params={"ops": chain, "format": "npy"} | options, data=file)
    assert answer.status_code == 200, answer.text
    return from_npy(answer.content)


@pytest.mark.parametrize("box", [(60, 61), (125, 50), (90, 60)])
def test_pad_and_cover_follow_the_compass_as_in_pillow(daemon, executor, box):
    image = Image.fromarray(scene())
    for gravity, centering in COMPASS.items():
        call = f"resize(width={box[0]},height={box[1]},gravity={gravity},color=336699,fit="
        for fit, ideal in [
            ("pad", ImageOps.pad(image, box, Image.LANCZOS, "#336699", centering)),
            ("cover", ImageOps.fit(image, box, Image.LANCZOS, centering=centering)),
        ]:
            result = daemon.run(scene(), f"{call}{fit})", executor=executor)
            assert result.shape == np.shape(ideal)
            assert psnr(result, np.asarray(ideal)) > 50, (fit, gravity)


@every_kind
def test_padding_is_transparent_and_fills_the_box_without_enlarging(
    daemon, executor, dtype, channels
):
    image = noise(dtype, channels, 20, 10)
    chain = "resize(width=40,height=30,fit=pad,enlarge=false)"
    result = daemon.run(image, chain, executor=executor)
    assert result.shape == (30, 40, channels + channels % 2)
    assert np.array_equal(result[10:20, 10:30, :channels], image)
    result[10:20, 10:30] = 0
    assert not result.any()


def test_outside_and_a_centred_crop_have_the_geometry_of_torchvision(daemon):
    random = np.random.default_rng(1)
    for width, height in random.integers(20, 200, (40, 2)).tolist():
        image = noise(np.uint8, 1, width, height)
        long_side = int(32 * max(width, height) / min(width, height))
        size = (long_side, 32) if width > height else (32, long_side)
        left, top = (round((side - 27) / 2) for side in size)
        ideal = Image.fromarray(image[..., 0]).resize(size, Image.BILINEAR)
        chain = "resize(width=32,height=32,fit=outside,filter=bilinear)"
        assert daemon.run(image, chain).shape[1::-1] == size
        result = daemon.run(image, f"{chain},crop(width=27,height=27,gravity=center)")
        ideal = np.asarray(ideal)[top : top + 27, left : left + 27]
        assert_within(to_unit(result), to_unit(ideal), np.uint8)


@pytest.mark.parametrize(
    ("place", "left", "top"),
    [
        ("gravity=southeast", 33, 28),
        ("gravity=southeast,x=3,y=8", 30, 20),
        ("gravity=north,x=2,y=1", 18, 1),
        ("focus=0.4,0.5", 11, 14),
        ("focus=0.05,0.99,gravity=smart", 0, 28),
    ],
)
def test_crop_is_placed_by_gravity_or_focus(daemon, executor, place, left, top):
    image = noise(np.uint16, 3)
    result = daemon.run(image, f"crop(width=20,height=10,{place})", executor=executor)
    assert np.array_equal(result, image[top : top + 10, left : left + 20])


@pytest.mark.parametrize(("focus", "left"), [(0.4, 16), (0.1, 0), (0.9, 80)])
def test_cover_centres_the_focus_as_far_as_it_can(daemon, executor, focus, left):
    chain = f"resize(width=40,height=40,fit=cover,focus={focus},0.2)"
    ideal = Image.fromarray(scene()).resize((40, 40), Image.LANCZOS, (left, 0, left + 160, 160))
    assert psnr(daemon.run(scene(), chain, executor=executor), np.asarray(ideal)) > 50


@pytest.mark.parametrize(
    ("chain", "words"),
    [
        ("crop(width=9,focus=0.5)", ["focus", "two numbers"]),
        ("resize(width=9,focus=0.5,2)", ["focus", "0 to 1"]),
        ("crop(width=9,x=3,gravity=smart)", ["x and y", "smart"]),
        ("crop(width=900,gravity=smart)", ["past the edge"]),
        ("blend(source=image,gravity=smart)", ["gravity", "southeast"]),
    ],
)
def test_a_bad_place_is_explained(daemon, chain, words):
    answer = daemon.post("/v1/process", params={"ops": chain}, files={"image": to_npy(scene())})
    assert_problem(answer, 400, "bad_parameter", *words)


def with_subject(subject, ground, centre, size=(480, 160), radius=30):
    """A disc on a quiet ground, and the disc's mask."""
    random = np.random.default_rng(1)
    shape = (size[1], size[0], 3)
    shade = np.linspace(-12, 12, size[0])[:, None]
    image = np.clip(ground + shade + random.normal(0, 3, shape), 0, 255).astype(np.uint8)
    disc = cv2.circle(np.zeros(shape[:2], np.uint8), centre, radius, 1, -1) > 0
    y, x = np.mgrid[: size[1], : size[0]]
    checks = np.where((x // 12 + y // 12) % 2, 235, 20)[..., None]
    image[disc] = checks[disc] if subject == "checks" else subject
    return image, disc


def offset_of(part, whole):
    part, whole = (premultiplied(image).astype(np.float32) for image in (part, whole))
    left, top = cv2.minMaxLoc(cv2.matchTemplate(whole, part, cv2.TM_SQDIFF))[2]
    return left, top


@pytest.mark.parametrize("subject", ["checks", SKIN, RED])
@pytest.mark.parametrize("ground", [(128, 128, 128), (90, 150, 220), (60, 130, 50)])
def test_smart_keeps_the_subject_where_libvips_does(daemon, executor, subject, ground):
    for x in (45, 170, 390):
        image, disc = with_subject(subject, ground, (x, 70))
        chain = "crop(width=160,height=160,gravity=smart)"
        left, _ = offset_of(daemon.run(image, chain, executor=executor), image)
        assert disc[:, left : left + 160].sum() == disc.sum()
        assert abs(left - np.clip(x - 80, 0, 320)) <= 8
        peer = pyvips.Image.new_from_array(image, interpretation="srgb")
        peer_left = -peer.smartcrop(160, 160, interesting="attention").xoffset
        assert abs(left - peer_left) <= 40


@every_kind
def test_smart_finds_the_subject_on_both_axes_in_every_kind(daemon, executor, dtype, channels):
    image, _ = with_subject("checks", (120, 120, 120), (60, 170), (300, 240))
    planes = np.dstack([image / 255, np.ones(image.shape[:2])])
    image = from_unit(planes[..., [[0], [0, 3], [0, 1, 2], [0, 1, 2, 3]][channels - 1]], dtype)
    result = daemon.run(image, "crop(width=90,height=90,gravity=smart)", executor=executor)
    assert offset_of(result, image) == pytest.approx((15, 125), abs=6)


def test_smart_takes_the_centre_of_a_picture_without_a_subject(daemon):
    image = np.full((40, 200, 3), 1000, np.uint16) + np.arange(200, dtype=np.uint16)[:, None]
    assert np.array_equal(daemon.run(image, "crop(width=40,gravity=smart)"), image[:, 80:120])


def test_smart_cover_sees_a_turned_jpeg_upright_when_shrunk_on_load(daemon, executor):
    image, _ = with_subject(RED, (128, 128, 128), (1200, 300), (1603, 601), 150)
    file = as_jpeg(np.rot90(image), orientation=6, quality=90)
    chain = "resize(width=40,height=40,fit=cover,gravity=smart)"
    result = run_file(daemon, file, chain, executor=executor)
    rows, columns = np.nonzero(result[..., 1] < 70)
    assert (columns.mean(), rows.mean()) == pytest.approx((19.5, 19.5), abs=1.5)


@every_kind
def test_linear_resize_averages_light(daemon, executor, dtype, channels):
    image = noise(dtype, channels, 52, 36)
    colors = channels - (channels % 2 == 0)
    values = to_unit(image)
    alpha = values[..., colors:] if colors < channels else np.ones_like(values[..., :1])
    coded = values[..., :colors]
    light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    light, alpha = (v.reshape(9, 4, 13, 4, -1).mean((1, 3)) for v in (light * alpha, alpha))
    ideal = 1.055 * (light / alpha) ** (1 / 2.4) - 0.055
    result = daemon.run(image, "resize(scale=0.25,filter=box,linear=true)", executor=executor)
    assert_within(to_unit(result), np.dstack([ideal, alpha])[..., :channels], dtype)


def test_linear_resize_is_not_undone_by_shrinking_on_load(daemon):
    stripes = np.tile(np.array([0, 255], np.uint8), (800, 400))
    result = run_file(daemon, as_jpeg(stripes, quality=100), "resize(width=20,linear=true)")
    assert np.abs(result.astype(int) - 188).max() <= 2


@pytest.mark.parametrize("quality", [50, 75, 95])
def test_trim_finds_the_box_of_libvips_in_a_jpeg(daemon, executor, quality):
    for seed, border in enumerate([(255, 255, 255), (0, 0, 0), (200, 220, 240)]):
        image = np.full((211, 333, 3), border, np.uint8)
        image[37:140, 61 + seed : 250] = scene(189 - seed, 103, seed)
        file = as_jpeg(image, quality=quality)
        decoded = np.asarray(Image.open(io.BytesIO(file)))
        left, top, width, height = pyvips.Image.new_from_array(decoded).find_trim(
            background=decoded[0, 0].tolist(), threshold=10
        )
        result = run_file(daemon, file, "trim", executor=executor)
        assert np.array_equal(result, decoded[top : top + height, left : left + width])


@every_kind
def test_trim_cuts_a_colour_or_transparency_in_every_kind(daemon, executor, dtype, channels):
    random = np.random.default_rng(channels)
    content = from_unit(random.uniform(0.3, 0.6, (41, 70, channels)), dtype)
    for color in ("white", "transparent", "black"):
        left, top, right, bottom = random.integers(1, 90, 4)
        pad = f"pad(left={left},top={top},right={right - 1},bottom={bottom - 1},color={color})"
        result = daemon.run(content, f"{pad},trim", executor=executor)
        assert np.array_equal(with_channels(result)[..., :channels], content)


def test_trim_ignores_hidden_colour_and_specks_but_keeps_a_hairline(daemon, executor):
    image = noise(np.uint8, 4, 90, 70)
    image[..., 3] = 0
    image[20:30, 30:50, 3] = image[25, 50:80, 3] = image[3, 4, 3] = image[69, 89, 3] = 255
    result = daemon.run(image, "trim", executor=executor)
    assert np.array_equal(result, image[20:30, 30:79])


@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        ("", (30, 20)),
        ("color=black", (100, 60)),
        ("threshold=0.5", (100, 60)),
        ("symmetric=x", (80, 20)),
        ("symmetric=both,color=ffffff,threshold=0", (80, 50)),
    ],
)
def test_trim_takes_a_colour_a_threshold_and_symmetry(daemon, arguments, size):
    image = np.full((60, 100, 3), 255, np.uint8)
    image[35:55, 10:40] = 200
    assert daemon.run(image, f"trim({arguments})").shape[1::-1] == size


@pytest.mark.parametrize(
    "chain", ["invert,trim", "resize(width=40,height=40,fit=cover,gravity=smart)"]
)
def test_an_animation_is_cut_where_its_first_frame_is(daemon, executor, chain):
    frames = [np.full((40, 160, 3), 128, np.uint8) for _ in range(3)]
    for frame, left in zip(frames, (10, 20, 120), strict=True):
        frame[10:30, left : left + 20] = RED
    file = io.BytesIO()
    first, *others = map(Image.fromarray, frames)
    first.save(file, "WEBP", save_all=True, append_images=others, lossless=True, duration=50)
    options = {"ops": chain, "frames": "all", "lossless": "true", "executor": executor}
    answer = daemon.post("/v1/process", params=options, data=file.getvalue())
    shown = ImageSequence.all_frames(Image.open(io.BytesIO(answer.content)))
    window = np.s_[10:30, 10:30] if "trim" in chain else np.s_[:, :40]
    for result, frame in zip(shown, frames, strict=True):
        ideal = 255 - frame[window] if "trim" in chain else frame[window]
        assert np.array_equal(result.convert("RGB"), ideal)


def test_a_stored_image_is_trimmed_in_a_view_and_in_place(daemon, executor):
    path, options = f"/v1/images/trim-{executor}/photo", {"executor": executor}
    padded = np.pad(scene(), [(70, 3), (5, 90), (0, 0)])
    assert daemon.put(path, data=to_npy(padded)).ok
    view = daemon.get(path, params=options | {"ops": "trim", "format": "npy"})
    assert np.array_equal(from_npy(view.content)[..., :3], scene())
    for chain in ("invert,trim,invert", "trim"):
        assert daemon.post(path, params=options | {"ops": chain}).ok
        assert daemon.get(path, params={"format": "npy"}).content == view.content
