"""The results of the build under test. Each function yields names of entries, and their arrays."""

import hashlib
import io
import json
import zipfile
from xml.etree import ElementTree

import numpy as np
from PIL import ExifTags, Image

import animations
import handmade
from daemon import from_npy, to_npy
from parts import parts_of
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
ANIMATED = animations.gif, animations.apng, animations.webp
CORNERS = "9,2,60,6,66,43,1,38"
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
    median morphology(mode=erode) pixelate round threshold(method=otsu) normalize stats
    adjust(contrast=0.6),levels
    threshold(method=adaptive) perspective(from={CORNERS}) pad(left=3,top=5,color=black),trim
    flood(x=20,y=20,color=ef476f,tolerance=0.3) resize(width=29,linear=true) invert(mask=grain)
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
    median(radius=2) median(radius=7) morphology(mode=dilate,radius=3,shape=disc)
    morphology(mode=open) morphology(mode=close,radius=2) pixelate(size=5) round(radius=9.5)
    levels(clip=0.1) threshold(method=adaptive,radius=4,offset=-0.05) stats(bins=7) placeholder
    normalize(mean=0.45,std=0.225) convert(channels=3),normalize(mean=0.1,0.2,0.3,std=1,2,3)
    pool(size=3,stride=2,padding=1,partial=false,mode=mean)
    perspective(matrix=1,0.1,-3,0,1.1,2,0.002,0.001,1,filter=bicubic,width=50,height=60,color=white)
    perspective(from={CORNERS},filter=nearest)
    pad(left=3,right=8,top=5,color=white),trim(color=white,threshold=0.2,symmetric=x)
    flood(x=5,y=5,color=transparent,tolerance=0.3,source=outline) flood(x=5,y=5,color=white)
    resize(width=30,height=30,fit=outside) resize(width=40,height=40,fit=pad)
    resize(width=40,height=40,fit=pad,gravity=north,color=ffd166)
    resize(width=20,height=30,fit=cover,gravity=west)
    resize(width=20,height=30,fit=cover,focus=0.3,0)
    resize(width=20,height=30,fit=cover,gravity=smart) crop(width=20,height=20,gravity=smart)
    crop(width=20,height=20,gravity=center) crop(width=20,height=20,gravity=southeast,x=2,y=3)
    crop(width=20,height=20,focus=0.7,0.4) blend(source=logo,scale=0.3)
    blend(source=logo,x=4,y=3,tile=true) blur(mask=logo) stroke({POINTS},mask=grain)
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


def _letters(values):
    return np.frombuffer(" ".join(map(str, values)).encode(), np.uint8)


def _result(daemon, data, parts=None, **options):
    """The pixels, or the numbers that were released of a JSON answer."""
    response = _post(daemon, data, parts, format="npy", **options)
    if response.headers["Content-Type"] != "application/json":
        return from_npy(response.content)
    found = response.json()
    if "blurhash" in found:
        keys = "width", "height", "color", "blurhash", "thumbhash"
        return _letters(found[key] for key in keys)
    if "channels" in found:
        keys = "min", "max", "mean", "std"
        rows = [[each[key] for key in keys] + each["histogram"] for each in found["channels"]]
        return np.float32([found["width"], found["height"], *found["range"], *np.ravel(rows)])
    if "color" in found:
        return np.float32(found["color"])
    totals = [found[key] for key in ("width", "height", "max_response", "count", "truncated")]
    corners = [corner[key] for corner in found["corners"] for key in ("x", "y", "response")]
    return np.float32(totals + corners)


