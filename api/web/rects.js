/** Rectangles of whole pixels. */

/**
 * @typedef {import("./gestures.js").Point} Point
 * @typedef {Point & import("./client.js").Size} Rect
 */

const { min, max } = Math;

/**
 * @param {import("./client.js").Size} size
 * @returns {Rect}
 */
export const rectOf = ({ width, height }) => ({ x: 0, y: 0, width, height });

/**
 * The pixels of two opposite corners, and all between them.
 * @param {Point} a
 * @param {Point} b
 * @returns {Rect}
 */
export function spanning(a, b) {
  const [x, y] = [min(a.x, b.x), min(a.y, b.y)].map(Math.floor);
  const [right, bottom] = [max(a.x, b.x), max(a.y, b.y)].map(Math.floor);
  return { x, y, width: right - x + 1, height: bottom - y + 1 };
}

/**
 * @param {Rect} rect
 * @param {number} across
 * @param {number} down
 * @returns {Rect}
 */
export const shifted = (rect, across, down) => ({ ...rect, x: rect.x + across, y: rect.y + down });

/**
 * Its place, counted from the other's top left.
 * @param {Rect} rect
 * @param {Point} origin
 */
export const relativeTo = (rect, origin) => shifted(rect, -origin.x, -origin.y);

/**
 * @param {import("./client.js").Size} size
 * @param {import("./client.js").Size} frame
 */
export const centered = (size, frame) =>
  shifted(rectOf(size), (frame.width - size.width) >> 1, (frame.height - size.height) >> 1);

/**
 * @param {Rect} a
 * @param {Rect} b
 * @returns {Rect}
 */
export function union(a, b) {
  const [x, y] = [min(a.x, b.x), min(a.y, b.y)];
  const width = max(a.x + a.width, b.x + b.width) - x;
  return { x, y, width, height: max(a.y + a.height, b.y + b.height) - y };
}

/**
 * @param {Rect} a
 * @param {Rect} b
 * @returns {Rect | undefined}
 */
export function intersection(a, b) {
  const [x, y] = [max(a.x, b.x), max(a.y, b.y)];
  const width = min(a.x + a.width, b.x + b.width) - x;
  const height = min(a.y + a.height, b.y + b.height) - y;
  return width > 0 && height > 0 ? { x, y, width, height } : undefined;
}

/**
 * @param {Rect} outer
 * @param {Rect} inner
 */
export function contains(outer, inner) {
  const { width, height } = union(outer, inner);
  return width === outer.width && height === outer.height;
}
