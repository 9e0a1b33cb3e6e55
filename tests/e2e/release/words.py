"""Turns JSON values, HTTP answers and metrics into the words of the record."""

import io
import json
import re
import zipfile

from parts import parts_of

LISTS = ("allow", "-methods", "-headers", "vary", "server-timing", "rasterd-warning")


def pairs(mapping, *keys):
    return [f"{key}={mapping[key]}" for key in keys if mapping.get(key) is not None]


def fields(value, path=""):
    """The path and the type of everything in a JSON value."""
    if isinstance(value, dict):
        return {word for key in value for word in fields(value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {word for item in value for word in fields(item, f"{path}[]")}
    kinds = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}
    return {f"{path}={kinds[type(value)]}"}


def _message(headers, content):
    words = set()
    for header, value in headers.items():
        header = header.lower()
        if header.endswith(LISTS):
            words |= {f"{header}={item.split(';')[0].strip()}" for item in value.split(",")}
        elif header.startswith(("rasterd-", "content-type")) and header != "rasterd-revision":
            words.add(f"{header}={value.split(';')[0]}")
        elif header not in ("date", "connection", "content-length"):
            words.add(header)
    if content and "json" in headers["Content-Type"]:
        document = json.loads(content)
        words |= {*fields(document), *pairs(document, "code")}
    elif content and headers["Content-Type"] == "application/zip":
        words |= {f"file={name}" for name in zipfile.ZipFile(io.BytesIO(content)).namelist()}
    return words


def answer(response):
    """The words of a part begin with its place and its name."""
    words = {f"status={response.status_code}", *_message(response.headers, response.content)}
    if "content-type=multipart/form-data" in words:
        for index, (name, part) in enumerate(parts_of(response).items()):
            of_part = {*pairs(part._asdict(), "filename"), *_message(part.headers, part.content)}
            words |= {f"{index}/{name}/{word}" for word in of_part}
    return words


def metrics(text):
    for name, kind in re.findall(r"^# TYPE (\S+) (\S+)$", text, re.MULTILINE):
        words = {kind}
        for labels in re.findall(rf"^{name}(?:_bucket)?\{{(.*)\}}", text, re.MULTILINE):
            for label, value in re.findall(r'(\w+)="([^"]*)"', labels):
                varies = label in ("name", "driver", "version", "status")
                words.add(label if varies else f"{label}={value}")
        yield name, words
