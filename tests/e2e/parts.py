"""Answers of several files, as Python's own email and zipfile read them."""

import email
import io
import zipfile
from typing import NamedTuple

from PIL import Image

IMAGE_HEADERS = ["Rasterd-Width", "Rasterd-Height", "Rasterd-Channels", "Rasterd-Type"]


class Part(NamedTuple):
    filename: str
    headers: dict
    content: bytes


def parts_of(response):
    """By name, in order."""
    assert response.status_code == 200, response.text
    head = f"Content-Type: {response.headers['Content-Type']}\r\n\r\n"
    form = email.message_from_bytes(head.encode() + response.content)
    assert form.get_content_type() == "multipart/form-data"
    assert not any(part.defects for part in form.walk())
    parts = {
        part.get_param("name", header="Content-Disposition"): Part(
            part.get_filename(), dict(part), part.get_payload(decode=True)
        )
        for part in form.get_payload()
    }
    assert len(parts) == len(form.get_payload())
    return parts


def unzipped(response):
    """The names and contents, in order. Reading checks each CRC."""
    assert response.status_code == 200, response.text
    assert response.headers["Content-Type"] == "application/zip"
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return [(name, archive.read(name)) for name in archive.namelist()]


def files_of(parts):
    return [(part.filename, part.content) for part in parts.values()]


def assert_same_answer(part, response):
    assert response.status_code == 200, response.text
    assert part.content == response.content
    for name in ["Content-Type", "Rasterd-Transform", *IMAGE_HEADERS]:
        assert part.headers.get(name) == response.headers.get(name)


def encoded(pixels, file_format, *more_frames, **options):
    file = io.BytesIO()
    if more_frames:
        options |= {"save_all": True, "append_images": list(map(Image.fromarray, more_frames))}
    Image.fromarray(pixels).save(file, file_format, **options)
    return file.getvalue()
