"""EXIF, XMP, IPTC and the resolution on their way from file to file, as exiftool reads them."""

import functools
import io
import json
import shutil
import struct
import subprocess
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin

from convert import convert, decode
from daemon import assert_problem
from handmade import load, noise, photo, png, png_chunk, save
from parts import parts_of
from stored import Stored

HOLDERS = ["jpeg", "png", "webp", "tiff"]
CREDITS = {
    "EXIF:Artist": "Ann Other",
    "EXIF:Copyright": "(c) 2026 Ann & Co",
    "XMP:Creator": "Zoë <Other>",
    "XMP:Rights": '© "Zoë" & Co',
    "XMP:WebStatement": "https://example.com/?a=1&b=2",
    "IPTC:By-line": "A. Other",
    "IPTC:CopyrightNotice": "All rights reserved",
}
PRIVATE = {
    "EXIF:GPSLatitude": 48.5,
    "EXIF:GPSMapDatum": "secret datum",
    "EXIF:Model": "secret camera",
    "EXIF:SerialNumber": "secret number",
    "EXIF:ExposureTime": 0.004,
    "XMP:GPSLongitude": 2.25,
    "XMP:City": "secret city",
    "XMP:CreatorAddress": "secret street",
    "IPTC:City": "secret town",
}
RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'


class Exiftool:
    """One process for all calls, since it takes long to start."""

    def __init__(self, process, path):
        self.process, self.path = process, path

    def run(self, data, *args):
        self.path.write_bytes(data)
        print(*args, self.path, "-execute", sep="\n", file=self.process.stdin, flush=True)
        return "".join(iter(self.process.stdout.readline, "{ready}\n"))

    def read(self, data):
        return json.loads(self.run(data, "-json", "-G", "-n"))[0]

    def write(self, data, tags, *args):
        said = self.run(
            data, "-n", "-overwrite_original", *args, *(f"-{k}={tags[k]}" for k in tags)
        )
        assert "1 image files updated" in said
        return self.path.read_bytes()


