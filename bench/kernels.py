#!/usr/bin/env python3
"""Times each kernel on a 4000 x 3000 picture, beside a plain copy and a peer in the same run.

The peer is OpenCV on the CPU and NPP on a GPU. An executor without a device is reported as skipped.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
SIZE = (4000, 3000)
TURN = [0.984808, -0.173648, 290.857, 0.173648, 0.984808, -324.508]  # 10 degrees about the centre.
TILT = [0.97, -0.09, 190, 0.08, 0.99, -170, -2e-5, 1.5e-5, 1]  # A page, seen a little aslant.

Pixels = NDArray[Any]


@dataclass(frozen=True)
class Case:
    title: str
    chain: str
    opencv: Callable[[Pixels, Pixels], object] | None = None  # Takes the input and an output.
    npp: str | None = None
    channels: int = 3


def opencv_harris(image: Pixels, _: Pixels) -> object:
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (5, 5), 1)
    return cv2.goodFeaturesToTrack(grey, 10000, 0.1, 4, blockSize=5, useHarrisDetector=True, k=0.04)


def opencv_affine(image: Pixels, out: Pixels) -> object:
    return cv2.warpAffine(image, np.reshape(TURN, (2, 3)), SIZE, out, borderValue=(255, 255, 255))


def opencv_perspective(image: Pixels, out: Pixels) -> object:
    return cv2.warpPerspective(image, np.reshape(TILT, (3, 3)), SIZE, out, borderValue=(255,) * 4)


def opencv_box(image: Pixels, _: Pixels) -> object:
    return cv2.resize(image, (SIZE[0] // 4, SIZE[1] // 4), interpolation=cv2.INTER_AREA)


def opencv_histograms(image: Pixels, _: Pixels) -> object:
    return [cv2.calcHist([image], [channel], None, [256], [0, 256]) for channel in range(3)]


def opencv_adaptive(image: Pixels, out: Pixels) -> object:
    mean, binary = cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY
    return cv2.adaptiveThreshold(image, 255, mean, binary, 31, 5.1, out)


def median_case(radius: int, channels: int = 3) -> Case:
    return Case(
        f"median {radius}{' grey' * (channels == 1)}",
        f"median(radius={radius})",
        lambda a, b: cv2.medianBlur(a, 2 * radius + 1, b),
        f"median{radius}x{channels}",
        channels,
    )


def erode_case(radius: int, shape: str, channels: int = 3) -> Case:
    kind = cv2.MORPH_ELLIPSE if shape == "disc" else cv2.MORPH_RECT
    window = cv2.getStructuringElement(kind, (2 * radius + 1, 2 * radius + 1))
    return Case(
        f"erode {radius} {shape}{' grey' * (channels == 1)}",
        f"morphology(mode=erode,radius={radius},shape={shape})",
        lambda a, b: cv2.erode(a, window, b),
        f"{shape}{radius}x{channels}",
        channels,
    )


CASES = [
    Case("copy", "copy"),
    Case("invert", "invert", cv2.bitwise_not, "invert"),
    Case("blur 1", "blur(radius=1)", lambda a, b: cv2.blur(a, (3, 3), b), "blur1"),
    Case("blur 15", "blur(radius=15)", lambda a, b: cv2.blur(a, (31, 31), b), "blur15"),
    Case("blur 255", "blur(radius=255)", lambda a, b: cv2.blur(a, (511, 511), b)),
    Case(
        "gaussian 3",
        "gaussian(sigma=3)",
        lambda a, b: cv2.GaussianBlur(a, (19, 19), 3, b),
        "gaussian",
    ),
    *(median_case(radius) for radius in (1, 2, 3, 7)),
    *(median_case(radius, 1) for radius in (1, 7)),
    *(erode_case(radius, shape) for shape in ("square", "disc") for radius in (1, 3, 7)),
    *(erode_case(radius, "square", 1) for radius in (1, 7)),
    Case("adaptive threshold", "threshold(method=adaptive)", opencv_adaptive, channels=1),
    Case("stats", "stats", opencv_histograms),
    Case("pool 2 x 2", "pool"),
    Case("resize box", "resize(scale=0.25,filter=box)", opencv_box, "box"),
    Case("resize lanczos3", "resize(scale=0.25)", None, "lanczos"),
    Case("gaussian 3 RGBA", "gaussian(sigma=3)", channels=4),
    Case("resize box RGBA", "resize(scale=0.25,filter=box)", channels=4),
    Case("resize lanczos3 RGBA", "resize(scale=0.25)", channels=4),
    Case("blend RGBA", "blend(source=top)", None, "blend", channels=4),
    Case(
        "affine", f"affine(matrix={','.join(map(str, TURN))},color=white)", opencv_affine, "affine"
    ),
    *(
        Case(
            f"perspective{kind}",
            f"perspective(matrix={','.join(map(str, TILT))},color=white)",
            opencv_perspective,
            f"perspective{channels}",
            channels,
        )
        for kind, channels in [("", 3), (" grey", 1), (" RGBA", 4)]
    ),
    Case("harris", "harris(threshold=0.1)", opencv_harris, "harris"),
]


def load_picture(path: Path) -> Pixels:
    """RGBA at SIZE, with a ramp for alpha."""
    image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise SystemExit(f"cannot read {path}")
    alpha = np.add.outer(np.arange(SIZE[1]), np.arange(SIZE[0])).astype(np.uint8)
    return np.dstack([cv2.resize(image, SIZE, interpolation=cv2.INTER_CUBIC), alpha])


def run_timer(program: Path, arguments: list[str], picture: Pixels) -> list[float]:
    done = subprocess.run(
        [program, *arguments], input=picture.tobytes(), capture_output=True, check=True
    )
    return [float(line) for line in done.stdout.split()]


def time_opencv(case: Case, picture: Pixels, threads: int) -> float | None:
    if not case.opencv:
        return None
    cv2.setNumThreads(threads)
    clock = time.thread_time if threads == 1 else time.perf_counter
    samples = picture[..., 1] if case.channels == 1 else picture[..., : case.channels]
    copies = [(samples.copy(), samples.copy()) for _ in range(4)]
    seconds = []
    for i in range(7):
        start = clock()
        case.opencv(*copies[i % len(copies)])
        seconds.append(clock() - start)
    return statistics.median(seconds)


def time_npp(program: Path, cases: list[Case], picture: Pixels) -> list[float | None]:
    names = [case.npp for case in cases if case.npp]
    if not program.exists():
        print("NPP: skipped, since this build has no bench_npp")
        return [None] * len(cases)
    seconds = dict(zip(names, run_timer(program, names, picture), strict=True))
    return [seconds.get(case.npp or "") for case in cases]


def print_table(
    title: str, peer: str, cases: list[Case], ours: list[float], theirs: list[float | None]
) -> None:
    unit, scale = ("ms", 1e3) if ours[0] > 5e-4 else ("us", 1e6)
    print(f"\n{title:<20}{unit:>9}{'x copy':>9}{peer:>10}{'x as fast':>11}")
    for case, own, other in zip(cases, ours, theirs, strict=True):
        versus = f"{other * scale:10.1f}{other / own:11.2f}" if other else ""
        print(f"{case.title:<20}{own * scale:9.1f}{own / ours[0]:9.2f}{versus}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="holds bench_kernels")
    parser.add_argument("--image", type=Path, default=ROOT / "api/web/sample.jpg")
    parser.add_argument("--executors", nargs="+", default=["openmp", "cuda", "opencl"])
    parser.add_argument("--threads", type=int, default=1, help="for OpenMP and OpenCV alike")
    parser.add_argument("--only", nargs="+", default=[""], help="cases whose title has this text")
    args = parser.parse_args()
    picture = load_picture(args.image)
    cases = [CASES[0], *(c for c in CASES[1:] if any(text in c.title for text in args.only))]
    chains = [f"{case.channels}:{case.chain}" for case in cases]
    npp = None

    for executor in args.executors:
        try:
            ours = run_timer(
                args.build / "bench_kernels", [executor, str(args.threads), *chains], picture
            )
        except subprocess.CalledProcessError as error:
            if error.returncode != os.EX_UNAVAILABLE:
                raise SystemExit(f"{executor}: {error.stderr.decode()}") from error
            print(f"\n{executor}: skipped: {error.stderr.decode().strip()}")
            continue
        if executor == "openmp":
            theirs = [time_opencv(case, picture, args.threads) for case in cases]
            print_table(f"openmp, {args.threads} threads", "OpenCV", cases, ours, theirs)
        else:
            npp = npp or time_npp(args.build / "bench_npp", cases, picture)
            print_table(executor, "NPP", cases, ours, npp)


if __name__ == "__main__":
    main()
