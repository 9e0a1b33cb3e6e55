"""Files from the wild, in the folder that RASTERD_TEST_IMAGES names."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from convert import decode
from daemon import assert_problem, from_npy
from handmade import read_png, through_lcms

REFUSED = {"precision_12bit.jpg": "12-bit JPEG"}
# Five bits widen to eight by rounding or by repeating them; alpha is divided out likewise.
ROUNDED_OTHERWISE = {"rgb16.bmp", "rgb16-565.bmp", "rgb16-565pal.bmp", "hpredict.tiff"}
# Pillow shows these in neon colours. test_colors.py holds them to a press profile.
INKS_WITHOUT_PROFILE = {"cmyk_no_icc.jpg", "ycck_small.jpg", "hpredict_cmyk.tiff"}
FOLDERS = ["bmp", "gif", "jpeg", "orientation", "photos", "pnm", "tga", "tiff", "webp"]


def files_in(folder):
    files = sorted(folder.glob("*.*"))
    assert files
    return files


def psnr(first, second):
    return 10 * np.log10(255**2 / max(np.mean((first.astype(float) - second) ** 2), 1e-9))


def test_pngsuite(daemon, images):
    for path in files_in(images / "pngsuite"):
        data = path.read_bytes()
        if path.name.startswith("x"):
            assert daemon.post("/v1/process", data=data).status_code in (415, 422), path.name
            continue
        expected = read_png(data)
        if b"eXIf" in data:
            assert Image.open(path).getexif().get(0x112, 1) == 1
        assert_array_equal(decode(daemon, data), expected, path.name, strict=True)


def reference(path, channels):
    """Pillow's samples, or where it lacks the kind, OpenCV's."""
    if path.name in ("rgb-3c-16b.tiff", "monkey16.pgm"):
        samples = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        return samples[..., ::-1] if channels == 3 else samples
    if path.suffix == ".pam":
        return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    image = Image.open(path)
    if image.mode == "CMYK" and "icc_profile" in image.info:
        return through_lcms(image, image.info["icc_profile"])
    frame = image.tile[0][1] if image.format == "GIF" else None
    samples = np.array(
        ImageOps.exif_transpose(image).convert(["L", "LA", "RGB", "RGBA"][channels - 1])
    )
    if frame:  # Around the frame, browsers show nothing, and Pillow a colour.
        inside = np.zeros_like(samples)
        inside[frame[1] : frame[3], frame[0] : frame[2]] = 1
        samples *= inside
    return samples


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_file_decodes_correctly_or_is_refused_by_name(daemon, images, folder):
    for path in files_in(images / folder):
        data = path.read_bytes()
        if path.name in REFUSED:
            response = daemon.post("/v1/process", data=data)
            assert_problem(response, 415, "unsupported_format", REFUSED[path.name])
        elif path.name not in INKS_WITHOUT_PROFILE:
            actual = decode(daemon, data)
            expected = reference(path, np.atleast_3d(actual).shape[2])
            if path.name in ROUNDED_OTHERWISE or "cmyk_icc" in path.name:
                assert_allclose(actual.astype(int), expected, atol=1, err_msg=path.name)
            else:
                assert_array_equal(actual, expected, path.name)


def test_inks_with_alpha(daemon, images):
    """Neither reference reads this file, but it holds the same picture as its RGBA twin."""
    inks, twin = (
        decode(daemon, (images / "tiff" / name).read_bytes()).astype(int)
        for name in ("hpredict_cmyk.tiff", "hpredict.tiff")
    )
    assert_array_equal(inks[..., 3], twin[..., 3])
    assert np.corrcoef(inks[..., :3].ravel(), twin[..., :3].ravel())[0, 1] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("folder", [*FOLDERS, "pngsuite"])
def test_a_cut_off_file_gives_an_error_or_the_whole_picture(daemon, images, folder):
    for path in files_in(images / folder):
        data, options = path.read_bytes(), {"format": "npy", "exact": "true"}
        whole = daemon.post("/v1/process", params=options, data=data)
        if whole.status_code != 200:
            continue
        cuts = 3 if len(data) > 200_000 or folder == "pngsuite" else 24
        tail = [len(data) - missing for missing in (1, 3, 13)[: cuts // 3]]
        for end in [len(data) * i // cuts for i in range(1, cuts)] + tail:
            response = daemon.post("/v1/process", params=options, data=data[:end])
            same = response.content == whole.content
            # A JPEG may end inside its last block.
            warned = end in tail and "incomplete" in response.headers.get("Rasterd-Warning", "")
            assert same or warned or response.status_code in (415, 422), f"{path.name} at {end}"


@pytest.mark.slow
def test_thumbnails_shrunk_on_load_are_within_45_db_of_the_exact_route(daemon, images):
    for path in sorted((images / "photos").glob("*.jpg")):
        data, width = path.read_bytes(), Image.open(path).width
        full = daemon.post("/v1/process?format=npy&exact=true", data=data).content
        # Each reduction is the least that some picture is given the next scale for.
        targets = [512, 64, 16, *(int(width / times) for times in (3, 7.6, 11.4, 24, 36))]
        cases = [(target, "lanczos3") for target in targets] + [(width // 3, "bicubic")]
        cases += [(int(width / times), "bilinear") for times in (3, 3.76, 9.6)]
        for target, name in cases:
            chain = f"resize(width={target},filter={name})"
            options = {"ops": chain, "format": "npy", "executor": "openmp"}
            quick, exact = (
                from_npy(daemon.post("/v1/process", params=options, data=body).content)
                for body in (data, full)
            )
            assert psnr(quick, exact) >= 45, f"{path.name}: {chain}"
            if target == 64:
                assert not np.array_equal(quick, exact), "nothing was shrunk on load"
