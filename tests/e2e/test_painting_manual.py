"""The worked example of docs/painting.md, run as it is written."""

import json
import os
import re
import subprocess
import zipfile

import numpy as np
import pytest
from PIL import Image

from daemon import PATIENCE, ROOT


def test_the_worked_example(daemon, tmp_path):
    if "classic/charcoal" not in daemon.get("/v1/brushes").json()["brushes"]:
        pytest.skip("the MyPaint brushes are not installed")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/painting.md").read_text(), re.DOTALL)
    script = "".join(blocks).replace("localhost:8080", f"127.0.0.1:{daemon.port}")
    subprocess.run(
        ["sh", "-ec", script.replace("curl ", "curl --silent --show-error --fail ")],
        cwd=tmp_path,
        env=os.environ | {"no_proxy": "*"},
        timeout=PATIENCE,
        check=True,
    )

    def load(name):
        return np.asarray(Image.open(tmp_path / name), int)

    picture = load("picture.png")
    assert picture.shape == (400, 640, 3)
    assert picture[110, 500].tolist() == [0xFF, 0xD1, 0x66]
    assert picture[300, 230].tolist() == [0x2A, 0x6B, 0x45]
    color = json.loads((tmp_path / "color.json").read_text())["color"]
    assert color == pytest.approx([1, 0xD1 / 255, 0x66 / 255, 1])

    # The charcoal was there, and the undo left the sky as even as it was.
    assert load("regret.png")[:140, :400, 3].any()
    assert not np.ptp(picture[:140, :400], axis=1).any()

    headers = (tmp_path / "patch1.txt").read_text()
    x, y = (int(re.search(rf"Rasterd-{axis}: (\d+)", headers)[1]) for axis in "XY")
    patch = load("patch1.png")[..., :3]
    assert x > 200 and patch.min() < 0x30
    assert abs(patch - picture[y:, x:][: patch.shape[0], : patch.shape[1]]).max() <= 1

    assert b'name="Evening light"' in zipfile.ZipFile(tmp_path / "again.ora").read("stack.xml")
