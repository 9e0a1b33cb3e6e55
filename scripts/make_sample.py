#!/usr/bin/env python3
"""Draws api/web/sample.jpg, a quay at dusk, and api/web/logo.png. Needs numpy and Pillow."""

import random
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

Floats = NDArray[np.float64]
Color = tuple[int, int, int]

FOLDER = Path(__file__).resolve().parents[1] / "api" / "web"
SIZE = (960, 640)
WIDTH, HEIGHT = 2 * SIZE[0], 2 * SIZE[1]  # Drawn at twice the size, for smooth edges.
QUAY, WATER = 850, 884
SUN = (1560, 600)
INK = (30, 24, 48)
SKY = [(20, 28, 84), (62, 60, 138), (176, 92, 146), (250, 138, 104), (255, 204, 128)]
WALLS = [(196, 72, 62), (226, 160, 62), (46, 112, 140), (214, 190, 170), (70, 122, 100)]
LAMPS = [(255, 226, 150), (255, 200, 104), (255, 240, 200), (52, 52, 92), (70, 62, 108)]

chance = random.Random(11)


def noise(columns: int, rows: int, octaves: int) -> Floats:
    """Smooth noise about zero, the size of the picture."""
    total = np.zeros((HEIGHT, WIDTH))
    for octave in range(octaves):
        grid = np.array(
            [
                [chance.uniform(-1, 1) for _ in range(columns << octave)]
                for _ in range(rows << octave)
            ],
            np.float32,
        )
        layer = Image.fromarray(grid).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)
        total += np.asarray(layer) * 0.55**octave
    return total


def mix(under: Floats, over: Floats | Color, share: Floats) -> Floats:
    weight: Floats = np.clip(share, 0, 1)[..., None]
    return under + (np.asarray(over, np.float64) - under) * weight


def shade(color: Color, factor: float) -> Color:
    red, green, blue = (min(255, round(channel * factor)) for channel in color)
    return red, green, blue


def to_image(samples: Floats) -> Image.Image:
    return Image.fromarray(np.clip(samples, 0, 255).astype(np.uint8))


def draw_sky() -> Image.Image:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    distance = np.hypot(x - SUN[0], y - SUN[1])
    level = y / QUAY * 0.86 + 0.22 * np.exp(-distance / 700)
    stops = np.linspace(0, 1, len(SKY))
    sky = np.stack([np.interp(level, stops, channel) for channel in zip(*SKY)], axis=-1)
    sky = mix(sky, (255, 226, 160), np.exp(-distance / 170))
    clouds = noise(4, 16, 5) * np.exp(-(((y - 330) / 270) ** 2)) - 0.16
    sky = mix(sky, (255, 168, 140), clouds * (0.5 + y / 330))
    sky = mix(sky, (104, 70, 134), (np.roll(clouds, -14, axis=0) - 0.25) * 1.3)
    return to_image(mix(sky, (255, 248, 220), (64 - distance) / 3))


