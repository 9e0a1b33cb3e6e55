"""HEIC and HEIF, against libheif."""

import io
import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pi_heif
import pytest
from PIL import Image, ImageCms

from convert import convert, decode
from daemon import Daemon, assert_problem, from_npy
from heif_files import (
    ALPHA,
    Item,
    assemble,
    auxiliary,
    box,
    clap,
    coded,
    grid,
    imir,
    irot,
    ispe,
    nclx,
    tiled,
    to_heif,
)
from samples import from_unit, to_unit, with_channels


def picture(width, height, channels=3, dtype=np.uint8):
    """Ramps and squares, with no symmetry."""
    y, x = np.mgrid[:height, :width]
    planes = [x / width, y / height, (x // 19 + y // 13) % 3 / 2, 1 - x * y / (width * height)]
    pixels = from_unit(0.1 + 0.8 * np.dstack(planes[:channels]), dtype)
    return pixels[..., 0] if channels == 1 else pixels


def assert_like_libheif(daemon, file, page=0):
    """To one level of the file's depth."""
    pictures = pi_heif.open_heif(io.BytesIO(file), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    reference = pictures[page]
    wanted, got = (
        with_channels(np.asarray(reference)),
        with_channels(decode(daemon, file, page=page)),
    )
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    if got.dtype == np.uint16:
        got = from_unit(to_unit(got) * (2 ** reference.info["bit_depth"] - 1) / 65535, np.uint16)
    assert cv2.absdiff(got, wanted).max() <= 1


def post(daemon, file, **options):
    return daemon.post("/v1/process", params={"format": "npy"} | options, data=file)


def info(daemon, file):
    return daemon.post("/v1/info", data=file).json()


@pytest.fixture(scope="module")
def tile():
    return coded(picture(96, 64))


@pytest.fixture(scope="module")
def photo():
    return tiled(picture(150, 110), 64, 64, nclx())


def with_properties(item, *properties):
    return replace(item, properties=[*item.properties, *properties])


def test_sample_files(daemon, images):
    files = sorted((images / "modern").glob("*.hei[cf]"))
    assert files
    for file in files:
        assert_like_libheif(daemon, file.read_bytes())


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("channels", "chroma"), [(1, 420), (3, 420), (3, 422), (3, 444), (4, 420), (4, 444)]
)
def test_libheifs_own_files(daemon, dtype, channels, chroma):
    assert_like_libheif(daemon, to_heif(picture(301, 67, channels, dtype), chroma=chroma))


def test_a_grid_is_cut_to_its_size(daemon, photo):
    assert_like_libheif(daemon, assemble(photo))
    assert np.array_equal(
        decode(daemon, assemble(photo, pieces=3)), decode(daemon, assemble(photo))
    )


def test_turns_mirrors_and_crops_apply_in_their_order(daemon, photo):
    random = np.random.default_rng(1)
    whole = decode(daemon, assemble(photo))
    for _ in range(40):
        wanted, properties = whole, []
        for step in random.permutation(3):
            if step == 0:
                quarters = random.integers(4)
                wanted = np.rot90(wanted, quarters)
                properties.append(irot(quarters))
            elif step == 1 and random.integers(3):
                axis = random.integers(2)
                wanted = np.flip(wanted, axis)
                properties.append(imir(axis))
            elif step == 2:
                left, top, right, bottom = random.integers(50, size=4)
                wanted = wanted[top : wanted.shape[0] - bottom, left : wanted.shape[1] - right]
                size = wanted.shape[1::-1]
                properties.append(clap(*size, (left - right) / 2, (top - bottom) / 2))
        file = assemble(with_properties(photo, *properties))
        assert np.array_equal(decode(daemon, file), wanted), properties


@pytest.mark.parametrize("axis", [0, 1])
def test_libheif_turns_and_mirrors_the_same_way(daemon, photo, axis):
    assert_like_libheif(
        daemon, assemble(with_properties(photo, clap(90, 70, 8), irot(1), imir(axis)))
    )


@pytest.mark.parametrize(("matrix", "full_range"), [(0, 1), (1, 0), (1, 1), (6, 0), (6, 1), (9, 0)])
def test_the_matrix_may_be_named_only_in_the_stream(daemon, matrix, full_range):
    pixels = picture(96, 64)
    color = {"matrix_coefficients": matrix, "full_range_flag": full_range}
    item = coded(pixels, chroma=444, quality=-1, save_nclx_profile=True, **color)
    assert np.abs(decode(daemon, assemble(item)).astype(int) - pixels).max() <= 3


def test_the_container_overrules_the_stream(daemon, tile):
    file = assemble(with_properties(tile, nclx(matrix=1)))
    assert_like_libheif(daemon, file)
    assert not np.array_equal(decode(daemon, file), decode(daemon, assemble(tile)))


def test_wide_colours_come_out_right_however_they_are_named(daemon):
    orange = np.full((64, 64, 3), [234, 140, 50], np.uint8)  # In Display P3.
    p3 = {"color_primaries": 12, "transfer_characteristics": 13, "save_nclx_profile": True}
    in_stream, in_box = coded(orange, quality=-1, **p3), coded(orange, nclx(12), quality=-1)
    profile = Image.open(io.BytesIO(convert(daemon, assemble(in_box), "png"))).info["icc_profile"]
    with_profile = coded(orange, box("colr", b"prof", profile), nclx(), quality=-1)
    for item in in_stream, in_box, with_profile, grid([with_profile], 1, 64, 64):
        srgb = decode(daemon, assemble(item), ops="srgb")
        assert np.abs(srgb.astype(int) - [250, 134, 0]).max() <= 3


def test_a_profile_is_passed_on_as_it_is(daemon):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    png = convert(daemon, to_heif(picture(64, 64), icc_profile=profile), "png")
    assert Image.open(io.BytesIO(png)).info["icc_profile"] == profile


def test_alpha_has_its_own_size_and_turn(daemon, tile):
    color = with_properties(tile, irot(1))
    plane = coded(picture(128, 192, 4)[..., 3], imir(0))
    alpha = replace(with_properties(plane, auxiliary(ALPHA)), references={"auxl": [color]})
    got = decode(daemon, assemble(color, alpha))
    assert np.array_equal(got[..., :3], decode(daemon, assemble(color)))
    wanted = with_channels(decode(daemon, assemble(plane)))[::2, ::2, 0]
    assert np.abs(got[..., 3].astype(int) - wanted).max() <= 5


def test_premultiplied_colour_is_made_straight(daemon):
    straight = picture(64, 64)
    alpha = coded(np.full((64, 64), 128, np.uint8), auxiliary(ALPHA), quality=-1)
    color = coded(straight // 2, quality=-1, chroma=444)
    color.references, alpha.references = {"prem": [alpha]}, {"auxl": [color]}
    assert np.abs(decode(daemon, assemble(color))[..., :3].astype(int) - straight).max() <= 4


def test_the_layout_of_ios_18(daemon, photo):
    grey = coded(picture(64, 64, 1))
    gain = with_properties(grey, auxiliary(b"urn:com:apple:photo:2020:aux:hdrgainmap"))
    tone_map = Item("tmap", bytes(62), [ispe(150, 110)], {"dimg": [photo, gain]})
    depth = with_properties(grey, auxiliary(b"urn:mpeg:hevc:2015:auxid:2"))
    depth.references = gain.references = {"auxl": [photo, tone_map]}
    thumbnail = replace(grey, references={"thmb": [photo]})
    items, brands = [gain, depth, thumbnail], b"mif1MiHBMiHEMiPrmiafheictmap"
    assert_like_libheif(daemon, assemble(photo, tone_map, *items, brands=brands))
    for file in assemble(photo, tone_map, *items), assemble(tone_map, *items, brands=brands):
        assert np.array_equal(decode(daemon, file), decode(daemon, assemble(photo)))
        assert (info(daemon, file)["frames"], info(daemon, file)["has_alpha"]) == (1, False)


def test_pages(daemon, photo, tile):
    file = assemble(photo, tile, replace(tile, hidden=True))
    assert info(daemon, file)["frames"] == 2
    for page in 0, 1:
        assert_like_libheif(daemon, file, page)
    assert_problem(post(daemon, file, page=2), 400, "bad_parameter", "page")


def test_metadata_is_kept_and_exif_does_not_turn_it_again(daemon, tile):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x8298: "The maker"})
    turned = with_properties(tile, irot(3))
    described = {"references": {"cdsc": [turned]}}
    xmp = (
        b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        b'<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" dc:source="A camera"/>'
        b"</rdf:RDF></x:xmpmeta>"
    )
    file = assemble(
        turned,
        Item("Exif", struct.pack(">I", 6) + exif.tobytes(), **described),
        Item("mime", xmp, content_type=b"application/rdf+xml", **described),
    )
    answer = Image.open(io.BytesIO(convert(daemon, file, "jpeg", metadata="all")))
    assert answer.size == (64, 96)
    assert (answer.getexif()[0x8298], answer.getexif().get(0x0112, 1)) == ("The maker", 1)
    assert b"A camera" in answer.info["xmp"]


def test_a_file_that_is_cut_anywhere_is_refused(daemon):
    file = to_heif(picture(64, 64, 4))
    for length in range(40, len(file), 23):
        assert_problem(post(daemon, file[:length]), 422, "damaged_image", "HEIF")


def test_what_is_wrong_is_named(daemon, tile):
    circle = Item("iden", b"-")
    circle.references = {"dimg": [circle]}
    for item, status, words in [
        (grid([tile] * 4, 2, 193, 128), 422, "do not cover"),
        (grid([tile] * 3, 2, 96, 64), 422, "number of tiles"),
        (grid([tile, coded(picture(64, 64))], 2, 128, 64), 422, "differ in size"),
        (with_properties(tile, clap(10, 10, 500)), 422, "crop"),
        (replace(tile, data=tile.data[:-9]), 422, "past the end"),
        (with_properties(circle, ispe(8, 8)), 422, "derives from itself"),
        (replace(tile, kind="vvc1"), 415, "VVC"),
        (with_properties(tile, nclx(matrix=14)), 415, "matrix"),
    ]:
        response = post(daemon, assemble(item))
        assert (response.status_code, words in response.text) == (status, True), response.text


def test_small_files_that_claim_huge_work_are_refused(daemon, tile):
    large = coded(np.zeros((512, 512, 3), np.uint8))
    padded = replace(tile, data=tile.data + struct.pack(">IB", 50_000, 38 << 1) + b"\1" * 49_999)
    for item, status, words in [
        (grid([large] * 120 * 120, 120, 60_000, 60_000), 413, "max-pixels"),
        (grid([large] * 120 * 120, 120, 100, 100), 413, "tiles"),
        (grid([padded] * 100 * 100, 100, 9600, 6400), 422, "more data"),
    ]:
        file = assemble(item)
        response = post(daemon, file)
        assert len(file) < 100_000
        assert (response.status_code, words in response.text) == (status, True), response.text


def test_a_large_frame_cannot_hide_in_a_small_ones_data(daemon, tile):
    large = coded(np.zeros((256, 256, 3), np.uint8))
    config = large.properties[0]
    start = config.index(b"\x42\x01\x01")
    sequence = b"\0\0" + config[start - 2 : start + int.from_bytes(config[start - 2 : start])]
    response = post(daemon, assemble(replace(tile, data=sequence + large.data)))
    assert_problem(response, 422, "damaged_image", "differ in size")


@pytest.fixture(scope="module")
def short_slices():
    tall, short = (coded(picture(256, h), enc_params={"x265:wpp": "0"}) for h in (512, 256))
    return assemble(grid([replace(tall, data=short.data)] * 8, 4, 1024, 1024))


def test_a_slice_that_ends_early_shows_no_earlier_picture(daemon, executor, short_slices):
    answers = set()
    for level in 30, 220:
        earlier = coded(np.full((512, 256, 3), level, np.uint8), enc_params={"x265:wpp": "0"})
        earlier_file = assemble(grid([earlier] * 8, 4, 1024, 1024))
        assert post(daemon, earlier_file, executor=executor, ops="invert").ok
        response = post(daemon, short_slices, executor=executor, ops="invert")
        if response.ok and executor == "cuda":  # NVDEC need not notice.
            answers.add(hash(response.content))
        else:
            assert_problem(response, 422, "damaged_image", "before its last pixel")
    assert len(answers) <= 1


def test_more_threads_give_the_same_bytes(daemon, photo):
    files = [assemble(photo), to_heif(picture(700, 300, dtype=np.uint16))]
    with Daemon("--executors", "openmp", "--threads", "7") as many:
        for file in files:
            assert np.array_equal(decode(many, file), decode(daemon, file))


class TestNvdec:
    @pytest.fixture(autouse=True)
    def needs_card(self, daemon):
        if not any(device["executor"] == "cuda" for device in daemon.devices()):
            pytest.skip("no cuda device")
        assert "leaves HEIF coding" not in daemon.log(), daemon.log()

    @staticmethod
    def assert_like_the_cpu(daemon, file, decodes):
        wanted = decode(daemon, file, ops="invert", executor="openmp")
        before = daemon.metric("rasterd_gpu_heif_decodes_total")
        with ThreadPoolExecutor(4) as pool:
            answers = pool.map(
                lambda _: post(daemon, file, ops="invert", executor="cuda"), range(4)
            )
            for answer in answers:
                assert np.array_equal(from_npy(answer.content), wanted)
        assert daemon.metric("rasterd_gpu_heif_decodes_total") - before == 4 * decodes

    @pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
    def test_a_grid(self, daemon, dtype):
        item = tiled(picture(1000, 700, 3, dtype), 256, 256, nclx(), clap(901, 603, 2.5), irot(3))
        self.assert_like_the_cpu(daemon, assemble(item), 1)

    def test_a_lone_frame_of_odd_size(self, daemon):
        self.assert_like_the_cpu(daemon, to_heif(picture(1301, 807)), 1)

    def test_a_phones_photo(self, daemon, images):
        self.assert_like_the_cpu(daemon, (images / "modern/arrow.heic").read_bytes(), 1)

    def test_other_files_fall_back(self, daemon):
        self.assert_like_the_cpu(
            daemon, assemble(tiled(picture(500, 250), 256, 256, chroma=422)), 0
        )

    def test_the_setting_turns_it_off(self):
        with Daemon("--executors", "cuda,openmp", "--nvdec=false") as without:
            self.assert_like_the_cpu(without, assemble(tiled(picture(500, 250), 256, 256)), 0)