def operations(daemon, executor):
    files = {kind: to_npy(picture(kind)) for kind in ALL_KINDS}
    named = {"logo": to_npy(picture("u8x4", 30, 20)), "grain": to_npy(picture("u8x1", 40, 33))}
    named["outline"] = files["u8x1"]
    for chain in CHAINS + VARIANTS:
        parts = {name: file for name, file in named.items() if name in chain}
        results = {
            kind: _result(daemon, files[kind], parts, ops=chain, executor=executor)
            for kind in (ALL_KINDS if chain in CHAINS else FEW_KINDS)
        }
        yield f"pixels {chain}", results

    # Large enough for strips, tiles and the vector loops.
    large = {kind: to_npy(picture(kind, 701, 403)) for kind in ("u8x3", "u8x4")}
    chains = "blur(radius=9)", "gaussian(sigma=2)", "resize(width=160)", "harris", "median"
    for chain in *chains, "levels(clip=0.1)", "placeholder":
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


def arrays(daemon, executor):
    """The options for tensors, and the answers that hold several results."""

    def run(array, **options):
        return _result(daemon, to_npy(array), executor=executor, **options)

    rgb = picture("u8x3")
    results = {name: run(rgb, dtype=name) for name in ("u16", "f32", "f16")}
    yield "array dtype", results | {"u8": run(picture("f32x3"), dtype="u8")}
    results = {kind: run(picture(kind), layout="chw") for kind in ("u8x1", "u8x3")}
    yield "array layout", results | {"input": run(rgb.transpose(2, 0, 1), input_layout="chw")}
    for chain in "blur", "pool(size=3,mode=mean)", "resize(width=29)":
        results = {k: run(picture(k), ops=chain, alpha="false") for k in ("u8x4", "f32x2", "f32x7")}
        yield f"array of data {chain}", results
    holes = np.where(picture("u8x1") > 200, np.float32("nan"), picture("f32x1"))
    yield "array nodata", {"f32x1": run(holes, nodata=-1)}

    options = {"ops": "resize(width=20)", "format": "npy", "executor": executor}
    files = [("image", to_npy(each)) for each in (rgb, rgb[::-1])]
    results = {}
    for layout in "hwc", "chw":
        params = options | {"stack": "true", "layout": layout}
        results[layout] = from_npy(daemon.post("/v1/batch", params=params, files=files).content)
    yield "array stack", results
    options["outputs"] = '[{"name":"same"},{"name":"flipped","ops":"flip"}]'
    parts = parts_of(daemon.post("/v1/batch", params=options, files=files))
    yield "array outputs", {name: from_npy(part.content) for name, part in parts.items()}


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


def saved(kind, container, size=(67, 45), **options):
    return handmade.save(Image.fromarray(picture(kind, *size).squeeze()), container, **options)


def _exif(orientation):
    return b"Exif\0\0" + handmade.exif(orientation)


def pages():
    return saved("u8x3", "TIFF", save_all=True, append_images=[Image.new("L", (5, 4), 99)])


def animation(make):
    """Its frames have so few colours that a GIF loses none."""
    frames = [np.roll(picture("u8x3", 20, 12) & 0xC0, 3 * index, 1) for index in range(3)]
    return animations.of_frames(make, frames, plays=2, delays=[30, 50, 120])