def draw_skyline(pen: ImageDraw.ImageDraw, color: Color, tallest: int) -> None:
    left = 0
    while left < WIDTH:
        width = chance.randrange(50, 110)
        dip = min(1, 0.3 + abs(left - SUN[0]) / 520)
        top = QUAY - 40 - round(chance.uniform(0.45, 1) * tallest * dip)
        pen.rectangle((left, top, left + width, QUAY), color)
        if chance.random() < 0.3:
            pen.rectangle((left + 14, top - 22, left + width - 14, top), color)
            pen.line((left + width // 2, top - 64, left + width // 2, top), color, 3)
        for y in range(top + 14, QUAY, 20):
            for x in range(left + 10, left + width - 12, 15):
                if chance.random() < 0.17:
                    pen.rectangle((x, y, x + 5, y + 8), (255, 200, 150))
        left += width + chance.randrange(-6, 14)


def draw_window(pen: ImageDraw.ImageDraw, x: int, y: int, wall: Color) -> None:
    pen.rectangle((x - 15, y - 2, x + 15, y + 42), shade(wall, 0.5))
    pen.rectangle((x - 12, y + 1, x + 12, y + 39), chance.choice(LAMPS))
    pen.line((x, y, x, y + 40), shade(wall, 0.5), 2)
    pen.line((x - 12, y + 15, x + 12, y + 15), shade(wall, 0.5), 2)
    pen.rectangle((x - 17, y + 43, x + 17, y + 46), shade(wall, 1.15))


def draw_house(pen: ImageDraw.ImageDraw, left: int, bays: int, floors: int, wall: Color) -> int:
    """Returns its right edge."""
    right, top = left + bays * 46 + 22, QUAY - floors * 68 - 22
    middle = (left + right) // 2
    pen.rectangle((right - 34, top - 66, right - 16, top), shade(wall, 0.45))
    if floors % 2:
        for step in range(4):
            inset = step * (right - left) // 9
            pen.rectangle((left + inset, top - 24 * (step + 1), right - inset, top), wall)
    else:
        roof = [(left, top), (middle, top - 96), (right, top)]
        pen.polygon(roof, wall)
        pen.line(roof, INK, 9, "curve")
    for y in range(top, QUAY):
        dusk = 1 - 0.36 * (y - top) / (QUAY - top)
        pen.line((left, y, right, y), shade(wall, dusk * (0.9 if y % 8 < 2 else 1)))
    pen.line((right, top, right, QUAY), INK, 4)
    draw_window(pen, middle, top - 54, wall)
    door = chance.randrange(bays)
    for floor in range(floors):
        for bay in range(bays):
            x, y = left + 34 + 46 * bay, top + 16 + 68 * floor
            if (floor, bay) == (floors - 1, door):
                pen.rectangle((x - 15, y, x + 15, QUAY), INK)
                pen.rectangle((x - 10, y + 5, x + 10, y + 16), LAMPS[0])
            else:
                draw_window(pen, x, y, wall)
    return right


def draw_quay(pen: ImageDraw.ImageDraw) -> None:
    pen.rectangle((0, QUAY, WIDTH, WATER), INK)
    for row, y in enumerate(range(QUAY + 3, WATER - 10, 15)):
        for x in range(-22 * row, WIDTH, 44):
            pen.rectangle((x, y, x + 40, y + 11), shade((82, 64, 90), chance.uniform(0.7, 1.2)))
    pen.line((1180, QUAY - 26, WIDTH, QUAY - 26), INK, 3)
    for x in range(1180, WIDTH, 24):
        pen.line((x, QUAY - 26, x, QUAY), INK, 3)
    for x in range(1276, WIDTH, 192):
        pen.line((x, QUAY - 100, x, QUAY), INK, 5)
        pen.ellipse((x - 9, QUAY - 116, x + 9, QUAY - 98), LAMPS[2])


def add_water(picture: Image.Image) -> Image.Image:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    depth = np.clip((y - WATER) / (HEIGHT - WATER), 0, 1)
    ripples = noise(14, 110, 2)
    rows = np.clip(WATER - (y - WATER) * 1.45 + ripples * 22 * depth, 0, WATER).astype(int)
    columns = np.clip(x + ripples * (6 + 30 * depth), 0, WIDTH - 1).astype(int)
    mirrored = np.asarray(picture.filter(ImageFilter.GaussianBlur(2.5)), float)[rows, columns]
    water = mix(mirrored, (18, 30, 76), 0.26 + 0.4 * depth + 0.12 * ripples)
    glitter = np.exp(-(((x - SUN[0]) / (50 + 90 * depth)) ** 2)) * (ripples + 0.15) * 1.5
    water = mix(water, (255, 214, 150), glitter)
    return to_image(np.where((y >= WATER)[..., None], water, np.asarray(picture, float)))


def draw_boat(pen: ImageDraw.ImageDraw, x: int, y: int) -> None:
    for row in range(7):
        half = 104 - 11 * row + chance.randrange(-12, 12)
        pen.line((x - half, y + 28 + 8 * row, x + half, y + 28 + 8 * row), (34, 30, 66), 5)
    pen.polygon([(x + 7, y - 290), (x + 7, y - 22), (x + 122, y - 22)], (255, 232, 204))
    pen.polygon([(x - 7, y - 250), (x - 7, y - 16), (x - 112, y - 16)], (232, 92, 70))
    pen.line((x, y - 306, x, y), INK, 5)
    pen.polygon([(x - 134, y - 8), (x + 126, y - 4), (x + 104, y + 28), (x - 92, y + 28)], INK)
    pen.line((x - 122, y + 2, x + 120, y + 4), (255, 232, 204), 3)


def draw_sample() -> Image.Image:
    picture = draw_sky()
    pen = ImageDraw.Draw(picture)
    draw_skyline(pen, (168, 100, 136), 470)
    draw_skyline(pen, (104, 70, 122), 300)
    left = -30
    houses = [(3, 5), (4, 4), (2, 6), (3, 5), (3, 4), (2, 5), (3, 4), (3, 3)]
    for index, (bays, floors) in enumerate(houses):
        left = draw_house(pen, left, bays, floors, WALLS[index % len(WALLS)]) + 2
    draw_quay(pen)
    picture = add_water(picture)
    draw_boat(ImageDraw.Draw(picture), 1300, 1110)
    glow = np.asarray(picture.filter(ImageFilter.GaussianBlur(14)), float)
    lit = np.asarray(picture, float) + np.maximum(glow - 120, 0) * 0.12
    return to_image(lit).resize(SIZE, Image.Resampling.LANCZOS)


def draw_logo() -> Image.Image:
    """The project's mark: a grid of pixels that fades along its diagonal."""
    logo = Image.new("RGBA", (768, 768), (255, 255, 255, 0))
    pen = ImageDraw.Draw(logo)
    pen.rounded_rectangle((0, 0, 767, 767), 176, (214, 69, 36, 255))
    for row in range(3):
        for column in range(3):
            x, y, half = 208 + 176 * column, 208 + 176 * row, 76 - 13 * (row + column)
            pen.rounded_rectangle((x - half, y - half, x + half, y + half), 14, "white")
    return logo.resize((96, 96), Image.Resampling.LANCZOS)


if __name__ == "__main__":
    draw_sample().save(FOLDER / "sample.jpg", quality=80, optimize=True)
    draw_logo().save(FOLDER / "logo.png", optimize=True)
