/** Setting an operation's coordinates by pointing at the picture. */

/**
 * @typedef {{x: number, y: number}} Point
 *
 * @typedef {object} Gesture
 * @property {string} label
 * @property {(path: Point[]) => Point[]} outline What to draw while the pointer is down.
 * @property {(path: Point[], values: import("./chain.js").Values) => Record<string, unknown>} read
 */

/** @param {Point[]} path */
const ends = (path) => [path[0], path[path.length - 1]];

/**
 * The points that lie furthest towards each corner, clockwise from the top left.
 * @param {Point[]} path
 */
const cornersOf = (path) =>
  [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ].map(([right, down]) =>
    path.reduce((a, b) => (right * (b.x - a.x) + down * (b.y - a.y) > 0 ? b : a)),
  );

/** @type {Gesture} */
const CLICK = {
  label: "Click a point",
  outline: (path) => path.slice(-1),
  read: (path) => ends(path)[1],
};

/** @type {Record<string, Gesture | undefined>} */
export const GESTURES = {
  crop: {
    label: "Drag a rectangle",
    outline(path) {
      const [a, b] = ends(path);
      return [a, { x: b.x, y: a.y }, b, { x: a.x, y: b.y }, a];
    },
    read(path) {
      const [a, b] = ends(path);
      const [width, height] = [Math.abs(a.x - b.x) + 1, Math.abs(a.y - b.y) + 1];
      const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
      return { x, y, width, height, gravity: "", focus: "" };
    },
  },
  perspective: {
    label: "Trace the four sides",
    outline: (path) => [...cornersOf(path), cornersOf(path)[0]],
    read: (path) => ({ from: cornersOf(path).flatMap(({ x, y }) => [x, y]), matrix: "" }),
  },
  gradient: {
    label: "Drag a line",
    outline: ends,
    read(path) {
      const [a, b] = ends(path);
      return { x0: a.x, y0: a.y, x1: b.x, y1: b.y };
    },
  },
  circle: {
    label: "Drag a radius",
    outline: ends,
    read(path, values) {
      const [a, b] = ends(path);
      return { ...a, radius: Math.round(Math.hypot(a.x - b.x, a.y - b.y)) || values.radius };
    },
  },
  dabs: {
    label: "Draw a trail of dabs",
    outline: (path) => path,
    read(path) {
      const dabs = path.map((point) => ({ ...point, radius: 12, color: "ffd166", opacity: 0.6 }));
      return { dabs: JSON.stringify(dabs) };
    },
  },
  stroke: {
    label: "Draw the stroke",
    outline: (path) => path,
    read: (path) => ({ points: path.flatMap(({ x, y }) => [x, y]) }),
  },
  flood: CLICK,
  pick: CLICK,
};
