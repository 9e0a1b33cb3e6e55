"""The results of the build under test. Each function yields names of entries, and their arrays."""

import hashlib
import json

import numpy as np
from PIL import Image

import handmade
from daemon import from_npy, to_npy
from samples import psnr
from stored import Stored

TYPES = {"u8": np.uint8, "u16": np.uint16, "f32": np.float32}
ALL_KINDS = [f"{name}x{channels}" for name in TYPES for channels in (1, 2, 3, 4)]
FEW_KINDS = ["u8x3", "u8x4", "u16x1", "f32x4"]
MODES = """multiply screen color-dodge color-burn overlay darken lighten hard-light soft-light
    difference exclusion hue saturation color luminosity src dst-in dst-out src-atop dst-atop"""
GRAVITIES = "north northeast west center east southwest south southeast"
DABS = '[[20,20,14,"ef476f"],[34,24,12,"ffd16680",0.9,0.5,3,60],[28,12,2.2],[30,30,9,"06d6a0",1,1]]'
POINTS = "points=[[6,40,0.3],[20,8,0.8],[38,36,1],[60,10,0.5]]"
BRUSH = {"radius_logarithmic": 1.5, "opaque": 0.8, "hardness": 0.6, "dabs_per_actual_radius": 3}

# Each runs on every kind of picture.
CHAINS = f"""
    invert blur blur(radius=4) gaussian gaussian(sigma=3) sharpen sharpen(sigma=2,amount=1.5)
    convolve(kernel=-2,-1,0,-1,1,1,0,1,2) pool pool(size=3,mode=mean) harris(output=response)
    harris(threshold=0.05) harris(threshold=0.05,output=overlay) resize(width=29) resize(scale=1.7)
    crop(x=5,y=3,width=40,height=30) pad(size=3) flip affine(matrix=0.8,0.3,0,-0.1,0.8,9)
    rotate(angle=15) rotate(angle=90) grayscale threshold adjust(contrast=1.3,saturation=1.6)
    flatten convert(type=u8) convert(type=u16) convert(type=f32) convert(channels=2) srgb
    blend(source=logo) fill(color=b5793c80) gradient(x0=0,y0=5,x1=30,y1=40) pick(x=20,y=20,radius=5)
    circle(x=30,y=20,radius=13.5) dabs(dabs={DABS}) stroke({POINTS})
""".split()
# Each runs on a few kinds.
VARIANTS = [
    *f"""
    blur(radius=60) gaussian(sigma=0.4) gaussian(sigma=20) pool(width=5,height=2,stride=3,mode=min)
    convolve(kernel=1,2,3,2,1,width=5,scale=0.1,offset=0.05) harris
    harris(threshold=0.05,subpixel=true) harris(min_response=0.0001,threshold=0,max_corners=4)
    harris(smoothing=3,window=7,k=0.06,threshold=0.01,suppression=3)
    resize(height=5) resize(width=30,height=30) resize(width=30,height=30,fit=cover)
    resize(width=90,height=20,fit=fill) resize(width=200,enlarge=false) crop(x=60)
    pad(left=1,top=2,right=3,bottom=4,color=1e293b) flip(axis=y) rotate(angle=180)
    rotate(angle=-90) rotate(angle=-100,color=ffd166) threshold(level=0.3)
    affine(matrix=1.2,0.3,-4,0.1,0.9,2,filter=bicubic,width=50,height=60,color=white)
    affine(matrix=1.2,0.3,-4,0.1,0.9,2,filter=nearest) adjust(brightness=1.2) adjust(gamma=2.2)
    flatten(color=ffd166) convert(channels=1) convert(channels=3) convert(channels=4)
    convert(type=u16,range=0.1,200) blend(source=logo,x=-4,y=30,opacity=0.7,mask=grain)
    blend(source={{"image":"logo","ops":"flip,invert"}}) fill(color=b5793c,mode=color,opacity=0.6)
    fill(color=black,mask=grain) gradient(x0=60,y0=0,x1=0,y1=0,from=ef476f,to=06d6a080,dither=true)
    gradient(x0=0,y0=0,x1=0,y1=40,to=ef476f,mode=screen) harris(threshold=0.8)
    circle(x=9,y=9,radius=30,pattern=logo,opacity=0.8)
    circle(x=30,y=20,radius=9,color=ffd166,mode=overlay) pick(x=3,y=4)
    dabs(dabs={DABS},paint=locked) dabs(dabs={DABS},paint=isolate) dabs(dabs={DABS},tip=logo)
    dabs(dabs={DABS},texture=grain,texture_strength=0.7)
    dabs(dabs=[[20,20,14,"ef476f",1,0.8,1,0,1],[40,20,14,"ef476f",1,0.8,1,0,0,0.5,0.5]])
    stroke({POINTS},radius=7,color=ffd166,opacity=0.6,hardness=0.4,paint=normal)
    stroke({POINTS},erase=1) stroke({POINTS},tip=logo,texture=grain)
    resize(width=40),sharpen,adjust(contrast=1.2),invert,crop(x=4,y=4),blur,rotate(angle=270)
    """.split(),
    *(
        f"resize(width={width},filter={name})"
        for name in ("bicubic", "bilinear", "box", "nearest")
        for width in (29, 100)
    ),
    *(f"blend(source=logo,x=9,y=7,mode={mode})" for mode in MODES.split()),
    *(f"blend(source=logo,x=2,y=3,gravity={gravity})" for gravity in GRAVITIES.split()),
]


