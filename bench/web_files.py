"""The inputs of web.py: different files of each kind, made from one photo."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageCms, JpegImagePlugin

SMALL_WIDTH = 1600
SMALL_QUALITY = 85
MCU_SIDE = 16


def variant(photo: Image.Image, number: int) -> Image.Image:
    """The photo, rolled by whole MCUs: other pixels everywhere, but as costly to code."""
    shift = [number * (side // 11 // MCU_SIDE) * MCU_SIDE for side in (photo.height, photo.width)]
    return Image.fromarray(np.roll(np.asarray(photo.convert("RGB")), shift, (0, 1)))


def scaled(picture: Image.Image, width: int) -> Image.Image:
    height = max(1, round(picture.height * width / picture.width))
    return picture.resize((width, height), Image.Resampling.LANCZOS)


def in_srgb(picture: Image.Image) -> Image.Image:
    rgb = picture.convert("RGB")
    if profile := picture.info.get("icc_profile"):
        own = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        ImageCms.profileToProfile(rgb, own, ImageCms.createProfile("sRGB"), inPlace=True)
    return rgb


def saved(picture: Image.Image, file_format: str, **options: object) -> bytes:
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


def jpeg_440(picture: Image.Image) -> bytes:
    """Pillow cannot write this sampling."""
    options = [cv2.IMWRITE_JPEG_QUALITY, SMALL_QUALITY]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440]
    return cv2.imencode(".jpg", np.asarray(picture)[..., ::-1], options)[1].tobytes()


def make_file(path: Path, kind: str, number: int) -> bytes:
    """A large file has the photo's own size and tables. A small one begins as a JPEG too."""
    photo = Image.open(path)
    if not isinstance(photo, JpegImagePlugin.JpegImageFile):
        raise ValueError(f"{path} is not a JPEG file")
    picture = variant(photo, number)
    common = {"icc_profile": photo.info.get("icc_profile"), "progressive": "progressive" in kind}
    if kind.startswith("large"):
        return saved(picture, "JPEG", qtables=photo.quantization, **common)
    picture = scaled(picture, SMALL_WIDTH)
    if kind == "small-440":
        return jpeg_440(picture)
    jpeg = saved(picture, "JPEG", quality=SMALL_QUALITY, **common)
    if kind == "small-png":
        return saved(Image.open(io.BytesIO(jpeg)), "PNG")
    if kind == "small-webp":
        return saved(Image.open(io.BytesIO(jpeg)), "WEBP", quality=SMALL_QUALITY)
    return jpeg
