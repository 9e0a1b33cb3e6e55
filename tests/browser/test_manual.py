"""Runs the fenced commands and recipes of the README and the recipes page, as they are written.

Only the port is replaced. They run in a folder of links to the repository's top level, so that
what they write stays out of the checkout.
"""

import json
import re

import numpy as np
import pytest
from PIL import Image, ImageOps

from daemon import BINARY, ROOT, Daemon
from manual import Block, blocks_of, run
from tab import LOGO, SAMPLE, pixels

pytestmark = pytest.mark.slow


@pytest.fixture
def checkout(tmp_path):
    for entry in ROOT.iterdir():
        if entry.is_dir() and entry.name not in {"photos", "small"}:
            (tmp_path / entry.name).symlink_to(entry)
    return tmp_path


def test_the_readme(checkout):
    """`scripts/run` starts the daemon for the rest. `scripts/test` is what runs this test."""
    script = re.compile(r"^scripts/(run|test) *(#.*)?$", re.MULTILINE)
    blocks = blocks_of("README.md")
    assert {found[1] for block in blocks for found in script.finditer(block.code)} == {
        "run",
        "test",
    }

    # scripts/run serves build/rasterd. For any other build, it would make a second one.
    is_its_build = (ROOT / "build" / "rasterd").resolve() == BINARY
    wrapper = ["sh", "-c", 'exec scripts/run "$@"'] if is_its_build else []
    (checkout / "photos").mkdir()
    (checkout / "photos" / "cat.jpg").write_bytes(SAMPLE.read_bytes())
    sources = f"photos={checkout / 'photos'}"
    with Daemon("--sources", sources, wrapper=wrapper, cwd=ROOT) as daemon:
        errors = daemon.metric("rasterd_errors_total")  # /ready's, while it started.
        for block in blocks:
            if block.language == "html":
                source = re.search('src="(.*?)"', block.code)[1]
                block = Block(block.heading, "sh", f"curl --fail '{source}' -o shown.jpg")
            run(block._replace(code=script.sub("", block.code)), daemon.port, checkout)
        assert daemon.metric("rasterd_jobs_total") > 0
        # curl ends with status 0 on an error answer too.
        assert daemon.metric("rasterd_errors_total") == errors, daemon.log()

    pictures = [path for path in checkout.iterdir() if path.suffix in {".jpg", ".png", ".webp"}]
    assert Image.open(checkout / "shown.jpg").width == 640
    for path in pictures:
        Image.open(path).load()


def check_thumbnail(folder, _):
    with Image.open(folder / "thumbnail.webp") as image:
        assert (image.format, image.size) == ("WEBP", (300, 300))


def check_set(folder, _):
    found = {path.name: Image.open(path) for path in (folder / "set").iterdir()}
    assert {name: (image.format, image.width) for name, image in found.items()} == {
        f"w{width}.webp": ("WEBP", width) for width in (320, 640, 960)
    }


def check_product(folder, _):
    shot = np.asarray(Image.open(folder / "product.jpg"), int)
    assert shot.shape == (800, 800, 3)
    assert min(shot[:140].min(), shot[:, :30].min()) > 250
    photo = Image.open(SAMPLE).resize((720, 480), Image.LANCZOS)
    assert np.abs(shot[160:640, 40:760] - np.asarray(photo)).mean() < 8


def check_avatar(folder, _):
    alpha = np.asarray(Image.open(folder / "avatar.webp"))[..., 3] / 255
    assert (alpha.shape, alpha[0, 0], alpha[64, 64]) == ((128, 128), 0, 1)
    assert alpha.mean() == pytest.approx(np.pi / 4, abs=0.005)


def check_batch(folder, _):
    batch = np.load(folder / "batch.npy")
    assert (batch.shape, batch.dtype) == ((2, 224, 224, 3), np.uint8)
    photo = ImageOps.fit(Image.open(SAMPLE), (224, 224), Image.LANCZOS)
    assert np.abs(batch[0] - np.asarray(photo, int)).mean() < 5


