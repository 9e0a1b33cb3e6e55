"""HEIF files for tests: x265 codes the pictures, and the boxes around them are made here."""

import io
import struct
from dataclasses import dataclass, field

import numpy as np
import pillow_heif

ALPHA = b"urn:mpeg:hevc:2015:auxid:1"


def box(kind, *parts):
    body = b"".join(parts)
    return struct.pack(">I4s", 8 + len(body), kind.encode()) + body


def full_box(kind, *parts, version=0, flags=0):
    return box(kind, struct.pack(">I", version << 24 | flags), *parts)


def find_box(data, kind):
    start = data.index(kind.encode()) - 4
    return data[start : start + int.from_bytes(data[start : start + 4])]


def ispe(width, height):
    return full_box("ispe", struct.pack(">II", width, height))


def irot(quarters):
    return box("irot", bytes([quarters]))


def imir(axis):
    return box("imir", bytes([axis]))


def clap(width, height, across=0, down=0):
    """The offsets, which may be halves, are from the middle."""
    return box(
        "clap", struct.pack(">8i", width, 1, height, 1, int(2 * across), 2, int(2 * down), 2)
    )


def nclx(primaries=1, transfer=13, matrix=6, full_range=True):
    return box("colr", b"nclx", struct.pack(">3HB", primaries, transfer, matrix, full_range << 7))


def auxiliary(kind):
    return full_box("auxC", kind + b"\0")


def to_heif(pixels, **options):
    """libheif's own file. It keeps the top 10 bits of u16."""
    pixels = np.ascontiguousarray(pixels)
    mode = {2: "L", 3: "RGB" if pixels.shape[-1] == 3 else "RGBA"}[pixels.ndim]
    if pixels.dtype == np.uint16:
        mode = "I;16" if mode == "L" else mode + ";16"
    options = {"quality": 70, "enc_params": {"preset": "faster"}} | options
    file = io.BytesIO()
    pillow_heif.encode(mode, pixels.shape[1::-1], pixels.tobytes(), file, **options)
    return file.getvalue()


@dataclass(eq=False)
class Item:
    kind: str
    data: bytes = b""
    properties: list = field(default_factory=list)
    references: dict = field(default_factory=dict)
    hidden: bool = False
    content_type: bytes = b""


def coded(pixels, *properties, **options):
    """An item of one HEVC frame. Its sides are even, and at least 64."""
    file = to_heif(pixels, **options)
    size = ispe(*pixels.shape[1::-1])
    return Item("hvc1", find_box(file, "mdat")[8:], [find_box(file, "hvcC"), size, *properties])


def grid(tiles, columns, width, height, *properties):
    data = struct.pack(">4B2I", 0, 1, len(tiles) // columns - 1, columns - 1, width, height)
    return Item("grid", data, [ispe(width, height), *properties], {"dimg": tiles})


def tiled(pixels, tile_width, tile_height, *properties, **options):
    height, width = pixels.shape[:2]
    margins = [(0, -height % tile_height), (0, -width % tile_width), (0, 0)]
    whole = np.pad(pixels, margins[: pixels.ndim], "edge")
    tiles = [
        coded(whole[y : y + tile_height, x : x + tile_width], **options)
        for y in range(0, height, tile_height)
        for x in range(0, width, tile_width)
    ]
    for tile in tiles:
        tile.hidden = True
    return grid(tiles, whole.shape[1] // tile_width, width, height, *properties)


def with_referred(items):
    found = dict.fromkeys(items)
    for item in (queue := list(found)):
        for target in (target for targets in item.references.values() for target in targets):
            if target not in found:
                found[target] = None
                queue.append(target)
    return queue


def assemble(primary, *others, brands=b"mif1heic", pieces=1):
    """Each item's data lies in that many extents, last first."""
    items = with_referred([primary, *others])
    ids = {item: struct.pack(">H", number) for number, item in enumerate(items, 1)}
    count = struct.pack(">H", len(items))
    properties = list(dict.fromkeys(each for item in items for each in item.properties))
    head = box("ftyp", b"heic\0\0\0\0", brands)

    data, locations, infos, references, associations = b"", [], [], [], []
    for item in items:
        step = max(-(-len(item.data) // pieces), 1)
        extents = []
        for start in reversed(range(0, len(item.data), step)):
            piece = item.data[start : start + step]
            extents.insert(0, struct.pack(">II", len(head) + 8 + len(data), len(piece)))
            data += piece
        locations += [ids[item], struct.pack(">HH", 0, len(extents)), *extents]
        names = item.kind.encode() + b"\0" + (item.content_type and item.content_type + b"\0")
        infos.append(full_box("infe", ids[item], b"\0\0", names, version=2, flags=item.hidden))
        for kind, targets in item.references.items():
            listed = [struct.pack(">H", len(targets)), *(ids[target] for target in targets)]
            references.append(box(kind, ids[item], *listed))
        indices = [0x81 + properties.index(each) for each in item.properties]
        associations += [ids[item], bytes([len(indices), *indices])]

    meta = full_box(
        "meta",
        full_box("hdlr", bytes(4), b"pict", bytes(13)),
        full_box("pitm", ids[primary]),
        full_box("iinf", count, *infos),
        full_box("iloc", b"\x44\0", count, *locations),
        full_box("iref", *references),
        box("iprp", box("ipco", *properties), full_box("ipma", b"\0\0", count, *associations)),
    )
    return head + box("mdat", data) + meta
