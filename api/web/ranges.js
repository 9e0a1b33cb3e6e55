/**
 * What a slider covers. The daemon's limits say what is allowed, which is often far more than is
 * useful; the number box beside a slider still takes all of it.
 */

import { clamp } from "./numbers.js";

/**
 * @param {string} name
 * @param {import("./client.js").Size} size
 * @returns {number[] | undefined} Low, high, and a power that gives small values more of the track.
 */
function usefulRange(name, { width, height }) {
  if (/^(x[01]?|width)$/.test(name)) return [0, width, 1];
  if (/^(y[01]?|height)$/.test(name)) return [0, height, 1];
  if (/^(size|left|top|right|bottom|radius|stride)$/.test(name)) {
    return [0, Math.ceil(Math.max(width, height, 64) / 4), 2];
  }
  if (/^(brightness|contrast|saturation)$/.test(name)) return [0, 3, 1];
  /** @type {Record<string, number[]>} */
  const ranges = {
    amount: [0, 5, 1],
    angle: [-180, 180, 1],
    bins: [1, 4096, 2],
    clip: [0, 0.2, 3],
    gamma: [0.2, 4, 2],
    k: [0, 0.25, 1],
    max_corners: [1, 10000, 3],
    min_response: [0, 1, 3],
    nodata: [0, 1, 1],
    offset: [-1, 1, 1],
    outline_width: [0, 20, 2],
    padding: [0, 16, 1],
    piece: [0, 10, 1],
    scale: [0.05, 4, 2],
    sigma: [0.1, 40, 2],
    threshold: [0, 1, 3],
  };
  return ranges[name];
}

/**
 * Maps between a parameter's values and a slider's positions, 0 to `steps`.
 * @param {import("./client.js").Param} param
 * @param {import("./client.js").Size} size
 */
export function sliderScale(param, size) {
  const [least, most] = [param.min ?? 0, param.max ?? 1];
  const whole = param.type === "integer";
  const isNarrow = whole && most - least <= 100;
  const useful = (!isNarrow && usefulRange(param.name, size)) || [least, most, 1];
  const [low, high] = useful.slice(0, 2).map((end) => clamp(end, least, most));
  const span = Math.max(high - low, 1e-9);
  // Whole numbers get a position each where they can, so that every arrow key changes the value.
  const power = whole && span <= 255 ? 1 : useful[2];
  const steps =
    whole && power === 1 ? Math.ceil(span / (param.odd ? 2 : 1)) : span > 100 ? 360 : 100;
  return {
    steps,
    /** @param {number} value */
    positionOf: (value) => steps * clamp((value - low) / span, 0, 1) ** (1 / power),
    /** @param {number} position */
    valueAt(position) {
      const value = low + span * (position / steps) ** power;
      const rounded = whole || Math.abs(value) >= 10 ? Math.round(value) : value.toPrecision(3);
      return clamp(Number(Number(rounded).toFixed(4)), least, most);
    },
  };
}
