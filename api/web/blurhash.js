/** Draws a BlurHash, as a site would while the picture loads. */

import { make } from "./dom.js";
import { clamp } from "./numbers.js";

const DIGITS =
  "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz#$%*+,-.:;=?@[]^_{|}~";
const SIDE = 64;

/** @param {string} text In base 83. */
const numberOf = (text) => [...text].reduce((sum, digit) => sum * 83 + DIGITS.indexOf(digit), 0);

/** @param {number} v */
const toLinear = (v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);

/** @param {number} v */
const toSrgb = (v) => (v <= 0.0031308 ? v * 12.92 : 1.055 * v ** (1 / 2.4) - 0.055);

/**
 * The weight of each cosine in linear red, green and blue, row by row.
 * @param {string} hash
 */
function weightsOf(hash) {
  const mean = numberOf(hash.slice(2, 6));
  const peak = (numberOf(hash[1]) + 1) / 166;
  const waves = (hash.slice(6).match(/../g) ?? []).map(numberOf).map((code) =>
    [361, 19, 1].map((place) => {
      const root = ((Math.floor(code / place) % 19) - 9) / 9;
      return root * Math.abs(root) * peak;
    }),
  );
  return [[16, 8, 0].map((shift) => toLinear(((mean >> shift) & 255) / 255)), ...waves];
}

/**
 * A small square, to be stretched over the picture's place.
 * @param {string} hash
 * @returns {Promise<Blob>}
 */
export function drawBlurHash(hash) {
  const columns = (numberOf(hash[0]) % 9) + 1;
  const weights = weightsOf(hash);
  const image = new ImageData(SIDE, SIDE);
  for (let at = 0; at < SIDE * SIDE; at++) {
    const [x, y] = [at % SIDE, Math.floor(at / SIDE)].map((place) => (Math.PI * place) / SIDE);
    const waves = weights.map(
      (_, i) => Math.cos(x * (i % columns)) * Math.cos(y * Math.floor(i / columns)),
    );
    const color = [0, 1, 2].map((c) => weights.reduce((sum, w, i) => sum + w[c] * waves[i], 0));
    image.data.set([...color.map((light) => 255 * toSrgb(clamp(light, 0, 1))), 255], 4 * at);
  }
  const canvas = make("canvas", { width: SIDE, height: SIDE });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return new Promise((resolve) => canvas.toBlob((blob) => resolve(blob ?? new Blob())));
}