def check_watermark(folder, _):
    change = np.abs(
        pixels((folder / "marked.jpg").read_bytes()) - pixels(SAMPLE.read_bytes()).astype(int)
    )
    assert change[-120:-24, -120:-24].mean() > 40
    assert change[:-140].mean() < 3


def check_folder(folder, _):
    sizes = {path.name: Image.open(path).size for path in (folder / "small").iterdir()}
    assert sizes == {f"quay {n}.jpg": (480, 320) for n in range(1, 7)}


def check_corners(_, output):
    assert output == "(49, 2)\n" or len(json.loads(output)["corners"]) == 49


# For each recipe: what it writes, how a page would call its JavaScript, and the check of both.
RECIPES = {
    "Thumbnails": (
        "thumbnail.webp",
        "await save('thumbnail.webp', await recipe.thumbnail(sample))",
        check_thumbnail,
    ),
    "A responsive set": (
        "set/*",
        """for (const file of await recipe.responsiveSet(sample))
            await save(`set/${file.name}`, file)""",
        check_set,
    ),
    "A product shot": (
        "product.jpg",
        "await save('product.jpg', await recipe.productShot(sample))",
        check_product,
    ),
    "An avatar": (
        "avatar.webp",
        "await save('avatar.webp', await recipe.avatar(sample))",
        check_avatar,
    ),
    "A batch for a model": (
        "batch.npy",
        "await save('batch.npy', await recipe.batch([sample, logo]))",
        check_batch,
    ),
    "A watermark": (
        "marked.jpg",
        "await save('marked.jpg', await recipe.watermark(sample, logo))",
        check_watermark,
    ),
    "A folder of files in parallel": (
        "small/*",
        """for (const [n, { value }] of (await recipe.shrinkAll(Array(6).fill(sample))).entries())
            await save(`small/quay ${n + 1}.jpg`, value)""",
        check_folder,
    ),
    "Corners from a numpy array": (
        "corners",
        """const board = new ImageData(256, 256);
        new Uint32Array(board.data.buffer).forEach((_, at, all) => {
            all[at] = ((at >> 5) + (at >> 13)) % 2 ? 0xffffffff : 0xff000000;
        });
        return JSON.stringify({ corners: await recipe.corners(board) })""",
        check_corners,
    ),
}

CALL_RECIPE = """async ([code, ...files]) => {
    const recipe = await import(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
    const [sample, logo] = files.map((bytes) => new File([new Uint8Array(bytes)], "file"));
    const save = async (name, blob) => write(name, [...new Uint8Array(await blob.arrayBuffer())]);
    CALL
}"""


def recipe_blocks(heading, *languages):
    blocks = blocks_of("docs/recipes.md")
    return [block for block in blocks if block.heading == heading and block.language in languages]


def test_every_recipe_is_checked_in_three_languages():
    found = sorted((block.heading, block.language) for block in blocks_of("docs/recipes.md"))
    assert found == sorted((name, kind) for name in RECIPES for kind in ["sh", "python", "js"])


@pytest.mark.parametrize("heading", RECIPES)
def test_a_recipe_in_curl_and_python(heading, server, checkout):
    written, _, check = RECIPES[heading]
    for block in recipe_blocks(heading, "sh", "python"):
        check(checkout, run(block, server.port, checkout))
        for path in checkout.glob(written):
            path.unlink()


@pytest.mark.parametrize("heading", RECIPES)
def test_a_recipe_in_a_browser(heading, visit, server, site, tmp_path):
    _, call, check = RECIPES[heading]
    [block] = recipe_blocks(heading, "js")
    (tmp_path / "small").mkdir()
    (tmp_path / "set").mkdir()
    page = visit(f"http://localhost:{site}").page
    page.expose_function("write", lambda name, data: (tmp_path / name).write_bytes(bytes(data)))
    arguments = [block.on_port(server.port), list(SAMPLE.read_bytes()), list(LOGO.read_bytes())]
    check(tmp_path, page.evaluate(CALL_RECIPE.replace("CALL", call), arguments))
