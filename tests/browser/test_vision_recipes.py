"""Runs the recipes of docs/vision.md, each in a folder that holds the files it speaks of."""

import cv2
import numpy as np
import pytest
from PIL import Image

from manual import blocks_of, run
from parts import encoded
from samples import chessboard_photos, scene

pytestmark = pytest.mark.slow

PAGE = "docs/vision.md"
RECIPES = {block.heading: block for block in blocks_of(PAGE)}


def test_every_recipe_has_a_test():
    assert [block.heading for block in blocks_of(PAGE)] == [
        "Calibrate a camera",
        "Straighten and threshold a page",
        "Feed batches to a training loop",
    ]


def test_calibrate_a_camera(server, tmp_path):
    (tmp_path / "boards").mkdir()
    for path in chessboard_photos("left"):
        (tmp_path / "boards" / path.name).symlink_to(path)
    (tmp_path / "boards/none.jpg").write_bytes(encoded(scene(), "JPEG"))
    error, *words = run(RECIPES["Calibrate a camera"], server.port, tmp_path).split()
    assert float(error) < 0.195 and "13" in words
    # OpenCV's own calibration comes with the photos.
    theirs = cv2.FileStorage(path.with_name("left_intrinsics.yml"), cv2.FILE_STORAGE_READ)
    camera = np.load(tmp_path / "camera.npz")["camera"]
    np.testing.assert_allclose(camera, theirs.getNode("camera_matrix").mat(), rtol=0.01)


def test_straighten_and_threshold_a_page(server, tmp_path):
    """The paper in the shadow is darker than the ink in the light, so no one level would do."""
    page = np.full((1188, 840), 255, np.uint8)
    for y in range(90, 1150, 60):
        cv2.putText(page, f"Line {y} of a page in the shade", (40, y), 0, 1.4, 0, 4)
    corners = np.float32([(212, 96), (905, 150), (1010, 1130), (90, 1085)])
    sheet = np.float32([(0, 0), (840, 0), (840, 1188), (0, 1188)])
    matrix = cv2.getPerspectiveTransform(sheet - 0.5, corners - 0.5)
    photo = cv2.warpPerspective(page, matrix, (1100, 1250)) * 0.55 + 100
    photo *= np.linspace(0.3, 1, 1100)
    photo += np.random.default_rng(1).normal(0, 3, photo.shape)
    photo = np.uint8(np.dstack([photo, photo, 0.9 * photo]).clip(0, 255))
    (tmp_path / "page.jpg").write_bytes(encoded(photo, "JPEG", quality=90))

    run(RECIPES["Straighten and threshold a page"], server.port, tmp_path)
    scan = np.asarray(Image.open(tmp_path / "scan.png").convert("L"))
    assert scan.shape == page.shape and set(np.unique(scan)) == {0, 255}
    ink, found = page < 128, scan == 0
    assert (ink & found).sum() > 0.85 * (ink | found).sum()


def test_feed_batches_to_a_training_loop(server, tmp_path):
    """Each class has a colour of its own, so the tensors show whether the labels kept in step."""
    colors = {"red": (200, 30, 60), "green": (20, 180, 90), "grey": 128}
    for name, color in colors.items():
        (tmp_path / "train" / name).mkdir(parents=True)
        for i in range(110):
            picture = Image.new("L" if name == "grey" else "RGB", (40 + i, 90), color)
            picture.save(tmp_path / f"train/{name}/{i}.jpg")
    recipe = RECIPES["Feed batches to a training loop"]
    training = "    for image, label in zip(images, labels): print(label, *image[:, 99, 99])\n"
    lines = run(recipe._replace(code=recipe.code + training), server.port, tmp_path).splitlines()
    shapes = [line for line in lines if line.startswith("(")]
    assert shapes == [f"({size}, 3, 224, 224) float16" for size in [64] * 5 + [10]]
    samples = [line.split() for line in lines if line not in shapes]
    assert sorted(label for label, *_ in samples) == sorted([*colors] * 110)
    for label, *values in samples:
        levels = (np.float64(values) * (0.229, 0.224, 0.225) + (0.485, 0.456, 0.406)) * 255
        np.testing.assert_allclose(levels, colors[label], atol=2)