@pytest.fixture(scope="module")
def exiftool(tmp_path_factory):
    if not shutil.which("exiftool"):
        pytest.skip("exiftool is not installed")
    command, pipe = ["exiftool", "-stay_open", "true", "-@", "-"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as process:
        yield Exiftool(process, tmp_path_factory.mktemp("exiftool") / "picture")
        process.communicate("-stay_open\nfalse\n")


def held_by(tags, *formats):
    return {k: tags[k] for k in tags if not ("webp" in formats and k.startswith("IPTC"))}


@functools.cache
def tagged(exiftool, name):
    tags = held_by(CREDITS | PRIVATE, name) | {"EXIF:Orientation": 6, "XMP:Orientation": 6}
    return exiftool.write(save(photo(), name), tags | {"EXIF:ExifImageWidth": 67})


def packet(body, attributes=""):
    description = f"<rdf:Description {DC} {attributes}>{body}</rdf:Description>"
    return f"<rdf:RDF {RDF}>{description}</rdf:RDF>".encode()


@pytest.mark.parametrize("source", HOLDERS)
@pytest.mark.parametrize("target", HOLDERS)
def test_copyright_keeps_the_credits_and_nothing_else(daemon, exiftool, source, target):
    answer = convert(daemon, tagged(exiftool, source), target, metadata="copyright")
    found = exiftool.read(answer)
    assert held_by(CREDITS, source, target).items() <= found.items()
    assert not [key for key in found if key in PRIVATE or "GPS" in key or "Warning" in key]
    assert b"secret" not in answer
    assert_array_equal(load(answer), load(convert(daemon, tagged(exiftool, source), target)))


@pytest.mark.parametrize("source", HOLDERS)
@pytest.mark.parametrize("target", HOLDERS)
def test_all_keeps_everything_and_is_upright(daemon, exiftool, source, target):
    answer = convert(daemon, tagged(exiftool, source), target, metadata="all")
    found = exiftool.read(answer)
    assert held_by(CREDITS | PRIVATE, source, target).items() <= found.items()
    assert {found[key] for key in found if "Orientation" in key} <= {1}
    assert found["EXIF:ExifImageWidth"] == 45
    assert "ExifTool:Warning" not in found
    assert decode(daemon, answer).shape == (67, 45, 3)


@pytest.mark.parametrize("options", [{"progressive": "true"}, {"effort": "max"}])
def test_a_progressive_jpeg_has_it_too(daemon, exiftool, options):
    answer = convert(daemon, tagged(exiftool, "jpeg"), "jpeg", metadata="copyright", **options)
    assert CREDITS.items() <= exiftool.read(answer).items()


@pytest.mark.parametrize("target", ["jpeg", "webp"])
def test_every_executor_writes_the_same_bytes(daemon, exiftool, executor, target):
    data = exiftool.write(save(photo(64, 96), "png", dpi=(300, 300)), CREDITS | PRIVATE)
    ours = convert(daemon, data, target, metadata="all", executor=executor, exact="false")
    assert ours == convert(daemon, data, target, metadata="all", executor="openmp")


def test_each_output_chooses(daemon, exiftool):
    outputs = [{"name": choice, "metadata": choice} for choice in ("none", "copyright", "all")]
    params = {"ops": "flip", "outputs": json.dumps(outputs)}
    parts = parts_of(daemon.post("/v1/process", params=params, data=tagged(exiftool, "jpeg")))
    found = [(b"Ann Other" in p.content, b"secret" in p.content) for p in parts.values()]
    assert found == [(False, False), (True, False), (True, True)]


def test_the_thumbnail_of_the_old_picture_is_erased(daemon, exiftool, tmp_path):
    thumbnail = save(photo(16, 16), "JPEG")
    (tmp_path / "small.jpg").write_bytes(thumbnail)
    data = exiftool.write(save(photo(), "JPEG"), CREDITS, f"-ThumbnailImage<={tmp_path}/small.jpg")
    answer = convert(daemon, data, "png", metadata="all", ops="crop(width=9,height=9)")
    assert thumbnail in data
    assert thumbnail[-40:] not in answer
    assert not [key for key in exiftool.read(answer) if "Thumbnail" in key or "Warning" in key]


def test_credits_reach_a_format_that_lacks_their_place(daemon, exiftool):
    in_iptc = exiftool.write(save(photo(), "JPEG"), {"IPTC:CopyrightNotice": "© Zoë"})
    texts = PngImagePlugin.PngInfo()
    texts.add_text("Copyright", "© Zoë")
    for data in (in_iptc, save(photo(), "PNG", pnginfo=texts)):
        answer = convert(daemon, data, "webp", metadata="copyright")
        assert exiftool.read(answer)["XMP:Rights"] == "© Zoë"


OWN_XMP = {
    "no credits": (packet("<dc:format>image/png</dc:format>"), "Ann", "Hers"),
    "a creator": (packet("<dc:creator>Bob</dc:creator>"), "Bob", "Hers"),
    "rights": (packet("", 'dc:rights="His"'), "Ann", "His"),
    "other prefixes": (
        packet("<dc:rights>His</dc:rights>").replace(b"dc:", b"d:").replace(b":dc=", b":d="),
        "Ann",
        "His",
    ),
    "malformed": (packet("<dc:rights>His</dc:rights>")[:-5], "Ann", "Hers"),
}


@pytest.mark.parametrize("choice", ["copyright", "all"])
@pytest.mark.parametrize("name", OWN_XMP)
def test_credits_join_xmp_that_lacks_them(daemon, exiftool, name, choice):
    xmp, creator, rights = OWN_XMP[name]
    iptc = b"\x1c\x02\x50\0\3Ann\x1c\x02\x74\0\4Hers"
    for texts in (
        [b"Author\0Ann", b"Copyright\0Hers"],
        [b"raw profile type iptc\0\niptc\n%8d\n%s\n" % (len(iptc), iptc.hex().encode())],
    ):
        chunks = b"".join(png_chunk(b"tEXt", t) for t in [*texts, b"XML:com.adobe.xmp\0" + xmp])
        answer = convert(daemon, png(noise(3, 3), 8, 0, chunks), "webp", metadata=choice)
        found = exiftool.read(answer)
        assert (found["XMP:Creator"], found["XMP:Rights"]) == (creator, rights)
        assert [answer.count(text) for text in (b">Ann<", b">Hers<")] == [
            creator == "Ann",
            rights == "Hers",
        ]
        assert ("XMP:Format" in found) == (name == "no credits" and choice == "all")


def test_a_credit_loses_only_what_xml_cannot_write(daemon):
    author = png_chunk(b"iTXt", b"Author\0\0\0\0\0" + "A\ufffen\x01n\uffff\ufffd".encode())
    answer = convert(daemon, png(noise(3, 3), 8, 0, author), "webp", metadata="copyright")
    xmp = ElementTree.fromstring(Image.open(io.BytesIO(answer)).info["xmp"])
    assert "".join(xmp.itertext()) == "Ann\ufffd"


def test_xmp_is_filtered_by_namespace_at_every_depth(daemon, exiftool):
    names = 'xmlns:a="http://ns.adobe.com/exif/1.0/" xmlns:b="http://ns.adobe.com/xap/1.0/rights/"'
    body = '<!-- secret --><dc:rights a:GPSLatitude="secret">Mine<a:x>secret</a:x></dc:rights>'
    xmp = packet(body, f'{names} a:GPSLongitude="secret" b:Marked="True"') + b"\0\0"
    answer = convert(daemon, save(photo(), "JPEG", xmp=xmp), "jpeg", metadata="copyright")
    assert b"secret" not in answer
    assert {"XMP:Rights": "Mine", "XMP:Marked": True}.items() <= exiftool.read(answer).items()


HOSTILE_XMP = {
    "entities": b'<!DOCTYPE a [<!ENTITY b "Mine">]>' + packet("<dc:rights>&b;</dc:rights>"),
    "deep": packet("<dc:rights>" * 5000 + "Mine" + "</dc:rights>" * 5000),
    "cut off": packet("<dc:rights>Mine</dc:rights>")[:-5],
    "long names": packet(
        "<dc:rights>Mine</dc:rights>",
        f'xmlns:a="{"u" * 200_000}" ' + " ".join(f'a:b{i}=""' for i in range(20_000)),
    ),
    "inflates": packet(f"<dc:rights>Mine{' ' * 9_000_000}</dc:rights>"),
}


@pytest.mark.parametrize("name", HOSTILE_XMP)
def test_absurd_xmp_is_left_out(daemon, name):
    text = png_chunk(b"zTXt", b"XML:com.adobe.xmp\0\0" + zlib.compress(HOSTILE_XMP[name]))
    assert b"Mine" not in convert(daemon, png(noise(3, 3), 8, 0, text), "png", metadata="all")


def test_what_a_jpeg_cannot_hold_is_cut_down_to_the_credits(daemon):
    tags = Image.Exif()
    tags[0x10E], tags[0x8298] = "x" * 70_000, "In EXIF"
    xmp = packet(f"<dc:title>{'x' * 70_000}</dc:title><dc:rights>In XMP</dc:rights>")
    data = save(photo(), "WEBP", exif=tags.tobytes(), xmp=xmp)
    response = daemon.post("/v1/process?format=jpeg&metadata=all", data=data)
    assert response.headers["Rasterd-Warning"] == "option-ignored"
    answer = Image.open(io.BytesIO(response.content))
    assert answer.getexif()[0x8298] == "In EXIF"
    assert b"In XMP" in answer.info["xmp"]
    assert convert(daemon, data, "png", metadata="all").count(b"x" * 70_000) == 2


def test_damaged_metadata_never_costs_the_picture(daemon, exiftool):
    data, random = tagged(exiftool, "jpeg"), np.random.default_rng(1)
    start = data.index(b"Exif\0\0") + 6
    end = start - 8 + struct.unpack_from(">H", data, start - 8)[0]
    for turn in range(60):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[random.integers(start, end, 6)] = random.integers(0, 256, 6)
        answer = convert(daemon, damaged.tobytes(), HOLDERS[turn % 4], metadata="all")
        assert decode(daemon, answer).size == 45 * 67 * 3


def test_the_option_is_checked(daemon):
    data = save(photo(), "JPEG")
    assert_problem(daemon.post("/v1/process?metadata=gps", data=data), 400, "bad_parameter", "all")
    response = daemon.post("/v1/process?metadata=all&format=npy", data=data)
    assert response.headers["Rasterd-Warning"] == "option-ignored"


def resolution(daemon, data):
    found = daemon.post("/v1/info", data=data).json()["resolution"]
    return found and (found["x"], found["y"], found["unit"])


@pytest.mark.parametrize("source", ["jpeg", "png", "tiff", "bmp"])
@pytest.mark.parametrize("target", HOLDERS)
def test_the_resolution_is_kept(daemon, exiftool, source, target):
    answer = convert(daemon, save(photo(), source, dpi=(204, 98)), target)
    assert resolution(daemon, answer) == (204, 98, "inch")
    found = {key.split(":")[-1]: value for key, value in exiftool.read(answer).items()}
    if target == "png":
        assert (found["PixelsPerUnitX"], found["PixelsPerUnitY"]) == (8031, 3858)
    else:
        assert (found["XResolution"], found["YResolution"]) == (204, 98)


@pytest.mark.parametrize("target", HOLDERS)
def test_a_mere_ratio_and_no_resolution_stay_so(daemon, target):
    ratio = png(noise(4, 4), 8, 0, png_chunk(b"pHYs", struct.pack(">IIB", 2, 1, 0)))
    assert resolution(daemon, convert(daemon, ratio, target)) == (2, 1, None)
    assert resolution(daemon, convert(daemon, save(photo(), "JPEG"), target)) is None


@pytest.mark.parametrize(
    ("dpi", "ops", "expected"),
    [
        ((200, 100), "rotate(angle=90)", (100, 200)),
        ((200, 100), "crop(width=9,height=5),invert", (200, 100)),
        ((200, 100), "resize(width=60,height=80,fit=fill)", (200, 200)),
        ((300, 300), "resize(width=60,height=80,fit=fill)", (300, 300)),
    ],
)
def test_the_resolution_follows_the_chain(daemon, dpi, ops, expected):
    answer = convert(daemon, save(photo(40, 60), "TIFF", dpi=dpi), "tiff", ops=ops)
    assert Image.open(io.BytesIO(answer)).info["dpi"] == expected


def test_the_resolution_is_turned_upright_and_stored(daemon):
    data = save(photo(), "TIFF", dpi=(204, 98), tiffinfo={274: 6})
    assert resolution(daemon, data) == (98, 204, "inch")
    image = Stored(daemon, "resolution")
    assert image.send("PUT", data).ok
    assert image.send("POST", "invert").ok
    assert resolution(daemon, image.send("GET").content) == (98, 204, "inch")