def photo_with_metadata():
    tags, exif = ExifTags.Base, Image.Exif()
    exif.update({tags.Artist: "A", tags.Copyright: "C", tags.Make: "M", tags.Orientation: 6})
    exif[tags.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    return saved("u8x3", "JPEG", exif=exif)


def exif_tags(file):
    """Which of that photo's tags the file still has."""
    exif = Image.open(io.BytesIO(file)).getexif()
    names = "Artist", "Copyright", "Make", "GPSInfo"
    return np.array([ExifTags.Base[name] in exif for name in names])


def reading(daemon):
    """On the CPU, since the first release shrank a JPEG on load only there."""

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
        results = {kind: read(saved(kind, container, **options)) for kind in kinds}
        yield f"read {container.lower()}", results
    bare = picture("u16x3").tobytes()
    yield "read raw", {"u16x3": read(bare, input_shape="67x45x3", input_type="u16")}
    turned = {turn: read(saved("u8x3", "JPEG", exif=_exif(turn))) for turn in range(1, 9)}
    yield "read orientation", turned
    wide = saved("u8x3", "PNG", icc_profile=handmade.display_p3())
    yield "read profile", {chain: read(wide, ops=chain) for chain in ("flip", "srgb")}
    files = {make.__name__: animation(make) for make in ANIMATED} | {"tiff": pages()}
    yield "read page", {name: read(file, page=1) for name, file in files.items()}

    for name, kind, options in [
        ("420", "u8x3", {}),
        ("422", "u8x3", {"subsampling": 1}),
        ("444", "u8x3", {"subsampling": 0}),
        ("grey", "u8x1", {}),
        ("progressive", "u8x3", {"progressive": True}),
        ("turned", "u8x3", {"exif": _exif(6)}),
    ]:
        file = saved(kind, "JPEG", (701, 403), **options)
        results = {width: read(file, ops=f"resize(width={width})") for width in (20, 70, 150, 400)}
        results["exact"] = read(file, ops="resize(width=70)", exact="true")
        results["cover"] = read(file, ops="resize(width=48,height=48,fit=cover)")
        yield f"read thumbnail {name}", results


def _openraster(daemon):
    Stored(daemon, "written", "paper").put(picture("u8x3"))
    Stored(daemon, "written", "ink").put(picture("u8x4", 30, 20))
    blend = {"op": "blend", "source": "ink", "mode": "multiply", "opacity": 0.5, "x": 9, "y": 4}
    stack = {"image": "paper", "ops": [blend], "layers": [{"name": "ink", "title": "Black"}]}
    response = daemon.post("/v1/images/written?format=ora", json=stack)
    daemon.delete("/v1/images/written")
    assert response.status_code == 200, response.text
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    results = {"merged": handmade.load(archive.read("mergedimage.png"))}
    for index, layer in enumerate(ElementTree.fromstring(archive.read("stack.xml")).iter("layer")):
        results[f"layer{index}"] = handmade.load(archive.read(layer.get("src")))
        results[f"place{index}"] = np.float32([layer.get(key) for key in ("x", "y", "opacity")])
        results[f"names{index}"] = _letters(layer.get(key) for key in ("name", "composite-op"))
    return results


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

    for name, options in {
        "subsampling=420": {"subsampling": 420, "quality": 95},
        "subsampling=444": {"subsampling": 444},
        "progressive": {"progressive": "true"},
        "effort=max": {"effort": "max"},
    }.items():
        yield f"write jpeg {name}", {"u8x3": decoded("u8x3", format="jpeg", **options)}
    tuned = decoded("u8x1", format="jpeg", tune="web", quality=95)
    yield "write jpeg tune=web", {"close": np.array(psnr(tuned, picture("u8x1")) > 30)}
    results = {name: decoded("u8x3", format=name, effort="max") for name in ("png", "tiff")}
    yield "write effort=max", results
    # A palette may be chosen better, so only its size is held.
    for name in "png", "gif":
        colors = np.unique(decoded("u8x3", "RGB", format=name, colors=16).reshape(-1, 3), axis=0)
        yield f"write {name} colors=16", {"few": np.array(8 < len(colors) <= 16)}
    yield "write gif", {"u8x1": decoded("u8x1", "L", format="gif")}

    photo = photo_with_metadata()
    results = {
        kept: exif_tags(_post(daemon, photo, metadata=kept).content)
        for kept in ("none", "copyright", "all")
    }
    yield "write metadata", results

    for make in ANIMATED:
        results = {}
        for name in "gif", "webp":
            options = {"ops": "flip", "frames": "all", "format": name, "lossless": "true"}
            played = animations.played(_post(daemon, animation(make), **options).content)
            results[name] = np.stack(played.frames)
            results[f"{name}_times"] = np.int32([*played.milliseconds, played.plays])
        yield f"write animation of {make.__name__}", results
    yield "write ora", _openraster(daemon)
