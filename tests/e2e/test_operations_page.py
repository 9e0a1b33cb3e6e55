"""docs/operations.md is what the daemon would have it be today."""

import subprocess
import sys

import numpy as np
from PIL import Image

from daemon import ROOT
from samples import psnr

ADVICE = "stale: start the daemon and run scripts/make_operations_page.py"


def pictures(docs):
    return {
        path.name: np.asarray(Image.open(path).convert("RGBA").convert("RGBa"))
        for path in (docs / "images/operations").iterdir()
    }


def test_the_page_and_its_pictures_are_current(daemon, tmp_path):
    script = ROOT / "scripts/make_operations_page.py"
    subprocess.run([sys.executable, script, "--url", daemon.url, "--docs", tmp_path], check=True)
    docs = ROOT / "docs"
    assert (tmp_path / "operations.md").read_bytes() == (docs / "operations.md").read_bytes(), (
        ADVICE
    )

    fresh, kept = pictures(tmp_path), pictures(docs)
    assert fresh.keys() == kept.keys(), ADVICE
    for name, picture in fresh.items():
        # Another version of the WebP encoder may round differently.
        assert picture.shape == kept[name].shape and psnr(picture, kept[name]) > 38, (name, ADVICE)