def picture(kind, width=67, height=45):
    """Ramps, squares and noise that reach both ends of the range, made in integers alone."""
    name, channels = kind.split("x")
    y, x, c = np.indices((height, width, int(channels)))
    noise = np.frombuffer(hashlib.shake_128(kind.encode()).digest(2 * x.size), "<u2")
    ramp = 40000 * np.where(c % 2, x, width - x) // width
    squares = 30000 * (((x + 3 * c) // 11 + y // 9) % 2)
    values = np.clip(ramp + squares + noise.reshape(x.shape) // 8 - 10000, 0, 65535)
    if name == "f32":
        return (values / 65536).astype(np.float32)
    return (values >> 8 if name == "u8" else values).astype(TYPES[name])


def _post(daemon, data, parts=None, **options):
    response = daemon.post("/v1/process", params=options, files={"image": data} | (parts or {}))
    assert response.status_code == 200, f"{options}: {response.text}"
    return response


def _result(daemon, data, parts=None, **options):
    """The pixels, or the numbers that were released of a JSON answer."""
    response = _post(daemon, data, parts, format="npy", **options)
    if response.headers["Content-Type"] != "application/json":
        return from_npy(response.content)
    found = response.json()
    if "color" in found:
        return np.float32(found["color"])
    totals = [found[key] for key in ("width", "height", "max_response", "count", "truncated")]
    corners = [corner[key] for corner in found["corners"] for key in ("x", "y", "response")]
    return np.float32(totals + corners)


def operations(daemon, executor):
    files = {kind: to_npy(picture(kind)) for kind in ALL_KINDS}
    named = {"logo": to_npy(picture("u8x4", 30, 20)), "grain": to_npy(picture("u8x1", 40, 33))}
    for chain in CHAINS + VARIANTS:
        parts = {name: file for name, file in named.items() if name in chain}
        results = {
            kind: _result(daemon, files[kind], parts, ops=chain, executor=executor)
            for kind in (ALL_KINDS if chain in CHAINS else FEW_KINDS)
        }
        yield f"pixels {chain}", results

    # Large enough for strips, tiles and the vector loops.
    large = {kind: to_npy(picture(kind, 701, 403)) for kind in ("u8x3", "u8x4")}
    for chain in "blur(radius=9)", "gaussian(sigma=2)", "resize(width=160)", "harris":
        results = {
            kind: _result(daemon, file, ops=chain, executor=executor)
            for kind, file in large.items()
        }
        yield f"pixels large {chain}", results

    for name, settings in ("plain", BRUSH), ("smudging", BRUSH | {"smudge": 0.6}):
        values = {setting: {"base_value": value} for setting, value in settings.items()}
        values["opaque_multiply"] = {"base_value": 0, "inputs": {"pressure": [[0, 0], [1, 1]]}}
        parts = {"own": json.dumps({"version": 3, "settings": values})}
        chain = f"stroke({POINTS},brush=own,color=2a6f4e)"
        result = _result(daemon, files["u8x3"], parts, ops=chain, executor=executor)
        yield f"pixels {name} brush", {"u8x3": result}


def stored_images(daemon, executor):
    points = [[6, 70, 0.3], [50, 8, 0.8], [90, 76, 1], [140, 10, 0.5]]
    pieces = [
        {"op": "stroke", "points": points[:2], "radius": 6, "color": "2a6f4e", "more": True},
        {"op": "stroke", "points": points[2:3], "piece": 1, "more": True},
        {"op": "stroke", "points": points[3:], "piece": 2},
    ]
    stack = {"image": "paper", "ops": [{"op": "blend", "source": "ink", "mode": "multiply"}]}
    for name in TYPES:
        paper, ink, undo = (Stored(daemon, "release", each) for each in ("paper", "ink", "undo"))
        paper.put(picture(f"{name}x3", 150, 90), ops="flip", executor=executor)
        ink.put(width=150, height=90, type=name, color="ffd16640")
        undo.put(**{"from": "ink"})
        results = {}
        for index, piece in enumerate(pieces):
            body = {"ops": [piece], "view": stack}
            patch = ink.send("POST", json=body, format="npy", executor=executor)
            results[f"patch{index}"] = from_npy(patch.content)
            results[f"place{index}"] = np.int32([patch.headers[f"Rasterd-{at}"] for at in "XY"])
        changed = paper.edit("circle(x=70,y=60,radius=20,color=ef476f80)", executor=executor)
        results["changed"] = np.int32(
            [changed["changed"][k] for k in ("x", "y", "width", "height")]
        )
        results["stack"] = paper.view(ops="blend(source=ink),resize(width=80)", executor=executor)
        paper.edit("blur,crop(x=9,y=70)", executor=executor)
        results |= {"paper": paper.view(), "ink": ink.view(), "undo": undo.view()}
        daemon.delete("/v1/images/release")
        yield f"stored {name}", results


def _saved(kind, container, size=(67, 45), **options):
    return handmade.save(Image.fromarray(picture(kind, *size).squeeze()), container, **options)


def _exif(orientation):
    return b"Exif\0\0" + handmade.exif(orientation)


def reading(daemon):
    """On the CPU, since only that shrinks a JPEG while it decodes."""

    def read(data, **options):
        return _result(daemon, data, executor="openmp", **options)

    for container, kinds, options in [
        ("JPEG", ["u8x1", "u8x3"], {}),
        ("PNG", ["u8x1", "u8x2", "u8x3", "u8x4", "u16x1"], {}),
        ("WEBP", ["u8x3", "u8x4"], {"lossless": True, "exact": True}),
        ("TIFF", ["u8x1", "u8x3", "u8x4", "u16x1", "f32x1"], {"compression": "tiff_lzw"}),
        ("GIF", ["u8x1"], {}),
        ("BMP", ["u8x1", "u8x3"], {}),
        ("TGA", ["u8x1", "u8x3", "u8x4"], {}),
        ("PPM", ["u8x1", "u8x3"], {}),
    ]:
        results = {kind: read(_saved(kind, container, **options)) for kind in kinds}
        yield f"read {container.lower()}", results
    bare = picture("u16x3").tobytes()
    yield "read raw", {"u16x3": read(bare, input_shape="67x45x3", input_type="u16")}
    turned = {turn: read(_saved("u8x3", "JPEG", exif=_exif(turn))) for turn in range(1, 9)}
    yield "read orientation", turned
    wide = _saved("u8x3", "PNG", icc_profile=handmade.display_p3())
    yield "read profile", {chain: read(wide, ops=chain) for chain in ("flip", "srgb")}

    for name, kind, options in [
        ("420", "u8x3", {}),
        ("422", "u8x3", {"subsampling": 1}),
        ("444", "u8x3", {"subsampling": 0}),
        ("grey", "u8x1", {}),
        ("progressive", "u8x3", {"progressive": True}),
        ("turned", "u8x3", {"exif": _exif(6)}),
    ]:
        file = _saved(kind, "JPEG", (701, 403), **options)
        results = {width: read(file, ops=f"resize(width={width})") for width in (20, 70, 150, 400)}
        results["exact"] = read(file, ops="resize(width=70)", exact="true")
        results["cover"] = read(file, ops="resize(width=48,height=48,fit=cover)")
        yield f"read thumbnail {name}", results


def writing(daemon):
    """Files are held to what they decode to, so an encoder may change its bytes."""

    def written(kind, **options):
        return _post(daemon, to_npy(picture(kind)), **options).content

    def decoded(kind, mode=None, **options):
        return np.asarray(handmade.load(written(kind, **options), mode))

    for name in "png", "tiff":
        yield f"write {name}", {k: _result(daemon, written(k, format=name)) for k in ALL_KINDS}
    for name in "raw", "rgba8":
        results = {k: np.frombuffer(written(k, format=name), np.uint8) for k in ALL_KINDS}
        yield f"write {name}", results
    yield "write jpeg", {kind: decoded(kind, format="jpeg") for kind in ALL_KINDS}
    options = {"format": "jpeg", "quality": 40, "background": "1e293b"}
    yield "write jpeg with options", {kind: decoded(kind, **options) for kind in FEW_KINDS}

    lossless = {kind: decoded(kind, "RGBA", format="webp", lossless="true") for kind in FEW_KINDS}
    visible = {kind: rgba * (rgba[..., 3:] > 0) for kind, rgba in lossless.items()}
    yield "write lossless webp", visible
    # Lossy pixels differ from one encoder to the next, so they only have to stay close.
    lossy = decoded("u8x1", "L", format="webp")
    is_close = psnr(lossy, picture("u8x1")) > 35
    alpha = decoded("u8x4", format="webp")[..., 3]
    yield "write lossy webp", {"close": np.array(is_close), "alpha": alpha}
