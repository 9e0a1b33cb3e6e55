"""Writers for the files that Pillow cannot make, and a PNG reader that owes nothing to libpng."""

import io
import itertools
import struct
import zlib

import numpy as np
from PIL import Image, ImageCms


def noise(height, width, channels=None, dtype=np.uint8, seed=0):
    random = np.random.default_rng(seed)
    shape = (height, width) if channels in (None, 1) else (height, width, channels)
    if np.issubdtype(dtype, np.floating):
        return random.random(shape).astype(dtype)
    return random.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def photo(height=45, width=67, mode="RGB"):
    """Smooth blobs of colour, unlike itself under every flip and turn."""
    coarse = noise(height // 8 + 2, width // 8 + 2, 4 if mode == "RGBA" else 3)
    return Image.fromarray(coarse).resize((width, height), Image.BICUBIC).convert(mode)


def save(image, kind, **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        file, kind, **options
    )
    return file.getvalue()


def load(data, mode=None):
    image = Image.open(io.BytesIO(data))
    return np.asarray(image.convert(mode) if mode else image)


def pack_bits(rows, bits):
    """Each row of small numbers as bytes, highest bit first."""
    rows = np.asarray(rows).reshape(len(rows), -1).astype(np.uint32)
    single = (rows[..., None] >> np.arange(bits - 1, -1, -1) & 1).astype(np.uint8)
    return np.packbits(single.reshape(len(rows), -1), axis=1)


def exif(orientation, order="<"):
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, 2)
    make = struct.pack(f"{order}HHI4s", 0x10F, 2, 4, b"Cam\0")
    return header + make + struct.pack(f"{order}HHIHHI", 0x112, 3, 1, orientation, 0, 0)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_of_chunks(size, bits, color, chunks):
    head = png_chunk(b"IHDR", struct.pack(">IIBBBBB", *size, bits, color, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunks + png_chunk(b"IEND", b"")


def png(samples, bits, color, before=b"", after=b"", size=None):
    lines = b"".join(b"\0" + row.tobytes() for row in pack_bits(samples, bits))
    pixels = png_chunk(b"IDAT", zlib.compress(lines))
    return png_of_chunks(size or samples.shape[1::-1], bits, color, before + pixels + after)


def _unfilter(kind, line, above, step):
    for i in range(len(line)):
        left, corner = (line[i - step], above[i - step]) if i >= step else (0, 0)
        up = above[i]
        paeth = min((left, up, corner), key=lambda value: abs(left + up - corner - value))
        line[i] = (line[i] + (0, left, up, (left + up) // 2, paeth)[kind]) % 256
    return line


def _png_chunks(data):
    chunks, at = {}, 8
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        body = data[at + 8 : at + 8 + length]
        assert data[at : at + 12 + length] == png_chunk(kind, body), "wrong CRC"
        chunks[kind] = chunks.get(kind, b"") + body
        at += 12 + length
    return chunks


def read_png(data):
    """The samples as rasterd promises them: palettes applied, tRNS as alpha, 8 or 16 bits."""
    chunks = _png_chunks(data)
    width, height, bits, color, _, _, interlaced = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    channels = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[color]
    stream = io.BytesIO(zlib.decompress(chunks[b"IDAT"]))
    samples = np.zeros((height, width, channels), np.int64)
    adam7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
    for x, y, across, down in [*adam7, (0, 1, 1, 2)] if interlaced else [(0, 0, 1, 1)]:
        part = samples[y::down, x::across]
        count = part.shape[1] * channels
        line = bytearray(-(-count * bits // 8))
        for row in part if count else []:
            kind = stream.read(1)[0]
            line = _unfilter(
                kind, bytearray(stream.read(len(line))), line, -(-channels * bits // 8)
            )
            single = np.unpackbits(np.array(line, np.uint8))[: count * bits].reshape(-1, bits)
            row[:] = (single @ (1 << np.arange(bits)[::-1])).reshape(row.shape)

    key, dtype = chunks.get(b"tRNS"), np.uint16 if bits == 16 else np.uint8
    if color == 3:
        table = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
        if key:
            table = np.column_stack([table, np.frombuffer(key.ljust(len(table), b"\xff"), dtype)])
        return table[samples[..., 0]]
    full = np.iinfo(dtype).max
    result = samples * (full // (2**bits - 1))
    if key:
        result = np.dstack([result, full * (samples != np.frombuffer(key, ">u2")).any(axis=2)])
    return (result if result.shape[2] > 1 else result[..., 0]).astype(dtype)


def tiff(samples, photometric, *, order="<", bits=None, tile=None, planar=False, tags=None):
    """Uncompressed, with the directory first. `tags` maps more tags to lists of shorts."""
    samples = np.atleast_3d(samples)
    height, width, channels = samples.shape
    block_width, block_height = tile or (width, 5)
    blocks = []
    for plane in np.split(samples, channels if planar else 1, axis=2):
        for y, x in itertools.product(range(0, height, block_height), range(0, width, block_width)):
            block = plane[y : y + block_height, x : x + block_width]
            if tile:
                missing = block_height - block.shape[0], block_width - block.shape[1]
                block = np.pad(block, [(0, missing[0]), (0, missing[1]), (0, 0)])
            ordered = block.astype(block.dtype.newbyteorder(order))
            blocks.append((pack_bits(block, bits) if bits else ordered).tobytes())

    data_at, lengths = 4096, [len(block) for block in blocks]
    offsets = [data_at + sum(lengths[:i]) for i in range(len(blocks))]
    fields = {256: [width], 257: [height], 259: [1], 262: [photometric], 277: [channels]}
    fields[258] = [bits or 8 * samples.itemsize] * channels
    fields[284] = [2 if planar else 1]
    fields[339] = [" uif".index(samples.dtype.kind)] * channels
    if tile:
        fields |= {322: [block_width], 323: [block_height], 324: offsets, 325: lengths}
    else:
        fields |= {273: offsets, 278: [block_height], 279: lengths}
    fields |= tags or {}

    directory, values = struct.pack(f"{order}H", len(fields)), b""
    for tag, numbers in sorted(fields.items()):
        kind, code = (4, "I") if tag in (256, 257, 273, 279, 324, 325) else (3, "H")
        value = struct.pack(f"{order}{len(numbers)}{code}", *numbers)
        if len(value) > 4:
            place = struct.pack(f"{order}I", 14 + 12 * len(fields) + len(values))
            value, values = place, values + value
        directory += struct.pack(f"{order}HHI4s", tag, kind, len(numbers), value)
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8)
    return (head + directory + bytes(4) + values).ljust(data_at, b"\0") + b"".join(blocks)


def bmp(width, height, bits, pixels, *, compression=0, extra=b"", palette=b""):
    """`extra` lengthens the 40-byte header; `palette` is whatever lies before the pixels."""
    info = struct.pack("<IiiHHI20x", 40 + len(extra), width, height, 1, bits, compression) + extra
    offset = 14 + len(info) + len(palette)
    return b"BM" + struct.pack("<I4xI", offset + len(pixels), offset) + info + palette + pixels


def bmp_rows(rows):
    return b"".join(row.tobytes() + bytes(-row.nbytes % 4) for row in rows[::-1])


def gif(indices, palette, *, screen=None, corner=(0, 0), missing=0):
    """One code a pixel and no clear code but the first, so a large picture fills the table."""
    codes = [256, *indices.ravel()[: indices.size - missing].tolist(), 257]
    widths = [min(12, (256 + max(i, 1)).bit_length()) for i in range(len(codes))]
    stream = "".join(f"{code:0{width}b}" for code, width in zip(codes[::-1], widths[::-1]))
    data = int(stream, 2).to_bytes(-(-len(stream) // 8), "little")
    parts = [data[at : at + 255] for at in range(0, len(data), 255)]
    size = indices.shape[::-1]
    head = b"GIF89a" + struct.pack("<HHBBB", *(screen or size), 0xF7, 0, 0) + palette.tobytes()
    frame = struct.pack("<B4HBB", 0x2C, *corner, *size, 0, 8)
    return head + frame + b"".join(bytes([len(part)]) + part for part in parts) + b"\0;"


def _fixed(*values):
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


def _icc(name, kind, space, connection, tags):
    text = name.encode() + b"\0"
    tags[b"desc"] = b"desc" + struct.pack(">4xI", len(text)) + text + bytes(78)
    tags[b"wtpt"] = b"XYZ " + bytes(4) + _fixed(0.9642, 1, 0.8249)
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for signature, data in tags.items():
        table += struct.pack(">4sII", signature, start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    head = struct.pack(
        ">I4xI4s4s4s12x4s28x", start + len(body), 0x02400000, kind, space, connection, b"acsp"
    )
    return (head + _fixed(0.9642, 1, 0.8249)).ljust(128, b"\0") + table + body


def _gamma(exponent):
    return b"curv" + struct.pack(">4xIH", 1, round(256 * exponent))


def _lab_table(lab, inputs):
    """An A2B0 tag from L, a and b at the nodes of a grid."""
    ends = struct.pack(">HH", 0, 65535)
    nodes = np.round((lab + [0, 128, 128]) * [652.8, 256, 256]).astype(">u2")
    head = b"mft2" + struct.pack(">4xBBBx", inputs, 3, len(lab)) + _fixed(*np.eye(3).ravel())
    return head + struct.pack(">HH", 2, 2) + ends * inputs + nodes.tobytes() + ends * 3


def display_p3(padding=0):
    primaries = (0.5151, 0.2412, -0.0011), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)
    curve = (
        b"para"
        + struct.pack(">4xH2x", 3)
        + _fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
    )
    tags = {b"cprt": b"text" + bytes(4) + noise(1, padding + 1).tobytes()}
    for color, xyz in zip((b"r", b"g", b"b"), primaries):
        tags |= {color + b"XYZ": b"XYZ " + bytes(4) + _fixed(*xyz), color + b"TRC": curve}
    return _icc("Display P3", b"mntr", b"RGB ", b"XYZ ", tags)


def grey_profile(exponent=1.4):
    return _icc("Grey", b"mntr", b"GRAY", b"XYZ ", {b"kTRC": _gamma(exponent)})


def scanner_profile():
    """RGB by a table, with no matrix."""
    red, green, blue = np.indices((5, 5, 5)) / 4
    lightness = 30 * red + 55 * green + 15 * blue
    lab = np.stack([lightness, 20 * (red - green), 12 * (red + green) - 24 * blue], axis=-1)
    return _icc("Scanner", b"scnr", b"RGB ", b"Lab ", {b"A2B0": _lab_table(lab, 3)})


def press_profile():
    cyan, magenta, yellow, black = np.indices((3, 3, 3, 3)) / 2
    lightness = (
        100 * (1 - 0.4 * cyan) * (1 - 0.5 * magenta) * (1 - 0.1 * yellow) * (1 - 0.9 * black)
    )
    a, b = (65 * magenta - 35 * cyan) * (1 - black), (80 * yellow - 45 * cyan) * (1 - black)
    table = _lab_table(np.stack([lightness, a, b], axis=-1), 4)
    return _icc("Press", b"prtr", b"CMYK", b"Lab ", {b"A2B0": table})


def through_lcms(image, profile):
    """The picture in sRGB, as signed integers."""
    source, target = io.BytesIO(profile), ImageCms.createProfile("sRGB")
    flags = ImageCms.Flags.NOOPTIMIZE if image.mode == "L" else 0  # Its shortcut is 10 levels off.
    return np.asarray(
        ImageCms.profileToProfile(image, source, target, outputMode="RGB", flags=flags), int
    )
