/** Numbers, and how they are written for people. */

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** @param {number} value */
export const formatCount = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} ms */
export function formatTime(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(2)} s`;
  return `${ms.toFixed(ms >= 100 || ms === 0 ? 0 : ms >= 10 ? 1 : 2)} ms`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, 4);
  const value = bytes / 1024 ** power;
  return `${value.toFixed(power && value < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {import("./client.js").Size} size */
export const formatSize = (size) => `${size.width} × ${size.height}`;
